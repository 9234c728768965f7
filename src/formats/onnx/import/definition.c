/* From the list of layers to a model: drops what no output needs, settles the names, and hands over the tensors. */
#include "formats/onnx/import/import.h"

#include "formats/weights.h"

#include <stdio.h>
#include <string.h>

typedef struct definition {
    tl_onnx_import *in;
    json_t *root, *taken; /* the second has the names given so far, each with the last number put after it */
    bool *needed;
    const char **names;
    tl_safetensors tensors;
} definition;

/* ONNX allows any bytes in a name. */
static const char *unique_name(definition *self, const char *wanted) {
    enum { LONGEST = TL_MAX_NAME - 20 };
    char base[LONGEST + 1], name[TL_MAX_NAME + 1];
    snprintf(base, sizeof base, "%s", *wanted ? wanted : "unnamed");
    json_t *as_text = json_string(base);
    for (char *at = base; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7F' || (!as_text && (unsigned char)*at > '\x7F') ||
            (*at == '$' && at == base))
            *at = '_';
    json_decref(as_text);
    snprintf(name, sizeof name, "%s", base);
    json_int_t count = json_integer_value(json_object_get(self->taken, base));
    while (json_object_get(self->taken, name))
        snprintf(name, sizeof name, "%s#%d", base, (int)++count);
    const char *kept = tl_arena_format(&self->in->file->arena, "%s", name);
    if (json_object_set_new(self->taken, base, json_integer(count)) != 0 ||
        json_object_set_new(self->taken, name, json_integer(1)) != 0 || !kept)
        self->in->status = tl_out_of_memory();
    return kept ? kept : "";
}

static void mark_needed(definition *self, const int *outputs, int output_count) {
    const tl_onnx_layer *layers = self->in->layers;
    for (int i = 0; i < output_count; i++)
        self->needed[outputs[i]] = true;
    for (int i = self->in->layer_count - 1; i >= 0; i--) {
        self->needed[i] |= !layers[i].keys;
        for (int input = 0; self->needed[i] && input < layers[i].input_count; input++)
            self->needed[layers[i].inputs[input]] = true;
        self->needed[layers[i].shares] |= self->needed[i];
    }
}

/* Inputs and weights have the first claim to a name, and a node's helpers the last. */
static void name_layers(definition *self) {
    for (int round = 0; round < 3; round++)
        for (int i = 0; i < self->in->layer_count; i++) {
            const tl_onnx_layer *layer = &self->in->layers[i];
            if (!self->needed[i] || round != (layer->keeps_name ? 0 : layer->is_result ? 1 : 2))
                continue;
            char name[TL_MAX_NAME + 1];
            const char *type = round == 2 ? json_string_value(json_object_get(layer->keys, "type")) : NULL;
            snprintf(name, sizeof name, "%.160s%s%s", layer->name, type ? "/" : "", type ? type : "");
            self->names[i] = unique_name(self, name);
        }
}

static bool write_layer(definition *self, int index) {
    const tl_onnx_layer *layer = &self->in->layers[index];
    json_t *name = json_string(self->names[index]);
    if (!layer->keys)
        return json_object_set_new(json_array_get(json_object_get(self->root, "inputs"), (size_t)index), "name",
                                   name) == 0;
    bool written = json_object_set_new(layer->keys, "name", name) == 0;
    if (layer->input_count > 0)
        written &= json_object_set_new(layer->keys, "inputs", json_array()) == 0;
    for (int i = 0; i < layer->input_count; i++)
        written &= json_array_append_new(json_object_get(layer->keys, "inputs"),
                                         json_string(self->names[layer->inputs[i]])) == 0;
    if (layer->shares)
        written &= json_object_set_new(layer->keys, "shares", json_string(self->names[layer->shares])) == 0;
    for (int i = 0; i < layer->tensor_count; i++) {
        const char *tensor =
            tl_arena_format(&self->in->file->arena, "%s.%s", self->names[index], layer->tensors[i].role);
        self->tensors.tensors[self->tensors.tensor_count++] = (tl_named_array){tensor, layer->tensors[i].array};
        written = written && tensor;
    }
    return written && json_array_append(json_object_get(self->root, "layers"), layer->keys) == 0;
}

