#include "data/column.h"

#include "core/numbers.h"

enum { SCANNED_BYTES = 1 << 20 };

talus_status tl_column_check(const tl_column *column) {
    const tl_array *array = &column->array;
    if ((unsigned)array->dtype >= TL_DTYPE_COUNT)
        return tl_fail(TALUS_BAD_INPUT, "%s: %d is no element type; use a talus_dtype", column->name,
                       (int)array->dtype);
    if (array->shape.rank < 1 || array->shape.rank > TL_MAX_RANK)
        return tl_fail(TALUS_BAD_INPUT, "%s: has %d axes; give 1 to %d, the first being the items", column->name,
                       array->shape.rank, TL_MAX_RANK);
    int64_t count = tl_shape_count(&array->shape);
    if (count <= 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: has the shape %s, which %s; check how it was made", column->name,
                       tl_shape_label(&array->shape).text, count == 0 ? "holds no items" : "is impossible");
    return TALUS_OK;
}

tl_shape tl_item_shape(const tl_shape *all) {
    tl_shape item = {.rank = all->rank - 1};
    for (int axis = 0; axis < item.rank; axis++)
        item.dims[axis] = all->dims[axis + 1];
    return item;
}

size_t tl_column_item_bytes(const tl_column *column) {
    return tl_array_bytes(&column->array) / (size_t)column->array.shape.dims[0];
}

talus_status tl_column_scan(const tl_column *column, tl_visitor *visit, void *context) {
    if (column->array.data)
        return visit(&column->array, 0, context);
    int64_t items = column->array.shape.dims[0], bytes = (int64_t)tl_column_item_bytes(column);
    tl_shape shape = column->array.shape;
    shape.dims[0] = tl_ceil_div(SCANNED_BYTES, bytes);
    tl_array part;
    talus_status status = tl_array_create(column->array.dtype, &shape, &part);
    for (int64_t first = 0; first < items && status == TALUS_OK; first += shape.dims[0]) {
        part.shape.dims[0] = tl_min(shape.dims[0], items - first);
        status = tl_spool_read(&column->spool, first * bytes, part.data, tl_array_bytes(&part));
        if (status == TALUS_OK)
            status = visit(&part, first, context);
    }
    tl_array_release(&part);
    return status;
}

void tl_column_release(tl_column *column) {
    tl_array_release(&column->array);
    tl_spool_release(&column->spool);
}
