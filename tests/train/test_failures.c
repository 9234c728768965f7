/* Devices that fail or lack memory, and plans that compute wrongly. */
#include "support/check.h"
#include "support/scratch.h"
#include "train/agreement.h"
#include "train/handles.h"

#include <math.h>
#include <string.h>

enum { ITEMS = 1000, WIDTH = 4 };

static const char definition[] =
    "{\"input\": [4], \"loss\": \"cross_entropy\", \"layers\": [{\"type\": \"dense\", "
    "\"name\": \"d\", \"units\": 2}], \"train\": {\"solver\": \"sgd\", \"momentum\": 0.9}}";

static talus_data *data;
static tl_text notices;

/* A real device, some of whose calls a test replaces. */
static tl_device *faulty;
static tl_backend faulty_backend;
static const tl_backend *real_backend;
static const char *checkpoint;

static int make_data(UNUSED void **state) {
    static float x[ITEMS][WIDTH];
    static int32_t y[ITEMS];
    for (int i = 0; i < ITEMS; i++) {
        for (int j = 0; j < WIDTH; j++)
            x[i][j] = sinf((float)(i * (j + 1)));
        y[i] = x[i][0] > 0;
    }
    talus_array inputs = {.array = {TALUS_F32, TL_SHAPE(ITEMS, WIDTH), x, false}};
    talus_array labels = {.array = {TALUS_I32, TL_SHAPE(ITEMS), y, false}};
    return talus_data_from_arrays((const talus_array *[]){&inputs, &labels}, 2, &data);
}

static int destroy_data(UNUSED void **state) {
    talus_data_destroy(data);
    tl_text_release(&notices);
    return 0;
}

static void keep_notice(const char *message, UNUSED void *user) {
    tl_text_printf(&notices, "%s\n", message);
}

/* NULL if the device is unusable. */
static talus_model *model_on(const char *device) {
    talus_model *model = NULL;
    talus_model_options options = {.size = sizeof options, .device = device, .threads = 1, .on_notice = keep_notice};
    assert_ok(talus_model_create(definition, &options, &model));
    if (tl_model_open_device(model) == TALUS_OK)
        return model;
    print_message("%s\n", talus_error());
    talus_model_destroy(model);
    return NULL;
}

static void make_faulty(talus_model *model) {
    faulty = model->target.device;
    real_backend = faulty->backend;
    faulty_backend = *real_backend;
    faulty->backend = &faulty_backend;
}

static int repair(UNUSED void **state) {
    if (faulty)
        faulty->backend = real_backend;
    return 0;
}

static talus_status download_until_checkpoint(tl_stream *stream, void *host, tl_buffer from, size_t offset,
                                              size_t bytes) {
    return tl_file_exists(checkpoint) ? tl_fail(TALUS_DEVICE_FAILED, "the card fell off the bus")
                                      : real_backend->download(stream, host, from, offset, bytes);
}

static talus_status allocate_until_checkpoint(tl_device *device, size_t bytes, tl_buffer *buffer) {
    return tl_file_exists(checkpoint) ? tl_fail(TALUS_OUT_OF_MEMORY, "another program took the memory")
                                      : real_backend->allocate(device, bytes, buffer);
}

static void assert_fails_after_checkpoint(talus_model *model, const char *name, talus_status status,
                                          const char *cause) {
    checkpoint = scratch_path(name);
    talus_train_options options = {.size = sizeof options, .steps = 100, .checkpoint_every = 10, .out = checkpoint};
    assert_fails(talus_train(model, data, &options, NULL), status, cause, name, "at step 10");
    talus_model_destroy(model);
    char *json = NULL;
    assert_ok(talus_inspect(checkpoint, NULL, &json));
    assert_non_null(strstr(json, "\"steps\":10,"));
    talus_free(json);
}

static void a_lost_device_leaves_the_checkpoint(UNUSED void **state) {
    talus_model *model = model_on("cpu");
    make_faulty(model);
    faulty_backend.download = download_until_checkpoint;
    assert_fails_after_checkpoint(model, "lost.talus", TALUS_DEVICE_FAILED, "fell off the bus");
}

/* The short batch at step 16 needs a workspace of its own. */
static void running_out_of_memory_leaves_the_checkpoint(UNUSED void **state) {
    talus_model *model = model_on("cpu");
    make_faulty(model);
    faulty_backend.allocate = allocate_until_checkpoint;
    assert_fails_after_checkpoint(model, "full.talus", TALUS_OUT_OF_MEMORY, "took the memory");
}

static talus_status allocate_less_than_the_data(tl_device *device, size_t bytes, tl_buffer *buffer) {
    return bytes == sizeof(float[ITEMS][WIDTH]) ? tl_fail(TALUS_OUT_OF_MEMORY, "no room")
                                                : real_backend->allocate(device, bytes, buffer);
}

