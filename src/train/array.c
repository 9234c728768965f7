/* talus_array. */
#include "core/arrays/png.h"
#include "train/handles.h"

#include <stdlib.h>
#include <string.h>

talus_status tl_shape_from_list(const char *name, const int64_t *extents, int64_t rank, tl_shape *shape) {
    if (rank < 0 || rank > TL_MAX_RANK)
        return tl_fail(TALUS_BAD_INPUT, "%s has rank %lld; give 0 to %d axes", name, (long long)rank, TL_MAX_RANK);
    if (rank > 0 && !extents)
        return tl_fail(TALUS_BAD_INPUT, "%s is NULL", name);
    *shape = (tl_shape){.rank = (int)rank};
    for (int axis = 0; axis < rank; axis++)
        shape->dims[axis] = extents[axis];
    if (tl_shape_count(shape) < 0)
        return tl_fail(TALUS_BAD_INPUT, "%s %s has a negative extent or more than 2^46 elements", name,
                       tl_shape_label(shape).text);
    return TALUS_OK;
}

talus_status talus_array_wrap(const void *values, talus_dtype dtype, int32_t rank, const int64_t *shape,
                              talus_array **array) {
    TL_REQUIRE(array);
    *array = NULL;
    TL_REQUIRE(values);
    if ((unsigned)dtype >= TL_DTYPE_COUNT)
        return tl_fail(TALUS_BAD_INPUT, "%s: %d is not a talus_dtype", __func__, (int)dtype);
    if ((uintptr_t)values % tl_dtype_size(dtype) != 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: values is not aligned for %s", __func__, tl_dtype_name(dtype));
    tl_array view = {.dtype = dtype, .data = (void *)values};
    TL_TRY(tl_shape_from_list("talus_array_wrap: shape", shape, rank, &view.shape));
    return tl_array_hand_over(&view, array);
}

talus_status talus_array_read(const char *path, talus_array **array) {
    TL_REQUIRE(array);
    *array = NULL;
    TL_REQUIRE(path);
    tl_array contents;
    TL_TRY(tl_array_read(path, &contents));
    TL_TRY(tl_array_hand_over(&contents, array));
    (*array)->path = strdup(path);
    return TALUS_OK;
}

talus_status talus_array_write(const talus_array *array, const char *path) {
    TL_REQUIRE(array);
    TL_REQUIRE(path);
    return tl_array_write(path, &array->array);
}

talus_status talus_image_write(const talus_array *pixels, const char *path) {
    TL_REQUIRE(pixels);
    TL_REQUIRE(path);
    return tl_png_write(path, &pixels->array);
}

talus_status talus_file_check_writable(const char *path) {
    TL_REQUIRE(path);
    return tl_file_check_writable(path);
}

talus_status talus_array_check_writable(const char *path) {
    TL_REQUIRE(path);
    return tl_array_check_writable(path);
}

talus_status talus_array_get_info(const talus_array *array, talus_array_info *info) {
    TL_REQUIRE(array);
    TL_REQUIRE(info);
    TL_TRY(tl_result_check("talus_array_info", info));
    const tl_shape *shape = &array->array.shape;
    talus_array_info facts = {.dtype = array->array.dtype,
                              .rank = shape->rank,
                              .shape = shape->dims,
                              .count = tl_shape_count(shape),
                              .values = array->array.data};
    tl_result_write(info, &facts, sizeof facts);
    return TALUS_OK;
}

void talus_array_destroy(talus_array *array) {
    if (!array)
        return;
    tl_array_release(&array->array);
    free(array->path);
    free(array);
}
