/* Linking, shape inference, receptive fields and initial values. */
#include "core/dtype.h"
#include "model/parameters.h"
#include "support/check.h"
#include "support/models.h"

#include <math.h>
#include <stdio.h>

#define assert_refused(input, layers, ...)                                                                             \
    assert_fails(try_model("{'input': " input ", 'layers': [" layers "]}"), TALUS_BAD_INPUT, "net.json: ", __VA_ARGS__)

static void assert_shape(const tl_shape *shape, const char *expected) {
    assert_string_equal(tl_shape_label(shape).text, expected);
}

static void alexnet_has_its_published_fields(UNUSED void **state) {
    tl_model *model = resolved_model(
        "{'input': [3, 227, 227], 'layers': [{'type': 'conv', 'filters': 96, 'window': 11, 'stride': 4},"
        "{'type': 'max_pool', 'window': 3, 'stride': 2},"
        "{'type': 'conv', 'filters': 256, 'window': 5, 'padding': 2, 'groups': 2},"
        "{'type': 'max_pool', 'window': 3, 'stride': 2}, {'type': 'conv', 'filters': 384, 'window': 3, 'padding': 1},"
        "{'type': 'conv', 'filters': 384, 'window': 3, 'padding': 1, 'groups': 2},"
        "{'type': 'conv', 'filters': 256, 'window': 3, 'padding': 'same', 'groups': 2},"
        "{'type': 'max_pool', 'window': 3, 'stride': 2}, {'type': 'dense', 'units': 4096},"
        "{'type': 'dense', 'units': 4096}, {'type': 'dense', 'units': 1000}]}");
    static const double fields[][3] = {{11, 4, 0},     {19, 8, 0},     {51, 8, -16},   {67, 16, -16}, {99, 16, -32},
                                       {131, 16, -48}, {163, 16, -64}, {195, 32, -64}, {355, 0, 0},   {355, 0, 0}};
    for (int i = 0; i < 10; i++)
        for (int axis = 0; axis < 2; axis++) {
            const tl_field *field = &model->layers[i + 1].field;
            assert_near(field->size[axis], fields[i][0], 0);
            assert_near(field->stride[axis], fields[i][1], 0);
            assert_near(field->offset[axis], fields[i][2], 0);
        }
    assert_shape(&model->parameters[2].shape, "256x48x5x5");
    assert_string_equal(model->parameters[3].name, "conv2.bias");
    assert_int_equal(tl_model_size(model), 60965224);
    tl_model_destroy(model);
}

/* Windows are counted one by one here, and the operation must find as many in what the layer hands it. */
static int count_windows(tl_rounding rounding, int input, int window, int stride, int padding) {
    int count = 0;
    for (int start = -padding;; start += stride, count++) {
        int beyond = start + window - (input + padding);
        if (beyond >= (rounding == TL_ROUND_DOWN ? 1 : stride))
            return count - (rounding == TL_ROUND_UP && start - stride >= input);
    }
}

static void pooling_rounds_by_each_rule(UNUSED void **state) {
    static const char *const names[] = {"floor", "ceil", "ceil_all"};
    for (int at = 0; at < 3 * 6 * 4 * 4 * 3; at++) {
        int rounding = at % 3, input = 1 + at / 3 % 6, window = 1 + at / 18 % 4, stride = 1 + at / 72 % 4,
            padding = at / 288;
        char text[256];
        snprintf(text, sizeof text,
                 "{'input': [1, %d], 'layers': [{'type': 'max_pool', 'window': %d, 'stride': %d, 'padding': %d, "
                 "'rounding': '%s'}]}",
                 input, window, stride, padding, names[rounding]);
        int expected = count_windows((tl_rounding)rounding, input, window, stride, padding);
        if (expected == 0) {
            assert_fails(try_model(text), TALUS_BAD_INPUT, "larger than its input");
            continue;
        }
        tl_model *model = resolved_model(text);
        assert_int_equal(model->layers[1].shape.dims[1], expected);
        assert_int_equal(tl_window_output(&model->layers[1].sliding, 0, input), expected);
        tl_model_destroy(model);
    }
}

