/* Fitting data to a model, reading it in batches, and augmenting it. The Python tests beside this cover the formats. */
#include "core/numbers.h"
#include "core/random.h"
#include "data/reader.h"
#include "support/check.h"
#include "support/models.h"
#include "support/scratch.h"

#include <math.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FLOATS(extents, ...) (&(tl_array){.dtype = TALUS_F32, .shape = (extents), .data = (float[]){__VA_ARGS__}})

static const char classifier[] = "{'input': [2], 'layers': [{'type': 'dense', 'units': 3}], 'loss': 'cross_entropy'}";

/* Saves both, then opens and fits them for that classifier. */
static talus_status try_files(const tl_array *inputs, const tl_array *labels) {
    assert_ok(tl_array_write(scratch_path("x,1.npy"), inputs));
    assert_ok(tl_array_write(scratch_path("y,1.npy"), labels));
    char source[1024];
    snprintf(source, sizeof source, "%s,%s", scratch_path("x,1.npy"), scratch_path("y,1.npy"));
    tl_dataset dataset;
    TL_TRY(tl_dataset_open(source, &(tl_data_request){0}, &dataset));
    tl_model *model = resolved_model(classifier);
    tl_items items;
    talus_status status = tl_data_fit(model, &dataset, TL_DATA_TO_TRAIN, NULL, &items);
    tl_items_release(&items);
    tl_model_destroy(model);
    tl_dataset_release(&dataset);
    return status;
}

static void bad_labels_are_named(UNUSED void **state) {
    const tl_array *inputs = FLOATS(TL_SHAPE(3, 2), 0, 1, 2, 3, 4, 5);
    assert_ok(try_files(inputs, FLOATS(TL_SHAPE(3, 1, 1, 1), 2, 0, 1)));
    const struct {
        const tl_array *labels;
        const char *fault, *hint;
    } cases[] = {
        {FLOATS(TL_SHAPE(2), 0, 1), "x,1.npy has 3 items", "has 2"},
        {FLOATS(TL_SHAPE(3), 0, 1.5F, 2), "item 1: label 1.5", "whole number"},
        {FLOATS(TL_SHAPE(3), 0, 1, -1), "item 2: label -1", "negative"},
        {FLOATS(TL_SHAPE(3), NAN, 1, 2), "item 0: label NaN", "finite"},
        {FLOATS(TL_SHAPE(3), 0, 1e10F, 2), "item 1: label 1e+10", "limit"},
        {FLOATS(TL_SHAPE(3), 0, 3, 7), "item 1: label 3", "more units"},
        {FLOATS(TL_SHAPE(3), 1, 2, 3), "item 2: label 3", "count from 1"},
        {FLOATS(TL_SHAPE(3, 2), 0, 1, 1, 0, 0, 1), "3x2", "one-hot"},
        {inputs, "3x2", "right file"},
        {FLOATS(TL_SHAPE(0), 0), "shape 0", "no items"},
        {FLOATS(TL_SCALAR, 0), "0 axes", "items"},
    };
    for (int i = 0; i < TL_LENGTH(cases); i++)
        assert_fails(try_files(inputs, cases[i].labels), TALUS_BAD_INPUT, "y,1.npy", cases[i].fault, cases[i].hint);
}

static void bad_inputs_are_named(UNUSED void **state) {
    const tl_array *labels = FLOATS(TL_SHAPE(2), 0, 1);
    assert_fails(try_files(FLOATS(TL_SHAPE(2, 2), 0, 1, NAN, 3), labels), TALUS_BAD_INPUT,
                 "x,1.npy: item 1: value 0 is NaN");
    assert_fails(try_files(FLOATS(TL_SHAPE(2, 2), 0, -INFINITY, 2, 3), labels), TALUS_BAD_INPUT,
                 "x,1.npy: item 0: value 1 is infinite");
    assert_fails(try_files(FLOATS(TL_SHAPE(2, 3), 0, 1, 2, 3, 4, 5), labels), TALUS_BAD_INPUT,
                 "x,1.npy: each item has the shape 3, but the model takes 2");
    assert_fails(try_files(labels, labels), TALUS_BAD_INPUT, "has the shape 1,");
}

