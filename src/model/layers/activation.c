/* Activations, whether they are layers or end one. */
#include "model/layers/layers.h"

bool tl_ends_in_softmax(const tl_layer *layer) {
    return layer->activation.kind == TL_ACTIVATE_SOFTMAX;
}

tl_value *tl_activate(tl_graph *graph, const tl_layer *layer, tl_value *x) {
    if (!x)
        return NULL;
    switch (layer->activation.kind) {
    case TL_ACTIVATE_RELU: return tl_unary(graph, TL_RELU, x);
    case TL_ACTIVATE_TANH: return tl_unary(graph, TL_TANH, x);
    case TL_ACTIVATE_SIGMOID: { /* by tanh, since the slope of 1 / (1 + exp(-x)) overflows to NaN */
        tl_value *centred = tl_unary(graph, TL_TANH, tl_scale(graph, tl_as_type(graph, x, graph->real), 0.5));
        return tl_as_type(graph, tl_add(graph, tl_scale(graph, centred, 0.5), tl_constant(graph, 0.5)), x->dtype);
    }
    case TL_ACTIVATE_SOFTMAX: return tl_softmax(graph, x);
    case TL_NO_ACTIVATION: break;
    }
    return x;
}
