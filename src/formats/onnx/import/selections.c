/* Operations that take some of the elements, or some of them several times. */
#include "formats/onnx/import/import.h"

#include <math.h>
#include <string.h>

static tl_span span_of(int64_t extent, int64_t start, int64_t end, int64_t step) {
    int64_t back = step < 0; /* going down, both limits are one lower */
    start = tl_max(0, tl_min(extent - back, start < 0 ? start + extent : start));
    end = tl_max(-back, tl_min(extent - back, end < 0 ? end + extent : end));
    int64_t size = tl_max(0, back ? tl_ceil_div(start - end, -step) : tl_ceil_div(end - start, step));
    return (tl_span){start, tl_min(size, extent), step};
}

static tl_onnx_value import_slice(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    tl_onnx_list starts = tl_onnx_integers(in, "starts", 1), ends = tl_onnx_extents(in, "ends", 2);
    tl_onnx_list axes = tl_onnx_integers(in, "axes", 3), steps = tl_onnx_integers(in, NULL, 4);
    for (int i = 0; i < starts.count && in->status == TALUS_OK; i++) {
        int axis = tl_onnx_axis(in, i < axes.count ? axes.items[i] : i, x.shape.rank);
        int64_t step = i < steps.count ? steps.items[i] : 1, extent = tl_onnx_whole_shape(in, &x).dims[axis];
        if (i >= ends.count || step == 0)
            return tl_onnx_invalid(in, "it lacks an end, or has a step of 0");
        if (axis != x.batch_axis && ends.items[i] != 0 && ends.items[i] % TL_ONNX_BATCH == 0)
            return tl_onnx_mixes_items(in);
        tl_span span = span_of(extent, starts.items[i], ends.items[i], step);
        if (span.size != extent || step < 0)
            x = tl_onnx_sliced(in, x, axis, span);
    }
    return x;
}

static tl_onnx_value import_split(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0), first = x, sizes = {0};
    int axis = tl_onnx_axis(in, tl_onnx_integer(in, "axis", 0), x.shape.rank), count = (int)in->node->n_outputs;
    const TlPb__Attribute *stated = tl_onnx_attribute(in, "split");
    if (tl_onnx_has_input(in, 1))
        sizes = tl_onnx_constant_input(in, 1);
    else if (stated)
        sizes = tl_onnx_wrap(&(tl_array){TALUS_I64, TL_SHAPE((int64_t)stated->n_integers), .data = stated->integers});
    if (sizes.elements && tl_onnx_count(&sizes) != count)
        return tl_onnx_invalid(in, "it has not one size for each output");
    int64_t extent = x.shape.dims[axis], start = 0;
    for (int i = 0; i < count && in->status == TALUS_OK; i++) {
        double size =
            sizes.elements ? tl_onnx_element(&sizes, i) : (double)tl_min(tl_ceil_div(extent, count), extent - start);
        if (!(size >= 0 && size <= (double)(extent - start)))
            return axis == x.batch_axis ? tl_onnx_mixes_items(in)
                                        : tl_onnx_invalid(in, "its parts do not fit its input");
        tl_onnx_value part = tl_onnx_sliced(in, x, axis, (tl_span){start, (int64_t)size, 1});
        tl_onnx_set_output(in, i, part);
        first = i == 0 ? part : first;
        start += (int64_t)size;
    }
    return first;
}

/* Indices that are data, with the negative ones counted from the end. */
static int view_indices(tl_onnx_import *in, tl_onnx_value indices, int64_t count) {
    tl_onnx_value turns = tl_onnx_power(in, tl_onnx_clipped(in, indices, -1, 0), (double)-count, 0, 1);
    return tl_onnx_view(in, tl_onnx_combined(in, "add", indices, turns), TL_SHAPE(1, tl_onnx_count(&indices)));
}

/* `layer` gives [width, positions] for the indices; this is the same with the width as a last axis of theirs. */
static tl_onnx_value beside_indices(tl_onnx_import *in, tl_onnx_value indices, int layer, int64_t width) {
    if (indices.shape.rank == TL_MAX_RANK)
        return tl_onnx_lacks(in, "more than 8 axes");
    tl_onnx_value x = tl_onnx_held_by(tl_onnx_raised(indices, indices.shape.rank + 1), layer);
    x.shape.dims[0] = width;
    return tl_onnx_moved(in, x, 0, x.shape.rank - 1);
}

