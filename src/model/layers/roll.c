/* A layer that moves the items of a batch round. Beside its own input, it pairs each item with another. */
#include "model/layers/layers.h"

typedef struct roll_settings {
    int64_t by;
} roll_settings;

static tl_value *lower_roll(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    const roll_settings *settings = TL_OWN(const roll_settings, layer);
    int64_t first = settings->by % lowering->feed->batch * layer->rows, rows = inputs[0]->shape.dims[0];
    if (first == 0)
        return inputs[0];
    tl_value *parts[] = {tl_slice(graph, inputs[0], 0, (tl_span){first, rows - first, 1}),
                         tl_slice(graph, inputs[0], 0, (tl_span){0, first, 1})};
    return tl_concat(graph, parts, 2, 0);
}

static const tl_key roll_keys[] = {
    {TL_OWN_KEY("by", TL_KEY_INTEGER, roll_settings, by), TL_EXTENT_FROM(0), .required = true},
    {0},
};

const tl_layer_type tl_roll_layer = {"roll", roll_keys, .inputs = {1, 1}, .order = TL_KEEPS_ORDER, .lower = lower_roll};
