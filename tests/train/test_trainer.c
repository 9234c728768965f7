/* Single stepping, callbacks, parameters and the rules of early stopping. */
#include "circle.h"
#include "core/numbers.h"
#include "support/scratch.h"
#include "train/watch.h"

#include <math.h>
#include <string.h>
#include <talus/talus.h>

enum { BATCH = 16, STEPS_IN_EPOCH = 3, HIDDEN = 8 };

static const char definition[] = "{\"input\": [2], \"loss\": \"cross_entropy\", \"train\": {\"lr\": 0.05, \"batch\": "
                                 "16, \"steps\": 10}, \"layers\": ["
                                 "{\"type\": \"dense\", \"name\": \"body.a\", \"units\": 8, \"activation\": \"relu\"},"
                                 "{\"type\": \"dropout\", \"name\": \"drop\", \"rate\": 0.5},"
                                 "{\"type\": \"dense\", \"name\": \"body.b\", \"units\": 8}, {\"type\": \"dense\", "
                                 "\"name\": \"head\", \"units\": 2}]}";

#define OPTIONS(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

static talus_model *new_model(void) {
    talus_model *model = NULL;
    assert_ok(talus_model_create(definition, OPTIONS(talus_model_options, .device = "cpu", .threads = 1), &model));
    return model;
}

static talus_model *trained_model(const talus_train_options *options) {
    talus_model *model = new_model();
    assert_ok(talus_train(model, data, options, NULL));
    return model;
}

/* Destroys the array. */
static void take_values(talus_array *array, float *values, int64_t count) {
    talus_array_info info = {.size = sizeof info};
    assert_ok(talus_array_get_info(array, &info));
    assert_true(info.count >= count);
    memcpy(values, info.values, (size_t)count * sizeof *values);
    talus_array_destroy(array);
}

static bool have_same(const talus_model *a, const talus_model *b, const char *name) {
    float values[2][2 * HIDDEN];
    const talus_model *models[] = {a, b};
    for (int i = 0; i < 2; i++) {
        talus_array *array = NULL;
        assert_ok(talus_model_get_parameter(models[i], name, &array));
        take_values(array, values[i], TL_LENGTH(values[i]));
    }
    for (int i = 0; i < TL_LENGTH(values[0]); i++)
        if (values[0][i] != values[1][i])
            return false;
    return true;
}

static talus_train_result result_of(const talus_trainer *trainer) {
    talus_train_result result = {.size = sizeof result};
    assert_ok(talus_trainer_get_result(trainer, &result));
    return result;
}

static void single_steps_with_looks_between_them_give_the_bits_of_a_whole_run(UNUSED void **state) {
    talus_model *whole = trained_model(NULL), *model = new_model();
    talus_trainer *trainer = NULL, *second = NULL;
    assert_ok(talus_trainer_open(model, data, OPTIONS(talus_train_options, .test = data), &trainer));
    assert_fails(talus_trainer_open(model, data, NULL, &second), TALUS_BAD_INPUT, "close");
    talus_evaluate_result live = {.size = sizeof live}, synced = {.size = sizeof synced};
    for (int64_t step = 1; result_of(trainer).stop_reason == TALUS_STOP_NONE; step++) {
        char *report = NULL;
        assert_ok(talus_trainer_debug(trainer, &report));
        talus_free(report);
        assert_ok(talus_trainer_step(trainer, 1));
        assert_int_equal(result_of(trainer).steps, step);
        assert_ok(talus_trainer_evaluate(trainer, NULL, NULL, &live));
        assert_ok(talus_trainer_sync(trainer));
        assert_ok(talus_evaluate(model, data, NULL, &synced));
        assert_near(live.loss, synced.loss, 0);
    }
    assert_ok(talus_trainer_finish(trainer));
    assert_int_equal(result_of(trainer).stop_reason, TALUS_STOP_COMPLETED);
    assert_near(result_of(trainer).test_loss, live.loss, 0);
    assert_fails(talus_trainer_step(trainer, 1), TALUS_BAD_INPUT, "finished");
    talus_trainer_close(trainer);
    assert_true(have_same(whole, model, "head.weight"));
    talus_model_destroy(whole);
    talus_model_destroy(model);
}

