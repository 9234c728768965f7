/* Unfolding reads x [items, input..., channels] and gives [items, output..., width]: at each position, all that the
 * window holds, and then zeros. */
#pragma once

#include "ops/geometry.h"

typedef struct tl_unfold_params {
    talus_index type;
    talus_index channels, width;
    tl_geometry geometry;
} tl_unfold_params;
