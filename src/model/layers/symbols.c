/* Layers that turn indices into vectors: embedding and one_hot. */
#include "model/layers/layers.h"

enum { MOST_SYMBOLS = 1 << 24 }; /* f32 tells no more apart */

typedef struct vocabulary {
    int64_t count;
} vocabulary;

/* The vector takes the place of a single channel; a plain list of indices becomes a sequence. */
static talus_status widen(const tl_model *model, tl_layer *layer) {
    tl_shape *shape = &layer->shape;
    if (shape->rank == 1 && shape->dims[0] > 1)
        *shape = TL_SHAPE(1, shape->dims[0]);
    if (shape->dims[0] > 1)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s needs indices in one channel, such as 1x64, but its input is %s; reshape it",
                       layer->type->name, tl_shape_label(shape).text);
    return tl_find_width(model, layer, &shape->dims[0]);
}

static talus_status check_count(int64_t count) {
    if (count < 1 || count > MOST_SYMBOLS)
        return tl_fail(TALUS_BAD_INPUT,
                       "it needs 1 to 2^24 symbols, but has %" PRId64 "; state their number, as with --set classes=10",
                       count);
    return TALUS_OK;
}

static talus_status infer_embedding(tl_model *model, tl_layer *layer) {
    int64_t count = TL_OWN(vocabulary, layer)->count;
    count = count == TL_AS_MANY_AS_CLASSES ? model->classes : count;
    TL_TRY(check_count(count));
    TL_TRY(widen(model, layer));
    int64_t units = layer->shape.dims[0];
    tl_parameter table = {.kind = TL_REAL_PARAMETER,
                          .usual = TL_START_NORMAL,
                          .shape = TL_SHAPE(count, units),
                          .fan_in = units,
                          .fan_out = count};
    return tl_declare_parameter(model, layer, TL_WEIGHT, "weight", table);
}

static tl_value *lower_embedding(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    tl_value *indices = tl_reshape(graph, tl_stop_gradient(graph, inputs[0]), TL_SHAPE(inputs[0]->count));
    tl_value *vectors = tl_gather(graph, tl_layer_operand(lowering, layer, TL_WEIGHT), indices);
    return tl_reshape(graph, tl_cast(graph, vectors, tl_result_type(lowering, layer)),
                      tl_held_shape(inputs[0]->shape.dims[0], &layer->shape));
}

static const tl_key embedding_keys[] = {
    {TL_OWN_KEY("count", TL_KEY_WIDTH, vocabulary, count), .low = 1, .high = MOST_SYMBOLS, .required = true},
    {TL_LAYER_KEY("units", TL_KEY_WIDTH, width), TL_EXTENT_FROM(1), .required = true},
    TL_WEIGHT_KEYS,
    {0},
};

const tl_layer_type tl_embedding_layer = {"embedding",       embedding_keys,           {1, 1},
                                          .exact_inputs = 1, .infer = infer_embedding, .lower = lower_embedding};

static talus_status infer_one_hot(tl_model *model, tl_layer *layer) {
    TL_TRY(widen(model, layer));
    return check_count(layer->shape.dims[0]);
}

static tl_value *lower_one_hot(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    tl_value *column = tl_reshape(graph, inputs[0], TL_SHAPE(inputs[0]->count, 1));
    tl_value *hot = tl_binary(graph, TL_EQUAL, column, tl_iota(graph, layer->shape.dims[0]));
    return tl_reshape(graph, tl_cast(graph, hot, lowering->feed->dtype),
                      tl_held_shape(inputs[0]->shape.dims[0], &layer->shape));
}

static const tl_key one_hot_keys[] = {
    {TL_LAYER_KEY("classes", TL_KEY_WIDTH, width), .low = 1, .high = MOST_SYMBOLS, .required = true}, {0}};

const tl_layer_type tl_one_hot_layer = {"one_hot",         one_hot_keys,           {1, 1},
                                        .exact_inputs = 1, .infer = infer_one_hot, .lower = lower_one_hot};
