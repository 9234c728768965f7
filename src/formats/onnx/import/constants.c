/* Constants: making and copying them, and the operations that give them. */
#include "formats/onnx/import/import.h"

#include <math.h>
#include <string.h>

int64_t tl_onnx_product(const tl_shape *shape, int first, int end) {
    tl_shape part = {0};
    for (int axis = first; axis < end; axis++)
        part.dims[part.rank++] = shape->dims[axis];
    return tl_shape_count(&part);
}

tl_onnx_value tl_onnx_wrap(const tl_array *array) {
    return (tl_onnx_value){array->shape, array->dtype, TL_ONNX_NO_AXIS, 1, .elements = array->data};
}

void *tl_onnx_new_constant(tl_onnx_import *in, talus_dtype dtype, tl_shape shape, tl_onnx_value *made) {
    tl_array array = {0};
    bool exists = in->status == TALUS_OK && tl_onnx_check(in, tl_onnx_allocate(in->file, dtype, &shape, &array));
    *made = exists ? tl_onnx_wrap(&array) : tl_onnx_invalid(in, "it has no room");
    return exists ? array.data : NULL;
}

bool tl_onnx_is_all(tl_onnx_import *in, const tl_onnx_value *x, double number) {
    if (in->status != TALUS_OK || !tl_onnx_check(in, tl_onnx_charge(in->file, (double)tl_onnx_count(x))))
        return false; /* the room bounds time too */
    for (int64_t i = 0, count = tl_onnx_count(x); x->elements && i < count; i++)
        if (tl_onnx_element(x, i) != number)
            return false;
    return x->elements;
}

bool tl_onnx_is_named(const tl_onnx_value *x, const char *role) {
    const char *dot = x->stored_name ? strrchr(x->stored_name, '.') : NULL;
    return dot && strcmp(dot + 1, role) == 0;
}

bool tl_onnx_holds_batch(const tl_onnx_value *x) {
    for (int64_t i = 0, count = tl_onnx_count(x); x->counts_batch && i < count; i++)
        if (tl_onnx_element(x, i) != 0 && fmod(tl_onnx_element(x, i), TL_ONNX_BATCH) == 0)
            return true;
    return false;
}

tl_onnx_value tl_onnx_copy_strided(tl_onnx_import *in, tl_onnx_value x, tl_shape shape, const int64_t *strides,
                                   int64_t first) {
    tl_onnx_value made;
    char *elements = tl_onnx_new_constant(in, x.dtype, shape, &made);
    if (!elements)
        return made;
    size_t size = tl_dtype_size(x.dtype);
    int64_t index[TL_MAX_RANK] = {0}, count = tl_shape_count(&shape);
    for (int64_t i = 0, from = first; i < count; i++) {
        memcpy(elements + i * size, (const char *)x.elements + from * size, size);
        for (int axis = shape.rank - 1; axis >= 0; axis--) {
            from += strides[axis];
            if (++index[axis] < shape.dims[axis])
                break;
            from -= index[axis] * strides[axis];
            index[axis] = 0;
        }
    }
    x.shape = shape;
    x.elements = elements;
    return x;
}

tl_onnx_value tl_onnx_spread(tl_onnx_import *in, tl_onnx_value x, tl_shape shape) {
    x = tl_onnx_raised(x, shape.rank);
    if (tl_shape_equal(&x.shape, &shape))
        return x;
    int64_t strides[TL_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        strides[axis] = x.shape.dims[axis] == 1 ? 0 : tl_onnx_product(&x.shape, axis + 1, shape.rank);
    return tl_onnx_copy_strided(in, x, shape, strides, 0);
}

static tl_onnx_value read_tensor(tl_onnx_import *in, TlPb__Tensor *tensor) {
    tl_array array;
    return tl_onnx_check(in, tl_onnx_read_tensor(in->file, tensor, &array)) ? tl_onnx_wrap(&array)
                                                                            : tl_onnx_invalid(in, "it has no value");
}

static tl_onnx_value import_constant(tl_onnx_import *in, const char *detail) {
    (void)detail;
    TlPb__Attribute *value = in->node->n_attributes == 1 ? in->node->attributes[0] : NULL;
    if (value && value->tensor)
        return read_tensor(in, value->tensor);
    if (value && tl_onnx_attribute(in, "value_float"))
        return tl_onnx_wrap(&(tl_array){TALUS_F32, TL_SCALAR, .data = &value->number});
    if (value && tl_onnx_attribute(in, "value_int"))
        return tl_onnx_wrap(&(tl_array){TALUS_I64, TL_SCALAR, .data = &value->integer});
    bool lists_floats = tl_onnx_attribute(in, "value_floats");
    if (!value || !(lists_floats || tl_onnx_attribute(in, "value_ints")))
        return tl_onnx_lacks(in, "texts or sparse tensors");
    tl_onnx_value made;
    int64_t count = (int64_t)(lists_floats ? value->n_numbers : value->n_integers);
    if (tl_onnx_new_constant(in, lists_floats ? TALUS_F32 : TALUS_I64, TL_SHAPE(0), &made) && count > 0) {
        made.shape = TL_SHAPE(count);
        made.elements = lists_floats ? (const void *)value->numbers : value->integers;
    }
    return made;
}

static int64_t place_among(int64_t index, int rank) {
    return tl_max(0, tl_min(rank, index < 0 ? index + rank : index));
}

static tl_onnx_value import_shape(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0), made;
    int64_t first = place_among(tl_onnx_integer(in, "start", 0), x.shape.rank);
    int64_t end = place_among(tl_onnx_integer(in, "end", x.shape.rank), x.shape.rank);
    int64_t *extents = tl_onnx_new_constant(in, TALUS_I64, TL_SHAPE(tl_max(0, end - first)), &made);
    for (int64_t axis = first; extents && axis < end; axis++)
        extents[axis - first] = x.shape.dims[axis] * (axis == x.batch_axis ? TL_ONNX_BATCH : 1);
    made.counts_batch = extents && x.batch_axis != TL_ONNX_NO_AXIS;
    return made;
}

