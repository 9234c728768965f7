/* lstm. What the inputs add to the gates is one product for all steps, and the recurrence is one operation. */
#include "model/layers/layers.h"
#include "model/stepwise.h"

enum { GATES = 4, RECURRENT_WEIGHT = TL_BIAS + 1, STATIC_WEIGHT };

typedef struct recurrence {
    bool sequences, time_major;
    int flags, fixed; /* which inputs are the continuation flags and the static one; 0 for none */
} recurrence;

static void set_lstm(tl_layer *layer) {
    TL_OWN(recurrence, layer)->sequences = true;
}

/* An item is one step of several streams, [streams, features...], and a batch is their steps. Each stream becomes a
 * row, of one step. */
static talus_status sort_streams(const tl_model *model, tl_layer *layer) {
    recurrence *own = TL_OWN(recurrence, layer);
    int64_t streams = layer->shape.dims[0];
    own->flags = layer->input_count > 1;
    own->fixed = layer->input_count > 2 ? 2 : 0;
    if (layer->rows > 1 || !own->sequences)
        return tl_fail(TALUS_BAD_INPUT, "\"time_major\" takes one row of streams and features for each step, and gives "
                                        "every step; reshape its input, and leave out \"sequences\"");
    for (int i = 1; i < layer->input_count; i++) {
        const tl_shape *shape = &tl_input_of(model, layer, i)->shape;
        if (i == own->flags ? tl_shape_count(shape) != streams : tl_shape_count(shape) % streams != 0)
            return tl_fail(TALUS_BAD_INPUT, "its input \"%s\" is %s; give it %s for each of the %" PRId64 " streams",
                           layer->input_names[i], tl_shape_label(shape).text,
                           i == own->flags ? "one flag" : "as many values", streams);
    }
    layer->rows = streams;
    layer->shape = TL_SHAPE(tl_shape_count(&layer->shape) / streams, 1);
    layer->field = (tl_field){0};
    return TALUS_OK;
}

static talus_status sort_inputs(const tl_model *model, tl_layer *layer) {
    recurrence *own = TL_OWN(recurrence, layer);
    if (layer->shape.rank != 2)
        return tl_fail(TALUS_BAD_INPUT,
                       "lstm needs an input of features and steps, such as 32x100, but its input is %s; reshape it, or "
                       "put an embedding before it",
                       tl_shape_label(&layer->shape).text);
    tl_shape flags = TL_SHAPE(1, layer->shape.dims[1]);
    own->flags = layer->input_count > 1 && tl_shape_equal(&tl_input_of(model, layer, 1)->shape, &flags);
    own->fixed = layer->input_count - 1 > own->flags ? layer->input_count - 1 : 0;
    if (own->fixed > 1 && !own->flags)
        return tl_fail(TALUS_BAD_INPUT, "its continuation flags \"%s\" are %s; give it one for each step, as %s",
                       layer->input_names[1], tl_shape_label(&tl_input_of(model, layer, 1)->shape).text,
                       tl_shape_label(&flags).text);
    return TALUS_OK;
}

/* PyTorch's default bound is 1 / sqrt(units), whatever the weight multiplies. */
static tl_parameter gate_weight(const tl_parameter_settings *settings, int64_t units, tl_shape input) {
    tl_parameter weight = tl_dense_weight(GATES * units, &input);
    if (settings->init == TL_INIT_DEFAULT)
        weight.fan_in = units;
    return weight;
}

static talus_status infer_lstm(tl_model *model, tl_layer *layer) {
    const recurrence *own = TL_OWN(recurrence, layer);
    int64_t units = 0;
    TL_TRY((own->time_major ? sort_streams : sort_inputs)(model, layer));
    TL_TRY(tl_find_width(model, layer, &units));
    int64_t features = layer->shape.dims[0], steps = layer->shape.dims[1];
    tl_parameter recurrent = gate_weight(&layer->weight, units, TL_SHAPE(units));
    TL_TRY(tl_declare_parameter(model, layer, TL_WEIGHT, "weight_ih",
                                gate_weight(&layer->weight, units, TL_SHAPE(features))));
    TL_TRY(tl_declare_parameter(model, layer, RECURRENT_WEIGHT, "weight_hh", recurrent));
    TL_TRY(tl_declare_bias(model, layer, GATES * units, &recurrent));
    tl_shape fixed = tl_input_of(model, layer, own->fixed)->shape;
    if (own->time_major)
        fixed = TL_SHAPE(tl_shape_count(&fixed) / layer->rows);
    if (own->fixed)
        TL_TRY(tl_declare_parameter(model, layer, STATIC_WEIGHT, "weight_static",
                                    gate_weight(&layer->weight, units, fixed)));
    layer->shape = own->sequences && !own->time_major ? TL_SHAPE(units, steps) : TL_SHAPE(units);
    tl_move_field(&layer->field, 0, (double)steps, own->sequences, own->sequences ? (double)(1 - steps) : 0);
    return TALUS_OK;
}

static tl_value *multiply_by(tl_lowering *lowering, const tl_layer *layer, int role, tl_value *x) {
    talus_dtype dtype = lowering->feed->dtype;
    return tl_dense(lowering->graph, tl_cast(lowering->graph, x, dtype), tl_layer_operand(lowering, layer, role),
                    dtype);
}

