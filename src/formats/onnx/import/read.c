/* Reading a file: its initialisers and metadata, and each way to take its batch axis until one works. */
#include "formats/onnx/import/import.h"

#include "formats/json_text.h"
#include "formats/metadata.h"
#include "formats/onnx/onnx.h"

#include <stdio.h>
#include <string.h>

enum { MOST_INPUTS = TL_MAX_COLUMNS - 1 }; /* the loss takes a column */

typedef struct reader {
    tl_onnx_file file;
    const tl_read_options *options;
    json_t *uses;
    const TlPb__Port *inputs[MOST_INPUTS];
    int input_count;
    bool needs_batch; /* as the last reading found */
} reader;

/* Old files list their initialisers among the inputs. */
static talus_status list_inputs(reader *self) {
    const TlPb__Graph *graph = self->file.model->graph;
    json_t *stored = json_object();
    bool listed = stored;
    for (size_t i = 0; i < graph->n_initialisers; i++)
        listed &= json_object_set_new_nocheck(stored, tl_onnx_text(graph->initialisers[i]->name), json_true()) == 0;
    size_t count = 0;
    for (size_t i = 0; i < graph->n_inputs; i++)
        if (!json_object_get(stored, tl_onnx_text(graph->inputs[i]->name)) && count++ < MOST_INPUTS)
            self->inputs[self->input_count++] = graph->inputs[i];
    json_decref(stored);
    TL_TRY(listed ? TALUS_OK : tl_out_of_memory());
    if (count == 0 || count > MOST_INPUTS || graph->n_outputs == 0 || graph->n_outputs > TL_MAX_LAYERS)
        return tl_fail(
            TALUS_BAD_INPUT,
            "its graph has %zu inputs and %zu outputs, and talus takes 1 to %d and 1 to %d; export it with its weights",
            count, graph->n_outputs, MOST_INPUTS, TL_MAX_LAYERS);
    return TALUS_OK;
}

static talus_status define_initialisers(const reader *self, tl_onnx_import *in) {
    const TlPb__Graph *graph = self->file.model->graph;
    for (size_t i = 0; i < graph->n_initialisers && in->status == TALUS_OK; i++) {
        const char *name = tl_onnx_text(graph->initialisers[i]->name);
        if (!json_object_get(self->uses, name))
            continue;
        tl_array array;
        talus_status status = tl_onnx_read_tensor(in->file, graph->initialisers[i], &array);
        if (status != TALUS_OK)
            return tl_fail_at(status, "tensor \"%.200s\"", name);
        tl_onnx_value value = tl_onnx_wrap(&array);
        value.stored_name = name;
        tl_onnx_define(in, name, value);
    }
    return in->status;
}

/* NULL if it is absent or not JSON: other programs may use the same key. */
static json_t *read_metadata(const reader *self, const char *key) {
    const char *text = tl_onnx_find_pair(self->file.model->metadata, self->file.model->n_metadata, key);
    json_t *value = NULL;
    return text && tl_json_parse(text, strlen(text), false, &value) == TALUS_OK ? value : NULL;
}

static talus_status define_inputs(const reader *self, tl_onnx_import *in, tl_onnx_reading reading, json_t *root) {
    bool is_own = strcmp(tl_onnx_text(self->file.model->producer), "talus") == 0;
    json_t *preprocessing = is_own ? read_metadata(self, TL_PREPROCESSING_KEY) : NULL;
    for (int i = 0; i < self->input_count && in->status == TALUS_OK; i++) {
        json_t *input = tl_onnx_define_input(in, self->inputs[i], self->inputs[0], reading, self->options->input_shape);
        json_t *stated = json_object_get(preprocessing, tl_onnx_text(self->inputs[i]->name));
        if (stated)
            json_object_set(input, "preprocessing", stated);
        if (in->status == TALUS_OK && json_array_append_new(json_object_get(root, "inputs"), input) != 0)
            in->status = tl_out_of_memory();
        else if (in->status != TALUS_OK)
            json_decref(input);
    }
    json_decref(preprocessing);
    return in->status;
}

