#include "core/os/clock.h"
#include "optim/minimizer.h"

#include <math.h>

enum { MOST_FAILURES = 3, LEAST_PATIENCE = 20 };
/* How many times its noise f may lie above the lowest seen, where only the slopes can tell points apart. */
static const double slack = 4;

/* The step to the trial point. */
typedef struct trial {
    tl_change change;
    double first_slope, slope, y_squares;
    bool is_finite;
    bool is_bent; /* the path has met a bound or zero, so its slope jumps */
} trial;

void tl_charge_time(tl_search *search, double *phase) {
    double now = tl_seconds();
    *phase += now - search->charged_until;
    search->charged_until = now;
}

static void swap_points(tl_point *a, tl_point *b) {
    tl_point kept = *a;
    *a = *b;
    *b = kept;
}

static double noise(const talus_minimizer *minimizer) {
    return tl_noise(&minimizer->search.rounding, minimizer->space.current.f);
}

static double lowest_f(const talus_minimizer *minimizer) {
    return minimizer->search.has_lowest ? minimizer->space.lowest.f : minimizer->space.current.f;
}

static bool has_clearly_lower(const talus_minimizer *minimizer) {
    return lowest_f(minimizer) < minimizer->space.current.f - slack * noise(minimizer);
}

const tl_point *tl_search_best(const talus_minimizer *minimizer) {
    const tl_space *space = &minimizer->space;
    return has_clearly_lower(minimizer) || space->current.f > minimizer->search.first_f ? &space->lowest
                                                                                        : &space->current;
}

/* Reads the figures of the trial point, whose f lacks the penalty as yet. */
static trial read_trial(tl_space *space) {
    const double *figures = space->figures, *acting = figures + TL_STEP_FIGURES;
    bool is_plain = space->method == TL_UNCONSTRAINED, is_penalised = space->method == TL_PENALISED;
    tl_point *point = &space->trial;
    trial found = {.change = {.linear = figures[TL_LINEAR], .curvature = figures[TL_CURVATURE]},
                   .first_slope = is_penalised ? acting[TL_ACTING_FIRST_SLOPE] : figures[TL_FIRST_SLOPE],
                   .slope = is_plain ? figures[TL_SLOPE] : acting[TL_ACTING_SLOPE],
                   .y_squares = is_penalised ? acting[TL_ACTING_Y_SQUARES] : figures[TL_Y_SQUARES],
                   .is_bent = !is_plain && acting[TL_STOPPED] > 0};
    if (is_penalised) {
        found.change.linear += acting[TL_PENALTY_CHANGE];
        point->f += acting[TL_PENALTY];
    }
    point->step_length = sqrt(figures[TL_S_SQUARES]);
    point->gradient_norm = is_plain ? figures[TL_G_LARGEST] : acting[TL_ACTING_G_LARGEST];
    point->gradient_length =
        fmax(sqrt(is_plain ? figures[TL_G_SQUARES] : acting[TL_ACTING_G_SQUARES]), point->gradient_norm);
    point->x_length = sqrt(figures[TL_X_SQUARES]);
    if (!isfinite(figures[TL_G_SQUARES]))
        point->gradient_norm = NAN;
    found.is_finite = isfinite(point->f) && isfinite(point->gradient_norm) && isfinite(point->step_length);
    return found;
}

static bool meets_tolerance(const talus_minimize_options *options, const tl_point *point) {
    return point->gradient_norm <= options->gradient_tolerance ||
           point->gradient_length < options->relative_gradient_tolerance * fmax(1, point->x_length);
}

static talus_status end(talus_minimizer *minimizer, talus_minimize_status status) {
    minimizer->search.result.status = status;
    return TALUS_OK;
}

static talus_status begin_line(talus_minimizer *minimizer) {
    tl_search *search = &minimizer->search;
    tl_history *history = &minimizer->history;
    tl_charge_time(search, &search->result.search_seconds);
    /* The edge of the domain is likely to be near again. Without a history, the scale allows for that already. */
    double step = search->line.met_not_finite && history->count > 0 ? fmin(1, 2 * search->line.step) : 1;
    TL_TRY(tl_find_direction(&minimizer->space, history, minimizer->work, step));
    search->line = (tl_line){.step = step, .is_steepest = history->count == 0};
    search->line.pairs.slot = tl_history_make_room(history);
    search->line.pairs.vectors = 2 * history->slots_used;
    search->rounding.suspect = (tl_change){0};
    tl_charge_time(search, &search->result.direction_seconds);
    return TALUS_OK;
}

