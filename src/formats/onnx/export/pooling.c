/* Pooling and resampling. Where ONNX's operation cannot count or pad as the layer does, a table makes up for it. */
#include "formats/onnx/export/export.h"

#include "model/layers/layers.h"

static bool is_dilated(const tl_window *window) {
    for (int axis = 0; axis < window->rank; axis++)
        if (window->dilation[axis] > 1)
            return true;
    return false;
}

void tl_export_set_window(tl_onnx_export *out, const tl_window *window) {
    int64_t pads[2 * TL_MAX_SPATIAL] = {0};
    for (int axis = 0; axis < window->rank; axis++) {
        pads[axis] = window->pad_before[axis];
        pads[window->rank + axis] = window->pad_after[axis];
    }
    tl_export_set_integers(out, "kernel_shape", window->size, window->rank);
    tl_export_set_integers(out, "strides", window->stride, window->rank);
    tl_export_set_integers(out, "pads", pads, 2 * window->rank);
    if (is_dilated(window))
        tl_export_set_integers(out, "dilations", window->dilation, window->rank);
}

/* Runtimes want every window to hold an element. */
static bool pads_too_much(const tl_window *window) {
    for (int axis = 0; axis < window->rank; axis++)
        if (tl_max(window->pad_before[axis], window->pad_after[axis]) >=
            (window->dilation[axis] > 1 ? 1 : window->size[axis]))
            return true;
    return false;
}

/* For each position of the result, 1 over the number of its window's elements that count, or 0 if none does. */
static const char *reciprocal_counts(tl_onnx_export *out, tl_shape input, const tl_window *window,
                                     tl_export_divisor divisor) {
    tl_shape shape = {.rank = window->rank};
    for (int axis = 0; axis < window->rank; axis++)
        shape.dims[axis] = tl_window_output(window, axis, input.dims[axis + 1]);
    float *elements = NULL;
    const char *table = tl_export_table(out, shape, &elements);
    for (int64_t i = 0, count = tl_shape_count(&shape); elements && i < count; i++) {
        double counted = 1;
        int64_t rest = i;
        for (int axis = window->rank; axis-- > 0; rest /= shape.dims[axis]) {
            int64_t first = rest % shape.dims[axis] * window->stride[axis] - window->pad_before[axis], inside = 0;
            int64_t begin = divisor == TL_BY_ELEMENTS ? 0 : first, end = input.dims[axis + 1];
            if (divisor == TL_BY_PADDED_ELEMENTS)
                end += window->pad_after[axis] - tl_window_overhang(out->layer, axis);
            for (int64_t tap = 0, at = first; tap < window->size[axis]; tap++, at += window->dilation[axis])
                inside += divisor == TL_BY_WINDOW || (at >= begin && at < end);
            counted *= (double)inside;
        }
        elements[i] = counted > 0 ? (float)(1 / counted) : 0;
    }
    return table;
}

const char *tl_export_average(tl_onnx_export *out, const char *x, tl_shape input, const tl_window *window,
                              tl_export_divisor divisor) {
    if (divisor != TL_BY_PADDED_ELEMENTS && !is_dilated(window) && !pads_too_much(window)) {
        x = TL_NODE(out, "AveragePool", x);
        tl_export_set_window(out, window);
        tl_export_set_integer(out, "count_include_pad", divisor == TL_BY_WINDOW);
        return x;
    }
    tl_shape shape = {window->rank + 2, {input.dims[0], 1, window->size[0], window->size[1], window->size[2]}};
    float *ones = NULL;
    x = TL_NODE(out, "Conv", x, tl_export_table(out, shape, &ones));
    tl_export_set_window(out, window);
    tl_export_set_integer(out, "group", input.dims[0]);
    for (int64_t i = 0, count = tl_shape_count(&shape); ones && i < count; i++)
        ones[i] = 1;
    return TL_NODE(out, "Mul", x, reciprocal_counts(out, input, window, divisor));
}

static const char *pad_by(tl_onnx_export *out, const char *x, tl_window *window, double fill) {
    int64_t pads[2 * (2 + TL_MAX_SPATIAL)] = {0};
    for (int axis = 0; axis < window->rank; axis++) {
        pads[2 + axis] = window->pad_before[axis];
        pads[window->rank + 4 + axis] = window->pad_after[axis];
        window->pad_before[axis] = window->pad_after[axis] = 0;
    }
    const char *amounts = tl_export_integers(out, pads, 2 * (window->rank + 2));
    return TL_NODE(out, "Pad", x, amounts, tl_export_number(out, fill));
}

