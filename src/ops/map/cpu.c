/* A large map on the CPU, or one with summed outputs. Its elements are seen as rows that are as long as the period of
 * what it broadcasts, so that a value for each channel is read where it lies. */
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/queue.h"
#include "ops/cpu/sums.h"

enum { FEWEST_ELEMENTS = 1 << 15, PIECE = 1 << 15, FEWEST_SUMMED_ROWS = 16, LONGEST_PERIOD = 4096, TILE = 1024 };

typedef struct mapping {
    const tl_cpu_epilogue *epilogue;
    int64_t columns, tile_size, piece_size, pieces;
} mapping;

static void run_piece(const mapping *m, tl_cpu_program *program, int64_t first, int64_t end) {

    for (; first < end; first += m->tile_size) {
        int64_t count = tl_min(m->tile_size, end - first), columns = tl_min(m->columns, count);

        tl_cpu_program_run(program, (tl_tile){first, m->columns, count / columns, columns}, NULL, 0);
    }
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const mapping *m = task->state;
    const tl_node *node = task->node;
    tl_cpu_program program;
    tl_cpu_program_bind(&program, m->epilogue, buffers);
    program.lookahead = m->tile_size;
    tl_queue queue = {team, buffers[node->input_count + node->output_count], m->pieces, 0};
    for (int64_t piece; (piece = tl_queue_take(&queue)) >= 0;) {
        tl_sums_begin(&program, scratch, piece);
        run_piece(m, &program, piece * m->piece_size, tl_min((piece + 1) * m->piece_size, node->count));
    }
    tl_sums_finish(&program, team, scratch, m->pieces);
}

/* The length of a row. It divides the count, unless a tile is one row. */
static int64_t row_length(const tl_node *node) {
    if (tl_node_sums(node))
        return tl_node_sums(node)->shape.dims[1];
    for (int i = 0; i < node->input_count; i++) {
        int64_t period = tl_access_period(&node->inputs[i].access);
        if (period >= TL_ROUTINE_LANES && period <= LONGEST_PERIOD && node->count % period == 0)
            return period;
    }
    return TILE;
}

static int count_variants(const tl_site *site) {
    const tl_node *node = site->node;
    return site->real == TALUS_F32 && (tl_node_sums(node) || node->count >= (site->exhaustive ? 1 : FEWEST_ELEMENTS));
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_node *node = site->node;
    mapping *m = tl_arena_alloc(site->arena, 1, sizeof *m);
    if (!m)
        return tl_out_of_memory();
    *m = (mapping){tl_cpu_epilogue_prepare(site), row_length(node)};
    m->tile_size = tl_round_up(TILE, m->columns);
    int64_t most = tl_max(PIECE, tl_node_sums(node) ? FEWEST_SUMMED_ROWS * m->columns : 0);
    m->piece_size = tl_round_up(tl_min(most, tl_ceil_div(node->count, site->threads)), m->tile_size);
    m->pieces = tl_ceil_div(node->count, m->piece_size);
    task->scratch_bytes = (size_t)tl_sums_size(node, m->pieces) * sizeof(float);
    task->ticket_count = tl_queue_tickets(site->threads);
    task->run = run;
    task->state = m;
    return m->epilogue ? TALUS_OK : tl_out_of_memory();
}

const tl_candidate tl_map_cpu = {"tiles of rows", TL_CPU, count_variants, prepare, .takes_sums = true};
