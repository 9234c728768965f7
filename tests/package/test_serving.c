/* What a long-lived server relies on: predictors, many threads on one model, and nothing left behind. */
#include "core/os/file.h"
#include "support/devices.h"
#include "support/models.h"
#include "support/scratch.h"
#include "train/circle.h"

#include <malloc.h>
#include <pthread.h>
#include <string.h>

enum { THREADS = 8, CYCLES = 1000 };
/* glibc counts as allocated the free blocks that a thread keeps: up to 7 of each size to 1 KiB. */
enum { GLIBC_CACHE_BYTES = 240000 };

static const char definition[] = "{'input': [2], 'loss': 'cross_entropy', 'train': {'lr': 0.05, 'steps': 20},"
                                 "'layers': [{'type': 'dense', 'name': 'hidden', 'units': 64, 'activation': 'relu'},"
                                 "{'type': 'batch_norm'}, {'type': 'dense', 'units': 2}]}";

static const char *path;
static tl_text saved;
static float expected[ITEMS][CLASSES];

static talus_status open_predictor(const talus_model *model, int count, const char *output,
                                   talus_predictor **predictor) {
    talus_array *example = NULL;
    talus_predictor_options options = {sizeof options, output};
    talus_status status = wrap_points(0, count, &example);
    if (status == TALUS_OK)
        status = talus_predictor_open(model, (const talus_array *[]){example}, 1, &options, predictor);
    talus_array_destroy(example);
    return status;
}

static int set_up(void **state) {
    talus_model *model = NULL;
    talus_model_options options = {sizeof options, "cpu", .threads = 1};
    path = scratch_path("served.talus");
    int failed = make_data(state) || talus_model_create(json_of(definition), &options, &model) ||
                 talus_train(model, data, NULL, NULL) || predict(model, 0, ITEMS, expected) ||
                 talus_model_save(model, path) || tl_file_read(path, SIZE_MAX, &saved);
    talus_model_destroy(model);
    return failed;
}

static talus_model *load(const char *device, int threads) {
    talus_model *model = NULL;
    talus_model_options options = {sizeof options, device, .threads = threads};
    assert_ok(talus_model_load_memory(saved.data, saved.length, &options, &model));
    return model;
}

static int count_wrong(float (*scores)[CLASSES], int first, int count) {
    int wrong = 0;
    for (int i = 0; i < count; i++)
        wrong += !(fabsf(scores[i][1] - expected[first + i][1]) < 1e-4F);
    return wrong;
}

typedef struct caller {
    const talus_model *model;
    int number, faults;
    pthread_t thread;
} caller;

/* The 40 sizes of batch are more than a model keeps plans for, so some are dropped while others are in use. */
static void *call_often(void *context) {
    caller *self = context;
    talus_predictor *predictor = NULL;
    int size = 1 + self->number % 3;
    self->faults += open_predictor(self->model, size, NULL, &predictor) != TALUS_OK;
    for (int round = 0; round < 10; round++) {
        int count = 1 + (self->number * 5 + round) % ITEMS;
        float scores[ITEMS][CLASSES] = {0};
        self->faults += predict(self->model, 0, count, scores) != TALUS_OK || count_wrong(scores, 0, count);
        self->faults += talus_predictor_run(predictor, (const void *[]){points[2 * round]}, scores, sizeof scores) ||
                        count_wrong(scores, 2 * round, size);
    }
    char *description = NULL;
    self->faults += talus_model_describe(self->model, &description) != TALUS_OK;
    talus_free(description);
    talus_predictor_close(predictor);
    return NULL;
}

