/* Shape inference: the walk over the layers, and what concerns the model as a whole. */
#include "core/suggest.h"
#include "model/layers/layers.h"
#include "model/losses/losses.h"

#include <inttypes.h>
#include <string.h>

static talus_status check_count(const char *what, const tl_shape *shape) {
    if (tl_shape_count(shape) < 0)
        return tl_fail(TALUS_BAD_INPUT, "%s %s has more than 2^46 elements, which is the limit; make it smaller", what,
                       tl_shape_label(shape).text);
    return TALUS_OK;
}

static talus_status resolve_input(tl_model *model, int index) {
    tl_shape *shape = &model->columns[index].shape;
    if (shape->rank == 0)
        *shape = model->columns[0].shape;
    if (shape->rank == 0)
        return tl_fail(TALUS_BAD_INPUT, "the model does not state the shape of its input; give it data, or a shape "
                                        "such as --input-shape 1x28x28");
    bool fits = shape->rank <= 1 + TL_MAX_SPATIAL;
    for (int axis = 0; axis < shape->rank; axis++)
        fits = fits && shape->dims[axis] >= 1 && shape->dims[axis] <= TL_MAX_EXTENT;
    if (!fits)
        return tl_fail(TALUS_BAD_INPUT,
                       "an input cannot be %s; give channels and up to %d spatial axes, each from 1 to 2^30, with no "
                       "batch axis",
                       tl_shape_label(shape).text, TL_MAX_SPATIAL);
    tl_layer *input = &model->layers[index];
    input->rows = 1;
    input->shape = input->held = *shape;
    input->field = (tl_field){.rank = shape->rank - 1, .size = {1, 1, 1}, .stride = {1, 1, 1}};
    TL_TRY(check_count("the input", shape));
    return tl_resolve_preprocessing(model, index);
}

static talus_status check_rows(const tl_model *model, const tl_layer *layer) {
    for (int i = 1; i < layer->input_count; i++) {
        const tl_layer *first = &model->layers[layer->inputs[0]], *other = &model->layers[layer->inputs[i]];
        if (first->rows != other->rows)
            return tl_fail(TALUS_BAD_INPUT,
                           "its input \"%s\" has %" PRId64 " rows for each item, but \"%s\" has %" PRId64
                           "; give them the same boxes",
                           first->name, first->rows, other->name, other->rows);
    }
    return TALUS_OK;
}

static talus_status resolve_layer(tl_model *model, tl_layer *layer) {
    static const tl_layer nothing = {.rows = 1};
    const tl_layer *input = layer->input_count ? &model->layers[layer->inputs[0]] : &nothing;
    TL_TRY(check_rows(model, layer));
    layer->shape = input->shape;
    layer->rows = input->rows;
    layer->field = input->field;
    layer->first_parameter = model->parameter_count;
    if (layer->type->infer)
        TL_TRY(layer->type->infer(model, layer));
    TL_TRY(tl_check_activation(layer));
    layer->parameter_count = model->parameter_count - layer->first_parameter;
    layer->held = layer->type->order == TL_KEEPS_ORDER ? input->held : layer->shape;
    tl_shape rows = tl_batched(layer->rows, &layer->shape);
    return check_count("its output", layer->rows > 1 ? &rows : &layer->shape);
}

static talus_status resolve_classes(tl_model *model, bool stated) {
    bool classifies = model->classifier >= 0;
    if (!classifies && !model->class_names)
        return TALUS_OK;
    const tl_layer *output =
        &model->layers[classifies ? model->measures[model->classifier].inputs[0].layer : model->outputs[0].layer];
    int64_t channels = output->shape.dims[0];
    if (classifies && model->classes != 1 && tl_is_binary(model, output))
        channels = 2;
    if (stated && model->classes != channels)
        return tl_fail(TALUS_BAD_INPUT,
                       "layer \"%s\": its output %s does not have one channel for each of the %" PRId64
                       " classes; give it \"classes\" as its units",
                       output->name, tl_shape_label(&output->shape).text, model->classes);
    model->classes = channels;
    return TALUS_OK;
}

static talus_status resolve_layers(tl_model *model, bool classes_stated) {
    for (int i = 0; i < model->layer_count; i++) {
        talus_status status =
            i < model->input_count ? resolve_input(model, i) : resolve_layer(model, &model->layers[i]);
        if (status != TALUS_OK)
            return i == 0 ? status : tl_fail_at(status, "layer \"%s\"", model->layers[i].name);
    }
    TL_TRY(resolve_classes(model, classes_stated));
    TL_TRY(tl_resolve_measures(model));
    return tl_check_augmentation(model);
}