static void memory_of_any_type_is_copied(UNUSED void **state) {
    tl_model *model =
        resolved_model("{'input': [1], 'layers': [{'type': 'dense', 'units': 101}], 'loss': 'cross_entropy'}");
    const char *const names[] = {"inputs", "labels"};
    tl_dataset dataset;
    for (int dtype = 0; dtype < TL_DTYPE_COUNT; dtype++) {
        tl_array array;
        assert_ok(tl_array_copy(FLOATS(TL_SHAPE(2, 1), 100, 3), dtype, &array));
        assert_ok(tl_dataset_from_arrays((tl_array[]){array, array}, names, 2, true, &dataset));
        memset(array.data, 0, tl_array_bytes(&array));
        tl_array_release(&array);
        tl_items items;
        assert_ok(tl_data_fit(model, &dataset, TL_DATA_TO_TRAIN, NULL, &items));
        assert_non_null(strstr("f32 f64 u8 i32", tl_dtype_name(items.columns[0].dtype)));
        assert_int_equal(items.columns[0].dtype == TALUS_U8, dtype == TALUS_U8);
        assert_near(tl_element_get(items.columns[0].data, items.columns[0].dtype, 0), 100, 0);
        assert_memory_equal(items.columns[1].data, ((int32_t[]){100, 3}), 8);
        tl_items_release(&items);
        tl_dataset_release(&dataset);
    }
    assert_fails(tl_dataset_from_arrays(&(tl_array){.shape = TL_SHAPE(2)}, names, 1, true, &dataset), TALUS_BAD_INPUT,
                 "inputs", "NULL");
    tl_model_destroy(model);
}

static void count_notice(UNUSED const char *message, void *count) {
    ++*(int *)count;
}

static void inputs_are_fitted_to_the_model(UNUSED void **state) {
    const struct {
        tl_shape stored, item;
        const char *fitted; /* NULL: refused */
        int second;         /* where the second fitted element was stored */
    } cases[] = {
        {TL_SHAPE(2, 4, 5), TL_SHAPE(1, 4, 5), "2x1x4x5", 1},
        {TL_SHAPE(2, 4, 5, 1), TL_SHAPE(1, 4, 5), "2x1x4x5", 1},
        {TL_SHAPE(2, 20), TL_SHAPE(1, 4, 5), "2x1x4x5", 1},
        {TL_SHAPE(2, 4, 5), TL_SHAPE(20), "2x20", 1},
        {TL_SHAPE(2, 4, 5, 3), TL_SHAPE(3, 4, 5), "2x3x4x5", 3},
        {TL_SHAPE(2, 3, 3, 3), TL_SHAPE(3, 3, 3), "2x3x3x3", 1},
        {TL_SHAPE(4, 5), TL_SHAPE(1, 4, 5), "1x1x4x5", 1},
        {TL_SHAPE(4, 5, 3), TL_SHAPE(3, 4, 5), "1x3x4x5", 3},
        {TL_SHAPE(20), TL_SHAPE(20), "1x20", 1},
        {TL_SHAPE(20), TL_SHAPE(1), "20x1", 1},
        {TL_SHAPE(4, 5), TL_SHAPE(20), NULL, 0},
        {TL_SHAPE(2, 5, 4), TL_SHAPE(1, 4, 5), NULL, 0},
        {TL_SHAPE(2, 4, 3, 5), TL_SHAPE(3, 4, 5), NULL, 0},
    };
    uint8_t counting[120];
    for (int i = 0; i < TL_LENGTH(counting); i++)
        counting[i] = (uint8_t)i;
    for (int i = 0; i < TL_LENGTH(cases); i++) {
        tl_model *model;
        assert_ok(try_parse("{'layers': [{'type': 'identity'}]}", NULL, &model));
        assert_ok(tl_model_resolve(model, &cases[i].item, 0, NULL));
        tl_dataset dataset;
        assert_ok(tl_dataset_from_arrays(&(tl_array){TALUS_U8, cases[i].stored, counting, false}, (const char *[]){"x"},
                                         1, false, &dataset));
        int notices = 0;
        tl_items items;
        talus_status status =
            tl_data_fit(model, &dataset, TL_DATA_TO_PREDICT, &(tl_notices){count_notice, &notices}, &items);
        if (cases[i].fitted) {
            assert_ok(status);
            assert_string_equal(tl_shape_label(&items.columns[0].shape).text, cases[i].fitted);
            assert_int_equal(((uint8_t *)items.columns[0].data)[1], cases[i].second);
            assert_int_equal(notices, cases[i].second != 1);
        } else {
            assert_fails(status, TALUS_BAD_INPUT, "x: ", tl_shape_label(&cases[i].item).text);
        }
        tl_items_release(&items);
        tl_dataset_release(&dataset);
        tl_model_destroy(model);
    }
}

