/* An LSTM on the CPU. Threads divide the units, so that each one's packed weights stay in its own cache from step to
 * step, and the items too if there are threads to spare. They meet once a step, to pass on what they made. */
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/denormals.h"
#include "ops/cpu/isa.h"
#include "ops/cpu/kernels.h"
#include "ops/cpu/program.h"
#include "ops/lstm/cell.kernel.h"

#include <string.h>

enum { MOST_BLOCK = 64, MOST_ROWS = 72, LAYER_DEPTH = 128, LINES_OF_A_ROW = 11 };

typedef struct recurrence {
    const tl_lstm_params *params;
    const tl_kernels *kernels;
    const tl_routines *routines;
    int64_t depth, gates; /* of the product: terms, and sums for each unit */
    int64_t block, slice; /* the units of a job, and the columns of a panel of packed weights */
    int64_t rows, parts;  /* the items of a job, and the jobs of a block */
    int64_t pitch;        /* of the rows passed on: no power of two, or they would share a few sets of the cache */
} recurrence;

typedef struct job {
    const recurrence *r;
    void *const *buffers;
    int64_t step, first_unit, first_item, rows;
    const float *packed, *passed;
    float *to_pass;
} job;

static void pack_block(const recurrence *r, const float *weights, int64_t first_unit, float *packed) {
    int64_t width = tl_min(r->block, r->slice);
    for (int64_t column = 0; column < r->gates * r->block; column += width) {
        int64_t row = column / r->block * r->params->units + first_unit + column % r->block;
        float *to = packed + column / r->slice * r->slice * r->depth + column % r->slice;
        r->kernels->pack_transposed(to, r->slice, weights + row * r->depth, r->depth, r->depth, width);
    }
}

/* Where one of the job's rows lies in each tensor. */
static tl_cells locate(const job *j, int64_t item) {
    static const float zeros[MOST_BLOCK];
    const tl_lstm_params *p = j->r->params;
    float *const *b = (float *const *)j->buffers;
    int64_t row = item * p->steps + j->step, at = row * p->units + j->first_unit, of_gates = at + 3 * row * p->units;
    tl_cells cells = {
        .count = j->r->block, .units = p->units, .passed_on = j->to_pass + item * j->r->pitch + j->first_unit};
    cells.gates = b[p->is_backward ? 3 : 0] + of_gates;
    cells.hidden = b[p->is_backward ? 0 : 3] + at;
    cells.state = b[p->is_backward ? 4 : 5] + at;
    cells.new_gates = b[p->is_backward ? 5 : 4] + of_gates;
    cells.of_state = p->is_backward ? b[6] + item * p->units + j->first_unit : NULL;
    cells.before = tl_continues(*p, b[2], item, j->step) ? cells.state - p->units : zeros;
    return cells;
}

static tl_lines lines_of(const float *first, int64_t count) {
    return (tl_lines){(const char *)first, (const char *)(first + count)};
}

/* One step's rows lie far apart, where the processor would not look ahead by itself. */
static int64_t list_lines(const tl_cells *rows, int64_t row_count, tl_lines *lines) {
    int64_t count = 0;
    for (const tl_cells *row = rows; row < rows + row_count; row++) {
        for (int gate = 0; gate < 4; gate++) {
            lines[count++] = lines_of(row->gates + gate * row->units, row->count);
            lines[count++] = lines_of(row->new_gates + gate * row->units, row->count);
        }
        lines[count++] = lines_of(row->hidden, row->count);
        lines[count++] = lines_of(row->state, row->count);
        lines[count++] = lines_of(row->before, row->count);
    }
    return count;
}

static void multiply(const job *j, const tl_cells *rows, float *sums) {
    const recurrence *r = j->r;
    int64_t a_rows[MOST_ROWS + TL_MOST_TILE_ROWS], c_rows[MOST_ROWS], a_columns[LAYER_DEPTH],
        columns = r->gates * r->block;
    for (int64_t i = 0; i < j->rows + TL_MOST_TILE_ROWS; i++)
        a_rows[i] = (j->first_item + tl_min(i, j->rows - 1)) * r->pitch;
    for (int64_t i = 0; i < j->rows; i++)
        c_rows[i] = i * columns;
    for (int64_t k = 0; k < LAYER_DEPTH; k++)
        a_columns[k] = k;
    tl_lines lines[MOST_ROWS * LINES_OF_A_ROW];
    int64_t line_count = list_lines(rows, j->rows, lines), fetched = 0;
    int64_t quota = tl_ceil_div(line_count, columns / r->slice * tl_ceil_div(r->depth, LAYER_DEPTH));
    tl_strip strip = {
        .rows = j->rows, .a_rows = a_rows, .a_columns = a_columns, .c_rows = c_rows, .last_lanes = r->kernels->lanes};
    for (int64_t column = 0; column < columns; column += r->slice)
        for (int64_t k = 0; k < r->depth; k += LAYER_DEPTH) {
            strip.depth = tl_min(LAYER_DEPTH, r->depth - k);
            strip.a = j->passed + k;
            strip.b = j->packed + column * r->depth + k * r->slice;
            strip.c = sums + column;
            strip.adds = k > 0;
            strip.ahead = lines + fetched;
            strip.ahead_count = tl_min(quota, line_count - fetched);
            fetched += strip.ahead_count;
            r->kernels->multiply[r->slice / r->kernels->lanes - 1](&strip);
        }
}

