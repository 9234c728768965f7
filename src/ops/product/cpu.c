/* Products on the CPU: each thread takes its parts of the matrices in cpu_layout.h through the one loop nest. */
#include "core/numbers.h"

#include "ops/cpu/denormals.h"
#include "ops/cpu/queue.h"
#include "ops/cpu/sums.h"
#include "ops/product/cpu_product.h"

#include <string.h>

/* What one thread works with during one run. */
typedef struct worker {
    const tl_cpu_product *product;
    tl_cpu_program *program;
    tl_matmul whole; /* with the first group's matrices, and no ranges */
    float *sums, *partials, *frame;
    void *scratch;
} worker;

/* Which part of each dimension. */
typedef struct part {
    int64_t group, row, column, depth;
} part;

/* Part `index` of `length` things, cut at multiples of `unit`. */
static tl_range cut(int64_t length, int64_t unit, int64_t index, int64_t parts) {
    int64_t units = tl_ceil_div(length, unit);
    return (tl_range){units * index / parts * unit, tl_min(units * (index + 1) / parts * unit, length)};
}

static void pad(const tl_cpu_product *p, const tl_team *team, const float *x, float *padded) {
    const tl_geometry *g = &p->params->geometry;
    const int64_t *frame = p->layout.frame;
    int64_t pitch = p->params->groups * p->params->channels;
    int64_t line = frame[2] * pitch, before = g->pad[2] * pitch, inside = g->input[2] * pitch;
    tl_range lines = tl_team_share(team, g->items * frame[0] * frame[1]);
    for (int64_t i = lines.begin; i < lines.end; i++) {
        int64_t item = i / frame[1] / frame[0], z = i / frame[1] % frame[0] - g->pad[0], y = i % frame[1] - g->pad[1];
        float *to = padded + i * line;
        if (z < 0 || z >= g->input[0] || y < 0 || y >= g->input[1]) {
            memset(to, 0, (size_t)line * sizeof *to);
            continue;
        }
        memset(to, 0, (size_t)before * sizeof *to);
        memcpy(to + before, x + ((item * g->input[0] + z) * g->input[1] + y) * inside, (size_t)inside * sizeof *to);
        memset(to + before + inside, 0, (size_t)(line - before - inside) * sizeof *to);
    }
}

static tl_matmul matmul_of_group(const worker *w, int64_t group) {
    tl_matmul matmul = w->whole;
    matmul.a.data += group * w->product->layout.a_group_step;
    matmul.b.data += group * w->product->layout.b_group_step;
    if (matmul.packed_b)
        matmul.packed_b += group * tl_packed_size(w->product->layout.depth, w->product->layout.columns);
    return matmul;
}

static bool multiply_block(const worker *w, part at, int64_t block, bool follows) {
    const tl_cpu_product *p = w->product;
    const tl_product_layout *layout = &p->layout;
    tl_matmul matmul = matmul_of_group(w, at.group);
    matmul.rows = cut(layout->rows, 1, at.row, p->split.rows);
    matmul.columns = cut(layout->columns, layout->column_unit, at.column, p->split.columns);
    matmul.depth = cut(layout->depth, 1, at.depth, p->split.depth);
    if (p->split.depth == 1) {
        matmul.program = w->program;
        matmul.first = at.group * layout->c_group_step;
        matmul.pitch = layout->c_pitch;
    } else {
        float *sums = w->partials + at.depth * p->partial_size + at.group * layout->rows * p->partial_pitch;
        matmul.sums =
            (tl_matrix){sums, tl_walk_straight(layout->rows, p->partial_pitch), tl_walk_straight(layout->columns, 1)};
    }
    return tl_matmul_block(&matmul, block, follows, w->scratch);
}

static void add_partials(const worker *w, const tl_team *team) {
    enum { PIECE = 512 };
    const tl_cpu_product *p = w->product;
    const tl_product_layout *layout = &p->layout;
    int64_t pieces = tl_ceil_div(layout->columns, PIECE);
    tl_range share = tl_team_share(team, p->params->groups * layout->rows * pieces);
    for (int64_t i = share.begin; i < share.end; i++) {
        int64_t row = i / pieces, column = i % pieces * PIECE, count = tl_min(PIECE, layout->columns - column);
        p->kernels->sum_rows(w->scratch, w->partials + row * p->partial_pitch + column, p->partial_size, p->split.depth,
                             tl_round_up(count, TL_MOST_LANES));
        int64_t first = row / layout->rows * layout->c_group_step + row % layout->rows * layout->c_pitch + column;
        tl_cpu_program_run(w->program, (tl_tile){first, count, 1, count}, w->scratch, count);
    }
}

