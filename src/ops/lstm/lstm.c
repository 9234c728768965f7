#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/build.h"
#include "ops/cpu/candidates.h"
#include "ops/cuda/candidates.h"
#include "ops/lstm/params.h"

/* On CUDA each step is a launch of a recorded graph. */
enum { MOST_STEPS = 1 << 16 };

static const tl_candidate *const candidates[] = {&tl_lstm_cpu, &tl_lstm_cuda, NULL};

TL_DECLARE_KERNEL(lstm_gradient);
static const tl_op backward = {TL_REFERENCE(lstm_gradient, "ops/lstm/backward.kernel.c", tl_lstm_params),
                               .candidates = candidates};

static void gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    tl_lstm_params p = *(const tl_lstm_params *)node->params;
    tl_value *weights = node->inputs[1].value, *flags = node->inputs[2].value;
    tl_value *hidden = node->outputs[0].value, *gates = node->outputs[1].value, *cells = node->outputs[2].value;
    p.is_backward = true;
    p.input_type = of_outputs[0]->dtype;
    of_inputs[0] = tl_graph_value(graph, gates->dtype, gates->shape);
    tl_apply(graph, &(tl_application){
                        &backward, &p, p.items,
                        .inputs = {of_outputs[0], tl_transpose(graph, weights, (int[]){1, 0}), flags, gates, cells},
                        .outputs = {of_inputs[0], tl_graph_value(graph, graph->real, TL_SHAPE(p.items, p.units))}});
    tl_value *before = tl_slice(graph, hidden, 1, (tl_span){-1, p.steps, 1});
    if (p.has_flags)
        before =
            tl_select(graph, tl_reshape(graph, flags, TL_SHAPE(p.items, p.steps, 1)), before, tl_constant(graph, 0));
    of_inputs[1] = tl_dense_weights_gradient(graph, of_inputs[0], before, weights->shape);
}

TL_DECLARE_KERNEL(lstm);
static const tl_op forward = {TL_REFERENCE(lstm, "ops/lstm/forward.kernel.c", tl_lstm_params), .gradient = gradient,
                              .candidates = candidates};

/* Pads the middle of [outer, units, inner] with zeros. A unit whose gates and weights are zeros stays at zero. */
static tl_value *widen(tl_graph *graph, tl_value *x, tl_shape split, int64_t units) {
    return tl_slice(graph, tl_reshape(graph, x, split), 1, (tl_span){0, units, 1});
}

tl_value *tl_lstm(tl_graph *graph, tl_value *gates, tl_value *weights, tl_value *continues) {
    if (!gates || !weights)
        return NULL;
    int64_t items = gates->shape.dims[0], steps = gates->shape.dims[1], units = weights->shape.dims[1];
    if (!tl_shape_equal(&gates->shape, &TL_SHAPE(items, steps, 4 * units)) ||
        !tl_shape_equal(&weights->shape, &TL_SHAPE(4 * units, units)) || !tl_dtype_is_float(weights->dtype))
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "an LSTM's gates of shape %s do not fit its weights of shape %s",
                             tl_shape_label(&gates->shape).text, tl_shape_label(&weights->shape).text);
    if (continues && continues->count != items * steps)
        return tl_graph_fail(graph, TALUS_BAD_INPUT,
                             "flags of shape %s are not one for each of %lld items and %lld steps",
                             tl_shape_label(&continues->shape).text, (long long)items, (long long)steps);
    if (steps > MOST_STEPS)
        return tl_graph_fail(graph, TALUS_BAD_INPUT,
                             "an LSTM takes at most %d steps, not %lld; cut the sequences shorter", MOST_STEPS,
                             (long long)steps);
    int64_t wide = tl_round_up(units, TL_LSTM_UNIT_MULTIPLE);
    talus_dtype type = weights->dtype;
    tl_lstm_params p = {type, gates->dtype, continues != NULL, continues ? continues->dtype : 0, items, steps,
                        wide, false};
    tl_shape of_units = TL_SHAPE(items, steps, wide), of_gates = TL_SHAPE(items, steps, 4 * wide);
    gates = tl_reshape(graph, widen(graph, gates, TL_SHAPE(items * steps * 4, units), wide), of_gates);
    weights = widen(graph, widen(graph, weights, weights->shape, wide), TL_SHAPE(4, units, wide), wide);
    weights = tl_reshape(graph, weights, TL_SHAPE(4 * wide, wide));
    tl_value *hidden = tl_graph_value(graph, type, of_units);
    /* The kernels always take three tensors, so the weights stand in for flags that they will not read. */
    tl_apply(graph, &(tl_application){&forward, &p, items, .inputs = {gates, weights, continues ? continues : weights},
                                      .outputs = {hidden, tl_graph_value(graph, type, of_gates),
                                                  tl_graph_value(graph, graph->real, of_units)}});
    return graph->status == TALUS_OK ? tl_slice(graph, hidden, 2, (tl_span){0, units, 1}) : NULL;
}
