/* Made-up items for timing a model. */
#pragma once

#include "data/items.h"
#include "train/target.h"

/* One batch of inputs; or for training all columns, and several batches where they are small. The caller releases each
 * column's array, on failure too. */
talus_status tl_generate_items(const tl_target *target, const tl_model *network, int64_t batch, bool trains,
                               tl_items *items);
