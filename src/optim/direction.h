/* From the history to a direction on the device, and the point a `step` along it. */
#pragma once

#include "optim/history.h"
#include "optim/space.h"

/* `work` has room for 6 capacity + 1 numbers. The space's figures must be those of its current point. A history
 * that rounding has spoilt is forgotten. */
talus_status tl_find_direction(tl_space *space, tl_history *history, double *work, double step);