static void shapes_that_do_not_fit_are_named(UNUSED void **state) {
    assert_refused(
        "[1, 4, 4]", "{'type': 'conv', 'name': 'conv2', 'filters': 1, 'window': 5}",
        "net.json: layer \"conv2\": window 5x5 is larger than its input 4x4; add padding or remove a pooling layer");
    assert_refused("[1, 4]", "{'type': 'conv', 'filters': 1, 'window': 3, 'dilation': 2}",
                   "dilated window 5 is larger");
    assert_refused("[1, 4, 4]", "{'type': 'avg_pool', 'window': [2, 2, 2]}", "3 numbers", "1x4x4 has 2 spatial axes");
    assert_refused("[16]", "{'type': 'max_pool', 'window': 2}", "\"max_pool1\"", "its input is 16");
    assert_refused("[3, 4]", "{'type': 'conv', 'filters': 4, 'window': 1, 'groups': 2}", "2 groups", "3x4");
    assert_refused("[3]", "{'type': 'dense', 'units': 2}, {'type': 'add', 'inputs': ['input', 'dense1']}",
                   "\"add1\": its input \"input\" is 3, but \"dense1\" is 2");
    assert_refused("[3]", "{'type': 'dense', 'units': 'classes'}", "--set classes=10");
    assert_refused("[3], 'classes': ['a', 'b']", "{'type': 'dense', 'units': 5}", "its output 5", "2 classes");
    assert_refused("[3]", "{'type': 'dense', 'units': 2, 'weight': {'init': 'gaussian'}}", "\"init_value\"");
    assert_fails(try_model("{'layers': [{'type': 'relu'}]}"), TALUS_BAD_INPUT, "--input-shape");
}

static void sizes_cannot_overflow(UNUSED void **state) {
    assert_refused("[1073741824, 1073741824, 1073741824]", "{'type': 'relu'}", "2^46");
    assert_refused("[1073741824]", "{'type': 'dense', 'units': 1073741824}", "its weight", "2^46");
    assert_refused("[1, 1, 1, 1]", "{'type': 'max_pool', 'window': 1, 'padding': 1073741824}", "its output", "2^46");
    assert_refused("[1, 1, 1]", "{'type': 'conv', 'filters': 1, 'window': 1e9, 'dilation': 1e9, 'padding': 'same'}",
                   "2^30");
    tl_model *model = resolved_model("{'input': [1e9], 'layers': [{'type': 'dense', 'units': 60000}]}");
    assert_fails(tl_model_initialise(model, TALUS_F32), TALUS_OUT_OF_MEMORY, "net.json", "218.3 TiB");
    tl_model_destroy(model);
}

static void layers_are_sorted_and_bad_links_named(UNUSED void **state) {
    tl_model *model = resolved_model(
        "{'input': [3], 'output': 'sum', 'layers': [{'type': 'add', 'name': 'sum', 'inputs':"
        "['b', 'a']}, {'type': 'relu', 'name': 'a', 'inputs': 'input'}, {'type': 'tanh', 'name': 'b'}]}");
    assert_int_equal(model->outputs[0].layer, 3);
    assert_int_equal(model->layers[3].inputs[0], 2);
    assert_string_equal(model->layers[2].name, "b");
    tl_model_destroy(model);
    assert_refused("[3]", "{'type': 'relu', 'inputs': 'tanh1'}, {'type': 'tanh'}",
                   "\"relu1\" is in a cycle: it takes \"tanh1\", which takes \"relu1\"");
    assert_refused("[3]", "{'type': 'relu', 'inputs': 'relu1'}", "cycle");
    assert_refused("[3]", "{'type': 'relu'}, {'type': 'tanh', 'inputs': 'rleu1'}", "\"tanh1\"",
                   "did you mean \"relu1\"");
    assert_refused("[3]", "{'type': 'relu', 'name': 'a'}, {'type': 'tanh', 'name': 'a'}", "two layers are named \"a\"");
    assert_refused("[3]", "{'type': 'add'}", "takes 2 to 64 inputs, not 1");
    assert_refused("[3]", "{'type': 'relu', 'inputs': []}", "takes one input, not 0");
    assert_refused("[3]", "", "no layers");
}

static void a_softmax_one_unit_wide_is_warned_of(UNUSED void **state) {
    assert_ok(try_model("{'input': [3], 'layers': [{'type': 'dense', 'units': 1}, {'type': 'softmax'}]}"));
    assert_heard("layer \"softmax1\": a softmax one unit wide is always 1");
    assert_ok(try_model("{'input': [3], 'layers': [{'type': 'dense', 'units': 1}], 'loss': 'cross_entropy'}"));
    assert_heard("always 1");
    assert_ok(try_model("{'input': [3], 'layers': [{'type': 'dense', 'units': 1}]}"));
    assert_string_equal(heard(), "");
}

