/* Training steps on a device, which holds the parameters, the solver's state and the counters until they are fetched.
 * The trainer borrows the network and the items, which must outlive it. */
#pragma once

#include "dist/carriers.h"
#include "train/feeder.h"
#include "train/server.h"

typedef struct tl_stepper {
    tl_program program;
    tl_runner *runner;
    int64_t items; /* that a run takes, on all ranks together */
} tl_stepper;

/* A trainer's part among several that take the same steps. All zeros for one alone. */
typedef struct tl_membership {
    talus_ranks *ranks; /* if NULL, it does its share of the work but exchanges nothing, which serves for timing */
    tl_division division;
    tl_sharing sharing;
} tl_membership;

/* A zeroed trainer may be closed. */
typedef struct tl_trainer {
    tl_target target;
    tl_model *network;
    const tl_items *items;
    tl_progress progress;           /* of the steps that the device has finished */
    double losses[TL_MAX_MEASURES]; /* of the last of them, each before its weight; NaN if it is not known */
    double planning_seconds;        /* spent on plans for short batches */

    tl_membership member;
    tl_carrier *carrier; /* if it has ranks */

    tl_stream *stream;
    tl_server server;      /* owns the parameters, so between steps it evaluates them where they are */
    tl_store store;        /* the rest */
    tl_stepper full, last; /* `last` is for an epoch's short batch, and is made when one comes */
    tl_feeder feeder;      /* zeroed if the data is on the device */

    struct tl_lbfgs *lbfgs; /* NULL until that solver has begun */
    const char *ending;     /* why it can take no more steps, or NULL */
} tl_trainer;

/* Draws the weights that the network lacks, prepares its solver, and continues from its `progress`.
 * Close the trainer whatever the status. */
talus_status tl_trainer_open(tl_trainer *trainer, const tl_target *target, tl_model *network, const tl_items *items,
                             const tl_notices *notices);
/* Its two halves, between which `member` may be set. The first works on the host alone, so a trainer may then be
 * copied; the second only reads the network, and all ranks call it together. */
talus_status tl_trainer_prepare(tl_trainer *trainer, const tl_target *target, tl_model *network, const tl_items *items,
                                const tl_notices *notices);
talus_status tl_trainer_start(tl_trainer *trainer, const tl_notices *notices);
void tl_trainer_close(tl_trainer *trainer);

/* Runs from 1 to `most` steps, as many as can be queued together, and waits for them.
 * Gives TALUS_DIVERGED if a loss is not finite. */
talus_status tl_trainer_advance(tl_trainer *trainer, int64_t most);
/* The same by the graph alone, which for L-BFGS is one evaluation. */
talus_status tl_trainer_take_steps(tl_trainer *trainer, int64_t most);
/* Tells the device of a change that the host made to `progress`. */
talus_status tl_trainer_send_progress(tl_trainer *trainer);
/* How the steps from here on read their items. */
tl_itinerary tl_trainer_itinerary(const tl_trainer *trainer);

/* trainer_fetch.c */

/* Copies parameters, state and progress to the network: all of them, or on failure none.
 * Gives TALUS_DIVERGED if any is not finite. */
talus_status tl_trainer_fetch(tl_trainer *trainer);
/* Copies the parameters to the network's spare set, and back from it. */
talus_status tl_trainer_fetch_spare(tl_trainer *trainer);
talus_status tl_trainer_load_spare(tl_trainer *trainer);

/* Exchanges a network's values and its spare set, which must be whole. */
void tl_swap_spare(tl_model *network);
bool tl_has_spare(const tl_model *network);
void tl_drop_spare(tl_model *network);

void tl_remember_loss(tl_progress *progress, double loss);
/* NaN before the first step. */
double tl_mean_loss(const tl_progress *progress);

extern const char tl_divergence_hint[];
