/* Where the names in a PyTorch state_dict differ from talus's. An LSTM's end in _l0, and it has two biases; its further
 * layers and directions, as in lstm.weight_ih_l1_reverse, belong to talus layers such as lstm_l1_reverse. */
#pragma once

#include "core/safetensors.h"
#include "model/model.h"

/* Gives the file's tensors the model's names. Drops the prefixes that wrappers add and the counts of batches, unless
 * the model has them too. The model need not be resolved. */
talus_status tl_from_pytorch_names(const tl_model *model, tl_safetensors *file);

/* Lists a model's parameters under PyTorch's names, in the file's arena. Their values are borrowed. */
talus_status tl_to_pytorch_names(const tl_model *model, tl_safetensors *file);
