#include "optim/line_search.h"

#include <math.h>

/* The paper's constants: how far a step may grow, and how much of the interval two steps may leave. */
static const double growth = 4, shrinking = 0.66;
static const double narrowest = 1e-12;

tl_line_search tl_line_search_start(double slope, double c1, double c2) {
    tl_line_point origin = {.slope = slope};
    return (tl_line_search){.c1 = c1,
                            .c2 = c2,
                            .first_slope = slope,
                            .best = origin,
                            .other = origin,
                            .width = INFINITY,
                            .earlier_width = INFINITY,
                            .wall = INFINITY,
                            .retreat = 0.5};
}

static bool falls_enough(const tl_line_search *search, tl_line_point point) {
    return point.change <= search->c1 * point.step * search->first_slope;
}

bool tl_meets_strong_wolfe(const tl_line_search *search, tl_line_point point) {
    return falls_enough(search, point) && fabs(point.slope) <= -search->c2 * search->first_slope;
}

/* Of the cubic through both points. NaN if it has none. */
static double cubic_minimum(tl_line_point a, tl_line_point b) {
    double theta = 3 * (a.change - b.change) / (b.step - a.step) + a.slope + b.slope;
    double scale = fmax(fabs(theta), fmax(fabs(a.slope), fabs(b.slope)));
    double square = (theta / scale) * (theta / scale) - (a.slope / scale) * (b.slope / scale);
    if (!(square > 0))
        return NAN;
    double gamma = copysign(scale * sqrt(square), b.step - a.step);
    return a.step + (gamma - a.slope + theta) / (gamma - a.slope + gamma + b.slope) * (b.step - a.step);
}

static double parabola_minimum(tl_line_point a, tl_line_point b) {
    double distance = b.step - a.step;
    return a.step + a.slope / ((a.change - b.change) / distance + a.slope) / 2 * distance;
}

static double secant_zero(tl_line_point a, tl_line_point b) {
    return a.step + a.slope / (a.slope - b.slope) * (b.step - a.step);
}

static double not_too_near(double step, double from, double end) {
    double limit = from + shrinking * (end - from);
    return end > from ? fmin(step, limit) : fmax(step, limit);
}

static bool slopes_oppose(tl_line_point a, tl_line_point b) {
    return a.slope * copysign(1, b.slope) < 0;
}

/* The paper's four cases. */
static double choose(tl_line_point best, tl_line_point other, tl_line_point at, bool is_bracketed) {
    if (at.change > best.change) {
        double cubic = cubic_minimum(best, at), parabola = parabola_minimum(best, at);
        if (isnan(cubic))
            cubic = parabola;
        bool is_nearer = fabs(cubic - best.step) < fabs(parabola - best.step);
        return not_too_near(is_nearer ? cubic : (cubic + parabola) / 2, best.step, at.step);
    }
    double cubic = cubic_minimum(at, best), secant = secant_zero(at, best);
    if (slopes_oppose(at, best))
        return fabs(cubic - at.step) > fabs(secant - at.step) ? cubic : secant;
    double end = is_bracketed ? other.step : at.step + growth * (at.step - best.step);
    if (fabs(at.slope) >= fabs(best.slope))
        return is_bracketed ? cubic_minimum(at, other) : end;
    if (!((cubic - at.step) * (at.step - best.step) > 0))
        cubic = end;
    if (is_bracketed)
        return not_too_near(fabs(cubic - at.step) < fabs(secant - at.step) ? cubic : secant, at.step, end);
    return fmin(fmax(cubic, secant), end);
}

static tl_line_point tilted(tl_line_point point, double slope) {
    return (tl_line_point){point.step, point.change - slope * point.step, point.slope - slope};
}

static double keep_inside(tl_line_search *search, double step) {
    double low = fmin(search->best.step, search->other.step), high = fmax(search->best.step, search->other.step);
    if (high - low >= shrinking * search->earlier_width || !(step > low && step < high))
        step = (low + high) / 2;
    search->earlier_width = search->width;
    search->width = high - low;
    return high - low > narrowest * high ? step : 0;
}

double tl_line_search_next(tl_line_search *search, tl_line_point point) {
    if (falls_enough(search, point) && point.slope >= search->c1 * search->first_slope)
        search->has_turned = true;
    /* Until then, a decrease that is too small is measured from the line of sufficient decrease. */
    bool is_tilted = !search->has_turned && point.change <= search->best.change && !falls_enough(search, point);
    double tilt = is_tilted ? search->c1 * search->first_slope : 0;
    tl_line_point best = tilted(search->best, tilt), at = tilted(point, tilt);
    double step = choose(best, tilted(search->other, tilt), at, search->is_bracketed);
    bool is_higher = at.change > best.change;
    if (is_higher || slopes_oppose(at, best)) {
        search->other = is_higher ? point : search->best;
        search->is_bracketed = true;
    }
    if (!is_higher)
        search->best = point;
    if (search->is_bracketed)
        step = keep_inside(search, step);
    return step < search->wall ? step : (search->best.step + search->wall) / 2;
}

double tl_line_search_back_off(tl_line_search *search, double step) {
    double from = search->best.step < step ? search->best.step : 0, share = search->retreat;
    search->wall = step;
    search->retreat = share / 2;
    return from + share * (step - from);
}
