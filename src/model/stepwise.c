#include "model/stepwise.h"

#include "model/layers/layers.h"

#include <stdlib.h>

static int64_t steps_of(const tl_shape *input) {
    return input->dims[input->rank > 1];
}

static bool joins_steps(const tl_model *model, const tl_layer *layer) {
    const tl_layer *input = tl_input_of(model, layer, 0);
    if (layer->type == &tl_lstm_layer || input->shape.rank != 2 || input->shape.dims[1] == 1)
        return false;
    bool moves = layer->input_count == 1 &&
                 (layer->field.size[0] != input->field.size[0] || layer->field.stride[0] != input->field.stride[0]);
    return moves || layer->shape.rank != 2 || layer->shape.dims[1] != input->shape.dims[1] ||
           layer->activation.axis == 1 || layer->type == &tl_group_norm_layer || layer->type == &tl_kernel_layer;
}

static talus_status check_layer(const tl_model *model, int index) {
    const tl_layer *layer = &model->layers[index];
    tl_shape flags = TL_SHAPE(1, steps_of(&model->layers[0].shape));
    if (index < model->input_count && (index == 0 ? layer->shape.rank > 2 : !tl_shape_equal(&layer->shape, &flags)))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: its input \"%s\" is %s; to generate, a model takes [1, steps] indices or [symbols, steps], "
                       "and then only [1, steps] flags",
                       model->source, layer->name, tl_shape_label(&layer->shape).text);
    if (layer->input_count > 0 && joins_steps(model, layer))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: layer \"%s\" joins steps, so the model cannot run one at a time; use lstm for that, and "
                       "conv with a window of 1 in place of dense",
                       model->source, layer->name);
    return TALUS_OK;
}

static talus_status check_one_stream(const tl_model *model) {
    bool has_one = model->layers[0].shape.dims[0] == 1;
    for (int i = 1; i < model->input_count; i++)
        has_one &= tl_shape_count(&model->layers[i].shape) == 1;
    return has_one
               ? TALUS_OK
               : tl_fail(TALUS_BAD_INPUT,
                         "%s: to generate, a time-major model takes one stream of [1, symbols], and then only a flag",
                         model->source);
}

talus_status tl_check_stepwise(const tl_model *model, int layer) {
    if (tl_items_are_steps(model))
        return check_one_stream(model);
    bool *needed = calloc((size_t)model->layer_count, sizeof *needed);
    if (!needed)
        return tl_out_of_memory();
    needed[layer] = true;
    tl_mark_needed(model, false, needed);
    talus_status status = TALUS_OK;
    for (int i = 0; i <= layer && status == TALUS_OK; i++)
        status = needed[i] && tl_in_phase(model->layers[i].phase, false) ? check_layer(model, i) : TALUS_OK;
    free(needed);
    return status;
}

bool tl_gives_probabilities(const tl_model *model, int layer) {
    while (tl_passes_on(model, layer, false))
        layer = model->layers[layer].inputs[0];
    return tl_ends_in_softmax(&model->layers[layer]);
}
