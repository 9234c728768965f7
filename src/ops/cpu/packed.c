#include "ops/cpu/packed.h"

#include "core/numbers.h"

enum { MOST_KEPT = 1 << 30, ROWS_AT_ONCE = 256 };

/* A cache line before the floats says whether they are there. */
tl_keeping tl_keep(const tl_value *weights, int64_t size, tl_task *task, int64_t *scratch_size) {
    tl_keeping keeping = {tl_round_up(size, TL_MOST_LANES), 0};
    if (weights->is_fixed && size < MOST_KEPT) {
        keeping.first_ticket = (int)tl_round_up(task->ticket_count, TL_MOST_LANES) + TL_MOST_LANES;
        task->ticket_count = keeping.first_ticket + (int)keeping.size;
    } else {
        *scratch_size += keeping.size;
    }
    return keeping;
}

bool tl_kept_find(const tl_keeping *keeping, void *tickets, float *scratch, float **place) {
    *place = keeping->first_ticket ? (float *)tickets + keeping->first_ticket : scratch;
    return !keeping->first_ticket || !((uint32_t *)tickets)[keeping->first_ticket - 1];
}

/* Every thread has looked at the mark before any gets past the barrier. */
void tl_kept_filled(const tl_keeping *keeping, const tl_team *team, void *tickets) {
    tl_team_barrier(team);
    if (keeping->first_ticket && team->rank == 0)
        ((uint32_t *)tickets)[keeping->first_ticket - 1] = 1;
}

int64_t tl_packed_size(int64_t depth, int64_t columns) {
    return depth * tl_round_up(columns, TL_MOST_LANES);
}

void tl_pack_block(const tl_kernels *kernels, float *to, const tl_matrix *matrix, tl_range rows, tl_range columns) {
    int64_t height = rows.end - rows.begin, width = columns.end - columns.begin;
    int64_t pitch = (width + kernels->lanes - 1) & -(int64_t)kernels->lanes;
    if (tl_matrix_is_transposed(matrix)) {
        int64_t stride = matrix->columns.stride[0];
        kernels->pack_transposed(to, pitch, matrix->data + rows.begin + columns.begin * stride, stride, height, width);
        return;
    }
    int64_t offsets[TL_MOST_PACKED];
    tl_run runs[TL_MOST_PACKED];
    tl_walk_offsets(&matrix->rows, rows.begin, height, offsets);
    kernels->pack(to, pitch, matrix->data, offsets, height, runs,
                  tl_walk_runs(&matrix->columns, columns.begin, width, runs));
}

/* The source is read in its own order, as far as the pieces allow. */
void tl_pack_slices(const tl_kernels *kernels, const tl_team *team, const tl_matrix *b, int64_t depth, int64_t columns,
                    float *to) {
    bool by_slices = tl_matrix_is_transposed(b);
    int64_t width = tl_tile_width(kernels), height = by_slices ? ROWS_AT_ONCE : TL_MOST_LANES;
    int64_t slices = tl_ceil_div(columns, width), layers = tl_ceil_div(depth, height);
    tl_range share = tl_team_share(team, slices * layers);
    for (int64_t i = share.begin; i < share.end; i++) {
        int64_t column = (by_slices ? i / layers : i % slices) * width,
                k = (by_slices ? i % layers : i / slices) * height;
        tl_range slice = {column, tl_min(column + width, columns)};
        tl_pack_block(kernels, to + column * depth + k * tl_round_up(slice.end - column, kernels->lanes), b,
                      (tl_range){k, tl_min(k + height, depth)}, slice);
    }
}
