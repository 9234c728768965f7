/* Operations along whole axes: reductions, global pooling, softmax and arg-max. */
#include "formats/onnx/import/import.h"

#include <string.h>

/* A layer with the key "axis", whose result has `extent` positions there. */
static tl_onnx_value along(tl_onnx_import *in, tl_onnx_value x, int axis, json_t *keys, int64_t extent) {
    if (axis == x.batch_axis)
        tl_onnx_mixes_items(in);
    int item_axis = axis;
    tl_shape item = tl_onnx_item_shape_around(&x, &item_axis);
    int input = tl_onnx_view(in, x, item);
    bool reduces = json_object_get(keys, "mode");
    json_object_set_new(keys, reduces ? "axes" : "axis", json_integer(item_axis));
    x.shape.dims[axis] = item.dims[item_axis] = extent;
    return tl_onnx_held_by(x, tl_onnx_add_layer(in, keys, &input, 1, item));
}

tl_onnx_value tl_onnx_reduced(tl_onnx_import *in, tl_onnx_value x, const char *mode, unsigned axes) {
    bool is_pooling = strcmp(mode, "mean") == 0 || strcmp(mode, "max") == 0;
    if (is_pooling && tl_onnx_is_image(&x) && axes == (1U << x.shape.rank) - 4) {
        tl_shape shape = {x.shape.rank - 1, {x.shape.dims[1], 1, 1, 1}};
        const char *type = strcmp(mode, "mean") == 0 ? "global_avg_pool" : "global_max_pool";
        return tl_onnx_apply_to_image(in, x, json_pack("{s:s}", "type", type), shape);
    }
    for (int axis = x.shape.rank - 1; axis >= 0; axis--)
        if (axes >> axis & 1 && (x.shape.dims[axis] != 1 || axis == x.batch_axis))
            x = along(in, x, axis, json_pack("{s:s, s:s}", "type", "reduce", "mode", mode), 1);
    return x;
}

static tl_onnx_value drop_unless_kept(tl_onnx_import *in, tl_onnx_value x, unsigned axes) {
    tl_shape before = tl_onnx_whole_shape(in, &x), after = {0};
    for (int axis = 0; axis < before.rank; axis++)
        if (!(axes >> axis & 1) || tl_onnx_integer(in, "keepdims", 1))
            after.dims[after.rank++] = before.dims[axis];
    return tl_onnx_reshaped(in, x, after);
}

static unsigned read_axes(tl_onnx_import *in, int rank) {
    tl_onnx_list stated = tl_onnx_integers(in, "axes", 1);
    bool takes_all = stated.count == 0 && !tl_onnx_integer(in, "noop_with_empty_axes", 0);
    return takes_all ? (1U << rank) - 1 : tl_onnx_axis_set(in, &stated, rank);
}

static tl_onnx_value import_reduce(tl_onnx_import *in, const char *mode) {
    tl_onnx_value x = tl_onnx_input(in, 0), peak = x;
    unsigned axes = read_axes(in, x.shape.rank);
    bool shifts = tl_onnx_is(in, "ReduceLogSumExp"), is_length = tl_onnx_is(in, "ReduceL2");
    if (shifts) {
        peak = tl_onnx_reduced(in, x, "max", axes);
        x = tl_onnx_function(in, tl_onnx_combined(in, "subtract", x, peak), "exp");
    }
    if (tl_onnx_is(in, "ReduceL1"))
        x = tl_onnx_function(in, x, "abs");
    if (is_length || tl_onnx_is(in, "ReduceSumSquare"))
        x = tl_onnx_power(in, x, 1, 0, 2);
    x = tl_onnx_reduced(in, x, mode, axes);
    if (is_length || shifts || tl_onnx_is(in, "ReduceLogSum"))
        x = tl_onnx_function(in, x, is_length ? "sqrt" : "log");
    return drop_unless_kept(in, shifts ? tl_onnx_combined(in, "add", x, peak) : x, axes);
}

