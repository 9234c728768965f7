/* Where the time of a training step goes. */
#pragma once

#include "train/trainer.h"

/* Places in the list of times, counted from its last layer. */
enum { TL_TIME_OF_LOSSES, TL_TIME_OF_THE_REST, TL_OTHER_TIMES };

/* Timing a step takes it, so a second trainer does that, with the target, network, items and share of `like`, which
 * need not be open. `*seconds`, which the caller frees, has a time for each layer and then the two above; a fused task
 * counts for the layer that it came from. It is NULL where there is no room for a second trainer. */
talus_status tl_time_layers(const tl_trainer *like, double **seconds);
