/* The lowered graphs: gradients against finite differences, layouts, dropout, and a step that must change nothing. */
#include "core/random.h"
#include "model/parameters.h"
#include "support/check.h"
#include "support/models.h"
#include "support/scratch.h"

#include <math.h>
#include <stdlib.h>

enum { BATCH = 2, MOST = 2048 };

static tl_device *cpu;
static double inputs[MOST];
static const int32_t labels[] = {2, 0, 1, 1, 0, 2};
static const graph_data data = {inputs, labels};
static const tl_feed staged = {TALUS_F64, BATCH, BATCH, true, .columns = {{TALUS_F64}, {TALUS_I32}}};

static int set_up(UNUSED void **state) {
    for (int i = 0; i < MOST; i++)
        inputs[i] = 2 * tl_random_uniform(5, 0, 0, (uint64_t)i) - 1;
    return tl_device_open("cpu", NULL, &cpu);
}

static tl_model *ready_model(const char *quoted) {
    tl_model *model = resolved_model(quoted);
    assert_ok(tl_model_initialise(model, TALUS_F64));
    assert_ok(tl_model_prepare_solver(model, NULL));
    return model;
}

static double train(tl_model *model, const tl_feed *feed, graph_data from, int steps) {
    tl_lowered lowered;
    double loss = NAN;
    assert_ok(tl_lower_training(model, feed, 1, &lowered));
    run_lowered(model, lowered, cpu, from, steps, TL_SLOT_HISTORY, &loss);
    return loss;
}

static void predict(tl_model *model, const tl_feed *feed, const char *layer, graph_data from, double *results) {
    tl_lowered lowered;
    tl_tap tap = {.layer = layer ? tl_model_layer_named(model, layer) : 0};
    assert_ok(tl_lower_prediction(model, feed, false, &tap, layer != NULL, &lowered));
    run_lowered(model, lowered, cpu, from, 1, TL_SLOT_OUTPUT, results);
}

/* The training loss at step 0, so with the same dropout each time. The rate is 0. */
static double loss_with(tl_model *model, double *value, double change) {
    double kept = *value;
    *value += change;
    model->progress.step = 0;
    double loss = train(model, &staged, data, 1);
    *value = kept;
    return loss;
}

static void gradients_match_finite_differences(UNUSED void **state) {
#define NET(input, layers)                                                                                             \
    "{'input': " input ", 'layers': [" layers ", {'type': 'dense', 'units': 3}], 'loss': 'cross_entropy',"             \
    " 'train': {'solver': 'sgd', 'lr': 0, 'momentum': 0.5}}"
    static const char *const nets[] = {
        NET("[3, 3, 3]", "{'type': 'conv', 'filters': 3, 'window': 1}, {'type': 'softmax'}"),
        NET("[1, 16, 1]", "{'type': 'conv', 'filters': 2, 'window': [5, 1]}, {'type': 'max_pool', 'window': [2, 1]}"),
        NET("[2, 5]", "{'type': 'conv', 'filters': 4, 'window': 2, 'stride': 2, 'padding': 'same', 'groups': 2},"
                      "{'type': 'flatten'}, {'type': 'dropout', 'rate': 0.3}, {'type': 'sigmoid'}"),
        NET("[1, 4, 3, 3]", "{'type': 'conv', 'filters': 2, 'window': 2, 'activation': 'tanh'},"
                            "{'type': 'max_pool', 'window': 2, 'stride': 3, 'padding': 1, 'rounding': 'ceil_all'}"),
        NET("[2, 3]", "{'type': 'conv', 'filters': 2, 'window': 2}, {'type': 'flatten'}, {'type': 'dense', 'units': 4},"
                      "{'type': 'add', 'inputs': ['flatten1', 'dense1', 'dense1'], 'activation': 'relu'}"),
    };
    for (size_t net = 0; net < sizeof nets / sizeof *nets; net++) {
        tl_model *model = ready_model(nets[net]), *stepped = ready_model(nets[net]);
        train(stepped, &staged, data, 1); /* the first velocity is the gradient */
        for (int i = 0; i < model->parameter_count; i++) {
            const double *gradient = stepped->parameters[i].states[0];
            double *values = model->parameters[i].values;
            for (int64_t at = 0; at < model->parameters[i].count; at += 1 + model->parameters[i].count / 6) {
                double slope = (loss_with(model, &values[at], 1e-6) - loss_with(model, &values[at], -1e-6)) / 2e-6;
                assert_near(gradient[at], slope, 1e-8);
            }
        }
        tl_model_destroy(stepped);
        tl_model_destroy(model);
    }
}

