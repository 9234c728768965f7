#include "ops/cpu/sums.h"

#include "core/numbers.h"

#include <string.h>

bool tl_sums_suit(const tl_node *node, int64_t pitch) {
    const tl_value *sums = tl_node_sums(node);
    return !sums || sums->shape.dims[1] == pitch;
}

int64_t tl_sums_size(const tl_node *node, int64_t pieces) {
    int64_t size = 0;
    for (int i = node->op_output_count; i < node->output_count; i++)
        size += node->outputs[i].is_summed ? node->outputs[i].value->shape.dims[1] : 0;
    return pieces * tl_round_up(size, TL_ROUTINE_LANES);
}

void tl_sums_begin(tl_cpu_program *program, float *room, int64_t piece) {
    int64_t size = tl_sums_size(program->epilogue->node, 1);
    program->sums = room + piece * size;
    if (size > 0)
        memset(program->sums, 0, (size_t)size * sizeof *room);
}

/* In batches, which keeps a long sum accurate. */
static void add_up(const tl_routines *routines, float *total, tl_rows from, int64_t rows, int64_t columns) {
    enum { BATCH = 32 };
    memset(total, 0, (size_t)columns * sizeof *total);
    for (int64_t row = 0; row < rows; row += BATCH)
        routines->add_rows(total, &(tl_rows){(float *)from.data + row * from.pitch, from.pitch, false},
                           tl_min(BATCH, rows - row), columns);
}

void tl_sums_finish(const tl_cpu_program *program, const tl_team *team, const float *room, int64_t pieces) {
    const tl_node *node = program->epilogue->node;
    const tl_value *sums = tl_node_sums(node);
    if (!sums)
        return;
    tl_team_barrier(team);
    int64_t parts = sums->shape.dims[0], columns = sums->shape.dims[1], size = tl_sums_size(node, 1);
    tl_range share = tl_team_share(team, parts);
    for (int i = node->op_output_count; i < node->output_count; i++) {
        if (!node->outputs[i].is_summed)
            continue;
        for (int64_t part = share.begin; part < share.end; part++) {
            int64_t first = pieces * part / parts;
            add_up(program->epilogue->routines, (float *)program->buffers[node->input_count + i] + part * columns,
                   (tl_rows){(float *)room + first * size, size, false}, pieces * (part + 1) / parts - first, columns);
        }
        room += columns;
    }
}
