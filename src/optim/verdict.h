/* Which of a search's points is the best, and whether the search is over. */
#pragma once

#include "optim/minimizer.h"

/* Of f at the current point. */
double tl_search_noise(const talus_minimizer *minimizer);
/* How far f may lie above the lowest seen, where only the slopes can tell points apart. */
double tl_search_slack(const talus_minimizer *minimizer);
double tl_lowest_f(const talus_minimizer *minimizer);
bool tl_has_clearly_lower(const talus_minimizer *minimizer);
/* The point to give back. */
const tl_point *tl_search_best(const talus_minimizer *minimizer);

bool tl_meets_tolerance(const talus_minimize_options *options, const tl_point *point);
bool tl_is_bottomless(const talus_minimizer *minimizer, double f);
/* Of the last line search. */
talus_minimize_status tl_cause_of_failure(const talus_minimizer *minimizer);
/* Once for each new current point. `is_slow` says that the step to it gained less than the tolerance. */
talus_minimize_status tl_search_verdict(talus_minimizer *minimizer, bool is_slow);
