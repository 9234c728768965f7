/* The layer types, and what their rules share. To add a type: define it in a file here, and name it in list.c. */
#pragma once

#include "model/lowering.h"

extern const tl_layer_type tl_conv_layer, tl_dense_layer;
extern const tl_layer_type tl_max_pool_layer, tl_avg_pool_layer;
extern const tl_layer_type tl_relu_layer, tl_sigmoid_layer, tl_tanh_layer, tl_softmax_layer;
extern const tl_layer_type tl_dropout_layer, tl_flatten_layer, tl_add_layer;

extern const char *const tl_activation_names[];

/* The start of a key's initialiser. */
#define TL_LAYER_KEY(name, kind, field) name, kind, .offset = offsetof(tl_layer, field)
#define TL_ACTIVATION_KEY TL_LAYER_KEY("activation", TL_KEY_CHOICE, activation), .choices = tl_activation_names

/* A type's own settings are a struct in `layer->own`. This gives a pointer to it, and checks that it fits. */
#define TL_OWN(settings, layer)                                                                                        \
    ((settings *)(layer)->own + 0 * sizeof(char[sizeof(settings) <= TL_OWN_SETTINGS_BYTES ? 1 : -1]))
#define TL_OWN_KEY(name, kind, settings, field)                                                                        \
    name, kind, .offset = offsetof(tl_layer, own) + offsetof(settings, field)

/* The keys of every layer with parameters. */
#define TL_WEIGHT_KEYS                                                                                                 \
    {TL_LAYER_KEY("weight", TL_KEY_GROUP, weight), .members = tl_parameter_keys},                                      \
        {TL_LAYER_KEY("frozen", TL_KEY_FLAG, frozen)}, {                                                               \
        TL_LAYER_KEY("shares", TL_KEY_TEXT, shares)                                                                    \
    }
#define TL_BIAS_KEY TL_LAYER_KEY("bias", TL_KEY_OPTION, bias), .members = tl_parameter_keys

enum { TL_WEIGHT, TL_BIAS }; /* the roles that most layers give their parameters */

/* declare.c. Makes `layer->parameters[role]` a parameter called LAYER.`name`, or the one that the layer shares.
 * `wanted` needs its kind, shape and fans. Its `device_shape` may be left 0 if it is not turned. */
talus_status tl_declare_parameter(tl_model *model, tl_layer *layer, int role, const char *name, tl_parameter wanted);
/* A parameter of `shape` whose axes after `channel_axis` go before it on a device. */
tl_parameter tl_turned_parameter(tl_parameter_kind kind, tl_shape shape, int channel_axis);

static inline tl_value *tl_layer_operand(tl_lowering *lowering, const tl_layer *layer, int role) {
    return tl_lower_operand(lowering, layer->parameters[role]);
}

/* window.c. Slides the layer's window over its shape: sets `sliding`, the spatial extents and the field. A stride that
 * is not stated is the window's size if `tiles`, else 1. */
talus_status tl_slide_window(tl_layer *layer, bool tiles);
/* How far rounding up has taken the last window past the stated padding. */
int64_t tl_window_overhang(const tl_layer *layer, int axis);