/* The model is fresh, so the threads also race to open its device and make its plans. */
static void one_model_serves_8_threads_that_each_lead_a_team(void **state) {
    talus_model *model = load(open_if_quick(*state)->name, 2);
    caller callers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        callers[i] = (caller){model, i};
        assert_int_equal(pthread_create(&callers[i].thread, NULL, call_often, &callers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(callers[i].thread, NULL);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(callers[i].faults, 0);
    talus_model_destroy(model);
}

static void cycle(int number) {
    talus_model *model = NULL;
    talus_predictor *predictor = NULL;
    float scores[ITEMS][CLASSES] = {0};
    if (number % 2) {
        talus_model_options options = {sizeof options, "cpu", .threads = 1};
        assert_ok(talus_model_load(path, &options, &model));
        assert_ok(predict(model, 0, 2, scores));
    } else {
        model = load("cpu", 1);
        assert_ok(open_predictor(model, 2, NULL, &predictor));
        assert_ok(talus_predictor_run(predictor, (const void *[]){points}, scores, sizeof scores));
    }
    assert_int_equal(count_wrong(scores, 0, 2), 0);
    talus_predictor_close(predictor);
    talus_model_destroy(model);
}

size_t __sanitizer_get_current_allocated_bytes(void) __attribute__((weak));

/* Unlike a leak checker, this also counts what is still reachable. */
static long long heap_bytes(void) {
    if (__sanitizer_get_current_allocated_bytes)
        return (long long)__sanitizer_get_current_allocated_bytes();
    struct mallinfo2 heap = mallinfo2();
    return (long long)heap.uordblks + (long long)heap.hblkhd;
}

static void a_thousand_cycles_leave_no_memory_file_or_thread(UNUSED void **state) {
    for (int i = 0; i < 20; i++)
        cycle(i);
    int files = count_entries("/proc/self/fd"), threads = count_entries("/proc/self/task");
    long long bytes = heap_bytes();
    for (int i = 0; i < CYCLES; i++)
        cycle(i);
    assert_true(bytes > 0);
    assert_true(heap_bytes() - bytes <= (__sanitizer_get_current_allocated_bytes ? 0 : GLIBC_CACHE_BYTES));
    assert_int_equal(count_entries("/proc/self/fd"), files);
    assert_true(count_entries("/proc/self/task") <= threads);
}

static void a_model_refuses_changes_while_a_predictor_is_open(UNUSED void **state) {
    talus_model *model = load("cpu", 1);
    talus_predictor *predictor = NULL;
    talus_trainer *trainer = NULL;
    assert_ok(open_predictor(model, 1, NULL, &predictor));
    assert_fails(talus_train(model, data, NULL, NULL), TALUS_BAD_INPUT, "a predictor open");
    assert_fails(talus_model_load_weights(model, path), TALUS_BAD_INPUT, "a predictor open");
    assert_fails(talus_model_set_scale(model, 2), TALUS_BAD_INPUT, "a predictor open");
    talus_predictor_close(predictor);
    assert_ok(talus_trainer_open(model, data, NULL, &trainer));
    assert_fails(open_predictor(model, 1, NULL, &predictor), TALUS_BAD_INPUT, "a trainer open");
    talus_trainer_close(trainer);
    talus_model_destroy(model);
}

static void bad_arguments_are_named(UNUSED void **state) {
    talus_model *model = NULL;
    assert_fails(talus_model_load_memory(NULL, 0, NULL, &model), TALUS_BAD_INPUT, "bytes is NULL");
    assert_fails(talus_model_load_memory("", 0, NULL, &model), TALUS_BAD_INPUT, "memory: ", "empty");
    for (size_t size = 1; size < saved.length; size += 1 + size / 3) {
        void *part = memcpy(test_malloc(size), saved.data, size);
        assert_fails(talus_model_load_memory(part, size, NULL, &model), TALUS_BAD_INPUT, "memory: ");
        test_free(part);
    }
    model = load("cpu", 1);
    talus_predictor *predictor = NULL;
    float hidden[3][64];
    talus_array_info info = {sizeof info};
    assert_fails(open_predictor(model, 3, "hiden", &predictor), TALUS_BAD_INPUT, "hidden");
    assert_fails(open_predictor(model, 0, NULL, &predictor), TALUS_BAD_INPUT, "inputs");
    assert_ok(open_predictor(model, 3, "hidden", &predictor));
    assert_ok(talus_predictor_get_output(predictor, &info));
    assert_true(info.dtype == TALUS_F32 && info.rank == 2 && info.shape[0] == 3 && info.shape[1] == 64);
    assert_fails(talus_predictor_run(predictor, (const void *[]){points}, hidden, sizeof hidden - 1), TALUS_BAD_INPUT,
                 "767", "768");
    assert_fails(talus_predictor_run(predictor, (const void *[]){NULL}, hidden, sizeof hidden), TALUS_BAD_INPUT,
                 "inputs[0] is NULL");
    talus_predictor_close(predictor);
    talus_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thousand_cycles_leave_no_memory_file_or_thread), /* before any driver has threads */
        cmocka_unit_test(a_model_refuses_changes_while_a_predictor_is_open),
        cmocka_unit_test(bad_arguments_are_named),
        ON_EACH_DEVICE(one_model_serves_8_threads_that_each_lead_a_team),
    };
    return cmocka_run_group_tests(tests, set_up, destroy_data);
}
