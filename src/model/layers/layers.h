/* The layer types, and what their rules share. To add a type: define tl_NAME_layer in a file here, and list it below.
 *
 * A layer's shape is [channels, spatial...], and a graph holds its result as [rows, spatial..., channels]. */
#pragma once

#include "core/numbers.h"
#include "model/lowering.h"

#include <inttypes.h>

/* clang-format off */
#define TL_LAYER_TYPES(X) \
    X(conv) X(deconv) X(dense) X(lstm) X(embedding) \
    X(max_pool) X(avg_pool) X(channel_pool) X(global_avg_pool) X(global_max_pool) X(adaptive_avg_pool) X(upsample) \
    X(batch_norm) X(group_norm) X(lrn) \
    X(relu) X(leaky_relu) X(elu) X(gelu) X(silu) X(sigmoid) X(hard_sigmoid) X(hard_swish) X(relu6) X(tanh) \
    X(lecun_tanh) X(softplus) X(abs) X(exp) X(log) X(sqrt) X(softmax) X(log_softmax) \
    X(add) X(subtract) X(multiply) X(divide) X(minimum) X(maximum) X(equal) X(power) X(clip) \
    X(raise) X(erf) X(sin) X(cos) X(floor) X(matmul) \
    X(reduce) X(argmax) X(one_hot) \
    X(identity) X(roll) X(flatten) X(reshape) X(transpose) X(concat) X(slice) X(crop) X(pad) X(roi_crop) X(roi_pool) \
    X(dropout) X(random) X(constant) X(kernel)
/* clang-format on */

#define TL_DECLARE_LAYER(name) extern const tl_layer_type tl_##name##_layer;
TL_LAYER_TYPES(TL_DECLARE_LAYER)
#undef TL_DECLARE_LAYER

/* ---- Keys ---- */

extern const tl_key tl_no_keys[], tl_activation_keys[];
extern const tl_activation tl_default_activation;

/* The start of a key's initialiser. */
#define TL_LAYER_KEY(name, kind, field) name, kind, .offset = offsetof(tl_layer, field)
#define TL_OWN_KEY(name, kind, settings, field)                                                                        \
    name, kind, .offset = offsetof(tl_layer, own) + offsetof(settings, field)
#define TL_ACTIVATION_KEY TL_LAYER_KEY("activation", TL_KEY_NAMED, activation), .members = tl_activation_keys
#define TL_BIAS_KEY TL_LAYER_KEY("bias", TL_KEY_OPTION, bias), .members = tl_parameter_keys
#define TL_AXIS_RANGE .high = TL_MAX_SPATIAL

/* The keys of every layer with parameters. */
#define TL_WEIGHT_KEYS                                                                                                 \
    {TL_LAYER_KEY("weight", TL_KEY_GROUP, weight), .members = tl_parameter_keys},                                      \
        {TL_LAYER_KEY("frozen", TL_KEY_FLAG, frozen)}, {                                                               \
        TL_LAYER_KEY("shares", TL_KEY_LAYER, shares)                                                                   \
    }

/* A type's own settings are a struct in `layer->own`. This gives a pointer to it, and checks that it fits. */
#define TL_OWN(settings, layer)                                                                                        \
    ((settings *)(layer)->own + 0 * sizeof(char[sizeof(settings) <= TL_OWN_SETTINGS_BYTES ? 1 : -1]))

/* ---- Parameters: declare.c ---- */

enum { TL_WEIGHT, TL_BIAS }; /* the roles that most layers give their parameters */

/* Makes `layer->parameters[role]` a parameter called LAYER.`name`, or the one that the layer shares. `wanted` needs its
 * kind, shape and fans. Its `device_shape`, `channels` and `positions` may be left 0 if it is not turned. */
