/* How a matrix product is cut up for the caches. docs/cpu.md names the pieces. */
#pragma once

#include "device/device.h"
#include "ops/cpu/narrow.h"

enum {
    TL_BLOCK_ROWS = 264,    /* b is packed again for each block of so many rows */
    TL_BLOCK_COLUMNS = 512, /* when there are several slabs; else sums last for one panel only */
    TL_SLAB_ELEMENTS = 72 * 1024,
    TL_PANEL_COLUMNS = 128,
    TL_LAYER_DEPTH = 256,
    TL_SPARSE_LAYER_DEPTH = 64, /* the bits of a mask */
    TL_ROW_MULTIPLE = 24        /* of the height of every tile */
};

/* The largest part of a product that one thread starts on. */
typedef struct tl_extents {
    int64_t rows, columns, depth;
    int64_t run; /* no panel may cross a multiple of so many columns */
} tl_extents;

typedef struct tl_blocking {
    const tl_kernels *kernels;
    bool skips_zeros;      /* of a */
    int64_t height, width; /* of a block */
    int64_t row_blocks, column_blocks;
    int64_t slab_depth, layer_depth;
    int64_t packed_panel;            /* if b is packed beforehand, the width of a panel; else 0 */
    const tl_narrow_kernels *narrow; /* if not NULL, both operands are packed as bf16 */
    bool packs_a;                    /* a is transposed, and each layer of it is copied first */
    bool streams_a, streams_b;       /* the next slab of a, and the next layer of a packed b, are worth prefetching */
} tl_blocking;

/* If `is_shared`, blocks are made small enough for other threads to take some over. */
tl_blocking tl_blocking_for(const tl_kernels *kernels, int64_t l1_bytes, tl_extents part, bool skips_zeros,
                            bool is_shared);

/* For a b that is packed beforehand. Parts must start at multiples of tl_packed_unit columns. */
tl_blocking tl_blocking_for_packed_b(const tl_kernels *kernels, const tl_device *device, tl_extents part,
                                     bool is_shared);
int64_t tl_packed_unit(const tl_kernels *kernels);
/* For a long sum over a transposed a: the gradient of weights that many pixels share. */
tl_blocking tl_blocking_for_packing_a(const tl_kernels *kernels, const tl_device *device, tl_extents part);

tl_blocking tl_blocking_for_narrow(const tl_kernels *kernels, const tl_narrow_kernels *narrow, tl_extents part);

/* The depth of even layers, such that one tile's width of b stays in L1. */
int64_t tl_resident_depth(const tl_kernels *kernels, int64_t l1_bytes, int64_t depth);

/* The width of the next panel, of the columns that are left; and of the next part of a panel that one kernel takes. */
int64_t tl_panel_width(const tl_blocking *blocking, int64_t left);
int64_t tl_slice_width(const tl_blocking *blocking, int64_t left);

/* Skipping zeros pays when less than this share of a is not zero. */
double tl_break_even(const tl_kernels *kernels, tl_extents part);
/* Judges by the same few cache lines each time, so that all threads come to one answer. */
bool tl_has_enough_zeros(const float *a, int64_t count, double break_even);
