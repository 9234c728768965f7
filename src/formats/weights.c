/* Weights by name, from a .talus or .safetensors file into a model. */
#include "formats/weights.h"

#include "formats/readers.h"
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

typedef struct weights_file {
    const char *path;
    tl_safetensors contents;
    tl_model *definition; /* NULL unless it is a .talus file */
} weights_file;

static talus_status open_weights(weights_file *file) {
    TL_TRY(tl_safetensors_read(file->path, &file->contents));
    if (!tl_is_talus_file(&file->contents))
        return TALUS_OK;
    return tl_read_talus_definition(file->path, &file->contents, NULL, &file->definition);
}

static void close_weights(weights_file *file) {
    tl_model_destroy(file->definition);
    tl_safetensors_release(&file->contents);
}

static void take_defaults(tl_model *model, const weights_file *file) {
    if (file->definition)
        model->default_input_shape = file->definition->columns[0].shape;
    for (int i = 1; i < model->layer_count; i++) {
        char name[TL_MAX_NAME + sizeof ".weight"];
        snprintf(name, sizeof name, "%s.weight", model->layers[i].name);
        bool counts_classes = model->layers[i].width == TL_AS_MANY_AS_CLASSES;
        const tl_array *tensor = counts_classes ? tl_safetensors_find(&file->contents, name) : NULL;
        if (tensor && tensor->shape.rank > 0 && tensor->shape.dims[0] <= TL_MAX_EXTENT)
            model->default_classes = tensor->shape.dims[0];
    }
}

talus_status tl_model_take_defaults(tl_model *model, const char *weights_path) {
    weights_file file = {.path = weights_path};
    talus_status status = open_weights(&file);
    if (status == TALUS_OK)
        take_defaults(model, &file);
    close_weights(&file);
    return status;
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

static bool has_parameter(const tl_model *model, const char *name) {
    for (int i = 0; i < model->parameter_count; i++)
        if (strcmp(model->parameters[i].name, name) == 0)
            return true;
    return false;
}

static talus_status report_unmatched(const tl_model *model, const weights_file *file, const tl_notices *notices) {
    name_list unused = {0}, absent = {0};
    for (int i = 0; i < file->contents.tensor_count; i++) {
        const char *name = file->contents.tensors[i].name;
        if (!has_parameter(model, name) && !(file->definition && strstr(name, "solver/") == name))
            list_name(&unused, name);
    }
    for (int i = 0; i < model->parameter_count; i++)
        if (!tl_safetensors_find(&file->contents, model->parameters[i].name))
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

static talus_status take_labelling(tl_model *model, const weights_file *file) {
    const tl_model *trained = file->definition;
    if (!model->columns[0].preprocessing.stated)
        TL_TRY(tl_model_set_preprocessing(model, 0, trained->columns[0].preprocessing));
    return tl_model_adopt_class_names(model, trained->class_names, trained->classes);
}

static talus_status take_weights(tl_model *model, const weights_file *file, const tl_notices *notices) {
    for (int i = 0; i < model->parameter_count; i++) {
        const tl_parameter *parameter = &model->parameters[i];
        const tl_array *tensor = tl_safetensors_find(&file->contents, parameter->name);
        if (tensor)
            TL_TRY(tl_check_tensor(model, parameter, file->path, parameter->name, tensor));
    }
    TL_TRY(report_unmatched(model, file, notices));
    /* Precision is kept until tl_model_initialise says what the run needs. */
    for (int i = 0; i < file->contents.tensor_count; i++)
        if (file->contents.tensors[i].array.dtype == TALUS_F64)
            TL_TRY(tl_model_set_dtype(model, TALUS_F64));
    for (int i = 0; i < model->parameter_count; i++) {
        tl_parameter *parameter = &model->parameters[i];
        const tl_array *tensor = tl_safetensors_find(&file->contents, parameter->name);
        if (tensor)
            TL_TRY(tl_take_tensor(model, parameter, tensor, &parameter->values));
    }
    return file->definition ? take_labelling(model, file) : TALUS_OK;
}

talus_status tl_model_load_weights(tl_model *model, const char *path, const tl_notices *notices) {
    weights_file file = {.path = path};
    talus_status status = open_weights(&file);
    if (status == TALUS_OK)
        status = take_weights(model, &file, notices);
    close_weights(&file);
    return status;
}

talus_status tl_model_take_tensors(tl_model *model, const char *path, const tl_safetensors *tensors,
                                   const tl_notices *notices) {
    return take_weights(model, &(weights_file){.path = path, .contents = *tensors}, notices);
}
