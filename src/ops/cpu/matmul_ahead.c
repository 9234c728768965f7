/* What the loop nest prefetches while it multiplies a layer. */
#include "ops/cpu/nest.h"

enum { FETCHING_COLUMNS = 512 };

/* The part of `whole` that goes with `part` of `of`. */
static tl_range in_proportion(tl_range whole, tl_range part, tl_range of) {
    uint32_t length = (uint32_t)length_of(whole),
             total = (uint32_t)length_of(of); /* all are within one block and slab */
    return (tl_range){whole.begin + length * (uint32_t)(part.begin - of.begin) / total,
                      whole.begin + length * (uint32_t)(part.end - of.begin) / total};
}

/* Each layer of the last slab fetches its share of what the panel's epilogue will touch. */
static void want_epilogue(const nest *n) {
    const tl_matmul *m = n->matmul;
    if (!m->program || n->slab.end != m->depth.end)
        return;
    tl_range rows = in_proportion(n->rows, n->layer, n->slab);
    tl_ahead_add_epilogue(
        &n->space->ahead, m->program,
        (tl_tile){m->first + rows.begin * m->pitch + n->panel.begin, m->pitch, length_of(rows), length_of(n->panel)});
}

static void want_next_layer(const nest *n) {
    const tl_matmul *m = n->matmul;
    tl_range panel = n->panel, layer = range_from(n->layer.end, n->layer_depth, n->slab.end);
    if (n->layer.end == n->slab.end) {
        bool slab_ends = n->panel.end == n->columns.end, block_ends = slab_ends && n->slab.end == m->depth.end;
        int64_t k = block_ends ? m->depth.begin : slab_ends ? n->slab.end : n->slab.begin;
        int64_t column = slab_ends && !block_ends ? n->columns.begin : panel.end;
        panel = range_from(column == m->columns.end && m->packed_b ? m->columns.begin : column, length_of(panel),
                           m->columns.end);
        layer = range_from(k, n->layer_depth, m->depth.end);
    }
    if (!m->packed_b) {
        if (m->blocking->streams_a || m->b.rows.axis_count == 1)
            tl_ahead_add_block(&n->space->ahead, &m->b, layer, panel);
        return;
    }
    for (int64_t column = panel.begin, width; m->blocking->streams_b && column < panel.end; column += width) {
        width = tl_min(tl_tile_width(n->kernels), panel.end - column);
        tl_ahead_add(&n->space->ahead, packed_slice(n, column, width, layer.begin), 0, 1,
                     length_of(layer) * padded_width(n, width) * (int64_t)sizeof(float));
    }
}

/* The last panels fetch the part of a that comes after this one. */
static void want_next_slab(const nest *n) {
    const tl_matmul *m = n->matmul;
    tl_range last = {tl_max(n->columns.begin, n->columns.end - FETCHING_COLUMNS), n->columns.end};
    bool block_ends = n->slab.end == m->depth.end;
    if (!m->blocking->streams_a || n->panel.begin < last.begin || (block_ends && n->columns.end < m->columns.end))
        return;
    tl_range rows = block_ends ? range_from(n->rows.end, m->blocking->height, m->rows.end) : n->rows;
    tl_range slab = range_from(block_ends ? m->depth.begin : n->slab.end, m->blocking->slab_depth, m->depth.end);
    tl_range *slower = tl_matrix_is_transposed(&m->a) ? &slab : &rows;
    *slower = in_proportion(in_proportion(*slower, n->panel, last), n->layer, n->slab);
    tl_ahead_add_block(&n->space->ahead, &m->a, rows, slab);
}

void tl_nest_look_ahead(const nest *n) {
    tl_ahead_clear(&n->space->ahead);
    want_epilogue(n);
    want_next_layer(n);
    want_next_slab(n);
}