static void fashion_mnist_goes_by_name(UNUSED void **state) {
    tl_dataset dataset;
    talus_status status = tl_dataset_open("fashion-mnist", &(tl_data_request){.split = TL_SPLIT_TEST}, &dataset);
    if (status != TALUS_OK && strstr(talus_error(), "apt-get")) {
        print_message("%s\n", talus_error());
        skip();
    }
    assert_ok(status);
    const tl_array *images = &dataset.columns[0].array;
    assert_string_equal(tl_shape_label(&images->shape).text, "10000x28x28");
    int64_t sum = 0;
    for (size_t i = 0; i < tl_array_bytes(images); i++)
        sum += ((uint8_t *)images->data)[i];
    assert_int_equal(sum, 573469082); /* from NumPy */
    assert_string_equal(dataset.class_names.values[*(uint8_t *)dataset.columns[1].array.data], "Ankle boot");
    tl_dataset_release(&dataset);
}

enum { ITEMS = 23 };

typedef struct counting_source {
    int64_t failing;
    atomic_int running, most_running;
} counting_source;

/* The inputs are the item's number and its negative; the label is that modulo 3. */
static int give_item(int64_t item, void *const *columns, void *user) {
    counting_source *source = user;
    int running = ++source->running;
    if (running > source->most_running)
        source->most_running = running;
    memcpy(columns[0], (int16_t[]){(int16_t)item, (int16_t)-item}, 2 * sizeof(int16_t));
    *(int64_t *)columns[1] = item % 3;
    source->running--;
    return item == source->failing ? 7 : 0;
}

static void open_counting(counting_source *source, int threads, tl_dataset *dataset, tl_items *items) {
    const tl_array examples[] = {{.dtype = TALUS_I16, .shape = TL_SHAPE(2)}, {.dtype = TALUS_I64}};
    assert_ok(tl_dataset_from_callback(&(tl_callback){.read = give_item, .user = source, .threads = threads}, ITEMS,
                                       examples, 2, dataset));
    tl_model *model = resolved_model(classifier);
    assert_ok(tl_data_fit(model, dataset, TL_DATA_TO_TRAIN, NULL, items));
    tl_model_destroy(model);
}

static void assert_order(const tl_items *items, tl_itinerary at) {
    tl_reader *reader;
    assert_ok(tl_reader_open(items, &at, &reader));
    for (int64_t done = 0, end = at.count ? at.count : 4 * ITEMS; done < end;) {
        tl_batch batch;
        assert_ok(tl_reader_next(reader, &batch));
        assert_int_equal(batch.count, tl_min(at.batch, at.count ? end - done : ITEMS - (at.cursor + done) % ITEMS));
        for (int64_t row = 0; row < batch.count; row++, done++) {
            int64_t place = at.cursor + done, item = place % ITEMS;
            if (at.shuffle)
                item = (int64_t)tl_shuffled(at.seed, (uint64_t)(at.epoch + place / ITEMS), (uint64_t)item, ITEMS);
            assert_int_equal(((const int32_t *)batch.columns[0])[2 * row + 1], -item);
            assert_int_equal(((const int32_t *)batch.columns[1])[row], item % 3);
        }
    }
    tl_reader_close(reader);
}

