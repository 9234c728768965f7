/* Functions of each element that are no activations. */
#include "model/layers/layers.h"

#define DEFINE(name, code)                                                                                             \
    static tl_value *lower_##name(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {             \
        (void)layer;                                                                                                   \
        return tl_unary(lowering->graph, code, inputs[0]);                                                             \
    }                                                                                                                  \
    const tl_layer_type tl_##name##_layer = {#name, tl_no_keys, {1, 1}, .order = TL_KEEPS_ORDER, .lower = lower_##name}

DEFINE(erf, TL_ERF);
DEFINE(sin, TL_SIN);
DEFINE(cos, TL_COS);
DEFINE(floor, TL_FLOOR);