static void do_job(const job *j, bool is_first_turn) {
    const recurrence *r = j->r;
    const tl_lstm_params *p = r->params;
    _Alignas(TL_CACHE_LINE) float sums[MOST_ROWS * MOST_BLOCK];
    tl_cells rows[MOST_ROWS];
    for (int64_t i = 0; i < j->rows; i++)
        rows[i] = locate(j, j->first_item + i);
    if (!is_first_turn)
        multiply(j, rows, sums);
    for (int64_t i = 0, columns = r->gates * r->block; i < j->rows; i++) {
        rows[i].sums = sums + i * columns;
        if (!tl_continues(*p, j->buffers[2], j->first_item + i, j->step + p->is_backward)) {
            memset(sums + i * columns, 0, (size_t)columns * sizeof *sums);
            if (p->is_backward)
                memset(rows[i].of_state, 0, (size_t)r->block * sizeof *sums);
        }
        (p->is_backward ? r->routines->retrace_cells : r->routines->advance_cells)(&rows[i]);
    }
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const recurrence *r = task->state;
    const tl_lstm_params *p = r->params;
    uint64_t float_mode = tl_flush_denormals();
    int64_t blocks = p->units / r->block, of_unit = r->gates * r->depth, passed_size = p->items * r->pitch;
    float *packed = scratch, *passed = packed + p->units * of_unit;
    tl_range share = tl_team_share(team, blocks);
    for (int64_t unit = share.begin * r->block; unit < share.end * r->block; unit += r->block)
        pack_block(r, buffers[1], unit, packed + unit * of_unit);
    share = tl_team_share(team, blocks * r->parts);
    for (int64_t turn = 0; turn < p->steps; turn++) {
        if (turn > 0)
            tl_team_barrier(team);
        for (int64_t i = 0; i < share.end - share.begin; i++) {
            /* To and fro, so that weights which overflow the cache are still partly in it. */
            int64_t number = turn % 2 ? share.end - 1 - i : share.begin + i;
            int64_t unit = number / r->parts * r->block, item = number % r->parts * r->rows;
            do_job(&(job){r, buffers, p->is_backward ? p->steps - 1 - turn : turn, unit, item,
                          tl_min(r->rows, p->items - item), packed + unit * of_unit, passed + turn % 2 * passed_size,
                          passed + (turn + 1) % 2 * passed_size},
                   turn == 0);
        }
    }
    tl_set_float_mode(float_mode);
}

static int count_variants(const tl_site *site) {
    const tl_lstm_params *p = site->node->params;
    return site->real == TALUS_F32 && p->type == TALUS_F32 && p->input_type == TALUS_F32;
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_lstm_params *p = site->node->params;
    const tl_cpu_epilogue *epilogue = tl_cpu_epilogue_prepare(site);
    recurrence *r = tl_arena_alloc(site->arena, 1, sizeof *r);
    if (!r || !epilogue)
        return tl_out_of_memory();
    *r =
        (recurrence){p, TL_FOR_ISA(tl_kernels, site->device->isa), epilogue->routines, .gates = p->is_backward ? 1 : 4};
    r->depth = 4 / r->gates * p->units;
    r->pitch = r->depth + TL_MOST_LANES;
    r->block = MOST_BLOCK / r->gates;
    while (p->units % r->block != 0 || (r->block > MOST_BLOCK / 2 && p->units / r->block < site->threads))
        r->block /= 2;
    r->slice = tl_min(r->gates * r->block, (r->kernels->tile_vectors >= 4 ? 4L : 2L) * r->kernels->lanes);
    int64_t parts = tl_max(tl_ceil_div(p->items, MOST_ROWS), site->threads / (p->units / r->block));
    r->rows = tl_ceil_div(p->items, parts);
    r->parts = tl_ceil_div(p->items, r->rows);
    task->scratch_bytes = (size_t)(4 * p->units * p->units + 2 * p->items * r->pitch) * sizeof(float);
    task->run = run;
    task->state = r;
    return TALUS_OK;
}

const tl_candidate tl_lstm_cpu = {"packed weights", TL_CPU, count_variants, prepare};