/* An output's own name becomes an alias, unless its layer has it. */
static bool write_outputs(definition *self, const int *outputs, int count) {
    json_t *list = json_array(), *aliases = json_object();
    bool written = true;
    for (int i = 0; i < count; i++) {
        const char *wanted = tl_onnx_text(self->in->file->model->graph->outputs[i]->name),
                   *name = self->names[outputs[i]];
        written &= json_array_append_new(list, json_string(name)) == 0;
        if (!json_object_get(self->taken, wanted))
            written &= json_object_set_new(aliases, unique_name(self, wanted), json_string(name)) == 0;
    }
    written &= json_object_set_new(self->root, "outputs", list) == 0;
    return json_object_set_new(self->root, "aliases", aliases) == 0 && written;
}

/* For training and evaluation. Its target must not have a layer's name. */
static bool write_loss(definition *self, const tl_shape *output) {
    const char *type = output->dims[0] > 1 ? "cross_entropy" : "binary_cross_entropy";
    return json_object_update_new(self->root, json_pack("{s:b, s:{s:s, s:s}}", "imported", true, "loss", "type", type,
                                                        "target", unique_name(self, "label"))) == 0;
}

/* Folding has used these shapes, so a layer that disagreed would give wrong results. */
static talus_status check_shapes(const definition *self, const tl_model *model) {
    for (int i = 0, next = 0; i < self->in->layer_count; i++) {
        if (!self->needed[i])
            continue;
        int place =
            strcmp(model->layers[next].name, self->names[i]) == 0 ? next : tl_model_layer_named(model, self->names[i]);
        next++;
        if (!tl_shape_equal(&model->layers[place].shape, &self->in->layers[i].shape))
            return tl_fail(TALUS_INTERNAL, "%s: layer \"%s\" is %s, but the file means %s; please report this",
                           model->source, self->names[i], tl_shape_label(&model->layers[place].shape).text,
                           tl_shape_label(&self->in->layers[i].shape).text);
    }
    return TALUS_OK;
}

/* Integers may be constants of the graph, though never weights in a file of them. */
static talus_status widen_integers(definition *self) {
    for (int i = 0; i < self->tensors.tensor_count; i++) {
        tl_array *array = &self->tensors.tensors[i].array, stored = *array;
        if (tl_dtype_is_float(stored.dtype) && (stored.dtype != TALUS_F64 || self->in->has_doubles))
            continue;
        TL_TRY(tl_onnx_allocate(self->in->file, self->in->has_doubles ? TALUS_F64 : TALUS_F32, &stored.shape, array));
        tl_convert(array->data, array->dtype, stored.data, stored.dtype, tl_shape_count(&stored.shape));
    }
    return TALUS_OK;
}

static talus_status write_definition(definition *self, const int *outputs, int output_count) {
    tl_onnx_import *in = self->in;
    self->needed = tl_onnx_scratch(in, in->layer_count, sizeof *self->needed);
    self->names = tl_onnx_scratch(in, in->layer_count, sizeof *self->names);
    self->tensors.tensors =
        tl_onnx_scratch(in, (int64_t)in->layer_count * TL_MAX_LAYER_PARAMETERS, sizeof(tl_named_array));
    if (!self->needed || !self->names || !self->tensors.tensors)
        return in->status;
    mark_needed(self, outputs, output_count);
    name_layers(self);
    bool written = json_object_set_new(self->root, "layers", json_array()) == 0;
    for (int i = 0; i < in->layer_count && written; i++)
        written = !self->needed[i] || write_layer(self, i);
    written = written && write_outputs(self, outputs, output_count) && write_loss(self, &in->layers[outputs[0]].shape);
    TL_TRY(written ? in->status : tl_out_of_memory());
    return widen_integers(self);
}

talus_status tl_onnx_make_model(tl_onnx_import *in, json_t *root, const int *outputs, int output_count,
                                const tl_read_options *options, tl_model **model) {
    definition self = {in, root, .taken = json_object()};
    talus_status status = write_definition(&self, outputs, output_count);
    json_decref(self.taken);
    if (status != TALUS_OK)
        return tl_fail_at(status, "%s", in->file->path);
    TL_TRY(tl_model_from_json(in->file->path, root, options, model));
    TL_TRY(tl_model_resolve(*model, NULL, 0, NULL));
    if (options->override_count == 0)
        TL_TRY(check_shapes(&self, *model));
    return tl_model_take_tensors(*model, in->file->path, &self.tensors, options->notices);
}
