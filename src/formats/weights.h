/* Weights by name, for readers of formats that hold a model together with its tensors. */
#pragma once

#include "core/safetensors.h"
#include "model/model.h"

/* Copies into a resolved model the tensors that have its parameters' names, as tl_model_load_weights does. `path` is
 * for messages. */
talus_status tl_model_take_tensors(tl_model *model, const char *path, const tl_safetensors *tensors,
                                   const tl_notices *notices);
