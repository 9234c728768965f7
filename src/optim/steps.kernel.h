/* The kernels that take a step and measure it. `n` is the padded length, and the penalty covers `first` to `last`. */
#pragma once

#include "optim/tiles.kernel.h"

#ifdef TALUS_REAL_F64
#define OVERSHOOT (1 + 4 * DBL_EPSILON)
#else
#define OVERSHOOT (1 + 16 * FLT_EPSILON) /* OpenCL's division is not exact */
#endif

TALUS_HELPER talus_real clamped(talus_real x, talus_real lower, talus_real upper) {
    const talus_real raised = x < lower ? lower : x;
    return raised > upper ? upper : raised;
}

/* Moves the start inside the bounds, makes those that were not given, and counts the variables that cannot start. */
TALUS_KERNEL(place, TILE,
             (TALUS_VAL(int64_t, n), TALUS_VAL(int, has_lower), TALUS_VAL(int, has_upper), TALUS_INOUT(talus_real, x),
              TALUS_INOUT(talus_real, lower), TALUS_INOUT(talus_real, upper), TALUS_OUT(talus_wide, parts))) {
    KEEP_FIGURES(1, 1);
    EACH_TILE(at, n, 0) talus_each_item_nosync(i) {
        const talus_real low = has_lower ? lower[at + i] : -INFINITY, high = has_upper ? upper[at + i] : INFINITY;
        const talus_real placed = clamped(x[at + i], low, high);
        if (has_lower != has_upper)
            lower[at + i] = low, upper[at + i] = high;
        x[at + i] = placed;
        ADD(0, low <= high && isfinite(placed) ? 0.0F : 1.0F);
    }
    STORE_FIGURES(0, 1, 1, 0, 1, 0);
}

/* x = x0 + step d, kept inside the bounds or the orthant. If `vectors` is not negative, d is first made from that many
 * of the history's: this is the first of an iteration's two passes over it. */
TALUS_KERNEL(move, TILE,
             (TALUS_VAL(int64_t, n), TALUS_VAL(int, method), TALUS_VAL(talus_real, step), TALUS_VAL(int, vectors),
              TALUS_VAL(int64_t, stride), VECTOR_IN(history), VECTOR_IN(coefficients), VECTOR_IN(steepest),
              VECTOR_IN(breakpoints), TALUS_VAL(talus_real, time), VECTOR_IN(lower), VECTOR_IN(upper),
              TALUS_VAL(int64_t, first), TALUS_VAL(int64_t, last), VECTOR_IN(x0), TALUS_INOUT(talus_real, direction),
              VECTOR_OUT(x))) {
    talus_real TALUS_PER_ITEM(d);
    talus_real TALUS_PER_ITEM(from);
    EACH_TILE(at, n, 0) {
        talus_each_item_nosync(i)
            talus_own(from, i) = x0[at + i];
        if (vectors < 0) {
            talus_each_item_nosync(i)
                talus_own(d, i) = direction[at + i];
        } else {
            talus_each_item_nosync(i)
                talus_own(d, i) = coefficients[vectors] * steepest[at + i];
            for (int v = 0; v < vectors; v += 2) {
                TALUS_GLOBAL const talus_real *s = history + v * stride + at, *y = s + stride;
                const talus_real of_s = coefficients[v], of_y = coefficients[v + 1];
                talus_each_item_nosync(i)
                    talus_own(d, i) += of_s * s[i] + of_y * y[i];
            }
            if (method == TL_BOUNDED) /* a held variable aims just past its bound, so that it lands on it exactly */
                talus_each_item_nosync(i) {
                    const talus_real to_bound = -breakpoints[at + i] * steepest[at + i] * OVERSHOOT;
                    talus_own(d, i) = breakpoints[at + i] > time ? talus_own(d, i) : to_bound;
                }
            if (method == TL_PENALISED) /* a variable leaves zero only downhill */
                talus_first_nosync(i, last - at) {
                    const talus_real g = steepest[at + i], own = talus_own(d, i);
                    const bool is_downhill = ((own > 0) & (g < 0)) | ((own < 0) & (g > 0));
                    talus_own(d, i) = ((at + i < first) | (talus_own(from, i) != 0) | is_downhill) ? own : 0;
                }
            talus_each_item_nosync(i)
                direction[at + i] = talus_own(d, i);
        }
        talus_each_item_nosync(i)
            talus_own(d, i) = talus_own(from, i) + step * talus_own(d, i);
        if (method == TL_BOUNDED)
            talus_each_item_nosync(i)
                talus_own(d, i) = clamped(talus_own(d, i), lower[at + i], upper[at + i]);
        if (method == TL_PENALISED)
            talus_first_nosync(i, last - at) {
                const talus_real before = talus_own(from, i), after = talus_own(d, i);
                const bool has_crossed = ((before > 0) & (after < 0)) | ((before < 0) & (after > 0));
                talus_own(d, i) = ((at + i >= first) & has_crossed) ? 0 : after;
            }
        talus_each_item_nosync(i)
            x[at + i] = talus_own(d, i);
    }
}

