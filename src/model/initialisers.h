/* The first values of a parameter. They depend on the seed and the parameter's place in the model alone. */
#pragma once

#include "model/model.h"

/* Fills the values of parameter `index`, which must be allocated. */
talus_status tl_parameter_draw(const tl_model *model, int index);