static void batches_come_in_the_devices_order(UNUSED void **state) {
    for (int threads = 1; threads <= 5; threads += 2) {
        counting_source source = {.failing = -1};
        tl_dataset dataset;
        tl_items items;
        open_counting(&source, threads, &dataset, &items);
        for (int64_t batch = 1; batch < 2 * (int64_t)ITEMS; batch += 6) {
            assert_order(&items,
                         (tl_itinerary){batch, .shuffle = true, .seed = 5, .epoch = 2, .cursor = batch % ITEMS});
            assert_order(&items, (tl_itinerary){batch, .cursor = 20, .count = batch * batch % 50 + 1});
        }
        assert_in_range(source.most_running, 1, threads);
        tl_items_release(&items);
        tl_dataset_release(&dataset);
    }
}

static void a_failure_waits_for_its_own_batch(UNUSED void **state) {
    counting_source source = {.failing = 9};
    tl_dataset dataset;
    tl_items items;
    open_counting(&source, 3, &dataset, &items);
    tl_reader *reader;
    tl_batch batch;
    assert_ok(tl_reader_open(&items, &(tl_itinerary){.batch = 4}, &reader));
    assert_ok(tl_reader_next(reader, &batch));
    assert_ok(tl_reader_next(reader, &batch));
    assert_fails(tl_reader_next(reader, &batch), TALUS_BAD_INPUT, "callback gave 7 for item 9");
    tl_reader_close(reader);
    tl_items_release(&items);
    tl_dataset_release(&dataset);
}

static void a_split_has_each_item_once(UNUSED void **state) {
    counting_source source = {.failing = -1};
    tl_dataset dataset;
    tl_items items, parts[2];
    open_counting(&source, 1, &dataset, &items);
    assert_fails(tl_items_split(&items, 0.99, 1, &parts[0], &parts[1]), TALUS_BAD_INPUT, "leaves none");
    assert_ok(tl_items_split(&items, 0.3, 1, &parts[0], &parts[1]));
    assert_int_equal(parts[1].count, 7);
    int64_t seen = 0, counts[2][3];
    for (int part = 0; part < 2; part++) {
        for (int64_t item = 0; item < parts[part].count; item++) {
            int32_t inputs[2];
            assert_ok(tl_items_get(&parts[part], item, NULL, (void *[]){inputs, NULL}));
            seen += (int64_t)1 << inputs[0];
        }
        assert_ok(tl_items_count_classes(&parts[part], 1, 3, counts[part]));
        tl_items_release(&parts[part]);
    }
    assert_int_equal(seen, (1 << ITEMS) - 1);
    assert_true(counts[0][0] + counts[1][0] == 8 && counts[0][2] + counts[1][2] == 7);
    tl_items_release(&items);
    tl_dataset_release(&dataset);
}

static void the_public_callback_trains_a_model(UNUSED void **state) {
    talus_array *examples[2];
    assert_ok(talus_array_wrap((int16_t[2]){0}, TALUS_I16, 1, (int64_t[]){2}, &examples[0]));
    assert_ok(talus_array_wrap((int64_t[1]){0}, TALUS_I64, 1, (int64_t[]){1}, &examples[1]));
    talus_data *data;
    talus_callback_options options = {sizeof options, .items = 2, .classes = 2,
                                      .user = &(counting_source){.failing = -1}};
    assert_ok(talus_data_from_callback(give_item, (const talus_array *const *)examples, 2, &options, &data));
    talus_model *model;
    assert_ok(
        talus_model_load("mlp", &(talus_model_options){sizeof(talus_model_options), "cpu", .threads = 1}, &model));
    talus_train_result result = {.size = sizeof result};
    assert_ok(talus_train(model, data, &(talus_train_options){sizeof(talus_train_options), .steps = 10, .test = data},
                          &result));
    assert_near(result.accuracy, 1, 0);
    talus_model_destroy(model);
    talus_data_destroy(data);
    talus_array_destroy(examples[0]);
    talus_array_destroy(examples[1]);
}

enum { IMAGES = 200, ROWS = 6, COLUMNS = 8, PIXELS = ROWS * COLUMNS };

/* Each pixel is 1 more than its own place, and its mask the same. Gives what training sees of the images, after
 * checking that the masks moved with them: the loss of a model that passes the image on is then 0. */
