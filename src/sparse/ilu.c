#include "sparse/ilu.h"

#include "core/numbers.h"
#include "sparse/ilu.kernel.h"

#include <math.h>
#include <stdlib.h>

extern const talus_kernel_file tl_sparse_ilu, tl_sparse_ilu_f64;
#define KERNELS(matrix) TL_FOR_TYPE(tl_sparse_ilu, (matrix)->values.type)

enum { MOST_LEVELS_IN_A_LAUNCH = 1 << 14 }; /* a display's driver ends a kernel that runs for seconds */

/* While any pivot is ruined, the diagonal is enlarged and the factors are made again (Manteuffel, 1980). */
enum { MOST_TRIES = 12 };
static const double first_shift = 0.01;

talus_buffer tl_invert_diagonal(tl_workspace *work, const tl_blocks *a, bool as_magnitudes) {
    talus_buffer inverses = tl_take(work, a->values.type, a->rows);
    TL_RUN(work, KERNELS(a), "invert_diagonal", a->rows, TL_BLOCKS(a), talus_integer(as_magnitudes),
           talus_whole(&inverses));
    return inverses;
}

static int32_t find_levels(const talus_matrix *matrix, bool is_upward, int32_t *levels) {
    int32_t count = 0;
    for (int64_t i = 0; i < matrix->rows; i++) {
        int64_t row = is_upward ? matrix->rows - 1 - i : i, level = 0;
        for (int32_t at = matrix->starts[row]; at < matrix->starts[row + 1]; at++)
            if (is_upward ? matrix->indices[at] > row : matrix->indices[at] < row)
                level = tl_max(level, levels[matrix->indices[at]] + 1);
        levels[row] = (int32_t)level;
        count = (int32_t)tl_max(count, level + 1);
    }
    return count;
}

static void plan(tl_workspace *work, const talus_matrix *matrix, bool is_upward, tl_ilu_schedule *schedule) {
    size_t count = (size_t)matrix->rows;
    int32_t *levels = calloc(2 * count, sizeof *levels), *starts = calloc(count + 2, sizeof *starts);
    schedule->level_starts = starts;
    if (levels && starts) {
        int32_t *rows = levels + count;
        schedule->level_count = find_levels(matrix, is_upward, levels);
        for (size_t row = 0; row < count; row++)
            starts[levels[row] + 2]++;
        for (int32_t level = 0; level < schedule->level_count; level++)
            starts[level + 2] += starts[level + 1];
        for (size_t row = 0; row < count; row++)
            rows[starts[levels[row] + 1]++] = (int32_t)row;
        schedule->starts = tl_share(work, TALUS_I32, schedule->level_count + 1, starts);
        schedule->rows = tl_share(work, TALUS_I32, matrix->rows, rows);
    } else {
        tl_work_note(work, tl_out_of_memory());
    }
    free(levels);
}

static void launch(const tl_ilu *ilu, int phase, int64_t groups, tl_range levels, const talus_buffer *r,
                   const talus_buffer *z) {
    const tl_ilu_schedule *schedule = phase == TL_ILU_BACKWARD ? &ilu->up : &ilu->down;
    bool is_planned = schedule->level_starts;
    TL_RUN(ilu->work, KERNELS(&ilu->factors), "sweep", groups, talus_integer(phase), talus_integer(levels.begin),
           talus_integer(levels.end), talus_whole(is_planned ? &schedule->starts : &ilu->diagonals),
           talus_whole(is_planned ? &schedule->rows : &ilu->diagonals), TL_BLOCKS(&ilu->factors),
           talus_whole(&ilu->diagonals), talus_whole(r), talus_whole(z), talus_whole(&ilu->ruined),
           talus_number(1 + ilu->shift));
}

static int64_t groups_for(const tl_ilu_schedule *schedule, int64_t level) {
    return tl_ceil_div(schedule->level_starts[level + 1] - schedule->level_starts[level], TL_ILU_ITEMS);
}

/* A run of levels that each fit in one group is one launch. */
static void sweep(const tl_ilu *ilu, int phase, const talus_buffer *r, const talus_buffer *z) {
    const tl_ilu_schedule *schedule = phase == TL_ILU_BACKWARD ? &ilu->up : &ilu->down;
    if (tl_is_on_cpu(ilu->work))
        launch(ilu, phase, 1, (tl_range){0, ilu->factors.rows}, r, z);
    for (tl_range levels = {0}; levels.end < schedule->level_count; levels.begin = levels.end) {
        int64_t groups = groups_for(schedule, levels.end++);
        int64_t last = tl_min(schedule->level_count, levels.begin + MOST_LEVELS_IN_A_LAUNCH);
        while (groups == 1 && levels.end < last && groups_for(schedule, levels.end) == 1)
            levels.end++;
        launch(ilu, phase, groups, levels, r, z);
    }
}

talus_status tl_ilu_set_up(tl_workspace *work, const talus_matrix *matrix, const tl_blocks *a, bool is_definite,
                           tl_ilu *ilu) {
    *ilu = (tl_ilu){.work = work, .factors = *a};
    ilu->factors.values = tl_take(work, a->values.type, a->values.count);
    ilu->diagonals = tl_take(work, TALUS_I32, a->rows);
    ilu->ruined = tl_take(work, TALUS_I32, 1);
    TL_RUN(work, KERNELS(a), "find_diagonals", a->rows, talus_whole(&a->starts), talus_whole(&a->indices),
           talus_whole(&ilu->diagonals));
    if (!tl_is_on_cpu(work)) {
        plan(work, matrix, false, &ilu->down);
        plan(work, matrix, true, &ilu->up);
    }
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        ilu->shift = tries ? ldexp(first_shift, tries - 1) : 0;
        tl_copy(work, &ilu->factors.values, &a->values);
        tl_zero(work, &ilu->ruined);
        sweep(ilu, is_definite ? TL_ILU_FACTOR_DEFINITE : TL_ILU_FACTOR, &a->values, &ilu->factors.values);
        if (tl_read_integer(work, &ilu->ruined, 0) == 0)
            break;
    }
    return work->status;
}

talus_status tl_ilu_apply(void *state, const talus_buffer *r, const talus_buffer *z) {
    const tl_ilu *ilu = state;
    sweep(ilu, TL_ILU_FORWARD, r, z);
    sweep(ilu, TL_ILU_BACKWARD, r, z);
    return ilu->work->status;
}

void tl_ilu_release(tl_ilu *ilu) {
    talus_buffer *buffers[] = {&ilu->factors.values, &ilu->diagonals, &ilu->ruined, &ilu->down.starts,
                               &ilu->down.rows,      &ilu->up.starts, &ilu->up.rows};
    for (int i = 0; ilu->work && i < TL_LENGTH(buffers); i++)
        tl_give_back(ilu->work, buffers[i]);
    free(ilu->down.level_starts);
    free(ilu->up.level_starts);
    *ilu = (tl_ilu){0};
}