static tl_onnx_value embed(tl_onnx_import *in, tl_onnx_value table, tl_onnx_value indices) {
    int64_t count = table.shape.dims[0], units = tl_onnx_product(&table.shape, 1, table.shape.rank);
    int input = view_indices(in, indices, count);
    json_t *keys =
        json_pack("{s:s, s:I, s:I}", "type", "embedding", "count", (json_int_t)count, "units", (json_int_t)units);
    int layer = tl_onnx_add_layer(in, keys, &input, 1, TL_SHAPE(units, tl_onnx_count(&indices)));
    tl_onnx_store(in, layer, "weight", table, TL_SHAPE(count, units));
    tl_onnx_share(in, layer);
    tl_onnx_value x = beside_indices(in, indices, layer, units);
    if (in->status != TALUS_OK)
        return x;
    x.shape.rank--;
    for (int axis = 1; axis < table.shape.rank; axis++)
        x.shape.dims[x.shape.rank++] = table.shape.dims[axis];
    x.dtype = table.dtype;
    x.is_learned = true;
    return x;
}

static tl_onnx_value import_gather(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0), indices = tl_onnx_input(in, 1);
    int axis = tl_onnx_axis(in, tl_onnx_integer(in, "axis", 0), x.shape.rank);
    if (x.shape.rank + indices.shape.rank - 1 > TL_MAX_RANK)
        return tl_onnx_lacks(in, "more than 8 axes");
    if (!indices.elements && x.elements && axis == 0)
        return embed(in, tl_onnx_constant_input(in, 0), indices);
    indices = tl_onnx_constant_input(in, 1);
    int64_t count = tl_onnx_count(&indices), extent = x.shape.dims[axis];
    int64_t *places = axis == x.batch_axis ? NULL : tl_onnx_scratch(in, count, sizeof *places);
    if (!places)
        return tl_onnx_mixes_items(in);
    for (int64_t i = 0; i < count; i++) {
        double index = tl_onnx_element(&indices, i);
        if (!(index >= (double)-extent && index < (double)extent))
            return tl_onnx_invalid(in, "an index lies outside its input");
        places[i] = (int64_t)index + (index <= -1 ? extent : 0);
    }
    tl_shape before = tl_onnx_whole_shape(in, &x), after = {0};
    for (int i = 0; i < before.rank; i++)
        for (int j = 0; j < (i == axis ? indices.shape.rank : 1); j++)
            after.dims[after.rank++] = i == axis ? indices.shape.dims[j] : before.dims[i];
    return tl_onnx_reshaped(in, tl_onnx_picked(in, x, axis, places, count), after);
}

static tl_onnx_value import_one_hot(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value indices = tl_onnx_input(in, 0), values = tl_onnx_constant_input(in, 2);
    double depth = tl_onnx_scalar(in, NULL, 1, 0);
    if (in->status != TALUS_OK || tl_onnx_count(&values) != 2 || !(depth >= 1 && depth <= TL_MAX_EXTENT))
        return tl_onnx_invalid(in, "it needs a depth and two values");
    int64_t classes = (int64_t)depth;
    int input = view_indices(in, indices, classes);
    json_t *keys = json_pack("{s:s, s:I}", "type", "one_hot", "classes", (json_int_t)classes);
    tl_onnx_value x = beside_indices(
        in, indices, tl_onnx_add_layer(in, keys, &input, 1, TL_SHAPE(classes, tl_onnx_count(&indices))), classes);
    x = tl_onnx_moved(in, x, x.shape.rank - 1, tl_onnx_axis(in, tl_onnx_integer(in, "axis", -1), x.shape.rank));
    x.dtype = values.dtype;
    return tl_onnx_power(in, x, tl_onnx_element(&values, 1) - tl_onnx_element(&values, 0), tl_onnx_element(&values, 0),
                         1);
}

/* Extends an axis with its own elements. */
static tl_onnx_value continued(tl_onnx_import *in, tl_onnx_value x, int axis, int64_t before, int64_t after,
                               const char *mode) {
    int64_t extent = x.shape.dims[axis], count = before + extent + after;
    bool reflects = strcmp(mode, "reflect") == 0, wraps = strcmp(mode, "wrap") == 0;
    if (extent < 1 || !(reflects || wraps || strcmp(mode, "edge") == 0))
        return tl_onnx_invalid(in, "its mode is unknown, or its input is empty");
    int64_t *places = tl_onnx_scratch(in, count, sizeof *places),
            period = reflects ? tl_max(1, 2 * extent - 2) : extent;
    for (int64_t i = 0; places && i < count; i++) {
        int64_t turned = ((i - before) % period + period) % period;
        places[i] = wraps      ? turned
                    : reflects ? tl_min(turned, period - turned)
                               : tl_max(0, tl_min(extent - 1, i - before));
    }
    return places ? tl_onnx_picked(in, x, axis, places, count) : x;
}

