/* Layers that leave one position of some axes: reduce, the global poolings and argmax. */
#include "model/layers/layers.h"

typedef struct reduction {
    enum { SUM, MEAN, MAX, MIN } mode;
    tl_integers axes; /* reduce's */
    int64_t axis;     /* argmax's */
} reduction;

static void collapse(tl_layer *layer, int64_t axis) {
    if (axis > 0) {
        double extent = (double)layer->shape.dims[axis];
        tl_move_field(&layer->field, (int)axis - 1, extent, extent, 0);
    }
    layer->shape.dims[axis] = 1;
}

static talus_status infer_reduce(tl_model *model, tl_layer *layer) {
    (void)model;
    const tl_integers *axes = &TL_OWN(reduction, layer)->axes;
    for (int64_t i = 0; i < (axes->count ? axes->count : layer->shape.rank); i++) {
        int64_t axis = axes->count ? axes->values[i] : i;
        TL_TRY(tl_check_axis(layer, axis));
        collapse(layer, axis);
    }
    return TALUS_OK;
}

static talus_status infer_global_pool(tl_model *model, tl_layer *layer) {
    (void)model;
    TL_TRY(tl_check_spatial(layer));
    for (int axis = 1; axis < layer->shape.rank; axis++)
        collapse(layer, axis);
    return TALUS_OK;
}

/* Takes each run of adjacent axes at once, the last first so that the others keep their places. */
static tl_value *lower_reduce(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    int mode = (int)TL_OWN(reduction, layer)->mode;
    tl_value *x = inputs[0];
    tl_shape shape = tl_held_shape(x->shape.dims[0], &layer->shape);
    for (int last = shape.rank - 1; last > 0; last--) {
        if (shape.dims[last] == inputs[0]->shape.dims[last])
            continue;
        int first = last;
        while (first > 1 && shape.dims[first - 1] == 1)
            first--;
        x = mode <= MEAN ? tl_sum(graph, x, first, last)
                         : tl_extreme(graph, mode == MAX ? TL_MAXIMUM : TL_MINIMUM, x, first, last);
        last = first;
    }
    if (mode == MEAN)
        x = tl_times(graph, x, (double)tl_shape_count(&shape) / (double)inputs[0]->count);
    return tl_reshape(graph, x, shape);
}

static tl_value *lower_global_pool(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    return tl_cast(lowering->graph, lower_reduce(lowering, layer, inputs), inputs[0]->dtype);
}

static void set_mean(tl_layer *layer) {
    TL_OWN(reduction, layer)->mode = MEAN;
}

static void set_max(tl_layer *layer) {
    TL_OWN(reduction, layer)->mode = MAX;
}

static const char *const mode_names[] = {"sum", "mean", "max", "min", NULL};

/* The global poolings have the last alone. */
static const tl_key reduce_keys[] = {
    {TL_OWN_KEY("mode", TL_KEY_CHOICE, reduction, mode), .choices = mode_names},
    {TL_OWN_KEY("axes", TL_KEY_INTEGERS, reduction, axes), TL_AXIS_RANGE},
    {TL_ACTIVATION_KEY},
    {0},
};

const tl_layer_type tl_reduce_layer = {"reduce", reduce_keys, {1, 1}, .infer = infer_reduce, .lower = lower_reduce};
const tl_layer_type tl_global_avg_pool_layer = {
    "global_avg_pool",          reduce_keys + 2,           {1, 1}, .set_defaults = set_mean,
    .infer = infer_global_pool, .lower = lower_global_pool};
const tl_layer_type tl_global_max_pool_layer = {
    "global_max_pool",          reduce_keys + 2,           {1, 1}, .set_defaults = set_max,
    .infer = infer_global_pool, .lower = lower_global_pool};

static talus_status infer_argmax(tl_model *model, tl_layer *layer) {
    (void)model;
    int64_t axis = TL_OWN(reduction, layer)->axis;
    TL_TRY(tl_check_axis(layer, axis));
    collapse(layer, axis);
    return TALUS_OK;
}

static tl_value *lower_argmax(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    int64_t axis = TL_OWN(reduction, layer)->axis;
    tl_value *x = tl_swap_with_channels(graph, tl_stop_gradient(graph, inputs[0]), axis);
    if (!x)
        return NULL;
    tl_shape kept = x->shape;
    kept.dims[kept.rank - 1] = 1;
    return tl_swap_with_channels(graph, tl_reshape(graph, tl_cast(graph, tl_argmax(graph, x), graph->real), kept),
                                 axis);
}

static const tl_key argmax_keys[] = {{TL_OWN_KEY("axis", TL_KEY_INTEGER, reduction, axis), TL_AXIS_RANGE}, {0}};

const tl_layer_type tl_argmax_layer = {"argmax", argmax_keys, {1, 1}, .infer = infer_argmax, .lower = lower_argmax};
