/* What a layer's "weight" or "bias" object says: how the parameter starts, and how the solver treats it. */
#pragma once

#include "model/keys.h"

/* LeCun's, Glorot's and He's have the variances 1 / fan-in, 2 / (fan-in + fan-out) and 2 / fan-in. */
typedef enum tl_initialiser {
    TL_INIT_DEFAULT,  /* uniform within 1 / sqrt(fan-in) */
    TL_INIT_XAVIER,   /* Caffe's name for LeCun's uniform */
    TL_INIT_UNIFORM,  /* within `init_value` */
    TL_INIT_GAUSSIAN, /* with deviation `init_value` */
    TL_INIT_CONSTANT, /* `init_value` */
    TL_INIT_LECUN_UNIFORM,
    TL_INIT_LECUN_NORMAL,
    TL_INIT_GLOROT_UNIFORM,
    TL_INIT_GLOROT_NORMAL,
    TL_INIT_HE_UNIFORM,
    TL_INIT_HE_NORMAL,
    TL_INIT_HE_NORMAL_FAN_OUT, /* of variance 2 / fan-out, as torchvision has it */
    TL_INIT_ORTHOGONAL
} tl_initialiser;

typedef enum tl_regulariser {
    TL_REGULARISER_DEFAULT, /* a parameter's is the training's, and that is L2 */
    TL_REGULARISER_L2,
    TL_REGULARISER_L1
} tl_regulariser;

typedef struct tl_parameter_settings {
    bool wanted;
    tl_initialiser init;
    double init_value;
    double init_gain, init_mean; /* what the initialiser gives is multiplied by the one, and the other is added */
    double lr_multiplier, decay_multiplier;
    tl_regulariser regulariser;
    double max_norm;        /* of each output unit's weights, or of a whole vector; 0: no limit */
    int64_t max_norm_every; /* steps */
} tl_parameter_settings;

extern const tl_key tl_parameter_keys[];
extern const tl_parameter_settings tl_default_parameter_settings;
extern const char *const tl_regulariser_names[];

/* Refuses settings that do not fit together. `kind` is "weight", "bias" and so on. */
talus_status tl_parameter_settings_check(const tl_parameter_settings *settings, const char *kind);
