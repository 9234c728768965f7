/* What happens to a column of the data before layers and losses see it. */
#pragma once

#include "model/layer.h"

/* The network sees x * scale - mean. */
typedef struct tl_preprocessing {
    bool stated; /* if not, scale is 1 and mean is 0 */
    double scale, mean;
} tl_preprocessing;

extern const tl_preprocessing tl_default_preprocessing;
extern const tl_key tl_preprocessing_keys[];

/* This run's batch of a column, input or target: preprocessed, with channels last. Class indices that are no input keep
 * their type; other targets and exact inputs are `real`. It is made anew on each call: see tl_lower_column. */
tl_value *tl_preprocess(tl_lowering *lowering, int column);