static const float *augmented(const char *list) {
    static float pixels[IMAGES * PIXELS];
    for (int i = 0; i < IMAGES * PIXELS; i++)
        pixels[i] = (float)(i % PIXELS + 1);
    char json[256];
    snprintf(json, sizeof json, "{'layers': [{'type': 'identity'}], 'loss': 'mse', 'train': {'augment': '%s'}}", list);
    talus_model *model;
    talus_array *images, *seen;
    talus_data *data;
    assert_ok(talus_model_create(json_of(json),
                                 &(talus_model_options){sizeof(talus_model_options), "cpu", .threads = 2}, &model));
    assert_ok(talus_array_wrap(pixels, TALUS_F32, 4, (int64_t[]){IMAGES, 1, ROWS, COLUMNS}, &images));
    assert_ok(talus_data_from_arrays((const talus_array *[]){images, images}, 2, &data));
    talus_evaluate_result result = {.size = sizeof result};
    assert_ok(talus_evaluate(
        model, data, &(talus_evaluate_options){sizeof(talus_evaluate_options), .phase = TALUS_PHASE_TRAIN}, &result));
    assert_near(result.loss, 0, 0);
    assert_ok(talus_predict_data(
        model, data, &(talus_predict_options){sizeof(talus_predict_options), .phase = TALUS_PHASE_TRAIN}, &seen));
    talus_array_info info = {.size = sizeof info};
    assert_ok(talus_array_get_info(seen, &info));
    memcpy(pixels, info.values, sizeof pixels);
    talus_array_destroy(seen);
    talus_array_destroy(images);
    talus_data_destroy(data);
    talus_model_destroy(model);
    return pixels;
}

static bool is_moved(const float *image, int down, int across, bool mirrored) {
    for (int i = 0; i < PIXELS; i++) {
        int row = i / COLUMNS + down, column = (mirrored ? COLUMNS - 1 - i % COLUMNS : i % COLUMNS) + across;
        bool is_inside = row >= 0 && row < ROWS && column >= 0 && column < COLUMNS;
        if (image[i] != (float)(is_inside ? row * COLUMNS + column + 1 : 0))
            return false;
    }
    return true;
}

static void every_shift_and_flip_occurs_and_nothing_else(UNUSED void **state) {
    const float *images = augmented("flip,shift=1");
    int total = 0;
    for (int way = 0; way < 18; way++) {
        int count = 0;
        for (int i = 0; i < IMAGES; i++)
            count += is_moved(images + i * PIXELS, way % 3 - 1, way / 3 % 3 - 1, way / 9);
        assert_in_range(count, 2, 25);
        total += count;
    }
    assert_int_equal(total, IMAGES);
}

/* The pixels are a ramp, so the steps between neighbours are the sides of the box, as parts of the image's. */
static void resizing_takes_parts_of_the_stated_areas(UNUSED void **state) {
    const float *images = augmented("resize=0.25");
    double least = 1, mean = 0;
    for (int i = 0; i < IMAGES; i++) {
        const float *centre = images + i * PIXELS + 2 * COLUMNS + 3;
        double area = (centre[1] - centre[0]) * (centre[COLUMNS] - centre[0]) / COLUMNS;
        least = fmin(least, area);
        mean += area / IMAGES;
    }
    assert_near(least, 0.25, 0.07);
    assert_near(mean, 0.625, 0.05);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_labels_are_named),
        cmocka_unit_test(bad_inputs_are_named),
        cmocka_unit_test(memory_of_any_type_is_copied),
        cmocka_unit_test(inputs_are_fitted_to_the_model),
        cmocka_unit_test(fashion_mnist_goes_by_name),
        cmocka_unit_test(batches_come_in_the_devices_order),
        cmocka_unit_test(a_failure_waits_for_its_own_batch),
        cmocka_unit_test(a_split_has_each_item_once),
        cmocka_unit_test(the_public_callback_trains_a_model),
        cmocka_unit_test(every_shift_and_flip_occurs_and_nothing_else),
        cmocka_unit_test(resizing_takes_parts_of_the_stated_areas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
