/* The line search of Moré and Thuente (1994), as a rule for the next step to try. Values are changes from f at step 0.
 * The caller evaluates each step, and decides when to stop. */
#pragma once

#include <stdbool.h>

typedef struct tl_line_point {
    double step, change, slope;
} tl_line_point;

typedef struct tl_line_search {
    double c1, c2, first_slope;
    tl_line_point best, other; /* the ends of the interval */
    bool is_bracketed;
    bool has_turned; /* a step has had both a sufficient decrease and a slope that was not steeply down */
    double width, earlier_width;
    double wall, retreat; /* the shortest step that was not finite, and the share of the way to it to try next */
} tl_line_search;

tl_line_search tl_line_search_start(double slope, double c1, double c2);
bool tl_meets_strong_wolfe(const tl_line_search *search, tl_line_point point);

/* Each gives the next step, or 0 if rounding leaves none. The second is for a step at which f was not finite. */
double tl_line_search_next(tl_line_search *search, tl_line_point point);
double tl_line_search_back_off(tl_line_search *search, double step);
