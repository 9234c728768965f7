/* Evaluating items that are fitted already. */
#pragma once

#include "train/figures.h"
#include "train/pass.h"

/* Reads and checks a caller's options, and clears the handles that they ask for. */
talus_status tl_read_evaluate_options(const talus_evaluate_options *given, talus_evaluate_options *options);

/* With the weights of `trainer`, or of the model if that is NULL. Only the model's own evaluation may scale inputs that
 * the network says nothing of. `ranks`, unless NULL, share the work, and each receives the whole result. */
talus_status tl_evaluate(const talus_model *model, tl_trainer *trainer, talus_ranks *ranks, const tl_items *items,
                         const talus_evaluate_options *options, talus_evaluate_result *result);

/* The figures that an evaluation would give, each NaN. */
talus_status tl_blank_figures(const tl_model *network, talus_figures *figures);
