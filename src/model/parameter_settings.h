/* How a parameter starts and is trained: the "weight" and "bias" objects of a layer. */
#pragma once

#include "model/keys.h"

typedef enum tl_initialiser {
    TL_INIT_DEFAULT,  /* uniform within 1 / sqrt(fan-in) */
    TL_INIT_XAVIER,   /* uniform within sqrt(3 / fan-in) */
    TL_INIT_UNIFORM,  /* within `init_value` */
    TL_INIT_GAUSSIAN, /* with deviation `init_value` */
    TL_INIT_CONSTANT  /* `init_value` */
} tl_initialiser;

typedef struct tl_parameter_settings {
    bool wanted;
    tl_initialiser init;
    double init_value;
    double lr_multiplier, decay_multiplier;
} tl_parameter_settings;

extern const tl_key tl_parameter_keys[];
extern const tl_parameter_settings tl_default_parameter_settings;

/* `name` is "weight" or "bias", for the message. */
talus_status tl_parameter_settings_check(const tl_parameter_settings *settings, const char *name);
