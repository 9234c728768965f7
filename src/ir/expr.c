#include "ir/expr.h"

/* Axes are listed fastest first. */
tl_access tl_access_strided(const tl_shape *domain, const int64_t *strides) {
    tl_access access = {0};
    int64_t divisor = 1;
    for (int axis = domain->rank - 1; axis >= 0; divisor *= domain->dims[axis--]) {
        if (domain->dims[axis] == 1 || strides[axis] == 0)
            continue;
        struct tl_access_axis *last = access.axis_count ? &access.axes[access.axis_count - 1] : NULL;
        if (last && last->divisor * last->extent == divisor && last->stride * last->extent == strides[axis])
            last->extent *= domain->dims[axis];
        else
            access.axes[access.axis_count++] = (struct tl_access_axis){divisor, domain->dims[axis], strides[axis]};
    }
    return access;
}

bool tl_access_is_identity(const tl_access *access, int64_t count) {
    if (access->axis_count == 0)
        return count == 1;
    const struct tl_access_axis *axis = access->axes;
    return access->axis_count == 1 && axis->divisor == 1 && axis->extent == count && axis->stride == 1;
}

bool tl_access_equal(const tl_access *a, const tl_access *b) {
    if (a->axis_count != b->axis_count)
        return false;
    for (int i = 0; i < a->axis_count; i++)
        if (a->axes[i].divisor != b->axes[i].divisor || a->axes[i].extent != b->axes[i].extent ||
            a->axes[i].stride != b->axes[i].stride)
            return false;
    return true;
}

int64_t tl_access_offset(const tl_access *access, int64_t index) {
    int64_t offset = 0;
    for (int i = 0; i < access->axis_count; i++)
        offset += index / access->axes[i].divisor % access->axes[i].extent * access->axes[i].stride;
    return offset;
}

int64_t tl_access_period(const tl_access *access) {
    if (access->axis_count == 0)
        return 1;
    const struct tl_access_axis *slowest = &access->axes[access->axis_count - 1];
    return slowest->divisor * slowest->extent;
}
