/* The public API, as a C program sees it. */
#include "circle.h"
#include "support/scratch.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <talus/talus.h>

enum { THREADS = 8 };

static const char definition[] = "{\"input\": [2], \"loss\": \"cross_entropy\", \"layers\": ["
                                 "{\"type\": \"dense\", \"units\": 8, \"activation\": \"relu\"},"
                                 "{\"type\": \"dense\", \"units\": 2}], \"train\": {\"lr\": 0.05, \"batch\": 20}}";

static const talus_model_options on_cpu = {.size = sizeof on_cpu, .device = "cpu", .threads = 1};

static talus_status train_steps(talus_model *model, int64_t steps) {
    return talus_train(model, data, &(talus_train_options){.size = sizeof(talus_train_options), .steps = steps}, NULL);
}

static talus_model *trained_model(int64_t steps) {
    talus_model *model = NULL;
    assert_ok(talus_model_create(definition, &on_cpu, &model));
    assert_ok(train_steps(model, steps));
    return model;
}

static double loss_of(const talus_model *model) {
    talus_evaluate_result result = {.size = sizeof result};
    assert_ok(talus_evaluate(model, data, NULL, &result));
    return result.loss;
}

static void a_saved_model_predicts_the_same(UNUSED void **state) {
    talus_model *model = trained_model(200), *loaded = NULL;
    float before[ITEMS][CLASSES] = {0}, after[ITEMS][CLASSES] = {0};
    assert_ok(predict(model, 0, ITEMS, before));
    for (int i = 0; i < ITEMS; i++)
        assert_true(before[i][halves[i]] > 0.5);
    assert_ok(talus_model_save(model, scratch_path("circle.talus")));
    assert_ok(talus_model_load(scratch_path("circle.talus"), &on_cpu, &loaded));
    assert_ok(predict(loaded, 0, ITEMS, after));
    assert_memory_equal(before, after, sizeof before);
    talus_model_destroy(model);
    talus_model_destroy(loaded);
}

static void results_follow_the_weights_when_they_change(UNUSED void **state) {
    talus_model *model = trained_model(1);
    double early = loss_of(model);
    assert_ok(talus_model_save(model, scratch_path("early.talus")));
    assert_ok(train_steps(model, 100));
    assert_true(loss_of(model) < early / 4);
    assert_ok(talus_model_load_weights(model, scratch_path("early.talus")));
    assert_near(loss_of(model), early, 0);
    talus_model_destroy(model);
}

static void a_failed_run_leaves_the_weights(UNUSED void **state) {
    talus_model *model = trained_model(20);
    double before = loss_of(model);
    talus_train_options options = {.size = sizeof options, .steps = 50, .lr = 1e30, .scale = 2, .solver = "sgd"};
    assert_fails(talus_train(model, data, &options, NULL), TALUS_DIVERGED, "step 2");
    assert_near(loss_of(model), before, 0);
    assert_ok(train_steps(model, 100));
    assert_true(loss_of(model) < before);
    talus_model_destroy(model);
}

typedef struct caller {
    const talus_model *model;
    float (*expected)[CLASSES];
    int number, faults;
} caller;

/* With a batch of up to 20 and both kinds of last batch, the threads share some plans and make others. */
static void *predict_often(void *context) {
    caller *self = context;
    for (int round = 0; round < 60; round++) {
        int count = 1 + (self->number * 5 + round) % (ITEMS - self->number);
        float scores[ITEMS][CLASSES] = {0};
        self->faults += predict(self->model, self->number, count, scores) != TALUS_OK;
        for (int i = 0; i < count; i++)
            self->faults += !(fabsf(scores[i][1] - self->expected[self->number + i][1]) < 1e-5F);
    }
    return NULL;
}

