/* The layers with their connections and times, and the weights that meet the input. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "model/parameters.h"
#include "train/layer_times.h"
#include "train/report/parts.h"

#include <math.h>

enum { MOST_FILTERS = 64 };

static json_t *time_at(const double *seconds, int place) {
    return tl_json_number(seconds ? seconds[place] : NAN);
}

static json_t *describe_layer(const tl_model *network, int index, const double *seconds) {
#define AS_NAME(kind, name) #name,
    static const char *const activations[] = {NULL, TL_ACTIVATIONS(AS_NAME)};
    const tl_layer *layer = &network->layers[index];
    json_t *inputs = json_array();
    for (int i = 0; i < layer->input_count; i++)
        json_array_append_new(inputs, json_integer(layer->inputs[i]));
    return json_pack("{so ss ss? so sI sb so so}", "name", tl_json_text(layer->name), "type", layer->type->name,
                     "activation", layer->type->activation ? NULL : activations[layer->activation.kind], "shape",
                     tl_json_shape(&layer->shape), "parameters", (json_int_t)tl_layer_learnt_size(network, layer),
                     "frozen", layer->frozen, "inputs", inputs, "seconds", time_at(seconds, index));
}

/* A plan does not tell the losses apart, so the first has the time of all. */
static json_t *describe_loss(const tl_model *network, int index, const double *seconds) {
    const tl_measure *loss = &network->measures[index];
    json_t *inputs = json_array();
    for (int i = 0; i < loss->input_count; i++)
        json_array_append_new(inputs, json_integer(loss->inputs[i].layer));
    const tl_origin *origins[] = {&loss->target, &loss->weights};
    for (int i = 0; i < TL_LENGTH(origins); i++)
        if (origins[i]->layer >= 0)
            json_array_append_new(inputs, json_integer(origins[i]->layer));
    return json_pack("{so ss sb so so}", "name", tl_json_text(loss->name), "type", tl_measure_type_name(loss),
                     "is_loss", true, "inputs", inputs, "seconds",
                     time_at(index ? NULL : seconds, network->layer_count + TL_TIME_OF_LOSSES));
}

json_t *tl_json_graph(const tl_model *network, const double *seconds) {
    json_t *nodes = json_array();
    for (int i = 0; i < network->layer_count; i++)
        json_array_append_new(nodes, describe_layer(network, i, seconds));
    for (int i = 0; i < network->loss_count; i++)
        json_array_append_new(nodes, describe_loss(network, i, seconds));
    return json_pack("{so so}", "nodes", nodes, "other_seconds",
                     time_at(seconds, network->layer_count + TL_TIME_OF_THE_REST));
}

/* A dense layer's units are pictures of the input if that is one, and otherwise the rows of a single picture. */
static json_t *draw_filters(const tl_model *network, const tl_parameter *weight) {
    const tl_model_column *input = &network->columns[0];
    int64_t count = weight->shape.dims[0], size = weight->count / count, shown = tl_min(count, MOST_FILTERS);
    tl_view view = {weight->values, network->dtype, tl_item_shape(&weight->shape),
                    .is_bgr = input->preprocessing.pixels == TL_BGR, .shading = TL_AS_SIGNED};
    if (view.shape.rank == 1 && tl_shape_count(&input->shape) == size)
        view.shape = input->shape;
    bool is_matrix = view.shape.rank == 1 || view.shape.dims[0] == size;
    if (is_matrix)
        view.shape = TL_SHAPE(shown, size);
    json_t *pictures = json_array();
    for (int64_t i = 0; i < (is_matrix ? 1 : shown); i++) {
        view.values = (const char *)weight->values + (size_t)(i * size) * tl_dtype_size(network->dtype);
        json_array_append_new(pictures, tl_json_picture(&view));
    }
    return json_pack("{so so sI sb so}", "layer", tl_json_text(network->layers[weight->layer].name), "shape",
                     tl_json_shape(&weight->shape), "shown", (json_int_t)shown, "is_matrix", is_matrix, "pictures",
                     pictures);
}

json_t *tl_json_filters(const tl_model *network) {
    for (const tl_parameter *each = network->parameters; each < network->parameters + network->parameter_count; each++)
        if (each->kind != TL_STATISTIC && !each->is_bias && each->shape.rank >= 2 && each->values)
            return draw_filters(network, each);
    return json_null();
}
