#include "model/schedule.h"

enum { MAX_CHANGES = 200 };

#define STAGE_NAMES "constant", "step", "exp", "inv", "poly", "sigmoid", "multistep", "cosine", "plateau"
static const char *const stage_names[] = {STAGE_NAMES, NULL}, *const schedule_names[] = {STAGE_NAMES, "staged", NULL};

#define KEY(field, kind) #field, kind, .offset = offsetof(tl_schedule, field)
#define RATE_KEYS(names)                                                                                               \
    {KEY(type, TL_KEY_CHOICE), .choices = (names), .required = true}, {KEY(gamma, TL_KEY_NUMBER), TL_ANY_NUMBER},      \
        {KEY(power, TL_KEY_NUMBER), TL_AT_LEAST(0)}, {KEY(steps, TL_KEY_INTEGER), .high = TL_MAX_STEPS},               \
        {KEY(at, TL_KEY_INTEGERS), .high = TL_MAX_STEPS}, {KEY(min_lr, TL_KEY_NUMBER), TL_AT_LEAST(0)},                \
        {KEY(patience, TL_KEY_INTEGER), .high = TL_MAX_STEPS}, {KEY(reload, TL_KEY_FLAG)}, {                           \
        KEY(against_last, TL_KEY_FLAG)                                                                                 \
    }

static const tl_schedule default_stage = TL_DEFAULT_SCHEDULE;

static const tl_key stage_keys[] = {
    RATE_KEYS(stage_names),
    {KEY(length, TL_KEY_INTEGER), .low = 1, .high = TL_MAX_STEPS},
    {KEY(factor, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {0},
};

const tl_key tl_schedule_keys[] = {
    RATE_KEYS(schedule_names),
    {KEY(offset, TL_KEY_INTEGER), .high = TL_MAX_STEPS},
    {KEY(warmup, TL_KEY_INTEGER), .high = TL_MAX_STEPS},
    {KEY(stages, TL_KEY_LIST), .members = stage_keys, .item_size = sizeof default_stage,
     .item_defaults = &default_stage},
    {0},
};

static const char *const momentum_stage_names[] = {"constant", "step", "linear", NULL};
static const char *const momentum_names[] = {"constant", "step", "linear", "staged", NULL};

#undef KEY
#define KEY(field, kind) #field, kind, .offset = offsetof(tl_momentum_schedule, field)
#define MOMENTUM_KEYS(names)                                                                                           \
    {KEY(type, TL_KEY_CHOICE), .choices = (names), .required = true}, {KEY(gamma, TL_KEY_NUMBER), TL_AT_LEAST(0)},     \
        {KEY(steps, TL_KEY_INTEGER), .low = 1, .high = TL_MAX_STEPS}, {                                                \
        KEY(max, TL_KEY_NUMBER), TL_FRACTION                                                                           \
    }

static const tl_momentum_schedule default_momentum_stage = TL_DEFAULT_MOMENTUM_SCHEDULE;

static const tl_key momentum_stage_keys[] = {
    MOMENTUM_KEYS(momentum_stage_names),
    {KEY(length, TL_KEY_INTEGER), .low = 1, .high = TL_MAX_STEPS},
    {KEY(momentum, TL_KEY_NUMBER), TL_FRACTION, .required = true},
    {0},
};

const tl_key tl_momentum_schedule_keys[] = {
    MOMENTUM_KEYS(momentum_names),
    {KEY(stages, TL_KEY_LIST), .members = momentum_stage_keys, .item_size = sizeof default_momentum_stage,
     .item_defaults = &default_momentum_stage},
    {0},
};

/* A list that another type would ignore is a slip. */
static talus_status check_list(const char *key, int64_t count, const char *type, bool is_that_type) {
    if (is_that_type && (count < 1 || count > MAX_CHANGES))
        return tl_fail(TALUS_BAD_INPUT, "the %s schedule needs \"%s\", a list of 1 to %d; add it", type, key,
                       MAX_CHANGES);
    if (!is_that_type && count > 0)
        return tl_fail(TALUS_BAD_INPUT, "only the %s schedule has \"%s\"; change the type, or remove the list", type,
                       key);
    return TALUS_OK;
}

static talus_status check_stage(talus_status status, int stage, const tl_list *stages, int64_t length) {
    if (status == TALUS_OK && length == 0 && stage + 1 < stages->count)
        status = tl_fail(TALUS_BAD_INPUT, "only the last goes on for ever; give it a \"length\" in steps");
    return status == TALUS_OK ? status : tl_fail_at(status, "stage %d", stage + 1);
}

static talus_status check_rate(const tl_schedule *schedule) {
    tl_schedule_type type = schedule->type;
    bool is_geometric = type == TL_RATE_STEP || type == TL_RATE_EXP || type == TL_RATE_MULTISTEP;
    if (is_geometric ? schedule->gamma <= 0 : type == TL_RATE_INV && schedule->gamma < 0)
        return tl_fail(TALUS_BAD_INPUT, "the %s schedule cannot have a gamma of %g; make it positive",
                       schedule_names[type], schedule->gamma);
    if (type == TL_RATE_PLATEAU && (schedule->gamma <= 0 || schedule->gamma >= 1))
        return tl_fail(TALUS_BAD_INPUT, "the plateau schedule cannot have a gamma of %g; put it between 0 and 1",
                       schedule->gamma);
    if (type == TL_RATE_STEP && schedule->steps < 1)
        return tl_fail(TALUS_BAD_INPUT, "the step schedule needs \"steps\", the number between changes of rate");
    return check_list("at", schedule->at.count, "multistep", type == TL_RATE_MULTISTEP);
}

talus_status tl_schedule_check(const tl_schedule *schedule) {
    const tl_schedule *stages = schedule->stages.items;
    TL_TRY(check_list("stages", schedule->stages.count, "staged", schedule->type == TL_RATE_STAGED));
    for (int i = 0; i < schedule->stages.count; i++)
        TL_TRY(check_stage(check_rate(&stages[i]), i, &schedule->stages, stages[i].length));
    return check_rate(schedule);
}

static talus_status check_momentum(const tl_momentum_schedule *schedule) {
    if ((schedule->type == TL_MOMENTUM_STEP || schedule->type == TL_MOMENTUM_LINEAR) && schedule->gamma == 0)
        return tl_fail(TALUS_BAD_INPUT, "the %s schedule needs \"gamma\", the size of each change; make it positive",
                       momentum_names[schedule->type]);
    return TALUS_OK;
}

talus_status tl_momentum_schedule_check(const tl_momentum_schedule *schedule) {
    const tl_momentum_schedule *stages = schedule->stages.items;
    TL_TRY(check_list("stages", schedule->stages.count, "staged", schedule->type == TL_MOMENTUM_STAGED));
    for (int i = 0; i < schedule->stages.count; i++)
        TL_TRY(check_stage(check_momentum(&stages[i]), i, &schedule->stages, stages[i].length));
    return check_momentum(schedule);
}

const tl_schedule *tl_schedule_in_force(const tl_schedule *schedule, int64_t step) {
    if (schedule->type != TL_RATE_STAGED)
        return schedule;
    const tl_schedule *stage = schedule->stages.items, *last = stage + schedule->stages.count - 1;
    for (int64_t t = step + schedule->offset; stage < last && t >= stage->length; stage++)
        t -= stage->length;
    return stage;
}
