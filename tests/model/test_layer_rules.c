/* What a comparison with PyTorch cannot show: layers' refusals, fields and random draws. */
#include "core/numbers.h"
#include "model/parameters.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/models.h"

#include <math.h>
#include <stdio.h>

static const char *net(const char *input, const char *layers) {
    static char text[1024];
    snprintf(text, sizeof text, "{'input': %s, 'layers': [%s]}", input, layers);
    return text;
}

static void mistakes_name_the_layer_and_a_remedy(UNUSED void **state) {
#define FLAT "{'type': 'flatten', 'name': 'a'}, "
#define DENSE "{'type': 'dense', 'name': 'a', 'units': 3}, "
    static const char *const mistakes[][2] = {
        {"{'type': 'deconv', 'filters': 1, 'window': 1, 'padding': 3}", "padding cuts away all"},
        {"{'type': 'deconv', 'filters': 1, 'window': 1, 'output_padding': [1]}", "output_padding has 1 number"},
        {"{'type': 'deconv', 'filters': 1, 'window': 1, 'stride': 1e9}", "2^46"},
        {DENSE "{'type': 'dense', 'units': 5, 'tied': 'a'}", "turns 3 inputs into 120 units, not 3 into 5"},
        {FLAT "{'type': 'dense', 'units': 5, 'tied': 'a'}", "cannot be tied to \"a\""},
        {"{'type': 'dense', 'name': 'a', 'units': 120, 'tied': 'a'}", "cannot be tied"},
        {DENSE "{'type': 'dense', 'units': 3, 'shares': 'a'}", "needs \"a.weight\" to be 3x3"},
        {DENSE "{'type': 'batch_norm', 'shares': 'a'}", "cannot share the parameters of \"a\""},
        {"{'type': 'dense', 'name': 'a', 'units': 120}, {'type': 'dense', 'units': 120, 'shares': 'a'}",
         "different shapes"},
        {"{'type': 'dense', 'name': 'a', 'units': 3, 'shares': 'a'}", "circle"},
        {"{'type': 'group_norm', 'groups': 3}", "3 groups cannot share the 4 channels"},
        {FLAT "{'type': 'lrn', 'mode': 'within'}", "spatial axes"},
        {FLAT "{'type': 'global_avg_pool'}", "spatial axes"},
        {"{'type': 'channel_pool', 'window': 5}", "along its channels: window 5"},
        {"{'type': 'upsample'}", "just one"},
        {"{'type': 'upsample', 'factor': 0.1}", "turns 5 positions into 0"},
        {"{'type': 'upsample', 'factor': [1, 2, 3]}", "factor has 3 numbers"},
        {"{'type': 'softmax', 'axis': 3}", "4x5x6 has no axis 3"},
        {"{'type': 'batch_norm', 'activation': {'type': 'relu', 'slope': 0.2}}", "relu has no \"slope\""},
        {"{'type': 'add', 'coefficients': [1, 2]}", "number 2, and its inputs 1"},
        {"{'type': 'clip', 'min': 2, 'max': 1}", "above its \"max\""},
        {"{'type': 'reduce', 'axes': [3]}", "no axis 3"},
        {"{'type': 'reshape', 'shape': [7, -1]}", "120 elements of its input 4x5x6 do not fill the shape 7x-1"},
        {"{'type': 'reshape', 'shape': [1e9, 1e9, -1]}", "do not fill"},
        {"{'type': 'reshape', 'shape': [-1, -1]}", "-1 twice"},
        {"{'type': 'reshape', 'shape': [1, 1, 1, 1, 120]}", "5 axes"},
        {"{'type': 'transpose', 'axes': [0, 1, 1]}", "each of them once"},
        {FLAT "{'type': 'concat', 'inputs': ['input', 'a']}", "is 4x5x6, but \"a\" is 120"},
        {"{'type': 'slice', 'start': 4}", "outside the 4 positions"},
        {"{'type': 'slice', 'start': 1, 'size': 3, 'step': -1}", "outside"},
        {"{'type': 'slice', 'step': 0}", "\"step\" is 0"},
        {"{'type': 'crop'}", "a \"size\" or a second input"},
        {"{'type': 'crop', 'size': 6}", "4x6x6 does not lie within"},
        {"{'type': 'crop', 'size': 4, 'start': 2}", "from its \"start\""},
        {"{'type': 'pad', 'padding': 'same'}", "in numbers"},
        {DENSE "{'type': 'roi_pool', 'inputs': ['input', 'a'], 'size': 2}", "give them 4 channels"},
        {DENSE "{'type': 'roi_crop', 'inputs': ['input', 'a'], 'shape': [1, 1]}", "a number for each axis"},
        {"{'type': 'lstm', 'units': 2}", "features and steps"},
        {"{'type': 'embedding', 'count': 9, 'units': 2}", "indices in one channel"},
        {"{'type': 'constant'}", "neither"},
        {"{'type': 'constant', 'shape': [3], 'values': [1, 2]}", "2 values do not fill"},
        {"{'type': 'random'}", "neither"},
    };
    for (int i = 0; i < TL_LENGTH(mistakes); i++)
        assert_fails(try_model(net("[4, 5, 6]", mistakes[i][0])), TALUS_BAD_INPUT, "net.json: layer \"", "; ",
                     mistakes[i][1]);
}