/* With no history, the next step is to be as long as the last, or 1, and long enough to move x. */
static void scale_steepest_descent(talus_minimizer *minimizer) {
    const tl_space *space = &minimizer->space;
    double length = space->current.step_length > 0 ? space->current.step_length : 1;
    double scale =
        fmax(length, sqrt(tl_space_epsilon(space)) * space->current.x_length) / space->current.gradient_length;
    minimizer->history.scale = fmin(scale, space->dtype == TALUS_F32 ? FLT_MAX : DBL_MAX);
}

/* Forgets the history, and measures the current point again, as the trials have replaced its steepest descent. */
static talus_status start_afresh(talus_minimizer *minimizer) {
    tl_space *space = &minimizer->space;
    tl_history_forget(&minimizer->history);
    scale_steepest_descent(minimizer);
    if (space->method == TL_UNCONSTRAINED)
        return TALUS_OK;
    swap_points(&space->current, &space->trial);
    talus_status status = tl_space_measure(space, &space->trial, (tl_pairs){0}, -INFINITY);
    swap_points(&space->current, &space->trial);
    return status;
}

static bool has_stalled(talus_minimizer *minimizer) {
    tl_search *search = &minimizer->search;
    const tl_point *point = &minimizer->space.current;
    int64_t iteration = search->result.iterations;
    bool has_fallen = point->f < search->marked_f - noise(minimizer);
    if (has_fallen || point->gradient_length < 0.9 * search->marked_length) {
        search->marked_f = fmin(search->marked_f, point->f);
        search->marked_length = point->gradient_length;
        search->marked_iteration = iteration;
    }
    return iteration - search->marked_iteration > LEAST_PATIENCE + search->marked_iteration / 4;
}

static bool is_bottomless(const talus_minimizer *minimizer, double f) {
    return f < (minimizer->space.dtype == TALUS_F32 ? -1e30 : -1e100) && f < 1e6 * minimizer->search.first_f;
}

static talus_status step_to_lowest(talus_minimizer *minimizer) {
    swap_points(&minimizer->space.current, &minimizer->space.lowest);
    minimizer->search.has_lowest = false;
    minimizer->search.result.iterations++;
    TL_TRY(start_afresh(minimizer));
    return tl_report_iterate(minimizer);
}

static talus_minimize_status cause_of_failure(const talus_minimizer *minimizer) {
    const tl_search *search = &minimizer->search;
    if (search->line.met_not_finite)
        return search->met_minus_infinity ? TALUS_MINIMIZE_UNBOUNDED : TALUS_MINIMIZE_NOT_FINITE;
    bool is_inexact = search->line.is_unresolved || minimizer->options.gradient_source != TALUS_GRADIENT_GIVEN;
    return is_inexact ? TALUS_MINIMIZE_LIMITED_BY_PRECISION : TALUS_MINIMIZE_LINE_SEARCH_FAILED;
}

static talus_minimize_status verdict(talus_minimizer *minimizer, bool is_slow) {
    const talus_minimize_options *options = &minimizer->options;
    const tl_point *current = &minimizer->space.current;
    if (meets_tolerance(options, tl_search_best(minimizer)))
        return TALUS_MINIMIZE_CONVERGED;
    if (is_slow)
        return TALUS_MINIMIZE_SMALL_DECREASE;
    if (is_bottomless(minimizer, current->f))
        return TALUS_MINIMIZE_UNBOUNDED;
    if (minimizer->search.line.met_not_finite &&
        current->step_length <
            tl_space_epsilon(&minimizer->space) * fmax(current->x_length, tl_space_epsilon(&minimizer->space)))
        return cause_of_failure(minimizer);
    if (meets_tolerance(options, current) ? !has_clearly_lower(minimizer) : has_stalled(minimizer))
        return TALUS_MINIMIZE_LIMITED_BY_PRECISION;
    bool may_iterate = minimizer->search.result.iterations < options->max_iterations;
    return may_iterate ? TALUS_MINIMIZE_UNFINISHED : TALUS_MINIMIZE_ITERATION_LIMIT;
}

