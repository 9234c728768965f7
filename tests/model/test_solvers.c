/* What holds of every solver, and the initialisers. Their formulas are checked in test_trajectories.c. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "core/random.h"
#include "model/parameters.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/models.h"
#include "support/scratch.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ITEMS = 14, WIDTH = 4, HISTORY = 16 };

static double inputs[ITEMS * WIDTH];
static int32_t labels[ITEMS];

static int set_up(UNUSED void **state) {
    for (int i = 0; i < ITEMS * WIDTH; i++) {
        inputs[i] = 2 * tl_random_uniform(3, 0, 0, (uint64_t)i) - 1;
        labels[i / WIDTH] = i / WIDTH % 3;
    }
    return 0;
}

static tl_model *model_with(const char *between, const char *train, talus_dtype dtype) {
    char text[1024];
    snprintf(text, sizeof text,
             "{'input': [4], 'layers': [{'type': 'dense', 'units': 32, 'activation': 'tanh'}, %s {'type': 'dense', "
             "'units': 3}],"
             " 'loss': 'cross_entropy', 'train': {%s}}",
             between, train);
    tl_model *model = resolved_model(text);
    assert_ok(tl_model_initialise(model, dtype));
    assert_ok(tl_model_prepare_solver(model, NULL));
    return model;
}

/* Runs `times` batches of `batch` items, and gives the loss that step `step` has in the history. */
static double run(tl_model *model, tl_device *device, tl_feed feed, int times, int64_t step) {
    tl_lowered lowered;
    double history[HISTORY];
    feed.columns[0].type = model->dtype;
    feed.columns[1].type = TALUS_I32;
    assert_ok(tl_lower_training(model, &feed, HISTORY, &lowered));
    run_lowered(model, lowered, device, (graph_data){inputs, labels}, times, TL_SLOT_HISTORY, history);
    return history[step % HISTORY];
}

static double distance(const tl_model *a, const tl_model *b) {
    double largest = 0;
    for (int i = 0; i < a->parameter_count; i++)
        for (int kept = 0; kept < TL_KEPT_COUNT; kept++) {
            const void *first = *tl_parameter_tensor(&a->parameters[i], kept),
                       *second = *tl_parameter_tensor(&b->parameters[i], kept);
            for (int64_t at = 0; first && at < a->parameters[i].count; at++) {
                double gap = fabs(tl_element_get(first, a->dtype, at) - tl_element_get(second, b->dtype, at));
                largest = gap > largest || isnan(gap) ? gap : largest;
            }
        }
    return largest;
}

/* An epoch is a step of 8 items and one of 6. */
static void accumulating_is_a_larger_batch(void **state) {
    tl_device *device = open_if_quick(*state);
#define COMMON "'lr': 0.05, 'clip_norm': 0.3, 'weight_decay': 0.1, 'schedule': 'cosine', 'epochs': 3"
    tl_model *parts = model_with("", COMMON ", 'batch': 2, 'accumulate': 4", TALUS_F32),
             *whole = model_with("", COMMON ", 'batch': 8", TALUS_F32);
    for (int step = 0; step < 4; step++) {
        int items = step % 2 ? 6 : 8;
        assert_near(run(parts, device, (tl_feed){TALUS_F32, 2, .items = ITEMS}, items / 2, step),
                    run(whole, device, (tl_feed){TALUS_F32, items, .items = ITEMS}, 1, step), 1e-5);
    }
    assert_near(distance(parts, whole), 0, 1e-5);
    assert_true(parts->progress.step == 4 && parts->progress.epoch == 2 && parts->progress.extra_batches == 10);
    tl_model_destroy(parts);
    tl_model_destroy(whole);
}

/* At a rate of 0 on the same items, only dropout tells batches apart. */
static void each_batch_of_a_step_has_its_own_draws(UNUSED void **state) {
    tl_device *cpu = open_or_skip("cpu");
    const char *dropout = "{'type': 'dropout', 'rate': 0.5},";
    tl_model *singly = model_with(dropout, "'lr': 0, 'batch': 2", TALUS_F64),
             *jointly = model_with(dropout, "'lr': 0, 'batch': 2, 'accumulate': 2", TALUS_F64);
    tl_feed same_items = {TALUS_F64, 2, ITEMS, .staged = true};
    double first = run(singly, cpu, same_items, 1, 0), second = run(singly, cpu, same_items, 1, 1);
    assert_true(fabs(first - second) > 1e-3);
    assert_near(run(jointly, cpu, same_items, 2, 0), (first + second) / 2, 1e-12);
    tl_model_destroy(singly);
    tl_model_destroy(jointly);
}

