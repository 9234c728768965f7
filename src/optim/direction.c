/* With bounds, this is L-BFGS-B (Byrd, Lu, Nocedal and Zhu, 1995). The Cauchy point, a minimum of the model along the
 * projected steepest descent, decides which variables are held. The model is then minimised over the others.
 *
 * The original sorts the breakpoints and walks them. Here one pass on the device gives the model's parabola on the
 * segment around any time, and a bracketed Newton's method goes from segment to segment. */
#include "optim/direction.h"

#include "core/numbers.h"

#include <math.h>
#include <string.h>

/* After the first number of passes, any time with a sufficient decrease will do. */
enum { PASSES_FOR_EXACTNESS = 3, MOST_PASSES = 40 };

typedef struct path {
    tl_space *space;
    tl_history *history;
    int vectors;
    double gradient_squares;            /* of all that move at first */
    double *moving_gradient, *met_step; /* their products with the history */
} path;

/* The model is `value` + `slope` t + `curvature` t^2 / 2 from `start` to `end`. Its linear term is `linear` at t = 0.
 */
typedef struct segment {
    double start, end;
    double value, slope, curvature, linear, moving_squares;
} segment;

static segment model_on(const path *along, const double *met) {
    tl_history *history = along->history;
    double squares = fmax(along->gradient_squares - met[TL_MET_G_SQUARES], 0), *p = along->moving_gradient;
    double *a = along->met_step, plain = squares / history->scale;
    return (segment){.start = met[TL_LAST_BREAKPOINT],
                     .end = -met[TL_MINUS_NEXT_BREAKPOINT],
                     .value = met[TL_MET_LINEAR] +
                              (met[TL_MET_Z_SQUARES] / history->scale - tl_history_model_product(history, a, a)) / 2,
                     .slope = tl_history_model_product(history, p, a) - squares,
                     .curvature = fmax(plain - tl_history_model_product(history, p, p), DBL_EPSILON * plain),
                     .linear = met[TL_MET_LINEAR],
                     .moving_squares = squares};
}

static segment first_segment(const path *along, double end) {
    const double nothing_met[TL_MET_FIGURES] = {[TL_MINUS_NEXT_BREAKPOINT] = -end};
    memcpy(along->moving_gradient, along->history->gradient_products, (size_t)along->vectors * sizeof(double));
    memset(along->met_step, 0, (size_t)along->vectors * sizeof(double));
    return model_on(along, nothing_met);
}

static talus_status segment_around(const path *along, double time, segment *found) {
    TL_TRY(tl_space_meet(along->space, along->vectors, time));
    const double *products = along->space->figures + TL_FIRST_PRODUCT;
    for (int v = 0; v < along->vectors; v++) {
        along->moving_gradient[v] = along->history->gradient_products[v] - products[2 * v];
        along->met_step[v] = products[2 * v + 1];
    }
    *found = model_on(along, along->space->figures);
    return TALUS_OK;
}

/* Where nothing moves, the whole segment is one point. */
static double parabola_minimum(const segment *on) {
    return on->moving_squares > 0 ? -on->slope / on->curvature : on->start;
}

static bool falls_enough(const segment *on, double time) {
    double value = on->value + time * (on->slope + time * on->curvature / 2);
    return value <= 0.01 * (on->linear - time * on->moving_squares);
}

/* Gives the start of the Cauchy point's segment, which is 0 if no variable meets a bound before it. */
static talus_status find_cauchy_time(const path *along, double first_breakpoint, double *time) {
    segment on = first_segment(along, first_breakpoint);
    double low = 0, high = INFINITY;
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        double wanted = parabola_minimum(&on), best = fmin(fmax(wanted, on.start), on.end);
        bool is_good = on.start == 0 || falls_enough(&on, best);
        bool is_minimum = wanted < on.end && (wanted >= on.start || on.start <= low);
        if (is_good && (is_minimum || (pass >= PASSES_FOR_EXACTNESS && on.start > 0)))
            break;
        if (is_good && wanted >= on.end)
            low = on.end;
        else
            high = on.start;
        if (low >= high && on.start == low)
            break;
        bool is_inside = wanted >= low && wanted < high && is_good;
        double next = is_inside ? wanted : sqrt(low) * sqrt(high);
        TL_TRY(segment_around(along, next >= low && next < high ? next : low, &on));
    }
    *time = on.start;
    return TALUS_OK;
}

static talus_status aim_within_bounds(tl_space *space, tl_history *history, double *work) {
    int vectors = 2 * history->slots_used;
    const double *acting = space->figures + TL_STEP_FIGURES;
    path along = {space, history, vectors, acting[TL_ACTING_G_SQUARES], work + vectors + 1, work + 2 * vectors + 1};
    bool has_changed = acting[TL_CHANGED] > 0;
    if (history->count == 0 || !tl_history_factor_model(history)) {
        tl_history_forget(history);
        return tl_space_divide(space, 0, history->scale);
    }
    double time = 0;
    TL_TRY(find_cauchy_time(&along, -acting[TL_MINUS_FIRST_BREAKPOINT], &time));
    has_changed |= time > 0;
    TL_TRY(tl_space_divide(space, has_changed ? vectors : 0, time));
    if (has_changed)
        tl_history_shift(history, space->figures + TL_FIRST_PRODUCT, (int)tl_round_up(vectors, TL_CHUNK));
    if (!tl_history_free_direction(history, along.moving_gradient, along.met_step, work))
        tl_history_forget(history);
    return TALUS_OK;
}

talus_status tl_find_direction(tl_space *space, tl_history *history, double *work, double step) {
    if (space->method == TL_BOUNDED)
        TL_TRY(aim_within_bounds(space, history, work));
    else if (history->count == 0 || !tl_history_direction(history, work))
        tl_history_forget(history);
    int vectors = 2 * history->slots_used;
    work[vectors] = -history->scale;
    return tl_space_aim(space, work, vectors, step);
}