static void every_output_is_channels_first(UNUSED void **state) {
    tl_model *model = ready_model("{'input': [2, 3, 2], 'preprocessing': {'scale': 2, 'mean': 1}, 'layers': ["
                                  "{'type': 'relu'}, {'type': 'dropout'}, {'type': 'flatten'}]}");
    double results[BATCH * 12], last[BATCH * 12];
    for (int i = 0; i < BATCH * 12; i++)
        last[i] = inputs[i / 12 * 12 + i % 2 * 6 + i % 12 / 2];
    for (int form = 0; form < 8; form++) {
        tl_feed feed = staged;
        feed.staged = form & 1;
        feed.columns[0].channels_last = form & 2;
        predict(model, &feed, form & 4 ? "relu1" : NULL,
                (graph_data){feed.columns[0].channels_last ? last : inputs, NULL}, results);
        for (int i = 0; i < BATCH * 12; i++)
            assert_near(results[i], fmax(2 * inputs[i] - 1, 0), 1e-15);
    }
    tl_model_destroy(model);
}

static void a_window_of_nan_gives_nan(UNUSED void **state) {
    tl_model *model = ready_model("{'input': [1, 2], 'layers': [{'type': 'max_pool', 'window': 2}, {'type': 'relu'}]}");
    double results[BATCH];
    predict(model, &staged, NULL, (graph_data){(double[]){NAN, NAN, 1, 2}, NULL}, results);
    assert_true(isnan(results[0]) && results[1] == 2);
    tl_model_destroy(model);
}

static void evaluation_agrees_with_the_probabilities(UNUSED void **state) {
    tl_model *model = ready_model("{'input': [2, 4], 'layers': [{'type': 'conv', 'filters': 3, 'window': 4},"
                                  "{'type': 'dropout'}], 'loss': 'cross_entropy'}");
    tl_feed feed = {TALUS_F64, BATCH, 6, .columns = {{TALUS_F64}, {TALUS_U8}}};
    model->progress.cursor = 3;
    double probabilities[BATCH][3], losses[2 * BATCH], classes[2 * BATCH];
    tl_lowered lowered;
    predict(model, &feed, NULL, data, probabilities[0]);
    assert_ok(tl_lower_evaluation(model, &feed, false, &lowered));
    run_lowered(model, lowered, cpu, data, 1, TL_SLOT_SUMS, losses);
    assert_ok(tl_lower_evaluation(model, &feed, false, &lowered));
    run_lowered(model, lowered, cpu, data, 1, TL_SLOT_CLASSES, classes);
    for (int i = 0; i < BATCH; i++) {
        assert_near(losses[i], -log(probabilities[i][labels[3 + i]]), 1e-12);
        assert_near(classes[BATCH + i], labels[3 + i], 0);
        assert_near(losses[BATCH + i], classes[i] == labels[3 + i], 0);
        for (int other = 0; other < 3; other++)
            assert_true(probabilities[i][(int)classes[i]] >= probabilities[i][other]);
    }
    tl_model_destroy(model);
}

/* With weights of 0 and inputs of 1, a weight's gradient shows its input's dropout factor. */
static void dropout_keeps_the_mean(UNUSED void **state) {
    tl_model *model =
        ready_model("{'input': [2000], 'layers': [{'type': 'dropout', 'rate': 0.25}, {'type': 'dense',"
                    "'units': 2, 'weight': {'init': 'constant'}, 'bias': false}], 'loss': 'cross_entropy',"
                    "'preprocessing': {'scale': 0, 'mean': -1}, 'train': {'solver': 'sgd', 'lr': 2}}");
    tl_feed feed = staged;
    feed.batch = 1;
    train(model, &feed, (graph_data){inputs, &labels[1]}, 1);
    const double *factors = model->parameters[0].values;
    int dropped = 0;
    for (int i = 0; i < 2000; i++) {
        dropped += factors[i] == 0;
        assert_near(factors[i], factors[i] == 0 ? 0 : 1 / 0.75, 1e-12);
    }
    assert_in_range(dropped, 500 - 80, 500 + 80); /* four deviations */
    tl_model_destroy(model);
}