static const char *maximum(tl_onnx_export *out, const char *x, tl_shape input) {
    tl_window window = out->layer->sliding;
    bool pads_apart = pads_too_much(&window);
    x = TL_NODE(out, "MaxPool", pads_apart ? pad_by(out, x, &window, -FLT_MAX) : x);
    tl_export_set_window(out, &window);
    if (!pads_apart)
        return x;
    const char *has_elements =
        TL_NODE(out, "Ceil", reciprocal_counts(out, input, &out->layer->sliding, TL_BY_ELEMENTS));
    return TL_NODE(out, "Mul", x, has_elements);
}

static const char *pool(tl_onnx_export *out, const char *x, tl_shape input, bool averages) {
    const tl_layer *layer = out->layer;
    if (!averages)
        return maximum(out, x, input);
    tl_export_divisor divisor = layer->count_padding ? TL_BY_WINDOW : TL_BY_ELEMENTS;
    for (int axis = 0; axis < layer->sliding.rank; axis++)
        if (layer->count_padding && layer->rounding == TL_ROUND_UP && tl_window_overhang(layer, axis) > 0)
            divisor = TL_BY_PADDED_ELEMENTS;
    return tl_export_average(out, x, input, &layer->sliding, divisor);
}

static const char *write_pool(tl_onnx_export *out, const char *operation) {
    (void)operation;
    return pool(out, tl_export_input(out, 0), *tl_export_input_shape(out, 0), out->layer->type == &tl_avg_pool_layer);
}

/* The channels become the first of two spatial axes. */
static const char *write_channel_pool(tl_onnx_export *out, const char *operation) {
    (void)operation;
    const tl_shape *input = tl_export_input_shape(out, 0);
    tl_layer plane = *out->layer;
    plane.sliding = tl_export_across(&plane.sliding);
    plane.padding = (tl_axes){2, .is_same = plane.padding.is_same, .after = {tl_padding_after(&plane.padding, 0)}};
    const tl_layer *layer = out->layer;
    tl_shape shape = TL_SHAPE(1, input->dims[0], tl_shape_count(input) / input->dims[0]);
    const char *x = tl_export_reshape(out, tl_export_input(out, 0), shape);
    out->layer = &plane;
    x = pool(out, x, shape, tl_export_chooses(out, "mode", "mean"));
    out->layer = layer;
    return tl_export_reshape(out, x, layer->shape);
}

tl_window tl_export_across(const tl_window *line) {
    return (tl_window){2,
                       {line->size[0], 1},
                       {line->stride[0], 1},
                       {line->dilation[0], 1},
                       {line->pad_before[0]},
                       {line->pad_after[0]}};
}

static const char *average_bins(tl_onnx_export *out, const char *x, int axis, int64_t input, int64_t output) {
    int rank = out->layer->shape.rank + 1;
    float *shares = NULL;
    const char *table = tl_export_table(out, TL_SHAPE(input, output), &shares);
    for (int64_t bin = 0; shares && bin < output; bin++) {
        int64_t first = bin * input / output, end = tl_ceil_div((bin + 1) * input, output);
        for (int64_t i = first; i < end; i++)
            shares[i * output + bin] = 1.0F / (float)(end - first);
    }
    return tl_export_move(out, TL_NODE(out, "MatMul", tl_export_move(out, x, rank, axis, rank - 1), table), rank,
                          rank - 1, axis);
}

static const char *write_adaptive_pool(tl_onnx_export *out, const char *operation) {
    (void)operation;
    const tl_shape *input = tl_export_input_shape(out, 0), *output = &out->layer->shape;
    const char *x = tl_export_input(out, 0);
    tl_window window = {.rank = input->rank - 1, .dilation = {1, 1, 1}};
    bool has_even_bins = false;
    for (int axis = 1; axis < input->rank; axis++) {
        bool is_even = input->dims[axis] % output->dims[axis] == 0;
        window.size[axis - 1] = window.stride[axis - 1] = is_even ? input->dims[axis] / output->dims[axis] : 1;
        has_even_bins |= window.size[axis - 1] > 1;
        x = is_even ? x : average_bins(out, x, axis + 1, input->dims[axis], output->dims[axis]);
    }
    return has_even_bins ? tl_export_average(out, x, *input, &window, TL_BY_ELEMENTS) : x;
}