static void fields_follow_each_layer(UNUSED void **state) {
#define POOL "{'type': 'max_pool', 'name': 'a', 'window': 2}, "
#define PADDED "{'type': 'conv', 'name': 'a', 'filters': 1, 'window': 3, 'padding': 1}, "
    static const struct {
        const char *layers;
        double size, stride, offset;
    } cases[] = {
        {POOL "{'type': 'slice', 'axis': 1, 'start': 1, 'step': 2}", 2, 4, 2},
        {POOL "{'type': 'crop', 'size': 2}", 2, 2, 6},
        {POOL "{'type': 'pad', 'padding': [[3, 0]]}", 2, 2, -6},
        {POOL "{'type': 'global_max_pool'}", 16, 16, 0},
        {POOL "{'type': 'adaptive_avg_pool', 'size': 2}", 8, 8, 0},
        {POOL "{'type': 'lrn', 'mode': 'within', 'size': 3}", 6, 2, -2},
        {POOL "{'type': 'deconv', 'filters': 1, 'window': 3}", 6, 2, -4},
        {POOL "{'type': 'deconv', 'filters': 1, 'window': 2, 'stride': 2}", 2, 1, -0.5},
        {POOL "{'type': 'upsample', 'factor': 2}", 2, 1, -0.5},
        {PADDED "{'type': 'concat', 'inputs': ['input', 'a']}", 3, 1, -1},
        {PADDED "{'type': 'constant', 'name': 'b', 'values': 2}, {'type': 'add', 'inputs': ['b', 'a']}", 3, 1, -1},
    };
    for (int i = 0; i < TL_LENGTH(cases); i++) {
        tl_model *model = resolved_model(net("[1, 16]", cases[i].layers));
        const tl_field *field = &model->layers[model->outputs[0].layer].field;
        assert_near(field->size[0], cases[i].size, 0);
        assert_near(field->stride[0], cases[i].stride, 0);
        assert_near(field->offset[0], cases[i].offset, 0);
        tl_model_destroy(model);
    }
}

enum { ITEMS = 2000, SIDE = 3, AREA = SIDE * SIDE };

/* Each item is the numbers 1 to 9 in a square. */
static const double *predict(const char *layers, bool training) {
    static double inputs[ITEMS * AREA], results[ITEMS * AREA];
    for (int i = 0; i < ITEMS * AREA; i++)
        inputs[i] = 1 + i % AREA;
    tl_model *model = resolved_model(net("[1, 3, 3]", layers));
    tl_feed feed = {.dtype = TALUS_F64, .batch = ITEMS, .items = ITEMS, .staged = true, .columns = {{TALUS_F64}}};
    tl_lowered lowered;
    assert_ok(tl_model_initialise(model, TALUS_F64));
    assert_ok(tl_lower_prediction(model, &feed, training, NULL, 0, &lowered));
    run_lowered(model, lowered, open_or_skip("cpu"), (graph_data){.inputs = inputs}, 1, TL_SLOT_OUTPUT, results);
    tl_model_destroy(model);
    return results;
}

static void assert_moments(const double *values, int step, int count, double mean, double variance) {
    double sum = 0, squares = 0;
    for (int i = 0; i < count; i++, values += step) {
        sum += *values;
        squares += (*values - mean) * (*values - mean);
    }
    assert_near(sum / count, mean, 4 * sqrt(variance / count));
    assert_near(squares / count, variance, 0.12 * variance);
}