/* Exporters count the elements of a shape so. */
static tl_onnx_value import_product_of_list(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value list = tl_onnx_input(in, 0), made;
    if (!list.elements || list.shape.rank != 1 || list.batch_axis != TL_ONNX_NO_AXIS || read_axes(in, 1) != 1)
        return tl_onnx_lacks(in, "a product of anything but a list of constants");
    double product = 1;
    for (int64_t i = 0; i < list.shape.dims[0]; i++)
        product *= tl_onnx_element(&list, i);
    void *elements = tl_onnx_new_constant(in, list.dtype, TL_SHAPE(1), &made);
    if (elements)
        tl_element_set(elements, list.dtype, 0, product);
    made.counts_batch = elements && list.counts_batch;
    return drop_unless_kept(in, made, 1);
}

static tl_onnx_value import_global_pool(tl_onnx_import *in, const char *mode) {
    tl_onnx_value x = tl_onnx_input(in, 0);
    return tl_onnx_reduced(in, x, mode, ((1U << x.shape.rank) - 1) & ~3U);
}

static tl_onnx_value import_softmax(tl_onnx_import *in, const char *type) {
    tl_onnx_value x = tl_onnx_input(in, 0);
    bool flattens = in->file->opset < 13; /* all axes from the one named then count as one */
    int axis = tl_onnx_axis(in, tl_onnx_integer(in, "axis", flattens ? 1 : -1), x.shape.rank);
    if (in->status != TALUS_OK || (flattens && x.batch_axis >= axis))
        return tl_onnx_mixes_items(in);
    tl_shape shape = x.shape;
    if (flattens) {
        x.shape.dims[axis] = tl_onnx_product(&shape, axis, shape.rank);
        x.shape.rank = axis + 1;
    }
    x = along(in, x, axis, json_pack("{s:s}", "type", type), x.shape.dims[axis]);
    x.shape = shape;
    return x;
}

static tl_onnx_value import_argmax(tl_onnx_import *in, const char *type) {
    tl_onnx_value x = tl_onnx_power(in, tl_onnx_input(in, 0), tl_onnx_is(in, "ArgMin") ? -1 : 1, 0, 1);
    int axis = tl_onnx_axis(in, tl_onnx_integer(in, "axis", 0), x.shape.rank);
    int64_t last = x.shape.dims[axis] - 1;
    bool prefers_last = tl_onnx_integer(in, "select_last_index", 0);
    if (prefers_last)
        x = tl_onnx_sliced(in, x, axis, (tl_span){last, last + 1, -1});
    x = along(in, x, axis, json_pack("{s:s}", "type", type), 1);
    x.dtype = TALUS_I64;
    return drop_unless_kept(in, prefers_last ? tl_onnx_power(in, x, -1, (double)last, 1) : x, 1U << axis);
}

const tl_onnx_operation tl_onnx_reductions[] = {
    {"ArgMax", import_argmax, "argmax"},
    {"ArgMin", import_argmax, "argmax"},
    {"GlobalAveragePool", import_global_pool, "mean"},
    {"GlobalMaxPool", import_global_pool, "max"},
    {"LogSoftmax", import_softmax, "log_softmax"},
    {"ReduceL1", import_reduce, "sum"},
    {"ReduceL2", import_reduce, "sum"},
    {"ReduceLogSum", import_reduce, "sum"},
    {"ReduceLogSumExp", import_reduce, "sum"},
    {"ReduceMax", import_reduce, "max"},
    {"ReduceMean", import_reduce, "mean"},
    {"ReduceMin", import_reduce, "min"},
    {"ReduceProd", import_product_of_list, NULL},
    {"ReduceSum", import_reduce, "sum"},
    {"ReduceSumSquare", import_reduce, "sum"},
    {"Softmax", import_softmax, "softmax"},
    {0},
};
