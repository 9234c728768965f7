/* A graph's inputs: which axis is the batch, and what the open ones are. */
#include "formats/onnx/import/import.h"

#include <string.h>

enum { USUAL_EXTENT = 224 }; /* of an open axis, until the data says */

static const TlPb__Shape *shape_of(const TlPb__Port *port) {
    return port->type && port->type->tensor ? port->type->tensor->shape : NULL;
}

static bool is_open(const TlPb__Extent *extent) {
    return extent->value <= 0;
}

/* The open axis that is named for the batch; else the first, if it is open. */
static int open_batch_axis(const TlPb__Shape *shape) {
    for (size_t axis = 0; shape && axis < shape->n_extents; axis++)
        if (strcasestr(tl_onnx_text(shape->extents[axis]->symbol), "batch"))
            return (int)axis;
    return !shape || (shape->n_extents > 0 && is_open(shape->extents[0])) ? 0 : TL_ONNX_NO_AXIS;
}

int tl_onnx_list_readings(const TlPb__Port *first, tl_onnx_reading *readings) {
    const TlPb__Shape *shape = shape_of(first);
    int count = 0;
    if (open_batch_axis(shape) != TL_ONNX_NO_AXIS) {
        readings[count++] = (tl_onnx_reading){open_batch_axis(shape), TL_ONNX_BATCH};
        return count;
    }
    for (int axis = 0; axis < 2; axis++) {
        int64_t extent = shape->n_extents > 1 ? shape->extents[axis]->value : 0;
        if (extent > 1 && extent < TL_ONNX_BATCH)
            readings[count++] = (tl_onnx_reading){axis, extent};
        if (axis == 0)
            readings[count++] = (tl_onnx_reading){TL_ONNX_NO_AXIS, 1};
    }
    return count;
}

/* An open axis has the extent of the first input's axis of the same name. */
static int64_t open_extent(const tl_onnx_import *in, const TlPb__Extent *extent, const TlPb__Port *first) {
    const TlPb__Shape *named = shape_of(first);
    const tl_onnx_value *known = tl_onnx_find(in, tl_onnx_text(first->name));
    for (size_t axis = 0; known && named && extent->symbol && axis < named->n_extents; axis++)
        if (strcmp(tl_onnx_text(named->extents[axis]->symbol), extent->symbol) == 0)
            return known->shape.dims[axis];
    return USUAL_EXTENT;
}

static tl_onnx_value stated_value(tl_onnx_import *in, const TlPb__Port *port, const TlPb__Port *first,
                                  tl_onnx_reading reading) {
    const TlPb__Shape *shape = shape_of(port);
    if (!shape)
        return tl_onnx_refuse(in, "the file gives it no shape; give one, such as --input-shape 3x224x224");
    if (shape->n_extents > TL_MAX_RANK)
        return tl_onnx_lacks(in, "more than 8 axes");
    bool is_dynamic = reading.batch == TL_ONNX_BATCH;
    tl_onnx_value x = {.shape.rank = (int)shape->n_extents,
                       .batch_axis = is_dynamic ? open_batch_axis(shape) : reading.axis,
                       .batch_outer = 1};
    if (!is_dynamic && reading.axis != TL_ONNX_NO_AXIS &&
        (reading.axis >= x.shape.rank || shape->extents[reading.axis]->value != reading.batch))
        return tl_onnx_mixes_items(in);
    for (int axis = 0; axis < x.shape.rank; axis++) {
        const TlPb__Extent *extent = shape->extents[axis];
        x.shape.dims[axis] = axis == x.batch_axis ? 1
                             : is_open(extent)    ? open_extent(in, extent, first)
                                                  : extent->value;
    }
    return tl_onnx_count(&x) < 0 ? tl_onnx_invalid(in, "it is too large") : x;
}

/* Gives the first input the caller's shape, or notes which of its axes are open. */
static tl_onnx_value settle_first(tl_onnx_import *in, tl_onnx_value x, const TlPb__Shape *stated,
                                  const tl_shape *given) {
    int dropped = tl_onnx_dropped_axis(&x);
    if (given && given->rank != x.shape.rank - (dropped != TL_ONNX_NO_AXIS))
        return tl_onnx_refuse(in, "an item of it is like %s, and cannot be %s; give as many axes",
                              tl_shape_label((tl_shape[]){tl_onnx_item_shape(&x)}).text, tl_shape_label(given).text);
    for (int axis = 0, place = 0; axis < x.shape.rank; axis++) {
        if (axis == dropped || axis == x.batch_axis)
            continue;
        if (given)
            x.shape.dims[axis] = given->dims[place];
        else if (is_open(stated->extents[axis]))
            in->open_axes |= 1U << place;
        place++;
    }
    return x;
}

static tl_onnx_value read_input(tl_onnx_import *in, const TlPb__Port *port, const TlPb__Port *first,
                                tl_onnx_reading reading, const tl_shape *given) {
    tl_onnx_value x = {.batch_outer = 1};
    if (!port->type || !port->type->tensor)
        return tl_onnx_lacks(in, "inputs that are not tensors");
    if (port == first && given && given->rank <= TL_ONNX_ITEM_RANK && !shape_of(port)) {
        x.shape = *given;
        x = tl_onnx_raised(x, given->rank + 1);
        x.batch_axis = 0;
    } else {
        x = stated_value(in, port, first, reading);
        x = port == first && in->status == TALUS_OK ? settle_first(in, x, shape_of(port), given) : x;
    }
    if (in->status == TALUS_OK)
        tl_onnx_check(in, tl_onnx_dtype(port->type->tensor->element, &x.dtype));
    return tl_onnx_count(&x) < 0 ? tl_onnx_invalid(in, "it is too large") : x;
}

json_t *tl_onnx_define_input(tl_onnx_import *in, const TlPb__Port *port, const TlPb__Port *first,
                             tl_onnx_reading reading, const tl_shape *given) {
    const char *name = tl_onnx_text(port->name);
    tl_onnx_value x = read_input(in, port, first, reading, given);
    tl_shape item = tl_onnx_item_shape(&x);
    x.layer = tl_onnx_add_layer(in, json_null(), NULL, 0, item);
    if (in->status != TALUS_OK) {
        tl_prefix_message("input \"%.200s\"", name);
        return NULL;
    }
    in->layers[x.layer] = (tl_onnx_layer){.name = name, .keeps_name = true, .shape = item};
    in->has_doubles |= port == first && x.dtype == TALUS_F64;
    tl_onnx_define(in, name, x);
    json_t *input = json_pack("{s:o}", "shape", tl_onnx_json_list(item.dims, item.rank));
    if (!tl_dtype_is_float(x.dtype)) /* the graph wants the integers themselves */
        json_object_set_new(input, "preprocessing", json_pack("{s:i}", "scale", 1));
    return input;
}