/* After a point has been reported. A refused trial may lie in a deeper basin than the one that the search has finished.
 */
static talus_status go_on(talus_minimizer *minimizer, bool is_slow) {
    talus_minimize_result *result = &minimizer->search.result;
    while (result->status == TALUS_MINIMIZE_UNFINISHED) {
        bool is_done = is_slow || meets_tolerance(&minimizer->options, &minimizer->space.current);
        result->status = verdict(minimizer, is_slow && !has_clearly_lower(minimizer));
        if (result->status != TALUS_MINIMIZE_UNFINISHED)
            break;
        if (!is_done)
            return begin_line(minimizer);
        TL_TRY(step_to_lowest(minimizer));
        is_slow = false;
    }
    return TALUS_OK;
}

static talus_status take_start(talus_minimizer *minimizer, const trial *found) {
    tl_search *search = &minimizer->search;
    tl_space *space = &minimizer->space;
    swap_points(&space->current, &space->trial);
    search->has_point = true;
    search->first_f = search->marked_f = space->current.f;
    search->marked_length = space->current.gradient_length;
    if (!found->is_finite)
        return end(minimizer, TALUS_MINIMIZE_NOT_FINITE);
    scale_steepest_descent(minimizer);
    TL_TRY(tl_report_iterate(minimizer));
    return go_on(minimizer, false);
}

/* s.y is the mean curvature over the step, but the next step needs that near its end, which the cubic through both values
 * of f gives. This is two thirds of Biggs's correction (1971), and is 1 for a quadratic. */
static double stiffening(const tl_change *change, double noise_in_f) {
    if (!(change->curvature > 1000 * noise_in_f))
        return 1;
    return fmin(fmax(1 + 4 * (tl_implied_change(change) - change->measured) / change->curvature, 0.5), 2);
}

static talus_status remember_pair(talus_minimizer *minimizer, const trial *found) {
    tl_space *space = &minimizer->space;
    tl_pairs pairs = minimizer->search.line.pairs;
    const double *products = space->figures + TL_FIRST_PRODUCT;
    int probes = tl_space_probes(space);
    if (products[(2 * pairs.slot + 1) * probes + TL_BY_FREE_Y] == 0) /* the measuring left them out */
        TL_TRY(tl_space_multiply(space, pairs));
    tl_pair pair = {found->change.curvature, tl_space_epsilon(space) * fabs(found->change.linear), found->y_squares, stiffening(&found->change, noise(minimizer))};
tl_history_take(&minimizer->history, products, probes, &pair);
    return TALUS_OK;
}

static talus_status take_step(talus_minimizer *minimizer, const trial *found, double change) {
    tl_search *search = &minimizer->search;
    tl_space *space = &minimizer->space;
    double from = space->current.f, to = space->trial.f;
    tl_charge_time(search, &search->result.search_seconds);
    TL_TRY(remember_pair(minimizer, found));
    tl_charge_time(search, &search->result.direction_seconds);
    bool is_lowest = to <= lowest_f(minimizer);
    if (!is_lowest && !search->has_lowest)
        swap_points(&space->current, &space->lowest);
    search->has_lowest = !is_lowest;
    swap_points(&space->current, &space->trial);
    tl_rounding_follow(&search->rounding, from, to);
    if (minimizer->history.count == 0)
        scale_steepest_descent(minimizer);
    search->result.iterations++;
    search->failures = 0;
    TL_TRY(tl_report_iterate(minimizer));
    /* A step that had to dodge values that were not finite is no sign of a minimum. */
    double least = minimizer->options.decrease_tolerance * fmax(1, fmax(fabs(from), fabs(to)));
    return go_on(minimizer, least > 0 && -change <= least && !search->line.met_not_finite);
}

/* No trial was acceptable. The lowest may still be progress; otherwise steepest descent gets a turn. */
static talus_status abandon_line(talus_minimizer *minimizer) {
    tl_search *search = &minimizer->search;
    bool was_still_falling =
        search->line.has_slope && !search->line.search.is_bracketed && has_clearly_lower(minimizer);
    if (!was_still_falling && ++search->failures > MOST_FAILURES)
        return end(minimizer, cause_of_failure(minimizer));
    if (has_clearly_lower(minimizer)) {
        TL_TRY(step_to_lowest(minimizer));
        return go_on(minimizer, false);
    }
    if (search->line.is_steepest)
        return end(minimizer, cause_of_failure(minimizer));
    TL_TRY(start_afresh(minimizer));
    return begin_line(minimizer);
}

