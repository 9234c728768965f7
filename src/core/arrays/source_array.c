/* The data of an array whose header has been read: into memory, or into the source's spool. */
#include "core/arrays/source.h"

#include "core/numbers.h"

talus_status tl_source_check_shape(const tl_source *source, const tl_array *array) {
    /* An extent of 0 must not hide others whose product overflows. */
    tl_shape filled = array->shape;
    for (int axis = 0; axis < filled.rank; axis++)
        filled.dims[axis] += filled.dims[axis] == 0;
    if (tl_shape_count(&filled) < 0)
        return tl_damaged(source, "its header claims the impossible shape %s", tl_shape_label(&array->shape).text);
    return TALUS_OK;
}

static void reverse_each(unsigned char *bytes, size_t total, size_t size) {
    for (unsigned char *element = bytes; element < bytes + total; element += size)
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            unsigned char kept = element[low];
            element[low] = element[high];
            element[high] = kept;
        }
}

/* Bytes that can be used as they are stored stay in their file. */
static talus_status spool_array(tl_source *source, const tl_array *array, bool is_swapped) {
    uint64_t size = tl_array_bytes(array), end = source->position + size;
    TL_TRY(tl_source_expect(source, size, "array"));
    if (source->path && !is_swapped) {
        TL_TRY(tl_spool_refer(source->overflow, source->path, source->place + (int64_t)source->position));
        return tl_source_skip(source, size, "array");
    }
    source->overflow->limit = 0;
    unsigned char piece[32 * 1024];
    while (source->position < end) {
        size_t got = (size_t)tl_min((int64_t)(end - source->position), sizeof piece);
        TL_TRY(tl_source_read(source, piece, got, "array"));
        if (is_swapped)
            reverse_each(piece, got, tl_dtype_size(array->dtype));
        TL_TRY(tl_spool_append(source->overflow, piece, got));
    }
    void *none;
    return tl_spool_finish(source->overflow, &none);
}

talus_status tl_source_take_array(tl_source *source, tl_array *array, bool big_endian) {
    TL_TRY(tl_source_check_shape(source, array));
    if (source->overflow && tl_array_bytes(array) > source->overflow->limit)
        return spool_array(source, array, big_endian && tl_dtype_size(array->dtype) > 1);
    tl_text part = {0};
    tl_text_printf(&part, "array of %s %s", tl_shape_label(&array->shape).text, tl_dtype_name(array->dtype));
    talus_status status = tl_source_take(source, tl_array_bytes(array), tl_text_string(&part), &array->data);
    tl_text_release(&part);
    array->owned = true;
    if (status == TALUS_OK && big_endian && tl_dtype_size(array->dtype) > 1)
        reverse_each(array->data, tl_array_bytes(array), tl_dtype_size(array->dtype));
    return status;
}
