#include "model/parameter_settings.h"

static const char *const initialiser_names[] = {"default", "xavier", "uniform", "gaussian", "constant", NULL};

const tl_key tl_parameter_keys[] = {
    {"init", TL_KEY_CHOICE, offsetof(tl_parameter_settings, init), .choices = initialiser_names},
    {"init_value", TL_KEY_NUMBER, offsetof(tl_parameter_settings, init_value), TL_ANY_NUMBER},
    {"lr_multiplier", TL_KEY_NUMBER, offsetof(tl_parameter_settings, lr_multiplier), TL_AT_LEAST(0)},
    {"decay_multiplier", TL_KEY_NUMBER, offsetof(tl_parameter_settings, decay_multiplier), TL_AT_LEAST(0)},
    {0},
};

const tl_parameter_settings tl_default_parameter_settings = {.wanted = true, .lr_multiplier = 1, .decay_multiplier = 1};

talus_status tl_parameter_settings_check(const tl_parameter_settings *settings, const char *name) {
    if ((settings->init == TL_INIT_UNIFORM || settings->init == TL_INIT_GAUSSIAN) && settings->init_value <= 0)
        return tl_fail(TALUS_BAD_INPUT, "its %s is %s, which needs a spread; give it an \"init_value\" above 0", name,
                       initialiser_names[settings->init]);
    return TALUS_OK;
}
