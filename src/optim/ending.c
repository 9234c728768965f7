/* What the caller is given and told when a search ends. */
#include "core/calls.h"
#include "core/numbers.h"
#include "optim/verdict.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name, *advice;
} endings[] = {
    [TALUS_MINIMIZE_UNFINISHED] = {"unfinished"},
    [TALUS_MINIMIZE_CONVERGED] = {"converged"},
    [TALUS_MINIMIZE_SMALL_DECREASE] = {"small decrease"},
    [TALUS_MINIMIZE_LIMITED_BY_PRECISION] =
        {"limited by precision", "rounding hides any further progress, so loosen the tolerance, or compute f "
                                 "and its gradient more exactly"},
    [TALUS_MINIMIZE_ITERATION_LIMIT] = {"iteration limit", "raise max_iterations to go on"},
    [TALUS_MINIMIZE_EVALUATION_LIMIT] = {"evaluation limit", "raise max_evaluations to go on"},
    [TALUS_MINIMIZE_TIME_LIMIT] = {"time limit", "raise max_seconds to go on"},
    [TALUS_MINIMIZE_CANCELLED] = {"cancelled", "start from x to go on"},
    [TALUS_MINIMIZE_LINE_SEARCH_FAILED] = {"line search failed",
                                           "f does not fall as its gradient says, so check that with "
                                           "talus_check_gradient, and that f is smooth"},
    [TALUS_MINIMIZE_NOT_FINITE] = {"not finite", "f or its gradient is not finite at any point tried from there, so "
                                                 "give bounds that keep x inside its domain"},
    [TALUS_MINIMIZE_UNBOUNDED] = {"unbounded", "f falls without end, so check its sign, or give bounds"},
};

const char *talus_minimize_status_name(talus_minimize_status status) {
    return (unsigned)status < (unsigned)TL_LENGTH(endings) ? endings[status].name : "unknown";
}

talus_status tl_explain_ending(const talus_minimizer *minimizer) {
    const talus_minimize_result *result = &minimizer->search.result;
    if (result->status == TALUS_MINIMIZE_CONVERGED || result->status == TALUS_MINIMIZE_SMALL_DECREASE)
        return TALUS_OK;
    if (result->status == TALUS_MINIMIZE_NOT_FINITE && !isfinite(result->f))
        return tl_fail(TALUS_NOT_CONVERGED,
                       "f is %g at the start; start inside its domain, and have the objective set f", result->f);
    if (result->status == TALUS_MINIMIZE_NOT_FINITE && isnan(result->gradient_norm))
        return tl_fail(TALUS_NOT_CONVERGED, "the gradient at the start is not finite, or too large to square; start "
                                            "elsewhere, or scale f");
    return tl_fail(result->status == TALUS_MINIMIZE_CANCELLED ? TALUS_CANCELLED : TALUS_NOT_CONVERGED,
                   "%s after %lld iterations and %lld evaluations, at f = %.10g with a gradient norm of %.3g; %s",
                   endings[result->status].name, (long long)result->iterations, (long long)result->evaluations,
                   result->f, result->gradient_norm, endings[result->status].advice);
}

static talus_status hand_over_trace(const talus_minimizer *minimizer) {
    const tl_text *rows = &minimizer->trace;
    tl_array trace;
    TL_TRY(tl_array_create(
        TALUS_F64, &TL_SHAPE((int64_t)(rows->length / sizeof(double[TL_TRACE_COLUMNS])), TL_TRACE_COLUMNS), &trace));
    if (rows->length)
        memcpy(trace.data, rows->data, rows->length);
    return tl_array_hand_over(&trace, minimizer->options.trace);
}

/* A limit came before the first gradient was whole: f at the start is all that is known. */
static talus_status settle_for_start(talus_minimizer *minimizer, void *x) {
    tl_space *space = &minimizer->space;
    TL_TRY(tl_differences_abandon(&minimizer->differences, space));
    TL_TRY(tl_space_measure(space, &space->trial, (tl_pairs){0}, -INFINITY));
    minimizer->search.result.f = minimizer->differences.f;
    if (space->method == TL_PENALISED)
        minimizer->search.result.f += space->figures[TL_STEP_FIGURES + TL_PENALTY];
    return tl_space_export(space, space->trial.x, x);
}

talus_status tl_hand_over_best(talus_minimizer *minimizer, void *x) {
    const talus_minimize_options *options = &minimizer->options;
    talus_minimize_result *result = &minimizer->search.result;
    if (minimizer->search.has_point) {
        const tl_point *best = tl_search_best(minimizer);
        result->f = best->f;
        result->gradient_norm = best->gradient_norm;
        if (isfinite(best->f))
            TL_TRY(tl_space_export(&minimizer->space, best->x, x));
        if (options->gradient)
            TL_TRY(tl_space_export(&minimizer->space, best->gradient, options->gradient));
    } else if (minimizer->differences.is_busy) {
        TL_TRY(settle_for_start(minimizer, x));
    }
    return options->trace ? hand_over_trace(minimizer) : TALUS_OK;
}