static void an_overflow_skips_the_update_and_halves_the_scale(void **state) {
    tl_device *device = open_if_quick(*state);
    const char *train = "'batch': 14, 'loss_scale': 4294967296, 'loss_scale_steps': 3";
    tl_model *model = model_with("", train, TALUS_F32), *plain = model_with("", train, TALUS_F32);
    tl_feed feed = {TALUS_F16, ITEMS, .items = ITEMS};
    assert_near(run(model, device, feed, 5, 4), log(3), 0.3);
    assert_true(model->progress.step == 5 && model->progress.skipped == 5 && model->progress.scale_shift == -5);
    assert_near(distance(model, plain), 0, 0);
    while (model->progress.skipped == model->progress.step)
        run(model, device, feed, 1, 0);
    run(plain, device, (tl_feed){TALUS_F32, ITEMS, .items = ITEMS}, 1, 0);
    const float *ours = model->parameters[3].values, *theirs = plain->parameters[3].values;
    assert_near(ours[0], theirs[0], 1e-6); /* Adam's first update is the whole rate, whatever was skipped */
    int64_t shift = model->progress.scale_shift;
    run(model, device, feed, 2, 0);
    assert_true(model->progress.scale_shift == shift + 1 && model->progress.scale_age == 0);
    tl_model_destroy(model);
    tl_model_destroy(plain);
}

static void overflow_at_the_lowest_scale_is_divergence(UNUSED void **state) {
    tl_model *model = model_with("", "'batch': 14, 'gradient_scale': 1e20", TALUS_F32);
    assert_true(isnan(run(model, open_or_skip("cpu"), (tl_feed){TALUS_F16, ITEMS, .items = ITEMS}, 40, 32)));
    assert_true(model->progress.step == 32 && model->progress.skipped == 32);
    tl_model_destroy(model);
}

static void every_solver_resumes_exactly_and_ignores_a_bad_loss(UNUSED void **state) {
    tl_device *cpu = open_or_skip("cpu");
    tl_feed feed = {TALUS_F16, 2, .items = ITEMS};
    /* L-BFGS, the last, has no update in its graph. */
    for (const char *const *solver = tl_solver_names; solver < tl_solver_names + TL_LBFGS; solver++) {
        char train[256];
        snprintf(train, sizeof train,
                 "'solver': '%s', 'lr': 0.01, 'momentum': 0.5, 'batch': 2, 'accumulate': 2, 'clip_value': 0.1,"
                 "'schedule': 'plateau', 'loss_scale': 1e6, 'loss_scale_steps': 4",
                 *solver);
        const char *dropout = "{'type': 'dropout', 'rate': 0.2},";
        tl_model *straight = model_with(dropout, train, TALUS_F32), *resumed = model_with(dropout, train, TALUS_F32);
        straight->progress.rate_factor = resumed->progress.rate_factor = 0.3;
        run(straight, cpu, feed, 28, 0);
        run(resumed, cpu, feed, 11, 0);
        assert_ok(tl_model_save(resumed, scratch_path("half.talus")));
        tl_model_destroy(resumed);
        assert_ok(tl_model_read(scratch_path("half.talus"), NULL, &resumed));
        run(resumed, cpu, feed, 17, 0);
        assert_true(resumed->progress.step == 16 && resumed->progress.skipped > 0 && resumed->progress.skipped < 12);
        assert_near(distance(straight, resumed), 0, 0);

        double kept[ITEMS * WIDTH];
        memcpy(kept, inputs, sizeof kept);
        for (int i = 0; i < ITEMS * WIDTH; i++)
            inputs[i] = NAN;
        assert_true(isnan(run(resumed, cpu, feed, 4, 16)));
        memcpy(inputs, kept, sizeof kept);
        assert_near(distance(straight, resumed), 0, 0);
        assert_memory_equal(&straight->progress, &resumed->progress, sizeof straight->progress);
        tl_model_destroy(straight);
        tl_model_destroy(resumed);
    }
}