static const char adam_net[] =
    "{'input': [2, 4], 'layers': [{'type': 'conv', 'filters': 2, 'window': 2}, {'type': 'dropout'}, {'type': 'dense',"
    "'units': 3}], 'loss': 'cross_entropy', 'train': {'lr': 0.1, 'schedule': {'type': 'step', 'steps': 3}}}";

static void assert_same_tensors(const tl_model *a, const tl_model *b) {
    for (int i = 0; i < a->parameter_count; i++) {
        size_t bytes = (size_t)a->parameters[i].count * sizeof(double);
        assert_memory_equal(a->parameters[i].values, b->parameters[i].values, bytes);
        for (int state = 0; state < a->state_count; state++)
            assert_memory_equal(a->parameters[i].states[state], b->parameters[i].states[state], bytes);
    }
}

static void a_loss_that_is_not_finite_changes_nothing(UNUSED void **state) {
    tl_model *model = ready_model(adam_net), *untouched = ready_model(adam_net);
    double poisoned[BATCH * 8];
    for (int i = 0; i < BATCH * 8; i++)
        poisoned[i] = NAN;
    assert_true(isnan(train(model, &staged, (graph_data){poisoned, labels}, 2)));
    assert_int_equal(model->progress.step, 0);
    assert_same_tensors(model, untouched);
    tl_model_destroy(untouched);
    tl_model_destroy(model);
}

static void saving_and_loading_keeps_every_bit_of_a_run(UNUSED void **state) {
    tl_model *whole = ready_model(adam_net), *half = ready_model(adam_net), *resumed = NULL;
    tl_feed feed = {TALUS_F64, BATCH, 6, .columns = {{TALUS_F32}, {TALUS_I64}}};
    train(whole, &feed, data, 10);
    train(half, &feed, data, 5);
    assert_ok(tl_model_save(half, scratch_path("half.talus")));
    assert_ok(tl_model_read(scratch_path("half.talus"), NULL, &resumed));
    assert_ok(tl_model_prepare_solver(resumed, NULL));
    train(resumed, &feed, data, 5);
    assert_same_tensors(whole, resumed);
    tl_model_destroy(resumed);
    tl_model_destroy(half);
    tl_model_destroy(whole);
}

/* Adam's first step moves a weight by the rate, but only if its bias correction counts from that step. */
static void a_new_solver_starts_its_own_count(UNUSED void **state) {
    tl_model *model = ready_model("{'input': [4], 'layers': [{'type': 'dense', 'units': 3}], 'loss': 'cross_entropy',"
                                  "'train': {'solver': 'sgd', 'lr': 0.01, 'momentum': 0.9}}");
    train(model, &staged, data, 50);
    model->training.solver = TL_ADAM;
    assert_ok(tl_model_prepare_solver(model, &test_notices));
    assert_heard("not the solver's state (velocity), which adam does not use");
    double *bias = model->parameters[1].values, before = bias[0];
    train(model, &staged, data, 1);
    assert_near(fabs(bias[0] - before), 0.01, 1e-7);
    tl_model_destroy(model);
}

