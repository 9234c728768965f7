/* The forward pass: each layer that a result depends on, in order, and once. */
#include "model/losses/losses.h"

tl_value *tl_channels_first(tl_graph *graph, const tl_shape *shape, tl_value *x) {
    int64_t channels = shape->dims[0];
    if (channels == 1 || channels == tl_shape_count(shape))
        return x;
    int axes[TL_MAX_RANK] = {0, shape->rank};
    for (int axis = 2; axis <= shape->rank; axis++)
        axes[axis] = axis - 1;
    return tl_transpose(graph, x, axes);
}

tl_value *tl_channels_last(tl_graph *graph, const tl_shape *shape, tl_value *x) {
    if (!x)
        return NULL;
    tl_shape first = tl_batched(x->count / tl_shape_count(shape), shape);
    int axes[TL_MAX_RANK] = {0};
    for (int axis = 1; axis < first.rank; axis++)
        axes[axis] = axis + 1 < first.rank ? axis + 1 : 1;
    x = tl_reshape(graph, x, first);
    return first.rank > 2 ? tl_transpose(graph, x, axes) : x;
}

/* Does the reordering that a flatten layer put off, so that `layer`'s channels are the last axis. */
static tl_value *in_order(tl_lowering *lowering, const tl_layer *layer, tl_value *x) {
    if (tl_shape_equal(&layer->held, &layer->shape))
        return x;
    return tl_reshape(lowering->graph, tl_channels_first(lowering->graph, &layer->held, x),
                      tl_batched(lowering->feed->batch * layer->rows, &layer->shape));
}

static tl_value *input_of(tl_lowering *lowering, const tl_layer *layer, int input, bool ordered) {
    tl_value *x = lowering->layers[layer->inputs[input]].after;
    return ordered ? in_order(lowering, &lowering->model->layers[layer->inputs[input]], x) : x;
}

static tl_value *pass_on(tl_lowering *lowering, int index) {
    const tl_layer *layer = &lowering->model->layers[index];
    if (!tl_passes_on(lowering->model, index, lowering->training))
        return tl_graph_fail(
            lowering->graph, TALUS_BAD_INPUT,
            "it is needed in the phase \"%s\", which is not its own, and has no input of its shape to pass on; "
            "give what uses it the same phase, or predict it with --phase",
            tl_phase_names[lowering->training ? TL_IN_TRAINING : TL_IN_TESTING]);
    return input_of(lowering, layer, 0, layer->type->order != TL_KEEPS_ORDER);
}

static void lower_layer(tl_lowering *lowering, int index) {
    const tl_layer *layer = &lowering->model->layers[index];
    tl_lowered_layer *result = &lowering->layers[index];
    tl_graph_set_origin(lowering->graph, layer->name);
    if (!tl_in_phase(layer->phase, lowering->training)) {
        result->before = result->after = pass_on(lowering, index);
        return;
    }
    tl_value *inputs[TL_MAX_LAYER_INPUTS] = {0};
    for (int i = 0; i < layer->input_count; i++)
        inputs[i] = input_of(lowering, layer, i, layer->type->order == TL_NEEDS_ORDER);
    if (lowering->graph->status != TALUS_OK)
        return;
    result->before = layer->type->lower ? layer->type->lower(lowering, layer, inputs) : inputs[0];
    result->after = tl_activate(lowering->graph, layer, result->before);
}

static tl_value *lower_as_held(tl_lowering *lowering, int layer, bool activated) {
    tl_graph *graph = lowering->graph;
    const tl_lowered_layer *result = &lowering->layers[layer];
    bool *needed = result->after ? NULL : tl_graph_alloc(graph, (size_t)lowering->model->layer_count, sizeof *needed);
    if (needed) {
        const char *origin = graph->origin;
        needed[layer] = true;
        tl_mark_needed(lowering->model, lowering->training, needed);
        for (int i = 0; i <= layer && graph->status == TALUS_OK; i++)
            if (needed[i] && !lowering->layers[i].after)
                lower_layer(lowering, i);
        graph->origin = origin;
    }
    return activated ? result->after : result->before;
}

tl_value *tl_lower_result(tl_lowering *lowering, int layer, bool activated) {
    return in_order(lowering, &lowering->model->layers[layer], lower_as_held(lowering, layer, activated));
}

tl_value *tl_lower_tap(tl_lowering *lowering, tl_tap tap) {
    tl_graph *graph = lowering->graph;
    const tl_layer *layer = &lowering->model->layers[tap.layer];
    tl_squashing squashing = tap.point == TL_AS_PREDICTED && !lowering->model->origin.is_imported
                                 ? tl_layer_squashing(lowering->model, tap.layer, lowering->training)
                                 : TL_UNSQUASHED;
    tl_graph_set_origin(graph, layer->name);
    tl_value *x = NULL;
    if (squashing == TL_UNSQUASHED)
        x = tl_channels_first(graph, &layer->held,
                              lower_as_held(lowering, tap.layer, tap.point != TL_BEFORE_ACTIVATION));
    else
        x = tl_channels_first(graph, &layer->shape,
                              tl_squash(graph, tl_lower_scores(lowering, tap.layer, squashing), squashing));
    tl_shape item = layer->rows > 1 ? tl_batched(layer->rows, &layer->shape) : layer->shape;
    return tl_reshape(graph, x, tl_batched(lowering->feed->batch, &item));
}

void tl_keep_real(tl_lowering *lowering, int layer) {
    const tl_layer *layers = lowering->model->layers;
    while (layers[layer].input_count > 0 &&
           (!layers[layer].type->lower || !tl_in_phase(layers[layer].phase, lowering->training)))
        layer = layers[layer].inputs[0];
    lowering->layers[layer].is_real = true;
}

talus_dtype tl_result_type(const tl_lowering *lowering, const tl_layer *layer) {
    return lowering->layers[layer - lowering->model->layers].is_real ? lowering->graph->real : lowering->feed->dtype;
}
