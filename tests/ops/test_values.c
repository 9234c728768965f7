/* The reference kernels against outside values, and every device on the awkward ones. */
#include "ir/counters.h"
#include "support/check.h"
#include "support/devices.h"
#include "support/trials.h"

#include <math.h>
#include <string.h>

/* The columns are those of make_windows.py. */
static tl_value *slide(tl_trial *trial, const json_t *row) {
    tl_shape shape;
    tl_window window;
    shape.rank = read_list(row, 1, shape.dims);
    window.rank = read_list(row, 4, window.size);
    read_list(row, 5, window.stride);
    read_list(row, 6, window.dilation);
    read_list(row, 7, window.pad_before);
    read_list(row, 7, window.pad_after);
    tl_value *x = wave(trial, shape, sin, 1.3);
    const char *kind = json_string_value(json_array_get(row, 0));
    if (strcmp(kind, "convolution") != 0) {
        tl_pooling average = strcmp(kind, "average") == 0 ? TL_POOL_AVERAGE : TL_POOL_AVERAGE_WITH_PADDING;
        return tl_pool(trial->graph, x, strcmp(kind, "max") == 0 ? TL_POOL_MAX : average, &window);
    }
    int64_t groups = json_integer_value(json_array_get(row, 3));
    shape.dims[0] = json_integer_value(json_array_get(row, 2));
    read_list(row, 4, shape.dims + 1);
    shape.dims[shape.rank - 1] = x->shape.dims[shape.rank - 1] / groups;
    return tl_convolution(trial->graph, x, wave(trial, shape, cos, 0.7), &window, groups, TALUS_F64);
}

static void windows_slide_as_in_pytorch(UNUSED void **state) {
    check_digests("tests/ops/windows.json", slide, 1e-10);
}

static void nan_comes_through_pooling_and_relu(void **state) {
    tl_device *device = open_or_skip(*state);
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_value *x = given(&trial, TL_SHAPE(1, 10, 1), (double[]){NAN, NAN, 1, NAN, NAN, 1, -INFINITY, -INFINITY, 2, 3});
    tl_value *pooled =
        tl_pool(trial.graph, x, TL_POOL_MAX, &(tl_window){1, .size = {2}, .stride = {2}, .dilation = {1}});
    const double *y = tl_trial_output(&trial, tl_unary(trial.graph, TL_RELU, pooled));
    run_trial(&trial, device, TL_CHOOSE_BY_RULE, 1);
    assert_true(isnan(y[0]) && isnan(y[1]) && isnan(y[2]) && y[3] == 0 && y[4] == 3);
    tl_trial_release(&trial);
}

/* scipy.special.log_softmax([1, 2, 3]) is [-2.40760596, -1.40760596, -0.40760596]. */
static void cross_entropy_survives_large_logits(void **state) {
    tl_device *device = open_or_skip(*state);
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_value *x = given(&trial, TL_SHAPE(4, 3), (double[]){1, 2, 3, 1001, 1002, 1003, 0, -500, 0, 0, NAN, 0});
    tl_value *labels = given(&trial, TL_SHAPE(4), (double[]){0, 2, 1, 0});
    const double *losses = tl_trial_output(&trial, tl_cross_entropy(trial.graph, x, labels));
    run_trial(&trial, device, TL_CHOOSE_BY_RULE, 1);
    assert_near(losses[0], 2.40760596, 1e-6);
    assert_near(losses[1], 0.40760596, 1e-6);
    assert_near(losses[2], 500 + log(2), 1e-4);
    assert_true(isnan(losses[3]));
    tl_trial_release(&trial);
}

/* The loss is sqrt(3.5 - step), so step 4 fails. */
static void a_step_counts_only_if_its_loss_is_finite(void **state) {
    tl_device *device = open_or_skip(*state);
    tl_trial trial;
    assert_ok(tl_trial_begin(&trial, TALUS_F32));
    tl_graph *graph = trial.graph;
    tl_value *counters = tl_trial_indices(&trial, TALUS_I64, TL_SHAPE(TL_COUNTER_COUNT), 1);
    tl_value *history = tl_trial_input(&trial, TL_SHAPE(3));
    tl_value *left = tl_subtract(graph, tl_constant(graph, 3.5), tl_counter(graph, counters, TL_COUNTER_STEP, 0));
    tl_end_batch(graph, counters, history, tl_unary(graph, TL_SQRT, left), NULL,
                 &(tl_step_rules){.batch = 10, .items = 30});
    run_trial(&trial, device, TL_CHOOSE_BY_RULE, 9);
    const double *after = trial.tensors[0].elements, *losses = trial.tensors[1].elements;
    assert_true(after[TL_COUNTER_STEP] == 4 && after[TL_COUNTER_EPOCH] == 1 && after[TL_COUNTER_CURSOR] == 10);
    assert_near(losses[0], sqrt(0.5), 1e-6);
    assert_true(isnan(losses[1]));
    assert_near(losses[2], sqrt(1.5), 1e-6);
    tl_trial_release(&trial);
}

/* Only the last item is ever touched, so on the CPU the rest costs no memory. */
static void an_item_past_four_gibibytes_is_read(void **state) {
    const int64_t size = 1024, items = (1L << 22) + 3;
    tl_device *device = open_or_skip(*state);
    const tl_backend *backend = device->backend;
    tl_buffer slots[3];
    if (backend->allocate(device, (size_t)(items * size), &slots[0]) == TALUS_OUT_OF_MEMORY) {
        print_message("skipped: %s\n", talus_error());
        skip();
    }
    tl_graph *graph = tl_graph_create(TALUS_F32);
    tl_value *data = tl_graph_external(graph, TALUS_U8, TL_SHAPE(items, size));
    tl_value *counters = tl_graph_external(graph, TALUS_I64, TL_SHAPE(TL_COUNTER_COUNT));
    tl_assign(graph, tl_graph_external(graph, TALUS_U8, TL_SHAPE(size)),
              tl_take_batch(graph, data, counters, 1, TL_IN_ORDER, false, TALUS_U8));
    uint8_t item[1024] = {[0] = 5, [1023] = 9}, taken[1024];
    int64_t position[TL_COUNTER_COUNT] = {[TL_COUNTER_CURSOR] = items - 1};
    tl_plan *plan = NULL;
    tl_stream *stream = NULL;
    tl_runner *runner = NULL;
    assert_ok(tl_plan_create(graph, device, &(tl_plan_options){0}, &plan));
    assert_ok(backend->open_stream(device, &stream));
    assert_ok(backend->allocate(device, sizeof position, &slots[1]));
    assert_ok(backend->allocate(device, sizeof taken, &slots[2]));
    assert_ok(backend->upload(stream, slots[0], (size_t)((items - 1) * size), item, sizeof item));
    assert_ok(backend->upload(stream, slots[1], 0, position, sizeof position));
    assert_ok(tl_runner_create(plan, stream, slots, &runner));
    assert_ok(tl_runner_run(runner, 1));
    assert_ok(backend->download(stream, taken, slots[2], 0, sizeof taken));
    assert_memory_equal(taken, item, sizeof item);
    tl_runner_destroy(runner);
    backend->close_stream(stream);
    for (int i = 0; i < 3; i++)
        backend->release(device, slots[i]);
    tl_plan_destroy(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_slide_as_in_pytorch),       ON_EACH_DEVICE(nan_comes_through_pooling_and_relu),
        ON_EACH_DEVICE(cross_entropy_survives_large_logits), ON_EACH_DEVICE(a_step_counts_only_if_its_loss_is_finite),
        ON_EACH_DEVICE(an_item_past_four_gibibytes_is_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
