/* ROI pooling reads x [items, input..., channels] and `boxes` rows, and gives [boxes, bins..., channels]. Its direct
 * output, of that shape too, is each winner's position within its item, or -1. A group takes one position of a result,
 * and as many of its channels as it has items. */
#pragma once

#include "kernel/index.h"

typedef struct tl_roi_params {
    talus_index type, box_type;
    talus_index boxes, channels;
    talus_index rank;       /* of the three axes, the last so many are in the boxes */
    talus_index scale_bits; /* of an f32 */
    talus_index input[3], bins[3], items;
} tl_roi_params;
