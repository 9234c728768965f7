/* Shape inference: the walk over the layers, and what concerns the model as a whole. */
#include "model/model.h"

#include <inttypes.h>

static talus_status check_count(const char *what, const tl_shape *shape) {
    if (tl_shape_count(shape) < 0)
        return tl_fail(TALUS_BAD_INPUT, "%s %s has more than 2^46 elements, which is the limit; make it smaller", what,
                       tl_shape_label(shape).text);
    return TALUS_OK;
}

static talus_status resolve_input(tl_model *model) {
    const tl_shape *shape = &model->input_shape;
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
    tl_layer *input = &model->layers[0];
    input->shape = input->held = *shape;
    input->field = (tl_field){.rank = shape->rank - 1, .size = {1, 1, 1}, .stride = {1, 1, 1}};
    return check_count("the input", shape);
}

static talus_status resolve_layer(tl_model *model, tl_layer *layer) {
    const tl_layer *input = &model->layers[layer->inputs[0]];
    layer->shape = input->shape;
    layer->field = input->field;
    layer->first_parameter = model->parameter_count;
    if (layer->type->infer)
        TL_TRY(layer->type->infer(model, layer));
    layer->parameter_count = model->parameter_count - layer->first_parameter;
    layer->held = layer->type->order == TL_KEEPS_ORDER ? input->held : layer->shape;
    return check_count("its output", &layer->shape);
}

static talus_status resolve_classes(tl_model *model, bool stated) {
    const tl_layer *output = &model->layers[model->output];
    if (model->loss == TL_NO_LOSS && !model->class_names)
        return TALUS_OK;
    if (stated && model->classes != output->shape.dims[0])
        return tl_fail(TALUS_BAD_INPUT,
                       "layer \"%s\": its output %s does not have one channel for each of the %" PRId64
                       " classes; give it \"classes\" as its units",
                       output->name, tl_shape_label(&output->shape).text, model->classes);
    model->classes = output->shape.dims[0];
    return TALUS_OK;
}

static talus_status resolve_layers(tl_model *model, bool classes_stated) {
    TL_TRY(resolve_input(model));
    for (int i = 1; i < model->layer_count; i++) {
        talus_status status = resolve_layer(model, &model->layers[i]);
        if (status != TALUS_OK)
            return tl_fail_at(status, "layer \"%s\"", model->layers[i].name);
    }
    return resolve_classes(model, classes_stated);
}

static void warn_of_narrow_softmax(const tl_model *model, const tl_notices *notices) {
    for (int i = 1; i < model->layer_count; i++) {
        const tl_layer *layer = &model->layers[i];
        bool is_judged = i == model->output && model->loss == TL_CROSS_ENTROPY;
        if (layer->shape.dims[0] == 1 && (is_judged || tl_ends_in_softmax(layer)))
            tl_notify(notices, "%s: layer \"%s\": a softmax one unit wide is always 1; use one unit for each class",
                      model->source, layer->name);
    }
}

/* Keras writes an image as [28, 28] or [28, 28, 1]. Both are valid here, but mean 28 channels. */
static void warn_of_image_shape(const tl_model *model, const tl_notices *notices) {
    const tl_shape *shape = &model->input_shape;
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
    if (model->resolved) {
        if (input_shape && !tl_shape_equal(input_shape, &model->input_shape))
            return tl_fail(TALUS_BAD_INPUT, "%s: the model's input is %s, not %s; its weights are made for that shape",
                           model->source, tl_shape_label(&model->input_shape).text, tl_shape_label(input_shape).text);
        return TALUS_OK;
    }
    tl_shape stated_shape = model->input_shape;
    int64_t stated_classes = model->classes;
    if (input_shape || stated_shape.rank == 0)
        model->input_shape = input_shape ? *input_shape : model->default_input_shape;
    if (stated_classes == 0)
        model->classes = classes > 0 ? classes : model->default_classes;
    warn_of_image_shape(model, notices);
    talus_status status = resolve_layers(model, stated_classes > 0);
    if (status != TALUS_OK) {
        model->input_shape = stated_shape;
        model->classes = stated_classes;
        model->parameter_count = 0;
        return tl_fail_at(status, "%s", model->source);
    }
    model->resolved = true;
    warn_of_narrow_softmax(model, notices);
    return TALUS_OK;
}
