/* Layers that bring their input to another size: upsample and adaptive_avg_pool. */
#include "model/layers/layers.h"

#include <math.h>

typedef struct resizing {
    tl_axes size;
    tl_numbers factor;
    enum { NEAREST, LINEAR } mode;
    int rounding;    /* a tl_interpolation of the nearest kind */
    int coordinates; /* 0 for the mode's own, or 1 more than a tl_coordinates */
    bool align_corners;
} resizing;

static double factor_on(const resizing *own, int axis) {
    return own->factor.count ? own->factor.values[own->factor.count > 1 ? axis : 0] : 0;
}

static talus_status scale_extents(tl_layer *layer) {
    const resizing *own = TL_OWN(resizing, layer);
    TL_TRY(tl_check_spatial(layer));
    TL_TRY(tl_check_axes(layer, "factor", &(tl_axes){.count = own->factor.count > 1 ? (int)own->factor.count : 0}));
    for (int axis = 1; axis < layer->shape.rank; axis++) {
        double factor = factor_on(own, axis - 1), extent = floor((double)layer->shape.dims[axis] * factor);
        if (extent < 1 || extent > (double)TL_MAX_EXTENT)
            return tl_fail(TALUS_BAD_INPUT,
                           "its factor %g turns %" PRId64 " positions into %.0f; choose one that leaves 1 to 2^30",
                           factor, layer->shape.dims[axis], extent);
        layer->shape.dims[axis] = (int64_t)extent;
    }
    return TALUS_OK;
}

/* A result's position sees `seen` positions, about the middle of its share of the input. */
static void move_field(tl_layer *layer, const tl_shape *input, double seen) {
    for (int axis = 1; axis < input->rank; axis++) {
        double stride = (double)input->dims[axis] / (double)layer->shape.dims[axis];
        double span = seen > 0 ? seen : ceil(stride);
        tl_move_field(&layer->field, axis - 1, span, stride, (stride - span) / 2);
    }
}

static talus_status infer_upsample(tl_model *model, tl_layer *layer) {
    const resizing *own = TL_OWN(resizing, layer);
    const tl_shape input = layer->shape;
    if ((own->factor.count > 0) + tl_axes_stated(&own->size) + (layer->input_count > 1) != 1)
        return tl_fail(TALUS_BAD_INPUT,
                       "it needs a \"factor\", a \"size\" or a second input to match; give it just one of them");
    if (own->align_corners && own->coordinates)
        return tl_fail(TALUS_BAD_INPUT, "both \"align_corners\" and \"coordinates\" say where it samples; keep one");
    TL_TRY(own->factor.count ? scale_extents(layer) : tl_take_size(model, layer, &own->size));
    move_field(layer, &input, own->mode == LINEAR ? 2 : 1);
    return TALUS_OK;
}

static tl_value *resample(tl_graph *graph, const tl_layer *layer, tl_value *x, tl_resampling how) {
    for (int axis = 1; axis < layer->shape.rank; axis++) {
        how.size[axis - 1] = layer->shape.dims[axis];
        how.scale[axis - 1] = factor_on(TL_OWN(resizing, layer), axis - 1);
    }
    return tl_resample(graph, x, &how);
}

static tl_value *lower_upsample(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    const resizing *own = TL_OWN(resizing, layer);
    tl_resampling how = {.interpolation = own->mode == LINEAR ? TL_LINEAR : (tl_interpolation)own->rounding,
                         .coordinates = own->mode == LINEAR ? TL_HALF_PIXEL : TL_ASYMMETRIC};
    if (own->align_corners || own->coordinates)
        how.coordinates = own->align_corners ? TL_ALIGN_CORNERS : (tl_coordinates)(own->coordinates - 1);
    return resample(lowering->graph, layer, inputs[0], how);
}

static const char *const mode_names[] = {"nearest", "linear", NULL};
static const char *const rounding_names[] = {"floor", "ceil", "half_down", "half_up", NULL};
static const char *const coordinate_names[] = {"default", "asymmetric", "half_pixel", "pytorch_half_pixel", NULL};

static const tl_key upsample_keys[] = {
    {TL_OWN_KEY("factor", TL_KEY_NUMBERS, resizing, factor), TL_EXTENT_FROM(0)},
    {TL_OWN_KEY("size", TL_KEY_AXES, resizing, size), TL_EXTENT_FROM(1)},
    {TL_OWN_KEY("mode", TL_KEY_CHOICE, resizing, mode), .choices = mode_names},
    {TL_OWN_KEY("align_corners", TL_KEY_FLAG, resizing, align_corners)},
    {TL_OWN_KEY("coordinates", TL_KEY_CHOICE, resizing, coordinates), .choices = coordinate_names},
    {TL_OWN_KEY("rounding", TL_KEY_CHOICE, resizing, rounding), .choices = rounding_names},
    {0},
};

const tl_layer_type tl_upsample_layer = {
    "upsample", upsample_keys, {1, 2}, .infer = infer_upsample, .lower = lower_upsample};

static talus_status infer_adaptive(tl_model *model, tl_layer *layer) {
    const tl_shape input = layer->shape;
    TL_TRY(tl_take_size(model, layer, &TL_OWN(resizing, layer)->size));
    move_field(layer, &input, 0);
    return TALUS_OK;
}

static tl_value *lower_adaptive(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    if (tl_shape_equal(&layer->shape, &tl_input_of(lowering->model, layer, 0)->shape))
        return inputs[0];
    return resample(lowering->graph, layer, inputs[0], (tl_resampling){.interpolation = TL_AREA});
}

static const tl_key adaptive_keys[] = {
    {TL_OWN_KEY("size", TL_KEY_AXES, resizing, size), TL_EXTENT_FROM(1), .required = true},
    {TL_ACTIVATION_KEY},
    {0},
};

const tl_layer_type tl_adaptive_avg_pool_layer = {
    "adaptive_avg_pool", adaptive_keys, {1, 1}, .infer = infer_adaptive, .lower = lower_adaptive};
