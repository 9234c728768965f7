/* A layer as the user states it, and the table that says what each type of layer is.
 * Shapes here are canonical: [channels, spatial...], with no batch axis. Pointers belong to the model's arena. */
#pragma once

#include "model/parameter_settings.h"

typedef struct tl_layer tl_layer;
typedef struct tl_model tl_model;       /* model/model.h */
typedef struct tl_lowering tl_lowering; /* model/lowering.h */

/* clang-format off */
#define TL_ACTIVATIONS(X) \
    X(RELU, relu) X(SIGMOID, sigmoid) X(TANH, tanh) X(SOFTMAX, softmax) X(LOG_SOFTMAX, log_softmax) \
    X(LEAKY_RELU, leaky_relu) X(ELU, elu) X(GELU, gelu) X(SILU, silu) X(HARD_SIGMOID, hard_sigmoid) \
    X(HARD_SWISH, hard_swish) X(RELU6, relu6) X(LECUN_TANH, lecun_tanh) X(SOFTPLUS, softplus) \
    X(ABS, abs) X(EXP, exp) X(LOG, log) X(SQRT, sqrt)
/* clang-format on */

#define TL_AS_ACTIVATION(kind, name) TL_ACTIVATE_##kind,
typedef enum tl_activation_kind { TL_NO_ACTIVATION, TL_ACTIVATIONS(TL_AS_ACTIVATION) } tl_activation_kind;
#undef TL_AS_ACTIVATION

typedef struct tl_activation {
    tl_activation_kind kind;
    bool approximate;    /* gelu's */
    double slope, alpha; /* leaky_relu's and elu's */
    int64_t axis;        /* of a softmax */
} tl_activation;

typedef enum tl_rounding {
    TL_ROUND_DOWN,
    TL_ROUND_UP,    /* less a last window that starts past the input; what overhangs the padding is never counted */
    TL_ROUND_UP_ALL /* every window is kept, and what overhangs is padding too */
} tl_rounding;

/* What one position of a layer sees of the model's input, along each of the input's spatial axes. */
typedef struct tl_field {
    int rank;
    double size[TL_MAX_SPATIAL], stride[TL_MAX_SPATIAL], offset[TL_MAX_SPATIAL];
} tl_field;

/* What a type does with an input that a flatten layer has left in the device's order. */
typedef enum tl_order_rule {
    TL_NEEDS_ORDER, /* has it put in order first */
    TL_KEEPS_ORDER, /* passes it on */
    TL_TAKES_ORDER  /* orders its weights to match */
} tl_order_rule;

enum { TL_MAX_LAYER_INPUTS = 64, TL_MAX_LAYER_PARAMETERS = 5, TL_OWN_SETTINGS_BYTES = 256 };

typedef struct tl_layer_type {
    const char *name;
    const tl_key *keys; /* their offsets are within tl_layer */
    struct {
        int fewest, most; /* if `fewest` is 0, the layer does not take the one before it */
    } inputs;
    uint64_t exact_inputs;         /* bit i: input i holds indices or coordinates, which 16 bits would round */
    tl_activation_kind activation; /* what a new layer's starts as */
    tl_order_rule order;
    void (*set_defaults)(tl_layer *layer); /* NULL if its own settings start as zeros */
    /* Given a layer whose shape and field are its first input's (zeros if it has none), sets its own and declares its
     * parameters. NULL if nothing changes. */
    talus_status (*infer)(tl_model *model, tl_layer *layer);
    /* The result before the activation. NULL if that is the input. */
    tl_value *(*lower)(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs);
} tl_layer_type;

struct tl_layer {
    const tl_layer_type *type;
    const char *name;
    int input_count;
    const char **input_names;
    tl_phase phase;     /* outside it, the layer passes its first input on */
    const char *shares; /* the layer whose parameters it uses, or NULL */

    /* Settings that several types have. */
    int64_t width; /* filters or units */
    int64_t groups;
    tl_axes window, stride, padding, dilation;
    tl_rounding rounding;
    bool count_padding;
    double rate;
    tl_activation activation;
    tl_parameter_settings weight, bias;
    bool frozen;
    _Alignas(8) char own[TL_OWN_SETTINGS_BYTES]; /* a struct that only the type's file knows: see layers/layers.h */

    int *inputs; /* set by tl_model_link: earlier layers */

    /* Set by tl_model_resolve. */
    tl_shape shape;
    tl_shape held; /* the shape whose channels-last form a graph holds: `shape`, but for flattening */
    int64_t rows;  /* for each item: 1, or its boxes. The leading axis in a graph is batch * rows, item by item */
    tl_field field;
    tl_window sliding;                       /* with the overhang that rounding up adds */
    int first_parameter, parameter_count;    /* those that no earlier layer declared */
    int parameters[TL_MAX_LAYER_PARAMETERS]; /* all that it uses, shared or not, by the roles its type gives them */
};

extern const tl_layer_type tl_input_layer;          /* of the first layers alone */
extern const tl_layer_type *const tl_layer_types[]; /* ends in NULL */

/* Fails with the nearest known name. */
talus_status tl_layer_type_find(const char *name, const tl_layer_type **type);
/* A layer with every setting at its default. */
tl_layer tl_default_layer(const tl_layer_type *type);
talus_status tl_check_input_count(const tl_layer *layer);
talus_status tl_check_activation(const tl_layer *layer); /* once its shape is known */

/* Applies the layer's activation to `x`, its result as a graph holds it. */
tl_value *tl_activate(tl_graph *graph, const tl_layer *layer, tl_value *x);
/* Whether that is a softmax over the channels, which a loss may take over. */
bool tl_ends_in_softmax(const tl_layer *layer);

/* Ends a training step: stores the statistics that layers have updated, if `allowed` is not 0. */
void tl_store_statistics(tl_lowering *lowering, tl_value *allowed);
