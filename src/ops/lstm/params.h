/* An LSTM's recurrence, over all steps. Tensors are [items, steps, ...], and a row of gates is four runs of `units`.
 *
 *   forwards    reads   the inputs' part of the gates, the weights [4 * units, units], the flags
 *               writes  the hidden state, the gates after their activations, the cells
 *   backwards   reads   the hidden state's gradient, the weights transposed, the flags, those gates, the cells
 *               writes  the gates' gradient, and [items, units] of room for the cells' gradient
 *
 * So at each step both multiply a row that they wrote at the step before by the rows of their weights. */
#pragma once

#include "kernel/index.h"

enum { TL_LSTM_UNIT_MULTIPLE = 16 };

typedef struct tl_lstm_params {
    talus_index type; /* of the weights and of all that is written, but cells are `real` */
    talus_index input_type, has_flags, flag_type;
    talus_index items, steps, units;
    talus_index is_backward;
} tl_lstm_params;
