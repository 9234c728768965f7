/* talus_predict_buffers against talus_predict. */
#include "support/check.h"
#include "support/devices.h"
#include "support/models.h"

#include <talus/talus.h>

enum { ITEMS = 5, CHANNELS = 3, SIDE = 4, VALUES = ITEMS * CHANNELS * SIDE * SIDE, POOLED = VALUES / 4 };

static const char pooling[] = "{'input': [3, 4, 4], 'layers': [{'type': 'max_pool', 'window': 2}]}";

typedef struct rig {
    talus_model *model;
    talus_context *context;
    talus_buffer *input, *output;
} rig;

static rig open_rig(const char *device, talus_dtype dtype) {
    rig self = {0};
    assert_ok(
        talus_model_create(json_of(pooling), &(talus_model_options){sizeof(talus_model_options), device}, &self.model));
    assert_ok(talus_context_open(&(talus_context_options){sizeof(talus_context_options), device}, &self.context));
    assert_ok(talus_buffer_create(self.context, (int32_t)dtype, VALUES, &self.input));
    assert_ok(talus_buffer_create(self.context, TALUS_F32, POOLED, &self.output));
    return self;
}

static void close_rig(const rig *self) {
    talus_buffer_destroy(self->input);
    talus_buffer_destroy(self->output);
    talus_context_destroy(self->context);
    talus_model_destroy(self->model);
}

static void compare(const char *device, talus_tensor input, const void *values) {
    rig self = open_rig(device, input.dtype);
    talus_predict_options options = {sizeof options, .batch = 2};
    talus_array *array = NULL, *expected = NULL;
    talus_array_info info = {sizeof info};
    assert_ok(talus_array_wrap(values, input.dtype, input.rank, input.shape, &array));
    assert_ok(talus_predict(self.model, (const talus_array *[]){array}, 1, &options, &expected));
    assert_ok(talus_array_get_info(expected, &info));

    talus_tensor output = {0};
    float found[POOLED];
    assert_ok(talus_predict_shape(self.model, &input, 1, &options, &output));
    assert_int_equal(output.dtype, TALUS_F32);
    assert_int_equal(output.rank, info.rank);
    assert_memory_equal(output.shape, info.shape, (size_t)info.rank * sizeof(int64_t));
    input.buffer = self.input;
    assert_ok(talus_buffer_write(self.context, self.input, 0, VALUES, values));
    assert_ok(talus_predict_buffers(self.model, self.context, &input, 1, &options, self.output));
    assert_ok(talus_buffer_read(self.context, self.output, 0, info.count, found));
    assert_memory_equal(found, info.values, (size_t)info.count * sizeof(float));
    talus_array_destroy(array);
    talus_array_destroy(expected);
    close_rig(&self);
}

static void gives_what_the_host_gets(void **state) {
    open_if_quick(*state);
    uint8_t bytes[VALUES];
    float reals[VALUES];
    for (int i = 0; i < VALUES; i++)
        reals[i] = bytes[i] = (uint8_t)(i * 73);
    compare(*state, (talus_tensor){NULL, TALUS_F32, 4, {ITEMS, CHANNELS, SIDE, SIDE}}, reals);
    compare(*state, (talus_tensor){NULL, TALUS_U8, 4, {ITEMS, SIDE, SIDE, CHANNELS}}, bytes);
    compare(*state, (talus_tensor){NULL, TALUS_F32, 3, {CHANNELS, SIDE, SIDE}}, reals);
}

static void refuses_what_does_not_fit(UNUSED void **state) {
    rig self = open_rig("cpu", TALUS_F32);
    const struct {
        talus_tensor input;
        const char *message;
    } cases[] = {
        {{self.input, TALUS_F32, 4, {ITEMS + 1, CHANNELS, SIDE, SIDE}}, "inputs: the buffer must hold 288 of f32"},
        {{self.output, TALUS_I32, 3, {CHANNELS, SIDE, SIDE}}, "must hold 48 of i32"},
        {{self.input, TALUS_F16, 3, {CHANNELS, SIDE, SIDE}}, "f32, f64, u8 or i32"},
        {{self.input, TALUS_F32, 2, {ITEMS, 7}}, "the model takes 3x4x4"},
        {{self.input, TALUS_F32, 9}, "rank 9"},
        {{NULL, TALUS_F32, 3, {CHANNELS, SIDE, SIDE}}, "the buffer is NULL"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(talus_predict_buffers(self.model, self.context, &cases[i].input, 1, NULL, self.output),
                     TALUS_BAD_INPUT, cases[i].message);
    talus_tensor all = {self.input, TALUS_F32, 4, {ITEMS, CHANNELS, SIDE, SIDE}};
    talus_predict_options whole_input = {sizeof whole_input, .output = "input"};
    assert_fails(talus_predict_buffers(self.model, self.context, &all, 1, &whole_input, self.output), TALUS_BAD_INPUT,
                 "output: the buffer must hold 240");
    assert_fails(talus_predict_buffers(self.model, self.context, &all, 0, NULL, self.output), TALUS_BAD_INPUT,
                 "0 were given");
    close_rig(&self);
}

int main(void) {
    const struct CMUnitTest tests[] = {ON_EACH_DEVICE(gives_what_the_host_gets),
                                       cmocka_unit_test(refuses_what_does_not_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