/* Writes the step's pair to the history, whether or not the step will be kept. */
TALUS_KERNEL(measure, TILE,
             (TALUS_VAL(int64_t, n), VECTOR_IN(x0), VECTOR_IN(g0), VECTOR_IN(x1), VECTOR_IN(g1), VECTOR_IN(direction),
              TALUS_VAL(int64_t, term_count), VECTOR_IN(terms), VECTOR_OUT(s_out), VECTOR_OUT(y_out),
              TALUS_OUT(talus_wide, parts))) {
    KEEP_FIGURES(TL_STEP_FIGURES, TL_STEP_FIGURES);
    EACH_TILE(at, term_count, 0) talus_each_item_nosync(i) ADD(TL_TERMS, terms[at + i]);
    EACH_TILE(at, n, 0) talus_each_item_nosync(i) {
        const talus_real x = x1[at + i], g = g1[at + i], before = g0[at + i], d = direction[at + i];
        const talus_real s = x - x0[at + i], y = g - before;
        s_out[at + i] = s;
        y_out[at + i] = y;
        ADD_PRODUCT(TL_FIRST_SLOPE, before, d);
        ADD_PRODUCT(TL_SLOPE, g, d);
        ADD_PRODUCT(TL_LINEAR, before, s);
        ADD_PRODUCT(TL_CURVATURE, s, y);
        ADD_PRODUCT(TL_Y_SQUARES, y, y);
        ADD_PRODUCT(TL_S_SQUARES, s, s);
        ADD_PRODUCT(TL_X_SQUARES, x, x);
        ADD_PRODUCT(TL_G_SQUARES, g, g);
        RAISE(TL_G_LARGEST, fabs(g));
    }
    STORE_FIGURES(0, TL_STEP_FIGURES, TL_G_LARGEST, 0, 1, 0);
}

/* A variable's breakpoint is the time at which steepest descent brings it to a bound: 0 if it is held there now. */
TALUS_KERNEL(measure_bounds, TILE,
             (TALUS_VAL(int64_t, n), VECTOR_IN(x1), VECTOR_IN(g1), VECTOR_IN(direction), VECTOR_IN(lower),
              VECTOR_IN(upper), VECTOR_IN(old_breakpoints), TALUS_VAL(talus_real, old_time), VECTOR_OUT(steepest),
              VECTOR_OUT(breakpoints), TALUS_OUT(talus_wide, parts))) {
    KEEP_FIGURES(TL_ACTING_FIGURES, TL_ACTING_FIGURES);
    talus_each_item_nosync(i)
        FIGURE(TL_MINUS_FIRST_BREAKPOINT) = talus_wide_of(-INFINITY);
    EACH_TILE(at, n, 0) talus_each_item_nosync(i) {
        const talus_real x = x1[at + i], g = g1[at + i], d = direction[at + i];
        const talus_real below = x - lower[at + i], above = upper[at + i] - x, size = fabs(g);
        const talus_real room = (g > 0) | ((g == 0) & (below == 0)) ? below : above;
        const talus_real quotient = room / size, breakpoint = room > 0 ? quotient : 0, acting = breakpoint > 0 ? g : 0;
        const bool is_stopped = ((d < 0) & (below == 0)) | ((d > 0) & (above == 0));
        const bool has_changed = (breakpoint > 0) != (old_breakpoints[at + i] > old_time);
        steepest[at + i] = acting;
        breakpoints[at + i] = breakpoint;
        ADD_PRODUCT(TL_ACTING_SLOPE, g, is_stopped ? 0 : d);
        ADD_PRODUCT(TL_ACTING_G_SQUARES, acting, acting);
        ADD(TL_STOPPED, is_stopped ? 1.0F : 0.0F);
        ADD(TL_CHANGED, has_changed ? 1.0F : 0.0F);
        RAISE(TL_ACTING_G_LARGEST, size < room ? size : room);
        RAISE(TL_MINUS_FIRST_BREAKPOINT, breakpoint > 0 ? -breakpoint : -INFINITY);
    }
    STORE_FIGURES(0, TL_ACTING_FIGURES, TL_ACTING_G_LARGEST, TL_STEP_FIGURES, 1, 0);
}

