/* Conjugate gradients, and the coarsest level's dense matrix. */
#include "topopt/kernels/common.kernel.h"

TALUS_KERNEL_FILE(tl_topopt_vector_kernels);

/* One group. Keeps the sum that it replaces, in the next place, if `keeps`. */
TALUS_KERNEL(add_parts, TL_SPAN_ITEMS,
             (TALUS_VAL(int, count), TALUS_IN(talus_wide, parts), TALUS_VAL(int, keeps),
              TALUS_INOUT(talus_wide, sums))) {
    begin_sum(sum);
    each_in_span(at, i, count)
        sum[i] = talus_wide_add(sum[i], parts[at + i]);
    const talus_wide total = talus_group_sum(sum);
    talus_once_nosync {
        sums[keeps] = sums[0];
        sums[0] = total;
    }
}

TALUS_ITEM_KERNEL(clear_entries, (TALUS_IN(int, entries), TALUS_INOUT(real, x))) {
    x[entries[talus_id(0)]] = 0;
}

TALUS_ITEM_KERNEL(add_to_entries, (TALUS_IN(int, entries), TALUS_IN(real, values), TALUS_INOUT(real, x))) {
    x[entries[talus_id(0)]] += values[talus_id(0)];
}

TALUS_KERNEL(multiply_vectors, TL_SPAN_ITEMS,
             (TALUS_VAL(int, count), TALUS_IN(real, x), TALUS_IN(real, y), TALUS_OUT(talus_wide, parts))) {
    begin_sum(sum);
    each_in_span(at, i, count)
        add_product(sum[i], x[at + i], y[at + i]);
    end_sum(sum, parts);
}

TALUS_ITEM_KERNEL(narrow, (TALUS_IN(real, from), TALUS_OUT(float, to))) {
    to[talus_id(0)] = (float)from[talus_id(0)];
}

/* Zero at the start, and where rounding has spoilt a sum, which the host then sees. */
TALUS_HELPER real ratio(TALUS_GLOBAL const talus_wide *sums, int above, int below) {
    return talus_wide_value(sums[above]) > 0 && talus_wide_value(sums[below]) > 0
               ? (real)(talus_wide_value(sums[above]) / talus_wide_value(sums[below]))
               : 0;
}

TALUS_KERNEL(turn, TL_SPAN_ITEMS,
             (TALUS_VAL(int, count), TALUS_IN(talus_wide, sums), TALUS_IN(real, z), TALUS_INOUT(real, p))) {
    const real beta = ratio(sums, TL_DESCENT, TL_LAST_DESCENT);
    each_in_span(at, i, count)
        p[at + i] = z[at + i] + beta * p[at + i];
}

/* Moves u along p, sums the new r'r, and makes the first sweep of the next cycle. */
#define ADVANCE_ARGUMENTS(solution)                                                                                    \
    (TALUS_VAL(int, count), TALUS_IN(talus_wide, sums), TALUS_IN(real, p), TALUS_IN(real, q),                          \
     TALUS_VAL(real, damping), TALUS_IN(real, weights), TALUS_INOUT(solution, u), TALUS_INOUT(real, r),                \
     TALUS_OUT(real, z), TALUS_OUT(talus_wide, parts))
#define ADVANCE(solution)                                                                                              \
    begin_sum(sum);                                                                                                    \
    const real alpha = ratio(sums, TL_DESCENT, TL_CURVATURE);                                                          \
    each_in_span(at, i, count) {                                                                                       \
        const real residual = r[at + i] - alpha * q[at + i], weight = weights[at + i];                                 \
        u[at + i] += (solution)alpha * p[at + i];                                                                      \
        r[at + i] = residual;                                                                                          \
        z[at + i] = damping * weight * residual;                                                                       \
        add_product(sum[i], residual, residual);                                                                       \
    }                                                                                                                  \
    end_sum(sum, parts)

TALUS_KERNEL(advance, TL_SPAN_ITEMS, ADVANCE_ARGUMENTS(real)) {
    ADVANCE(real);
}

#if defined(TALUS_HAS_F64) && !defined(TALUS_REAL_F64)
TALUS_KERNEL(advance_f64, TL_SPAN_ITEMS, ADVANCE_ARGUMENTS(double)) {
    ADVANCE(double);
}
#endif

/* One step of the symmetric sweep, which after every pivot leaves minus the inverse. `diagonal` is the first matrix's.
 * An unknown whose pivot is lost in rounding is left out. */
TALUS_ITEM_KERNEL(sweep, (TALUS_VAL(int, pivot), TALUS_VAL(real, noise), TALUS_IN(real, diagonal), TALUS_IN(real, from),
                          TALUS_INOUT(real, to))) {
    const int size = (int)talus_size(0), column = (int)talus_id(0), row = (int)talus_id(1);
    const real value = from[pivot * size + pivot],
               inverse = value > noise * diagonal[pivot] && value > 0 ? 1 / value : 0;
    const real own = from[row * size + column], beside = from[pivot * size + row], above = from[pivot * size + column];
    const real product = (row == pivot ? -1 : beside) * (column == pivot ? -1 : above);
    to[row * size + column] = (((row == pivot) | (column == pivot)) ? 0 : own) - product * inverse;
}

/* A group for each node, by the axes. */
TALUS_KERNEL(solve_dense, TL_ROW_ITEMS,
             (TALUS_VAL(tl_grid, grid), TALUS_IN(real, swept), TALUS_IN(real, b), TALUS_OUT(real, x))) {
    begin_sum(sum);
    input row = swept + (talus_group(1) * grid.count + talus_group(0)) * grid.dimensions * grid.count;
    for (int axis = 0; axis < grid.dimensions; axis++)
        for (int at = 0; at < grid.count; at += TL_ROW_ITEMS)
            talus_first_nosync(i, grid.count - at)
                add_product(sum[i], row[axis * grid.count + at + i], b[axis * grid.stride + grid.margin + at + i]);
    const talus_wide total = talus_group_sum(sum);
    talus_once_nosync x[talus_group(1) * grid.stride + grid.margin + talus_group(0)] = (real)-talus_wide_value(total);
}
