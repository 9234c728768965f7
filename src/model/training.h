/* How a model is to be trained, and how far it has come. Strings belong to the model's arena. */
#pragma once

#include "ir/counters.h"
#include "model/parameter_settings.h"
#include "model/schedule.h"

typedef enum tl_solver {
    TL_SGD,
    TL_ADAM,
    TL_NESTEROV,
    TL_ADAMW,
    TL_ADAMAX,
    TL_ADAGRAD,
    TL_ADADELTA,
    TL_RMSPROP,
    TL_LBFGS
} tl_solver;

/* So that f32 counts them exactly. */
enum { TL_MAX_STEP_ITEMS = 1 << 24 };

typedef enum tl_goal { TL_GOAL_BY_NAME, TL_GOAL_LOW, TL_GOAL_HIGH } tl_goal;
typedef enum tl_keep { TL_KEEP_UNSTATED, TL_KEEP_BEST, TL_KEEP_LAST } tl_keep;

typedef enum tl_stop_rule {
    TL_STOP_IF_NO_BETTER, /* `patience` validations in a row do not beat the best by `tolerance` */
    TL_STOP_IF_SETTLED    /* the last `patience` validations lie within `tolerance` of each other */
} tl_stop_rule;

typedef struct tl_training {
    tl_solver solver;
    double lr;
    tl_schedule schedule;

    double weight_decay;
    tl_regulariser regulariser;
    bool decoupled_decay; /* the weights shrink by the rate times the decay, outside the solver, as AdamW's always do */

    double gradient_scale;        /* multiplies the loss's gradient, but not the loss that is reported */
    double clip_norm, clip_value; /* 0: none */
    double loss_scale;            /* f16: what the scale starts as */
    int64_t loss_scale_steps;     /* f16: steps without overflow after which it doubles */

    double momentum; /* SGD, Nesterov, AdaGrad, RMSprop */
    tl_momentum_schedule momentum_schedule;
    bool rate_in_velocity; /* v = momentum v + rate g, not v = momentum v + g */
    bool next_momentum;    /* Nesterov looks ahead by the momentum of the next step, not of this one */

    double beta1, beta2, rho, epsilon;
    bool epsilon_before_correction; /* epsilon is added to the root of the second moment before its bias correction */

    int64_t history; /* L-BFGS: the pairs that it keeps; 0 for its default */

    int64_t batch, accumulate; /* a step is `accumulate` batches, or what is left of the epoch */
    bool batch_is_step;    /* Marvin's: a batch that the caller chooses is the whole step, and ends the accumulation */
    int64_t steps, epochs; /* 0 if not stated; `steps` wins */
    bool shuffle;
    const char *data, *test; /* as --data and --test take them, or NULL */
    const char *augment;     /* as --augment takes it, or NULL */

    double validation;           /* the share of the data that is held out, or 0 */
    const char *validation_data; /* or data of its own, or NULL */
    int64_t validate_every;      /* steps; 0: after each epoch */
    const char *monitor;         /* the figure that is watched; NULL: the loss */
    tl_goal goal;
    tl_stop_rule stop_rule;
    int64_t patience; /* validations; 0: never stop early */
    double tolerance;
    tl_keep keep;
} tl_training;

extern const tl_training tl_default_training;
extern const tl_key tl_training_keys[];
extern const char *const tl_solver_names[]; /* for tl_choose */

/* Refuses settings that are each in range, but do not work together. */
talus_status tl_training_check(const tl_training *training);

/* The items of a full step. */
int64_t tl_training_step_items(const tl_training *training);
/* L-BFGS takes all the data in each step, and always in the same order. */
bool tl_training_accumulates(const tl_training *training);
bool tl_training_shuffles(const tl_training *training);
/* The length of the whole run on `items` items; 10 epochs if none is stated. */
int64_t tl_training_total_steps(const tl_training *training, int64_t items);
/* The plateau schedule that is in force at `step`, or NULL. */
const tl_schedule *tl_training_plateau(const tl_training *training, int64_t step);

enum { TL_MAX_STATES = 2 };

/* Names the tensors that the solver keeps for each parameter, and gives their number. The names are static. Solvers
 * that give the same names can take over each other's state. */
int tl_solver_states(const tl_training *training, const char *names[TL_MAX_STATES]);

enum { TL_RECENT_LOSSES = 100, TL_RECENT_SCORES = 100 };

/* What validation has shown so far, in terms of the monitored figure. The trainer keeps it. */
typedef struct tl_watch {
    double best; /* if there are scores */
    int64_t best_step;
    int64_t stale;         /* validations since the best */
    int64_t plateau_stale; /* likewise, but counted anew after each cut of the rate */
    bool values_are_best;  /* the run has ended on earlier weights than its last, which are the spare ones */
    bool owes_validation;  /* one was due after the last step, and was cancelled */
    int score_count;
    double scores[TL_RECENT_SCORES]; /* of the last validations, oldest first */
} tl_watch;

/* With the parameters and the solver's state, all that an exact resume needs. It is taken between steps, and is zeroed
 * for a new run. */
typedef struct tl_progress {
    int64_t seed, step, epoch, cursor; /* ir/counters.h */
    int64_t extra_batches;             /* those beyond one for each step */
    int64_t skipped;                   /* steps whose f16 gradients overflowed, and which updated nothing */
    int64_t scale_shift, scale_age;    /* ir/counters.h */
    double rate_factor;                /* in (0, 1], or 0 for 1. Only a plateau schedule uses it */
    int64_t items;                     /* in the data that `cursor` counts through */
    int64_t solver_start;              /* `step` less `skipped`, when the solver's state was zero */
    int64_t chosen;                    /* bits: the settings that the caller chose, which a resumed run keeps */
    const char *validation_data;       /* as --validation named it, or NULL */
    talus_dtype dtype;                 /* of the run */
    int loss_count;
    double losses[TL_RECENT_LOSSES]; /* of the last steps, oldest first */
    tl_watch watch;
} tl_progress;

double tl_progress_rate_factor(const tl_progress *progress);

/* To the device's counters, and back. The way back leaves the seed and the rate factor, which are the host's. */
void tl_progress_to_counters(const tl_progress *progress, int64_t counters[TL_COUNTER_COUNT]);
void tl_progress_from_counters(tl_progress *progress, const int64_t counters[TL_COUNTER_COUNT]);

/* The rate and the momentum of step `step`, counted from 0, in a run of `progress`'s items and rate factor. NaN when
 * memory runs out. */
double tl_rate_at(const tl_training *training, const tl_progress *progress, int64_t step);
double tl_momentum_at(const tl_training *training, int64_t step);

/* Lowers the rate factor as the plateau schedule in force says. False if there is none, or the rate is at its floor. */
bool tl_progress_cut_rate(tl_progress *progress, const tl_training *training);
