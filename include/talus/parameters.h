/* A model's weights, one tensor at a time. Their names and layouts are PyTorch's: "conv1.weight", "norm1.running_mean".
 * talus_model_describe lists them under "tensors". */
#ifndef TALUS_PARAMETERS_H
#define TALUS_PARAMETERS_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Gives a copy. */
TALUS_API talus_status talus_model_get_parameter(const talus_model *model, const char *name, talus_array **values);
/* `values` has the parameter's shape, and any type. The model must know its input's shape and its classes. */
TALUS_API talus_status talus_model_set_parameter(talus_model *model, const char *name, const talus_array *values);

/* Whether training leaves layers as they are. `names` has commas between; each is a layer, a block, or "backbone" for
 * all but the last layer with weights. A name that is refused leaves the model as it was. */
TALUS_API talus_status talus_model_freeze(talus_model *model, const char *names);
TALUS_API talus_status talus_model_unfreeze(talus_model *model, const char *names);

/* A model of its own with the same definition, weights and solver state. NULL `options` means the original's. */
TALUS_API talus_status talus_model_clone(const talus_model *model, const talus_model_options *options,
                                         talus_model **clone);

#ifdef __cplusplus
}
#endif
#endif
