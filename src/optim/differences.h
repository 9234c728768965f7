/* The gradient at a space's trial point, from values of f at points that differ from it in one variable. It moves the
 * trial point itself, and the caller evaluates. A zeroed tl_differences is ready. */
#pragma once

#include "optim/box.h"

typedef struct tl_differences {
    tl_box box;
    bool is_busy; /* it wants f at the trial point, which it has moved */
    double f;     /* at the point itself */
    int64_t variable;
    int sample, samples;
    double places[2], changes[2];
} tl_differences;

/* Takes f at the trial point: first at the point itself. When it is no longer busy, the point is back in its place and
 * has its gradient. An f that is not finite ends the work at once, with a gradient that is not finite either. */
talus_status tl_differences_take(tl_differences *differences, tl_space *space, double f);
/* Puts the point back. */
talus_status tl_differences_abandon(tl_differences *differences, tl_space *space);
void tl_differences_close(tl_differences *differences);
