/* The largest eigenvalue, from a few steps of Lanczos's method. */
#include "sparse/multigrid/steps.h"

#include <math.h>

enum { STEPS = 8, BISECTIONS = 20 };

/* By Sturm's sequence, for the tridiagonal matrix with these on and beside its diagonal. */
static bool is_above_all(double shift, const double *on, const double *beside, int count) {
    double pivot = 1;
    for (int i = 0; i < count && pivot > 0; i++)
        pivot = shift - on[i] - (i ? beside[i - 1] * beside[i - 1] / pivot : 0);
    return pivot > 0;
}

double tl_estimate_radius(tl_workspace *work, tl_level *level) {
    talus_buffer *v = &level->x, *before = &level->scratch;
    double on[STEPS], beside[STEPS], low = 1, high = 1; /* the eigenvalues' mean is 1 */
    TL_RUN(work, TL_LEVEL_KERNELS(&level->a), "fill_at_random", v->count, talus_whole(v));
    double length = sqrt(tl_dot(work, v, v)), length_before = 1; /* the vectors are not scaled to 1 */
    int count = 0;
    for (; count < STEPS && length > 1e-4; count++) {
        tl_blocks_multiply(work, &level->a, before,
                           (tl_product){1 / length, v, -length / length_before, count ? before : NULL});
        on[count] = tl_dot(work, before, v) / length;
        length_before = length;
        length = beside[count] = sqrt(tl_add_and_dot(work, before, -on[count] / length, v, before));
        tl_swap(v, before);
        high += fabs(on[count]) + length;
    }
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(is_above_all(middle, on, beside, count) ? &high : &low) = middle;
    }
    return high;
}
