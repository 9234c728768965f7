/* Layers whose second input says where in the first to look: roi_crop and roi_pool. */
#include "model/layers/layers.h"

typedef struct interest {
    tl_shape shape; /* roi_crop's */
    tl_axes size;
    double scale;
} interest;

static talus_status infer_roi_crop(tl_model *model, tl_layer *layer) {
    const tl_shape *shape = &TL_OWN(interest, layer)->shape;
    const tl_layer *starts = tl_input_of(model, layer, 1);
    if (shape->rank != layer->shape.rank || tl_shape_count(&starts->shape) != shape->rank ||
        starts->shape.dims[0] != shape->rank)
        return tl_fail(TALUS_BAD_INPUT,
                       "its input %s has %d axes, but its shape is %s and \"%s\" is %s; give both a number for each "
                       "axis, channels first",
                       tl_shape_label(&layer->shape).text, layer->shape.rank, tl_shape_label(shape).text, starts->name,
                       tl_shape_label(&starts->shape).text);
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] > 0)
            layer->shape.dims[axis] = shape->dims[axis];
    return TALUS_OK;
}

static tl_value *lower_roi_crop(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    int rank = layer->shape.rank;
    tl_value *starts = tl_reshape(graph, tl_stop_gradient(graph, inputs[1]), TL_SHAPE(inputs[1]->shape.dims[0], rank));
    if (rank > 1) {
        tl_value *spatial = tl_slice(graph, starts, 1, (tl_span){1, rank - 1, 1});
        starts = tl_concat(graph, (tl_value *[]){spatial, tl_slice(graph, starts, 1, (tl_span){0, 1, 1})}, 2, 1);
    }
    return starts
               ? tl_crop_items(graph, inputs[0], starts, NULL, tl_held_shape(inputs[0]->shape.dims[0], &layer->shape))
               : NULL;
}

static const tl_key roi_crop_keys[] = {
    {TL_OWN_KEY("shape", TL_KEY_SHAPE, interest, shape), TL_EXTENT_FROM(0), .required = true}, {0}};

const tl_layer_type tl_roi_crop_layer = {
    "roi_crop", roi_crop_keys, {2, 2}, .exact_inputs = 1U << 1, .infer = infer_roi_crop, .lower = lower_roi_crop};

static void set_roi_pool(tl_layer *layer) {
    TL_OWN(interest, layer)->scale = 1;
}

static talus_status infer_roi_pool(tl_model *model, tl_layer *layer) {
    const tl_axes *size = &TL_OWN(interest, layer)->size;
    const tl_layer *boxes = tl_input_of(model, layer, 1);
    TL_TRY(tl_check_spatial(layer));
    TL_TRY(tl_check_axes(layer, "size", size));
    int axes = layer->shape.rank - 1;
    if (boxes->shape.dims[0] / 2 != axes)
        return tl_fail(TALUS_BAD_INPUT,
                       "its boxes \"%s\" are %s; give them %d channels, the first and last position on each spatial "
                       "axis of %s, or %d with the item first",
                       boxes->name, tl_shape_label(&boxes->shape).text, 2 * axes, tl_shape_label(&layer->shape).text,
                       2 * axes + 1);
    for (int axis = 0; axis < axes; axis++)
        layer->shape.dims[axis + 1] = tl_on_axis(size, axis, 1);
    int64_t each = tl_shape_count(&boxes->shape) / boxes->shape.dims[0];
    if (each > TL_MAX_EXTENT / boxes->rows)
        return tl_fail(TALUS_BAD_INPUT, "an item has more than 2^30 boxes, which is the limit; use fewer");
    layer->rows = boxes->rows * each;
    layer->field = (tl_field){0};
    return TALUS_OK;
}

/* Puts each box's own item in front of it. */
static tl_value *with_items(tl_graph *graph, tl_value *boxes) {
    tl_shape column = boxes->shape, items = {.rank = column.rank, .dims = {column.dims[0], 1, 1, 1, 1}};
    column.dims[column.rank - 1] = 1;
    tl_value *numbers = tl_broadcast(graph, tl_reshape(graph, tl_iota(graph, items.dims[0]), items), column);
    return tl_concat(graph, (tl_value *[]){numbers, tl_cast(graph, boxes, graph->real)}, 2, column.rank - 1);
}

static tl_value *lower_roi_pool(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    int64_t stated = tl_input_of(lowering->model, layer, 1)->shape.dims[0];
    tl_value *boxes = tl_stop_gradient(graph, stated % 2 ? inputs[1] : with_items(graph, inputs[1]));
    boxes = tl_reshape(graph, boxes, TL_SHAPE(inputs[1]->count / stated, 2 * layer->shape.rank - 1));
    return tl_roi_pool(graph, inputs[0], boxes, layer->shape.dims + 1, TL_OWN(interest, layer)->scale);
}

static const tl_key roi_pool_keys[] = {
    {TL_OWN_KEY("size", TL_KEY_AXES, interest, size), TL_EXTENT_FROM(1), .required = true},
    {TL_OWN_KEY("scale", TL_KEY_NUMBER, interest, scale), TL_POSITIVE},
    {0},
};

const tl_layer_type tl_roi_pool_layer = {"roi_pool",
                                         roi_pool_keys,
                                         {2, 2},
                                         .exact_inputs = 1U << 1,
                                         .set_defaults = set_roi_pool,
                                         .infer = infer_roi_pool,
                                         .lower = lower_roi_pool};
