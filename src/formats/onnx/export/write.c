/* The graph as a whole: inputs with their preprocessing, the layers that the outputs need, and the file. */
#include "formats/onnx/export/export.h"

#include "formats/metadata.h"
#include "formats/onnx/onnx.h"
#include "model/losses/losses.h"

#include <string.h>

enum { FORMAT_VERSION = 8, OPSET = 17 };

static void *new_message(tl_onnx_export *out, const ProtobufCMessageDescriptor *kind) {
    void *message = tl_export_allocate(out, 1, kind->sizeof_message);
    if (message)
        protobuf_c_message_init(kind, message);
    return message;
}

static TlPb__Port *new_port(tl_onnx_export *out, const char *name, const tl_shape *item) {
    TlPb__Port *port = new_message(out, &tl_pb__port__descriptor);
    TlPb__Type *type = new_message(out, &tl_pb__type__descriptor);
    TlPb__TensorType *tensor = new_message(out, &tl_pb__tensor_type__descriptor);
    TlPb__Shape *shape = new_message(out, &tl_pb__shape__descriptor);
    for (int axis = -1; axis < item->rank; axis++) {
        TlPb__Extent *extent = new_message(out, &tl_pb__extent__descriptor);
        if (!port || !type || !tensor || !shape || !extent)
            return NULL;
        *extent = (TlPb__Extent){extent->base, axis >= 0, axis >= 0 ? item->dims[axis] : 0, axis >= 0 ? NULL : "batch"};
        tl_export_append(out, &shape->extents, &shape->n_extents, extent);
    }
    if (!port || !type || !tensor)
        return NULL;
    *tensor = (TlPb__TensorType){tensor->base, true, TL_ONNX_FLOAT, shape};
    type->tensor = tensor;
    *port = (TlPb__Port){port->base, (char *)name, type};
    return port;
}

static const char *preprocess(tl_onnx_export *out, const char *x, int input) {
    const tl_model_column *column = &out->model->columns[input];
    if (tl_mean_image(out->model, input))
        x = TL_NODE(out, "Sub", x, tl_export_parameter(out, tl_mean_image(out->model, input)));
    tl_shape shape = {column->shape.rank, {tl_preprocessing_channels(&column->preprocessing), 1, 1, 1}};
    if (shape.dims[0] == 1) {
        tl_affine affine = tl_preprocessing_affine(&column->preprocessing, 0);
        return tl_export_affine(out, x, affine.factor, -affine.offset);
    }
    float *factors = NULL, *offsets = NULL;
    x = TL_NODE(out, "Mul", x, tl_export_table(out, shape, &factors));
    x = TL_NODE(out, "Sub", x, tl_export_table(out, shape, &offsets));
    for (int64_t channel = 0; factors && offsets && channel < shape.dims[0]; channel++) {
        tl_affine affine = tl_preprocessing_affine(&column->preprocessing, channel);
        factors[channel] = (float)affine.factor;
        offsets[channel] = (float)affine.offset;
    }
    return x;
}

static const char *write_input(tl_onnx_export *out, int input) {
    out->items = tl_export_name(out, out->layer->name);
    tl_export_append(out, &out->graph.inputs, &out->graph.n_inputs, new_port(out, out->items, &out->layer->shape));
    return preprocess(out, out->items, input);
}

static const char *write_by_type(tl_onnx_export *out) {
    static const tl_onnx_writer *const families[] = {tl_export_elementwise, tl_export_products, tl_export_poolings,
                                                     tl_export_normalisations, tl_export_moves};
    const tl_layer_type *type = out->layer->type;
    for (int i = 0; i < TL_LENGTH(families); i++)
        for (const tl_onnx_writer *writer = families[i]; writer->type; writer++)
            if (strcmp(writer->type, type->name) == 0)
                return writer->write(out, writer->operation);
    return type->lower ? tl_export_refuse(out, type->name) : tl_export_input(out, 0);
}

static const char *write_layer(tl_onnx_export *out, int index) {
    if (!tl_in_phase(out->layer->phase, false))
        return tl_passes_on(out->model, index, false)
                   ? tl_export_input(out, 0)
                   : tl_export_refuse(out, "a layer of training alone that changes the shape");
    size_t nodes_before = out->graph.n_nodes;
    const char *x = tl_export_activation(out, write_by_type(out));
    return out->graph.n_nodes > nodes_before ? tl_export_rename(out, x, out->layer->name) : x;
}

static bool is_port(const TlPb__Port *const *ports, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(ports[i]->name, name) == 0)
            return true;
    return false;
}

/* An imported model knows its output by an alias. */
static const char *output_name(const tl_model *model, int layer) {
    for (int i = 0; i < model->alias_count; i++)
        if (model->aliases[i].meaning.layer == layer)
            return model->aliases[i].name;
    return model->layers[layer].name;
}

