/* Every layer's values and gradients against PyTorch's, which make_layers.py stored and explains. */
#include "core/dtype.h"
#include "core/os/file.h"
#include "model/parameters.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/models.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 3, MOST_INPUTS = 3, MOST_VALUES = 1 << 14 };

static double wave(const char *name, int64_t place) {
    double phase = 0;
    for (const char *at = name; *at; at++)
        phase += *at;
    return sin(1.3 * phase + 0.7 * (double)place * (double)place) + (strstr(name, "running_var") ? 1.5 : 0);
}

static json_t *definition_of(json_t *test) {
    json_t *inputs = json_array(), *layers = json_array(), *stated = json_object_get(test, "inputs");
    for (size_t i = 0; i < json_array_size(stated); i++) {
        json_t *shape = json_object_get(json_array_get(stated, i), "shape");
        const char name[] = {"xyz"[i], 0}, shift[] = {name[0], '0', 0}, raw[] = {name[0], '1', 0};
        bool is_shifted = !json_object_get(json_array_get(stated, i), "values");
        json_array_append_new(inputs, json_pack("{ss sO}", "name", is_shifted ? raw : name, "shape", shape));
        if (!is_shifted)
            continue;
        json_array_append_new(
            layers, json_pack("{ss ss sO sb}", "type", "constant", "name", shift, "shape", shape, "trainable", 1));
        json_array_append_new(layers, json_pack("{ss ss s[ss]}", "type", "add", "name", name, "inputs", raw, shift));
    }
    json_array_extend(layers, json_object_get(test, "layers"));
    return json_pack("{so so ss s{ss si sb sf}}", "inputs", inputs, "layers", layers, "loss", "mse", "train", "solver",
                     "sgd", "lr", 1, "shuffle", 0, "loss_scale", 1.0);
}

/* By way of its own JSON, so that every key is seen to survive a .talus file. */
static tl_model *model_of(json_t *test, talus_dtype dtype) {
    json_t *definition = definition_of(test);
    tl_model *first = NULL, *model = NULL;
    tl_text text = {0};
    assert_ok(tl_model_from_json("case", definition, NULL, &first));
    assert_ok(tl_model_resolve(first, NULL, 0, NULL));
    assert_ok(tl_model_write_json(first, &text));
    assert_ok(tl_model_parse("case", text.data, text.length, NULL, &model));
    assert_ok(tl_model_resolve(model, NULL, 0, NULL));
    assert_ok(tl_model_initialise(model, dtype));
    assert_ok(tl_model_prepare_solver(model, NULL));
    for (int i = 0; i < model->parameter_count; i++)
        for (int64_t at = 0; at < model->parameters[i].count; at++)
            tl_element_set(model->parameters[i].values, model->dtype, at, wave(model->parameters[i].name, at));
    tl_text_release(&text);
    tl_model_destroy(first);
    json_decref(definition);
    return model;
}

static graph_data data_of(const tl_model *model, json_t *test, tl_feed *feed) {
    static double values[MOST_INPUTS + 1][MOST_VALUES];
    graph_data data = {0};
    for (int i = 0; i < model->column_count; i++) {
        json_t *stated = json_object_get(json_array_get(json_object_get(test, "inputs"), (size_t)i), "values");
        const char name[] = {model->columns[i].name[0], 0};
        int64_t count = BATCH * tl_shape_count(&model->columns[i].shape);
        assert_true(count <= MOST_VALUES);
        for (int64_t at = 0; at < count; at++)
            values[i][at] = stated ? json_number_value(json_array_get(stated, (size_t)at))
                                   : wave(i < model->input_count ? name : "label", at);
        data.columns[i] = values[i];
        feed->columns[i].type = TALUS_F64;
    }
    return data;
}

