/* Products on the CPU: each thread takes its parts of the matrices in cpu_layout.h through the one loop nest. */
#include "core/numbers.h"
#include "core/random.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/denormals.h"
#include "ops/cpu/isa.h"
#include "ops/cpu/queue.h"
#include "ops/product/cpu_scatter.h"

#include <string.h>

typedef struct product {
    const tl_product_params *params;
    tl_product_layout layout;
    tl_split split;
    const tl_cpu_epilogue *epilogue;
    const tl_kernels *kernels;
    tl_blocking blockings[2]; /* without and with skipping zeros */
    double break_even;        /* zeros are skipped if less than this share of a is not zero */
    tl_scattering scattering;
    int64_t frame_bands; /* how many a thread scatters into its frame at once */
    /* Scratch memory, in floats: the padded x, the sums of each part of the depth, and then each thread's own. */
    int64_t padded_size, partial_pitch, partial_size, thread_size;
} product;

/* What one thread works with during one run. */
typedef struct worker {
    const product *product;
    tl_cpu_program *program;
    tl_matmul whole; /* with the first group's matrices, and no ranges */
    float *partials, *frame;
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

/* Every thread looks at the same few cache lines, and so comes to the same answer. */
static bool has_enough_zeros(const float *a, int64_t count, double break_even) {
    enum { SAMPLES = 32, SAMPLE_LENGTH = 16 };
    if (break_even <= 0 || count < SAMPLE_LENGTH)
        return false;
    int nonzeros = 0;
    for (uint32_t i = 0; i < SAMPLES; i++) {
        const float *sample =
            a + (int64_t)((double)tl_unit_interval(i * 0x9E3779B9U) * (double)(count - SAMPLE_LENGTH));
#pragma omp simd reduction(+ : nonzeros)
        for (int j = 0; j < SAMPLE_LENGTH; j++)
            nonzeros += sample[j] != 0;
    }
    return nonzeros < break_even * SAMPLES * SAMPLE_LENGTH;
}

static void pad(const product *p, const tl_team *team, const float *x, float *padded) {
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
    return matmul;
}

static bool multiply_block(const worker *w, part at, int64_t block, bool follows) {
    const product *p = w->product;
    const tl_product_layout *layout = &p->layout;
    tl_matmul matmul = matmul_of_group(w, at.group);
    matmul.rows = cut(layout->rows, 1, at.row, p->split.rows);
    matmul.columns = cut(layout->columns, TL_MOST_LANES, at.column, p->split.columns);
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
    const product *p = w->product;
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
    const product *p = w->product;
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
static void take_pieces(const worker *w, const tl_team *team, void *tickets) {
    const product *p = w->product;
    const tl_split split = p->split;
    const tl_blocking *blocking = w->whole.blocking;
    int64_t pieces =
        p->layout.scatters
            ? tl_ceil_div(tl_ceil_div(p->params->geometry.items * p->layout.bands, split.rows), p->frame_bands)
            : blocking->row_blocks * blocking->column_blocks;
    tl_queue queue = {team, tickets, p->params->groups * split.rows * split.columns * split.depth * pieces, 0};
    for (int64_t piece, last_row = -1; (piece = tl_queue_take(&queue)) >= 0;) {
        int64_t i = piece / pieces, rest = i / split.columns, row = piece / blocking->column_blocks;
        part at = {rest / split.rows / split.depth, rest % split.rows, i % split.columns,
                   rest / split.rows % split.depth};
        if (p->layout.scatters)
            scatter_frame(w, at, piece % pieces);
        else if (multiply_block(w, at, piece % pieces, row == last_row))
            last_row = row;
    }
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const product *p = task->state;
    uint64_t float_mode = tl_flush_denormals();
    tl_cpu_program program;
    tl_cpu_program_bind(&program, p->epilogue, buffers);
    float *partials = (float *)scratch + p->padded_size;
    float *own = partials + p->split.depth * p->partial_size + team->rank * p->thread_size;
    bool skips_zeros = has_enough_zeros(buffers[0], task->node->inputs[0].value->count, p->break_even);
    worker w = {p,
                &program,
                {&p->blockings[skips_zeros], .a = p->layout.a, .b = p->layout.b},
                partials,
                own + tl_matmul_scratch_bytes() / sizeof *own,
                own};
    w.whole.a.data = buffers[0];
    w.whole.b.data = buffers[1];
    if (p->layout.pads) {
        tl_matrix *x = p->params->form == TL_PRODUCT_FORWARD ? &w.whole.a : &w.whole.b;
        pad(p, team, x->data, scratch);
        x->data = scratch;
        tl_team_barrier(team);
    }
    take_pieces(&w, team, buffers[task->node->input_count + task->node->output_count]);
    if (p->split.depth > 1) {
        tl_team_barrier(team);
        add_partials(&w, team);
    }
    tl_set_float_mode(float_mode);
}

static int list_splits(const tl_site *site, tl_product_layout *layout, tl_split *splits) {
    const tl_product_params *params = site->node->params;
    if (site->real != TALUS_F32 || params->type != TALUS_F32 || !tl_product_lay_out(params, layout))
        return 0;
    return tl_product_splits(params, layout, TL_FOR_ISA(tl_kernels, site->device->isa)->lanes, site->threads, splits);
}

static int count_variants(const tl_site *site) {
    tl_product_layout layout;
    tl_split splits[TL_MOST_SPLITS];
    return list_splits(site, &layout, splits);
}

static void measure_scratch(product *p) {
    const tl_product_params *params = p->params;
    const tl_product_layout *layout = &p->layout;
    int64_t frame_size = tl_volume(layout->frame) * params->channels;
    if (layout->pads)
        p->padded_size = tl_round_up(params->geometry.items * params->groups * frame_size, TL_MOST_LANES);
    if (p->split.depth > 1) {
        p->partial_pitch = tl_round_up(layout->columns, TL_MOST_LANES);
        p->partial_size = params->groups * layout->rows * p->partial_pitch;
    }
    p->thread_size = (int64_t)(tl_matmul_scratch_bytes() / sizeof(float));
    if (layout->scatters)
        p->thread_size += tl_scatter_frame_size(&p->scattering, p->frame_bands);
}

static void choose_blocking(const tl_site *site, product *p) {
    const tl_product_layout *layout = &p->layout;
    const tl_geometry *g = &p->params->geometry;
    int64_t columns =
        tl_min(tl_round_up(tl_ceil_div(layout->columns, p->split.columns), TL_MOST_LANES), layout->columns);
    tl_extents largest = {tl_ceil_div(layout->rows, p->split.rows), columns, tl_ceil_div(layout->depth, p->split.depth),
                          columns};
    if (layout->scatters) {
        p->scattering = (tl_scattering){p->params, layout, p->params->channels / p->split.columns};
        p->frame_bands = tl_min(tl_max(TL_BLOCK_ROWS / tl_volume(g->output), 1), tl_ceil_div(g->items, p->split.rows));
        largest = tl_scatter_extents(&p->scattering, p->frame_bands);
    }
    for (int skips_zeros = 0; skips_zeros < 2; skips_zeros++)
        p->blockings[skips_zeros] = tl_blocking_for(p->kernels, (int64_t)site->device->l1_bytes, largest, skips_zeros,
                                                    site->threads > 1 && !layout->scatters);
    p->break_even = tl_break_even(p->kernels, largest);
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    product *p = tl_arena_alloc(site->arena, 1, sizeof *p);
    if (!p)
        return tl_out_of_memory();
    tl_split splits[TL_MOST_SPLITS];
    if (list_splits(site, &p->layout, splits) <= variant || variant < 0)
        return tl_fail(TALUS_INTERNAL, "this product has no variant %d on the CPU", variant);
    p->params = site->node->params;
    p->split = splits[variant];
    p->epilogue = tl_cpu_epilogue_prepare(site);
    p->kernels = TL_FOR_ISA(tl_kernels, site->device->isa);
    choose_blocking(site, p);
    measure_scratch(p);
    task->label = tl_arena_format(site->arena, "matmul %lldx%lldx%lld in %lldx%lldx%lld parts",
                                  (long long)p->layout.rows, (long long)p->layout.columns, (long long)p->layout.depth,
                                  (long long)p->split.rows, (long long)p->split.columns, (long long)p->split.depth);
    task->scratch_bytes =
        (size_t)(p->padded_size + p->split.depth * p->partial_size + site->threads * p->thread_size) * sizeof(float);
    task->ticket_count = tl_queue_tickets(site->threads);
    task->run = run;
    task->state = p;
    return p->epilogue && task->label ? TALUS_OK : tl_out_of_memory();
}

const tl_candidate tl_product_cpu = {"matmul", TL_CPU, count_variants, prepare};
