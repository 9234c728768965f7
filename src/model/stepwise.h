/* Whether a resolved model of sequences can be run one step at a time, as generating them needs. */
#pragma once

#include "model/model.h"

/* Refuses a model in which `layer` depends on inputs other than symbols and continuation flags, or on layers other than
 * LSTMs that join steps. */
talus_status tl_check_stepwise(const tl_model *model, int layer);
/* Whether `layer` is a softmax, or only passes one on. */
bool tl_gives_probabilities(const tl_model *model, int layer);