static void warn_of_narrow_softmax(const tl_model *model, const tl_notices *notices) {
    for (int i = 0; i < model->layer_count; i++) {
        const tl_layer *layer = &model->layers[i];
        bool has_softmax = tl_ends_in_softmax(layer);
        for (int loss = 0; loss < model->loss_count; loss++)
            has_softmax |= model->measures[loss].inputs[0].layer == i &&
                           tl_measure_squashing(model, &model->measures[loss], true) == TL_BY_SOFTMAX;
        if (layer->shape.dims[0] == 1 && has_softmax)
            tl_notify(notices, "%s: layer \"%s\": a softmax one unit wide is always 1; use one unit for each class",
                      model->source, layer->name);
    }
}

/* A loss takes over only a softmax whose result reaches it unchanged. */
static void warn_of_second_softmax(const tl_model *model, const tl_notices *notices) {
    for (int i = 0; i < model->loss_count; i++) {
        const tl_measure *loss = &model->measures[i];
        const tl_layer *judged = &model->layers[loss->inputs[0].layer], *layer = judged;
        while (!tl_ends_in_softmax(layer) && layer->activation.kind == TL_NO_ACTIVATION &&
               (layer->type == &tl_flatten_layer || layer->type == &tl_reshape_layer ||
                layer->type == &tl_transpose_layer || layer->type == &tl_identity_layer ||
                layer->type == &tl_dropout_layer))
            layer = &model->layers[layer->inputs[0]];
        if (tl_ends_in_softmax(layer) && tl_added_squashing(model, loss->inputs[0].layer) == TL_BY_SOFTMAX)
            tl_notify(notices,
                      "%s: layer \"%s\" ends in a softmax, and the loss applies another after \"%s\"; remove the first",
                      model->source, layer->name, judged->name);
    }
}

/* A target that names no layer is a column, so a slip would otherwise show only as data that is missing. */
static void warn_of_misspelt_targets(const tl_model *model, const tl_notices *notices) {
    for (int i = model->input_count; i < model->column_count; i++) {
        tl_suggestion suggestion = {.word = model->columns[i].name};
        for (int layer = 0; layer < model->layer_count && strlen(suggestion.word) > 3; layer++)
            tl_suggestion_offer(&suggestion, model->layers[layer].name);
        if (suggestion.nearest && model->measures[model->columns[i].measure].target.name == suggestion.word)
            tl_notify(notices, "%s: the target \"%s\" is no layer's name, so the data must supply it%s", model->source,
                      suggestion.word, tl_did_you_mean(suggestion.nearest).text);
    }
}

/* Keras writes an image as [28, 28] or [28, 28, 1]. Both are valid here, but mean 28 channels. */
static void warn_of_image_shape(const tl_model *model, const tl_notices *notices) {
    const tl_shape *shape = &model->columns[0].shape;
    const int64_t *dims = shape->dims, most_colours = 4;
    int64_t colours = shape->rank == 3 ? dims[2] : 1;
    bool is_image =
        shape->rank == 3 ? dims[1] > most_colours && colours <= most_colours : shape->rank == 2 && dims[0] == dims[1];
    if (!is_image || dims[0] <= most_colours)
        return;
    for (int i = 1; i < model->layer_count; i++)
        if (model->layers[i].window.for_all) {
            tl_notify(notices,
                      "%s: the input %s has %" PRId64 " channels, as they come first; for an image write [%" PRId64
                      ", %" PRId64 ", %" PRId64 "]",
                      model->source, tl_shape_label(shape).text, dims[0], colours, dims[0], dims[1]);
            return;
        }
}

talus_status tl_model_resolve(tl_model *model, const tl_shape *input_shape, int64_t classes,
                              const tl_notices *notices) {
    tl_shape *first = &model->columns[0].shape;
    if (model->resolved) {
        if (input_shape && !tl_shape_equal(input_shape, first))
            return tl_fail(TALUS_BAD_INPUT, "%s: the model's input is %s, not %s; its weights are made for that shape",
                           model->source, tl_shape_label(first).text, tl_shape_label(input_shape).text);
        return TALUS_OK;
    }
    tl_model_column stated[TL_MAX_COLUMNS];
    memcpy(stated, model->columns, sizeof stated);
    int64_t stated_classes = model->classes;
    if (input_shape || first->rank == 0)
        *first = input_shape ? *input_shape : model->default_input_shape;
    if (stated_classes == 0)
        model->classes = classes > 0 ? classes : model->default_classes;
    warn_of_image_shape(model, notices);
    talus_status status = resolve_layers(model, stated_classes > 0);
    if (status == TALUS_OK)
        status = tl_read_mean_files(model, notices);
    if (status != TALUS_OK) {
        memcpy(model->columns, stated, sizeof stated);
        model->classes = stated_classes;
        model->parameter_count = 0;
        return tl_fail_at(status, "%s", model->source);
    }
    model->resolved = true;
    warn_of_narrow_softmax(model, notices);
    warn_of_second_softmax(model, notices);
    warn_of_misspelt_targets(model, notices);
    return TALUS_OK;
}
