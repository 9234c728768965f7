/* dense, with weights of its own or tied to another's. */
#include "model/layers/layers.h"

typedef struct tie {
    const char *to;
} tie;

static talus_status find_tied(const tl_model *model, const tl_layer *layer, const tl_layer **tied) {
    int index = 0;
    talus_status status = tl_model_find_layer(model, TL_OWN(tie, layer)->to, &index);
    if (status != TALUS_OK)
        return tl_fail_at(status, "tied");
    *tied = &model->layers[index];
    if (*tied >= layer || (*tied)->type != &tl_dense_layer || TL_OWN(tie, *tied)->to)
        return tl_fail(TALUS_BAD_INPUT,
                       "it cannot be tied to \"%s\"; name an earlier dense layer that is not tied itself",
                       (*tied)->name);
    return TALUS_OK;
}

static talus_status infer_tied(tl_model *model, tl_layer *layer) {
    const tl_layer *tied = NULL;
    TL_TRY(find_tied(model, layer, &tied));
    const tl_parameter weight = model->parameters[tied->parameters[TL_WEIGHT]];
    int64_t inputs = weight.shape.dims[0], units = weight.shape.dims[1], stated = 0;
    TL_TRY(tl_find_width(model, layer, &stated));
    if (tl_shape_count(&layer->shape) != inputs || stated != units)
        return tl_fail(TALUS_BAD_INPUT,
                       "being tied to \"%s\", it turns %" PRId64 " inputs into %" PRId64 " units, not %s into %" PRId64
                       "; give it the reverse of that layer's sizes",
                       tied->name, inputs, units, tl_shape_label(&layer->shape).text, stated);
    layer->shape = TL_SHAPE(units);
    layer->parameters[TL_WEIGHT] = tied->parameters[TL_WEIGHT];
    return tl_declare_bias(model, layer, units, &(tl_parameter){.fan_in = inputs, .fan_out = units});
}

static talus_status infer_dense(tl_model *model, tl_layer *layer) {
    const tl_shape *input = &tl_input_of(model, layer, 0)->held;
    for (int axis = 0; axis < layer->field.rank; axis++) {
        tl_move_field(&layer->field, axis, axis + 1 < input->rank ? (double)input->dims[axis + 1] : 1, 0, 0);
        layer->field.offset[axis] = 0;
    }
    if (TL_OWN(tie, layer)->to)
        return infer_tied(model, layer);
    int64_t units = 0;
    TL_TRY(tl_find_width(model, layer, &units));
    layer->shape = TL_SHAPE(units);
    tl_parameter weight = tl_dense_weight(units, input);
    TL_TRY(tl_declare_parameter(model, layer, TL_WEIGHT, "weight", weight));
    return tl_declare_bias(model, layer, units, &weight);
}

/* The weights are in the order of the other layer's input, so both x and the product need turning. */
static tl_value *tied_product(tl_lowering *lowering, const tl_layer *layer, tl_value *x) {
    tl_graph *graph = lowering->graph;
    const tl_parameter *weight = &lowering->model->parameters[layer->parameters[TL_WEIGHT]];
    int64_t rows = x->shape.dims[0];
    x = tl_reshape(graph, tl_channels_first(graph, &tl_input_of(lowering->model, layer, 0)->held, x),
                   TL_SHAPE(rows, weight->shape.dims[0]));
    tl_value *y =
        tl_dense_transposed(graph, x, tl_layer_operand(lowering, layer, TL_WEIGHT), tl_result_type(lowering, layer));
    tl_shape other = TL_SHAPE(weight->channels, weight->positions);
    y = tl_channels_first(graph, &other, tl_reshape(graph, y, tl_held_shape(rows, &other)));
    return tl_reshape(graph, y, TL_SHAPE(rows, layer->shape.dims[0]));
}

static tl_value *lower_dense(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_value *x = tl_cast(lowering->graph, inputs[0], lowering->feed->dtype);
    if (x && TL_OWN(tie, layer)->to)
        return tl_add_bias(lowering, layer, tied_product(lowering, layer, x));
    tl_value *weights = tl_layer_operand(lowering, layer, TL_WEIGHT);
    return tl_add_bias(lowering, layer, tl_dense(lowering->graph, x, weights, tl_result_type(lowering, layer)));
}

static const tl_key dense_keys[] = {
    {TL_LAYER_KEY("units", TL_KEY_WIDTH, width), TL_EXTENT_FROM(1), .required = true},
    {TL_OWN_KEY("tied", TL_KEY_LAYER, tie, to)},
    {TL_ACTIVATION_KEY},
    TL_WEIGHT_KEYS,
    {TL_BIAS_KEY},
    {0},
};

const tl_layer_type tl_dense_layer = {
    "dense", dense_keys, {1, 1}, .order = TL_TAKES_ORDER, .infer = infer_dense, .lower = lower_dense};
