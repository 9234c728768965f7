/* Sparse matrices on a device, in block CSR: each entry is a dense block, row by row. CSR has blocks of 1x1. The
 * buffers are a workspace's. */
#pragma once

#include "sparse/matrix.h"
#include "sparse/workspace.h"

enum { TL_LARGEST_BLOCK = 8 };

typedef struct tl_blocks {
    int64_t rows, columns; /* counted in blocks */
    int height, width;     /* of a block */
    talus_buffer starts, indices, values;
} tl_blocks;

/* The three buffers as arguments. */
#define TL_BLOCKS(matrix)                                                                                              \
    talus_whole(&(matrix)->starts), talus_whole(&(matrix)->indices), talus_whole(&(matrix)->values)

/* blocks.c */

/* In f64. On the CPU it is a view of `matrix`. */
tl_blocks tl_blocks_share(tl_workspace *work, const talus_matrix *matrix);
/* For one of those; as tl_matrix_examine finds it, but on the device. */
bool tl_blocks_are_symmetric(tl_workspace *work, const tl_blocks *matrix);
void tl_blocks_give_back(tl_workspace *work, tl_blocks *matrix);

/* y = factor A x + a u + b v, where `v`, or both `u` and `v`, may be NULL. `y` may be either of those, but not `x`. */
typedef struct tl_product {
    double factor;
    const talus_buffer *x;
    double a;
    const talus_buffer *u;
    double b;
    const talus_buffer *v;
} tl_product;

void tl_blocks_multiply(tl_workspace *work, const tl_blocks *matrix, const talus_buffer *y, tl_product terms);
