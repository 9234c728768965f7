/* From the outside in: blocks of rows and columns, whose sums fit in L2; slabs of the depth, for which a is packed if
 * its zeros are skipped; panels of columns; layers of the slab, for which b is packed; and strips of rows, which go
 * through the epilogue as soon as their last layer is added. */
#include "ops/cpu/matmul.h"

#include "core/numbers.h"
#include "ops/cpu/nest.h"
#include "ops/cpu/packed.h"

enum { STRIP_ELEMENTS = 1024, NARROWEST_TILE = 8 };

/* Sums that are added in place must be consecutive along a panel. */
static tl_range panel_from(const nest *n, int64_t column) {
    int64_t left = n->columns.end - column;
    if (!n->matmul->program)
        left = tl_min(left, tl_walk_run_length(&n->matmul->sums.columns, column));
    return (tl_range){column, column + tl_panel_width(n->matmul->blocking, left)};
}

/* The part of a panel that one kernel call covers, and its packed layer of b. */
typedef struct slice {
    int64_t column, width; /* within the panel */
    const float *b;
    void (*multiply)(const tl_strip *strip);
} slice;

static slice pack_slice(const nest *n, int64_t column, int64_t width) {
    const tl_kernels *kernels = n->kernels;
    tl_range columns = {n->panel.begin + column, n->panel.begin + column + width};
    int64_t index = (width - 1) / kernels->lanes;
    if (n->matmul->packed_b)
        return (slice){column, width, packed_slice(n, columns.begin, width, n->layer.begin), kernels->multiply[index]};
    if (n->narrow) {
        float *b = n->space->b + column * tl_narrow_words(length_of(n->layer));
        tl_pack_narrow(n->narrow, kernels, true, b, &n->matmul->b, n->layer, columns);
        return (slice){column, width, b, n->narrow->multiply[index]};
    }
    float *b = n->space->b + column * length_of(n->layer);
    tl_pack_block(kernels, b, &n->matmul->b, n->layer, columns);
    return (slice){column, width, b, n->skips_zeros ? kernels->multiply_nonzeros[index] : kernels->multiply[index]};
}

static int pack_layer(const nest *n, slice *slices) {
    int count = 0;
    for (int64_t column = 0; column < length_of(n->panel); column += slices[count++].width)
        slices[count] = pack_slice(n, column, tl_slice_width(n->matmul->blocking, length_of(n->panel) - column));
    return count;
}

/* The layer's place among those of a that are packed. */
static int64_t layer_number(const nest *n) {
    return (n->layer.begin - n->slab.begin) / n->layer_depth;
}

static float *packed_a(const nest *n) {
    return n->space->a + layer_number(n) * length_of(n->rows) * tl_round_up(n->layer_depth, TL_MOST_LANES);
}

static uint64_t *masks_of_a(const nest *n) {
    return n->space->masks + layer_number(n) * length_of(n->rows);
}

/* All that the layer's strips have in common. */
static tl_strip describe_layer(const nest *n) {
    const tl_matmul *m = n->matmul;
    tl_strip strip = {.depth = length_of(n->layer), .adds = m->accumulates || n->layer.begin > m->depth.begin};
    if (n->narrow) {
        strip.a_pitch = tl_narrow_words(strip.depth);
    } else if (n->skips_zeros) {
        strip.a_pitch = padded_width(n, strip.depth);
        /* Zero times infinity is NaN, which must show. */
        if (!n->kernels->are_finite(n->space->b, strip.depth * padded_width(n, length_of(n->panel))))
            strip.forced = UINT64_MAX >> (TL_SPARSE_LAYER_DEPTH - strip.depth);
    } else if (m->blocking->packs_a) {
        strip.a = n->space->a;
        strip.a_columns = n->space->a_columns;
    } else {
        tl_walk_offsets(&m->a.columns, n->layer.begin, strip.depth, n->space->a_columns);
        strip.a = m->a.data;
        strip.a_columns = n->space->a_columns;
    }
    return strip;
}

static float *sums_of_panel(const nest *n) {
    const tl_matmul *m = n->matmul;
    if (!m->program)
        return m->sums.data + tl_walk_offset(&m->sums.columns, n->panel.begin);
    return n->space->sums + (n->has_slabs ? (n->panel.begin - n->columns.begin) * length_of(n->rows) : 0);
}

