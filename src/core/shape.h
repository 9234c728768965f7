/* The extents of a dense row-major tensor. Rank 0 is a scalar. */
#pragma once

#include "core/text.h"

enum { TL_MAX_RANK = 8 };

/* Far above any memory, and low enough that byte counts and sums of them cannot overflow. */
#define TL_MAX_ELEMENTS ((int64_t)1 << 46)

typedef struct tl_shape {
    int rank;
    int64_t dims[TL_MAX_RANK];
} tl_shape;

#define TL_SHAPE(...) ((tl_shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})
#define TL_SCALAR ((tl_shape){0})

/* The number of elements, or -1 if an extent is negative or the product passes TL_MAX_ELEMENTS. */
int64_t tl_shape_count(const tl_shape *shape);
bool tl_shape_equal(const tl_shape *a, const tl_shape *b);
/* Without the axes of length 1, which do not affect the order of the data. */
tl_shape tl_shape_squeezed(const tl_shape *shape);
tl_label tl_shape_label(const tl_shape *shape); /* "3x28x28", or "scalar" */
