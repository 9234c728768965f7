/* Making a talus_data, and writing tables. */
#include "core/csv/cells.h"
#include "train/handles.h"

#include <stdlib.h>

static talus_status hand_over(talus_data *made, talus_status status, talus_data **data) {
    if (status == TALUS_OK)
        *data = made;
    else
        talus_data_destroy(made);
    return status;
}

static talus_status keep_text(talus_data *data, const char *text, const char **copy) {
    *copy = text ? tl_arena_format(&data->arena, "%s", text) : NULL;
    return *copy || !text ? TALUS_OK : tl_out_of_memory();
}

static talus_status keep_choices(talus_data *data, const talus_data_options *given) {
    talus_data_options options;
    TL_TRY(tl_options_read("talus_data_options", given, &options, sizeof options));
    TL_TRY(tl_check_range("memory", options.memory, INT64_MAX));
    if ((unsigned)options.task > TALUS_TASK_REGRESS)
        return tl_fail(TALUS_BAD_INPUT, "task is %d; use a talus_task", (int)options.task);
    data->choices = (tl_data_request){.memory = (size_t)options.memory, .task = options.task};
    TL_TRY(keep_text(data, options.target, &data->choices.target));
    return keep_text(data, options.features, &data->choices.features);
}

talus_status talus_data_open_with(const char *source, const talus_data_options *options, talus_data **data) {
    TL_REQUIRE(data);
    *data = NULL;
    TL_REQUIRE(source);
    talus_data *made = calloc(1, sizeof *made);
    talus_status status = made ? keep_choices(made, options) : tl_out_of_memory();
    if (status == TALUS_OK) {
        made->has_test_split = tl_dataset_has_test_split(source);
        status = keep_text(made, source, &made->source);
    }
    return hand_over(made, status, data);
}

talus_status talus_data_open(const char *source, talus_data **data) {
    TL_REQUIRE(data);
    *data = NULL;
    TL_REQUIRE(source);
    return talus_data_open_with(source, NULL, data);
}

talus_status tl_data_open_like(const char *source, const talus_data *like, talus_data **data) {
    tl_data_request choices = like ? like->choices : (tl_data_request){0};
    talus_data_options options = {sizeof options, choices.target, choices.features, choices.task,
                                  (int64_t)choices.memory};
    return talus_data_open_with(source, &options, data);
}

static talus_status keep_paths(talus_data *data, const char *const *paths, int64_t count) {
    const char **copies = tl_arena_alloc(&data->arena, (size_t)count, sizeof *copies);
    if (!copies)
        return tl_out_of_memory();
    for (int64_t i = 0; i < count; i++)
        TL_TRY(paths[i] ? keep_text(data, paths[i], &copies[i])
                        : tl_fail(TALUS_BAD_INPUT, "talus_data_open_inputs: paths[%lld] is NULL", (long long)i));
    data->input_paths = (tl_texts){count, copies};
    data->choices.inputs_only = true;
    return TALUS_OK;
}

talus_status talus_data_open_inputs(const char *const *paths, int64_t count, const talus_data_options *options,
                                    talus_data **data) {
    TL_REQUIRE(data);
    *data = NULL;
    TL_REQUIRE(paths);
    if (count < 1)
        return tl_fail(TALUS_BAD_INPUT, "%s: count is %lld; give at least one path", __func__, (long long)count);
    talus_data *made = calloc(1, sizeof *made);
    talus_status status = made ? keep_choices(made, options) : tl_out_of_memory();
    return hand_over(made, status == TALUS_OK ? keep_paths(made, paths, count) : status, data);
}

static talus_status unwrap(const char *call, const talus_array *const *handles, int32_t count, tl_array *arrays) {
    if (count < 1 || count > TL_MAX_COLUMNS)
        return tl_fail(TALUS_BAD_INPUT, "%s: count is %d; give 1 to %d arrays: the inputs, and then any labels", call,
                       count, TL_MAX_COLUMNS);
    for (int i = 0; i < count; i++) {
        if (!handles[i])
            return tl_fail(TALUS_BAD_INPUT, "%s: arrays[%d] is NULL", call, i);
        arrays[i] = handles[i]->array;
    }
    return TALUS_OK;
}

