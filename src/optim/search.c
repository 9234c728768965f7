#include "core/os/clock.h"
#include "optim/verdict.h"

#include <math.h>

enum { MOST_FAILURES = 3 };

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

static talus_status step_to_lowest(talus_minimizer *minimizer) {
    swap_points(&minimizer->space.current, &minimizer->space.lowest);
    minimizer->search.has_lowest = false;
    minimizer->search.result.iterations++;
    TL_TRY(start_afresh(minimizer));
    return tl_report_iterate(minimizer);
}

/* After a point has been reported. A refused trial may lie in a deeper basin than the one that the search ends in. */
static talus_status go_on(talus_minimizer *minimizer, bool is_slow) {
    talus_minimize_result *result = &minimizer->search.result;
    while (result->status == TALUS_MINIMIZE_UNFINISHED) {
        bool is_done = is_slow || tl_meets_tolerance(&minimizer->options, &minimizer->space.current);
        result->status = tl_search_verdict(minimizer, is_slow && !tl_has_clearly_lower(minimizer));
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
    search->rounding.largest = fabs(space->current.f);
    search->first_f = search->marked_f = space->current.f;
    search->first_length = search->marked_length = space->current.gradient_length;
    if (!found->is_finite)
        return end(minimizer, TALUS_MINIMIZE_NOT_FINITE);
    scale_steepest_descent(minimizer);
    TL_TRY(tl_report_iterate(minimizer));
    return go_on(minimizer, false);
}

/* s.y is the mean curvature over the step, but the next step needs that near its end, which the cubic through both
 * values of f gives. This is two thirds of Biggs's correction (1971), and is 1 for a quadratic. */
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
    tl_pair pair = {found->change.curvature, tl_space_epsilon(space) * fabs(found->change.linear), found->y_squares,
                    stiffening(&found->change, tl_search_noise(minimizer))};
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
    bool is_lowest = to <= tl_lowest_f(minimizer);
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
        search->line.has_slope && !search->line.search.is_bracketed && tl_has_clearly_lower(minimizer);
    if (!was_still_falling && ++search->failures > MOST_FAILURES)
        return end(minimizer, tl_cause_of_failure(minimizer));
    if (tl_has_clearly_lower(minimizer)) {
        TL_TRY(step_to_lowest(minimizer));
        return go_on(minimizer, false);
    }
    if (search->line.is_steepest)
        return end(minimizer, tl_cause_of_failure(minimizer));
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
    line->is_unresolved = fabs(found->change.linear) <= 16 * tl_search_noise(minimizer) ||
                          length <= 16 * tl_space_epsilon(space) * space->current.x_length;
    if ((length == 0 && search->rounding.suspect.step == 0) || !(found->first_slope < 0))
        return abandon_line(minimizer);
    if (!line->has_slope)
        line->search = tl_line_search_start(found->first_slope, minimizer->options.c1, minimizer->options.c2);
    line->has_slope = true;
    bool is_lost = tl_is_lost_in_rounding(&search->rounding, space->current.f, &found->change) &&
                   f <= tl_lowest_f(minimizer) + tl_search_slack(minimizer);
    tl_line_point point = {line->step, is_lost ? tl_implied_change(&found->change) : found->change.measured,
                           found->slope};
    if (is_acceptable(line, found, point) || tl_is_bottomless(minimizer, f))
        return take_step(minimizer, found, point.change);
    if (f < tl_lowest_f(minimizer)) {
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
    if (evidence == TL_OF_WRONG_GRADIENT || length == 0)
        return abandon_line(minimizer);
    /* After a huge f, interpolation asks for a step that would not move x. */
    double next = tl_line_search_next(&line->search, point), from = line->search.best.step;
    return try_next(minimizer, next > 0 && from < line->step ? fmax(next, from + 1e-4 * (line->step - from)) : next);
}

/* Above this sum of terms, a trial is sure to be refused. */
static double highest_hopeful(const talus_minimizer *minimizer, const double *f) {
    if (!minimizer->search.has_point)
        return -INFINITY;
    double highest = minimizer->space.current.f + tl_search_slack(minimizer);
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
