/* A model as talus JSON, with its blocks written out. */
#include "formats/readers.h"

#include <string.h>

static json_t *write_layer(const tl_model *model, int index) {
    const tl_layer *layer = &model->layers[index];
    tl_layer defaults = tl_default_layer(layer->type);
    json_t *object = json_pack("{s:s, s:s}", "type", layer->type->name, "name", layer->name);
    int previous = index == model->input_count ? 0 : index - 1;
    bool follows = layer->input_count == 1 ? layer->inputs[0] == previous && layer->type->inputs.fewest > 0
                                           : layer->input_count == 0;
    if ((follows ||
         json_object_set_new(object, "inputs", tl_write_texts(layer->input_names, layer->input_count)) == 0) &&
        tl_write_keys(object, tl_common_layer_keys, layer, &defaults) &&
        tl_write_keys(object, layer->type->keys, layer, &defaults))
        return object;
    json_decref(object);
    return NULL;
}

static bool write_inputs(const tl_model *model, json_t *root) {
    tl_model_column defaults = {.preprocessing = tl_default_preprocessing};
    bool written = json_object_set_new(root, "inputs", json_array()) == 0;
    for (int i = 0; written && i < model->input_count; i++) {
        json_t *input = json_object();
        written = json_array_append_new(json_object_get(root, "inputs"), input) == 0 &&
                  tl_write_keys(input, tl_input_keys, &model->columns[i], &defaults);
    }
    return written;
}

static bool write_outputs(const tl_model *model, json_t *root) {
    if (model->output_count == 1)
        return model->outputs[0].layer == model->layer_count - 1 ||
               json_object_set_new(root, "output", json_string(model->outputs[0].name)) == 0;
    bool written = json_object_set_new(root, "outputs", json_array()) == 0;
    for (int i = 0; written && i < model->output_count; i++)
        written = json_array_append_new(json_object_get(root, "outputs"), json_string(model->outputs[i].name)) == 0;
    return written;
}

static bool write_aliases(const tl_model *model, json_t *root) {
    bool written = model->alias_count == 0 || json_object_set_new(root, "aliases", json_object()) == 0;
    for (int i = 0; written && i < model->alias_count; i++)
        written = json_object_set_new(json_object_get(root, "aliases"), model->aliases[i].name,
                                      json_string(model->layers[model->aliases[i].meaning.layer].name)) == 0;
    return written;
}

static bool write_model(const tl_model *model, json_t *root) {
    tl_model defaults = {.columns[0].preprocessing = tl_default_preprocessing, .training = tl_default_training},
             stated = *model;
    if (stated.training.steps > 0)
        stated.training.epochs = 0;
    if (model->resolved) { /* the defaults have done their work */
        stated.default_input_shape = defaults.default_input_shape;
        stated.default_classes = 0;
    }
    bool is_short = model->input_count == 1 && strcmp(model->columns[0].name, "input") == 0;
    if (!is_short)
        stated.columns[0] = defaults.columns[0];
    bool written = (is_short || write_inputs(model, root)) && tl_write_keys(root, tl_model_keys, &stated, &defaults);
    if (model->classes > 0) {
        json_t *classes =
            model->class_names ? tl_write_texts(model->class_names, model->classes) : json_integer(model->classes);
        written &= json_object_set_new(root, "classes", classes) == 0;
    }
    written &= json_object_set_new(root, "layers", json_array()) == 0;
    for (int i = model->input_count; written && i < model->layer_count; i++)
        written = json_array_append_new(json_object_get(root, "layers"), write_layer(model, i)) == 0;
    return written && write_aliases(model, root) && write_outputs(model, root) && tl_write_measures(model, root);
}

talus_status tl_model_to_json(const tl_model *model, json_t **root) {
    *root = json_object();
    if (write_model(model, *root))
        return TALUS_OK;
    json_decref(*root);
    *root = NULL;
    return tl_fail(TALUS_BAD_INPUT, "%s: JSON cannot hold the model; its names must be UTF-8 and its settings finite",
                   model->source);
}

talus_status tl_model_write_json(const tl_model *model, tl_text *text) {
    json_t *root = NULL;
    TL_TRY(tl_model_to_json(model, &root));
    talus_status status = tl_json_print(root, text);
    json_decref(root);
    return status;
}