static talus_status wrap_arrays(const char *call, const talus_array *const *handles, int32_t count, bool copies,
                                talus_data **data) {
    tl_array arrays[TL_MAX_COLUMNS];
    TL_TRY(unwrap(call, handles, count, arrays));
    talus_data *made = calloc(1, sizeof *made);
    if (!made)
        return tl_out_of_memory();
    const char *names[TL_MAX_COLUMNS];
    for (int i = 0; i < count; i++) {
        names[i] = handles[i]->path;
        if (!names[i] && count <= 1 + copies)
            names[i] = i == 0 ? "inputs" : "labels";
        if (!names[i] && !(names[i] = tl_arena_format(&made->arena, "arrays[%d]", i)))
            return hand_over(made, tl_out_of_memory(), data);
    }
    return hand_over(made, tl_dataset_from_arrays(arrays, names, count, copies, &made->splits[TL_SPLIT_TRAIN]), data);
}

talus_status talus_data_from_arrays(const talus_array *const *arrays, int32_t count, talus_data **data) {
    TL_REQUIRE(data);
    *data = NULL;
    TL_REQUIRE(arrays);
    return wrap_arrays(__func__, arrays, count, true, data);
}

talus_status tl_data_borrow(const talus_array *const *arrays, int32_t count, talus_data **data) {
    return wrap_arrays("talus_predict", arrays, count, false, data);
}

talus_status talus_data_from_callback(talus_item_fn read, const talus_array *const *examples, int32_t count,
                                      const talus_callback_options *options, talus_data **data) {
    TL_REQUIRE(data);
    *data = NULL;
    TL_REQUIRE(read);
    TL_REQUIRE(examples);
    talus_callback_options chosen;
    TL_TRY(tl_options_read("talus_callback_options", options, &chosen, sizeof chosen));
    if (chosen.items < 1)
        return tl_fail(TALUS_BAD_INPUT, "%s: items is %lld; set it to how many there are", __func__,
                       (long long)chosen.items);
    TL_TRY(tl_check_range("classes", chosen.classes, TL_MAX_EXTENT));
    TL_TRY(tl_check_range("threads", chosen.threads, INT32_MAX));
    tl_array arrays[TL_MAX_COLUMNS];
    TL_TRY(unwrap(__func__, examples, count, arrays));
    talus_data *made = calloc(1, sizeof *made);
    if (!made)
        return tl_out_of_memory();
    tl_callback callback = {.read = read, .user = chosen.user, .threads = chosen.threads ? chosen.threads : 1};
    talus_status status =
        tl_dataset_from_callback(&callback, chosen.items, arrays, count, &made->splits[TL_SPLIT_TRAIN]);
    made->splits[TL_SPLIT_TRAIN].classes = chosen.classes;
    return hand_over(made, status, data);
}

void talus_data_destroy(talus_data *data) {
    if (!data)
        return;
    tl_dataset_release(&data->splits[TL_SPLIT_TRAIN]);
    tl_dataset_release(&data->splits[TL_SPLIT_TEST]);
    tl_arena_release(&data->arena);
    free(data);
}

const char *talus_data_item_name(const talus_data *data, int64_t item) {
    const tl_dataset *dataset = data ? tl_data_split(data, TL_SPLIT_TEST) : NULL;
    bool has_name = dataset && item >= 0 && item < dataset->items && dataset->columns[0].photos;
    return has_name ? dataset->columns[0].photos[item] : NULL;
}

bool tl_data_has_test_split(const talus_data *data) {
    return data->has_test_split;
}

talus_status tl_data_or_default(const talus_model *model, const char *source, talus_data **data, talus_data **own) {
    if (*data)
        return TALUS_OK;
    if (!source)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: the model names no data; give --data INPUTS,LABELS, a CSV, a folder of photos, or "
                       "fashion-mnist",
                       model->network->source);
    TL_TRY(talus_data_open(source, own));
    *data = *own;
    return TALUS_OK;
}

talus_status talus_table_write(const char *path, const char *const *cells, int64_t rows, int64_t columns) {
    TL_REQUIRE(path);
    TL_REQUIRE(cells);
    TL_TRY(tl_check_range("rows", rows, TL_MAX_EXTENT));
    TL_TRY(tl_check_range("columns", columns, TL_CSV_MAX_COLUMNS));
    tl_text table = {0};
    for (int64_t i = 0; i < rows * columns; i++) {
        tl_cell_write(&table, cells[i] ? cells[i] : "");
        tl_text_append(&table, (i + 1) % columns ? "," : "\n", 1);
    }
    talus_status status =
        table.failed ? tl_out_of_memory() : tl_file_write(path, &(tl_bytes){table.data, table.length}, 1);
    tl_text_release(&table);
    return status;
}