static tl_onnx_value import_size(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0), made;
    int64_t *size = tl_onnx_new_constant(in, TALUS_I64, TL_SCALAR, &made);
    if (size) {
        made.counts_batch = x.batch_axis != TL_ONNX_NO_AXIS;
        *size = tl_onnx_count(&x) * (made.counts_batch ? TL_ONNX_BATCH : 1);
    }
    return made;
}

/* A stand-in for a tensor of the shape that an input lists. */
static tl_onnx_value listed_shape(tl_onnx_import *in, int input) {
    tl_onnx_list extents = tl_onnx_extents(in, NULL, input);
    tl_onnx_value like = tl_onnx_wrap(&(tl_array){.shape.rank = extents.count});
    if (extents.count > TL_MAX_RANK)
        return tl_onnx_lacks(in, "more than 8 axes");
    for (int axis = 0; axis < extents.count; axis++) {
        bool is_batch = extents.items[axis] > 0 && extents.items[axis] % TL_ONNX_BATCH == 0;
        if (is_batch && like.batch_axis != TL_ONNX_NO_AXIS)
            return tl_onnx_mixes_items(in);
        like.batch_axis = is_batch ? axis : like.batch_axis;
        like.shape.dims[axis] = extents.items[axis] / (is_batch ? TL_ONNX_BATCH : 1);
    }
    return tl_onnx_count(&like) < 0 ? tl_onnx_invalid(in, "no tensor can have the shape that it is given") : like;
}

tl_onnx_value tl_onnx_expanded(tl_onnx_import *in, tl_onnx_value x, tl_onnx_value like) {
    tl_onnx_value result = tl_onnx_broadcast(in, x, like), zeros;
    if (in->status != TALUS_OK)
        return result;
    if (x.elements) {
        x = tl_onnx_spread(in, x, result.shape);
    } else if (tl_onnx_count(&x) != tl_onnx_count(&result)) {
        tl_shape added = result.shape;
        x = tl_onnx_raised(x, added.rank);
        for (int axis = 0; axis < added.rank; axis++)
            added.dims[axis] /= x.shape.dims[axis];
        tl_onnx_new_constant(in, TALUS_F32, added, &zeros);
        zeros.batch_axis = x.batch_axis == TL_ONNX_NO_AXIS ? result.batch_axis : TL_ONNX_NO_AXIS;
        return tl_onnx_combined(in, "add", x, zeros);
    }
    x.shape = result.shape;
    x.batch_axis = result.batch_axis;
    x.batch_outer = result.batch_outer;
    return x;
}

static tl_onnx_value import_expand(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    return tl_onnx_expanded(in, x, listed_shape(in, 1));
}

static tl_onnx_value import_constant_of_shape(tl_onnx_import *in, const char *detail) {
    (void)detail;
    const TlPb__Attribute *stated = tl_onnx_attribute(in, "value");
    tl_onnx_value fill;
    if (stated && stated->tensor)
        fill = read_tensor(in, stated->tensor);
    else
        tl_onnx_new_constant(in, TALUS_F32, TL_SCALAR, &fill);
    if (tl_onnx_count(&fill) != 1)
        return tl_onnx_invalid(in, "its value is not one number");
    fill.shape = TL_SCALAR;
    return tl_onnx_expanded(in, fill, listed_shape(in, 0));
}

static tl_onnx_value import_range(tl_onnx_import *in, const char *detail) {
    (void)detail;
    double first = tl_onnx_scalar(in, NULL, 0, 0), end = tl_onnx_scalar(in, NULL, 1, 0);
    double step = tl_onnx_scalar(in, NULL, 2, 1), count = ceil((end - first) / step);
    if (!(count < (double)TL_MAX_ELEMENTS))
        return tl_onnx_invalid(in, "its range has no end");
    tl_onnx_value made;
    void *elements = tl_onnx_new_constant(in, tl_onnx_input(in, 0).dtype, TL_SHAPE((int64_t)fmax(0, count)), &made);
    for (int64_t i = 0; elements && i < made.shape.dims[0]; i++)
        tl_element_set(elements, made.dtype, i, first + (double)i * step);
    return made;
}

const tl_onnx_operation tl_onnx_sources[] = {
    {"Constant", import_constant, NULL},
    {"ConstantOfShape", import_constant_of_shape, NULL},
    {"Expand", import_expand, NULL},
    {"Range", import_range, NULL},
    {"Shape", import_shape, NULL},
    {"Size", import_size, NULL},
    {0},
};
