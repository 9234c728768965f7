/* Layers that rearrange, select or reduce. */
#include "formats/onnx/export/export.h"

#include "model/layers/layers.h"

#include <string.h>

static const char *write_reshape(tl_onnx_export *out, const char *operation) {
    (void)operation;
    return tl_export_reshape(out, tl_export_input(out, 0), out->layer->shape);
}

static const char *write_transpose(tl_onnx_export *out, const char *operation) {
    tl_integers axes = TL_SETTING(tl_integers, out, "axes");
    int64_t order[TL_MAX_RANK] = {0};
    for (int i = 0; i < axes.count; i++)
        order[i + 1] = axes.values[i] + 1;
    const char *x = TL_NODE(out, operation, tl_export_input(out, 0));
    tl_export_set_integers(out, "perm", order, (int)axes.count + 1);
    return x;
}

static const char *write_concat(tl_onnx_export *out, const char *operation) {
    const char *inputs[TL_MAX_LAYER_INPUTS + 1] = {0};
    for (int i = 0; i < out->layer->input_count; i++)
        inputs[i] = tl_export_input(out, i);
    const char *x = tl_export_node(out, operation, inputs);
    tl_export_set_integer(out, "axis", TL_SETTING(int64_t, out, "axis") + 1);
    return x;
}

static const char *write_slice(tl_onnx_export *out, const char *operation) {
    (void)operation;
    int64_t axis = TL_SETTING(int64_t, out, "axis"), start = TL_SETTING(int64_t, out, "start");
    start += start < 0 ? tl_export_input_shape(out, 0)->dims[axis] : 0;
    return tl_export_slice(out, tl_export_input(out, 0), axis + 1,
                           (tl_span){start, out->layer->shape.dims[axis], TL_SETTING(int64_t, out, "step")});
}

static const char *write_crop(tl_onnx_export *out, const char *operation) {
    (void)operation;
    const char *x = tl_export_input(out, 0);
    for (int axis = 1; axis < out->layer->shape.rank; axis++) {
        int64_t size = out->layer->shape.dims[axis], room = tl_export_input_shape(out, 0)->dims[axis] - size;
        if (room > 0)
            x = tl_export_slice(out, x, axis + 1,
                                (tl_span){tl_on_axis(&TL_SETTING(tl_axes, out, "start"), axis - 1, room / 2), size, 1});
    }
    return x;
}

/* Along each axis in turn, from a copy that has a zero at each end for whatever lies outside. */
static const char *write_roi_crop(tl_onnx_export *out, const char *operation) {
    tl_shape shape = *tl_export_input_shape(out, 0);
    const char *x = tl_export_input(out, 0);
    const char *starts = TL_NODE(
        out, "Floor", tl_export_reshape(out, tl_export_input(out, 1), (tl_shape){shape.rank, {shape.rank, 1, 1, 1}}));
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t pads[2 * (2 + TL_MAX_SPATIAL)] = {0}, last = shape.dims[axis] + 1;
        pads[axis + 1] = pads[shape.rank + axis + 2] = 1;
        x = TL_NODE(out, "Pad", x, tl_export_integers(out, pads, 2 * (shape.rank + 1)));
        shape.dims[axis] = out->layer->shape.dims[axis];
        const char *start = tl_export_affine(out, tl_export_slice(out, starts, 1, (tl_span){axis, 1, 1}), 1, 1);
        const char *places = TL_NODE(out, "Add", start, tl_export_positions(out, shape.dims[axis], shape.rank - axis));
        places = TL_NODE(out, "Min", TL_NODE(out, "Relu", places), tl_export_number(out, (double)last));
        places = tl_export_cast(out, places, TL_ONNX_INT64);
        x = TL_NODE(out, operation, x, TL_NODE(out, "Expand", places, tl_export_integers(out, shape.dims, shape.rank)));
        tl_export_set_integer(out, "axis", axis + 1);
    }
    return x;
}

static const char *write_reduce(tl_onnx_export *out, const char *operation) {
    const tl_shape *input = tl_export_input_shape(out, 0);
    tl_shape axes = {0};
    for (int axis = 0; axis < input->rank; axis++)
        if (input->dims[axis] != out->layer->shape.dims[axis])
            axes.dims[axes.rank++] = axis + 1;
    const char *x = tl_export_input(out, 0), *mode = tl_export_choice(out, "mode");
    if (axes.rank == 0)
        return x;
    if (strcmp(mode, "sum") == 0)
        return TL_NODE(out, operation, x, tl_export_integers(out, axes.dims, axes.rank));
    x = TL_NODE(out,
                strcmp(mode, "mean") == 0  ? "ReduceMean"
                : strcmp(mode, "max") == 0 ? "ReduceMax"
                                           : "ReduceMin",
                x);
    tl_export_set_integers(out, "axes", axes.dims, axes.rank);
    return x;
}

static const char *write_argmax(tl_onnx_export *out, const char *operation) {
    const char *x = TL_NODE(out, operation, tl_export_input(out, 0));
    tl_export_set_integer(out, "axis", TL_SETTING(int64_t, out, "axis") + 1);
    return tl_export_cast(out, x, TL_ONNX_FLOAT);
}

static const char *write_one_hot(tl_onnx_export *out, const char *operation) {
    tl_shape narrow = out->layer->shape;
    narrow.dims[0] = 1;
    const char *indices = tl_export_reshape(out, tl_export_input(out, 0), narrow);
    return tl_export_cast(
        out, TL_NODE(out, operation, indices, tl_export_positions(out, out->layer->shape.dims[0], narrow.rank)),
        TL_ONNX_FLOAT);
}

static const char *write_roll(tl_onnx_export *out, const char *operation) {
    const char *x = tl_export_input(out, 0), *rows = TL_NODE(out, "Shape", x);
    tl_export_set_integer(out, "end", 1);
    const char *cut = TL_NODE(out, "Mod", TL_INTEGERS(out, TL_SETTING(int64_t, out, "by") * out->layer->rows), rows);
    const char *later = TL_NODE(out, "Slice", x, cut, rows);
    x = TL_NODE(out, operation, later, TL_NODE(out, "Slice", x, TL_INTEGERS(out, 0), cut));
    tl_export_set_integer(out, "axis", 0);
    return x;
}

const tl_onnx_writer tl_export_moves[] = {
    {"argmax", write_argmax, "ArgMax"},
    {"concat", write_concat, "Concat"},
    {"crop", write_crop, NULL},
    {"one_hot", write_one_hot, "Equal"},
    {"reduce", write_reduce, "ReduceSum"},
    {"reshape", write_reshape, NULL},
    {"roi_crop", write_roi_crop, "GatherElements"},
    {"roll", write_roll, "Concat"},
    {"slice", write_slice, NULL},
    {"transpose", write_transpose, "Transpose"},
    {0},
};
