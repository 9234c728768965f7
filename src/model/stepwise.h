/* Whether a resolved model of sequences can be run one step at a time, as generating them needs. */
#pragma once

#include "model/model.h"

/* Refuses a model in which `layer` depends on inputs other than symbols and continuation flags, or on layers other than
 * LSTMs that join steps. */
talus_status tl_check_stepwise(const tl_model *model, int layer);
/* Whether it has a time-major LSTM, so that each item is one step already. */
bool tl_items_are_steps(const tl_model *model);
/* Whether `layer` is a softmax, or only passes one on. */
bool tl_gives_probabilities(const tl_model *model, int layer);
