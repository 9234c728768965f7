/* The settings, inputs and parameters of the layer at hand, and nodes that many layers need. */
#include "formats/onnx/export/export.h"

#include "model/lowering.h"

#include <string.h>

static const tl_key *find_key(const tl_layer *layer, const char *name) {
    const tl_key *key = layer->type->keys;
    while (key[1].name && strcmp(key->name, name) != 0)
        key++;
    return key;
}

const void *tl_export_setting(const tl_layer *layer, const char *key) {
    return (const char *)layer + find_key(layer, key)->offset;
}

const char *tl_export_choice(const tl_onnx_export *out, const char *key) {
    return find_key(out->layer, key)->choices[TL_SETTING(int, out, key)];
}

bool tl_export_chooses(const tl_onnx_export *out, const char *key, const char *choice) {
    return strcmp(tl_export_choice(out, key), choice) == 0;
}

const tl_shape *tl_export_input_shape(const tl_onnx_export *out, int input) {
    return &out->model->layers[out->layer->inputs[input]].shape;
}

const char *tl_export_result(tl_onnx_export *out, int layer) {
    const tl_layer *source = &out->model->layers[layer];
    if (strcmp(source->type->name, "constant") != 0)
        return out->results[layer];
    return TL_NODE(out, "Expand", out->results[layer], tl_export_batch_shape(out, out->items, source->shape));
}

const char *tl_export_input(tl_onnx_export *out, int input) {
    return tl_export_result(out, out->layer->inputs[input]);
}

/* A layer's list of parameters has zeros where it has none, so the owner's name must match too. */
const tl_parameter *tl_export_find(const tl_onnx_export *out, const char *role) {
    const tl_model *model = out->model;
    const tl_layer *owner = out->layer;
    while (owner->shares)
        owner = &model->layers[tl_model_layer_named(model, owner->shares)];
    for (int i = 0; i < TL_MAX_LAYER_PARAMETERS && model->parameter_count > 0; i++) {
        const tl_parameter *parameter = &model->parameters[out->layer->parameters[i]];
        if (&model->layers[parameter->layer] == owner && strcmp(strrchr(parameter->name, '.') + 1, role) == 0)
            return parameter;
    }
    return NULL;
}

const char *tl_export_parameter(tl_onnx_export *out, const tl_parameter *parameter) {
    if (!parameter)
        return NULL;
    const char **stored = &out->parameters[parameter - out->model->parameters];
    if (!*stored)
        *stored = tl_export_tensor(out, parameter->name,
                                   &(tl_array){out->model->dtype, parameter->shape, .data = parameter->values});
    return *stored;
}

const char *tl_export_aligned(tl_onnx_export *out, const tl_parameter *parameter, int rank) {
    tl_shape shape = parameter->shape;
    while (shape.rank < rank)
        shape.dims[shape.rank++] = 1;
    return tl_export_reshape(out, tl_export_parameter(out, parameter), shape);
}

const char *tl_export_affine(tl_onnx_export *out, const char *x, double scale, double shift) {
    x = scale == 1 ? x : TL_NODE(out, "Mul", x, tl_export_number(out, scale));
    return shift == 0 ? x : TL_NODE(out, "Add", x, tl_export_number(out, shift));
}

const char *tl_export_reshape(tl_onnx_export *out, const char *x, tl_shape item) {
    tl_shape whole = tl_batched(-1, &item);
    return TL_NODE(out, "Reshape", x, tl_export_integers(out, whole.dims, whole.rank));
}

const char *tl_export_move(tl_onnx_export *out, const char *x, int rank, int from, int to) {
    if (from == to)
        return x;
    int64_t order[TL_MAX_RANK] = {0};
    for (int axis = 0, next = 0; axis < rank; axis++) {
        next += axis != to && next == from;
        order[axis] = axis == to ? from : next++;
    }
    x = TL_NODE(out, "Transpose", x);
    tl_export_set_integers(out, "perm", order, rank);
    return x;
}

const char *tl_export_cast(tl_onnx_export *out, const char *x, int type) {
    x = TL_NODE(out, "Cast", x);
    tl_export_set_integer(out, "to", type);
    return x;
}

const char *tl_export_batch_shape(tl_onnx_export *out, const char *x, tl_shape item) {
    x = TL_NODE(out, "Shape", x);
    tl_export_set_integer(out, "end", 1);
    x = TL_NODE(out, "Concat", x, tl_export_integers(out, item.dims, item.rank));
    tl_export_set_integer(out, "axis", 0);
    return x;
}

const char *tl_export_positions(tl_onnx_export *out, int64_t count, int rank) {
    float *numbers = NULL;
    const char *table = tl_export_table(out, (tl_shape){rank, {count, 1, 1, 1}}, &numbers);
    for (int64_t i = 0; numbers && i < count; i++)
        numbers[i] = (float)i;
    return table;
}

const char *tl_export_slice(tl_onnx_export *out, const char *x, int64_t axis, tl_span span) {
    int64_t end = span.start + (span.size - 1) * span.step + (span.step > 0 ? 1 : -1);
    int64_t numbers[] = {span.start, end < 0 ? INT64_MIN : end, axis, span.step};
    const char *inputs[2 + TL_LENGTH(numbers)] = {x};
    for (int i = 0; i < TL_LENGTH(numbers); i++)
        inputs[i + 1] = tl_export_integers(out, &numbers[i], 1);
    return tl_export_node(out, "Slice", inputs);
}
