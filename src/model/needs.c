/* What a result depends on in a phase: layers, and columns of the data. */
#include "model/lowering.h"

enum { MOST_LAYERS = TL_MAX_LAYERS + TL_MAX_COLUMNS };

void tl_mark_needed(const tl_model *model, bool training, bool *needed) {
    for (int i = model->layer_count - 1; i >= 0; i--) {
        const tl_layer *layer = &model->layers[i];
        for (int input = 0; needed[i] && input < layer->input_count; input++)
            needed[layer->inputs[input]] |= input == 0 || tl_in_phase(layer->phase, training);
    }
}

bool tl_passes_on(const tl_model *model, int layer, bool training) {
    const tl_layer *self = &model->layers[layer];
    if (self->input_count == 0)
        return false;
    const tl_layer *input = &model->layers[self->inputs[0]];
    bool is_idle = !self->type->lower && self->activation.kind == TL_NO_ACTIVATION;
    return (is_idle || !tl_in_phase(self->phase, training)) && tl_shape_equal(&input->shape, &self->shape) &&
           input->rows == self->rows;
}

bool tl_layer_is_available(const tl_model *model, int layer, bool training) {
    bool needed[MOST_LAYERS] = {0};
    needed[layer] = true;
    tl_mark_needed(model, training, needed);
    for (int i = 0; i <= layer; i++)
        if (needed[i] && !tl_in_phase(model->layers[i].phase, training) && !tl_passes_on(model, i, training))
            return false;
    return true;
}

static uint32_t inputs_among(const tl_model *model, bool training, bool *needed) {
    tl_mark_needed(model, training, needed);
    uint32_t columns = 0;
    for (int i = 0; i < model->input_count; i++)
        columns |= (uint32_t)needed[i] << i;
    return columns;
}

uint32_t tl_layer_columns(const tl_model *model, int layer, bool training) {
    bool needed[MOST_LAYERS] = {0};
    needed[layer] = true;
    return inputs_among(model, training, needed);
}

static uint32_t need(const tl_origin *origin, bool *needed) {
    if (origin->layer >= 0)
        needed[origin->layer] = true;
    return origin->column >= 0 ? 1U << origin->column : 0;
}

uint32_t tl_measure_columns(const tl_model *model, bool training, bool with_metrics) {
    bool needed[MOST_LAYERS] = {0};
    uint32_t columns = 0;
    for (int i = 0; i < (with_metrics ? model->measure_count : model->loss_count); i++) {
        const tl_measure *measure = &model->measures[i];
        if (!tl_in_phase(measure->phase, training))
            continue;
        for (int input = 0; input < measure->input_count; input++)
            needed[measure->inputs[input].layer] = true;
        columns |= need(&measure->target, needed) | need(&measure->weights, needed);
    }
    return columns | inputs_among(model, training, needed);
}

/* A layer that multiplies by weights has a width. */
static bool only_rearranges(const tl_layer *layer) {
    return layer->input_count > 0 && layer->width == 0 && layer->activation.kind == TL_NO_ACTIVATION;
}

void tl_keep_exact(tl_model *model, int layer) {
    while (only_rearranges(&model->layers[layer]))
        layer = model->layers[layer].inputs[0];
    if (layer < model->input_count)
        model->columns[layer].is_exact = true;
}
