/* Nodes, attributes and initialisers. */
#include "formats/onnx/export/export.h"

#include <stdio.h>
#include <string.h>

enum { NUMBER = 1, INTEGER = 2, TEXT = 3, INTEGERS = 7 }; /* kinds of attribute */

static void *kept(tl_onnx_export *out, void *memory) {
    if (!memory && out->status == TALUS_OK)
        out->status = tl_out_of_memory();
    return out->status == TALUS_OK ? memory : NULL;
}

void *tl_export_allocate(tl_onnx_export *out, size_t count, size_t size) {
    return kept(out, tl_arena_alloc(&out->arena, count + 1, size));
}

void tl_export_append(tl_onnx_export *out, void *list, size_t *count, void *item) {
    void **items;
    memcpy(&items, list, sizeof items);
    items = kept(out, tl_arena_grow(&out->arena, items, *count, sizeof item));
    if (!items)
        return;
    items[(*count)++] = item;
    memcpy(list, &items, sizeof items);
}

char *tl_export_name(tl_onnx_export *out, const char *wanted) {
    char *name = kept(out, tl_arena_format(&out->arena, "%s", wanted));
    for (size_t number = json_object_size(out->names); name && json_object_get(out->names, name); number++)
        name = kept(out, tl_arena_format(&out->arena, "%s_%zu", wanted, number));
    if (name && json_object_set_new_nocheck(out->names, name, json_true()) != 0)
        kept(out, NULL);
    return name ? name : "";
}

static char *helper_name(tl_onnx_export *out, const char *kind) {
    char name[2 * TL_MAX_NAME];
    snprintf(name, sizeof name, "%s/%s", out->layer->name, kind);
    return tl_export_name(out, name);
}

const char *tl_export_refuse(tl_onnx_export *out, const char *what) {
    if (out->status == TALUS_OK)
        out->status = tl_fail(TALUS_BAD_INPUT,
                              "%s: layer \"%s\": ONNX cannot express %s; change the layer, or export to .safetensors",
                              out->model->source, out->layer->name, what);
    return "";
}

const char *tl_export_node(tl_onnx_export *out, const char *operation, const char *const *inputs) {
    TlPb__Node *node = tl_export_allocate(out, 1, sizeof *node);
    if (!node)
        return "";
    tl_pb__node__init(node);
    node->operation = (char *)operation;
    node->name = helper_name(out, operation);
    for (; *inputs; inputs++)
        tl_export_append(out, &node->inputs, &node->n_inputs, (char *)*inputs);
    tl_export_append(out, &node->outputs, &node->n_outputs, node->name);
    tl_export_append(out, &out->graph.nodes, &out->graph.n_nodes, node);
    return node->name;
}

static TlPb__Node *newest(const tl_onnx_export *out) {
    return out->status == TALUS_OK && out->graph.n_nodes > 0 ? out->graph.nodes[out->graph.n_nodes - 1] : NULL;
}

const char *tl_export_rename(tl_onnx_export *out, const char *tensor, const char *name) {
    if (!newest(out) || newest(out)->name != tensor || newest(out)->outputs[0] != tensor)
        TL_NODE(out, "Identity", tensor);
    char *unique = tl_export_name(out, name);
    if (newest(out))
        newest(out)->outputs[0] = unique;
    return unique;
}

static void set(tl_onnx_export *out, const char *name, int kind, TlPb__Attribute value) {
    value.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&tl_pb__attribute__descriptor);
    value.name = (char *)name;
    value.has_kind = true;
    value.kind = kind;
    TlPb__Node *node = newest(out);
    if (node)
        tl_export_append(out, &node->attributes, &node->n_attributes,
                         kept(out, tl_arena_copy(&out->arena, &value, sizeof value)));
}

void tl_export_set_integer(tl_onnx_export *out, const char *name, int64_t value) {
    set(out, name, INTEGER, (TlPb__Attribute){.has_integer = true, .integer = value});
}

void tl_export_set_integers(tl_onnx_export *out, const char *name, const int64_t *values, int count) {
    int64_t *copy = kept(out, tl_arena_copy(&out->arena, values, (size_t)count * sizeof *values));
    set(out, name, INTEGERS, (TlPb__Attribute){.n_integers = (size_t)count, .integers = copy});
}

void tl_export_set_number(tl_onnx_export *out, const char *name, double value) {
    set(out, name, NUMBER, (TlPb__Attribute){.has_number = true, .number = (float)value});
}

void tl_export_set_word(tl_onnx_export *out, const char *name, const char *word) {
    set(out, name, TEXT, (TlPb__Attribute){.text = (char *)word});
}

const char *tl_export_tensor(tl_onnx_export *out, const char *name, const tl_array *array) {
    tl_array stored = *array;
    int64_t count = tl_shape_count(&array->shape);
    if (array->dtype != TALUS_F32 && array->dtype != TALUS_I64) {
        stored = (tl_array){TALUS_F32, array->shape, .data = tl_export_allocate(out, (size_t)count, sizeof(float))};
        if (stored.data)
            tl_convert(stored.data, TALUS_F32, array->data, array->dtype, count);
    }
    TlPb__Tensor *tensor = tl_export_allocate(out, 1, sizeof *tensor);
    if (!tensor)
        return "";
    tl_pb__tensor__init(tensor);
    tensor->name = name ? tl_export_name(out, name) : helper_name(out, "constant");
    tensor->n_dims = (size_t)stored.shape.rank;
    tensor->dims = kept(out, tl_arena_copy(&out->arena, stored.shape.dims, sizeof stored.shape.dims));
    tensor->has_type = tensor->has_raw = true;
    tensor->type = stored.dtype == TALUS_I64 ? TL_ONNX_INT64 : TL_ONNX_FLOAT;
    tensor->raw = (ProtobufCBinaryData){tl_array_bytes(&stored), stored.data};
    tl_export_append(out, &out->graph.initialisers, &out->graph.n_initialisers, tensor);
    return tensor->name;
}

const char *tl_export_number(tl_onnx_export *out, double number) {
    return tl_export_tensor(out, NULL, &(tl_array){TALUS_F64, TL_SCALAR, .data = &number});
}

const char *tl_export_integers(tl_onnx_export *out, const int64_t *values, int count) {
    void *copy = kept(out, tl_arena_copy(&out->arena, values, (size_t)count * sizeof *values));
    return tl_export_tensor(out, NULL, &(tl_array){TALUS_I64, TL_SHAPE(count), .data = copy});
}

const char *tl_export_table(tl_onnx_export *out, tl_shape shape, float **elements) {
    *elements = tl_export_allocate(out, (size_t)tl_shape_count(&shape), sizeof **elements);
    return tl_export_tensor(out, NULL, &(tl_array){TALUS_F32, shape, .data = *elements});
}