static void the_host_cuts_the_rate_down_to_its_floor(UNUSED void **state) {
    tl_model *cut =
        model_with("",
                   "'solver': 'sgd', 'lr': 1, 'schedule': {'type': 'staged', 'stages': [{'type': 'plateau', "
                   "'gamma': 0.5, 'min_lr': 0.2, 'length': 5}, {'type': 'constant'}]}",
                   TALUS_F64);
    tl_model *low = model_with("", "'solver': 'sgd', 'lr': 0.25", TALUS_F64);
    assert_true(tl_progress_cut_rate(&cut->progress, &cut->training) &&
                tl_progress_cut_rate(&cut->progress, &cut->training));
    run(cut, open_or_skip("cpu"), (tl_feed){TALUS_F64, 2, .items = ITEMS}, 2, 0);
    run(low, open_or_skip("cpu"), (tl_feed){TALUS_F64, 2, .items = ITEMS}, 2, 0);
    assert_near(distance(cut, low), 0, 1e-15);
    assert_true(tl_progress_cut_rate(&cut->progress, &cut->training));
    assert_false(tl_progress_cut_rate(&cut->progress, &cut->training));
    assert_near(tl_rate_at(&cut->training, &cut->progress, 4), 0.2, 0);
    assert_near(tl_rate_at(&cut->training, &cut->progress, 5), 1, 0);
    assert_null(tl_training_plateau(&cut->training, 5));
    tl_model_destroy(cut);
    tl_model_destroy(low);
}

static size_t workspace_of(const char *train) {
    char text[256];
    snprintf(text, sizeof text,
             "{'input': [256], 'layers': [{'type': 'dense', 'units': 256}], 'loss': 'cross_entropy', 'train': {%s}}",
             train);
    tl_model *model = resolved_model(text);
    tl_lowered lowered;
    tl_plan *plan;
    assert_ok(
        tl_lower_training(model, &(tl_feed){TALUS_F32, 2, ITEMS, .columns = {{TALUS_F32}, {TALUS_I32}}}, 1, &lowered));
    assert_ok(
        tl_plan_create(lowered.graph, open_or_skip("cpu"), &(tl_plan_options){TL_CHOOSE_BY_RULE, .threads = 1}, &plan));
    size_t bytes = tl_plan_get_facts(plan).workspace_bytes;
    tl_plan_destroy(plan);
    free(lowered.slots);
    tl_model_destroy(model);
    return bytes;
}

static void only_clipping_by_norm_stores_a_weight_gradient(UNUSED void **state) {
    size_t plain = workspace_of("'solver': 'sgd'"), gradient = sizeof(float) * 256 * 256;
    for (const char *const *solver = tl_solver_names; solver < tl_solver_names + TL_LBFGS; solver++) {
        char train[160];
        snprintf(train, sizeof train,
                 "'solver': '%s', 'momentum': 0.9, 'weight_decay': 0.1, 'clip_value': 1, 'schedule': {'type': "
                 "'cosine', 'warmup': 5}",
                 *solver);
        assert_true(workspace_of(train) < plain + gradient / 2);
    }
    assert_true(workspace_of("'clip_norm': 1") > plain + gradient / 2);
}

static tl_model *drawn_with(const char *weight, int filters) {
    char text[256];
    snprintf(text, sizeof text,
             "{'input': [20, 5], 'layers': [{'type': 'conv', 'filters': %d, 'window': 5, 'weight': {%s}}]}", filters,
             weight);
    tl_model *model = resolved_model(text);
    assert_ok(tl_model_initialise(model, TALUS_F64));
    return model;
}

