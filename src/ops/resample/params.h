/* Each position of the result is a weighted sum of a box of the source's, and each weight is a product over the three
 * axes. The gradient is the same with the weights transposed. */
#pragma once

#include "kernel/index.h"

enum { TL_RESAMPLE_NEAREST, TL_RESAMPLE_LINEAR, TL_RESAMPLE_AREA };

/* Output o lies at (o * slope + offset) / unit in the input. Whole numbers keep rounding the same on every device. */
typedef struct tl_resample_axis {
    talus_index input, output;
    talus_index slope, offset, unit;
} tl_resample_axis;

typedef struct tl_resample_params {
    talus_index type, mode, is_gradient;
    talus_index items, channels;
    talus_index reach; /* the largest numerator, which decides how wide indices must be */
    tl_resample_axis axes[3];
} tl_resample_params;
