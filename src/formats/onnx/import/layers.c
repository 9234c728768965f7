/* The growing list of layers, and the shapes in which they hold ONNX's tensors. */
#include "formats/onnx/import/import.h"

#include <string.h>

/* Layers that no output needs are dropped later, so more than a model may have are allowed for now. */
enum { MOST_LAYERS = 4 * TL_MAX_LAYERS };

int tl_onnx_dropped_axis(const tl_onnx_value *x) {
    int axis = x->batch_axis == TL_ONNX_NO_AXIS ? 0 : x->batch_axis;
    return x->shape.rank > 1 && x->shape.dims[axis] == 1 ? axis : TL_ONNX_NO_AXIS;
}

static tl_shape without_axis(const tl_shape *shape, int dropped) {
    tl_shape rest = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (axis != dropped)
            rest.dims[rest.rank++] = shape->dims[axis];
    return rest;
}

tl_shape tl_onnx_item_shape(const tl_onnx_value *x) {
    tl_shape shape = without_axis(&x->shape, tl_onnx_dropped_axis(x));
    for (; shape.rank > TL_ONNX_ITEM_RANK; shape.rank--)
        shape.dims[shape.rank - 2] *= shape.dims[shape.rank - 1];
    return shape.rank > 0 ? shape : TL_SHAPE(1);
}

tl_shape tl_onnx_item_shape_around(const tl_onnx_value *x, int *axis) {
    int dropped = tl_onnx_dropped_axis(x) == *axis ? TL_ONNX_NO_AXIS : tl_onnx_dropped_axis(x);
    tl_shape shape = without_axis(&x->shape, dropped);
    *axis -= dropped != TL_ONNX_NO_AXIS && dropped < *axis;
    if (shape.rank <= TL_ONNX_ITEM_RANK)
        return shape;
    shape =
        TL_SHAPE(tl_onnx_product(&shape, 0, *axis), shape.dims[*axis], tl_onnx_product(&shape, *axis + 1, shape.rank));
    *axis = 1;
    return shape;
}

json_t *tl_onnx_json_list(const int64_t *numbers, int count) {
    json_t *list = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(list, json_integer(numbers[i]));
    return list;
}

static void check_shape(tl_onnx_import *in, const tl_shape *shape) {
    bool fits = tl_shape_count(shape) > 0 && tl_shape_count(shape) <= TL_ONNX_MOST_ELEMENTS;
    for (int axis = 0; axis < shape->rank; axis++)
        fits = fits && shape->dims[axis] <= TL_MAX_EXTENT;
    if (!fits)
        tl_onnx_refuse(in, "its result %s is empty or too large; check the input's shape", tl_shape_label(shape).text);
}

int tl_onnx_add_layer(tl_onnx_import *in, json_t *keys, const int *inputs, int count, tl_shape shape) {
    check_shape(in, &shape);
    if (!keys) /* JSON has no infinity or NaN */
        tl_onnx_lacks(in, "settings that are not finite");
    if (in->layer_count == MOST_LAYERS)
        tl_onnx_refuse(in, "the model needs more than %d layers, which is the limit", TL_MAX_LAYERS);
    tl_arena *arena = &in->file->arena;
    tl_onnx_layer layer = {keys, .shape = shape, .input_count = count}, *layers = NULL;
    if (in->status == TALUS_OK) {
        layer.name = in->node ? tl_onnx_first_output(in->node) : "";
        layer.inputs = tl_arena_alloc(arena, (size_t)count + 1, sizeof *inputs);
        layers = tl_arena_grow(arena, in->layers, (size_t)in->layer_count, sizeof layer);
        tl_onnx_check(in, layers && layer.inputs ? TALUS_OK : tl_out_of_memory());
    }
    if (!layers || !layer.inputs) {
        json_decref(keys);
        return 0;
    }
    for (int i = 0; i < count; i++)
        layer.inputs[i] = inputs[i];
    in->layers = layers;
    layers[in->layer_count] = layer;
    return in->layer_count++;
}

void tl_onnx_store(tl_onnx_import *in, int layer, const char *role, tl_onnx_value tensor, tl_shape shape) {
    if (tl_onnx_count(&tensor) != tl_shape_count(&shape))
        tl_onnx_refuse(in, "its %s is %s, not %s; check the input's shape, or export the model again", role,
                       tl_shape_label(&tensor.shape).text, tl_shape_label(&shape).text);
    if (in->status != TALUS_OK ||
        !tl_onnx_check(in, tl_onnx_charge(in->file, (double)tl_onnx_count(&tensor) * sizeof(float))))
        return;
    tl_onnx_layer *owner = &in->layers[layer];
    owner->tensors[owner->tensor_count++] =
        (struct tl_onnx_stored){role, {tensor.dtype, shape, .data = (void *)tensor.elements}};
    if (owner->keeps_name || !tl_onnx_is_named(&tensor, role))
        return;
    int64_t length = (int64_t)(strlen(tensor.stored_name) - strlen(role) - 1);
    const char *name = tl_arena_format(&in->file->arena, "%.*s", (int)tl_min(length, TL_MAX_NAME), tensor.stored_name);
    owner->keeps_name = name;
    owner->name = name ? name : owner->name;
}