static const char *write_upsample(tl_onnx_export *out, const char *operation) {
    static const char *const roundings[] = {"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"};
    const tl_shape *shape = &out->layer->shape;
    tl_numbers factors = TL_SETTING(tl_numbers, out, "factor");
    bool aligns = TL_SETTING(bool, out, "align_corners"), is_linear = tl_export_chooses(out, "mode", "linear");
    const char *x = tl_export_input(out, 0), *coordinates = tl_export_choice(out, "coordinates");
    if (factors.count > 0 && !aligns) {
        float *scales = NULL;
        x = TL_NODE(out, operation, x, "", tl_export_table(out, TL_SHAPE(shape->rank + 1), &scales));
        for (int axis = 0; scales && axis <= shape->rank; axis++)
            scales[axis] = axis < 2 ? 1 : (float)factors.values[factors.count > 1 ? axis - 2 : 0];
    } else {
        x = TL_NODE(out, operation, x, "", "", tl_export_batch_shape(out, x, *shape));
    }
    if (tl_export_chooses(out, "coordinates", "default"))
        coordinates = aligns ? "align_corners" : is_linear ? "half_pixel" : "asymmetric";
    tl_export_set_word(out, "mode", tl_export_choice(out, "mode"));
    tl_export_set_word(out, "coordinate_transformation_mode", coordinates);
    tl_export_set_word(out, "nearest_mode", roundings[TL_SETTING(int, out, "rounding")]);
    return x;
}

/* ONNX's boxes are rows of item, left, top, right, bottom. */
static const char *write_roi_pool(tl_onnx_export *out, const char *operation) {
    const tl_shape *stated = tl_export_input_shape(out, 1);
    if (out->layer->shape.rank != 3)
        return tl_export_refuse(out, "ROI pooling in 1 or 3 dimensions");
    int64_t columns = stated->dims[0], count = tl_shape_count(stated) / columns;
    const char *x = tl_export_input(out, 0),
               *boxes = tl_export_reshape(out, tl_export_input(out, 1), TL_SHAPE(columns, count));
    if (columns == 4) {
        const char *zeros = TL_NODE(out, "ConstantOfShape", tl_export_batch_shape(out, boxes, TL_SHAPE(1, count)));
        const char *ones = tl_export_affine(out, zeros, 1, 1),
                   *axis = tl_export_cast(out, tl_export_number(out, 0), TL_ONNX_INT64);
        boxes = TL_NODE(out, "Concat", tl_export_affine(out, TL_NODE(out, "CumSum", ones, axis), 1, -1), boxes);
        tl_export_set_integer(out, "axis", 1);
    }
    boxes = TL_NODE(out, "Gather", boxes, TL_INTEGERS(out, 0, 3, 1, 4, 2));
    tl_export_set_integer(out, "axis", 1);
    x = TL_NODE(out, operation, x, tl_export_reshape(out, tl_export_move(out, boxes, 3, 1, 2), TL_SHAPE(5)));
    tl_export_set_integers(out, "pooled_shape", out->layer->shape.dims + 1, 2);
    tl_export_set_number(out, "spatial_scale", TL_SETTING(double, out, "scale"));
    return x;
}

static const char *write_pad(tl_onnx_export *out, const char *operation) {
    (void)operation;
    tl_window margins = {.rank = out->layer->shape.rank - 1};
    for (int axis = 0; axis < margins.rank; axis++) {
        margins.pad_before[axis] = tl_on_axis(&out->layer->padding, axis, 0);
        margins.pad_after[axis] = tl_padding_after(&out->layer->padding, axis);
    }
    return pad_by(out, tl_export_input(out, 0), &margins, TL_SETTING(double, out, "value"));
}

const tl_onnx_writer tl_export_poolings[] = {
    {"adaptive_avg_pool", write_adaptive_pool, NULL},
    {"avg_pool", write_pool, NULL},
    {"channel_pool", write_channel_pool, NULL},
    {"max_pool", write_pool, NULL},
    {"pad", write_pad, NULL},
    {"roi_pool", write_roi_pool, "MaxRoiPool"},
    {"upsample", write_upsample, "Resize"},
    {0},
};