/* A `step` of 0 is none. */
static talus_status try_next(talus_minimizer *minimizer, double step) {
    tl_line *line = &minimizer->search.line;
    if (!(step > 0) || line->trials >= minimizer->options.max_trials)
        return abandon_line(minimizer);
    line->step = step;
    return tl_space_move(&minimizer->space, step);
}

static talus_status back_off(talus_minimizer *minimizer) {
    tl_line *line = &minimizer->search.line;
    minimizer->search.met_minus_infinity |= minimizer->space.trial.f == -INFINITY;
    if (!line->has_slope && !line->met_not_finite)
        line->search = tl_line_search_start(0, minimizer->options.c1, minimizer->options.c2);
    line->met_not_finite = true;
    return try_next(minimizer, tl_line_search_back_off(&line->search, line->step));
}

/* Where the slope jumps, or the domain ends, a point that meets the strong conditions may not exist. */
static bool is_acceptable(const tl_line *line, const trial *found, tl_line_point point) {
    const tl_line_search *search = &line->search;
    if (!found->is_bent && !line->met_not_finite)
        return tl_meets_strong_wolfe(search, point);
    double promised = fmax(point.step * search->first_slope, found->change.linear);
    return point.change < 0 && point.change <= search->c1 * promised &&
           (line->met_not_finite || point.slope >= search->c2 * search->first_slope);
}

static talus_status judge_trial(talus_minimizer *minimizer, trial *found) {
    tl_search *search = &minimizer->search;
    tl_space *space = &minimizer->space;
    tl_line *line = &search->line;
    double f = space->trial.f, length = space->trial.step_length;
    found->change.step = line->step;
    found->change.measured = f - space->current.f;
    line->is_unresolved = fabs(found->change.linear) <= 16 * noise(minimizer) ||
                          length <= 16 * tl_space_epsilon(space) * space->current.x_length;
    if (length == 0 || !(found->first_slope < 0))
        return abandon_line(minimizer);
    if (!line->has_slope)
        line->search = tl_line_search_start(found->first_slope, minimizer->options.c1, minimizer->options.c2);
    line->has_slope = true;
    bool is_lost = tl_is_lost_in_rounding(&search->rounding, space->current.f, &found->change) &&
                   f <= lowest_f(minimizer) + slack * noise(minimizer);
    tl_line_point point = {line->step, is_lost ? tl_implied_change(&found->change) : found->change.measured,
                           found->slope};
    if (is_acceptable(line, found, point) || is_bottomless(minimizer, f))
        return take_step(minimizer, found, point.change);
    if (f < lowest_f(minimizer)) {
        swap_points(&space->trial, &space->lowest);
        search->has_lowest = true;
    }
    tl_evidence evidence = tl_rounding_learn(&search->rounding, &found->change);
    if (evidence == TL_OF_NOISE) {
        double step = search->rounding.suspect.step;
        search->rounding.suspect = (tl_change){0};
        line->has_slope = false;
        line->is_unresolved = true;
        return try_next(minimizer, step);
    }
    return try_next(minimizer, evidence == TL_OF_WRONG_GRADIENT ? 0 : tl_line_search_next(&line->search, point));
}

/* Above this sum of terms, a trial is sure to be refused. */
static double highest_hopeful(const talus_minimizer *minimizer, const double *f) {
    if (!minimizer->search.has_point)
        return -INFINITY;
    double highest = minimizer->space.current.f + slack * noise(minimizer);
    if (f)
        return *f <= highest ? INFINITY : -INFINITY;
    return highest;
}

talus_status tl_search_judge(talus_minimizer *minimizer, const double *f) {
    tl_search *search = &minimizer->search;
    tl_space *space = &minimizer->space;
    TL_TRY(tl_space_measure(space, search->has_point ? &space->current : &space->trial, search->line.pairs,
                            highest_hopeful(minimizer, f)));
    space->trial.f = f ? *f : space->figures[TL_TERMS];
    trial found = read_trial(space);
    search->result.gradients++;
    if (!search->has_point)
        return take_start(minimizer, &found);
    search->line.trials++;
    return found.is_finite ? judge_trial(minimizer, &found) : back_off(minimizer);
}
