/* Weights by name, from a file of any format into a model. */
#include "formats/weights.h"

#include "core/numbers.h"
#include "formats/readers.h"
#include "model/initialisers.h"
#include "model/parameters.h"

#include <stdio.h>
#include <string.h>

enum { NAMES_SHOWN = 6 };

talus_status tl_check_tensor(const tl_model *model, const tl_parameter *parameter, const char *path, const char *name,
                             const tl_array *tensor) {
    const char *layer = model->layers[parameter->layer].name;
    if (!tl_dtype_is_float(tensor->dtype))
        return tl_fail(TALUS_BAD_INPUT, "%s: layer \"%s\": the tensor \"%s\" is %s; save weights as floating point",
                       path, layer, name, tl_dtype_name(tensor->dtype));
    if (!tl_shape_equal(&tensor->shape, &parameter->shape))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: layer \"%s\" needs \"%s\" to be %s, but it is %s; use the model, input shape and classes "
                       "that the weights were made for",
                       path, layer, name, tl_shape_label(&parameter->shape).text, tl_shape_label(&tensor->shape).text);
    return TALUS_OK;
}

talus_status tl_take_tensor(const tl_model *model, const tl_parameter *parameter, const tl_array *tensor, void **to) {
    TL_TRY(tl_parameter_allocate(model, parameter, to));
    tl_convert(*to, model->dtype, tensor->data, tensor->dtype, parameter->count);
    return TALUS_OK;
}

static const tl_parameter *find_parameter(const tl_model *model, const char *name) {
    for (int i = 0; i < model->parameter_count; i++)
        if (strcmp(model->parameters[i].name, name) == 0)
            return &model->parameters[i];
    return NULL;
}

/* A view, whose `data` is NULL if the file has no such tensor. */
static tl_array find_tensor(const tl_weights *file, const char *name) {
    const tl_array *tensor = tl_safetensors_find(&file->contents, name);
    const tl_parameter *spare = tensor || !file->spare ? NULL : find_parameter(file->spare, name);
    if (spare)
        return (tl_array){file->spare->dtype, spare->shape, .data = spare->values};
    return tensor ? (tl_array){tensor->dtype, tensor->shape, .data = tensor->data} : (tl_array){0};
}

/* The axis of a layer's weights that counts its units or filters. */
static int width_axis(const tl_layer *layer) {
    return strcmp(layer->type->name, "deconv") == 0;
}

talus_status tl_model_take_defaults(tl_model *model, tl_weights *file) {
    TL_TRY(tl_weights_rename(file, model, NULL));
    const tl_model *source = file->definition ? file->definition : file->spare;
    if (source && !source->origin.open_axes)
        model->default_input_shape = source->columns[0].shape;
    for (int i = 1; i < model->layer_count; i++) {
        const tl_layer *layer = &model->layers[i];
        char name[TL_MAX_NAME + sizeof ".weight"];
        snprintf(name, sizeof name, "%s.weight", layer->name);
        tl_shape shape = layer->width == TL_AS_MANY_AS_CLASSES ? find_tensor(file, name).shape : TL_SCALAR;
        if (shape.rank > width_axis(layer) && shape.dims[width_axis(layer)] <= TL_MAX_EXTENT)
            model->default_classes = shape.dims[width_axis(layer)];
    }
    if (model->classes == 0)
        model->origin.head = TL_HEAD_BORROWED;
    return TALUS_OK;
}

/* Whether a tensor is that of a head for another number of classes. */
static bool is_other_head(const tl_model *model, const tl_parameter *parameter, const tl_array *tensor) {
    const tl_layer *layer = &model->layers[parameter->layer];
    tl_shape shape = tensor->shape;
    int axis = parameter->is_bias ? 0 : width_axis(layer);
    shape.dims[axis] = parameter->shape.dims[axis];
    return layer->width == TL_AS_MANY_AS_CLASSES && tl_shape_equal(&shape, &parameter->shape) &&
           !tl_shape_equal(&shape, &tensor->shape);
}

/* The first few of some names, for a message. */
typedef struct name_list {
    tl_text text;
    int count;
} name_list;

static void list_name(name_list *list, const char *name) {
    if (list->count++ < NAMES_SHOWN)
        tl_text_printf(&list->text, "%s\"%.200s\"", list->count > 1 ? ", " : "", name);
    else if (list->count == NAMES_SHOWN + 1)
        tl_text_printf(&list->text, " and more");
}

