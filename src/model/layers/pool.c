/* Pooling by a window, over positions or over channels. */
#include "model/layers/layers.h"

static talus_status infer_pool(tl_model *model, tl_layer *layer) {
    (void)model;
    return tl_slide_window(layer, true);
}

static tl_value *lower_max_pool(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    return tl_pool(lowering->graph, inputs[0], TL_POOL_MAX, &layer->sliding);
}

/* For each position, the part of its window that is not overhang: the average of ones over the padded input. */
static tl_value *part_inside_padding(tl_graph *graph, const tl_layer *layer, const tl_value *x) {
    tl_window window = layer->sliding;
    tl_shape padded = x->shape;
    padded.dims[0] = padded.dims[padded.rank - 1] = 1;
    for (int axis = 0; axis < window.rank; axis++) {
        int64_t overhang = tl_window_overhang(layer, axis);
        padded.dims[axis + 1] += window.pad_before[axis] + window.pad_after[axis] - overhang;
        window.pad_before[axis] = 0;
        window.pad_after[axis] = overhang;
    }
    return tl_pool(graph, tl_broadcast(graph, tl_constant(graph, 1), padded), TL_POOL_AVERAGE_WITH_PADDING, &window);
}

static tl_value *lower_avg_pool(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    bool is_padded = false, skips_overhang = false;
    for (int axis = 0; axis < layer->sliding.rank; axis++) {
        is_padded = is_padded || layer->sliding.pad_before[axis] > 0 || tl_padding_after(&layer->padding, axis) > 0;
        skips_overhang = skips_overhang || (layer->rounding == TL_ROUND_UP && tl_window_overhang(layer, axis) > 0);
    }
    if (!layer->count_padding || (skips_overhang && !is_padded))
        return tl_pool(graph, inputs[0], TL_POOL_AVERAGE, &layer->sliding);
    tl_value *average = tl_pool(graph, inputs[0], TL_POOL_AVERAGE_WITH_PADDING, &layer->sliding);
    if (!skips_overhang)
        return average;
    return tl_as_type(graph, tl_divide(graph, average, part_inside_padding(graph, layer, inputs[0])), inputs[0]->dtype);
}

typedef struct channel_pooling {
    enum { MAX, MEAN } mode;
} channel_pooling;

/* The channels of each position are pooled as the one spatial axis of an item. */
static talus_status infer_channel_pool(tl_model *model, tl_layer *layer) {
    (void)model;
    tl_layer line = *layer;
    line.shape = TL_SHAPE(1, layer->shape.dims[0]);
    talus_status status = tl_slide_window(&line, true);
    layer->shape.dims[0] = line.shape.dims[1];
    layer->sliding = line.sliding;
    return status == TALUS_OK ? status : tl_fail_at(status, "along its channels");
}

static tl_value *lower_channel_pool(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    int64_t channels = tl_input_of(lowering->model, layer, 0)->shape.dims[0];
    tl_value *lines = tl_reshape(lowering->graph, inputs[0], TL_SHAPE(inputs[0]->count / channels, channels, 1));
    if (lines)
        lines =
            (TL_OWN(channel_pooling, layer)->mode == MAX ? lower_max_pool : lower_avg_pool)(lowering, layer, &lines);
    return tl_reshape(lowering->graph, lines, tl_held_shape(inputs[0]->shape.dims[0], &layer->shape));
}

static const char *const mode_names[] = {"max", "mean", NULL};
static const char *const rounding_names[] = {"floor", "ceil", "ceil_all", NULL};

/* avg_pool has all but the first, and max_pool all but the first two. */
static const tl_key pool_keys[] = {
    {TL_OWN_KEY("mode", TL_KEY_CHOICE, channel_pooling, mode), .choices = mode_names},
    {TL_LAYER_KEY("count_padding", TL_KEY_FLAG, count_padding)},
    {TL_LAYER_KEY("window", TL_KEY_AXES, window), TL_EXTENT_FROM(1), .required = true},
    {TL_LAYER_KEY("stride", TL_KEY_AXES, stride), TL_EXTENT_FROM(1)},
    {TL_LAYER_KEY("padding", TL_KEY_PADDING, padding), TL_EXTENT_FROM(0)},
    {TL_LAYER_KEY("dilation", TL_KEY_AXES, dilation), TL_EXTENT_FROM(1)},
    {TL_LAYER_KEY("rounding", TL_KEY_CHOICE, rounding), .choices = rounding_names},
    {TL_ACTIVATION_KEY},
    {0},
};

const tl_layer_type tl_max_pool_layer = {
    "max_pool", pool_keys + 2, {1, 1}, .infer = infer_pool, .lower = lower_max_pool};
const tl_layer_type tl_avg_pool_layer = {
    "avg_pool", pool_keys + 1, {1, 1}, .infer = infer_pool, .lower = lower_avg_pool};
const tl_layer_type tl_channel_pool_layer = {
    "channel_pool", pool_keys, {1, 1}, .infer = infer_channel_pool, .lower = lower_channel_pool};
