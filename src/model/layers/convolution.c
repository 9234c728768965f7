/* conv and deconv. */
#include "model/layers/layers.h"

/* `weights` has the channels of the side with whole groups first: a convolution's filters, a deconvolution's input. */
static talus_status declare(tl_model *model, tl_layer *layer, int64_t whole, int64_t grouped) {
    tl_shape weights = {layer->shape.rank + 1, {whole, grouped / layer->groups}};
    for (int axis = 0; axis < layer->sliding.rank; axis++)
        weights.dims[axis + 2] = layer->sliding.size[axis];
    tl_parameter weight = tl_turned_parameter(TL_PRODUCT_WEIGHT, weights, 1);
    weight.fan_in = weight.channels * weight.positions;
    weight.fan_out = whole * weight.positions;
    TL_TRY(tl_declare_parameter(model, layer, TL_WEIGHT, "weight", weight));
    return tl_declare_bias(model, layer, layer->shape.dims[0], &weight);
}

static talus_status find_filters(const tl_model *model, const tl_layer *layer, int64_t *filters) {
    int64_t channels = layer->shape.dims[0];
    TL_TRY(tl_find_width(model, layer, filters));
    if (channels % layer->groups != 0 || *filters % layer->groups != 0)
        return tl_fail(TALUS_BAD_INPUT,
                       "%" PRId64 " groups cannot share its %" PRId64 " filters and the %" PRId64
                       " channels of its input %s equally; use a number that divides both",
                       layer->groups, *filters, channels, tl_shape_label(&layer->shape).text);
    return TALUS_OK;
}

static talus_status infer_conv(tl_model *model, tl_layer *layer) {
    int64_t channels = layer->shape.dims[0], filters = 0;
    TL_TRY(find_filters(model, layer, &filters));
    TL_TRY(tl_slide_window(layer, false));
    layer->shape.dims[0] = filters;
    return declare(model, layer, filters, channels);
}

typedef struct deconvolution {
    tl_axes output_padding;
} deconvolution;

static talus_status infer_deconv(tl_model *model, tl_layer *layer) {
    int64_t channels = layer->shape.dims[0], filters = 0;
    TL_TRY(find_filters(model, layer, &filters));
    TL_TRY(tl_spread_window(layer, &TL_OWN(deconvolution, layer)->output_padding));
    layer->shape.dims[0] = filters;
    return declare(model, layer, channels, filters);
}

static tl_value *lower(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_value *x = tl_cast(lowering->graph, inputs[0], lowering->feed->dtype);
    tl_value *weights = tl_layer_operand(lowering, layer, TL_WEIGHT);
    tl_value *product = (layer->type == &tl_conv_layer ? tl_convolution : tl_deconvolution)(
        lowering->graph, x, weights, &layer->sliding, layer->groups, tl_result_type(lowering, layer));
    return tl_add_bias(lowering, layer, product);
}

/* A convolution has all but the first. */
static const tl_key keys[] = {
    {TL_OWN_KEY("output_padding", TL_KEY_AXES, deconvolution, output_padding), TL_EXTENT_FROM(0)},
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

const tl_layer_type tl_conv_layer = {"conv", keys + 1, {1, 1}, .infer = infer_conv, .lower = lower};
const tl_layer_type tl_deconv_layer = {"deconv", keys, {1, 1}, .infer = infer_deconv, .lower = lower};