static void multiply_layer(nest *n) {
    const tl_matmul *m = n->matmul;
    slice slices[TL_PANEL_COLUMNS / NARROWEST_TILE];
    int slice_count = pack_layer(n, slices);
    tl_nest_look_ahead(n);

    tl_strip strip = describe_layer(n);
    int64_t rows = length_of(n->rows), pitch = padded_width(n, length_of(n->panel)), lanes = n->kernels->lanes;
    bool finishes = m->program && n->layer.end == m->depth.end;
    int64_t height = !finishes ? rows
                               : tl_round_up(STRIP_ELEMENTS / pitch, n->skips_zeros ? 1
                                                                     : n->narrow    ? TL_NARROW_STEP
                                                                                    : TL_ROW_MULTIPLE);
    int64_t calls = tl_ceil_div(rows, height) * slice_count;
    strip.hurries = (m->blocking->streams_a || m->packed_b) &&
                    tl_ahead_is_pressing(&n->space->ahead, n->kernels, rows * pitch * strip.depth);
    float *sums = sums_of_panel(n);
    const float *a = packed_a(n);
    const uint64_t *masks = masks_of_a(n);
    for (int64_t row = 0; row < rows; row += height) {
        int64_t place = finishes && !strip.adds ? 0 : row; /* sums that need not be kept reuse one strip of L1 */
        strip.rows = tl_min(height, rows - row);
        strip.a_rows = n->space->a_rows + row;
        strip.c_rows = n->space->c_rows + place;
        if (n->skips_zeros || n->narrow) {
            strip.a = a + row * strip.a_pitch;
            strip.masks = masks + row;
        }
        for (const slice *s = slices; s < slices + slice_count; s++) {
            strip.b = s->b;
            strip.c = sums + s->column;
            strip.last_lanes = (int)((s->width - 1) & (lanes - 1)) + 1;
            tl_ahead_share(&n->space->ahead, calls--, &strip);
            s->multiply(&strip);
        }
        if (finishes) {
            int64_t first = m->first + (n->rows.begin + row) * m->pitch + n->panel.begin;
            tl_cpu_program_run(m->program, (tl_tile){first, m->pitch, strip.rows, length_of(n->panel)},
                               sums + place * pitch, pitch);
        }
    }
}

static bool next_layer(nest *n) {
    n->layer = range_from(n->layer.end, n->layer_depth, n->slab.end);
    return n->layer.begin < n->slab.end;
}

static void pack_slab(nest *n) {
    for (n->layer.end = n->slab.begin; next_layer(n);) {
        tl_pack_block(n->kernels, packed_a(n), &n->matmul->a, n->rows, n->layer);
        n->kernels->mark_nonzeros(masks_of_a(n), packed_a(n), padded_width(n, length_of(n->layer)), length_of(n->rows));
    }
}

/* The slab is one layer. Each cache line's worth of rows is packed apart, so that a tile reads lines in order. */
static void pack_transposed_a(const nest *n) {
    const tl_matrix *a = &n->matmul->a;
    workspace *space = n->space;
    int64_t rows = length_of(n->rows), depth = length_of(n->slab);
    tl_walk_offsets(&a->columns, n->slab.begin, depth, space->a_columns);
    for (int64_t row = 0; row < rows; row += TL_MOST_LANES)
        n->kernels->pack(space->a + row * n->layer_depth, TL_MOST_LANES, a->data, space->a_columns, depth,
                         &(tl_run){n->rows.begin + row, tl_min(TL_MOST_LANES, rows - row)}, 1);
    for (int64_t k = 0; k < depth; k++)
        space->a_columns[k] = k * TL_MOST_LANES;
}

static void multiply_slab(nest *n) {
    for (int64_t column = n->columns.begin; column < n->columns.end; column = n->panel.end) {
        n->panel = panel_from(n, column);
        int64_t rows = n->matmul->program ? length_of(n->rows) : 0, pitch = padded_width(n, length_of(n->panel));
        for (int64_t row = 0; row < rows; row++)
            n->space->c_rows[row] = row * pitch;
        for (n->layer.end = n->slab.begin; next_layer(n);)
            multiply_layer(n);
    }
}

static void locate_rows(const nest *n) {
    const tl_matmul *m = n->matmul;
    int64_t rows = length_of(n->rows);
    tl_walk packed = {2, {TL_BLOCK_ROWS, TL_MOST_LANES}, {n->layer_depth * TL_MOST_LANES, 1}};
    tl_walk_offsets(m->blocking->packs_a ? &packed : &m->a.rows, m->blocking->packs_a ? 0 : n->rows.begin, rows,
                    n->space->a_rows);
    for (int i = 0; i < TL_MOST_TILE_ROWS; i++)
        n->space->a_rows[rows + i] = n->space->a_rows[rows - 1];
    if (!m->program)
        tl_walk_offsets(&m->sums.rows, n->rows.begin, rows, n->space->c_rows);
}

bool tl_matmul_block(const tl_matmul *matmul, int64_t block, bool follows, void *scratch) {
    const tl_blocking *blocking = matmul->blocking;
    int64_t row = matmul->rows.begin + block / blocking->column_blocks * blocking->height;
    int64_t column = matmul->columns.begin + block % blocking->column_blocks * blocking->width;
    nest n = {matmul,
              blocking->kernels,
              scratch,
              blocking->narrow,
              blocking->skips_zeros,
              blocking->layer_depth,
              .has_slabs = length_of(matmul->depth) > blocking->slab_depth,
              .rows = range_from(row, blocking->height, matmul->rows.end),
              .columns = range_from(column, blocking->width, matmul->columns.end)};
    if (length_of(n.rows) <= 0 || length_of(n.columns) <= 0)
        return false;
    locate_rows(&n);
    for (int64_t k = matmul->depth.begin; k < matmul->depth.end; k += blocking->slab_depth) {
        n.slab = range_from(k, blocking->slab_depth, matmul->depth.end);
        if (n.skips_zeros && (n.has_slabs || !follows))
            pack_slab(&n);
        if (n.narrow)
            tl_pack_narrow(n.narrow, n.kernels, false, n.space->a, &matmul->a, n.rows, n.slab);
        if (blocking->packs_a)
            pack_transposed_a(&n);
        multiply_slab(&n);
    }
    return true;
}

size_t tl_matmul_scratch_bytes(void) {
    return sizeof(workspace);
}
