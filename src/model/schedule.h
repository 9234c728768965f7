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
    TL_RATE_POLY,      /* (1 - t / steps) ^ power, then 0; `steps` of 0 means the whole run */
    TL_RATE_SIGMOID,   /* 1 / (1 + exp(-gamma (t - steps))) */
    TL_RATE_MULTISTEP, /* gamma ^ (how many of `at` are reached) */
    TL_RATE_COSINE,    /* half a wave from the warm-up's end down to `min_lr` at `steps`; 0 means the whole run */
    TL_RATE_PLATEAU,   /* the progress's rate factor, which the host lowers: see tl_progress_cut_rate */
    TL_RATE_STAGED     /* each of `stages` in turn; the last goes on for ever */
} tl_schedule_type;

typedef struct tl_schedule {
    tl_schedule_type type;
    double gamma, power;
    int64_t steps, offset;
    double min_lr;      /* the floor of every type */
    int64_t warmup;     /* steps of a linear rise, the last of which has the full rate */
    int64_t patience;   /* plateau: validations without improvement that are let pass before a cut */
    bool reload;        /* plateau: a cut also goes back to the best weights */
    bool against_last;  /* plateau: improvement is judged against the last validation, not the best */
} tl_schedule;

extern const tl_key tl_schedule_keys[];

/* Refuses settings that are each in range, but give no rate together. */
talus_status tl_schedule_check(const tl_schedule *schedule);