static tl_onnx_value filled(tl_onnx_import *in, tl_onnx_value x, int axis, int64_t before, int64_t after, double fill) {
    tl_onnx_value parts[] = {x, x, x}, one;
    void *element = tl_onnx_new_constant(in, x.dtype, TL_SCALAR, &one);
    if (!element)
        return one;
    tl_element_set(element, x.dtype, 0, fill);
    for (int side = 0; side <= 2; side += 2) {
        parts[side].shape.dims[axis] = side == 0 ? before : after;
        parts[side] = tl_onnx_spread(in, one, parts[side].shape);
        parts[side].batch_axis = x.batch_axis;
        parts[side].batch_outer = x.batch_outer;
    }
    return tl_onnx_joined(in, parts, 3, axis);
}

static tl_onnx_value pad_image(tl_onnx_import *in, tl_onnx_value x, int64_t (*pads)[2], double fill) {
    tl_shape shape = tl_onnx_image_shape(in, &x, 1);
    json_t *padding = json_array();
    for (int axis = 1; axis < shape.rank; axis++) {
        json_array_append_new(padding, tl_onnx_json_list(pads[axis + 1], 2));
        shape.dims[axis] += pads[axis + 1][0] + pads[axis + 1][1];
    }
    return tl_onnx_apply_to_image(in, x, json_pack("{s:s, s:o, s:f}", "type", "pad", "padding", padding, "value", fill),
                                  shape);
}

/* Fills `pads` by axis, and does the cutting that negative ones stand for. */
static tl_onnx_value read_pads(tl_onnx_import *in, int64_t (*pads)[2]) {
    tl_onnx_value x = tl_onnx_input(in, 0);
    tl_onnx_list stated = tl_onnx_integers(in, "pads", 1), axes = tl_onnx_integers(in, NULL, 3);
    int count = axes.count > 0 ? axes.count : x.shape.rank;
    if (stated.count != 2 * count)
        return tl_onnx_invalid(in, "it has not two pads for each axis");
    for (int i = 0; i < count && in->status == TALUS_OK; i++) {
        int axis = tl_onnx_axis(in, axes.count > 0 ? axes.items[i] : i, x.shape.rank);
        int64_t before = stated.items[i], after = stated.items[count + i];
        tl_span kept = {-tl_min(before, 0), x.shape.dims[axis] + tl_min(before, 0) + tl_min(after, 0), 1};
        if (kept.size < 0 || before > TL_MAX_EXTENT || after > TL_MAX_EXTENT)
            return tl_onnx_invalid(in, "its pads do not fit its input");
        if (before != 0 || after != 0)
            x = tl_onnx_sliced(in, x, axis, kept);
        pads[axis][0] = tl_max(before, 0);
        pads[axis][1] = tl_max(after, 0);
    }
    return x;
}

static tl_onnx_value import_pad(tl_onnx_import *in, const char *detail) {
    (void)detail;
    int64_t pads[TL_MAX_RANK][2] = {{0}};
    tl_onnx_value x = read_pads(in, pads);
    const char *mode = tl_onnx_word(in, "mode", "constant");
    double fill = tl_onnx_scalar(in, "value", 2, 0);
    bool fills = strcmp(mode, "constant") == 0;
    unsigned padded = 0;
    for (int axis = 0; axis < x.shape.rank; axis++)
        padded |= (unsigned)(pads[axis][0] + pads[axis][1] > 0) << axis;
    if (fills && isfinite(fill) && padded && !(padded & 3) && tl_onnx_is_image(&x))
        return pad_image(in, x, pads, fill);
    for (int axis = 0; axis < x.shape.rank; axis++)
        if (padded >> axis & 1)
            x = fills ? filled(in, x, axis, pads[axis][0], pads[axis][1], fill)
                      : continued(in, x, axis, pads[axis][0], pads[axis][1], mode);
    return x;
}

static tl_onnx_value import_tile(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    tl_onnx_list repeats = tl_onnx_extents(in, NULL, 1);
    if (repeats.count != x.shape.rank)
        return tl_onnx_invalid(in, "it has not one count for each axis");
    for (int axis = 0; axis < x.shape.rank; axis++) {
        int64_t count = repeats.items[axis], extent = x.shape.dims[axis];
        if (count == TL_ONNX_BATCH && extent == 1 && x.batch_axis == TL_ONNX_NO_AXIS)
            x.batch_axis = axis;
        else if (count > 0 && count % TL_ONNX_BATCH == 0)
            return tl_onnx_mixes_items(in);
        else if (count < 1 || (double)count * (double)extent > TL_MAX_EXTENT)
            return tl_onnx_invalid(in, "its result is empty or too large");
        else if (count > 1)
            x = continued(in, x, axis, 0, (count - 1) * extent, "wrap");
    }
    return x;
}

const tl_onnx_operation tl_onnx_selections[] = {
    {"Gather", import_gather, NULL},
    {"OneHot", import_one_hot, NULL},
    {"Pad", import_pad, NULL},
    {"Slice", import_slice, NULL},
    {"Split", import_split, NULL},
    {"Tile", import_tile, NULL},
    {0},
};