static void only_a_finite_step_moves_the_statistics(UNUSED void **state) {
    tl_model *model =
        ready_model("{'input': [1], 'layers': [{'type': 'batch_norm'}, {'type': 'batch_norm', 'frozen': true}],"
                    "'loss': 'mse'}");
    const double *live = model->parameters[2].values, *frozen = model->parameters[6].values;
    assert_string_equal(model->parameters[6].name, "batch_norm2.running_mean");
    tl_feed feed = {TALUS_F64, BATCH, BATCH, true, .columns = {{TALUS_F64}, {TALUS_F64}}};
    graph_data good = {.columns = {(double[]){1, 5}, inputs}}, bad = {.columns = {good.columns[0], (double[]){0, NAN}}};
    double sums[BATCH];
    tl_lowered lowered;
    assert_ok(tl_lower_evaluation(model, &feed, true, &lowered));
    run_lowered(model, lowered, cpu, good, 1, TL_SLOT_SUMS, sums);
    assert_true(isnan(train(model, &feed, bad, 1)));
    assert_near(*live, 0, 0);
    assert_near(train(model, &feed, good, 1), (sums[0] + sums[1]) / 2, 1e-12);
    assert_near(*live, 0.3, 1e-12);
    train(model, &feed, good, 1);
    assert_near(*frozen, 0, 0);
    tl_model_destroy(model);
}

static uint32_t columns_of(tl_lowered lowered) {
    uint32_t columns = 0;
    for (int i = 0; i < lowered.slot_count; i++)
        columns |= lowered.slots[i].role == TL_SLOT_COLUMN ? 1U << lowered.slots[i].index : 0;
    tl_graph_destroy(lowered.graph);
    free(lowered.slots);
    return columns;
}

static void a_job_asks_for_the_columns_that_it_uses(UNUSED void **state) {
    tl_model *model = ready_model(
        "{'inputs': [{'name': 'a', 'shape': [3]}, {'name': 'b'}], 'blocks': {'tower': [{'type': 'dense', 'units': 2}]},"
        "'layers': [{'block': 'tower', 'name': 'left'}, {'block': 'tower', 'name': 'right', 'inputs': 'b', 'shares': "
        "'left'},"
        "{'type': 'dense', 'name': 'side', 'units': 4, 'inputs': 'left', 'phase': 'train'}], 'output': 'right',"
        "'loss': [{'type': 'contrastive', 'input': ['left', 'right'], 'target': 'same'},"
        "{'type': 'cross_entropy', 'input': 'side', 'phase': 'train'}]}");
    assert_int_equal(model->parameter_count, 4);
    assert_true(model->column_count == 4 && !model->columns[2].has_classes && model->columns[3].classes == 4);
    tl_lowered lowered;
    assert_ok(tl_lower_training(model, &staged, 1, &lowered));
    assert_int_equal(columns_of(lowered), 0xF);
    assert_int_equal(tl_measure_columns(model, true, false), 0xF);
    assert_ok(tl_lower_evaluation(model, &staged, false, &lowered));
    assert_int_equal(columns_of(lowered), 0x7);
    assert_int_equal(tl_measure_columns(model, false, true), 0x7);
    assert_ok(tl_lower_prediction(model, &staged, false, NULL, 0, &lowered));
    assert_int_equal(columns_of(lowered), 0x2);
    assert_int_equal(tl_layer_columns(model, model->outputs[0].layer, false), 0x2);
    int side = tl_model_layer_named(model, "side");
    assert_true(tl_layer_is_available(model, side, true) && !tl_layer_is_available(model, side, false));
    tl_model_destroy(model);
}

static void taps_follow_the_phase_and_the_activation(UNUSED void **state) {
    tl_model *model = ready_model("{'input': [2, 3], 'layers': [{'type': 'tanh'}, {'type': 'exp', 'phase': 'train'},"
                                  "{'type': 'roll', 'by': 3}], 'loss': 'binary_cross_entropy'}");
    const tl_tap taps[] = {
        {1, TL_BEFORE_ACTIVATION}, {1, TL_AFTER_ACTIVATION}, {2, TL_AS_PREDICTED}, {3, TL_AS_PREDICTED}};
    for (int training = 0; training < 2; training++) {
        double results[4][BATCH * 6];
        tl_lowered lowered;
        assert_ok(tl_lower_prediction(model, &staged, training, taps, 4, &lowered));
        run_lowered(model, lowered, cpu, data, 1, TL_SLOT_OUTPUT, (double *)results);
        for (int i = 0; i < BATCH * 6; i++) {
            double last = training ? exp(tanh(inputs[i])) : tanh(inputs[i]);
            assert_near(results[0][i], inputs[i], 0);
            assert_near(results[1][i], tanh(inputs[i]), 1e-14);
            assert_near(results[2][i], last, 1e-14);
            assert_near(results[3][(i + 6) % 12], 1 / (1 + exp(-last)), 1e-14);
        }
    }
    tl_model_destroy(model);
}