static void serve_threads(const char *device) {
    talus_model *reference = trained_model(10), *model = NULL;
    float expected[ITEMS][CLASSES] = {0};
    assert_ok(predict(reference, 0, ITEMS, expected));
    assert_ok(talus_model_save(reference, scratch_path("served.talus")));
    talus_model_destroy(reference);
    assert_ok(talus_model_load(scratch_path("served.talus"),
                               &(talus_model_options){.size = sizeof on_cpu, .device = device}, &model));
    if (strcmp(device, "cpu") != 0 && predict(model, 0, ITEMS, expected) == TALUS_NO_DEVICE) {
        talus_model_destroy(model);
        print_message("%s\n", talus_error());
        skip();
        return;
    }
    caller callers[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        callers[i] = (caller){model, expected, i, 0};
        assert_int_equal(pthread_create(&threads[i], NULL, predict_often, &callers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(callers[i].faults, 0);
    talus_model_destroy(model);
}

static void one_model_serves_8_threads_on_the_cpu(UNUSED void **state) {
    serve_threads("cpu");
}

static void one_model_serves_8_threads_on_cuda(UNUSED void **state) {
    serve_threads("cuda");
}

static void old_plans_are_dropped_and_made_again(UNUSED void **state) {
    talus_model *model = trained_model(10);
    double expected = loss_of(model);
    for (int round = 0; round < 2 * ITEMS; round++) {
        talus_evaluate_options options = {.size = sizeof options, .batch = 1 + round % ITEMS};
        talus_evaluate_result result = {.size = sizeof result};
        assert_ok(talus_evaluate(model, data, &options, &result));
        assert_near(result.loss, expected, 1e-6);
    }
    talus_model_destroy(model);
}

static int stop_once_begun(const talus_progress *progress, void *last) {
    *(talus_progress *)last = *progress;
    return progress->done > 0;
}

static void a_callback_cancels_and_the_work_is_kept(UNUSED void **state) {
    talus_model *model = trained_model(1);
    double before = loss_of(model);
    talus_progress last = {0};
    talus_train_options options = {.size = sizeof options,
                                   .steps = 1000000000,
                                   .out = scratch_path("stopped.talus"),
                                   .on_progress = stop_once_begun,
                                   .user = &last};
    talus_train_result result = {.size = sizeof result};
    assert_fails(talus_train(model, data, &options, &result), TALUS_CANCELLED, "stopped.talus");
    assert_int_equal(result.steps, last.done);
    assert_int_equal(last.total, options.steps);
    assert_near(last.epochs, (double)last.done / 2, 0);
    assert_string_equal(result.out, options.out);
    assert_true(loss_of(model) < before);

    talus_array *confusion = NULL;
    talus_evaluate_options evaluating = {
        .size = sizeof evaluating, .confusion = &confusion, .on_progress = stop_once_begun, .user = &last};
    talus_evaluate_result found = {.size = sizeof found};
    assert_fails(talus_evaluate(model, data, &evaluating, &found), TALUS_CANCELLED, "interrupted");
    assert_int_equal(last.done, 20);
    assert_null(confusion);
    talus_model_destroy(model);
}

static void a_refused_layer_leaves_the_model_as_it_was(UNUSED void **state) {
    talus_model *model = NULL;
    char *json = NULL;
    assert_ok(talus_model_create("{\"input\": [2], \"loss\": \"cross_entropy\"}", &on_cpu, &model));
    assert_fails(train_steps(model, 1), TALUS_BAD_INPUT, "no layers");
    assert_fails(talus_model_add_layer(model, "{\"type\": \"dense\", \"unit\": 2}"), TALUS_BAD_INPUT, "units");
    assert_fails(talus_model_add_layer(model, "{\"type\": "), TALUS_BAD_INPUT, "column");
    assert_ok(talus_model_add_layer(model, "{\"type\": \"dense\", \"units\": 5}"));
    assert_ok(talus_model_describe(model, &json));
    assert_non_null(strstr(json, "\"parameters\":15"));
    talus_free(json);
    assert_ok(talus_model_add_layer(model, "{\"type\": \"dense\", \"units\": 2}"));
    assert_fails(talus_model_save(model, scratch_path("untrained.talus")), TALUS_BAD_INPUT, "train");
    assert_ok(train_steps(model, 1));
    assert_fails(talus_model_add_layer(model, "{\"type\": \"relu\"}"), TALUS_BAD_INPUT, "before using it");
    talus_model_destroy(model);
}

static void a_loss_may_name_a_layer_that_is_added_later(UNUSED void **state) {
    talus_model *model = NULL;
    assert_ok(talus_model_create("{\"loss\": {\"type\": \"cross_entropy\", \"input\": \"head\"}}", &on_cpu, &model));
    assert_ok(talus_model_add_layer(model, "{\"type\": \"dense\", \"units\": 5}"));
    assert_fails(talus_model_add_layer(model, "{\"type\": \"rleu\"}"), TALUS_BAD_INPUT, "relu");
    assert_fails(train_steps(model, 1), TALUS_BAD_INPUT, "no layer is named \"head\"");
    assert_ok(talus_model_add_layer(model, "{\"type\": \"dense\", \"name\": \"head\", \"units\": 2}"));
    assert_ok(train_steps(model, 1));
    talus_model_destroy(model);
}

static void structs_may_be_shorter_or_longer(UNUSED void **state) {
    talus_model *model = trained_model(1);
    talus_train_options old = {.size = offsetof(talus_train_options, batch), .steps = 3, .batch = -1};
    talus_train_result result = {.size = offsetof(talus_train_result, loss), .loss = 42};
    assert_ok(talus_train(model, data, &old, &result));
    assert_int_equal(result.steps, 3);
    assert_near(result.loss, 42, 0);

    struct {
        talus_train_options known;
        int64_t added;
    } later = {.known = {.size = sizeof later, .steps = 1}};
    assert_ok(talus_train(model, data, &later.known, NULL));
    later.added = 1;
    assert_fails(talus_train(model, data, &later.known, NULL), TALUS_BAD_INPUT, "later library");
    assert_fails(talus_train(model, data, &(talus_train_options){0}, NULL), TALUS_BAD_INPUT,
                 "sizeof(talus_train_options)");
    talus_model_destroy(model);
}

#define assert_null_refused(call) assert_fails(call, TALUS_BAD_INPUT, "NULL")

static void null_arguments_are_refused(UNUSED void **state) {
    talus_model *model = trained_model(1), *other = model;
    talus_array *array = NULL;
    talus_data *made = NULL;
    char *json = NULL;
    assert_null_refused(talus_model_load(NULL, NULL, &other));
    assert_null(other);
    assert_null_refused(talus_model_load("mlp", NULL, NULL));
    assert_null_refused(
        talus_model_load("mlp", &(talus_model_options){.size = sizeof on_cpu, .setting_count = 1}, &other));
    assert_null_refused(
        talus_model_load("mlp", &(talus_model_options){.size = sizeof on_cpu, .input_rank = 1}, &other));
    assert_null_refused(talus_model_create(NULL, NULL, &other));
    assert_null_refused(talus_model_add_layer(model, NULL));
    assert_null_refused(talus_model_load_weights(NULL, "w"));
    assert_null_refused(talus_model_save(model, NULL));
    assert_null_refused(talus_model_get_info(model, NULL));
    assert_null_refused(talus_model_describe(NULL, &json));
    assert_null_refused(talus_inspect(NULL, NULL, &json));
    assert_null_refused(talus_array_wrap(NULL, TALUS_F32, 0, NULL, &array));
    assert_null_refused(talus_array_wrap(points, TALUS_F32, 1, NULL, &array));
    assert_null_refused(talus_array_read(NULL, &array));
    assert_null_refused(talus_array_write(NULL, "a.npy"));
    assert_null_refused(talus_array_get_info(NULL, &(talus_array_info){0}));
    assert_null_refused(talus_data_open(NULL, &made));
    assert_null_refused(talus_data_from_arrays((const talus_array *[]){NULL, NULL}, 2, &made));
    assert_null_refused(talus_train(NULL, data, NULL, NULL));
    assert_null_refused(talus_evaluate(model, data, NULL, NULL));
    assert_null_refused(talus_predict(model, (const talus_array *[]){NULL}, 1, NULL, &array));
    assert_null_refused(talus_bench(model, TALUS_BENCH_TRAIN, NULL, NULL));
    talus_model_destroy(model);
}

static void bad_values_are_refused(UNUSED void **state) {
    talus_model *model = trained_model(1);
    talus_array *array = NULL;
    assert_fails(talus_array_wrap(points, (talus_dtype)99, 0, NULL, &array), TALUS_BAD_INPUT, "99");
    assert_fails(talus_array_wrap(points, TALUS_F32, 9, (int64_t[9]){0}, &array), TALUS_BAD_INPUT, "rank 9");
    assert_fails(talus_array_wrap(points, TALUS_F32, 1, (int64_t[]){-1}, &array), TALUS_BAD_INPUT, "negative");
    assert_fails(talus_array_wrap((char *)points + 1, TALUS_F32, 0, NULL, &array), TALUS_BAD_INPUT, "aligned");
    assert_fails(predict(model, 0, 0, (float[1][CLASSES]){0}), TALUS_BAD_INPUT, "inputs");
    assert_fails(train_steps(model, -1), TALUS_BAD_INPUT, "steps is -1");
    talus_train_options options = {.size = sizeof options, .lr = NAN};
    assert_fails(talus_train(model, data, &options, NULL), TALUS_BAD_INPUT, "lr");
    options = (talus_train_options){.size = sizeof options, .checkpoint_every = 1};
    assert_fails(talus_train(model, data, &options, NULL), TALUS_BAD_INPUT, "set out");
    talus_model_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_model_predicts_the_same),
        cmocka_unit_test(results_follow_the_weights_when_they_change),
        cmocka_unit_test(a_failed_run_leaves_the_weights),
        cmocka_unit_test(one_model_serves_8_threads_on_the_cpu),
        cmocka_unit_test(one_model_serves_8_threads_on_cuda),
        cmocka_unit_test(old_plans_are_dropped_and_made_again),
        cmocka_unit_test(a_callback_cancels_and_the_work_is_kept),
        cmocka_unit_test(a_refused_layer_leaves_the_model_as_it_was),
        cmocka_unit_test(a_loss_may_name_a_layer_that_is_added_later),
        cmocka_unit_test(structs_may_be_shorter_or_longer),
        cmocka_unit_test(null_arguments_are_refused),
        cmocka_unit_test(bad_values_are_refused),
    };
    return cmocka_run_group_tests(tests, make_data, destroy_data);
}