static void name_classes(const reader *self, const tl_shape *output, json_t *root) {
    json_t *names = read_metadata(self, TL_CLASSES_KEY);
    bool fits = (int64_t)json_array_size(names) == output->dims[0];
    for (size_t i = 0; i < json_array_size(names); i++)
        fits = fits && json_is_string(json_array_get(names, i));
    if (fits)
        json_object_set(root, "classes", names);
    json_decref(names);
}

static bool has_items_first(const tl_onnx_value *x) {
    return x->batch_axis == 0 && x->shape.dims[0] == 1;
}

static talus_status find_outputs(tl_onnx_import *in, tl_onnx_reading reading, int *layers) {
    const TlPb__Graph *graph = in->file->model->graph;
    for (size_t i = 0; i < graph->n_outputs; i++) {
        const char *name = tl_onnx_text(graph->outputs[i]->name);
        const tl_onnx_value *found = tl_onnx_find(in, name);
        tl_onnx_value x = found ? *found : tl_onnx_invalid(in, "no node gives it");
        bool is_guess = reading.axis != TL_ONNX_NO_AXIS && reading.batch != TL_ONNX_BATCH;
        if (is_guess && (reading.axis == 0 ? !has_items_first(&x) : x.batch_axis == TL_ONNX_NO_AXIS))
            tl_onnx_mixes_items(in);
        layers[i] = tl_onnx_view(in, x, tl_onnx_item_shape(&x));
        if (in->status == TALUS_OK && !in->layers[layers[i]].keys)
            layers[i] =
                tl_onnx_add_layer(in, json_pack("{s:s}", "type", "identity"), &layers[i], 1, tl_onnx_item_shape(&x));
        if (in->status != TALUS_OK)
            return tl_fail_at(in->status, "output \"%.200s\"", name);
        if (!*in->layers[layers[i]].name) {
            in->layers[layers[i]].name = name;
            in->layers[layers[i]].keeps_name = true;
        }
    }
    return TALUS_OK;
}

static talus_status translate(const reader *self, tl_onnx_import *in, tl_onnx_reading reading, json_t *root,
                              int *outputs) {
    TL_TRY(root && outputs && in->places ? TALUS_OK : tl_out_of_memory());
    TL_TRY(define_initialisers(self, in));
    TL_TRY(define_inputs(self, in, reading, root));
    TL_TRY(tl_onnx_walk(in, self->uses));
    TL_TRY(find_outputs(in, reading, outputs));
    name_classes(self, &in->layers[outputs[0]].shape, root);
    return TALUS_OK;
}

static void announce(const reader *self, const tl_onnx_import *in, tl_onnx_reading reading) {
    const tl_notices *notices = self->options->notices;
    const char *path = self->file.path;
    const tl_onnx_value *first = tl_onnx_find(in, tl_onnx_text(self->inputs[0]->name));
    const tl_onnx_value *result = tl_onnx_find(in, tl_onnx_text(self->file.model->graph->outputs[0]->name));
    if (reading.axis > 0)
        tl_notify(notices, "%s: axis %d of its input is the batch; talus takes and gives arrays with the items first",
                  path, reading.axis);
    else if (reading.axis == 0 && !has_items_first(result))
        tl_notify(notices, "%s: the first axis of its output is not the batch; talus gives the items first", path);
    else if (reading.axis == TL_ONNX_NO_AXIS && tl_onnx_dropped_axis(first) == TL_ONNX_NO_AXIS)
        tl_notify(notices, "%s: its input has no batch axis, so each item is a whole %s", path,
                  tl_shape_label(&first->shape).text);
}

