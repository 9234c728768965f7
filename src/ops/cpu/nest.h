/* The state of matmul.c's loops, which it shares with matmul_ahead.c alone. */
#pragma once

#include "core/numbers.h"
#include "ops/cpu/ahead.h"
#include "ops/cpu/matmul.h"

typedef struct workspace {
    _Alignas(TL_CACHE_LINE) float b[TL_LAYER_DEPTH * TL_PANEL_COLUMNS];
    _Alignas(TL_CACHE_LINE) float sums[TL_BLOCK_ROWS * TL_BLOCK_COLUMNS];
    _Alignas(TL_CACHE_LINE) float a[TL_SLAB_ELEMENTS];
    uint64_t masks[TL_SLAB_ELEMENTS / TL_MOST_LANES];
    int64_t a_rows[TL_BLOCK_ROWS + TL_MOST_TILE_ROWS], c_rows[TL_BLOCK_ROWS], a_columns[TL_LAYER_DEPTH];
    tl_ahead ahead;
} workspace;

typedef struct nest {
    const tl_matmul *matmul;
    const tl_kernels *kernels;
    workspace *space;
    const tl_narrow_kernels *narrow;
    bool skips_zeros;
    int64_t layer_depth;
    bool has_slabs;
    tl_range rows, columns, slab, panel, layer;
} nest;

static inline int64_t length_of(tl_range range) {
    return range.end - range.begin;
}

static inline tl_range range_from(int64_t begin, int64_t length, int64_t end) {
    return (tl_range){begin, tl_min(begin + length, end)};
}

static inline int64_t padded_width(const nest *n, int64_t columns) {
    return (columns + n->kernels->lanes - 1) & -(int64_t)n->kernels->lanes;
}

static inline const float *packed_slice(const nest *n, int64_t column, int64_t width, int64_t k) {
    return n->matmul->packed_b + column * n->matmul->packed_depth + k * padded_width(n, width);
}

/* Lists, in the workspace, what to prefetch during this layer. */
void tl_nest_look_ahead(const nest *n);
