/* Scalar expressions: what a node computes for each element of its result, and where that is loaded from. */
#pragma once

#include "core/shape.h"
#include "ir/scalar.h"

enum { TL_MAX_TERMS = 128 };

/* Where an input is read for the element with flat index i: at the sum, over the axes, of
 * i / divisor % extent * stride. No axes means a scalar. This covers broadcasting and transposition, and does not
 * depend on how the result's elements are grouped into a shape. */
typedef struct tl_access {
    int axis_count;
    struct tl_access_axis {
        int64_t divisor, extent, stride;
    } axes[TL_MAX_RANK];
} tl_access;

/* The access that reads with `strides` along the axes of `domain`, in its simplest form. */
tl_access tl_access_strided(const tl_shape *domain, const int64_t *strides);
/* Whether element i is read at i, for each of `count` elements. */
bool tl_access_is_identity(const tl_access *access, int64_t count);
bool tl_access_equal(const tl_access *a, const tl_access *b);
int64_t tl_access_offset(const tl_access *access, int64_t index);
/* The least step in i after which the same place is read again. */
int64_t tl_access_period(const tl_access *access);

typedef struct tl_term {
    tl_code code;
    int arguments[3]; /* earlier terms */
    int operand;
    double number;
    int64_t first; /* of TL_RANDOM: the draw that element 0 takes */
} tl_term;
