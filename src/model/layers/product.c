/* Layers that multiply by weights and add a bias: conv and dense. */
#include "model/layers/layers.h"

#include <inttypes.h>

static talus_status add_weight_and_bias(tl_model *model, tl_layer *layer, tl_parameter weight) {
    int64_t width = layer->shape.dims[0];
    TL_TRY(tl_declare_parameter(model, layer, TL_WEIGHT, "weight", weight));
    tl_parameter bias = {.kind = TL_REAL_PARAMETER,
                         .is_bias = true,
                         .shape = TL_SHAPE(width),
                         .fan_in = weight.fan_in,
                         .fan_out = weight.fan_out};
    return layer->bias.wanted ? tl_declare_parameter(model, layer, TL_BIAS, "bias", bias) : TALUS_OK;
}

static talus_status find_width(const tl_model *model, const tl_layer *layer, int64_t *width) {
    *width = layer->width == TL_AS_MANY_AS_CLASSES ? model->classes : layer->width;
    if (*width < 1)
        return tl_fail(TALUS_BAD_INPUT, "it is as wide as \"classes\", whose number is not known; give the model "
                                        "labelled data, or state the number as with --set classes=10");
    return TALUS_OK;
}

static talus_status infer_conv(tl_model *model, tl_layer *layer) {
    int64_t channels = layer->shape.dims[0], filters = 0;
    TL_TRY(find_width(model, layer, &filters));
    if (channels % layer->groups != 0 || filters % layer->groups != 0)
        return tl_fail(TALUS_BAD_INPUT,
                       "%" PRId64 " groups cannot share its %" PRId64 " filters and the %" PRId64
                       " channels of its input %s equally; use a number that divides both",
                       layer->groups, filters, channels, tl_shape_label(&layer->shape).text);
    TL_TRY(tl_slide_window(layer, false));
    layer->shape.dims[0] = filters;
    tl_shape weights = {layer->shape.rank + 1, {filters, channels / layer->groups}};
    for (int axis = 0; axis < layer->sliding.rank; axis++)
        weights.dims[axis + 2] = layer->sliding.size[axis];
    tl_parameter weight = tl_turned_parameter(TL_PRODUCT_WEIGHT, weights, 1);
    weight.fan_in = weight.channels * weight.positions;
    weight.fan_out = filters * weight.positions;
    return add_weight_and_bias(model, layer, weight);
}

static talus_status infer_dense(tl_model *model, tl_layer *layer) {
    const tl_shape *input = &model->layers[layer->inputs[0]].held;
    int64_t units = 0;
    TL_TRY(find_width(model, layer, &units));
    tl_field *field = &layer->field;
    for (int axis = 0; axis < field->rank; axis++) {
        if (axis + 1 < input->rank)
            field->size[axis] += (double)(input->dims[axis + 1] - 1) * field->stride[axis];
        field->stride[axis] = field->offset[axis] = 0;
    }
    layer->shape = TL_SHAPE(units);
    int64_t count = tl_shape_count(input);
    return add_weight_and_bias(model, layer,
                               (tl_parameter){.shape = TL_SHAPE(units, count),
                                              .fan_in = count,
                                              .fan_out = units,
                                              .channels = input->dims[0],
                                              .positions = count / input->dims[0]});
}

static talus_dtype result_type(const tl_lowering *lowering, const tl_layer *layer) {
    return tl_result_type(lowering, layer);
}

static tl_value *add_bias(tl_lowering *lowering, const tl_layer *layer, tl_value *product) {
    if (!layer->bias.wanted)
        return product;
    tl_value *sum = tl_add(lowering->graph, product, tl_layer_operand(lowering, layer, TL_BIAS));
    return tl_as_type(lowering->graph, sum, result_type(lowering, layer));
}

static tl_value *lower_conv(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_value *x = tl_as_type(lowering->graph, inputs[0], lowering->feed->dtype);
    tl_value *weights = tl_layer_operand(lowering, layer, TL_WEIGHT);
    return add_bias(
        lowering, layer,
        tl_convolution(lowering->graph, x, weights, &layer->sliding, layer->groups, result_type(lowering, layer)));
}

static tl_value *lower_dense(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_value *x = tl_as_type(lowering->graph, inputs[0], lowering->feed->dtype);
    tl_value *weights = tl_layer_operand(lowering, layer, TL_WEIGHT);
    return add_bias(lowering, layer, tl_dense(lowering->graph, x, weights, result_type(lowering, layer)));
}

static const tl_key conv_keys[] = {
    {TL_LAYER_KEY("filters", TL_KEY_WIDTH, width), TL_EXTENT_FROM(1), .required = true},
    {TL_LAYER_KEY("window", TL_KEY_AXES, window), TL_EXTENT_FROM(1), .required = true},
    {TL_LAYER_KEY("stride", TL_KEY_AXES, stride), TL_EXTENT_FROM(1)},
    {TL_LAYER_KEY("padding", TL_KEY_PADDING, padding), TL_EXTENT_FROM(0)},
    {TL_LAYER_KEY("dilation", TL_KEY_AXES, dilation), TL_EXTENT_FROM(1)},
    {TL_LAYER_KEY("groups", TL_KEY_INTEGER, groups), TL_EXTENT_FROM(1)},
    {TL_ACTIVATION_KEY},
    TL_WEIGHT_KEYS,
    {TL_BIAS_KEY},
    {0},
};

static const tl_key dense_keys[] = {
    {TL_LAYER_KEY("units", TL_KEY_WIDTH, width), TL_EXTENT_FROM(1), .required = true},
    {TL_ACTIVATION_KEY},
    TL_WEIGHT_KEYS,
    {TL_BIAS_KEY},
    {0},
};

const tl_layer_type tl_conv_layer = {"conv", conv_keys, {1, 1}, .infer = infer_conv, .lower = lower_conv};
const tl_layer_type tl_dense_layer = {
    "dense", dense_keys, {1, 1}, .order = TL_TAKES_ORDER, .infer = infer_dense, .lower = lower_dense};
