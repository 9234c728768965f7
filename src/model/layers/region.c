/* Layers that take a part of their input, or more than all of it: slice, crop and pad. */
#include "model/layers/layers.h"

#include <stdlib.h>

typedef struct slicing {
    int64_t axis;
    tl_span stated; /* a size of 0 takes the rest */
    tl_span taken;
} slicing;

static void set_slice(tl_layer *layer) {
    TL_OWN(slicing, layer)->stated.step = 1;
}

static talus_status infer_slice(tl_model *model, tl_layer *layer) {
    (void)model;
    slicing *own = TL_OWN(slicing, layer);
    TL_TRY(tl_check_axis(layer, own->axis));
    tl_span span = own->stated;
    if (span.step == 0)
        return tl_fail(TALUS_BAD_INPUT, "its \"step\" is 0; use 1 for every position, or -1 to reverse them");
    int64_t extent = layer->shape.dims[own->axis];
    span.start += span.start < 0 ? extent : 0;
    int64_t room = tl_ceil_div(span.step > 0 ? extent - span.start : span.start + 1, llabs(span.step));
    if (span.start < 0 || span.start >= extent || span.size > room)
        return tl_fail(TALUS_BAD_INPUT,
                       "it reaches outside the %" PRId64 " positions on axis %" PRId64
                       " of its input %s; change its \"start\" or \"size\"",
                       extent, own->axis, tl_shape_label(&layer->shape).text);
    layer->shape.dims[own->axis] = span.size = span.size ? span.size : room;
    own->taken = span;
    if (own->axis > 0)
        tl_move_field(&layer->field, (int)own->axis - 1, 1, (double)span.step, (double)span.start);
    return TALUS_OK;
}

static tl_value *lower_slice(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    const slicing *own = TL_OWN(slicing, layer);
    return tl_slice(lowering->graph, inputs[0], tl_held_axis(layer->shape.rank, own->axis), own->taken);
}

static const tl_key slice_keys[] = {
    {TL_OWN_KEY("axis", TL_KEY_INTEGER, slicing, axis), TL_AXIS_RANGE},
    {TL_OWN_KEY("start", TL_KEY_INTEGER, slicing, stated.start), TL_EXTENT_FROM(-TL_MAX_EXTENT)},
    {TL_OWN_KEY("size", TL_KEY_INTEGER, slicing, stated.size), TL_EXTENT_FROM(1)},
    {TL_OWN_KEY("step", TL_KEY_INTEGER, slicing, stated.step), TL_EXTENT_FROM(-TL_MAX_EXTENT)},
    {0},
};

const tl_layer_type tl_slice_layer = {
    "slice", slice_keys, {1, 1}, .set_defaults = set_slice, .infer = infer_slice, .lower = lower_slice};

typedef struct box {
    tl_axes size, start;
    bool random, mirror;
    double fill;
    int64_t corner[TL_MAX_SPATIAL]; /* where the result begins in the input */
} box;

static void place_box(tl_layer *layer, int axis, int64_t corner) {
    TL_OWN(box, layer)->corner[axis] = corner;
    tl_move_field(&layer->field, axis, 1, 1, (double)corner);
}

static talus_status infer_crop(tl_model *model, tl_layer *layer) {
    const box *own = TL_OWN(box, layer);
    const tl_shape input = layer->shape;
    TL_TRY(tl_check_axes(layer, "start", &own->start));
    TL_TRY(tl_take_size(model, layer, &own->size));
    for (int axis = 0; axis + 1 < input.rank; axis++) {
        int64_t room = input.dims[axis + 1] - layer->shape.dims[axis + 1],
                corner = tl_on_axis(&own->start, axis, room / 2);
        if (room < 0 || corner > room)
            return tl_fail(TALUS_BAD_INPUT,
                           "its result %s%s does not lie within its input %s; make it smaller, or pad the input first",
                           tl_shape_label(&layer->shape).text, room < 0 ? "" : ", from its \"start\",",
                           tl_shape_label(&input).text);
        place_box(layer, axis, corner);
    }
    return TALUS_OK;
}