typedef struct calls {
    int count, last; /* the call that cancels, or 0 */
    double steps[ITEMS], values[ITEMS];
    const char *figure;
} calls;

static int record(const talus_figures *figures, void *user) {
    calls *seen = user;
    seen->steps[seen->count] = talus_figures_value(figures, "step");
    seen->values[seen->count] = talus_figures_value(figures, seen->figure);
    return ++seen->count == seen->last;
}

static void callbacks_come_by_step_and_by_epoch_and_can_cancel(UNUSED void **state) {
    calls steps = {.figure = "loss"}, epochs = {.figure = "validation.accuracy", .last = 2};
    talus_model *model = new_model();
    talus_train_result result = {.size = sizeof result};
    assert_ok(talus_train(model, data, OPTIONS(talus_train_options, .on_step = record, .user = &steps), &result));
    double sum = 0;
    for (int i = 0; i < steps.count; i++) {
        assert_near(steps.steps[i], i + 1, 0);
        sum += steps.values[i];
    }
    assert_near(sum / 10, result.loss, 1e-12);
    assert_fails(talus_train(model, data,
                             OPTIONS(talus_train_options, .validation = data, .on_epoch = record, .user = &epochs),
                             &result),
                 TALUS_CANCELLED, "interrupted");
    assert_int_equal(result.stop_reason, TALUS_STOP_CANCELLED);
    assert_int_equal(result.steps, 2 * STEPS_IN_EPOCH);
    talus_evaluate_result found = {.size = sizeof found};
    assert_ok(talus_evaluate(model, data, NULL, &found));
    assert_near(epochs.values[1], found.accuracy, 0);
    talus_model_destroy(model);
}

static int cancel_at_first_validation(const talus_progress *progress, UNUSED void *user) {
    return progress->done == STEPS_IN_EPOCH && !progress->validation;
}

static void a_validation_that_was_cancelled_is_made_on_resuming(UNUSED void **state) {
    const char *path = scratch_path("cancelled.talus");
    calls epochs = {.figure = "validation.loss"};
    talus_model *model = new_model();
    assert_fails(talus_train(model, data,
                             OPTIONS(talus_train_options, .validation = data, .steps = STEPS_IN_EPOCH, .out = path,
                                     .on_progress = cancel_at_first_validation),
                             NULL),
                 TALUS_CANCELLED, "step 3");
    assert_ok(talus_train(model, data,
                          OPTIONS(talus_train_options, .validation = data, .resume = path, .steps = 10,
                                  .on_epoch = record, .user = &epochs),
                          NULL));
    assert_int_equal(epochs.count, 4);
    assert_near(epochs.steps[0], STEPS_IN_EPOCH, 0);
    talus_model_destroy(model);
}

static void a_first_step_moves_the_schedule(UNUSED void **state) {
    const char *settings[] = {"train.schedule={\"type\": \"exp\", \"gamma\": 0.5}"};
    talus_model *plain = new_model(), *model = NULL;
    assert_ok(talus_model_clone(
        plain, OPTIONS(talus_model_options, .device = "cpu", .threads = 1, .settings = settings, .setting_count = 1),
        &model));
    calls rates = {.figure = "lr"};
    assert_ok(talus_train(model, data, OPTIONS(talus_train_options, .first_step = 8, .on_step = record, .user = &rates),
                          NULL));
    assert_int_equal(rates.count, 2);
    assert_near(rates.values[0], 0.05 / 256, 1e-9);
    talus_model_destroy(model);
    talus_model_destroy(plain);
}

static void batches_report_their_own_figures_and_a_range_wraps_round(UNUSED void **state) {
    talus_model *model = trained_model(NULL);
    calls batches = {.figure = "loss"};
    talus_evaluate_result all = {.size = sizeof all}, first = {.size = sizeof first};
    assert_ok(talus_evaluate(
        model, data,
        OPTIONS(talus_evaluate_options, .first_item = 24, .items = 32, .on_batch = record, .user = &batches), &all));
    assert_ok(talus_evaluate(model, data, OPTIONS(talus_evaluate_options, .items = BATCH), &first));
    assert_int_equal(batches.count, 2);
    assert_near(batches.values[1], first.loss, 0);
    assert_near(all.loss, (batches.values[0] + batches.values[1]) / 2, 1e-12);
    talus_model_destroy(model);
}

