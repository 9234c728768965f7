/* Layers that multiply: conv, deconv, dense, matmul, embedding and lstm. */
#include "formats/onnx/export/export.h"

#include "model/layers/layers.h"

#include <stdio.h>

enum { GATES = 4 };

static const char *write_conv(tl_onnx_export *out, const char *operation) {
    const char *x = tl_export_input(out, 0), *weight = tl_export_parameter(out, tl_export_find(out, "weight"));
    x = TL_NODE(out, operation, x, weight, tl_export_parameter(out, tl_export_find(out, "bias")));
    tl_export_set_window(out, &out->layer->sliding);
    tl_export_set_integer(out, "group", out->layer->groups);
    return x;
}

/* Runtimes take an output padding only below the stride; more is padded on before the bias. */
static const char *write_deconv(tl_onnx_export *out, const char *operation) {
    const tl_layer *layer = out->layer;
    tl_window window = layer->sliding;
    int64_t extra[TL_MAX_SPATIAL] = {0}, pads[2 * (2 + TL_MAX_SPATIAL)] = {0};
    bool has_more = false;
    for (int axis = 0; axis < window.rank; axis++) {
        int64_t wanted = tl_max(0, -window.pad_after[axis]);
        window.pad_after[axis] += wanted;
        extra[axis] = tl_min(wanted, window.stride[axis] - 1);
        pads[window.rank + 4 + axis] = wanted - extra[axis];
        has_more |= wanted > extra[axis];
    }
    const tl_parameter *bias = tl_export_find(out, "bias");
    const char *x = tl_export_input(out, 0), *weight = tl_export_parameter(out, tl_export_find(out, "weight"));
    x = TL_NODE(out, operation, x, weight, has_more ? NULL : tl_export_parameter(out, bias));
    tl_export_set_window(out, &window);
    tl_export_set_integer(out, "group", layer->groups);
    tl_export_set_integers(out, "output_padding", extra, window.rank);
    if (!has_more)
        return x;
    x = TL_NODE(out, "Pad", x, tl_export_integers(out, pads, 2 * (window.rank + 2)));
    return bias ? TL_NODE(out, "Add", x, tl_export_aligned(out, bias, layer->shape.rank)) : x;
}

static const char *write_dense(tl_onnx_export *out, const char *operation) {
    const char *x = tl_export_input(out, 0);
    const char *weight = tl_export_parameter(out, &out->model->parameters[out->layer->parameters[TL_WEIGHT]]);
    x = tl_export_input_shape(out, 0)->rank > 1 ? TL_NODE(out, "Flatten", x) : x;
    x = TL_NODE(out, operation, x, weight, tl_export_parameter(out, tl_export_find(out, "bias")));
    tl_export_set_integer(out, "transB", !TL_SETTING(char *, out, "tied"));
    return x;
}

static const char *write_matmul(tl_onnx_export *out, const char *operation) {
    const char *first = tl_export_input(out, 0);
    return TL_NODE(out, operation, first, tl_export_input(out, 1));
}

static const char *write_embedding(tl_onnx_export *out, const char *operation) {
    const tl_shape *shape = &out->layer->shape;
    const char *indices =
        tl_export_reshape(out, tl_export_input(out, 0), TL_SHAPE(tl_shape_count(shape) / shape->dims[0]));
    indices = tl_export_cast(out, indices, TL_ONNX_INT64);
    const char *vectors = TL_NODE(out, operation, tl_export_parameter(out, tl_export_find(out, "weight")), indices);
    return tl_export_reshape(out, tl_export_move(out, vectors, 3, 2, 1), *shape);
}

/* [1, gates, the columns of `first` and then of `second`, which may be NULL], with the gates from PyTorch's i, f, g, o
 * to ONNX's i, o, f, g. */
static const char *gate_table(tl_onnx_export *out, const tl_parameter *first, const tl_parameter *second) {
    static const int sources[GATES] = {0, 3, 1, 2};
    int64_t rows = first->shape.dims[0], units = rows / GATES;
    bool is_bias = first->shape.rank == 1;
    int64_t widths[] = {first->count / rows, second ? second->count / rows : 0};
    float *to = NULL; /* ONNX has a second bias, which stays 0 */
    tl_shape shape = is_bias ? TL_SHAPE(1, 2 * rows) : TL_SHAPE(1, rows, widths[0] + widths[1]);
    to = tl_export_allocate(out, (size_t)tl_shape_count(&shape), sizeof *to);
    char name[2 * TL_MAX_NAME];
    snprintf(name, sizeof name, "%s_iofg", first->name);
    const char *table = tl_export_tensor(out, name, &(tl_array){TALUS_F32, shape, .data = to});
    for (int64_t row = 0; to && row < rows; row++)
        for (int part = 0; part < (second ? 2 : 1); part++)
            for (int64_t i = 0; i < widths[part]; i++)
                *to++ = (float)tl_element_get((part ? second : first)->values, out->model->dtype,
                                              (sources[row / units] * units + row % units) * widths[part] + i);
    return table;
}

static const char *write_lstm(tl_onnx_export *out, const char *operation) {
    const tl_parameter *fixed = tl_export_find(out, "weight_static"), *bias = tl_export_find(out, "bias");
    if (out->layer->input_count > (fixed ? 2 : 1) || TL_SETTING(bool, out, "time_major"))
        return tl_export_refuse(out, "an LSTM with continuation flags, or with its steps along the batch");
    int64_t units = out->layer->shape.dims[0], steps = tl_export_input_shape(out, 0)->dims[1];
    const char *x = tl_export_input(out, 0);
    if (fixed) { /* the same further features at each step */
        const char *features = tl_export_reshape(out, tl_export_input(out, 1), TL_SHAPE(fixed->shape.dims[1], 1));
        x = TL_NODE(out, "Concat", x, TL_NODE(out, "Expand", features, TL_INTEGERS(out, 1, 1, steps)));
        tl_export_set_integer(out, "axis", 1);
    }
    x = tl_export_move(out, x, 3, 2, 0);
    const char *weight = gate_table(out, tl_export_find(out, "weight_ih"), fixed);
    const char *recurrent = gate_table(out, tl_export_find(out, "weight_hh"), NULL);
    x = TL_NODE(out, operation, x, weight, recurrent, bias ? gate_table(out, bias, NULL) : NULL);
    tl_export_set_integer(out, "hidden_size", units);
    x = tl_export_move(out, TL_NODE(out, "Squeeze", x, TL_INTEGERS(out, 1)), 3, 0, 2);
    return TL_SETTING(bool, out, "sequences")
               ? x
               : TL_NODE(out, "Flatten", tl_export_slice(out, x, 2, (tl_span){steps - 1, 1, 1}));
}

const tl_onnx_writer tl_export_products[] = {
    {"conv", write_conv, "Conv"},
    {"deconv", write_deconv, "ConvTranspose"},
    {"dense", write_dense, "Gemm"},
    {"embedding", write_embedding, "Gather"},
    {"lstm", write_lstm, "LSTM"},
    {"matmul", write_matmul, "MatMul"},
    {0},
};
