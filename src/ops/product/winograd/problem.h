/* Convolutions of stride 1 with a small square window, in fewer multiplications (Toom and Cook; Winograd; Lavin and
 * Gray, 2016). A tile of m x m results of an r x r window reads n x n inputs, where n = m + r - 1, and
 *
 *   results = collect(evaluate(weights) * spread(inputs))      weights' = collect(evaluate(results') * spread(inputs))
 *
 * where * multiplies at each of n x n points, and sums over channels on the left and over tiles on the right. So each
 * point is a matrix product. The data gradient is the first again, with the window turned round. The window's planes
 * on a third axis count as further channels. */
#pragma once

#include "ops/cpu/ahead.h"
#include "ops/cpu/packed.h"
#include "ops/product/params.h"

enum { TL_MOST_TILES = 96 }; /* of a block */

typedef struct tl_winograd {
    const tl_product_params *params;
    const tl_kernels *kernels;
    const tl_transforms *transforms;
    const tl_cpu_epilogue *epilogue;
    int points, window, side; /* n, r and m */
    /* As a forward convolution. The data gradient's source is y, and its result x. */
    int64_t source[3], result[3], pad[3];
    int64_t channels, filters; /* of the source and of the result, in one group */
    int64_t depth;             /* channels of all planes */
    int64_t down, across, tiles;
    int64_t l1_bytes, l2_bytes;

    /* The cut: blocks of tiles, which for the weights' gradient are dealt to parts, and ranges of filters and depth. */
    int64_t block_tiles, parts, filter_width, depth_width;
    double cycles; /* of the busiest thread, roughly */

    tl_keeping weights;
    int64_t shared_size, thread_size; /* floats of scratch memory */
    const float *zeros;               /* a pixel of padding */
    tl_task sparse;                   /* runs instead, if it has a `run` and enough of y is zero */
    double break_even;
} tl_winograd;

/* A tile, by the first of its results. */
typedef struct tl_corner {
    int64_t item, z, y, x;
} tl_corner;

tl_corner tl_winograd_corner(const tl_winograd *w, int64_t tile);
void tl_winograd_step(const tl_winograd *w, tl_corner *at);
/* The number of the corner's pixel in the result. */
int64_t tl_winograd_pixel(const tl_winograd *w, tl_corner at);

/* Where transformed tiles go: channel c of tile t at point p is at to[p * point_pitch + t * pitch + c]. */
typedef struct tl_spectrum {
    float *to;
    int64_t point_pitch, pitch;
    int64_t gap; /* as in tl_patch */
} tl_spectrum;

/* An odd number of cache lines, so that the points fall in different sets. */
int64_t tl_winograd_point_pitch(int64_t floats);

/* `source` and `result` point at the group's first channel. */
void tl_winograd_spread(const tl_winograd *w, const float *source, tl_range tiles, tl_range depth, tl_spectrum into);
void tl_winograd_evaluate(const tl_winograd *w, const float *result, tl_range tiles, tl_range filters,
                          tl_spectrum into);
/* Lists what those two would read that the tiles before would not. */
void tl_winograd_want_source(const tl_winograd *w, const float *source, tl_range tiles, tl_range depth,
                             tl_ahead *ahead);
void tl_winograd_want_result(const tl_winograd *w, const float *result, tl_range tiles, tl_range filters,
                             tl_ahead *ahead);

/* forward.c, which also does the data gradient, and weights.c. The first chooses the cut, and the second measures. */
void tl_winograd_cut_forward(tl_winograd *w, const tl_site *site);
void tl_winograd_measure_forward(tl_winograd *w, const tl_site *site, tl_task *task);
void tl_winograd_forward(const tl_task *task, const tl_team *team, tl_cpu_program *program, float *scratch);
void tl_winograd_cut_weights(tl_winograd *w, const tl_site *site);
void tl_winograd_measure_weights(tl_winograd *w);
void tl_winograd_weights(const tl_task *task, const tl_team *team, tl_cpu_program *program, float *scratch);
