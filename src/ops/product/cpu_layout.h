/* A product as the CPU sees it: for each group, c = a b, and a way to share that among threads.
 *
 *   form      a                  b                  c
 *   forward   pixels x taps      taps x filters     pixels x filters
 *   weights   filters x pixels   pixels x taps      filters x taps
 *   data      pixels x filters   filters x taps     pixels x taps
 *
 * Pixels are the output's, and taps count channels too. A matrix of pixels by taps is a view of the frame: x with its
 * padding. So the data gradient's c overlaps itself, and is summed in a frame of scratch memory. */
#pragma once

#include "ops/cpu/matmul.h"
#include "ops/product/params.h"

/* The parts that each dimension is cut into. */
typedef struct tl_split {
    int64_t rows, columns, depth;
} tl_split;

typedef struct tl_product_layout {
    int64_t rows, columns, depth;
    tl_matrix a, b; /* without data */
    int64_t a_group_step, b_group_step;
    int64_t c_group_step, c_pitch;
    int64_t column_unit; /* parts start at multiples of it; for the caller to set */
    int64_t frame[3];
    bool pads;     /* x is copied into a frame first */
    bool scatters; /* c is summed in a frame. Rows are then split by bands, and columns by channels */
    /* Each item is cut into so many bands of `band_size` places, a multiple of the stride, on its first real axis. */
    int64_t bands, band_size;
    int band_axis;
} tl_product_layout;

enum { TL_MOST_SPLITS = 3 };

/* False if the frame would be out of all proportion to the tensors. */
bool tl_product_lay_out(const tl_product_params *params, tl_product_layout *layout);

/* The matrix of pixels by taps, for `channels` of a frame that has `pitch` elements in each place. */
tl_matrix tl_product_windows(const tl_product_params *params, const int64_t *frame, int64_t channels, int64_t pitch);

/* Lists the splits that should be fastest, best first, and gives their number. */
int tl_product_splits(const tl_product_params *params, const tl_product_layout *layout, int lanes, int threads,
                      tl_split splits[TL_MOST_SPLITS]);
