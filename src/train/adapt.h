/* Fine-tuning: a network that came with weights is made to fit the data that it meets, as far as its `origin` allows.
 * It changes in place, and keeps its arena, since handles point into both. A failure leaves it as it was. */
#pragma once

#include "data/dataset.h"

/* The first data settles each of these two, since plans are kept from then on. */

/* Gives the open axes of an imported model's first input the extents that they have in an array. */
talus_status tl_adapt_input(tl_model *network, const tl_column *inputs, const tl_notices *notices);
/* An imported model's loss becomes the mean squared error if the targets are numbers of its output's size. One that
 * takes one-hot targets keeps its losses, for numbers. */
talus_status tl_adapt_loss(tl_model *network, const tl_dataset *dataset, const tl_notices *notices);

/* Around resolving a network for its training data. If its head may have to go, the first makes it a definition again,
 * with as many units as classes, and gives what it was in `*earlier`; otherwise NULL. The second takes `earlier` and
 * the status of resolving, and gives the network every weight that still fits. */
talus_status tl_open_head(tl_model *network, const tl_dataset *dataset, tl_model **earlier);
talus_status tl_close_head(tl_model *network, tl_model *earlier, const tl_dataset *dataset, talus_status resolved,
                           const tl_notices *notices);

/* For resuming: makes the network the definition that a checkpoint of its fine-tuning has. */
talus_status tl_adapt_like(tl_model *network, const tl_model *trained);