static bool has_same_tensors(const tl_onnx_layer *a, const tl_onnx_layer *b) {
    bool same = a->tensor_count == b->tensor_count;
    for (int i = 0; same && i < a->tensor_count; i++)
        same = a->tensors[i].array.data == b->tensors[i].array.data &&
               tl_shape_equal(&a->tensors[i].array.shape, &b->tensors[i].array.shape);
    return same && json_equal(json_object_get(a->keys, "type"), json_object_get(b->keys, "type"));
}

void tl_onnx_share(tl_onnx_import *in, int layer) {
    for (int earlier = 1; in->status == TALUS_OK && earlier < layer; earlier++) {
        tl_onnx_layer *owner = &in->layers[earlier], *user = &in->layers[layer];
        /* A dense layer orders its weights by the shape of its input. */
        if (has_same_tensors(owner, user) &&
            (user->shape.rank > 1 ||
             tl_shape_equal(&in->layers[owner->inputs[0]].shape, &in->layers[user->inputs[0]].shape))) {
            user->name = in->node->outputs[0];
            user->keeps_name = false;
            user->tensor_count = 0;
            user->shares = earlier;
            return;
        }
    }
}

int tl_onnx_add_constant(tl_onnx_import *in, tl_onnx_value x, tl_shape shape, bool trainable) {
    if (tl_onnx_holds_batch(&x))
        tl_onnx_mixes_items(in);
    json_t *keys = json_pack("{s:s, s:o, s:b}", "type", "constant", "shape", tl_onnx_json_list(shape.dims, shape.rank),
                             "trainable", trainable);
    int layer = tl_onnx_add_layer(in, keys, NULL, 0, shape);
    tl_onnx_store(in, layer, "weight", x, shape);
    return layer;
}

int tl_onnx_view(tl_onnx_import *in, tl_onnx_value x, tl_shape shape) {
    if (in->status != TALUS_OK)
        return 0;
    if (x.elements)
        return tl_onnx_add_constant(in, x, shape, false);
    if (tl_shape_equal(&in->layers[x.layer].shape, &shape))
        return x.layer;
    json_t *keys = shape.rank == 1
                       ? json_pack("{s:s}", "type", "flatten")
                       : json_pack("{s:s, s:o}", "type", "reshape", "shape", tl_onnx_json_list(shape.dims, shape.rank));
    return tl_onnx_add_layer(in, keys, &x.layer, 1, shape);
}

int tl_onnx_view_operand(tl_onnx_import *in, tl_onnx_value x, tl_shape shape, const tl_onnx_value *result) {
    bool is_weight = x.stored_name && tl_dtype_is_float(x.dtype) && result->is_learned;
    return x.elements ? tl_onnx_add_constant(in, x, shape, is_weight) : tl_onnx_view(in, x, shape);
}

tl_onnx_value tl_onnx_held_by(tl_onnx_value like, int layer) {
    return (tl_onnx_value){like.shape,       like.dtype,     like.batch_axis,
                           like.batch_outer, .layer = layer, .is_learned = like.is_learned};
}

tl_shape tl_onnx_image_shape(tl_onnx_import *in, const tl_onnx_value *x, int least_spatial_axes) {
    bool has_more_than_batch = x->batch_axis > 0 || x->shape.dims[0] != 1;
    in->needs_batch |= in->status == TALUS_OK && has_more_than_batch;
    if (x->shape.rank < 2 + least_spatial_axes)
        tl_onnx_invalid(in, "its input has too few axes");
    else if (x->shape.rank > 2 + TL_MAX_SPATIAL)
        tl_onnx_lacks(in, "more than 3 spatial axes");
    else if (has_more_than_batch)
        tl_onnx_lacks(in, "an input here whose first axis is not the batch alone");
    return in->status == TALUS_OK ? without_axis(&x->shape, 0) : TL_SHAPE(1, 1);
}

tl_onnx_value tl_onnx_apply_to_image(tl_onnx_import *in, tl_onnx_value x, json_t *keys, tl_shape result) {
    int input = tl_onnx_view(in, x, tl_onnx_image_shape(in, &x, 0));
    int layer = tl_onnx_add_layer(in, keys, &input, 1, result);
    for (int axis = 0; in->status == TALUS_OK && axis < result.rank; axis++)
        x.shape.dims[axis + 1] = result.dims[axis];
    return tl_onnx_held_by(x, layer);
}

bool tl_onnx_is_image(const tl_onnx_value *x) {
    return !x->elements && x->shape.rank > 2 && x->shape.rank <= 2 + TL_MAX_SPATIAL && x->batch_axis <= 0 &&
           x->shape.dims[0] == 1;
}
