#include "optim/verdict.h"

#include <math.h>

enum { LEAST_PATIENCE = 20 };

double tl_search_noise(const talus_minimizer *minimizer) {
    return tl_noise(&minimizer->search.rounding, minimizer->space.current.f);
}

double tl_search_slack(const talus_minimizer *minimizer) {
    return 4 * tl_search_noise(minimizer);
}

double tl_lowest_f(const talus_minimizer *minimizer) {
    return minimizer->search.has_lowest ? minimizer->space.lowest.f : minimizer->space.current.f;
}

bool tl_has_clearly_lower(const talus_minimizer *minimizer) {
    return tl_lowest_f(minimizer) < minimizer->space.current.f - tl_search_slack(minimizer);
}

const tl_point *tl_search_best(const talus_minimizer *minimizer) {
    const tl_space *space = &minimizer->space;
    return tl_has_clearly_lower(minimizer) || space->current.f > minimizer->search.first_f ? &space->lowest
                                                                                           : &space->current;
}

bool tl_meets_tolerance(const talus_minimize_options *options, const tl_point *point) {
    return point->gradient_norm <= options->gradient_tolerance ||
           point->gradient_length < options->relative_gradient_tolerance * fmax(1, point->x_length);
}

static bool has_stalled(talus_minimizer *minimizer) {
    tl_search *search = &minimizer->search;
    const tl_point *point = &minimizer->space.current;
    int64_t iteration = search->result.iterations;
    bool has_fallen = point->f < search->marked_f - tl_search_noise(minimizer);
    if (has_fallen || point->gradient_length < 0.9 * search->marked_length) {
        search->marked_f = fmin(search->marked_f, point->f);
        search->marked_length = point->gradient_length;
        search->marked_iteration = iteration;
    }
    return iteration - search->marked_iteration > LEAST_PATIENCE + search->marked_iteration / 4;
}

bool tl_is_bottomless(const talus_minimizer *minimizer, double f) {
    return f < (minimizer->space.dtype == TALUS_F32 ? -1e30 : -1e100) && f < 1e6 * minimizer->search.first_f;
}

talus_minimize_status tl_cause_of_failure(const talus_minimizer *minimizer) {
    const tl_search *search = &minimizer->search;
    if (search->line.met_not_finite)
        return search->met_minus_infinity ? TALUS_MINIMIZE_UNBOUNDED : TALUS_MINIMIZE_NOT_FINITE;
    bool has_vanished = minimizer->space.current.gradient_length <= search->rounding.epsilon * search->first_length;
    bool is_inexact =
        search->line.is_unresolved || has_vanished || minimizer->options.gradient_source != TALUS_GRADIENT_GIVEN;
    return is_inexact ? TALUS_MINIMIZE_LIMITED_BY_PRECISION : TALUS_MINIMIZE_LINE_SEARCH_FAILED;
}

talus_minimize_status tl_search_verdict(talus_minimizer *minimizer, bool is_slow) {
    const talus_minimize_options *options = &minimizer->options;
    const tl_point *current = &minimizer->space.current;
    if (tl_meets_tolerance(options, tl_search_best(minimizer)))
        return TALUS_MINIMIZE_CONVERGED;
    if (is_slow)
        return TALUS_MINIMIZE_SMALL_DECREASE;
    if (tl_is_bottomless(minimizer, current->f))
        return TALUS_MINIMIZE_UNBOUNDED;
    if (minimizer->search.line.met_not_finite &&
        current->step_length <
            tl_space_epsilon(&minimizer->space) * fmax(current->x_length, tl_space_epsilon(&minimizer->space)))
        return tl_cause_of_failure(minimizer);
    if (tl_meets_tolerance(options, current) ? !tl_has_clearly_lower(minimizer) : has_stalled(minimizer))
        return TALUS_MINIMIZE_LIMITED_BY_PRECISION;
    bool may_iterate = minimizer->search.result.iterations < options->max_iterations;
    return may_iterate ? TALUS_MINIMIZE_UNFINISHED : TALUS_MINIMIZE_ITERATION_LIMIT;
}
