/* The "lbfgs" solver. The trainer's own step, which for this solver takes all the data and only sums the gradient, is
 * the minimiser's objective, and one of its iterations counts as a step and as an epoch. */
#pragma once

#include "train/trainer.h"

/* Refuses what the solver cannot do. Call it before the data is placed. */
talus_status tl_lbfgs_admit(tl_trainer *trainer);
/* One iteration. Sets the trainer's `ending` if there can be no more. */
talus_status tl_lbfgs_advance(tl_trainer *trainer);
void tl_lbfgs_close(struct tl_lbfgs *solver); /* accepts NULL */
