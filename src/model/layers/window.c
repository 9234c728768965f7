/* The shape rule of every layer that slides a window. */
#include "model/layers/layers.h"

static int64_t span_of(const tl_window *window, int axis) {
    return (window->size[axis] - 1) * window->dilation[axis] + 1;
}

/* Sets `sliding` as the keys state it. */
static talus_status state_window(tl_layer *layer, bool tiles) {
    TL_TRY(tl_check_spatial(layer));
    TL_TRY(tl_check_axes(layer, "window", &layer->window));
    TL_TRY(tl_check_axes(layer, "stride", &layer->stride));
    TL_TRY(tl_check_axes(layer, "padding", &layer->padding));
    TL_TRY(tl_check_axes(layer, "dilation", &layer->dilation));
    tl_window *window = &layer->sliding;
    *window = (tl_window){.rank = layer->shape.rank - 1};
    for (int axis = 0; axis < window->rank; axis++) {
        window->size[axis] = tl_on_axis(&layer->window, axis, 1);
        window->stride[axis] = tl_on_axis(&layer->stride, axis, tiles ? window->size[axis] : 1);
        window->dilation[axis] = tl_on_axis(&layer->dilation, axis, 1);
        window->pad_before[axis] = tl_on_axis(&layer->padding, axis, 0);
        window->pad_after[axis] = tl_padding_after(&layer->padding, axis);
    }
    return TALUS_OK;
}

static talus_status check_size(const tl_window *window) {
    double taps = 1;
    for (int axis = 0; axis < window->rank; axis++) {
        taps *= (double)window->size[axis];
        if (span_of(window, axis) > TL_MAX_EXTENT || taps > (double)TL_MAX_EXTENT)
            return tl_fail(TALUS_BAD_INPUT,
                           "its window covers more than 2^30 positions, which is the limit; shrink it");
    }
    return TALUS_OK;
}

static void split_padding(tl_window *window, int axis, int64_t total) {
    window->pad_before[axis] = tl_max(total, 0) / 2;
    window->pad_after[axis] = total - window->pad_before[axis];
}

/* Settles the padding on one axis, and gives the output's extent: 0 if the window does not fit. */
static int64_t pad_axis(tl_layer *layer, int axis, int64_t input) {
    tl_window *window = &layer->sliding;
    int64_t span = span_of(window, axis), stride = window->stride[axis];
    if (layer->padding.is_same)
        split_padding(window, axis, tl_max(0, (tl_ceil_div(input, stride) - 1) * stride + span - input));
    int64_t end = window->pad_before[axis] + input;
    bool rounds_up = layer->rounding != TL_ROUND_DOWN && !layer->padding.is_same;
    int64_t room = end + window->pad_after[axis] - span + (rounds_up ? stride - 1 : 0);
    if (room < 0)
        return 0;
    int64_t output = room / stride + 1;
    if (rounds_up && layer->rounding == TL_ROUND_UP && (output - 1) * stride >= end)
        output--;
    /* With the padding exactly what the last window reaches, rounding down gives `output`. */
    int64_t reach = (output - 1) * stride + span - end;
    if (reach > window->pad_after[axis] || room / stride + 1 > output)
        window->pad_after[axis] = tl_max(reach, 0);
    return output;
}

int64_t tl_window_overhang(const tl_layer *layer, int axis) {
    if (layer->padding.is_same)
        return 0;
    return tl_max(0, layer->sliding.pad_after[axis] - tl_padding_after(&layer->padding, axis));
}

static talus_status refuse_window(const tl_layer *layer, const tl_shape *input) {
    const tl_window *window = &layer->sliding;
    tl_shape spans = {.rank = window->rank}, extents = spans;
    bool is_dilated = false, is_padded = false;
    for (int axis = 0; axis < window->rank; axis++) {
        spans.dims[axis] = span_of(window, axis);
        extents.dims[axis] = input->dims[axis + 1];
        is_dilated = is_dilated || window->dilation[axis] > 1;
        is_padded = is_padded || window->pad_before[axis] > 0 || tl_padding_after(&layer->padding, axis) > 0;
    }
    return tl_fail(TALUS_BAD_INPUT, "%swindow %s is larger than its input %s%s; add padding or remove a pooling layer",
                   is_dilated ? "dilated " : "", tl_shape_label(&spans).text, tl_shape_label(&extents).text,
                   is_padded ? " with its padding" : "");
}

talus_status tl_slide_window(tl_layer *layer, bool tiles) {
    const tl_shape input = layer->shape;
    const tl_window *window = &layer->sliding;
    TL_TRY(state_window(layer, tiles));
    bool fits = true;
    for (int axis = 0; axis < window->rank; axis++) {
        layer->shape.dims[axis + 1] = pad_axis(layer, axis, input.dims[axis + 1]);
        fits = fits && layer->shape.dims[axis + 1] > 0;
        tl_move_field(&layer->field, axis, (double)span_of(window, axis), (double)window->stride[axis],
                      (double)-window->pad_before[axis]);
    }
    return fits ? check_size(window) : refuse_window(layer, &input);
}

talus_status tl_spread_window(tl_layer *layer, const tl_axes *extra) {
    const tl_shape input = layer->shape;
    tl_window *window = &layer->sliding;
    TL_TRY(state_window(layer, false));
    TL_TRY(tl_check_axes(layer, "output_padding", extra));
    TL_TRY(check_size(window));
    for (int axis = 0; axis < window->rank; axis++) {
        int64_t span = span_of(window, axis), stride = window->stride[axis];
        if (input.dims[axis + 1] > TL_MAX_ELEMENTS / stride)
            return tl_fail(TALUS_BAD_INPUT,
                           "its output has more than 2^46 elements, which is the limit; lower its stride");
        if (layer->padding.is_same)
            split_padding(window, axis, span - stride);
        window->pad_after[axis] -= tl_on_axis(extra, axis, 0);
        layer->shape.dims[axis + 1] = tl_deconvolution_output(window, axis, input.dims[axis + 1]);
        if (layer->shape.dims[axis + 1] < 1)
            return tl_fail(TALUS_BAD_INPUT, "its padding cuts away all that it makes of its input %s; use less padding",
                           tl_shape_label(&input).text);
        /* Neighbouring outputs see different inputs, so this is the widest field, about the right centre. */
        double seen = (double)tl_ceil_div(span, stride);
        double centre = ((double)window->pad_before[axis] - (double)(span - 1) / 2) / (double)stride;
        tl_move_field(&layer->field, axis, seen, 1 / (double)stride, centre - (seen - 1) / 2);
    }
    return TALUS_OK;
}
