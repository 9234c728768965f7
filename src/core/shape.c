#include "core/shape.h"

#include <inttypes.h>
#include <stdio.h>

int64_t tl_shape_count(const tl_shape *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] < 0 || __builtin_mul_overflow(count, shape->dims[axis], &count) ||
            count > TL_MAX_ELEMENTS)
            return -1;
    return count;
}

bool tl_shape_equal(const tl_shape *a, const tl_shape *b) {
    if (a->rank != b->rank)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->dims[axis] != b->dims[axis])
            return false;
    return true;
}

tl_shape tl_shape_squeezed(const tl_shape *shape) {
    tl_shape kept = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            kept.dims[kept.rank++] = shape->dims[axis];
    return kept;
}

tl_label tl_shape_label(const tl_shape *shape) {
    tl_label label = {"scalar"};
    size_t length = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        length += (size_t)snprintf(label.text + length, sizeof label.text - length, "%s%" PRId64, axis ? "x" : "",
                                   shape->dims[axis]);
    return label;
}
