/* Columns whose rows are not one for each item, as when Marvin's data layers differ in their batch sizes. */
#include "data/sources.h"

#include "core/numbers.h"

#include <inttypes.h>
#include <string.h>

typedef struct repetition {
    tl_array result;
    int64_t repeat;
} repetition;

static talus_status repeat_part(const tl_array *part, int64_t first, void *context) {
    const repetition *self = context;
    size_t bytes = tl_array_bytes(part) / (size_t)part->shape.dims[0];
    int64_t end = tl_min((first + part->shape.dims[0]) * self->repeat, self->result.shape.dims[0]);
    for (int64_t item = first * self->repeat; item < end; item++)
        memcpy((char *)self->result.data + (size_t)item * bytes,
               (const char *)part->data + (size_t)(item / self->repeat - first) * bytes, bytes);
    return TALUS_OK;
}

/* The last group may serve fewer than `repeat` of the `items`. */
static talus_status repeat_items(tl_column *column, int64_t repeat, int64_t items) {
    tl_shape shape = column->array.shape;
    if (shape.dims[0] != tl_ceil_div(items, repeat))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: has %" PRId64 " groups of rows; give one for every %" PRId64 " of the %" PRId64 " items",
                       column->name, shape.dims[0], repeat, items);
    shape.dims[0] = items;
    repetition self = {.repeat = repeat};
    TL_TRY(tl_array_create(column->array.dtype, &shape, &self.result));
    talus_status status = tl_column_scan(column, repeat_part, &self);
    tl_column_release(column);
    *column = (tl_column){.name = column->name, .array = self.result};
    return status;
}

/* [items * rows, ...] is [items, its values] as it lies, in memory or on disk. */
static talus_status group_rows(tl_column *column, int64_t rows) {
    tl_shape *shape = &column->array.shape;
    if (column->photos || shape->dims[0] % rows != 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: has %" PRId64 " rows; give an array with %" PRId64 " for each item",
                       column->name, shape->dims[0], rows);
    *shape = TL_SHAPE(shape->dims[0] / rows, tl_shape_count(shape) / (shape->dims[0] / rows));
    return TALUS_OK;
}

talus_status tl_regroup_columns(tl_dataset *dataset, const tl_data_request *request) {
    for (int i = 0; request->inputs && i < tl_min(request->input_count, dataset->column_count); i++) {
        const tl_model_column *input = &request->inputs[i];
        if (input->rows > 1)
            TL_TRY(group_rows(&dataset->columns[i], input->rows));
        if (input->repeat > 1 && !dataset->columns[i].photos)
            TL_TRY(repeat_items(&dataset->columns[i], input->repeat, dataset->columns[0].array.shape.dims[0]));
    }
    return TALUS_OK;
}
