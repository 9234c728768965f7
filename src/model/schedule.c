#include "model/schedule.h"

static const char *const schedule_names[] = {"constant", "step", "exp", "inv", "poly", "sigmoid", "multistep", "cosine", "plateau", "staged", NULL};

#define KEY(field, kind) #field, kind, .offset = offsetof(tl_schedule, field)

const tl_key tl_schedule_keys[] = {
    {KEY(type, TL_KEY_CHOICE), .choices = schedule_names, .required = true},
    {KEY(gamma, TL_KEY_NUMBER), TL_ANY_NUMBER},
    {KEY(power, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(steps, TL_KEY_INTEGER), .high = TL_MAX_STEPS},
    {KEY(offset, TL_KEY_INTEGER), .high = TL_MAX_STEPS},
    {KEY(min_lr, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(warmup, TL_KEY_INTEGER), .high = TL_MAX_STEPS},
    {KEY(patience, TL_KEY_INTEGER), .high = TL_MAX_STEPS},
    {KEY(reload, TL_KEY_FLAG)},
    {KEY(against_last, TL_KEY_FLAG)},
    {0},
};

talus_status tl_schedule_check(const tl_schedule *schedule) {
    const char *name = schedule_names[schedule->type];
    bool is_geometric = schedule->type == TL_RATE_STEP || schedule->type == TL_RATE_EXP;
    if (is_geometric ? schedule->gamma <= 0 : schedule->type == TL_RATE_INV && schedule->gamma < 0)
        return tl_fail(TALUS_BAD_INPUT, "the %s schedule cannot have a gamma of %g; make it positive", name,
                       schedule->gamma);
    if (schedule->type == TL_RATE_STEP && schedule->steps < 1)
        return tl_fail(TALUS_BAD_INPUT, "the step schedule needs \"steps\", the number between changes of rate");
    return TALUS_OK;
}

