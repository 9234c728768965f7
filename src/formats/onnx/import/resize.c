/* Resize and Upsample. The upsample layer does the usual kinds; for the rest, each axis is multiplied by a matrix. */
#include "formats/onnx/import/import.h"

#include <math.h>
#include <string.h>

typedef enum mode { NEAREST, LINEAR, CUBIC } mode;
static const char *const mode_names[] = {"nearest", "linear", "cubic", NULL};

/* The layer has the first four. */
typedef enum coordinates {
    ASYMMETRIC,
    HALF_PIXEL,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    SYMMETRIC,
    TF_NEAREST,
    TF_CROP
} coordinates;
static const char *const coordinate_names[] = {
    "asymmetric",           "half_pixel",           "pytorch_half_pixel", "align_corners",
    "half_pixel_symmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};

typedef enum rounding { FLOOR, CEIL, HALF_DOWN, HALF_UP } rounding;
static const char *const rounding_names[] = {"floor", "ceil", "round_prefer_floor", "round_prefer_ceil", NULL};

typedef struct resized_axis {
    int64_t input, output;
    double scale, length; /* `length` is the output's before it is rounded down */
    double start, end;    /* of the part that TF_CROP takes, from 0 to 1 */
} resized_axis;

typedef struct resizing {
    int mode, coordinates, rounding;
    bool by_scales;
    resized_axis axes[TL_MAX_RANK];
} resizing;

static int choose(tl_onnx_import *in, const char *name, const char *otherwise, const char *const *choices) {
    int index = 0;
    if (in->status == TALUS_OK)
        tl_onnx_check(in, tl_choose(name, tl_onnx_word(in, name, otherwise), choices, &index));
    return in->status == TALUS_OK ? index : 0;
}

static tl_onnx_value optional_input(tl_onnx_import *in, int index) {
    tl_onnx_value none = {.shape = TL_SHAPE(0)}, x = tl_onnx_has_input(in, index) ? tl_onnx_input(in, index) : none;
    return tl_onnx_has_input(in, index) && !x.elements ? tl_onnx_constant_input(in, index) : x;
}

static void size_axis(tl_onnx_import *in, resized_axis *axis, double stated, bool is_scale) {
    axis->length = is_scale ? stated * (double)axis->input : stated;
    axis->scale = is_scale ? stated : stated / (double)axis->input;
    if (!((float)axis->length >= 1 && axis->length <= TL_MAX_EXTENT)) {
        tl_onnx_invalid(in, "its result is empty or too large");
        return;
    }
    axis->output = (int64_t)(is_scale ? (float)axis->length : axis->length);
    /* ONNX aligns the corners of the length before rounding; PyTorch meant the one after. */
    if (strcmp(tl_onnx_text(in->file->model->producer), "pytorch") == 0)
        axis->length = (double)axis->output;
}

static void read_sizes(tl_onnx_import *in, const tl_onnx_value *x, resizing *how) {
    bool is_old = in->file->opset < 11;
    const TlPb__Attribute *listed = tl_onnx_attribute(in, "scales");
    tl_onnx_value stated =
        listed ? tl_onnx_wrap(&(tl_array){TALUS_F32, TL_SHAPE((int64_t)listed->n_numbers), .data = listed->numbers})
               : optional_input(in, is_old ? 1 : 2);
    how->by_scales = tl_onnx_count(&stated) > 0;
    stated = how->by_scales ? stated : optional_input(in, 3);
    tl_onnx_list axes = tl_onnx_integers(in, "axes", -1);
    int count = axes.count > 0 ? axes.count : x->shape.rank;
    tl_onnx_value box = how->coordinates == TF_CROP ? tl_onnx_constant_input(in, 1) : stated;
    if (tl_onnx_count(&stated) != count || tl_onnx_count(x) == 0 ||
        (how->coordinates == TF_CROP && tl_onnx_count(&box) != 2 * count))
        tl_onnx_invalid(in, "it has not one size for each axis");
    for (int i = 0; i < x->shape.rank; i++)
        how->axes[i] = (resized_axis){x->shape.dims[i], x->shape.dims[i], 1, (double)x->shape.dims[i], 0, 1};
    for (int i = 0; i < count && in->status == TALUS_OK; i++) {
        int axis = tl_onnx_axis(in, axes.count > 0 ? axes.items[i] : i, x->shape.rank);
        double number = tl_onnx_element(&stated, i);
        if (axis == x->batch_axis && !how->by_scales)
            number /= fmod(number, TL_ONNX_BATCH) == 0 ? TL_ONNX_BATCH : (double)in->batch;
        size_axis(in, &how->axes[axis], number, how->by_scales);
        if (how->coordinates == TF_CROP) {
            how->axes[axis].start = tl_onnx_element(&box, i);
            how->axes[axis].end = tl_onnx_element(&box, count + i);
        }
    }
}

static double source_of(const resizing *how, const resized_axis *axis, double place) {
    double last = (double)(axis->input - 1), centred = (place + 0.5) / axis->scale - 0.5;
    switch ((coordinates)how->coordinates) {
    case ASYMMETRIC: return place / axis->scale;
    case HALF_PIXEL: return centred;
    case PYTORCH_HALF_PIXEL: return axis->output > 1 ? centred : 0;
    case ALIGN_CORNERS: return axis->output > 1 ? place * last / (axis->length - 1) : 0;
    case SYMMETRIC: return centred + ((double)axis->input - (double)axis->output / axis->scale) / 2;
    case TF_NEAREST: return centred + 0.5;
    case TF_CROP: break;
    }
    return last *
           (axis->start + (axis->end - axis->start) * (axis->output > 1 ? place / (double)(axis->output - 1) : 0.5));
}

/* The weight of the position that lies `offset` after the source. */
static double tap(const resizing *how, double offset, double sharpness) {
    double distance = fabs(offset);
    if (how->mode == LINEAR)
        return fmax(0, 1 - distance);
    if (how->mode == CUBIC && distance <= 1)
        return ((sharpness + 2) * distance - (sharpness + 3)) * distance * distance + 1;
    if (how->mode == CUBIC)
        return distance < 2 ? sharpness * (((distance - 5) * distance + 8) * distance - 4) : 0;
    switch ((rounding)how->rounding) {
    case FLOOR: return offset > -1 && offset <= 0;
    case CEIL: return offset >= 0 && offset < 1;
    case HALF_DOWN: return offset >= -0.5 && offset < 0.5;
    case HALF_UP: break;
    }
    return offset > -0.5 && offset <= 0.5;
}

static void fill_row(const tl_onnx_import *in, const resizing *how, int64_t extent, double source, double *row) {
    bool excludes = tl_onnx_integer(in, "exclude_outside", 0);
    double taps[4], sum = 0, sharpness = tl_onnx_number(in, "cubic_coeff_a", -0.75);
    int64_t first = (int64_t)floor(source) - 1;
    for (int i = 0; i < 4; i++) {
        bool is_outside = first + i < 0 || first + i >= extent;
        sum += taps[i] = excludes && is_outside ? 0 : tap(how, (double)(first + i) - source, sharpness);
    }
    for (int i = 0; i < 4; i++)
        row[tl_max(0, tl_min(extent - 1, first + i))] += taps[i] / sum;
}

static tl_onnx_value resize_axis(tl_onnx_import *in, const resizing *how, tl_onnx_value x, int place) {
    const resized_axis *axis = &how->axes[place];
    tl_onnx_value weights, bias;
    double *rows = tl_onnx_new_constant(in, TALUS_F64, TL_SHAPE(axis->output, axis->input), &weights);
    double *fills = tl_onnx_new_constant(in, TALUS_F64, TL_SHAPE(axis->output), &bias);
    if (!fills)
        return bias;
    for (int64_t i = 0; i < axis->output; i++) {
        double source = (float)source_of(how, axis, (double)i); /* as other runtimes break ties */
        if (how->coordinates == TF_CROP && !(source >= 0 && source <= (double)(axis->input - 1)))
            fills[i] = tl_onnx_number(in, "extrapolation_value", 0);
        else
            fill_row(in, how, axis->input, source, rows + i * axis->input);
    }
    int last = x.shape.rank - 1, first_new = in->layer_count;
    bool was_learned = x.is_learned;
    x = tl_onnx_moved(in, tl_onnx_projected(in, tl_onnx_moved(in, x, place, last), weights, &bias), last, place);
    for (int i = first_new; i < in->layer_count; i++)
        if (json_object_get(in->layers[i].keys, "bias"))
            json_object_update_new(in->layers[i].keys, json_pack("{s:{s:i}, s:{s:i}}", "weight", "lr_multiplier", 0,
                                                                 "bias", "lr_multiplier", 0));
    x.is_learned = was_learned;
    return x;
}

static bool suits_layer(const resizing *how, const tl_onnx_value *x) {
    bool suits = tl_onnx_is_image(x) && how->mode != CUBIC && how->coordinates <= ALIGN_CORNERS;
    for (int i = 0; suits && i < x->shape.rank; i++) {
        const resized_axis *axis = &how->axes[i];
        suits = (i >= 2 || axis->scale == 1) &&
                floor(axis->scale * (double)axis->input + (how->by_scales ? 0 : 0.5)) == (double)axis->output &&
                (how->coordinates != ALIGN_CORNERS || axis->length == (double)axis->output);
    }
    return suits;
}

static tl_onnx_value add_upsample(tl_onnx_import *in, const resizing *how, tl_onnx_value x) {
    static const char *const roundings[] = {"floor", "ceil", "half_down", "half_up"};
    tl_shape shape = tl_onnx_image_shape(in, &x, 1);
    json_t *amounts = json_array();
    for (int axis = 1; axis < shape.rank; axis++) {
        shape.dims[axis] = how->axes[axis + 1].output;
        json_array_append_new(amounts,
                              how->by_scales ? json_real(how->axes[axis + 1].scale) : json_integer(shape.dims[axis]));
    }
    bool aligns = how->coordinates == ALIGN_CORNERS;
    json_t *keys =
        json_pack("{s:s, s:o, s:s, s:s, s:b, s:s}", "type", "upsample", how->by_scales ? "factor" : "size", amounts,
                  "mode", mode_names[how->mode], "rounding", roundings[how->mode == NEAREST ? how->rounding : FLOOR],
                  "align_corners", aligns, "coordinates", aligns ? "default" : coordinate_names[how->coordinates]);
    return tl_onnx_apply_to_image(in, x, keys, shape);
}

static tl_onnx_value import_resize(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    if (tl_onnx_integer(in, "antialias", 0) ||
        strcmp(tl_onnx_word(in, "keep_aspect_ratio_policy", "stretch"), "stretch") != 0)
        return tl_onnx_lacks(in, "antialiasing, or keeping the aspect ratio");
    bool is_old = in->file->opset < 11;
    resizing how = {.mode = choose(in, "mode", "nearest", mode_names)};
    how.coordinates =
        choose(in, "coordinate_transformation_mode", is_old ? "asymmetric" : "half_pixel", coordinate_names);
    how.rounding = choose(in, "nearest_mode", is_old ? "floor" : "round_prefer_floor", rounding_names);
    read_sizes(in, &x, &how);
    if (in->status == TALUS_OK && suits_layer(&how, &x))
        return add_upsample(in, &how, x);
    for (int axis = 0; axis < x.shape.rank && in->status == TALUS_OK; axis++)
        if (how.axes[axis].scale != 1 || how.axes[axis].start != 0 || how.axes[axis].end != 1)
            x = resize_axis(in, &how, x, axis);
    return x;
}

const tl_onnx_operation tl_onnx_resizings[] = {{"Resize", import_resize, NULL}, {"Upsample", import_resize, NULL}, {0}};
