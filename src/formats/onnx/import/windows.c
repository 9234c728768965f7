/* Convolution, its transpose, and pooling. */
#include "formats/onnx/import/import.h"

#include <string.h>

static void read_numbers(tl_onnx_import *in, const char *name, int count, int64_t least, int64_t *numbers) {
    tl_onnx_list stated = tl_onnx_integers(in, name, -1);
    bool fits = stated.count == 0 || stated.count == count;
    for (int i = 0; i < count; i++) {
        fits = fits && (stated.count == 0 || (stated.items[i] >= least && stated.items[i] <= TL_MAX_EXTENT));
        numbers[i] = fits && stated.count > 0 ? stated.items[i] : least;
    }
    if (!fits)
        tl_onnx_refuse(in, "its %s do not suit its input; export the model again", name);
}

static int64_t span_of(const tl_window *window, int axis) {
    return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

static tl_window read_window(tl_onnx_import *in, int rank, const tl_onnx_value *weights) {
    tl_window window = {.rank = rank};
    int64_t pads[2 * TL_MAX_SPATIAL] = {0};
    read_numbers(in, "kernel_shape", rank, 1, window.size);
    read_numbers(in, "strides", rank, 1, window.stride);
    read_numbers(in, "dilations", rank, 1, window.dilation);
    read_numbers(in, "pads", 2 * rank, 0, pads);
    if (weights &&
        (weights->shape.rank != rank + 2 || tl_onnx_count(weights) < 1 || tl_onnx_count(weights) > TL_MAX_EXTENT))
        tl_onnx_invalid(in, "its weights do not suit its input");
    for (int axis = 0; axis < rank; axis++) {
        window.size[axis] = weights && in->status == TALUS_OK ? weights->shape.dims[axis + 2] : window.size[axis];
        window.pad_before[axis] = pads[axis];
        window.pad_after[axis] = pads[rank + axis];
    }
    return window;
}

static bool pads_itself(const tl_onnx_import *in) {
    return strncmp(tl_onnx_word(in, "auto_pad", ""), "SAME", strlen("SAME")) == 0;
}

static void split_padding(const tl_onnx_import *in, tl_window *window, int axis, int64_t total) {
    bool odd_is_last = strcmp(tl_onnx_word(in, "auto_pad", ""), "SAME_UPPER") == 0;
    window->pad_before[axis] = total < 0 ? 0 : odd_is_last ? total / 2 : total - total / 2;
    window->pad_after[axis] = total - window->pad_before[axis];
}

/* Settles the padding, and turns the input's spatial extents into the result's. */
static void slide(tl_onnx_import *in, tl_window *window, bool rounds_up, tl_shape *shape) {
    for (int axis = 0; axis < window->rank && in->status == TALUS_OK; axis++) {
        int64_t input = shape->dims[axis + 1], stride = window->stride[axis], span = span_of(window, axis);
        if (pads_itself(in))
            split_padding(in, window, axis, tl_max(0, (tl_ceil_div(input, stride) - 1) * stride + span - input));
        int64_t end = window->pad_before[axis] + input,
                room = end + window->pad_after[axis] - span + (rounds_up ? stride - 1 : 0);
        if (room < 0)
            tl_onnx_invalid(in, "its window is larger than its input");
        shape->dims[axis + 1] = room / stride + 1 - (rounds_up && room / stride * stride >= end);
    }
}

static json_t *window_keys(const char *type, const tl_window *window) {
    json_t *padding = json_array();
    for (int axis = 0; axis < window->rank; axis++)
        json_array_append_new(
            padding, tl_onnx_json_list((int64_t[]){window->pad_before[axis], tl_max(0, window->pad_after[axis])}, 2));
    return json_pack("{s:s, s:o, s:o, s:o, s:o}", "type", type, "window", tl_onnx_json_list(window->size, window->rank),
                     "stride", tl_onnx_json_list(window->stride, window->rank), "dilation",
                     tl_onnx_json_list(window->dilation, window->rank), "padding", padding);
}

static tl_onnx_value add_convolution(tl_onnx_import *in, json_t *keys, tl_shape result, tl_shape weights) {
    bool has_bias = tl_onnx_has_input(in, 2);
    json_object_update_new(keys, json_pack("{s:I, s:I, s:b}", "filters", (json_int_t)result.dims[0], "groups",
                                           (json_int_t)tl_onnx_integer(in, "group", 1), "bias", has_bias));
    tl_onnx_value x = tl_onnx_apply_to_image(in, tl_onnx_input(in, 0), keys, result);
    tl_onnx_store(in, x.layer, "weight", tl_onnx_constant_input(in, 1), weights);
    if (has_bias)
        tl_onnx_store(in, x.layer, "bias", tl_onnx_constant_input(in, 2), TL_SHAPE(result.dims[0]));
    tl_onnx_share(in, x.layer);
    x.is_learned = true;
    return x;
}

static int64_t read_groups(tl_onnx_import *in, int64_t channels, int64_t taken) {
    int64_t groups = tl_onnx_integer(in, "group", 1);
    bool is_transposed = tl_onnx_is(in, "ConvTranspose");
    if (groups >= 1 && channels % groups == 0 && taken == (is_transposed ? channels : channels / groups))
        return groups;
    tl_onnx_refuse(in, "its weights are not for the %lld channels of its input; check the input's shape",
                   (long long)channels);
    return 1;
}

static tl_onnx_value import_conv(tl_onnx_import *in, const char *type) {
    tl_onnx_value x = tl_onnx_input(in, 0), weights = tl_onnx_constant_input(in, 1);
    tl_shape shape = tl_onnx_image_shape(in, &x, 1);
    tl_window window = read_window(in, shape.rank - 1, &weights);
    read_groups(in, shape.dims[0], weights.shape.dims[1]);
    slide(in, &window, false, &shape);
    shape.dims[0] = weights.shape.dims[0];
    return add_convolution(in, window_keys(type, &window), shape, weights.shape);
}

static tl_onnx_value import_conv_transpose(tl_onnx_import *in, const char *type) {
    tl_onnx_value x = tl_onnx_input(in, 0), weights = tl_onnx_constant_input(in, 1);
    tl_shape shape = tl_onnx_image_shape(in, &x, 1);
    tl_window window = read_window(in, shape.rank - 1, &weights);
    int64_t groups = read_groups(in, shape.dims[0], weights.shape.dims[0]), extra[TL_MAX_SPATIAL] = {0},
            wanted[TL_MAX_SPATIAL] = {0};
    read_numbers(in, "output_padding", window.rank, 0, extra);
    read_numbers(in, "output_shape", window.rank, 0, wanted);
    if (in->status != TALUS_OK)
        return x;
    shape.dims[0] = weights.shape.dims[1] * groups;
    for (int axis = 0; axis < window.rank; axis++) {
        int64_t input = shape.dims[axis + 1],
                full = (input - 1) * window.stride[axis] + span_of(&window, axis) + extra[axis];
        if (wanted[axis] > 0 || pads_itself(in))
            split_padding(in, &window, axis, full - (wanted[axis] > 0 ? wanted[axis] : input * window.stride[axis]));
        shape.dims[axis + 1] = full - window.pad_before[axis] - window.pad_after[axis];
        extra[axis] -= tl_min(0, window.pad_after[axis]);
    }
    json_t *keys = window_keys(type, &window);
    json_object_set_new(keys, "output_padding", tl_onnx_json_list(extra, window.rank));
    return add_convolution(in, keys, shape, weights.shape);
}

static tl_onnx_value import_pool(tl_onnx_import *in, const char *type) {
    tl_onnx_value x = tl_onnx_input(in, 0);
    tl_shape shape = tl_onnx_image_shape(in, &x, 1);
    tl_window window = read_window(in, shape.rank - 1, NULL);
    bool rounds_up = tl_onnx_integer(in, "ceil_mode", 0) && !pads_itself(in);
    slide(in, &window, rounds_up, &shape);
    json_t *keys = window_keys(type, &window);
    json_object_set_new(keys, "rounding", json_string(rounds_up ? "ceil" : "floor"));
    if (tl_onnx_is(in, "AveragePool"))
        json_object_set_new(keys, "count_padding", json_boolean(tl_onnx_integer(in, "count_include_pad", 0)));
    return tl_onnx_apply_to_image(in, x, keys, shape);
}

const tl_onnx_operation tl_onnx_windows[] = {
    {"AveragePool", import_pool, "avg_pool"},
    {"Conv", import_conv, "conv"},
    {"ConvTranspose", import_conv_transpose, "deconv"},
    {"MaxPool", import_pool, "max_pool"},
    {0},
};