static tl_value *part(tl_graph *graph, tl_value *x, int index, int64_t units) {
    return tl_slice(graph, x, 1, (tl_span){index * units, units, 1});
}

/* One step from the state that the last run left. */
static tl_value *carry_on(tl_lowering *lowering, const tl_layer *layer, tl_value *gates) {
    tl_graph *graph = lowering->graph;
    if (!gates)
        return NULL;
    int64_t rows = gates->shape.dims[0], units = layer->shape.dims[0];
    tl_value *state = tl_lower_slot(lowering, TL_SLOT_CARRY, (int)(layer - lowering->model->layers), graph->real,
                                    TL_SHAPE(rows, 2 * units));
    gates = tl_cast(graph, tl_reshape(graph, gates, TL_SHAPE(rows, GATES * units)), graph->real);
    gates = tl_add(graph, gates, multiply_by(lowering, layer, RECURRENT_WEIGHT, part(graph, state, 0, units)));
    tl_value *open = tl_unary(graph, TL_SIGMOID, gates);
    tl_value *added =
        tl_multiply(graph, part(graph, open, 0, units), tl_unary(graph, TL_TANH, part(graph, gates, 2, units)));
    tl_value *cell =
        tl_add(graph, added, tl_multiply(graph, part(graph, open, 1, units), part(graph, state, 1, units)));
    tl_value *output = tl_multiply(graph, part(graph, open, 3, units), tl_unary(graph, TL_TANH, cell));
    tl_assign(graph, state, tl_concat(graph, (tl_value *[]){output, cell}, 2, 1));
    return tl_reshape(graph, output, TL_SHAPE(rows, 1, units));
}

static tl_value *lower_sequences(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    if (!inputs[0])
        return NULL;
    const recurrence *own = TL_OWN(recurrence, layer);
    tl_graph *graph = lowering->graph;
    int64_t rows = inputs[0]->shape.dims[0], steps = inputs[0]->shape.dims[1], units = layer->shape.dims[0];
    tl_value *x = tl_reshape(graph, inputs[0], TL_SHAPE(rows * steps, inputs[0]->shape.dims[2]));
    tl_value *gates = tl_add_bias(lowering, layer, multiply_by(lowering, layer, TL_WEIGHT, x));
    gates = tl_reshape(graph, gates, TL_SHAPE(rows, steps, GATES * units));
    if (own->fixed)
        gates = tl_add(graph, gates,
                       tl_reshape(graph, multiply_by(lowering, layer, STATIC_WEIGHT, inputs[own->fixed]),
                                  TL_SHAPE(rows, 1, GATES * units)));
    tl_value *flags = own->flags ? tl_reshape(graph, tl_stop_gradient(graph, inputs[1]), TL_SHAPE(rows, steps)) : NULL;
    tl_value *states = lowering->feed->carries_state
                           ? carry_on(lowering, layer, gates)
                           : tl_lstm(graph, gates, tl_layer_operand(lowering, layer, RECURRENT_WEIGHT), flags);
    if (own->sequences)
        return states;
    return tl_reshape(graph, tl_slice(graph, states, 1, (tl_span){steps - 1, 1, 1}), TL_SHAPE(rows, units));
}

static tl_value *swap_first_axes(tl_graph *graph, tl_value *x) {
    return tl_transpose(graph, x, (const int[]){1, 0, 2});
}

static tl_value *lower_streams(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    int64_t steps = inputs[0]->shape.dims[0], streams = layer->rows;
    tl_value *by_stream[3] = {0};
    for (int i = 0; i < layer->input_count; i++) {
        tl_value *x = tl_channels_first(graph, &tl_input_of(lowering->model, layer, i)->shape, inputs[i]);
        x = tl_reshape(graph, x, TL_SHAPE(steps, streams, inputs[i]->count / (steps * streams)));
        by_stream[i] = swap_first_axes(graph, i == 2 ? tl_slice(graph, x, 0, (tl_span){0, 1, 1}) : x);
    }
    tl_value *states = swap_first_axes(graph, lower_sequences(lowering, layer, by_stream));
    return tl_reshape(graph, states, TL_SHAPE(steps * streams, layer->shape.dims[0]));
}

static tl_value *lower_lstm(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    return (TL_OWN(recurrence, layer)->time_major ? lower_streams : lower_sequences)(lowering, layer, inputs);
}

static const tl_key lstm_keys[] = {
    {TL_LAYER_KEY("units", TL_KEY_WIDTH, width), TL_EXTENT_FROM(1), .required = true},
    {TL_OWN_KEY("sequences", TL_KEY_FLAG, recurrence, sequences)},
    {TL_OWN_KEY("time_major", TL_KEY_FLAG, recurrence, time_major)},
    TL_WEIGHT_KEYS,
    {TL_BIAS_KEY},
    {0},
};

const tl_layer_type tl_lstm_layer = {
    "lstm", lstm_keys, {1, 3}, .set_defaults = set_lstm, .infer = infer_lstm, .lower = lower_lstm};

bool tl_items_are_steps(const tl_model *model) {
    for (int i = 0; i < model->layer_count; i++)
        if (model->layers[i].type == &tl_lstm_layer && TL_OWN(recurrence, &model->layers[i])->time_major)
            return true;
    return false;
}