static talus_status report_unmatched(const tl_model *model, const tl_weights *file, const tl_notices *notices) {
    name_list unused = {0}, absent = {0};
    for (int i = 0; i < file->contents.tensor_count; i++) {
        const char *name = file->contents.tensors[i].name;
        if (!find_parameter(model, name) && !(file->is_talus_file && strstr(name, "solver/") == name))
            list_name(&unused, name);
    }
    for (int i = 0; i < model->parameter_count; i++)
        if (!find_tensor(file, model->parameters[i].name).data && !model->parameters[i].start)
            list_name(&absent, model->parameters[i].name);
    talus_status status = TALUS_OK;
    if (absent.count > 0 && absent.count == model->parameter_count)
        status = tl_fail(TALUS_BAD_INPUT,
                         "%s: none of its tensors (%s) is a parameter of %s (%s); give the layers the names that the "
                         "file has",
                         file->path, tl_text_string(&unused.text), model->source, tl_text_string(&absent.text));
    if (status == TALUS_OK && unused.count > 0)
        tl_notify(notices, "%s: nothing in %s matches %d of its tensors: %s", file->path, model->source, unused.count,
                  tl_text_string(&unused.text));
    if (status == TALUS_OK && absent.count > 0)
        tl_notify(notices, "%s: it has nothing for %d of the parameters of %s: %s", file->path, absent.count,
                  model->source, tl_text_string(&absent.text));
    tl_text_release(&unused.text);
    tl_text_release(&absent.text);
    return status;
}

static talus_status take_labelling(tl_model *model, const tl_model *trained, bool keeps_head) {
    for (int i = 0; i < tl_min(model->input_count, trained->input_count); i++)
        if (!model->columns[i].preprocessing.stated)
            TL_TRY(tl_model_set_preprocessing(model, i, trained->columns[i].preprocessing));
    return keeps_head ? tl_model_adopt_class_names(model, trained->class_names, trained->classes) : TALUS_OK;
}

static talus_status check_tensors(const tl_model *model, const tl_weights *file, bool *has_doubles) {
    for (int i = 0; i < model->parameter_count; i++) {
        const tl_parameter *parameter = &model->parameters[i];
        tl_array tensor = find_tensor(file, parameter->name);
        if (tensor.data && !is_other_head(model, parameter, &tensor))
            TL_TRY(tl_check_tensor(model, parameter, file->path, parameter->name, &tensor));
        *has_doubles |= tensor.dtype == TALUS_F64;
    }
    return TALUS_OK;
}

static talus_status take_weights(tl_model *model, const tl_weights *file, const tl_notices *notices) {
    bool has_doubles = false, keeps_head = true;
    TL_TRY(check_tensors(model, file, &has_doubles));
    TL_TRY(report_unmatched(model, file, notices));
    if (has_doubles) /* precision is kept until tl_model_initialise says what the run needs */
        TL_TRY(tl_model_set_dtype(model, TALUS_F64));
    for (int i = 0; i < model->parameter_count; i++) {
        tl_parameter *parameter = &model->parameters[i];
        const tl_layer *layer = &model->layers[parameter->layer];
        tl_array tensor = find_tensor(file, parameter->name);
        bool is_left_out = tensor.data && is_other_head(model, parameter, &tensor);
        keeps_head &= !is_left_out;
        if (is_left_out && !parameter->is_bias)
            tl_notify(notices,
                      "%s: the head \"%s\" is for %lld classes there and %lld here, so it is replaced by a new one",
                      file->path, layer->name, (long long)tensor.shape.dims[width_axis(layer)],
                      (long long)layer->shape.dims[0]);
        else if (tensor.data && !is_left_out)
            TL_TRY(tl_take_tensor(model, parameter, &tensor, &parameter->values));
        if (parameter->start && !parameter->values) { /* a constant that the definition gives */
            TL_TRY(tl_parameter_allocate(model, parameter, &parameter->values));
            TL_TRY(tl_parameter_draw(model, i));
        }
    }
    return file->definition ? take_labelling(model, file->definition, keeps_head) : TALUS_OK;
}

talus_status tl_model_load_weights(tl_model *model, const char *path, const tl_notices *notices) {
    tl_weights file;
    talus_status status = tl_weights_open(path, &file);
    if (status == TALUS_OK)
        status = tl_weights_rename(&file, model, notices);
    if (status == TALUS_OK)
        status = take_weights(model, &file, notices);
    tl_weights_close(&file);
    return status;
}

talus_status tl_model_take_tensors(tl_model *model, const char *path, const tl_safetensors *tensors,
                                   const tl_notices *notices) {
    return take_weights(model, &(tl_weights){.path = path, .contents = *tensors}, notices);
}

talus_status tl_model_load_weights_later(tl_model *model, const char *path) {
    const char **paths =
        tl_arena_grow(&model->arena, model->waiting_weights, (size_t)model->waiting_count, sizeof path);
    TL_TRY(paths ? tl_model_copy_names(model, &path, 1, &paths[model->waiting_count]) : tl_out_of_memory());
    model->waiting_weights = paths;
    model->waiting_count++;
    return TALUS_OK;
}

talus_status tl_model_load_waiting_weights(tl_model *model, const tl_notices *notices) {
    for (int i = 0; i < model->waiting_count; i++)
        TL_TRY(tl_model_load_weights(model, model->waiting_weights[i], notices));
    model->waiting_count = 0;
    return TALUS_OK;
}