static void activations_come_in_either_phase_and_before_the_activation(UNUSED void **state) {
    talus_model *model = trained_model(NULL);
    const talus_predict_options *asked[] = {
        OPTIONS(talus_predict_options, .output = "body.a", .form = TALUS_FORM_BEFORE_ACTIVATION),
        OPTIONS(talus_predict_options, .output = "drop"),
        OPTIONS(talus_predict_options, .output = "drop", .phase = TALUS_PHASE_TRAIN)};
    float values[3][ITEMS * HIDDEN];
    for (int i = 0; i < 3; i++) {
        talus_array *output = NULL;
        assert_ok(talus_predict_data(model, data, asked[i], &output));
        take_values(output, values[i], TL_LENGTH(values[i]));
    }
    int negative = 0, positive = 0, dropped = 0;
    for (int i = 0; i < ITEMS * HIDDEN; i++) {
        assert_near(values[1][i], fmaxf(values[0][i], 0), 0);
        assert_true(values[2][i] == 0 || values[2][i] == 2 * values[1][i]);
        negative += values[0][i] < 0;
        positive += values[0][i] > 0;
        dropped += values[0][i] > 0 && values[2][i] == 0;
    }
    assert_true(negative > 0);
    assert_near((double)dropped / positive, 0.5, 0.15);
    talus_model_destroy(model);
}

static void a_clone_is_its_own_and_frozen_blocks_stay(UNUSED void **state) {
    static const struct {
        const char *frozen, *unfrozen;
        bool stays[3];
    } cases[] = {{"body", "head", {true, true, false}},
                 {"backbone", "body.b", {true, false, false}},
                 {"head, body.a", "body.b", {true, false, true}}};
    static const char *const names[] = {"body.a.weight", "body.b.weight", "head.weight"};
    talus_model *model = trained_model(NULL);
    for (int i = 0; i < TL_LENGTH(cases); i++) {
        talus_model *clone = NULL;
        assert_ok(talus_model_clone(model, NULL, &clone));
        assert_fails(talus_model_freeze(clone, "body.b,hed"), TALUS_BAD_INPUT, "did you mean \"head\"");
        assert_fails(talus_model_freeze(clone, "drop"), TALUS_BAD_INPUT, "no weights");
        assert_ok(talus_model_freeze(clone, cases[i].frozen));
        assert_ok(talus_model_unfreeze(clone, cases[i].unfrozen));
        assert_ok(talus_train(clone, data, NULL, NULL));
        for (int layer = 0; layer < 3; layer++)
            assert_int_equal(have_same(model, clone, names[layer]), cases[i].stays[layer]);
        talus_model_destroy(clone);
    }
    talus_model_destroy(model);
}

static talus_status set(talus_model *model, const char *name, const double *values, int32_t rank,
                        const int64_t *shape) {
    talus_array *array = NULL;
    assert_ok(talus_array_wrap(values, TALUS_F64, rank, shape, &array));
    talus_status status = talus_model_set_parameter(model, name, array);
    talus_array_destroy(array);
    return status;
}

static void parameters_that_are_set_decide_the_prediction(UNUSED void **state) {
    talus_model *model = trained_model(OPTIONS(talus_train_options, .test = data));
    const double zeros[2 * HIDDEN] = {0};
    assert_ok(set(model, "head.weight", zeros, 2, (int64_t[]){2, HIDDEN}));
    assert_ok(set(model, "head.bias", (double[]){0, log(3)}, 1, (int64_t[]){2}));
    assert_fails(set(model, "head.weight", zeros, 2, (int64_t[]){HIDDEN, 2}), TALUS_BAD_INPUT, "2x8", "8x2");
    assert_fails(set(model, "head.bias", (double[]){0, NAN}, 1, (int64_t[]){2}), TALUS_BAD_INPUT, "not finite");
    assert_fails(set(model, "head.bais", zeros, 1, (int64_t[]){2}), TALUS_BAD_INPUT, "head.bias");
    talus_array *output = NULL;
    float probabilities[2];
    assert_ok(talus_predict_data(model, data, NULL, &output));
    take_values(output, probabilities, 2);
    assert_near(probabilities[1], 0.75, 1e-6);
    talus_model_destroy(model);
}

