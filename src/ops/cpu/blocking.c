#include "ops/cpu/blocking.h"

#include "core/numbers.h"
#include "core/random.h"

enum { BLOCKS_TO_SHARE = 4 };

/* The length of the first of the fewest, and most even, pieces of at most `most`, which is a multiple of `unit`. */
static int64_t even_piece(int64_t length, int64_t most, int64_t unit) {
    return length <= most ? length : tl_round_up(tl_ceil_div(length, tl_ceil_div(length, most)), unit);
}

int64_t tl_packed_unit(const tl_kernels *kernels) {
    int64_t unit = tl_tile_width(kernels);
    while (unit % TL_MOST_LANES != 0)
        unit += tl_tile_width(kernels);
    return unit;
}

int64_t tl_panel_width(const tl_blocking *blocking, int64_t left) {
    const tl_kernels *kernels = blocking->kernels;
    if (blocking->packed_panel)
        return tl_min(left, blocking->packed_panel);
    int64_t unit = blocking->skips_zeros ? TL_MOST_LANES : tl_tile_width(kernels);
    return even_piece(left, kernels->panel_vectors * kernels->lanes / unit * unit, unit);
}

int64_t tl_slice_width(const tl_blocking *blocking, int64_t left) {
    if (blocking->packed_panel)
        return tl_min(left, tl_tile_width(blocking->kernels));
    return blocking->skips_zeros ? left : even_piece(left, tl_tile_width(blocking->kernels), blocking->kernels->lanes);
}

/* As deep as lets the b of one kernel call stay in L1. */
static int64_t layer_depth(const tl_blocking *blocking, int64_t l1_bytes, tl_extents part) {
    int64_t width = tl_slice_width(blocking, tl_panel_width(blocking, tl_min(part.run, part.columns)));
    int64_t fitting = l1_bytes / (tl_round_up(width, blocking->kernels->lanes) * (int64_t)sizeof(float));
    int64_t limit = blocking->skips_zeros ? TL_SPARSE_LAYER_DEPTH : TL_LAYER_DEPTH;
    if (part.depth <= tl_min(fitting, limit))
        return part.depth;
    /* Sums pass through L1 much more often when zeros are skipped, and need room. */
    if (blocking->skips_zeros)
        fitting = fitting * 3 / 4;
    return even_piece(part.depth, tl_min(tl_max(fitting / TL_MOST_LANES, 1) * TL_MOST_LANES, limit), TL_MOST_LANES);
}

/* Each further block of columns reads a again, so a must be in L2, and be packed only once if at all. */
static int64_t width_to_share(const tl_blocking *blocking, tl_extents part) {
    if (blocking->row_blocks >= BLOCKS_TO_SHARE || part.depth > (blocking->skips_zeros ? 1 : 2) * blocking->slab_depth)
        return part.columns;
    if (blocking->skips_zeros)
        return tl_panel_width(blocking, part.columns);
    int64_t blocks = tl_ceil_div(BLOCKS_TO_SHARE, blocking->row_blocks);
    return tl_round_up(tl_ceil_div(part.columns, blocks), tl_tile_width(blocking->kernels));
}

tl_blocking tl_blocking_for(const tl_kernels *kernels, int64_t l1_bytes, tl_extents part, bool skips_zeros,
                            bool is_shared) {
    tl_blocking made = {kernels, skips_zeros, .height = even_piece(part.rows, TL_BLOCK_ROWS, TL_ROW_MULTIPLE)};
    made.row_blocks = tl_ceil_div(part.rows, made.height);
    made.layer_depth = layer_depth(&made, l1_bytes, part);
    made.slab_depth =
        TL_SLAB_ELEMENTS / (made.height * tl_round_up(made.layer_depth, TL_MOST_LANES)) * made.layer_depth;
    made.width = is_shared ? width_to_share(&made, part) : part.columns;
    if (part.depth > made.slab_depth)
        made.width = even_piece(made.width, TL_BLOCK_COLUMNS, TL_MOST_LANES);
    made.column_blocks = tl_ceil_div(part.columns, made.width);
    return made;
}

static tl_blocking count_blocks(tl_blocking made, tl_extents part) {
    made.row_blocks = tl_ceil_div(part.rows, made.height);
    made.column_blocks = tl_ceil_div(part.columns, made.width);
    return made;
}

/* Leaves a quarter of L1 to a and c. */
int64_t tl_resident_depth(const tl_kernels *kernels, int64_t l1_bytes, int64_t depth) {
    int64_t fitting = l1_bytes * 3 / 4 / (tl_tile_width(kernels) * (int64_t)sizeof(float));
    return depth <= tl_min(fitting * 4 / 3, TL_LAYER_DEPTH)
               ? depth
               : even_piece(depth, tl_min(tl_max(fitting / 8, 1) * 8, TL_LAYER_DEPTH), 8);
}

