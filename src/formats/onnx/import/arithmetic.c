/* Element-wise layers, and ONNX's broadcasting. */
#include "formats/onnx/import/import.h"

#include <math.h>

tl_onnx_value tl_onnx_apply(tl_onnx_import *in, tl_onnx_value x, json_t *keys) {
    tl_shape shape = x.elements || in->status != TALUS_OK ? tl_onnx_item_shape(&x) : in->layers[x.layer].shape;
    int input = tl_onnx_view(in, x, shape);
    return tl_onnx_held_by(x, tl_onnx_add_layer(in, keys, &input, 1, shape));
}

tl_onnx_value tl_onnx_function(tl_onnx_import *in, tl_onnx_value x, const char *type) {
    return tl_onnx_apply(in, x, json_pack("{s:s}", "type", type));
}

tl_onnx_value tl_onnx_power(tl_onnx_import *in, tl_onnx_value x, double scale, double shift, double power) {
    if (scale == 1 && shift == 0 && power == 1)
        return x;
    return tl_onnx_apply(
        in, x, json_pack("{s:s, s:f, s:f, s:f}", "type", "power", "scale", scale, "shift", shift, "power", power));
}

tl_onnx_value tl_onnx_clipped(tl_onnx_import *in, tl_onnx_value x, double least, double most) {
    if (least == 0 && most == 6)
        return tl_onnx_function(in, x, "relu6");
    most = fmax(-FLT_MAX, fmin(FLT_MAX, most));
    return tl_onnx_apply(
        in, x, json_pack("{s:s, s:f, s:f}", "type", "clip", "min", fmax(-FLT_MAX, fmin(least, most)), "max", most));
}

/* Whether x, raised to `other`'s rank, gives each item its own part of itself or all of itself. */
static bool follows_batch(const tl_onnx_value *x, const tl_onnx_value *other) {
    int axis = other->batch_axis;
    if (axis == TL_ONNX_NO_AXIS)
        return true;
    if (x->batch_axis == TL_ONNX_NO_AXIS)
        return x->shape.dims[axis] == 1;
    return x->batch_axis == axis && x->shape.dims[axis] == other->shape.dims[axis] &&
           x->batch_outer == other->batch_outer;
}

tl_onnx_value tl_onnx_broadcast(tl_onnx_import *in, tl_onnx_value a, tl_onnx_value b) {
    tl_onnx_value result = tl_onnx_raised(a, b.shape.rank), other = tl_onnx_raised(b, a.shape.rank);
    if (!follows_batch(&result, &other) || !follows_batch(&other, &result))
        return tl_onnx_mixes_items(in);
    for (int axis = 0; axis < result.shape.rank; axis++) {
        int64_t *extent = &result.shape.dims[axis];
        if (*extent != other.shape.dims[axis] && *extent != 1 && other.shape.dims[axis] != 1)
            return tl_onnx_refuse(in, "its inputs %s and %s do not broadcast; check the input's shape",
                                  tl_shape_label(&a.shape).text, tl_shape_label(&b.shape).text);
        *extent = *extent == 1 ? other.shape.dims[axis] : *extent;
    }
    if (tl_onnx_count(&result) < 0 || tl_onnx_count(&result) > TL_ONNX_MOST_ELEMENTS)
        return tl_onnx_invalid(in, "its result is too large");
    if (other.batch_axis != TL_ONNX_NO_AXIS) {
        result.batch_axis = other.batch_axis;
        result.batch_outer = other.batch_outer;
    }
    result.is_learned |= other.is_learned;
    return tl_onnx_held_by(result, 0);
}

/* Shapes for layers that hold a, b and their result. Where ONNX's have too many axes, neighbours that broadcast alike
 * become one. */
static void lay_out(tl_onnx_import *in, const tl_onnx_value *values, tl_shape *shapes) {
    const tl_onnx_value *result = &values[2];
    int dropped = tl_onnx_dropped_axis(result), last_kind = -1;
    bool merges = result->shape.rank - (dropped != TL_ONNX_NO_AXIS) > TL_ONNX_ITEM_RANK;
    for (int i = 0; i < 3; i++)
        shapes[i] = (tl_shape){0, {1}};
    for (int axis = 0; axis < result->shape.rank; axis++) {
        if (axis == dropped || (merges && result->shape.dims[axis] == 1))
            continue;
        int kind = (values[0].shape.dims[axis] == 1) + 2 * (values[1].shape.dims[axis] == 1);
        for (int i = 0; i < 3; i++)
            if (merges && kind == last_kind)
                shapes[i].dims[shapes[i].rank - 1] *= values[i].shape.dims[axis];
            else
                shapes[i].dims[shapes[i].rank++] = values[i].shape.dims[axis];
        last_kind = kind;
    }
    for (int i = 0; i < 3; i++)
        shapes[i].rank = (int)tl_max(shapes[i].rank, 1);
    if (shapes[2].rank > TL_ONNX_ITEM_RANK)
        tl_onnx_lacks(in, "broadcasting over more than 4 separate axes");
}

tl_onnx_value tl_onnx_combined(tl_onnx_import *in, const char *type, tl_onnx_value a, tl_onnx_value b) {
    tl_onnx_value values[] = {tl_onnx_raised(a, b.shape.rank), tl_onnx_raised(b, a.shape.rank),
                              tl_onnx_broadcast(in, a, b)};
    if (in->status != TALUS_OK)
        return values[2];
    tl_shape shapes[3];
    lay_out(in, values, shapes);
    int inputs[2];
    for (int i = 0; i < 2; i++)
        inputs[i] = tl_onnx_view_operand(in, values[i], shapes[i], &values[2]);
    return tl_onnx_held_by(values[2], tl_onnx_add_layer(in, json_pack("{s:s}", "type", type), inputs, 2, shapes[2]));
}
