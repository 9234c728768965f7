/* Reshaping, transposing, slicing and joining values. */
#include "formats/onnx/import/import.h"

#include <string.h>

tl_shape tl_onnx_whole_shape(const tl_onnx_import *in, const tl_onnx_value *x) {
    tl_shape whole = x->shape;
    if (x->batch_axis != TL_ONNX_NO_AXIS)
        whole.dims[x->batch_axis] *= in->batch;
    return whole;
}

/* The batch keeps its place among the elements, which must lie within one of the new axes. */
tl_onnx_value tl_onnx_reshaped(tl_onnx_import *in, tl_onnx_value x, tl_shape whole) {
    if (x.batch_axis != TL_ONNX_NO_AXIS) {
        int64_t outside = tl_onnx_product(&x.shape, 0, x.batch_axis) * x.batch_outer;
        int axis = 0;
        for (; axis < whole.rank && whole.dims[axis] > 0 && outside % whole.dims[axis] == 0; axis++)
            outside /= whole.dims[axis];
        if (axis == whole.rank || outside < 1 || whole.dims[axis] % (outside * in->batch) != 0)
            return tl_onnx_mixes_items(in);
        whole.dims[axis] /= in->batch;
        x.batch_axis = axis;
        x.batch_outer = outside;
    }
    if (tl_shape_count(&whole) != tl_onnx_count(&x))
        return tl_onnx_refuse(in, "it cannot make %s into %s; check the input's shape", tl_shape_label(&x.shape).text,
                              tl_shape_label(&whole).text);
    x.shape = whole;
    return x;
}

tl_onnx_value tl_onnx_raised(tl_onnx_value x, int rank) {
    int added = rank - x.shape.rank;
    if (added <= 0)
        return x;
    for (int axis = rank - 1; axis >= 0; axis--)
        x.shape.dims[axis] = axis < added ? 1 : x.shape.dims[axis - added];
    x.shape.rank = rank;
    x.batch_axis += x.batch_axis == TL_ONNX_NO_AXIS ? 0 : added;
    return x;
}

/* Two transposes in a row become one, or none: models that keep their channels last are full of them. */
static int add_transpose(tl_onnx_import *in, int input, const int *order) {
    if (in->status != TALUS_OK)
        return 0;
    const tl_onnx_layer *before = &in->layers[input];
    const json_t *type = json_object_get(before->keys, "type");
    const json_t *earlier =
        type && strcmp(json_string_value(type), "transpose") == 0 ? json_object_get(before->keys, "axes") : NULL;
    tl_shape shape = before->shape;
    int64_t axes[TL_ONNX_ITEM_RANK];
    bool moves = false;
    for (int axis = 0; axis < shape.rank; axis++) {
        shape.dims[axis] = before->shape.dims[order[axis]];
        axes[axis] = earlier ? json_integer_value(json_array_get(earlier, (size_t)order[axis])) : order[axis];
        moves |= axes[axis] != axis;
    }
    input = earlier ? before->inputs[0] : input;
    if (!moves)
        return input;
    return tl_onnx_add_layer(in,
                             json_pack("{s:s, s:o}", "type", "transpose", "axes", tl_onnx_json_list(axes, shape.rank)),
                             &input, 1, shape);
}

/* For more axes than a layer has: brings each run of them forward in turn. */
static int transpose_by_runs(tl_onnx_import *in, tl_onnx_value x, tl_shape shape, const int *order) {
    int now[TL_MAX_RANK], rank = shape.rank;
    for (int axis = 0; axis < rank; axis++)
        now[axis] = axis;
    for (int done = 0, length; done < rank; done += length) {
        int first = done, was[TL_MAX_RANK];
        while (first + 1 < rank && now[first] != order[done])
            first++;
        for (length = 1; first + length < rank && now[first + length] == order[done + length];)
            length++;
        if (first == done)
            continue;
        tl_shape parts = TL_SHAPE(1, 1, 1, 1);
        for (int i = 0; i < rank; i++)
            parts.dims[(i >= done) + (i >= first) + (i >= first + length)] *= shape.dims[now[i]];
        x.layer = add_transpose(in, tl_onnx_view(in, x, parts), (int[]){0, 2, 1, 3});
        memcpy(was, now, sizeof now);
        for (int i = done; i < first + length; i++)
            now[i] = i < done + length ? was[first + i - done] : was[i - length];
    }
    return x.layer;
}