static void random_layers_draw_what_they_say(UNUSED void **state) {
    assert_moments(predict("{'type': 'random', 'inputs': 'input'}", false), 1, ITEMS * AREA, 0, 1);
    assert_moments(predict("{'type': 'random', 'shape': [2], 'distribution': 'uniform'}", false), 1, ITEMS * 2, 0.5,
                   1.0 / 12);
    assert_moments(predict("{'type': 'dropout', 'rate': 0.25}", true), AREA, ITEMS, 1, 1.0 / 3);
    assert_moments(predict("{'type': 'dropout', 'rate': 0.25}", false), AREA, ITEMS, 1, 0);
    assert_moments(predict("{'type': 'dropout', 'rate': 0.25, 'rescale': false, 'always': true}", false), AREA, ITEMS,
                   0.75, 0.1875);
    assert_moments(predict("{'type': 'constant', 'shape': [2, 2], 'values': [[1, 2], [3, 4]]}", false) + 1, 4, ITEMS, 2,
                   0);
}

static void crops_are_random_in_training_alone(UNUSED void **state) {
    const double *crop = predict("{'type': 'crop', 'size': 2, 'random': true, 'mirror': true}", true);
    int seen[2][AREA] = {0};
    for (int item = 0; item < ITEMS; item++, crop += 4) {
        assert_true(fabs(crop[1] - crop[0]) == 1 && crop[2] == crop[0] + SIDE && crop[3] == crop[1] + SIDE);
        seen[crop[1] < crop[0]][(int)fmin(crop[0], crop[1]) - 1]++;
    }
    for (int kind = 0; kind < 8; kind++)
        assert_in_range(seen[kind / 4][kind / 2 % 2 * SIDE + kind % 2], ITEMS / 8 - 60, ITEMS / 8 + 60);
    assert_moments(predict("{'type': 'crop', 'size': 1, 'random': true}", false), 1, ITEMS, 5, 0);
    assert_moments(predict("{'type': 'crop', 'size': 2, 'start': 1, 'mirror': true}", true), 4, ITEMS, 5.5, 0.25);
}

static double mean_after_a_step(tl_model *model, const double *inputs, int64_t batch) {
    tl_feed feed = {
        .dtype = TALUS_F64, .batch = batch, .items = batch, .staged = true, .columns = {{TALUS_F64}, {TALUS_F64}}};
    tl_lowered lowered;
    double loss = 0;
    assert_ok(tl_lower_training(model, &feed, 1, &lowered));
    run_lowered(model, lowered, open_or_skip("cpu"), (graph_data){.columns = {inputs, inputs}}, 1, TL_SLOT_HISTORY,
                &loss);
    return *(const double *)model->parameters[2].values;
}

static void running_statistics_skip_lone_items_and_failed_steps(UNUSED void **state) {
    tl_model *model = resolved_model("{'input': [1], 'layers': [{'type': 'batch_norm'}], 'loss': 'mse'}");
    assert_ok(tl_model_initialise(model, TALUS_F64));
    assert_ok(tl_model_prepare_solver(model, NULL));
    assert_near(mean_after_a_step(model, (double[]){4, 6}, 2), 0.5, 1e-12);
    assert_near(mean_after_a_step(model, (double[]){9}, 1), 0.5, 1e-12);
    assert_near(mean_after_a_step(model, (double[]){9, NAN}, 2), 0.5, 1e-12);
    model->training.batch = 1;
    tl_feed feed = {.dtype = TALUS_F64, .batch = 1, .items = 1, .columns = {{TALUS_F64}, {TALUS_F64}}};
    tl_lowered lowered;
    assert_fails(tl_lower_training(model, &feed, 1, &lowered), TALUS_BAD_INPUT, "\"batch_norm1\"", "larger batch");
    tl_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_name_the_layer_and_a_remedy),
        cmocka_unit_test(fields_follow_each_layer),
        cmocka_unit_test(random_layers_draw_what_they_say),
        cmocka_unit_test(crops_are_random_in_training_alone),
        cmocka_unit_test(running_statistics_skip_lone_items_and_failed_steps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