/* Gives 1 if the projection of `values` is further from `expected` than `tolerance` times their length. */
static int differs(const char *what, const double *values, int64_t count, json_t *expected, double tolerance) {
    double projection = 0, squares = 0;
    for (int64_t at = 0; at < count; at++) {
        projection += values[at] * wave("probe", at);
        squares += values[at] * values[at];
    }
    if (expected && fabs(projection - json_number_value(expected)) <= tolerance * (sqrt(squares) + 0.02))
        return 0;
    print_error("%s gives %.12g, not %.12g\n", what, projection, json_number_value(expected));
    return 1;
}

static int count_wrong_changes(const tl_model *model, json_t *changes, double tolerance) {
    static double change[MOST_VALUES];
    int wrong = 0;
    for (int i = 0; i < model->parameter_count; i++) {
        const tl_parameter *parameter = &model->parameters[i];
        for (int64_t at = 0; at < parameter->count; at++)
            change[at] = tl_element_get(parameter->values, model->dtype, at) - wave(parameter->name, at);
        wrong +=
            differs(parameter->name, change, parameter->count, json_object_get(changes, parameter->name), tolerance);
    }
    return wrong + (json_object_size(changes) != (size_t)model->parameter_count);
}

static bool agrees(json_t *test, tl_device *device, talus_dtype dtype, double tolerance) {
    static double output[MOST_VALUES];
    tl_model *model = model_of(test, dtype);
    tl_feed feed = {.dtype = dtype, .batch = BATCH, .items = BATCH, .staged = true};
    graph_data data = data_of(model, test, &feed);
    tl_lowered lowered;
    double loss = 0, expected = json_number_value(json_object_get(test, "loss"));
    assert_ok(tl_lower_training(model, &feed, 1, &lowered));
    run_lowered(model, lowered, device, data, 1, TL_SLOT_HISTORY, &loss);
    int wrong = count_wrong_changes(model, json_object_get(test, "changes"), tolerance);
    assert_ok(tl_lower_prediction(model, &feed, false, NULL, 0, &lowered));
    run_lowered(model, lowered, device, data, 1, TL_SLOT_OUTPUT, output);
    wrong += differs("the prediction", output, json_integer_value(json_object_get(test, "count")),
                     json_object_get(test, "prediction"), tolerance);
    tl_model_destroy(model);
    return wrong == 0 && fabs(loss - expected) <= tolerance * expected;
}

static void check_all(tl_device *device, talus_dtype dtype, double tolerance) {
    json_t *tests = json_load_file("tests/model/layers.json", 0, NULL);
    assert_true(json_array_size(tests) > 100);
    int failures = 0;
    for (size_t i = 0; i < json_array_size(tests); i++) {
        json_t *test = json_array_get(tests, i);
        bool is_too_fine = tl_dtype_size(dtype) == 2 && json_is_true(json_object_get(test, "rounds"));
        if (is_too_fine || agrees(test, device, dtype, tolerance))
            continue;
        char *layers = json_dumps(json_object_get(test, "layers"), JSON_COMPACT);
        print_error("  in %s, in case %zu: %s\n", tl_dtype_name(dtype), i + 1, layers);
        free(layers);
        failures++;
    }
    json_decref(tests);
    assert_int_equal(failures, 0);
}

static void layers_match_pytorch(UNUSED void **state) {
    tl_device *cpu = open_or_skip("cpu");
    check_all(cpu, TALUS_F64, 1e-9);
    check_all(cpu, TALUS_F32, 1e-3);
}

static void layers_come_near_in_16_bits(UNUSED void **state) {
    tl_device *cpu = open_or_skip("cpu");
    check_all(cpu, TALUS_F16, 0.05);
    check_all(cpu, TALUS_BF16, 0.2);
}

/* Each case compiles kernels of its own, and the operations are checked on every device anyway. */
static void layers_match_on_gpus(void **state) {
    if (!tl_environment("TALUS_TEST_THOROUGH"))
        skip();
    check_all(open_or_skip(*state), TALUS_F32, 1e-3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_match_pytorch),
        cmocka_unit_test(layers_come_near_in_16_bits),
        ON_DEVICE(layers_match_on_gpus, "cuda"),
        ON_DEVICE(layers_match_on_gpus, "opencl"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
