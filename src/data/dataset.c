#include "data/dataset.h"

#include "data/sources.h"

#include <inttypes.h>

talus_status tl_note_file(tl_dataset *dataset, const char *path) {
    dataset->files = tl_arena_grow(&dataset->arena, dataset->files, (size_t)dataset->file_count, sizeof path);
    if (!dataset->files || !(dataset->files[dataset->file_count++] = tl_arena_format(&dataset->arena, "%s", path)))
        return tl_out_of_memory();
    return TALUS_OK;
}

bool tl_dataset_reads(const tl_dataset *dataset, const char *path) {
    for (int64_t i = 0; i < dataset->file_count; i++)
        if (tl_file_same(dataset->files[i], path))
            return true;
    return false;
}

talus_status tl_add_column(tl_dataset *dataset, const char *name, tl_column **column) {
    if (dataset->column_count == TL_MAX_COLUMNS)
        return tl_fail(TALUS_BAD_INPUT, "%s: is beyond the limit of %d columns; join some of the arrays", name,
                       TL_MAX_COLUMNS);
    name = tl_arena_format(&dataset->arena, "%s", name);
    *column = &dataset->columns[dataset->column_count++];
    **column = (tl_column){.name = name, .spool = {.name = name, .limit = dataset->memory}};
    return name ? TALUS_OK : tl_out_of_memory();
}

talus_status tl_finish_column(tl_dataset *dataset, tl_column *column) {
    if (!column->array.data) {
        TL_TRY(tl_spool_finish(&column->spool, &column->array.data));
        column->array.owned = true;
    }
    TL_TRY(tl_column_check(column));
    size_t kept = column->array.data ? tl_array_bytes(&column->array) : 0;
    dataset->memory -= kept < dataset->memory ? kept : dataset->memory;
    return TALUS_OK;
}

static talus_status wrap(tl_dataset *dataset, const char *name, const tl_array *array, bool copies) {
    tl_column *column;
    TL_TRY(tl_add_column(dataset, name, &column));
    column->array = (tl_array){array->dtype, array->shape, array->data, false};
    TL_TRY(tl_column_check(column));
    if (!array->data)
        return tl_fail(TALUS_BAD_INPUT, "%s: the data pointer is NULL; pass the array's memory", name);
    talus_status status = copies ? tl_array_copy(array, array->dtype, &column->array) : TALUS_OK;
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", name);
}

static int64_t item_size(const tl_column *column) {
    return column->photos ? INT64_MAX : tl_shape_count(&column->array.shape) / column->array.shape.dims[0];
}

static talus_status check_lengths(const tl_dataset *dataset) {
    const tl_column *first = &dataset->columns[0];
    for (const tl_column *other = first + 1; other < first + dataset->column_count; other++)
        if (other->array.shape.dims[0] != dataset->items)
            return tl_fail(TALUS_BAD_INPUT,
                           "%s has %" PRId64 " items, but %s has %" PRId64 "; give one %s for each item, from the same "
                           "split",
                           first->name, dataset->items, other->name, other->array.shape.dims[0],
                           item_size(other) == 1 ? "label" : "row");
    return TALUS_OK;
}

talus_status tl_dataset_close_up(tl_dataset *dataset, talus_status status, bool checks_lengths) {
    dataset->items = dataset->columns[0].array.shape.dims[0];
    if (status == TALUS_OK && checks_lengths)
        status = check_lengths(dataset);
    if (status != TALUS_OK)
        tl_dataset_release(dataset);
    return status;
}

talus_status tl_dataset_from_arrays(const tl_array *arrays, const char *const *names, int count, bool copies,
                                    tl_dataset *dataset) {
    *dataset = (tl_dataset){0};
    talus_status status = TALUS_OK;
    for (int i = 0; i < count && status == TALUS_OK; i++)
        status = wrap(dataset, names[i], &arrays[i], copies);
    return tl_dataset_close_up(dataset, status, copies);
}

static talus_status add_examples(tl_dataset *dataset, int64_t items, const tl_array *examples, int count) {
    for (int i = 0; i < count; i++) {
        tl_column *column;
        const char *name = tl_arena_format(&dataset->arena, "the callback's column %d", i);
        TL_TRY(name ? tl_add_column(dataset, name, &column) : tl_out_of_memory());
        column->array = (tl_array){.dtype = examples[i].dtype, .shape = {examples[i].shape.rank + 1, {items}}};
        for (int axis = 1; axis < column->array.shape.rank && axis < TL_MAX_RANK; axis++)
            column->array.shape.dims[axis] = examples[i].shape.dims[axis - 1];
        TL_TRY(tl_column_check(column));
    }
    return TALUS_OK;
}

talus_status tl_dataset_from_callback(const tl_callback *callback, int64_t items, const tl_array *examples, int count,
                                      tl_dataset *dataset) {
    *dataset = (tl_dataset){0};
    dataset->callback = tl_arena_alloc(&dataset->arena, 1, sizeof *callback);
    if (!dataset->callback)
        return tl_out_of_memory();
    *dataset->callback =
        (tl_callback){callback->read, callback->user, callback->threads, 0, TL_MUTEX_INIT, TL_CONDITION_INIT};
    return tl_dataset_close_up(dataset, add_examples(dataset, items, examples, count), false);
}

/* Training and validation have a reader each, so the limit on threads is kept here. */
talus_status tl_dataset_call(const tl_dataset *dataset, int64_t item, void *const *rows) {
    tl_callback *callback = dataset->callback;
    tl_mutex_lock(&callback->lock);
    while (callback->running == callback->threads)
        tl_condition_wait(&callback->ended, &callback->lock);
    callback->running++;
    tl_mutex_unlock(&callback->lock);
    int answer = callback->read(item, rows, callback->user);
    tl_mutex_lock(&callback->lock);
    callback->running--;
    tl_condition_wake_all(&callback->ended);
    tl_mutex_unlock(&callback->lock);
    if (answer != 0)
        return tl_fail(TALUS_BAD_INPUT, "the data's callback gave %d for item %" PRId64 "; it gives 0 when all is well",
                       answer, item);
    return TALUS_OK;
}

void tl_dataset_release(tl_dataset *dataset) {
    for (int i = 0; i < dataset->column_count; i++)
        tl_column_release(&dataset->columns[i]);
    tl_arena_release(&dataset->arena);
    *dataset = (tl_dataset){0};
}
