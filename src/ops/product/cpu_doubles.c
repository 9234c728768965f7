/* Products in f64 on the CPU. A piece of work is a block of the result. For each layer of the depth it gathers both
 * operands, as matrices.kernel.h finds them, a run of channels at a time, and multiplies the copies. */
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/isa.h"
#include "ops/cpu/kernels.h"
#include "ops/cpu/program.h"
#include "ops/cpu/queue.h"
#include "ops/product/matrices.kernel.h"

#include <string.h>

enum { ROWS = 120, COLUMNS = 128, DEPTH = 120, PITCH = 136 /* an odd number of cache lines */ };

typedef struct workspace {
    _Alignas(TL_CACHE_LINE) double a[ROWS * PITCH], b[DEPTH * PITCH], c[ROWS * PITCH];
} workspace;

typedef struct product {
    const tl_cpu_epilogue *epilogue;
    const tl_kernels *kernels;
    int64_t height, row_blocks, column_blocks;
} product;

/* Lines of an operand, along which it is contiguous for `run` elements at a time. */
typedef struct gathering {
    talus_index (*offset)(tl_product_params p, talus_index group, talus_index row, talus_index k);
    const double *from;
    bool along_depth;
    int64_t run;
    int64_t line_pitch, pitch; /* of the copy */
} gathering;

static void gather(const tl_product_params *p, int64_t group, const gathering *g, tl_range across, tl_range depth,
                   double *to) {
    tl_range lines = g->along_depth ? across : depth, along = g->along_depth ? depth : across;
    for (int64_t first = along.begin, count; first < along.end; first += count) {
        count = tl_min(g->run - first % g->run, along.end - first);
        for (int64_t line = lines.begin; line < lines.end; line++) {
            int64_t offset = g->offset(*p, group, g->along_depth ? line : first, g->along_depth ? first : line);
            double *run = to + (line - lines.begin) * g->line_pitch + (first - along.begin) * g->pitch;
            if (offset >= 0 && g->pitch == 1)
                memcpy(run, g->from + offset, (size_t)count * sizeof *run);
            else
                for (int64_t i = 0; i < count; i++)
                    run[i * g->pitch] = offset < 0 ? 0 : g->from[offset + i];
        }
    }
}

static tl_range block_of(int64_t index, int64_t size, int64_t end) {
    return (tl_range){index * size, tl_min((index + 1) * size, end)};
}

static void multiply_block(const tl_task *task, tl_cpu_program *program, int64_t piece, workspace *space) {
    const product *state = task->state;
    const tl_product_params *p = task->node->params;
    int64_t group = piece / state->column_blocks / state->row_blocks, depth = tl_product_k(*p);
    tl_range rows = block_of(piece / state->column_blocks % state->row_blocks, state->height, tl_product_m(*p));
    tl_range columns = block_of(piece % state->column_blocks, COLUMNS, tl_product_n(*p));
    bool is_forward = p->form == TL_PRODUCT_FORWARD;
    gathering a = {tl_product_a,
                   program->buffers[0],
                   p->form != TL_PRODUCT_WEIGHTS,
                   is_forward ? p->channels : p->filters,
                   PITCH,
                   1};
    gathering b = {tl_product_b,           program->buffers[1],   is_forward, is_forward ? depth : p->channels,
                   is_forward ? 1 : PITCH, is_forward ? PITCH : 1};
    tl_double_block block = {rows.end - rows.begin,     columns.end - columns.begin, 0,    space->a, space->b, space->c,
                             a.along_depth ? PITCH : 1, a.along_depth ? 1 : PITCH,   PITCH};
    memset(space->c, 0, (size_t)tl_round_up(block.rows, TL_DOUBLE_ROWS) * PITCH * sizeof(double));
    for (int64_t k = 0; k < depth; k += DEPTH) {
        block.depth = tl_min(DEPTH, depth - k);
        gather(p, group, &a, rows, (tl_range){k, k + block.depth}, space->a);
        gather(p, group, &b, columns, (tl_range){k, k + block.depth}, space->b);
        state->kernels->multiply_doubles(&block);
    }
    int64_t first = tl_product_c(*p, group, rows.begin, columns.begin), pitch = tl_product_c(*p, 0, 1, 0);
    tl_cpu_program_run(program, (tl_tile){first, pitch, block.rows, block.columns}, space->c, PITCH);
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const product *state = task->state;
    const tl_node *node = task->node;
    tl_cpu_program program;
    tl_cpu_program_bind(&program, state->epilogue, buffers);
    /* The edges of tiles multiply what is left there, and denormal numbers would be slow. */
    workspace *space = memset((workspace *)scratch + team->rank, 0, offsetof(workspace, c));
    int64_t groups = ((const tl_product_params *)node->params)->groups;
    tl_queue queue = {team, buffers[node->input_count + node->output_count],
                      groups * state->row_blocks * state->column_blocks, 0};
    for (int64_t piece; (piece = tl_queue_take(&queue)) >= 0;)
        multiply_block(task, &program, piece, space);
}

static int count_variants(const tl_site *site) {
    const double least_arithmetic = 1e4;
    return site->real == TALUS_F64 && ((const tl_product_params *)site->node->params)->type == TALUS_F64 &&
           (site->exhaustive || site->node->op->arithmetic(site->node) >= least_arithmetic);
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_product_params *p = site->node->params;
    product *state = tl_arena_alloc(site->arena, 1, sizeof *state);
    if (!state)
        return tl_out_of_memory();
    *state = (product){tl_cpu_epilogue_prepare(site), TL_FOR_ISA(tl_kernels, site->device->isa),
                       .column_blocks = tl_ceil_div(tl_product_n(*p), COLUMNS)};
    int64_t rows = tl_product_m(*p), blocks = tl_ceil_div(site->threads, p->groups * state->column_blocks);
    state->height = tl_round_up(tl_ceil_div(rows, tl_max(blocks, tl_ceil_div(rows, ROWS))), TL_DOUBLE_ROWS);
    state->row_blocks = tl_ceil_div(rows, state->height);
    task->scratch_bytes = (size_t)site->threads * sizeof(workspace);
    task->ticket_count = tl_queue_tickets(site->threads);
    task->run = run;
    task->state = state;
    return state->epilogue ? TALUS_OK : tl_out_of_memory();
}

const tl_candidate tl_product_doubles = {"gathered blocks", TL_CPU, count_variants, prepare};
