/* A training run: what a talus_trainer holds. run_open.c checks and prepares it, run_steps.c takes its steps,
 * run_review.c validates and reports, and run.c saves, finishes and has the public calls. */
#pragma once

#include "train/crew.h"
#include "train/evaluate.h"
#include "train/events.h"
#include "train/handles.h"
#include "train/log.h"
#include "train/report/report.h"

/* Data of one purpose. `data` is the caller's or `own`, and NULL if there is none. */
typedef struct tl_part {
    talus_data *data, *own;
    tl_items items; /* none if the count is 0 */
} tl_part;

struct talus_trainer {
    talus_model *model;
    talus_train_options options;
    talus_train_result result;
    double started;
    char *last_written; /* by the model's last run: the options may point to it */
    tl_text path;       /* of the output */

    tl_part all, validation, test;
    tl_items rest;         /* of all the data, where some is held out */
    const tl_items *items; /* that it trains on */
    tl_preprocessing first_preprocessing[TL_MAX_COLUMNS];

    tl_trainer trainer;
    tl_crew crew;
    tl_reporter reporter;
    int64_t first_step, saved_step, chunk;
    double first_step_ended; /* in running time */
    double paused_seconds;   /* spent on other work than steps */
    talus_status failure;    /* that ended the run */
    bool has_fetched, is_finished;

    tl_log log;
    tl_events events;
    tl_curves curves;
    bool watches;             /* something depends on the monitored figure */
    bool higher_is_better;    /* for that figure */
    talus_figures *validated; /* of the last validation, or NULL */
    int64_t validated_step, spare_step;
};

/* run_open.c */
talus_status tl_run_open(talus_trainer *run, const talus_train_options *options);
/* With `keep_existing`, lenet.talus becomes lenet-2.talus, and so on. */
talus_status tl_run_choose_path(talus_trainer *run);
/* Where "auto" chose a device that cannot build a plan, which `status` would say, the run moves to the next device.
 * TALUS_OK then means that the work should be tried again. */
talus_status tl_run_step_down(talus_trainer *run, talus_status status);

/* ranks.c. Checks that every process has the same job, and gives all the weights of the first. */
talus_status tl_run_align_ranks(talus_trainer *run);

/* run_steps.c */
talus_status tl_run_steps(talus_trainer *run, int64_t steps);
/* tl_evaluate with the run's present weights. */
talus_status tl_run_evaluate(talus_trainer *run, const tl_items *items, const talus_evaluate_options *options,
                             talus_evaluate_result *result);
/* For work of the run's own: the caller hears of training's steps alone, but may still cancel. */
tl_reporter tl_run_reporter(talus_trainer *run);
/* An evaluation that reports so. */
talus_status tl_run_measure(talus_trainer *run, const tl_items *items, talus_figures **figures,
                            talus_evaluate_result *result);

/* run_review.c */
talus_status tl_review_prepare(talus_trainer *run);
/* The log, the events and the report's curves. */
talus_status tl_review_open_records(talus_trainer *run);
/* The next step after which there is something to validate or report; INT64_MAX if there is none. */
int64_t tl_review_next(const talus_trainer *run);
/* Does what is due after the step just taken. */
talus_status tl_review_step(talus_trainer *run);
/* Does the validation that a cancelled one left undone, if there is one. */
talus_status tl_review_catch_up(talus_trainer *run);
/* Gives the network, which has just been fetched, the weights that the run keeps. */
talus_status tl_review_keep(talus_trainer *run);
talus_status tl_review_figures(const talus_trainer *run, const talus_figures *validated, talus_figures *figures);

/* run.c */
talus_status tl_run_fetch(talus_trainer *run);
/* Fetches, and writes `out` if there is one. */
talus_status tl_run_checkpoint(talus_trainer *run);
/* Refuses a run that has failed or is finished. */
talus_status tl_run_require_live(const talus_trainer *run);

/* The processes that share the run, or NULL. */
static inline talus_ranks *tl_run_ranks(const talus_trainer *run) {
    return run->model->options.ranks;
}

static inline bool tl_run_writes(const talus_trainer *run) {
    return tl_is_first_rank(tl_run_ranks(run));
}

static inline const tl_progress *tl_run_progress(const talus_trainer *run) {
    return run->trainer.network ? &run->trainer.progress : &run->model->network->progress;
}

static inline double tl_epochs_done(const tl_progress *progress) {
    return (double)progress->epoch + (double)progress->cursor / (double)progress->items;
}

/* The first multiple of `every` after `step`; INT64_MAX if `every` is 0. */
static inline int64_t tl_next_multiple(int64_t step, int64_t every) {
    return every ? (step / every + 1) * every : INT64_MAX;
}
