/* How the rate and the momentum change with the step, as the user states it. Lists belong to the model's arena. */
#pragma once

#include "model/keys.h"

#define TL_MAX_STEPS ((int64_t)1 << 46)

/* The rate at step t, counted from `offset`, as a multiple of `lr`. */
typedef enum tl_schedule_type {
    TL_RATE_CONSTANT,
    TL_RATE_STEP,      /* gamma ^ floor(t / steps) */
    TL_RATE_EXP,       /* gamma ^ t */
    TL_RATE_INV,       /* (1 + gamma t) ^ -power */
    TL_RATE_POLY,      /* (1 - t / steps) ^ power, then 0; `steps` of 0 means the end of the run or stage */
    TL_RATE_SIGMOID,   /* 1 / (1 + exp(-gamma (t - steps))) */
    TL_RATE_MULTISTEP, /* gamma ^ (how many of `at` are reached) */
    TL_RATE_COSINE,  /* half a wave, from the warm-up's end or the stage's start to `min_lr` at `steps`, as for poly */
    TL_RATE_PLATEAU, /* the progress's rate factor, which the host lowers: see tl_progress_cut_rate */
    TL_RATE_STAGED   /* each of `stages` in turn; the last goes on for ever */
} tl_schedule_type;

typedef struct tl_schedule {
    tl_schedule_type type;
    double gamma, power;
    int64_t steps, offset;
    tl_integers at;
    double min_lr;  /* the floor of every type */
    int64_t warmup; /* steps of a linear rise, the last of which has the full rate */

    int64_t patience;  /* plateau: validations without improvement that are let pass before a cut */
    bool reload;       /* plateau: a cut also goes back to the best weights */
    bool against_last; /* plateau: improvement is judged against the last validation, not the best */

    tl_list stages; /* of tl_schedule */
    int64_t length; /* of a stage */
    double factor;  /* a stage's, on `lr` */
} tl_schedule;

#define TL_DEFAULT_SCHEDULE                                                                                            \
    { .gamma = 0.1, .power = 1, .factor = 1 }

/* The momentum at step t, from the stated one m, but at most `max`. */
typedef enum tl_momentum_type {
    TL_MOMENTUM_CONSTANT,
    TL_MOMENTUM_STEP,   /* m gamma ^ floor(t / steps) */
    TL_MOMENTUM_LINEAR, /* m + gamma floor(t / steps) */
    TL_MOMENTUM_STAGED
} tl_momentum_type;

typedef struct tl_momentum_schedule {
    tl_momentum_type type;
    double gamma, max;
    int64_t steps;

    tl_list stages;  /* of tl_momentum_schedule */
    int64_t length;  /* of a stage */
    double momentum; /* a stage's m */
} tl_momentum_schedule;

#define TL_DEFAULT_MOMENTUM_SCHEDULE                                                                                   \
    { .max = 0.99, .steps = 1 }

extern const tl_key tl_schedule_keys[], tl_momentum_schedule_keys[];

/* Each refuses settings that are in range, but do not work together. */
talus_status tl_schedule_check(const tl_schedule *schedule);
talus_status tl_momentum_schedule_check(const tl_momentum_schedule *schedule);

/* The schedule itself, or its stage that holds `step`. */
const tl_schedule *tl_schedule_in_force(const tl_schedule *schedule, int64_t step);
