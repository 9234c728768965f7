/* What a talus_minimizer holds, and owns but for the caller's context. minimizer.c has the public calls and talks to
 * the objective, options.c checks what it is given, and search.c decides where to go next. */
#pragma once

#include "optim/differences.h"
#include "optim/direction.h"
#include "optim/line_search.h"
#include "optim/rounding.h"

/* The search along one direction. */
typedef struct tl_line {
    tl_line_search search;
    tl_pairs pairs;
    double step;
    int64_t trials;
    bool is_steepest;
    bool has_slope; /* a finite trial has started `search` */
    bool met_not_finite;
    bool is_unresolved; /* the last trial was too short for f or x to show */
} tl_line;

/* All that a new start clears. */
typedef struct tl_search {
    talus_minimize_result result;
    tl_line line;
    tl_rounding rounding;
    bool has_started, has_point;
    bool has_lowest; /* the space's `lowest` is below its current point */
    bool met_minus_infinity;
    double first_f, first_length;   /* of f and the gradient */
    int failures;                   /* of line searches, in a row */
    double marked_f, marked_length; /* of f and the gradient, when either last made progress */
    int64_t marked_iteration;
    double started, charged_until, last_asked, slowest;
} tl_search;

struct talus_minimizer {
    talus_minimize_options options;
    talus_context *own_context;
    tl_space space;
    tl_history history;
    tl_differences differences;
    double *work;
    tl_search search;

    bool is_asked;
    void *cuda_stream;
    talus_evaluation evaluation;
    talus_buffer x_view, gradient_view, terms_view;
    void *host_x, *host_gradient; /* NULL unless the objective's are copies */
    tl_text trace;                /* rows of doubles */
};

enum { TL_TRACE_COLUMNS = 6 };

/* options.c. Gives the caller's options with every default filled in. */
talus_status tl_read_minimize_options(const talus_minimize_options *given, int64_t n, talus_dtype dtype,
                                      talus_minimize_options *options);

/* objective.c */

/* Fills in `evaluation` for the trial point. */
talus_status tl_present_trial(talus_minimizer *minimizer, bool wants_gradient);
/* Brings the gradient to the device, if the objective left it on the host. */
talus_status tl_collect_gradient(talus_minimizer *minimizer);
/* The f that the objective has just given, in whichever way. */
talus_status tl_collect_f(talus_minimizer *minimizer, double *f);
/* Traces the current point and shows it to the callback, which may end the search. */
talus_status tl_report_iterate(talus_minimizer *minimizer);

/* search.c */

/* Takes the trial point, whose gradient is on the device, and either ends the search or makes the next. `f` is NULL if
 * it is the sum of the terms. */
talus_status tl_search_judge(talus_minimizer *minimizer, const double *f);
/* Adds the time since the last such call to a phase. */
void tl_charge_time(tl_search *search, double *phase);

/* ending.c */

/* Gives the caller the best point, and the gradient and trace if the options ask for them. */
talus_status tl_hand_over_best(talus_minimizer *minimizer, void *x);
/* The call's status for the search's, with its message. */
talus_status tl_explain_ending(const talus_minimizer *minimizer);