static int transpose_data(tl_onnx_import *in, tl_onnx_value x, const int *order) {
    tl_shape shape = {0}; /* axes of 1 play no part */
    int place[TL_MAX_RANK] = {0}, rest[TL_MAX_RANK] = {0};
    for (int axis = 0; axis < x.shape.rank; axis++)
        if (x.shape.dims[axis] > 1) {
            place[axis] = shape.rank;
            shape.dims[shape.rank++] = x.shape.dims[axis];
        }
    bool moves = false;
    for (int axis = 0, count = 0; axis < x.shape.rank; axis++)
        if (x.shape.dims[order[axis]] > 1) {
            moves |= place[order[axis]] != count;
            rest[count++] = place[order[axis]];
        }
    if (!moves)
        return x.layer;
    return shape.rank <= TL_ONNX_ITEM_RANK ? add_transpose(in, tl_onnx_view(in, x, shape), rest)
                                           : transpose_by_runs(in, x, shape, rest);
}

tl_onnx_value tl_onnx_transposed(tl_onnx_import *in, tl_onnx_value x, const int *order) {
    if (in->status != TALUS_OK)
        return x;
    tl_onnx_value result = x;
    int64_t strides[TL_MAX_RANK] = {0};
    for (int axis = 0; axis < x.shape.rank; axis++) {
        result.shape.dims[axis] = x.shape.dims[order[axis]];
        strides[axis] = tl_onnx_product(&x.shape, order[axis] + 1, x.shape.rank);
        result.batch_axis = order[axis] == x.batch_axis ? axis : result.batch_axis;
    }
    if (x.elements)
        return tl_onnx_copy_strided(in, result, result.shape, strides, 0);
    result.layer = transpose_data(in, x, order);
    return result;
}

tl_onnx_value tl_onnx_moved(tl_onnx_import *in, tl_onnx_value x, int from, int to) {
    int order[TL_MAX_RANK] = {0};
    for (int axis = 0, next = 0; axis < x.shape.rank; axis++) {
        next += axis != to && next == from;
        order[axis] = axis == to ? from : next++;
    }
    return from == to ? x : tl_onnx_transposed(in, x, order);
}

tl_onnx_value tl_onnx_sliced(tl_onnx_import *in, tl_onnx_value x, int axis, tl_span span) {
    span.step = span.size > 1 ? span.step : 1;
    if (in->status != TALUS_OK || axis == x.batch_axis)
        return tl_onnx_mixes_items(in);
    if (span.size == x.shape.dims[axis] && span.step == 1)
        return x;
    tl_shape shape = x.shape;
    shape.dims[axis] = span.size;
    if (x.elements) {
        int64_t strides[TL_MAX_RANK] = {0};
        for (int i = 0; i < shape.rank; i++)
            strides[i] = tl_onnx_product(&x.shape, i + 1, shape.rank);
        int64_t first = span.start * strides[axis];
        strides[axis] *= span.step;
        return tl_onnx_copy_strided(in, x, shape, strides, first);
    }
    tl_shape item = tl_onnx_item_shape_around(&x, &axis);
    int input = tl_onnx_view(in, x, item);
    item.dims[axis] = span.size;
    json_t *keys = json_pack("{s:s, s:i, s:I, s:I, s:I}", "type", "slice", "axis", axis, "start",
                             (json_int_t)span.start, "size", (json_int_t)span.size, "step", (json_int_t)span.step);
    x.layer = tl_onnx_add_layer(in, keys, &input, 1, item);
    x.shape = shape;
    return x;
}

static tl_onnx_value join_constants(tl_onnx_import *in, const tl_onnx_value *parts, int64_t count, int axis,
                                    tl_onnx_value like) {
    tl_onnx_value made;
    for (int64_t i = 0; i < count; i++) /* only a float that holds the batch size is widened */
        like.dtype = parts[i].dtype == TALUS_F64 ? TALUS_F64 : like.dtype;
    char *to = tl_onnx_new_constant(in, like.dtype, like.shape, &made);
    int64_t rows = to && tl_onnx_count(&like) > 0 ? tl_onnx_product(&like.shape, 0, axis) : 0;
    if (!to || !tl_onnx_check(in, tl_onnx_charge(in->file, (double)rows * (double)count)))
        return made;
    like.elements = to;
    for (int64_t row = 0; row < rows; row++)
        for (const tl_onnx_value *part = parts; part < parts + count; part++) {
            int64_t length = tl_onnx_count(part) / rows;
            tl_convert(to, like.dtype, (const char *)part->elements + row * length * tl_dtype_size(part->dtype),
                       part->dtype, length);
            to += length * tl_dtype_size(like.dtype);
        }
    return like;
}

