/* One cycle. The smoother is Chebyshev's polynomial, as steps of Richardson's iteration, and is the same before and
 * after the coarse correction, so that the cycle is symmetric. */
#include "sparse/multigrid.h"

#include <math.h>

enum { DEGREE = 2 };
/* Levels this deep are cheap, and visiting them twice keeps the iterations from growing with the matrix. */
enum { FIRST_VISITED_TWICE = 2, LAST_VISITED_TWICE = 4 };

static const double radius_margin = 1.08, smoothed_ratio = 6;

/* The inverse of one of the polynomial's roots, which damp the eigenvalues between `low` and `high`. */
static double step_length(const tl_level *level, int step) {
    double high = radius_margin * level->radius, low = high / smoothed_ratio;
    return 2 / (high + low + (high - low) * cos(M_PI * (step + 0.5) / DEGREE));
}

static void smooth(tl_workspace *work, tl_level *level) {
    for (int step = 0; step < DEGREE; step++) {
        double length = step_length(level, step);
        tl_blocks_multiply(work, &level->a, &level->scratch,
                           (tl_product){-length, &level->x, 1, &level->x, length, &level->b});
        tl_swap(&level->x, &level->scratch);
    }
}

/* From zero, the two steps are one product. */
static void smooth_from_zero(tl_workspace *work, tl_level *level) {
    double first = step_length(level, 0), second = step_length(level, 1);
    tl_blocks_multiply(work, &level->a, &level->x, (tl_product){-first * second, &level->b, first + second, &level->b});
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than the levels */
static void cycle(tl_multigrid *multigrid, int depth, bool is_from_zero) {
    tl_workspace *work = multigrid->work;
    tl_level *level = &multigrid->levels[depth], *next = level + 1;
    if (level->is_inverse) {
        tl_blocks_multiply(work, &level->a, &level->x, (tl_product){1, &level->b});
        return;
    }
    if (is_from_zero)
        smooth_from_zero(work, level);
    else
        smooth(work, level);
    if (depth + 1 < multigrid->level_count) {
        tl_blocks_multiply(work, &level->a, &level->scratch, (tl_product){-1, &level->x, 1, &level->b});
        tl_blocks_multiply(work, &level->reduce, &next->b, (tl_product){1, &level->scratch});
        tl_scale_vector(work, &next->b, 1, &next->scales, &next->b);
        cycle(multigrid, depth + 1, true);
        if (!next->is_inverse && depth + 1 >= FIRST_VISITED_TWICE && depth + 1 <= LAST_VISITED_TWICE)
            cycle(multigrid, depth + 1, false);
        tl_scale_vector(work, &next->x, 1, &next->scales, &next->x);
        tl_blocks_multiply(work, &level->prolong, &level->x, (tl_product){1, &next->x, 1, &level->x});
    }
    smooth(work, level);
}

talus_status tl_multigrid_apply(void *state, const talus_buffer *r, const talus_buffer *z) {
    tl_multigrid *multigrid = state;
    tl_level *first = multigrid->levels;
    tl_scale_vector(multigrid->work, &first->b, 1, &first->scales, r);
    cycle(multigrid, 0, true);
    tl_scale_vector(multigrid->work, z, 1 / multigrid->unit, &first->scales, &first->x);
    return multigrid->work->status;
}