/* Another block costs no packing, so a block has few rows and, unless that is very long, all the depth. */
tl_blocking tl_blocking_for_packed_b(const tl_kernels *kernels, const tl_device *device, tl_extents part,
                                     bool is_shared) {
    enum { FEWEST_ROWS = 72, DEEPEST_SLAB = 4608 };
    int64_t unit = tl_packed_unit(kernels), l2_floats = (int64_t)(device->l2_bytes / sizeof(float));
    tl_blocking made = {kernels, .packed_panel = TL_PANEL_COLUMNS / unit * unit, .width = part.columns};
    made.layer_depth = tl_resident_depth(kernels, (int64_t)device->l1_bytes, part.depth);
    made.slab_depth = even_piece(part.depth, DEEPEST_SLAB / made.layer_depth * made.layer_depth, made.layer_depth);
    int64_t fitting = l2_floats / 5 / made.slab_depth / TL_ROW_MULTIPLE * TL_ROW_MULTIPLE;
    made.height = even_piece(part.rows, tl_min(tl_max(fitting, FEWEST_ROWS), TL_BLOCK_ROWS), TL_ROW_MULTIPLE);
    int64_t row_blocks = tl_ceil_div(part.rows, made.height);
    if (is_shared && row_blocks < BLOCKS_TO_SHARE)
        made.width = tl_round_up(tl_ceil_div(part.columns * row_blocks, BLOCKS_TO_SHARE), made.packed_panel);
    if (part.depth > made.slab_depth)
        made.width = tl_min(made.width, TL_BLOCK_COLUMNS / made.packed_panel * made.packed_panel);
    made.streams_b = part.rows <= TL_BLOCK_ROWS || part.depth * part.columns > l2_floats / 8;
    return count_blocks(made, part);
}

/* Both operands pass through once for each block, whose sums stay in L2. */
tl_blocking tl_blocking_for_packing_a(const tl_kernels *kernels, const tl_device *device, tl_extents part) {
    tl_blocking made = {kernels, .packs_a = true, .streams_a = true,
                        .height = even_piece(part.rows, TL_BLOCK_ROWS, TL_ROW_MULTIPLE)};
    int64_t fitting = (int64_t)(device->l2_bytes / sizeof(float)) / 3 / made.height / TL_MOST_LANES * TL_MOST_LANES;
    int64_t unit = tl_packed_unit(kernels);
    made.width = even_piece(part.columns, tl_min(tl_max(fitting, 4 * unit), TL_BLOCK_COLUMNS) / unit * unit, unit);
    made.slab_depth = made.layer_depth = tl_resident_depth(kernels, (int64_t)device->l1_bytes, part.depth);
    return count_blocks(made, part);
}

/* Packing costs as much as multiplying here, so blocks are as large as may be. A slab is one layer. */
tl_blocking tl_blocking_for_narrow(const tl_kernels *kernels, const tl_narrow_kernels *narrow, tl_extents part) {
    tl_blocking made = {kernels, .narrow = narrow, .streams_a = true, .width = part.columns};
    made.height = even_piece(part.rows, TL_BLOCK_ROWS / TL_NARROW_STEP * TL_NARROW_STEP, TL_NARROW_STEP);
    made.slab_depth = made.layer_depth = even_piece(part.depth, TL_LAYER_DEPTH, TL_NARROW_STEP);
    if (part.depth > made.slab_depth)
        made.width = even_piece(made.width, TL_BLOCK_COLUMNS, TL_MOST_LANES);
    return count_blocks(made, part);
}

/* In cycles for each element of a, on a core that does two loads and two multiply-adds in one, with a latency of 4. */
double tl_break_even(const tl_kernels *kernels, tl_extents part) {
    int64_t vectors = tl_ceil_div(tl_min(part.run, part.columns), kernels->lanes);
    int64_t panels = tl_ceil_div(vectors, kernels->panel_vectors);
    double runs = (double)tl_ceil_div(part.columns, part.run), packing = 8.0 / kernels->lanes;
    double dense = runs * 0.55 * (double)vectors;
    double if_all_zero = packing + runs * 0.6 * (double)panels;
    double per_nonzero = runs * 0.6 * (double)tl_max(vectors + 2 * panels, 8 * panels);
    return (dense - if_all_zero) / per_nonzero;
}

bool tl_has_enough_zeros(const float *a, int64_t count, double break_even) {
    enum { SAMPLES = 32, SAMPLE_LENGTH = 16 };
    if (break_even <= 0 || count < SAMPLE_LENGTH)
        return false;
    int nonzeros = 0;
    for (uint32_t i = 0; i < SAMPLES; i++) {
        const float *sample =
            a + (int64_t)((double)talus_unit_interval(i * 0x9E3779B9U) * (double)(count - SAMPLE_LENGTH));
#pragma omp simd reduction(+ : nonzeros)
        for (int j = 0; j < SAMPLE_LENGTH; j++)
            nonzeros += sample[j] != 0;
    }
    return nonzeros < break_even * SAMPLES * SAMPLE_LENGTH;
}
