/* Checking the gradient kernels of a model's own layers. docs/kernel-layers.md is the guide to this header. */
#ifndef TALUS_GRADIENTS_H
#define TALUS_GRADIENTS_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct talus_gradient_options {
    size_t size;
    double low, high; /* between which the inputs and weights are drawn; default -1 and 1 */
    uint64_t seed;
} talus_gradient_options;

/* Holds each gradient kernel that training would run to finite differences of its layer, on the model's device, in f64
 * where the device and the kernels allow. The model needs no weights. A wrong gradient gives TALUS_BAD_INPUT, with the
 * layer, the element and both values. `json`, unless NULL, receives [{layer, tensor, dtype, elements, error}]. */
TALUS_API talus_status talus_model_check_gradients(const talus_model *model, const talus_gradient_options *options,
                                                   char **json);

#ifdef __cplusplus
}
#endif
#endif
