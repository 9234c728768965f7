#include "formats/mocha_names.h"

#include <string.h>

static const char separator[] = "___";

static tl_shape trimmed(const tl_shape *shape) {
    tl_shape rest = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (rest.rank > 0 || shape->dims[axis] != 1)
            rest.dims[rest.rank++] = shape->dims[axis];
    while (rest.rank > 0 && rest.dims[rest.rank - 1] == 1)
        rest.rank--;
    return rest;
}

static void take_shape(const tl_model *model, tl_named_array *tensor) {
    tl_shape stored = trimmed(&tensor->array.shape);
    for (int i = 0; i < model->parameter_count; i++) {
        tl_shape wanted = trimmed(&model->parameters[i].shape);
        if (strcmp(model->parameters[i].name, tensor->name) == 0 && tl_shape_equal(&stored, &wanted))
            tensor->array.shape = model->parameters[i].shape;
    }
}

talus_status tl_from_mocha_names(const tl_model *model, tl_safetensors *file) {
    for (int i = 0; i < file->tensor_count; i++) {
        tl_named_array *tensor = &file->tensors[i];
        const char *split = NULL;
        for (const char *at = strstr(tensor->name, separator); at; at = strstr(at + 1, separator))
            split = at;
        if (!split)
            continue;
        const char *role = split + strlen(separator);
        tensor->name = tl_arena_format(&file->arena, "%.*s.%s", (int)(split - tensor->name), tensor->name,
                                       strcmp(role, "filter") == 0 ? "weight" : role);
        if (!tensor->name)
            return tl_out_of_memory();
        take_shape(model, tensor);
    }
    return TALUS_OK;
}

talus_status tl_to_mocha_names(const tl_model *model, tl_safetensors *file) {
    file->tensors = tl_arena_alloc(&file->arena, (size_t)model->parameter_count + 1, sizeof *file->tensors);
    for (int i = 0; file->tensors && i < model->parameter_count; i++) {
        const tl_parameter *parameter = &model->parameters[i];
        const tl_layer *layer = &model->layers[parameter->layer];
        const char *role = strrchr(parameter->name, '.') + 1;
        if (strchr(layer->name, '/'))
            return tl_fail(TALUS_BAD_INPUT, "%s: layer \"%s\": HDF5 takes a slash for a folder; export to .safetensors",
                           model->source, layer->name);
        bool is_filter = layer->sliding.rank > 0 && strcmp(role, "weight") == 0;
        const char *name = tl_arena_format(&file->arena, "%s%s%s", layer->name, separator, is_filter ? "filter" : role);
        if (!name)
            return tl_out_of_memory();
        file->tensors[file->tensor_count++] =
            (tl_named_array){name, {model->dtype, parameter->shape, .data = parameter->values}};
    }
    return file->tensors ? TALUS_OK : tl_out_of_memory();
}
