/* Layers with neither weights nor a window. */
#include "model/layers/layers.h"

#include <math.h>

const char *const tl_activation_names[] = {"none", "relu", "sigmoid", "tanh", "softmax", NULL};

static const tl_key no_keys[] = {{0}};

static tl_value *lower_input(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    (void)inputs;
    return tl_lower_column(lowering, (int)(layer - lowering->model->layers));
}

const tl_layer_type tl_input_layer = {"input", no_keys, .lower = lower_input};

const tl_layer_type tl_relu_layer = {"relu", no_keys, {1, 1}, .activation = TL_ACTIVATE_RELU, .order = TL_KEEPS_ORDER};
const tl_layer_type tl_sigmoid_layer = {
    "sigmoid", no_keys, {1, 1}, .activation = TL_ACTIVATE_SIGMOID, .order = TL_KEEPS_ORDER};
const tl_layer_type tl_tanh_layer = {"tanh", no_keys, {1, 1}, .activation = TL_ACTIVATE_TANH, .order = TL_KEEPS_ORDER};
const tl_layer_type tl_softmax_layer = {"softmax", no_keys, {1, 1}, .activation = TL_ACTIVATE_SOFTMAX};

static tl_value *lower_dropout(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    if (!lowering->training || layer->rate == 0)
        return inputs[0];
    uint32_t stream = (uint32_t)(layer - lowering->model->layers);
    tl_value *draws = tl_random(graph, tl_lower_counters(lowering), stream, inputs[0]->shape);
    tl_value *dropped = tl_binary(graph, TL_LESS, draws, tl_constant(graph, layer->rate));
    return tl_select(graph, dropped, tl_constant(graph, 0), tl_scale(graph, inputs[0], 1 / (1 - layer->rate)));
}

static const tl_key dropout_keys[] = {{TL_LAYER_KEY("rate", TL_KEY_NUMBER, rate), TL_FRACTION}, {0}};

const tl_layer_type tl_dropout_layer = {
    "dropout", dropout_keys, {1, 1}, .order = TL_KEEPS_ORDER, .lower = lower_dropout};

static talus_status infer_flatten(tl_model *model, tl_layer *layer) {
    (void)model;
    layer->shape = TL_SHAPE(tl_shape_count(&layer->shape));
    return TALUS_OK;
}

/* It moves nothing: a dense layer after it orders its weights instead. */
const tl_layer_type tl_flatten_layer = {"flatten", no_keys, {1, 1}, .order = TL_KEEPS_ORDER, .infer = infer_flatten};

static talus_status infer_add(tl_model *model, tl_layer *layer) {
    tl_field *field = &layer->field;
    for (int i = 1; i < layer->input_count; i++) {
        const tl_layer *other = &model->layers[layer->inputs[i]];
        if (!tl_shape_equal(&other->shape, &layer->shape))
            return tl_fail(TALUS_BAD_INPUT,
                           "its input \"%s\" is %s, but \"%s\" is %s; give them one shape, by padding or filters",
                           layer->input_names[0], tl_shape_label(&layer->shape).text, other->name,
                           tl_shape_label(&other->shape).text);
        for (int axis = 0; axis < field->rank; axis++) {
            field->size[axis] = fmax(field->size[axis], other->field.size[axis]);
            field->stride[axis] = fmax(field->stride[axis], other->field.stride[axis]);
            field->offset[axis] = fmax(field->offset[axis], other->field.offset[axis]);
        }
    }
    return TALUS_OK;
}

static tl_value *lower_add(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_value *sum = inputs[0];
    for (int i = 1; i < layer->input_count; i++)
        sum = tl_add(lowering->graph, sum, inputs[i]);
    return sum;
}

static const tl_key add_keys[] = {{TL_ACTIVATION_KEY}, {0}};

const tl_layer_type tl_add_layer = {"add", add_keys, {2, TL_MAX_LAYER_INPUTS}, .infer = infer_add, .lower = lower_add};
