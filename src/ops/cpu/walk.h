/* Where the rows, or the columns, of a matrix lie in a tensor: an index is taken apart like a number's digits, and each
 * digit has a stride. So a convolution's input is a matrix of pixels by taps without being copied. */
#pragma once

#include "ops/cpu/kernels.h"

enum { TL_WALK_AXES = 4 };

typedef struct tl_walk {
    int axis_count; /* at least one; the last is the fastest */
    int64_t extent[TL_WALK_AXES], stride[TL_WALK_AXES];
} tl_walk;

/* Element (i, j) is at the sum of the two walks' offsets. */
typedef struct tl_matrix {
    float *data;
    tl_walk rows, columns;
} tl_matrix;

/* Whether it is a plain matrix whose columns, not rows, are contiguous. */
static inline bool tl_matrix_is_transposed(const tl_matrix *matrix) {
    return matrix->rows.axis_count == 1 && matrix->columns.axis_count == 1 && matrix->rows.stride[0] == 1 &&
           matrix->columns.stride[0] != 1;
}

/* In its simplest form: axes of one position are dropped, and those that continue each other are joined. */
tl_walk tl_walk_of(int axis_count, const int64_t *extents, const int64_t *strides);
tl_walk tl_walk_straight(int64_t extent, int64_t stride);

int64_t tl_walk_offset(const tl_walk *walk, int64_t index);
void tl_walk_offsets(const tl_walk *walk, int64_t first, int64_t count, int64_t *offsets);
/* How many indices, from `index`, are consecutive in memory. */
int64_t tl_walk_run_length(const tl_walk *walk, int64_t index);
/* Gives the number of runs, which is at most `count`. */
int64_t tl_walk_runs(const tl_walk *walk, int64_t first, int64_t count, tl_run *runs);
