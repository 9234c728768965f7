/* Short training runs, against PyTorch's (make_trajectories.py and make_solvers.py). */
#include "core/dtype.h"
#include "core/random.h"
#include "model/parameters.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/models.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST = 32, BATCHES = 3 };

static double noise(int stream, int64_t index) {
    return (tl_scramble((uint32_t)index + ((uint32_t)(stream + 1) << 24)) >> 8) * 0x1p-23 - 1;
}

static tl_model *model_of(const json_t *test, talus_dtype dtype) {
    tl_shape shape = {0};
    for (const json_t *dims = json_object_get(test, "input"); shape.rank < (int)json_array_size(dims); shape.rank++)
        shape.dims[shape.rank] = json_integer_value(json_array_get(dims, (size_t)shape.rank));
    char *text = json_dumps(json_object_get(test, "model"), 0);
    tl_model *model = NULL;
    assert_ok(tl_model_parse("case", text, strlen(text), NULL, &model));
    free(text);
    assert_ok(tl_model_resolve(model, &shape, 0, NULL));
    assert_ok(tl_model_initialise(model, dtype));
    model->training.loss_scale = 256; /* so that f16 skips no step */
    assert_ok(tl_model_prepare_solver(model, NULL));
    for (int i = 0; i < model->parameter_count; i++) {
        const tl_parameter *parameter = &model->parameters[i];
        for (int64_t at = 0; at < parameter->count; at++)
            tl_element_set(parameter->values, model->dtype, at, noise(i + 1, at) * sqrt(3 / (double)parameter->fan_in));
    }
    return model;
}

static void assert_list(const json_t *test, const char *key, const double *actual, double tolerance) {
    const json_t *expected = json_object_get(test, key);
    assert_true(json_array_size(expected) > 0);
    for (size_t i = 0; i < json_array_size(expected); i++) {
        double wanted = json_number_value(json_array_get(expected, i));
        if (!(fabs(actual[i] - wanted) <= tolerance))
            fail_msg("%s: %s[%zu] is %.12g, not %.12g", json_string_value(json_object_get(test, "name")), key, i,
                     actual[i], wanted);
    }
}

static void follow(const json_t *test, tl_device *device, talus_dtype dtype, double tolerance) {
    tl_model *model = model_of(test, dtype);
    tl_feed feed = {dtype, model->training.batch, BATCHES * tl_training_step_items(&model->training),
                    .columns = {{model->dtype}, {TALUS_I32}}};
    tl_arena arena = {0};
    int64_t count = feed.items * tl_shape_count(&model->columns[0].shape);
    double *inputs = tl_arena_alloc(&arena, (size_t)count, sizeof *inputs), results[MOST];
    int32_t *labels = tl_arena_alloc(&arena, (size_t)feed.items, sizeof *labels);
    for (int64_t i = 0; i < count; i++)
        inputs[i] = noise(0, i);
    for (int64_t i = 0; i < feed.items; i++)
        labels[i] = (int32_t)(i * 7 % model->classes);

    int steps = (int)json_array_size(json_object_get(test, "losses"));
    tl_lowered lowered;
    assert_ok(tl_lower_training(model, &feed, MOST, &lowered));
    run_lowered(model, lowered, device, (graph_data){inputs, labels}, steps * (int)model->training.accumulate,
                TL_SLOT_HISTORY, results);
    assert_list(test, "losses", results, tolerance);
    assert_int_equal(model->progress.epoch, steps / BATCHES);

    feed.batch = 1;
    feed.staged = true;
    assert_ok(tl_lower_prediction(model, &feed, false, NULL, 0, &lowered));
    run_lowered(model, lowered, device, (graph_data){inputs, NULL}, 1, TL_SLOT_OUTPUT, results);
    assert_list(test, "probabilities", results, tolerance);
    tl_arena_release(&arena);
    tl_model_destroy(model);
}

static void follow_all(const char *path, size_t first, tl_device *device, talus_dtype dtype, double tolerance) {
    json_t *tests = json_load_file(path, 0, NULL);
    assert_true(json_array_size(tests) > first);
    for (size_t i = first; i < json_array_size(tests); i++)
        follow(json_array_get(tests, i), device, dtype, tolerance);
    json_decref(tests);
}

static void networks(void **state) {
    static const char path[] = "tests/model/trajectories.json";
    tl_device *device = open_or_skip(*state);
    /* The first is LeNet, which takes minutes where the CPU has only the reference product. */
    bool is_cpu = device->kind == TL_CPU;
    follow_all(path, 0, device, TALUS_F32, 1e-4);
    follow_all(path, is_cpu, device, TALUS_BF16, 0.05);
    follow_all(path, is_cpu, device, TALUS_F16, 0.01);
    if (is_cpu)
        follow_all(path, 1, device, TALUS_F64, 1e-10);
}

static void solvers(void **state) {
    static const char path[] = "tests/model/solvers.json";
    tl_device *device = open_if_quick(*state);
    follow_all(path, 0, device, TALUS_F32, 1e-4);
    if (device->kind == TL_CPU)
        follow_all(path, 0, device, TALUS_F64, 1e-10);
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_DEVICE(networks, "cpu"), ON_DEVICE(networks, "cuda"),
                                       ON_EACH_DEVICE(solvers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
