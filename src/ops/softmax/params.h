/* Operations on the rows of x [rows, classes]. Softmax gives its like, and arg-max an index for each row.
 * Cross-entropy also reads a label for each row. Its direct output is each row's loss, as `real`; its result is that
 * loss's slope, the softmax less the one-hot label, so that the gradient is an epilogue. */
#pragma once

#include "kernel/index.h"

typedef struct tl_row_params {
    talus_index type, label_type;
    talus_index rows, classes;
    talus_index takes_logarithm; /* of the softmax */
    talus_index lanes;           /* how many of a group's items share a row: a power of two */
} tl_row_params;
