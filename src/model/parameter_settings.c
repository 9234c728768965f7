#include "model/parameter_settings.h"

static const char *const initialiser_names[] = {
    "default",        "xavier",        "uniform",    "gaussian",  "constant",          "lecun_uniform", "lecun_normal",
    "glorot_uniform", "glorot_normal", "he_uniform", "he_normal", "he_normal_fan_out", "orthogonal",    NULL};

const char *const tl_regulariser_names[] = {"default", "l2", "l1", NULL};

#define KEY(field, kind) #field, kind, .offset = offsetof(tl_parameter_settings, field)

const tl_key tl_parameter_keys[] = {
    {KEY(init, TL_KEY_CHOICE), .choices = initialiser_names},
    {KEY(init_value, TL_KEY_NUMBER), TL_ANY_NUMBER},
    {KEY(init_gain, TL_KEY_NUMBER), TL_ANY_NUMBER},
    {KEY(init_mean, TL_KEY_NUMBER), TL_ANY_NUMBER},
    {KEY(lr_multiplier, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(decay_multiplier, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(regulariser, TL_KEY_CHOICE), .choices = tl_regulariser_names},
    {KEY(max_norm, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(max_norm_every, TL_KEY_INTEGER), .low = 1, .high = 1 << 20},
    {0},
};

const tl_parameter_settings tl_default_parameter_settings = {
    .wanted = true, .init_gain = 1, .max_norm_every = 1, .lr_multiplier = 1, .decay_multiplier = 1};

talus_status tl_parameter_settings_check(const tl_parameter_settings *settings, const char *kind) {
    if ((settings->init == TL_INIT_UNIFORM || settings->init == TL_INIT_GAUSSIAN) && settings->init_value <= 0)
        return tl_fail(TALUS_BAD_INPUT, "its %s is %s, which needs a spread; give it an \"init_value\" above 0", kind,
                       initialiser_names[settings->init]);
    return TALUS_OK;
}