/* In `verdicts`, b is a new best, c a cut of the rate, s a stop, and a dot none of them. */
static void the_rules_follow_the_scores(UNUSED void **state) {
    static const struct {
        tl_training training;
        bool higher_is_better;
        double scores[7];
        const char *verdicts;
    } cases[] = {
        {{.patience = 2}, false, {3, 4, 2, 2, 2.5}, "b.b.s"},
        {{.patience = 2}, true, {NAN, 1, NAN, 2, 2, 1}, ".b.b.s"},
        {{.patience = 2, .tolerance = 0.5}, false, {3, 2.6, 2.4, 2.2, 2}, "b.b.s"},
        {{.patience = 3, .tolerance = 0.01, .stop_rule = TL_STOP_IF_SETTLED},
         true,
         {0.5, 0.9, 0.895, 0.88, 0.885, 0.882},
         "bb...s"},
        /* As PyTorch's ReduceLROnPlateau with a patience of 1. */
        {{.schedule = {.type = TL_RATE_PLATEAU, .patience = 1}}, false, {3, 4, 3.5, 3.2, 3.1, 2, 2.5}, "b.c.cb."},
        {{.schedule = {.type = TL_RATE_PLATEAU, .against_last = true}}, false, {3, 4, 3.5, 3.5, 3.6}, "bc..c"},
    };
    for (int i = 0; i < TL_LENGTH(cases); i++) {
        tl_watch watch = {0};
        char found[8] = "";
        for (size_t at = 0; at < strlen(cases[i].verdicts); at++) {
            tl_verdict verdict = tl_watch_record(&watch, &cases[i].training, (int64_t)at + 1, cases[i].scores[at],
                                                 cases[i].higher_is_better);
            found[at] =
                ".bc?s"[verdict.is_best + 2 * verdict.cuts_rate + 4 * tl_watch_stops(&watch, &cases[i].training)];
        }
        assert_string_equal(found, cases[i].verdicts);
    }
}

/* The layers are wide enough for several buckets, so that each device's courier works too. */
static void a_list_of_devices_steps_as_one_does(UNUSED void **state) {
    static const char wide[] =
        "{\"input\": [2], \"loss\": \"cross_entropy\", \"train\": {\"solver\": \"sgd\", \"batch\": 19}, \"layers\": ["
        "{\"type\": \"dense\", \"units\": 512}, {\"type\": \"dense\", \"units\": 512}, {\"type\": \"dense\", "
        "\"units\": 2}]}";
    const char *const devices[] = {"cpu", "cpu,cpu,cpu"};
    talus_train_result results[2] = {{.size = sizeof *results}, {.size = sizeof *results}};
    for (int i = 0; i < 2; i++) {
        talus_model *model = NULL;
        assert_ok(talus_model_create(wide, OPTIONS(talus_model_options, .device = devices[i], .threads = 1), &model));
        assert_ok(
            talus_train(model, data, OPTIONS(talus_train_options, .steps = 4, .lr = 0.01, .test = data), &results[i]));
        talus_model_destroy(model);
    }
    assert_true(results[1].test_loss < results[1].loss);
    assert_true(fabs(results[1].test_loss - results[0].test_loss) < 1e-5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_steps_with_looks_between_them_give_the_bits_of_a_whole_run),
        cmocka_unit_test(callbacks_come_by_step_and_by_epoch_and_can_cancel),
        cmocka_unit_test(a_validation_that_was_cancelled_is_made_on_resuming),
        cmocka_unit_test(a_first_step_moves_the_schedule),
        cmocka_unit_test(batches_report_their_own_figures_and_a_range_wraps_round),
        cmocka_unit_test(activations_come_in_either_phase_and_before_the_activation),
        cmocka_unit_test(a_clone_is_its_own_and_frozen_blocks_stay),
        cmocka_unit_test(parameters_that_are_set_decide_the_prediction),
        cmocka_unit_test(the_rules_follow_the_scores),
        cmocka_unit_test(a_list_of_devices_steps_as_one_does),
    };
    return cmocka_run_group_tests(tests, make_data, destroy_data);
}
