/* Layers that bring in values of their own: input, constant, random and dropout. */
#include "model/layers/layers.h"

static tl_value *lower_input(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    (void)inputs;
    return tl_lower_column(lowering, (int)(layer - lowering->model->layers));
}

const tl_layer_type tl_input_layer = {"input", tl_no_keys, .lower = lower_input};

typedef struct constant {
    tl_shape shape;
    tl_numbers values;
    bool trainable;
    int64_t items; /* if stated, it has values for so many, which the items of a batch take in turn */
} constant;

static talus_status infer_constant(tl_model *model, tl_layer *layer) {
    const constant *own = TL_OWN(constant, layer);
    int64_t count = own->values.count;
    if (own->shape.rank == 0 && count == 0)
        return tl_fail(TALUS_BAD_INPUT, "it has neither \"shape\" nor \"values\"; give it either, or both");
    layer->shape = own->shape.rank ? own->shape : TL_SHAPE(count);
    tl_shape whole = own->items ? tl_batched(own->items, &layer->shape) : layer->shape;
    if (count > 1 && count != tl_shape_count(&whole))
        return tl_fail(TALUS_BAD_INPUT,
                       "its %" PRId64 " values do not fill its shape %s; give one for each element, or one for all",
                       count, tl_shape_label(&whole).text);
    tl_parameter tensor = tl_turned_parameter(own->trainable ? TL_REAL_PARAMETER : TL_STATISTIC, whole, own->items > 0);
    tensor.usual = TL_START_AT_0;
    tensor.start = count ? own->values.values : NULL;
    tensor.start_count = count;
    tensor.fan_in = tensor.fan_out = layer->shape.dims[0];
    return tl_declare_parameter(model, layer, TL_WEIGHT, "weight", tensor);
}

static tl_value *lower_constant(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    (void)inputs;
    tl_graph *graph = lowering->graph;
    tl_value *values = tl_layer_operand(lowering, layer, TL_WEIGHT);
    double items = (double)TL_OWN(constant, layer)->items;
    if (items == 0)
        return tl_broadcast(graph, values, tl_held_shape(lowering->feed->batch, &layer->shape));
    tl_value *item = tl_iota(graph, lowering->feed->batch);
    tl_value *rounds = tl_unary(graph, TL_FLOOR, tl_scale(graph, tl_plus(graph, item, 0.5), 1 / items));
    return tl_gather(graph, values, tl_subtract(graph, item, tl_scale(graph, rounds, items)));
}

static const tl_key constant_keys[] = {
    {TL_OWN_KEY("shape", TL_KEY_SHAPE, constant, shape), TL_EXTENT_FROM(1)},
    {TL_OWN_KEY("values", TL_KEY_NUMBERS, constant, values), TL_ANY_NUMBER},
    {TL_OWN_KEY("trainable", TL_KEY_FLAG, constant, trainable)},
    {TL_OWN_KEY("items", TL_KEY_INTEGER, constant, items), .high = 1 << 24},
    TL_WEIGHT_KEYS,
    {0},
};

const tl_layer_type tl_constant_layer = {"constant", constant_keys, .infer = infer_constant, .lower = lower_constant};

typedef struct noise {
    tl_shape shape;
    enum { NORMAL, UNIFORM } distribution;
} noise;

static talus_status infer_random(tl_model *model, tl_layer *layer) {
    (void)model;
    const tl_shape *shape = &TL_OWN(noise, layer)->shape;
    if (shape->rank == 0 && layer->input_count == 0)
        return tl_fail(TALUS_BAD_INPUT, "it has neither a \"shape\" nor an input to take one from; give it either");
    if (shape->rank > 0)
        layer->shape = *shape;
    layer->field = (tl_field){0};
    return TALUS_OK;
}

static tl_value *lower_random(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    (void)inputs;
    tl_value *draws = (TL_OWN(noise, layer)->distribution == NORMAL ? tl_random_normal : tl_random)(
        lowering->graph, tl_lower_counters(lowering), tl_layer_stream(lowering, layer),
        tl_held_shape(lowering->feed->batch * layer->rows, &layer->shape));
    return tl_cast(lowering->graph, draws, tl_result_type(lowering, layer));
}

static const char *const distribution_names[] = {"normal", "uniform", NULL};

static const tl_key random_keys[] = {
    {TL_OWN_KEY("shape", TL_KEY_SHAPE, noise, shape), TL_EXTENT_FROM(1)},
    {TL_OWN_KEY("distribution", TL_KEY_CHOICE, noise, distribution), .choices = distribution_names},
    {0},
};

const tl_layer_type tl_random_layer = {"random", random_keys, {0, 1}, .infer = infer_random, .lower = lower_random};

typedef struct dropping {
    bool rescale, always;
} dropping;

static void set_dropout(tl_layer *layer) {
    TL_OWN(dropping, layer)->rescale = true;
}

static tl_value *lower_dropout(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    const dropping *own = TL_OWN(dropping, layer);
    tl_graph *graph = lowering->graph;
    if (!(lowering->training || own->always) || layer->rate == 0)
        return inputs[0];
    tl_value *draws = tl_random(graph, tl_lower_counters(lowering), tl_layer_stream(lowering, layer), inputs[0]->shape);
    tl_value *dropped = tl_binary(graph, TL_LESS, draws, tl_constant(graph, layer->rate));
    return tl_select(graph, dropped, tl_constant(graph, 0),
                     tl_times(graph, inputs[0], own->rescale ? 1 / (1 - layer->rate) : 1));
}

static const tl_key dropout_keys[] = {
    {TL_LAYER_KEY("rate", TL_KEY_NUMBER, rate), TL_FRACTION},
    {TL_OWN_KEY("rescale", TL_KEY_FLAG, dropping, rescale)},
    {TL_OWN_KEY("always", TL_KEY_FLAG, dropping, always)},
    {0},
};

const tl_layer_type tl_dropout_layer = {
    "dropout", dropout_keys, {1, 1}, .order = TL_KEEPS_ORDER, .set_defaults = set_dropout, .lower = lower_dropout};
