/* Weights in HDF5 as Mocha.jl has them: LAYER___filter for a convolution, LAYER___weight and LAYER___bias. */
#pragma once

#include "core/safetensors.h"
#include "model/model.h"

/* Gives the datasets the model's names, and the shapes of its parameters where only extents of 1 at the ends differ. */
talus_status tl_from_mocha_names(const tl_model *model, tl_safetensors *file);

/* Lists a model's parameters under Mocha's names, in the file's arena. Their values are borrowed. */
talus_status tl_to_mocha_names(const tl_model *model, tl_safetensors *file);