static void a_layer_with_rows_has_a_target_for_each(UNUSED void **state) {
    tl_model *model = ready_model(
        "{'inputs': [{'name': 'image', 'shape': [2, 4]}, {'name': 'boxes', 'shape': [3, 2]}], 'layers': [{'type': "
        "'roi_pool', 'inputs': ['image', 'boxes'], 'size': 3}], 'loss': {'type': 'l1', 'reduction': 'item_mean'}}");
    assert_true(tl_shape_equal(&model->columns[2].shape, &TL_SHAPE(2, 2, 3)) && model->columns[1].is_exact);
    double boxes[] = {0, 0, 0, 1, 2, 3, 1, 1, 0, 1, 2, 3}, pooled[BATCH * 12], sums[BATCH];
    graph_data all = {.columns = {inputs, boxes, pooled}};
    tl_feed feed = {TALUS_F64, BATCH, BATCH, true, .columns = {{TALUS_F64}, {TALUS_U8}, {TALUS_F64}}};
    predict(model, &feed, NULL, all, pooled);
    for (int i = 0; i < BATCH * 12; i++) /* item, box, channel, position */
        assert_near(pooled[i], inputs[i / 12 * 8 + i / 3 % 2 * 4 + i / 6 % 2 + i % 3], 0);
    pooled[19] += 5;
    tl_lowered lowered;
    assert_ok(tl_lower_evaluation(model, &feed, false, &lowered));
    run_lowered(model, lowered, cpu, all, 1, TL_SLOT_SUMS, sums);
    assert_near(sums[0], 0, 0);
    assert_near(sums[1], 5, 1e-14);
    tl_model_destroy(model);
}

static void assert_untrainable(const char *quoted, const char *reason) {
    tl_model *model = resolved_model(quoted);
    tl_lowered lowered;
    assert_fails(tl_lower_training(model, &staged, 1, &lowered), TALUS_BAD_INPUT, "net.json", reason);
    assert_null(lowered.graph);
    assert_fails(tl_model_find_layer(model, "inptu", &(int){0}), TALUS_BAD_INPUT, "did you mean \"input\"");
    tl_model_destroy(model);
}

static void what_cannot_train_is_refused(UNUSED void **state) {
    assert_untrainable("{'input': [4], 'layers': [{'type': 'dense', 'units': 3}]}", "has no loss");
    assert_untrainable(
        "{'input': [4], 'layers': [{'type': 'dense', 'units': 3, 'frozen': true}], 'loss': 'cross_entropy'}",
        "nothing to train");
    assert_untrainable(
        "{'input': [1, 4], 'layers': [{'type': 'conv', 'filters': 3, 'window': 2, 'phase': 'test'}], 'loss': 'mse'}",
        "layer \"conv1\": it is needed in the phase \"train\"");
    assert_untrainable(
        "{'input': [4], 'layers': [{'type': 'dense', 'units': 3}], 'loss': {'type': 'l1', 'phase': 'test'}}",
        "no loss in the phase \"train\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(every_output_is_channels_first),
        cmocka_unit_test(a_window_of_nan_gives_nan),
        cmocka_unit_test(evaluation_agrees_with_the_probabilities),
        cmocka_unit_test(dropout_keeps_the_mean),
        cmocka_unit_test(a_loss_that_is_not_finite_changes_nothing),
        cmocka_unit_test(saving_and_loading_keeps_every_bit_of_a_run),
        cmocka_unit_test(a_new_solver_starts_its_own_count),
        cmocka_unit_test(only_a_finite_step_moves_the_statistics),
        cmocka_unit_test(a_job_asks_for_the_columns_that_it_uses),
        cmocka_unit_test(taps_follow_the_phase_and_the_activation),
        cmocka_unit_test(a_layer_with_rows_has_a_target_for_each),
        cmocka_unit_test(what_cannot_train_is_refused),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