static double loss_after_5_steps(talus_model *model) {
    talus_train_result result = {.size = sizeof result};
    assert_ok(
        talus_train(model, data, &(talus_train_options){.size = sizeof(talus_train_options), .steps = 5}, &result));
    talus_model_destroy(model);
    return result.loss;
}

static void data_that_does_not_fit_stays_on_the_host(UNUSED void **state) {
    talus_model *model = model_on("opencl");
    if (!model) {
        skip();
        return;
    }
    /* An OpenCL device's table begins a larger structure on the heap, so it is changed where it is. */
    tl_backend *table = (tl_backend *)model->target.device->backend, original = *table;
    real_backend = &original;
    table->allocate = allocate_less_than_the_data;
    double loss = loss_after_5_steps(model);
    *table = original;
    real_backend = NULL;
    assert_non_null(strstr(tl_text_string(&notices), "each batch is copied"));
    assert_near(loss, loss_after_5_steps(model_on("cpu")), 1e-6);
}

static talus_model *after_one_step(double lr) {
    talus_model *model = model_on("cpu");
    assert_ok(talus_train(model, data,
                          &(talus_train_options){.size = sizeof(talus_train_options), .steps = 1, .lr = lr}, NULL));
    return model;
}

static float first_output(tl_worker *worker) {
    float output[2] = {0};
    assert_ok(tl_worker_write(worker, TL_SLOT_COLUMN, 0, (float[WIDTH]){1, 2, 3, 4}));
    assert_ok(tl_runner_run(worker->runner, 1));
    assert_ok(tl_worker_read(worker, tl_program_slot(worker->program, TL_SLOT_OUTPUT, 0), output));
    return output[0];
}

static void a_worker_goes_on_while_the_server_changes_device(UNUSED void **state) {
    talus_model *model = after_one_step(1e-3);
    tl_device lower = *model->target.device;
    tl_target target = model->target;
    tl_request request = {.tap = {.layer = 1}, .feed = {.batch = 1}};
    tl_worker *above, *below;
    assert_ok(tl_server_take(&model->server, &target, model->network, &request, &above));
    float expected = first_output(above);
    target.device = &lower;
    assert_ok(tl_server_take(&model->server, &target, model->network, &request, &below));
    assert_ptr_equal(below->store.device, &lower);
    assert_ptr_equal(model->server.parameters.device, &lower);
    assert_near(first_output(above), expected, 0);
    assert_near(first_output(below), expected, 0);
    tl_server_give_back(&model->server, above);
    tl_server_give_back(&model->server, below);
    talus_model_destroy(model);
}

static void bench_would_refuse_a_wrong_step(UNUSED void **state) {
    talus_model *right = after_one_step(1e-3), *other = after_one_step(1e-3), *too_far = after_one_step(1.05e-3);
    double worst = 0;
    assert_ok(tl_check_step(other->network, right->network, TALUS_F32, &worst));
    assert_near(worst, 0, 0);
    assert_fails(tl_check_step(too_far->network, right->network, TALUS_F32, &worst), TALUS_INTERNAL,
                 "update of d.weight");
    ((float *)other->network->parameters[1].states[0])[0] = NAN;
    assert_fails(tl_check_step(other->network, right->network, TALUS_BF16, &worst), TALUS_INTERNAL,
                 "gradient of d.bias");
    other->network->progress.losses[0] *= 1.001;
    assert_fails(tl_check_step(other->network, right->network, TALUS_F32, &worst), TALUS_INTERNAL, "loss");
    talus_model_destroy(right);
    talus_model_destroy(other);
    talus_model_destroy(too_far);
}

static void bench_would_refuse_equal_probabilities(UNUSED void **state) {
    tl_array right = {TALUS_F32, TL_SHAPE(1, 2), (float[]){0.495F, 0.505F}, false}, flat = right;
    flat.data = (float[]){0.5F, 0.5F};
    double worst = 0;
    assert_ok(tl_check_output(&right, &right, TALUS_BF16, &worst));
    assert_fails(tl_check_output(&flat, &right, TALUS_BF16, &worst), TALUS_INTERNAL, "output");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(a_lost_device_leaves_the_checkpoint, repair),
        cmocka_unit_test_teardown(running_out_of_memory_leaves_the_checkpoint, repair),
        cmocka_unit_test(data_that_does_not_fit_stays_on_the_host),
        cmocka_unit_test(a_worker_goes_on_while_the_server_changes_device),
        cmocka_unit_test(bench_would_refuse_a_wrong_step),
        cmocka_unit_test(bench_would_refuse_equal_probabilities),
    };
    return cmocka_run_group_tests(tests, make_data, destroy_data);
}