/* The fans are 100 and 1,500. The fourth moment tells a uniform distribution (1.8) from a normal one (3). */
static void initialisers_have_the_moments_of_their_papers(UNUSED void **state) {
    static const struct {
        const char *weight;
        double mean, variance, kurtosis;
    } cases[] = {
        {"", 0, 1 / 300.0, 1.8},
        {"'init': 'xavier', 'init_value': 7", 0, 0.01, 1.8},
        {"'init': 'lecun_uniform'", 0, 0.01, 1.8},
        {"'init': 'lecun_normal', 'init_gain': 3", 0, 0.09, 3},
        {"'init': 'glorot_uniform'", 0, 2 / 1600.0, 1.8},
        {"'init': 'glorot_normal'", 0, 2 / 1600.0, 3},
        {"'init': 'he_uniform'", 0, 0.02, 1.8},
        {"'init': 'he_normal'", 0, 0.02, 3},
        {"'init': 'he_normal_fan_out'", 0, 2 / 1500.0, 3},
        {"'init': 'uniform', 'init_value': 3", 0, 3, 1.8},
        {"'init': 'gaussian', 'init_value': 0.5, 'init_mean': -2", -2, 0.25, 3},
    };
    for (int i = 0; i < TL_LENGTH(cases); i++) {
        tl_model *model = drawn_with(cases[i].weight, 300);
        const tl_parameter *weight = &model->parameters[0];
        double moments[5] = {0};
        for (int64_t at = 0; at < weight->count; at++)
            for (int power = 1; power < 5; power++)
                moments[power] +=
                    pow((((double *)weight->values)[at] - cases[i].mean) / sqrt(cases[i].variance), power) /
                    (double)weight->count;
        assert_near(moments[1], 0, 0.02);
        assert_near(moments[2], 1, 0.03);
        assert_near(moments[4], cases[i].kurtosis, 0.2);
        tl_model_destroy(model);
    }
}

static void orthogonal_weights_are_so_either_way_round(UNUSED void **state) {
    for (int rows = 37; rows < 170; rows += 63) {
        tl_model *model = drawn_with("'init': 'orthogonal', 'init_gain': 2", rows);
        const double *weights = model->parameters[0].values;
        int64_t count = tl_min(rows, 100), length = tl_max(rows, 100), apart = rows > 100 ? 1 : 100,
                along = rows > 100 ? 100 : 1;
        for (int64_t pair = 0; pair < count * count; pair++) {
            double product = 0;
            for (int64_t i = 0; i < length; i++)
                product += weights[pair / count * apart + i * along] * weights[pair % count * apart + i * along];
            assert_near(product, pair / count == pair % count ? 4 : 0, 1e-6);
        }
        tl_model_destroy(model);
    }
}

static void settings_that_cannot_work_are_named(UNUSED void **state) {
    static const char *const cases[][2] = {
        {"'solver': 'adamv'", "did you mean"},
        {"'schedule': 'multistep'", "needs \"at\""},
        {"'schedule': {'type': 'cosine', 'at': [3]}", "only the multistep"},
        {"'schedule': {'type': 'plateau', 'gamma': 2}", "between 0 and 1"},
        {"'schedule': {'type': 'staged', 'stages': [{'type': 'exp'}, {'type': 'exp'}]}", "stage 1: only the last"},
        {"'schedule': {'type': 'staged', 'stages': [{'type': 'staged'}]}", "staged"},
        {"'momentum_schedule': {'type': 'linear'}", "momentum_schedule: the linear schedule needs \"gamma\""},
    };
    for (int i = 0; i < TL_LENGTH(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, "{'input': [4], 'layers': [{'type': 'relu'}], 'train': {%s}}", cases[i][0]);
        assert_fails(try_model(text), TALUS_BAD_INPUT, "net.json", cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EACH_DEVICE(accumulating_is_a_larger_batch),
        ON_EACH_DEVICE(an_overflow_skips_the_update_and_halves_the_scale),
        cmocka_unit_test(each_batch_of_a_step_has_its_own_draws),
        cmocka_unit_test(overflow_at_the_lowest_scale_is_divergence),
        cmocka_unit_test(every_solver_resumes_exactly_and_ignores_a_bad_loss),
        cmocka_unit_test(the_host_cuts_the_rate_down_to_its_floor),
        cmocka_unit_test(only_clipping_by_norm_stores_a_weight_gradient),
        cmocka_unit_test(initialisers_have_the_moments_of_their_papers),
        cmocka_unit_test(orthogonal_weights_are_so_either_way_round),
        cmocka_unit_test(settings_that_cannot_work_are_named),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
