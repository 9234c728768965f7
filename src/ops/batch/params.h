/* Feeding a step, and ending it. */
#pragma once

#include "kernel/index.h"

/* Reads data [items, channels, positions] and the counters, and gives [batch, positions, channels]. Data whose layout
 * is to stay as it is has one channel. */
typedef struct tl_take_params {
    talus_index type;
    talus_index items, batch, channels, positions;
    talus_index shuffled, from_start;
    talus_index first; /* items that other ranks take, after the cursor */
} tl_take_params;

/* How many elements each item of the reference kernel takes. */
enum { TL_TAKEN_EACH = 4 };

typedef struct tl_counter_params {
    talus_index which, origin;
} tl_counter_params;

typedef struct tl_record_params {
    talus_index loss_type, history_type, history_length, batch;
} tl_record_params;

typedef struct tl_end_batch_params {
    tl_record_params record;
    talus_index overflowed_type;
    talus_index items, step_items, scale_steps, lowest_shift, highest_shift, extra_batches; /* see tl_step_rules */
} tl_end_batch_params;
