/* Functions of each element that are no activations: erf, sin and cos. */
#include "model/layers/layers.h"

static tl_value *lower_function(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_code code = layer->type == &tl_erf_layer ? TL_ERF : layer->type == &tl_sin_layer ? TL_SIN : TL_COS;
    return tl_unary(lowering->graph, code, inputs[0]);
}

const tl_layer_type tl_erf_layer = {"erf", tl_no_keys, {1, 1}, .order = TL_KEEPS_ORDER, .lower = lower_function};
const tl_layer_type tl_sin_layer = {"sin", tl_no_keys, {1, 1}, .order = TL_KEEPS_ORDER, .lower = lower_function};
const tl_layer_type tl_cos_layer = {"cos", tl_no_keys, {1, 1}, .order = TL_KEEPS_ORDER, .lower = lower_function};
