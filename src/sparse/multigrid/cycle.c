/* One cycle. The smoother is Chebyshev's polynomial, as steps of Richardson's iteration, and is the same before and
 * after the coarse correction, so that the cycle is symmetric. */
#include "sparse/multigrid.h"

#include <math.h>
#include <stdlib.h>
#define KNOB(name, usual) (getenv(name) ? atof(getenv(name)) : (usual))

/* The inverse of one of the polynomial's roots, which damp the eigenvalues between `low` and `high`. */
static double step_length(const tl_level *level, int step, int degree) {
    double high = KNOB("HIGH", 1.08) * level->radius, low = high / KNOB("RATIO", 8);
    return 2 / (high + low + (high - low) * cos(M_PI * (step + 0.5) / degree));
}

static void smooth(tl_workspace *work, tl_level *level, int first_step, int degree) {
    for (int step = first_step; step < degree; step++) {
        double length = step_length(level, step, degree);
        tl_blocks_multiply(work, &level->a, &level->scratch,
                           (tl_product){-length, &level->x, 1, &level->x, length, &level->b});
        tl_swap(&level->x, &level->scratch);
    }
}

/* From zero, the first two steps are one product. */
static void smooth_from_zero(tl_workspace *work, tl_level *level, int degree) {
    double first = step_length(level, 0, degree), second = step_length(level, 1, degree);
    if (degree == 1)
        tl_scale_vector(work, &level->x, first, NULL, &level->b);
    else
        tl_blocks_multiply(work, &level->a, &level->x,
                           (tl_product){-first * second, &level->b, first + second, &level->b});
    smooth(work, level, 2, degree);
}

static void cycle(tl_multigrid *multigrid, int depth, bool is_from_zero) {
    tl_workspace *work = multigrid->work;
    tl_level *level = &multigrid->levels[depth], *next = level + 1;
    if (level->is_inverse) {
        tl_blocks_multiply(work, &level->a, &level->x, (tl_product){1, &level->b});
        return;
    }
    int degree = depth == 0 ? KNOB("D0", 2) : depth == 1 ? KNOB("D1", 2) : KNOB("D2", 2);
    if (is_from_zero)
        smooth_from_zero(work, level, degree);
    else
        smooth(work, level, 0, degree);
    if (depth + 1 < multigrid->level_count) {
        tl_blocks_multiply(work, &level->a, &level->scratch, (tl_product){-1, &level->x, 1, &level->b});
        tl_blocks_multiply(work, &level->reduce, &next->b, (tl_product){1, &level->scratch});
        tl_scale_vector(work, &next->b, 1, &next->scales, &next->b);
        cycle(multigrid, depth + 1, true);
        if (!next->is_inverse && depth + 1 >= KNOB("W", 2) && depth + 1 <= KNOB("WEND", 2))
            cycle(multigrid, depth + 1, false);
        tl_scale_vector(work, &next->x, 1, &next->scales, &next->x);
        tl_blocks_multiply(work, &level->prolong, &level->x, (tl_product){1, &next->x, 1, &level->x});
    }
    smooth(work, level, 0, degree);
}

talus_status tl_multigrid_apply(void *state, const talus_buffer *r, const talus_buffer *z) {
    tl_multigrid *multigrid = state;
    tl_level *first = multigrid->levels;
    tl_scale_vector(multigrid->work, &first->b, 1, &first->scales, r);
    cycle(multigrid, 0, true);
    tl_scale_vector(multigrid->work, z, 1 / multigrid->unit, &first->scales, &first->x);
    return multigrid->work->status;
}
