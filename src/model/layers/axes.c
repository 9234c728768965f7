/* What shape rules share: axes, their checks, and receptive fields. */
#include "model/layers/layers.h"

#include <math.h>

tl_shape tl_held_shape(int64_t rows, const tl_shape *shape) {
    tl_shape held = {shape->rank + 1, {rows}};
    for (int axis = 0; axis < shape->rank; axis++)
        held.dims[tl_held_axis(shape->rank, axis)] = shape->dims[axis];
    return held;
}

tl_value *tl_swap_with_channels(tl_graph *graph, tl_value *x, int64_t axis) {
    if (!x || axis == 0)
        return x;
    int axes[TL_MAX_RANK] = {0, 1, 2, 3, 4};
    axes[axis] = x->shape.rank - 1;
    axes[x->shape.rank - 1] = (int)axis;
    return tl_transpose(graph, x, axes);
}

int64_t tl_on_axis(const tl_axes *axes, int axis, int64_t unstated) {
    if (axes->for_all)
        return axes->values[0];
    return axes->count > 0 ? axes->values[axis] : unstated;
}

int64_t tl_padding_after(const tl_axes *padding, int axis) {
    return padding->after[padding->for_all ? 0 : axis];
}

talus_status tl_check_spatial(const tl_layer *layer) {
    if (layer->shape.rank > 1)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT,
                   "%s needs an input with channels and spatial axes, such as 1x28x28, but its input is %s; put it "
                   "before any dense or flatten layer, or reshape the data",
                   layer->type->name, tl_shape_label(&layer->shape).text);
}

talus_status tl_check_axes(const tl_layer *layer, const char *key, const tl_axes *axes) {
    const tl_shape *input = &layer->shape;
    if (axes->count == 0 || axes->count == input->rank - 1)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT,
                   "its %s has %d number%s, but its input %s has %d spatial ax%cs after the channels; give one number "
                   "for each",
                   key, axes->count, axes->count == 1 ? "" : "s", tl_shape_label(input).text, input->rank - 1,
                   input->rank == 2 ? 'i' : 'e');
}

talus_status tl_check_axis(const tl_layer *layer, int64_t axis) {
    if (axis >= 0 && axis < layer->shape.rank)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT, "the shape %s has no axis %" PRId64 "; count from 0, the channels, up to %d",
                   tl_shape_label(&layer->shape).text, axis, layer->shape.rank - 1);
}

talus_status tl_take_size(const tl_model *model, tl_layer *layer, const tl_axes *size) {
    TL_TRY(tl_check_spatial(layer));
    TL_TRY(tl_check_axes(layer, "size", size));
    const tl_layer *other = layer->input_count > 1 ? tl_input_of(model, layer, 1) : NULL;
    if (!other == !tl_axes_stated(size))
        return tl_fail(TALUS_BAD_INPUT, "it needs a \"size\" or a second input to match; give it just one of them");
    if (other && other->shape.rank != layer->shape.rank)
        return tl_fail(TALUS_BAD_INPUT, "its input %s cannot match \"%s\", which is %s; give both as many axes",
                       tl_shape_label(&layer->shape).text, other->name, tl_shape_label(&other->shape).text);
    for (int axis = 1; axis < layer->shape.rank; axis++)
        layer->shape.dims[axis] = other ? other->shape.dims[axis] : tl_on_axis(size, axis - 1, 1);
    return TALUS_OK;
}

void tl_move_field(tl_field *field, int axis, double span, double stride, double start) {
    field->size[axis] += (span - 1) * fabs(field->stride[axis]);
    field->offset[axis] += start * field->stride[axis];
    field->stride[axis] *= stride;
}

void tl_join_fields(const tl_model *model, tl_layer *layer, double (*pick)(double, double)) {
    tl_field *field = &layer->field;
    for (int i = 1; i < layer->input_count; i++) {
        const tl_field *other = &tl_input_of(model, layer, i)->field;
        if (field->rank == 0) /* a constant sees nothing */
            *field = *other;
        for (int axis = 0; axis < tl_min(field->rank, other->rank); axis++) {
            field->size[axis] = fmax(field->size[axis], other->size[axis]);
            field->stride[axis] = fmax(field->stride[axis], other->stride[axis]);
            field->offset[axis] = pick(field->offset[axis], other->offset[axis]);
        }
    }
}
