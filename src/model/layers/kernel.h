/* What the check of gradients needs of a layer of type "kernel", once its model is resolved. */
#pragma once

#include "model/model.h"
#include "ops/user/user.h"

/* The shape that the kernels see of an operand, or with TL_USER_OPERANDS of y. Of rank 0 if there is no such operand.
 */
tl_shape tl_kernel_layer_shape(const tl_model *model, const tl_layer *layer, int operand, int64_t rows);

/* Appends the layer's kernel, without its activation. `operands` are `real`, and of those shapes. */
tl_value *tl_kernel_layer_apply(tl_graph *graph, const tl_model *model, const tl_layer *layer,
                                tl_value *const *operands);