static tl_onnx_value join_data(tl_onnx_import *in, const tl_onnx_value *parts, int64_t count, int axis,
                               tl_onnx_value like) {
    int inputs[TL_MAX_LAYER_INPUTS], taken = 0, item_axis = axis;
    tl_shape sum = tl_onnx_item_shape_around(&like, &item_axis);
    sum.dims[item_axis] = 0;
    for (int64_t i = 0; i < count && in->status == TALUS_OK; i++) {
        tl_shape item = sum;
        item.dims[item_axis] = parts[i].shape.dims[axis];
        sum.dims[item_axis] += item.dims[item_axis];
        if (item.dims[item_axis] > 0)
            inputs[taken++] = tl_onnx_view_operand(in, parts[i], item, &like);
        if (taken == TL_MAX_LAYER_INPUTS || (i == count - 1 && taken > 1)) {
            inputs[0] =
                tl_onnx_add_layer(in, json_pack("{s:s, s:i}", "type", "concat", "axis", item_axis), inputs, taken, sum);
            taken = 1;
        }
    }
    return tl_onnx_held_by(like, taken > 0 ? inputs[0] : 0);
}

tl_onnx_value tl_onnx_joined(tl_onnx_import *in, const tl_onnx_value *parts, int64_t count, int axis) {
    tl_onnx_value like = parts[0];
    like.shape.dims[axis] = 0;
    bool all_constant = true;
    for (const tl_onnx_value *part = parts; part < parts + count && in->status == TALUS_OK; part++) {
        tl_shape shape = part->shape;
        shape.dims[axis] = like.shape.dims[axis];
        if (part->batch_axis == axis || part->batch_axis != like.batch_axis || part->batch_outer != like.batch_outer)
            return tl_onnx_mixes_items(in);
        if (!tl_shape_equal(&shape, &like.shape))
            return tl_onnx_refuse(in, "it cannot join %s and %s; check the input's shape",
                                  tl_shape_label(&parts[0].shape).text, tl_shape_label(&part->shape).text);
        like.shape.dims[axis] += part->shape.dims[axis];
        if (tl_onnx_count(&like) < 0 || like.shape.dims[axis] > TL_MAX_EXTENT)
            return tl_onnx_invalid(in, "its result is too large");
        like.counts_batch |= part->counts_batch;
        like.is_learned |= part->is_learned;
        all_constant = all_constant && part->elements;
    }
    if (in->status != TALUS_OK)
        return parts[0];
    return (all_constant ? join_constants : join_data)(in, parts, count, axis, like);
}

/* Each run of evenly spaced indices is one slice. */
tl_onnx_value tl_onnx_picked(tl_onnx_import *in, tl_onnx_value x, int axis, const int64_t *indices, int64_t count) {
    tl_onnx_value *parts = NULL;
    int64_t part_count = 0;
    for (int64_t first = 0; part_count == 0 || first < count; first += parts[part_count++].shape.dims[axis]) {
        tl_span run = {count > 0 ? indices[first] : 0, tl_min(count, 1),
                       first + 1 < count ? indices[first + 1] - indices[first] : 1};
        while (run.step != 0 && first + run.size < count &&
               indices[first + run.size] == run.start + run.size * run.step)
            run.size++;
        tl_onnx_value part = tl_onnx_sliced(in, x, axis, run);
        if (in->status != TALUS_OK || !tl_onnx_check(in, tl_onnx_charge(in->file, 4 * sizeof part)))
            return part;
        parts = tl_arena_grow(&in->file->arena, parts, (size_t)part_count, sizeof part);
        if (!parts) {
            in->status = tl_out_of_memory();
            return part;
        }
        parts[part_count] = part;
    }
    return part_count == 1 ? parts[0] : tl_onnx_joined(in, parts, part_count, axis);
}
