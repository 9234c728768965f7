#include "ops/cpu/pieces.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/cpu/program.h"

enum { PIECE = 2048, SHARE_UNIT = 64 };

typedef struct filling {
    tl_filler *fill;
    const void *state;
    const tl_cpu_epilogue *epilogue;
    bool stores_directly;
} filling;

void tl_pieces_run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const filling *how = task->state;
    const tl_node *node = task->node;
    const tl_piece_job job = {node->params, how->state, how->epilogue->routines, buffers, scratch};
    tl_range units = tl_team_share(team, tl_ceil_div(node->count, SHARE_UNIT));
    int64_t first = units.begin * SHARE_UNIT, end = tl_min(units.end * SHARE_UNIT, node->count);
    if (first >= end)
        return;
    if (how->stores_directly) {
        how->fill(&job, first, end - first, (float *)buffers[node->input_count + node->op_output_count] + first);
        return;
    }
    tl_cpu_program program;
    tl_cpu_program_bind(&program, how->epilogue, buffers);
    _Alignas(64) float piece[PIECE];
    for (; first < end; first += PIECE) {
        int64_t count = tl_min(PIECE, end - first);
        how->fill(&job, first, count, piece);
        tl_cpu_program_run(&program, (tl_tile){first, count, 1, count}, piece, count);
    }
}

int tl_pieces_apply(const tl_site *site) {
    return site->real == TALUS_F32;
}

talus_status tl_pieces_prepare(const tl_site *site, tl_filler *fill, const void *state, tl_task *task) {
    const tl_node *node = site->node;
    filling how = {fill, state, tl_cpu_epilogue_prepare(site),
                   tl_node_only_stores(node) && node->outputs[node->op_output_count].value->dtype == TALUS_F32};
    task->run = tl_pieces_run;
    task->state = how.epilogue ? tl_arena_copy(site->arena, &how, sizeof how) : NULL;
    return task->state ? TALUS_OK : tl_out_of_memory();
}

void tl_piece_load(const tl_piece_job *job, float *to, const void *tensor, int64_t type, int64_t first, int64_t stride,
                   int64_t count) {
    if (type == TALUS_F32 && count == 1)
        *to = ((const float *)tensor)[first];
    else
        job->routines->load(to, (const char *)tensor + first * (int64_t)tl_dtype_size((talus_dtype)type), (int)type,
                            stride, count);
}