static talus_status infer_pad(tl_model *model, tl_layer *layer) {
    (void)model;
    TL_TRY(tl_check_spatial(layer));
    TL_TRY(tl_check_axes(layer, "padding", &layer->padding));
    if (layer->padding.is_same)
        return tl_fail(TALUS_BAD_INPUT, "it has no window for \"same\" to refer to; give its padding in numbers");
    for (int axis = 0; axis + 1 < layer->shape.rank; axis++) {
        int64_t before = tl_on_axis(&layer->padding, axis, 0);
        layer->shape.dims[axis + 1] += before + tl_padding_after(&layer->padding, axis);
        place_box(layer, axis, -before);
    }
    return TALUS_OK;
}

/* `numbers` for the spatial axes, then 0 for the channels. */
static tl_value *by_axis(tl_graph *graph, const int64_t *numbers, int rank) {
    tl_value *axes = tl_iota(graph, rank), *row = tl_constant(graph, 0);
    for (int axis = 0; axis + 1 < rank; axis++)
        row = tl_select(graph, tl_binary(graph, TL_EQUAL, axes, tl_constant(graph, axis)),
                        tl_constant(graph, (double)numbers[axis]), row);
    return row;
}

static tl_value *crop_at_random(tl_lowering *lowering, const tl_layer *layer, tl_value *x, tl_shape shape) {
    const box *own = TL_OWN(box, layer);
    tl_graph *graph = lowering->graph;
    int rank = layer->shape.rank;
    int64_t places[TL_MAX_SPATIAL] = {0}, may_mirror[TL_MAX_SPATIAL] = {0};
    for (int axis = 0; axis + 1 < rank; axis++)
        places[axis] = x->shape.dims[axis + 1] - shape.dims[axis + 1] + 1;
    may_mirror[rank - 2] = own->mirror;
    /* A draw for each spatial axis, and in the channels' place one for the mirror. */
    tl_shape table = TL_SHAPE(shape.dims[0], rank);
    tl_value *draws = tl_random(graph, tl_lower_counters(lowering), tl_layer_stream(lowering, layer), table);
    tl_value *starts = own->random ? tl_multiply(graph, draws, by_axis(graph, places, rank))
                                   : tl_broadcast(graph, by_axis(graph, own->corner, rank), table);
    tl_value *coins =
        tl_binary(graph, TL_LESS, tl_slice(graph, draws, 1, (tl_span){rank - 1, 1, 1}), tl_constant(graph, 0.5));
    return tl_crop_items(graph, x, starts, tl_multiply(graph, coins, by_axis(graph, may_mirror, rank)), shape);
}

static tl_value *lower_box(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    const box *own = TL_OWN(box, layer);
    tl_shape shape = tl_held_shape(inputs[0]->shape.dims[0], &layer->shape);
    if (lowering->training && (own->random || own->mirror))
        return crop_at_random(lowering, layer, inputs[0], shape);
    if (tl_shape_equal(&shape, &inputs[0]->shape))
        return inputs[0];
    tl_span spans[TL_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        spans[axis] = (tl_span){axis > 0 && axis < layer->shape.rank ? own->corner[axis - 1] : 0, shape.dims[axis], 1};
    return tl_region(lowering->graph, inputs[0], spans, own->fill);
}

static const tl_key crop_keys[] = {
    {TL_OWN_KEY("size", TL_KEY_AXES, box, size), TL_EXTENT_FROM(1)},
    {TL_OWN_KEY("start", TL_KEY_AXES, box, start), TL_EXTENT_FROM(0)},
    {TL_OWN_KEY("random", TL_KEY_FLAG, box, random)},
    {TL_OWN_KEY("mirror", TL_KEY_FLAG, box, mirror)},
    {0},
};

static const tl_key pad_keys[] = {
    {TL_LAYER_KEY("padding", TL_KEY_PADDING, padding), TL_EXTENT_FROM(0), .required = true},
    {TL_OWN_KEY("value", TL_KEY_NUMBER, box, fill), TL_ANY_NUMBER},
    {0},
};

const tl_layer_type tl_crop_layer = {"crop", crop_keys, {1, 2}, .infer = infer_crop, .lower = lower_box};
const tl_layer_type tl_pad_layer = {"pad", pad_keys, {1, 1}, .infer = infer_pad, .lower = lower_box};