static void scatter_frame(const worker *w, part at, int64_t number) {
    const tl_cpu_product *p = w->product;
    tl_range all = cut(p->params->geometry.items * p->layout.bands, 1, at.row, p->split.rows);
    int64_t first = all.begin + number * p->frame_bands;
    if (first < all.end)
        tl_scatter(&p->scattering, &(tl_scatter_job){matmul_of_group(w, at.group),
                                                     {first, tl_min(first + p->frame_bands, all.end)},
                                                     at.group,
                                                     at.column * p->scattering.channels,
                                                     w->program,
                                                     w->frame,
                                                     w->scratch});
}

/* A piece of work is a block of a part, or if the product scatters, a frame's worth of its bands. */
static int64_t pieces_of_part(const tl_cpu_product *p, const tl_blocking *blocking) {
    if (!p->layout.scatters)
        return blocking->row_blocks * blocking->column_blocks;
    return tl_ceil_div(tl_ceil_div(p->params->geometry.items * p->layout.bands, p->split.rows), p->frame_bands);
}

int64_t tl_cpu_product_pieces(const tl_cpu_product *p, const tl_blocking *blocking) {
    return p->params->groups * p->split.rows * p->split.columns * p->split.depth * pieces_of_part(p, blocking);
}

static void take_pieces(const worker *w, const tl_team *team, void *tickets) {
    const tl_cpu_product *p = w->product;
    const tl_split split = p->split;
    const tl_blocking *blocking = w->whole.blocking;
    int64_t pieces = pieces_of_part(p, blocking);
    tl_queue queue = {team, tickets, tl_cpu_product_pieces(p, blocking), 0};
    for (int64_t piece, last_row = -1; (piece = tl_queue_take(&queue)) >= 0;) {
        int64_t i = piece / pieces, rest = i / split.columns, row = piece / blocking->column_blocks;
        part at = {rest / split.rows / split.depth, rest % split.rows, i % split.columns,
                   rest / split.rows % split.depth};
        tl_sums_begin(w->program, w->sums, piece);
        if (p->layout.scatters)
            scatter_frame(w, at, piece % pieces);
        else if (multiply_block(w, at, piece % pieces, row == last_row))
            last_row = row;
    }
}

static void pack_b(worker *w, const tl_team *team, void *tickets, float *scratch) {
    const tl_cpu_product *p = w->product;
    const tl_product_layout *layout = &p->layout;
    float *packed;
    if (tl_kept_find(&p->packed, tickets, scratch, &packed)) {
        for (int64_t group = 0; group < p->params->groups; group++) {
            tl_matrix b = matmul_of_group(w, group).b;
            tl_pack_slices(p->kernels, team, &b, layout->depth, layout->columns,
                           packed + group * tl_packed_size(layout->depth, layout->columns));
        }
        tl_kept_filled(&p->packed, team, tickets);
    }
    w->whole.packed_b = packed;
    w->whole.packed_depth = layout->depth;
}

void tl_cpu_product_run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const tl_cpu_product *p = task->state;
    uint64_t float_mode = tl_flush_denormals();
    tl_cpu_program program;
    tl_cpu_program_bind(&program, p->epilogue, buffers);
    void *tickets = buffers[task->node->input_count + task->node->output_count];
    float *padded = (float *)scratch + p->packed_size, *sums = padded + p->padded_size, *partials = sums + p->sums_size;
    float *own = partials + p->split.depth * p->partial_size + team->rank * p->thread_size;
    bool skips_zeros = tl_has_enough_zeros(buffers[0], task->node->inputs[0].value->count, p->break_even);
    worker w = {p,    &program, {&p->blockings[skips_zeros], .a = p->layout.a, .b = p->layout.b},
                sums, partials, own + tl_matmul_scratch_bytes() / sizeof *own,
                own};
    w.whole.a.data = buffers[0];
    w.whole.b.data = buffers[1];
    if (w.whole.blocking->packed_panel)
        pack_b(&w, team, tickets, scratch);
    if (p->layout.pads) {
        tl_matrix *x = p->params->form == TL_PRODUCT_FORWARD ? &w.whole.a : &w.whole.b;
        pad(p, team, x->data, padded);
        x->data = padded;
        tl_team_barrier(team);
    }
    const tl_narrow_kernels *narrow = w.whole.blocking->narrow;
    if (narrow && narrow->begin)
        narrow->begin();
    take_pieces(&w, team, tickets);
    if (narrow && narrow->end)
        narrow->end();
    if (p->split.depth > 1) {
        tl_team_barrier(team);
        add_partials(&w, team);
    }
    tl_sums_finish(&program, team, sums, tl_cpu_product_pieces(p, w.whole.blocking));
    tl_set_float_mode(float_mode);
}