talus_status tl_declare_parameter(tl_model *model, tl_layer *layer, int role, const char *name, tl_parameter wanted);
/* A parameter of `shape` whose axes after `channel_axis` go before it on a device. */
tl_parameter tl_turned_parameter(tl_parameter_kind kind, tl_shape shape, int channel_axis);
/* Weights [units, the elements of `input`], stored in the order in which a graph holds such an input. */
tl_parameter tl_dense_weight(int64_t units, const tl_shape *input);
/* A bias of `width` elements with the fans of `weight`, if the layer wants one. */
talus_status tl_declare_bias(tl_model *model, tl_layer *layer, int64_t width, const tl_parameter *weight);
/* `layer->width`, or the number of classes that it stands for. */
talus_status tl_find_width(const tl_model *model, const tl_layer *layer, int64_t *width);

static inline tl_value *tl_layer_operand(tl_lowering *lowering, const tl_layer *layer, int role) {
    return tl_lower_operand(lowering, layer->parameters[role]);
}

/* Adds the layer's bias, if it has one, along the last axis. */
tl_value *tl_add_bias(tl_lowering *lowering, const tl_layer *layer, tl_value *x);

/* ---- Shapes and axes: axes.c ---- */

static inline const tl_layer *tl_input_of(const tl_model *model, const tl_layer *layer, int input) {
    return &model->layers[layer->inputs[input]];
}

/* Where a graph holds `axis` of a layer's shape of `rank` axes. */
static inline int tl_held_axis(int rank, int64_t axis) {
    return axis == 0 ? rank : (int)axis;
}

static inline bool tl_axes_stated(const tl_axes *axes) {
    return axes->count > 0 || axes->for_all || axes->is_same;
}

tl_shape tl_held_shape(int64_t rows, const tl_shape *shape);
/* Exchanges `axis` of a layer's shape with its channels, for an operation that works on the last axis. */
tl_value *tl_swap_with_channels(tl_graph *graph, tl_value *x, int64_t axis);

int64_t tl_on_axis(const tl_axes *axes, int axis, int64_t unstated);
int64_t tl_padding_after(const tl_axes *padding, int axis);

/* Each judges the layer's present shape. `key` is for the message. */
talus_status tl_check_spatial(const tl_layer *layer);
talus_status tl_check_axes(const tl_layer *layer, const char *key, const tl_axes *axes);
talus_status tl_check_axis(const tl_layer *layer, int64_t axis);
/* Gives the layer the spatial extents `size`, or those of its second input: it must have just one of the two. */
talus_status tl_take_size(const tl_model *model, tl_layer *layer, const tl_axes *size);

/* The field after a window of `span` positions has moved in steps of `stride` from position `start`. */
void tl_move_field(tl_field *field, int axis, double span, double stride, double start);
/* The largest size and stride among the fields of the layer's inputs, and the offset that `pick` prefers. */
void tl_join_fields(const tl_model *model, tl_layer *layer, double (*pick)(double, double));

/* ---- Windows: window.c ---- */

/* Slides the layer's window over its shape: sets `sliding`, the spatial extents and the field. A stride that is not
 * stated is the window's size if `tiles`, else 1. */
talus_status tl_slide_window(tl_layer *layer, bool tiles);
/* The same for a deconvolution, whose result gains `extra` positions at the end of each axis. */
talus_status tl_spread_window(tl_layer *layer, const tl_axes *extra);
/* How far rounding up has taken the last window past the stated padding. */
int64_t tl_window_overhang(const tl_layer *layer, int axis);

/* ---- Values ---- */

/* activation.c. Limits x to [low, high]; a bound of FLT_MAX's magnitude is none. */
tl_value *tl_clip(tl_graph *graph, tl_value *x, double low, double high);

/* x in a type whose squares and exponentials do not overflow, as f16's do. */
static inline tl_value *tl_with_range(tl_graph *graph, tl_value *x) {
    return x->dtype == TALUS_F16 ? tl_cast(graph, x, graph->real) : x;
}

/* The run's type if any of the layer's inputs has it, so that joining never widens an activation; else `real`. */
static inline talus_dtype tl_joint_type(const tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    for (int i = 0; i < layer->input_count; i++)
        if (inputs[i]->dtype == lowering->feed->dtype)
            return inputs[i]->dtype;
    return lowering->graph->real;
}

/* The stream of a layer's random draws. */
static inline uint32_t tl_layer_stream(const tl_lowering *lowering, const tl_layer *layer) {
    return (uint32_t)(layer - lowering->model->layers);
}
