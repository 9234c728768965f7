/* The forward pass: each layer that a result depends on, in order. */
#include "model/lowering.h"

static tl_value *reshape(tl_graph *graph, tl_value *x, tl_shape shape) {
    return x && !tl_shape_equal(&x->shape, &shape) ? tl_reshape(graph, x, shape) : x;
}

/* From `layer`'s result as a graph holds it to [batch, channels, spatial...]. */
static tl_value *to_canonical(tl_lowering *lowering, const tl_layer *layer, tl_value *x) {
    int64_t channels = layer->held.dims[0];
    if (channels > 1 && channels < tl_shape_count(&layer->held)) {
        int axes[TL_MAX_RANK] = {0, layer->held.rank};
        for (int axis = 2; axis <= layer->held.rank; axis++)
            axes[axis] = axis - 1;
        x = tl_transpose(lowering->graph, x, axes);
    }
    return reshape(lowering->graph, x, tl_batched(lowering->feed->batch, &layer->shape));
}

/* Does the reordering that a flatten layer put off, so that `layer`'s channels are the last axis. */
static tl_value *in_order(tl_lowering *lowering, const tl_layer *layer, tl_value *x) {
    return tl_shape_equal(&layer->held, &layer->shape) ? x : to_canonical(lowering, layer, x);
}

static tl_value *lower_layer(tl_lowering *lowering, const tl_layer *layer, tl_value *const *results) {
    tl_value *inputs[TL_MAX_LAYER_INPUTS] = {0};
    for (int i = 0; i < layer->input_count; i++) {
        inputs[i] = results[layer->inputs[i]];
        if (layer->type->order == TL_NEEDS_ORDER)
            inputs[i] = in_order(lowering, &lowering->model->layers[layer->inputs[i]], inputs[i]);
    }
    if (lowering->graph->status != TALUS_OK)
        return NULL;
    return layer->type->lower ? layer->type->lower(lowering, layer, inputs) : inputs[0];
}

/* The result of `target`, short of its activation if that is a softmax. */
static tl_value *lower_before_softmax(tl_lowering *lowering, int target) {
    tl_graph *graph = lowering->graph;
    const tl_layer *layers = lowering->model->layers;
    bool *needed = tl_graph_alloc(graph, (size_t)target + 1, sizeof *needed);
    tl_value **results = (tl_value **)tl_graph_alloc(graph, (size_t)target + 1, sizeof(tl_value *));
    if (!needed || !results)
        return NULL;
    needed[target] = true;
    for (int i = target; i > 0; i--)
        for (int input = 0; needed[i] && input < layers[i].input_count; input++)
            needed[layers[i].inputs[input]] = true;
    for (int i = 0; i <= target; i++) {
        if (!needed[i])
            continue;
        tl_graph_set_origin(graph, layers[i].name);
        results[i] = lower_layer(lowering, &layers[i], results);
        if (i < target || !tl_ends_in_softmax(&layers[i]))
            results[i] = tl_activate(graph, &layers[i], results[i]);
    }
    return results[target];
}

tl_value *tl_lower_output(tl_lowering *lowering, int target, bool normalised) {
    const tl_layer *layer = &lowering->model->layers[target];
    tl_value *x = lower_before_softmax(lowering, target);
    if (!normalised && !tl_ends_in_softmax(layer))
        return to_canonical(lowering, layer, x);
    x = tl_softmax(lowering->graph, in_order(lowering, layer, x));
    return layer->shape.rank == 1 ? x : to_canonical(lowering, layer, x);
}

tl_value *tl_lower_logits(tl_lowering *lowering) {
    const tl_model *model = lowering->model;
    tl_value *x = in_order(lowering, &model->layers[model->output], lower_before_softmax(lowering, model->output));
    return reshape(lowering->graph, x, TL_SHAPE(lowering->feed->batch, model->classes));
}

int tl_find_logits(const tl_model *model) {
    int layer = model->output;
    while (!model->layers[layer].type->lower)
        layer = model->layers[layer].inputs[0];
    return layer;
}
