/* Layers that keep every element: identity, flatten, reshape, transpose and concat. */
#include "model/layers/layers.h"

#include <math.h>

const tl_layer_type tl_identity_layer = {"identity", tl_no_keys, {1, 1}, .order = TL_KEEPS_ORDER};

static talus_status infer_flatten(tl_model *model, tl_layer *layer) {
    (void)model;
    layer->shape = TL_SHAPE(tl_shape_count(&layer->shape));
    return TALUS_OK;
}

/* It moves nothing: a dense layer after it orders its weights instead. */
const tl_layer_type tl_flatten_layer = {"flatten", tl_no_keys, {1, 1}, .order = TL_KEEPS_ORDER, .infer = infer_flatten};

typedef struct arrangement {
    tl_integers numbers; /* reshape's extents, or transpose's axes */
    int64_t axis;        /* concat's */
    int64_t rows;        /* reshape's; as an extent, 0 keeps and -1 takes the rest */
} arrangement;

static talus_status infer_reshape(tl_model *model, tl_layer *layer) {
    (void)model;
    const tl_integers *extents = &TL_OWN(arrangement, layer)->numbers;
    if (extents->count < 1 || extents->count > 1 + TL_MAX_SPATIAL)
        return tl_fail(TALUS_BAD_INPUT,
                       "its shape has %d axes; give channels and up to %d spatial axes, with no batch axis",
                       (int)extents->count, TL_MAX_SPATIAL);
    tl_shape stated = {.rank = (int)extents->count}, shape = stated;
    int rest = -1;
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t extent = stated.dims[axis] = extents->values[axis];
        if (extent == 0)
            TL_TRY(tl_check_axis(layer, axis));
        if (extent < 0 && rest >= 0)
            return tl_fail(TALUS_BAD_INPUT, "its shape has -1 twice; state all extents but one");
        rest = extent < 0 ? axis : rest;
        shape.dims[axis] = extent == 0 ? layer->shape.dims[axis] : tl_max(extent, 1);
    }
    int64_t count = tl_shape_count(&layer->shape) * layer->rows, rows = TL_OWN(arrangement, layer)->rows;
    if (rows != 0)
        layer->rows = tl_max(rows > 0 || rest >= 0 ? rows : count / tl_shape_count(&shape), 1);
    count = count % layer->rows == 0 ? count / layer->rows : 0;
    if (rest >= 0)
        shape.dims[rest] = count / tl_shape_count(&shape);
    if (tl_shape_count(&shape) != count || count == 0)
        return tl_fail(
            TALUS_BAD_INPUT,
            "the %" PRId64
            " elements of its input %s do not fill the shape %s; write -1 for the extent that takes the rest",
            tl_shape_count(&layer->shape), tl_shape_label(&layer->shape).text, tl_shape_label(&stated).text);
    layer->shape = shape;
    return TALUS_OK;
}

static tl_value *lower_reshape(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    const tl_shape *held = &tl_input_of(lowering->model, layer, 0)->held;
    int64_t rows = inputs[0]->count / tl_shape_count(&layer->shape);
    if (held->dims[0] == layer->shape.dims[0] && rows == inputs[0]->shape.dims[0])
        return tl_reshape(graph, inputs[0], tl_held_shape(rows, &layer->shape));
    tl_value *ordered = tl_reshape(graph, tl_channels_first(graph, held, inputs[0]), tl_batched(rows, &layer->shape));
    return tl_channels_last(graph, &layer->shape, ordered);
}

static const tl_key reshape_keys[] = {
    {TL_OWN_KEY("shape", TL_KEY_INTEGERS, arrangement, numbers), TL_EXTENT_FROM(-1), .required = true},
    {TL_OWN_KEY("rows", TL_KEY_INTEGER, arrangement, rows), TL_EXTENT_FROM(-1)},
    {0}};

const tl_layer_type tl_reshape_layer = {
    "reshape", reshape_keys, {1, 1}, .order = TL_TAKES_ORDER, .infer = infer_reshape, .lower = lower_reshape};

static talus_status infer_transpose(tl_model *model, tl_layer *layer) {
    const tl_integers *axes = &TL_OWN(arrangement, layer)->numbers;
    const tl_shape *input = &tl_input_of(model, layer, 0)->shape;
    unsigned named = 0;
    for (int64_t i = 0; i < axes->count; i++)
        named |= 1U << axes->values[i];
    if (axes->count != input->rank || named != (1U << input->rank) - 1)
        return tl_fail(TALUS_BAD_INPUT, "its input %s has the axes 0 to %d; list each of them once",
                       tl_shape_label(input).text, input->rank - 1);
    for (int axis = 0; axis < input->rank; axis++)
        layer->shape.dims[axis] = input->dims[axes->values[axis]];
    return TALUS_OK;
}

static tl_value *lower_transpose(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    int rank = layer->shape.rank, axes[TL_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        axes[tl_held_axis(rank, axis)] = tl_held_axis(rank, TL_OWN(arrangement, layer)->numbers.values[axis]);
    return tl_transpose(lowering->graph, inputs[0], axes);
}

static const tl_key transpose_keys[] = {
    {TL_OWN_KEY("axes", TL_KEY_INTEGERS, arrangement, numbers), TL_AXIS_RANGE, .required = true}, {0}};

const tl_layer_type tl_transpose_layer = {
    "transpose", transpose_keys, {1, 1}, .infer = infer_transpose, .lower = lower_transpose};

static talus_status infer_concat(tl_model *model, tl_layer *layer) {
    int64_t axis = TL_OWN(arrangement, layer)->axis;
    const tl_layer *first = tl_input_of(model, layer, 0);
    TL_TRY(tl_check_axis(layer, axis));
    for (int i = 1; i < layer->input_count; i++) {
        const tl_layer *other = tl_input_of(model, layer, i);
        tl_shape rest = other->shape;
        rest.dims[axis] = first->shape.dims[axis];
        if (!tl_shape_equal(&rest, &first->shape))
            return tl_fail(
                TALUS_BAD_INPUT,
                "its input \"%s\" is %s, but \"%s\" is %s; crop or pad them so that they differ on axis %" PRId64
                " alone",
                first->name, tl_shape_label(&first->shape).text, other->name, tl_shape_label(&other->shape).text, axis);
        layer->shape.dims[axis] += other->shape.dims[axis];
    }
    tl_join_fields(model, layer, fmin);
    return TALUS_OK;
}

static tl_value *lower_concat(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_value *parts[TL_MAX_LAYER_INPUTS] = {0};
    for (int i = 0; i < layer->input_count; i++)
        parts[i] = tl_cast(lowering->graph, inputs[i], tl_joint_type(lowering, layer, inputs));
    return tl_concat(lowering->graph, parts, layer->input_count,
                     tl_held_axis(layer->shape.rank, TL_OWN(arrangement, layer)->axis));
}

static const tl_key concat_keys[] = {{TL_OWN_KEY("axis", TL_KEY_INTEGER, arrangement, axis), TL_AXIS_RANGE}, {0}};

const tl_layer_type tl_concat_layer = {
    "concat", concat_keys, {1, TL_MAX_LAYER_INPUTS}, .infer = infer_concat, .lower = lower_concat};