TALUS_HELPER talus_real pseudo_gradient(talus_real x, talus_real g, talus_real weight) {
    const talus_real rightwards = g + weight, leftwards = g - weight;
    const talus_real if_not_right = (x < 0) | ((x == 0) & (leftwards > 0)) ? leftwards : 0;
    return (x > 0) | ((x == 0) & (rightwards < 0)) ? rightwards : if_not_right;
}

/* y is cleared where a variable stays at zero, so that the history models the Hessian of the others. */
TALUS_KERNEL(measure_penalty, TILE,
             (TALUS_VAL(int64_t, n), VECTOR_IN(x0), VECTOR_IN(g0), VECTOR_IN(x1), VECTOR_IN(g1), VECTOR_IN(direction),
              TALUS_VAL(talus_real, l1), TALUS_VAL(int64_t, first), TALUS_VAL(int64_t, last), VECTOR_OUT(steepest),
              VECTOR_OUT(y_out), TALUS_OUT(talus_wide, parts))) {
    KEEP_FIGURES(TL_ACTING_FIGURES, TL_ACTING_FIGURES);
    EACH_TILE(at, n, 0) talus_each_item_nosync(i) {
        const talus_real weight = ((at + i >= first) & (at + i < last)) ? l1 : 0;
        const talus_real from = x0[at + i], x = x1[at + i], before = g0[at + i], g = g1[at + i], d = direction[at + i];
        const talus_real acting = pseudo_gradient(x, g, weight);
        const bool is_zero = (weight > 0) & (x == 0);
        const talus_real y = (is_zero & (from == 0)) ? 0 : g - before;
        steepest[at + i] = acting;
        y_out[at + i] = y;
        ADD_PRODUCT(TL_ACTING_FIRST_SLOPE, pseudo_gradient(from, before, weight), d);
        ADD_PRODUCT(TL_ACTING_SLOPE, acting, is_zero ? 0 : d);
        ADD_PRODUCT(TL_ACTING_Y_SQUARES, y, y);
        ADD_PRODUCT(TL_ACTING_G_SQUARES, acting, acting);
        ADD(TL_STOPPED, (is_zero & (from != 0)) ? 1.0F : 0.0F);
        ADD_PRODUCT(TL_PENALTY, weight, fabs(x));
        ADD_PRODUCT(TL_PENALTY_CHANGE, weight, fabs(x) - fabs(from));
        RAISE(TL_ACTING_G_LARGEST, fabs(acting));
    }
    STORE_FIGURES(0, TL_ACTING_FIGURES, TL_ACTING_G_LARGEST, TL_STEP_FIGURES, 1, 0);
}

/* A group for each figure from `first`. Those whose bit is set in `maxima` are not sums. */
TALUS_KERNEL(total, TILE,
             (TALUS_VAL(int64_t, first), TALUS_VAL(int, slices), TALUS_VAL(int, maxima), TALUS_IN(talus_wide, parts),
              TALUS_OUT(talus_wide, totals))) {
    TALUS_LOCAL talus_wide part[TILE];
    const int64_t row = first + talus_group(0);
    const bool is_sum = row >= TL_FIRST_PRODUCT || !(maxima >> row & 1);
    talus_each_item_nosync(i)
        part[i] = talus_wide_of(is_sum ? 0 : -INFINITY);
    for (int at = 0; at < slices; at += TILE)
        talus_first_nosync(i, slices - at) {
            const talus_wide value = parts[row * slices + at + i];
            part[i] = is_sum ? talus_wide_add(part[i], value) : larger(part[i], value);
        }
    talus_barrier();
    for (int gap = TILE / 2; gap > 0; gap /= 2) {
        talus_first_nosync(i, gap)
            join_rows(part + i, gap, 1, is_sum);
        talus_barrier();
    }
    talus_once_nosync totals[row] = part[0];
}