static int64_t bundled_size(const char *name, const tl_shape *input, int64_t classes) {
    tl_model *model = NULL;
    assert_ok(tl_model_read(name, NULL, &model));
    assert_fails(tl_model_resolve(model, &TL_SHAPE(1, 0), 7, NULL), TALUS_BAD_INPUT, "1x0"); /* and leaves no trace */
    assert_ok(tl_model_resolve(model, input, classes, NULL));
    assert_fails(tl_model_resolve(model, &TL_SHAPE(5), 0, NULL), TALUS_BAD_INPUT, "not 5");
    int64_t size = tl_model_size(model);
    tl_model_destroy(model);
    return size;
}

static void bundled_models_adapt_to_the_data(UNUSED void **state) {
    assert_int_equal(bundled_size("lenet", NULL, 0), 431080);
    assert_int_equal(bundled_size("mlp", NULL, 0), 669706);
    assert_int_equal(bundled_size("mlp", &TL_SHAPE(4), 3), 5 * 512 + 513 * 512 + 513 * 3);
}

static void assert_drawn(const char *settings, double mean, double deviation, double bound) {
    char text[256];
    snprintf(text, sizeof text, "{'input': [100], 'layers': [{'type': 'dense', 'units': 400, 'weight': {%s}}]}",
             settings);
    tl_model *model = resolved_model(text);
    assert_ok(tl_model_initialise(model, TALUS_F32));
    double sum = 0, squares = 0, largest = 0;
    for (int i = 0; i < 40000; i++) {
        double value = tl_element_get(model->parameters[0].values, TALUS_F32, i) - mean;
        sum += value;
        squares += value * value;
        largest = fmax(largest, fabs(value));
    }
    assert_near(sum / 40000, 0, 0.02 * deviation);
    assert_near(sqrt(squares / 40000), deviation, 0.02 * deviation);
    assert_true(largest <= bound && largest >= 0.6 * bound);
    tl_model_destroy(model);
}

static void initialisers_have_their_distributions(UNUSED void **state) {
    assert_drawn("", 0, 0.1 / sqrt(3), 0.1000001);
    assert_drawn("'init': 'xavier'", 0, 0.1, 0.1732051);
    assert_drawn("'init': 'uniform', 'init_value': 3", 0, sqrt(3), 3);
    assert_drawn("'init': 'gaussian', 'init_value': 2", 0, 2, 11);
    assert_drawn("'init': 'constant', 'init_value': 0.25", 0.25, 0, 0);
}

static void values_depend_on_the_seed_and_not_the_precision(UNUSED void **state) {
    tl_model *models[3];
    for (int i = 0; i < 3; i++) {
        models[i] = resolved_model("{'input': [5], 'layers': [{'type': 'dense', 'units': 3}]}");
        models[i]->progress.seed = i == 2;
        assert_ok(tl_model_initialise(models[i], i == 1 ? TALUS_F64 : TALUS_BF16));
    }
    assert_memory_not_equal(models[0]->parameters[0].values, models[2]->parameters[0].values, 15 * sizeof(float));
    assert_ok(tl_model_initialise(models[0], TALUS_F64));
    assert_memory_equal(models[0]->parameters[0].values, models[1]->parameters[0].values, 15 * sizeof(double));
    assert_ok(tl_model_initialise(models[1], TALUS_F32));
    for (int i = 0; i < 15; i++)
        assert_near(((float *)models[1]->parameters[0].values)[i], ((double *)models[0]->parameters[0].values)[i], 0);
    for (int i = 0; i < 3; i++)
        tl_model_destroy(models[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(alexnet_has_its_published_fields),
        cmocka_unit_test(pooling_rounds_by_each_rule),
        cmocka_unit_test(shapes_that_do_not_fit_are_named),
        cmocka_unit_test(sizes_cannot_overflow),
        cmocka_unit_test(layers_are_sorted_and_bad_links_named),
        cmocka_unit_test(a_softmax_one_unit_wide_is_warned_of),
        cmocka_unit_test(bundled_models_adapt_to_the_data),
        cmocka_unit_test(initialisers_have_their_distributions),
        cmocka_unit_test(values_depend_on_the_seed_and_not_the_precision),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
