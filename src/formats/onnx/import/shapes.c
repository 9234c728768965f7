/* Operations that keep every element, and change the shape or the order. */
#include "formats/onnx/import/import.h"

#include <string.h>

static tl_onnx_value import_identity(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    if (!x.elements)
        return x;
    /* PyTorch stores equal tensors once, and copies them so. They are separate weights, under the copy's name. */
    tl_shape shape = x.shape;
    x = tl_onnx_copy_strided(in, x, TL_SHAPE(tl_onnx_count(&x)), (int64_t[]){1}, 0);
    x.shape = shape;
    x.stored_name = x.stored_name ? in->node->outputs[0] : NULL;
    return x;
}

/* The product of some extents of the whole batch, or -1 if there is none. */
static int64_t whole_product(const tl_shape *whole, int first, int end) {
    int64_t product = 1;
    for (int axis = first; axis < end; axis++)
        if (whole->dims[axis] < 0 || __builtin_mul_overflow(product, whole->dims[axis], &product))
            return -1;
    return product;
}

static tl_onnx_value import_reshape(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    tl_onnx_list wanted = tl_onnx_extents(in, "shape", 1);
    if (wanted.count > TL_MAX_RANK)
        return tl_onnx_lacks(in, "more than 8 axes");
    tl_shape before = tl_onnx_whole_shape(in, &x), after = {.rank = wanted.count};
    int open = TL_ONNX_NO_AXIS;
    for (int axis = 0; axis < after.rank; axis++) {
        int64_t extent = wanted.items[axis];
        if (extent > 0 && extent % TL_ONNX_BATCH == 0)
            extent = extent / TL_ONNX_BATCH * in->batch;
        else if (extent == 0 && axis < before.rank && !tl_onnx_integer(in, "allowzero", 0))
            extent = before.dims[axis];
        else if (extent == -1 && open == TL_ONNX_NO_AXIS)
            open = axis;
        after.dims[axis] = axis == open ? 1 : extent;
    }
    int64_t stated = whole_product(&after, 0, after.rank), total = whole_product(&before, 0, before.rank);
    if (open != TL_ONNX_NO_AXIS && stated > 0)
        after.dims[open] = total / stated;
    if (x.batch_axis != TL_ONNX_NO_AXIS && stated % in->batch == 0 && whole_product(&after, 0, after.rank) != total)
        return tl_onnx_refuse(in, "its new shape does not fit an item of %s; check the input's shape",
                              tl_shape_label(&x.shape).text);
    return tl_onnx_reshaped(in, x, after);
}

static tl_onnx_value import_flatten(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    tl_shape whole = tl_onnx_whole_shape(in, &x);
    int64_t stated = tl_onnx_integer(in, "axis", 1);
    int axis = stated == whole.rank ? whole.rank : tl_onnx_axis(in, stated, whole.rank);
    return tl_onnx_reshaped(in, x, TL_SHAPE(whole_product(&whole, 0, axis), whole_product(&whole, axis, whole.rank)));
}

static tl_onnx_value import_squeeze(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    tl_onnx_list axes = tl_onnx_integers(in, "axes", 1);
    tl_shape before = tl_onnx_whole_shape(in, &x), after = {0};
    unsigned dropped = tl_onnx_axis_set(in, &axes, before.rank);
    for (int axis = 0; axis < before.rank; axis++)
        if (axes.count > 0 ? !(dropped >> axis & 1) : before.dims[axis] != 1)
            after.dims[after.rank++] = before.dims[axis];
    return tl_onnx_reshaped(in, x, after);
}

static tl_onnx_value import_unsqueeze(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    tl_onnx_list axes = tl_onnx_integers(in, "axes", 1);
    tl_shape before = tl_onnx_whole_shape(in, &x), after = {.rank = before.rank + axes.count};
    if (after.rank > TL_MAX_RANK)
        return tl_onnx_lacks(in, "more than 8 axes");
    unsigned added = tl_onnx_axis_set(in, &axes, after.rank);
    for (int axis = 0, next = 0; axis < after.rank; axis++)
        after.dims[axis] = added >> axis & 1 ? 1 : before.dims[next++];
    return tl_onnx_reshaped(in, x, after);
}

static tl_onnx_value import_transpose(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    tl_onnx_list stated = tl_onnx_integers(in, "perm", -1);
    int order[TL_MAX_RANK] = {0}, rank = x.shape.rank;
    if (stated.count > 0 && tl_onnx_axis_set(in, &stated, rank) != (1U << rank) - 1)
        return tl_onnx_invalid(in, "its order does not list each axis");
    for (int axis = 0; axis < rank; axis++)
        order[axis] = stated.count > 0 ? tl_onnx_axis(in, stated.items[axis], rank) : rank - 1 - axis;
    return tl_onnx_transposed(in, x, order);
}

static tl_onnx_value import_depth_and_space(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    tl_shape whole = tl_onnx_whole_shape(in, &x);
    int64_t side = tl_onnx_integer(in, "blocksize", 0), items = whole.dims[0], channels = whole.dims[1];
    int64_t height = whole.dims[2], width = whole.dims[3];
    if (whole.rank != 4 || x.batch_axis > 0 || side < 1 || side > 1 << 8)
        return tl_onnx_invalid(in, "it needs images, and a block size from 1 to 256");
    if (tl_onnx_is(in, "SpaceToDepth")) {
        x = tl_onnx_reshaped(in, x, TL_SHAPE(items, channels, height / side, side, width / side, side));
        x = tl_onnx_transposed(in, x, (int[]){0, 3, 5, 1, 2, 4});
        return tl_onnx_reshaped(in, x, TL_SHAPE(items, channels * side * side, height / side, width / side));
    }
    channels /= side * side;
    if (strcmp(tl_onnx_word(in, "mode", "DCR"), "CRD") == 0)
        x = tl_onnx_transposed(in, tl_onnx_reshaped(in, x, TL_SHAPE(items, channels, side, side, height, width)),
                               (int[]){0, 1, 4, 2, 5, 3});
    else
        x = tl_onnx_transposed(in, tl_onnx_reshaped(in, x, TL_SHAPE(items, side, side, channels, height, width)),
                               (int[]){0, 3, 4, 1, 5, 2});
    return tl_onnx_reshaped(in, x, TL_SHAPE(items, channels, height * side, width * side));
}

static tl_onnx_value import_concat(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value first = tl_onnx_input(in, 0);
    int count = (int)in->node->n_inputs, axis = tl_onnx_axis(in, tl_onnx_integer(in, "axis", 1), first.shape.rank);
    tl_onnx_value *parts = tl_onnx_scratch(in, count, sizeof *parts);
    for (int i = 0; parts && i < count; i++)
        parts[i] = tl_onnx_input(in, i);
    return parts ? tl_onnx_joined(in, parts, count, axis) : first;
}

const tl_onnx_operation tl_onnx_shapes[] = {
    {"Concat", import_concat, NULL},       {"DepthToSpace", import_depth_and_space, NULL},
    {"Flatten", import_flatten, NULL},     {"Identity", import_identity, NULL},
    {"Reshape", import_reshape, NULL},     {"SpaceToDepth", import_depth_and_space, NULL},
    {"Squeeze", import_squeeze, NULL},     {"Transpose", import_transpose, NULL},
    {"Unsqueeze", import_unsqueeze, NULL}, {0},
};