static void write_output(tl_onnx_export *out, int index, tl_text *advice) {
    const tl_layer *layer = out->layer = &out->model->layers[index];
    const char *x = tl_export_result(out, index), *name = output_name(out->model, index);
    tl_squashing added = tl_added_squashing(out->model, index);
    if (added != TL_UNSQUASHED) {
        x = TL_NODE(out, added == TL_BY_SOFTMAX ? "Softmax" : "Sigmoid", x);
        name = "probabilities";
    }
    if (added == TL_BY_SOFTMAX)
        tl_export_set_integer(out, "axis", 1);
    tl_shape item = layer->rows > 1 ? tl_batched(layer->rows, &layer->shape) : layer->shape;
    x = layer->rows > 1 ? tl_export_reshape(out, x, item) : x;
    if (out->status != TALUS_OK)
        return;
    if (strcmp(x, name) != 0 || is_port((const TlPb__Port **)out->graph.outputs, out->graph.n_outputs, x) ||
        is_port((const TlPb__Port **)out->graph.inputs, out->graph.n_inputs, x))
        x = tl_export_rename(out, x == out->results[index] ? TL_NODE(out, "Identity", x) : x, name);
    tl_export_append(out, &out->graph.outputs, &out->graph.n_outputs, new_port(out, x, &item));
    tl_text_printf(advice, "Output \"%s\" is Nx%s.\n", x, tl_shape_label(&item).text);
}

static void write_graph(tl_onnx_export *out, tl_text *advice) {
    const tl_model *model = out->model;
    bool *needed = tl_export_allocate(out, (size_t)model->layer_count, sizeof *needed);
    out->results = tl_export_allocate(out, (size_t)model->layer_count, sizeof *out->results);
    out->parameters = tl_export_allocate(out, (size_t)model->parameter_count, sizeof *out->parameters);
    if (!needed || !out->results || !out->parameters)
        return;
    for (int i = 0; i < model->output_count; i++)
        needed[model->outputs[i].layer] = true;
    tl_mark_needed(model, false, needed);
    needed[0] |= !memchr(needed, true, (size_t)model->input_count); /* some input must give the size of the batch */
    for (int i = 0; i < model->layer_count && out->status == TALUS_OK; i++) {
        out->layer = &model->layers[i];
        if (needed[i])
            out->results[i] = i < model->input_count ? write_input(out, i) : write_layer(out, i);
    }
    for (int i = 0; i < model->output_count && out->status == TALUS_OK; i++)
        write_output(out, model->outputs[i].layer, advice);
}

static talus_status write_file(tl_onnx_export *out, const char *path) {
    tl_metadata entries[TL_MOST_METADATA];
    TlPb__Pair pairs[TL_MOST_METADATA], *listed[TL_MOST_METADATA];
    int count = 0;
    TL_TRY(tl_export_metadata(out->model, true, &out->arena, entries, &count));
    for (int i = 0; i < count; i++) {
        pairs[i] = (TlPb__Pair){PROTOBUF_C_MESSAGE_INIT(&tl_pb__pair__descriptor), (char *)entries[i].key,
                                (char *)entries[i].value};
        listed[i] = &pairs[i];
    }
    TlPb__Opset opset = {PROTOBUF_C_MESSAGE_INIT(&tl_pb__opset__descriptor), .domain = "", .has_version = true,
                         .version = OPSET};
    TlPb__Model file = {PROTOBUF_C_MESSAGE_INIT(&tl_pb__model__descriptor),
                        .has_format_version = true,
                        .format_version = FORMAT_VERSION,
                        .producer = "talus",
                        .producer_version = (char *)talus_version(),
                        .graph = &out->graph,
                        .n_opsets = 1,
                        .opsets = (TlPb__Opset *[]){&opset},
                        .n_metadata = (size_t)count,
                        .metadata = listed};
    size_t size = tl_pb__model__get_packed_size(&file);
    if (size > TL_MAX_ONNX_BYTES)
        return tl_fail(TALUS_BAD_INPUT, "%s: the model needs %s, and one ONNX file holds 2 GiB; export to .safetensors",
                       path, tl_bytes_label((double)size).text);
    uint8_t *bytes = tl_export_allocate(out, size, 1);
    TL_TRY(out->status);
    tl_pb__model__pack(&file, bytes);
    return tl_file_write(path, &(tl_bytes){bytes, size}, 1);
}

talus_status tl_write_onnx(const tl_model *model, const char *path, tl_text *advice) {
    tl_onnx_export out = {.model = model, .graph = TL_PB__GRAPH__INIT, .names = json_object()};
    out.graph.name = "talus";
    tl_export_advice(model, true, advice);
    write_graph(&out, advice);
    talus_status status = out.status == TALUS_OK ? write_file(&out, path) : out.status;
    json_decref(out.names);
    tl_arena_release(&out.arena);
    return status;
}