static talus_status note_origin(tl_model *model, unsigned open_axes, const tl_read_options *options) {
    const char **overrides = tl_arena_alloc(&model->arena, (size_t)options->override_count + 1, sizeof *overrides);
    model->origin.head = TL_HEAD_BORROWED;
    model->origin.open_axes = open_axes;
    model->origin.guesses_loss = true;
    for (int i = 0; i < options->override_count; i++)
        model->origin.guesses_loss &= strncmp(options->overrides[i], "loss", strlen("loss")) != 0;
    model->origin.overrides = (tl_texts){options->override_count, overrides};
    return overrides ? tl_model_copy_names(model, options->overrides, options->override_count, overrides)
                     : tl_out_of_memory();
}

static talus_status read_as(reader *self, tl_onnx_reading reading, tl_model **model) {
    int count = (int)self->file.model->graph->n_outputs,
        *outputs = tl_arena_alloc(&self->file.arena, (size_t)count, sizeof *outputs);
    tl_onnx_import in = {.file = &self->file, .batch = reading.batch, .places = json_object()};
    json_t *root = json_pack("{s:[]}", "inputs");
    talus_status status = translate(self, &in, reading, root, outputs);
    if (status == TALUS_OK)
        status = tl_onnx_make_model(&in, root, outputs, count, self->options, model);
    else
        tl_prefix_message("%s", self->file.path);
    if (status == TALUS_OK)
        status = note_origin(*model, in.open_axes, self->options);
    if (status == TALUS_OK) {
        announce(self, &in, reading);
    } else {
        tl_model_destroy(*model);
        *model = NULL;
        if (in.open_axes)
            tl_set_message("%s (its input has open axes, taken as %s; --input-shape gives another shape)",
                           talus_error(), in.layer_count > 0 ? tl_shape_label(&in.layers[0].shape).text : "usual");
    }
    for (int i = 0; i < in.layer_count; i++)
        json_decref(in.layers[i].keys);
    self->needs_batch = in.needs_batch;
    json_decref(in.places);
    json_decref(root);
    return status;
}

/* The failure that is told is that of the graph as a whole, unless that only lacked a batch axis. */
static talus_status read_any_way(reader *self, tl_model **model) {
    tl_onnx_reading readings[TL_ONNX_MOST_READINGS];
    int count = tl_onnx_list_readings(self->inputs[0], readings);
    char message[TL_MESSAGE_SIZE] = "";
    for (int i = 0; i < count; i++) {
        talus_status status = read_as(self, readings[i], model);
        if (status != TALUS_BAD_INPUT)
            return status;
        if (i == 0 || (readings[i].axis == TL_ONNX_NO_AXIS && !self->needs_batch))
            snprintf(message, sizeof message, "%s", talus_error());
    }
    return tl_fail(TALUS_BAD_INPUT, "%s", message);
}

static talus_status open_file(reader *self, const char *path, tl_bytes bytes) {
    TL_TRY(tl_onnx_unpack(path, bytes, &self->file));
    self->file.has_no_folder = self->options->has_no_file;
    TL_TRY(self->uses ? tl_onnx_check_operations(self->file.model->graph, self->uses) : tl_out_of_memory());
    return list_inputs(self);
}

/* Inputs of another size will have the model read again. */
static talus_status keep_bytes(tl_bytes bytes, tl_model **model) {
    (*model)->origin.bytes = tl_arena_copy(&(*model)->arena, bytes.data, bytes.size);
    (*model)->origin.byte_count = bytes.size;
    if ((*model)->origin.bytes)
        return TALUS_OK;
    tl_model_destroy(*model);
    *model = NULL;
    return tl_out_of_memory();
}

talus_status tl_read_onnx(const char *path, tl_bytes bytes, const tl_read_options *options, tl_model **model) {
    *model = NULL;
    reader self = {.options = options ? options : &(tl_read_options){0}, .uses = json_object()};
    talus_status status = open_file(&self, path, bytes);
    status = status == TALUS_OK ? read_any_way(&self, model) : tl_fail_at(status, "%s", path);
    if (status == TALUS_OK && self.options->has_no_file && (*model)->origin.open_axes)
        status = keep_bytes(bytes, model);
    json_decref(self.uses);
    tl_onnx_release(&self.file);
    return status;
}
