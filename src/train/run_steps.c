/* Steps are queued in chunks, which end wherever the host has something to do. */
#include "core/numbers.h"
#include "core/os/clock.h"
#include "train/run.h"

#include <math.h>

/* Long enough that waiting costs a GPU nothing, and short enough that Ctrl-C feels immediate. */
static const double seconds_between_waits = 0.08;

enum { FASTEST_GROWTH = 16 };

static double running_seconds(const talus_trainer *run) {
    return tl_seconds() - run->trainer.planning_seconds - run->paused_seconds;
}

static talus_progress progress_of(const talus_trainer *run) {
    const tl_progress *progress = tl_run_progress(run);
    return (talus_progress){.done = progress->step,
                            .total = run->result.final_step,
                            .epochs = tl_epochs_done(progress),
                            .loss = tl_mean_loss(progress),
                            .validation = run->validated};
}

talus_status tl_run_evaluate(talus_trainer *run, const tl_items *items, const talus_evaluate_options *options,
                             talus_evaluate_result *result) {
    if (run->is_finished)
        return tl_evaluate(run->model, NULL, tl_run_ranks(run), items, options, result);
    for (;;) {
        double started = tl_seconds();
        talus_status status = tl_evaluate(run->model, &run->trainer, tl_run_ranks(run), items, options, result);
        run->paused_seconds += tl_seconds() - started;
        if (status != TALUS_NO_DEVICE)
            return status;
        TL_TRY(tl_run_step_down(run, status));
    }
}

static int report_steps(const talus_progress *items, void *context) {
    (void)items;
    talus_trainer *run = context;
    return tl_report(&run->reporter, progress_of(run)) != TALUS_OK;
}

tl_reporter tl_run_reporter(talus_trainer *run) {
    return tl_reporter_start(report_steps, run);
}

talus_status tl_run_measure(talus_trainer *run, const tl_items *items, talus_figures **figures,
                            talus_evaluate_result *result) {
    talus_evaluate_options options = {.on_progress = report_steps, .user = run, .figures = figures};
    return tl_run_evaluate(run, items, &options, result);
}

/* Runs up to `most` steps, and sets how many to ask for next. */
static talus_status run_chunk(talus_trainer *run, int64_t most) {
    int64_t before = run->trainer.progress.step;
    most = tl_min(run->chunk, most);
    TL_TRY(tl_ranks_agree(tl_run_ranks(run), TALUS_OK, &most));
    double started = running_seconds(run);
    while (run->trainer.progress.step == before)
        TL_TRY(tl_run_step_down(run, tl_crew_advance(&run->crew, &run->trainer, most)));
    if (run->trainer.ending) {
        run->result.final_step = run->trainer.progress.step;
        tl_notify(&run->model->notices, "lbfgs ends at step %lld: %s", (long long)run->result.final_step,
                  run->trainer.ending);
    }
    int64_t steps = run->trainer.progress.step - before;
    double now = running_seconds(run), fitting = (double)steps * seconds_between_waits / (now - started);
    /* A few steps that something else cut short say little about the rate. */
    if (steps == run->chunk || fitting < (double)steps)
        run->chunk = (int64_t)fmax(1, fmin(fitting, (double)(steps * FASTEST_GROWTH)));
    if (before == run->first_step) {
        run->result.first_step_seconds = tl_seconds() - run->started;
        run->first_step_ended = now;
    } else {
        run->result.steps_per_second = (double)(before + steps - run->first_step - 1) / (now - run->first_step_ended);
    }
    return TALUS_OK;
}

static bool goes_on(const talus_trainer *run) {
    return run->trainer.progress.step < run->result.final_step;
}

static talus_status follow_chunk(talus_trainer *run) {
    int64_t every = run->options.checkpoint_every;
    TL_TRY(tl_review_step(run));
    if (every && run->trainer.progress.step % every == 0 && goes_on(run)) {
        TL_TRY(tl_run_checkpoint(run));
        TL_TRY(tl_report_so_far(run, TALUS_STOP_NONE));
    }
    return tl_report(&run->reporter, progress_of(run));
}

/* Whatever stops one rank between chunks, such as a callback or a full disk, stops all at the same step. */
talus_status tl_run_steps(talus_trainer *run, int64_t steps) {
    const tl_progress *progress = &run->trainer.progress;
    int64_t end = progress->step + tl_min(steps, run->result.final_step - progress->step);
    int64_t every = run->options.checkpoint_every;
    talus_ranks *ranks = tl_run_ranks(run);
    if (progress->step == run->first_step)
        TL_TRY(tl_ranks_agree(ranks, tl_report(&run->reporter, progress_of(run)), NULL));
    TL_TRY(tl_ranks_agree(ranks, tl_review_catch_up(run), NULL));
    while (progress->step < end && goes_on(run)) {
        int64_t until = tl_min(tl_min(end, tl_review_next(run)), tl_next_multiple(progress->step, every));
        TL_TRY(run_chunk(run, until - progress->step));
        TL_TRY(tl_ranks_agree(ranks, follow_chunk(run), NULL));
    }
    if (progress->step == run->result.final_step && run->result.stop_reason == TALUS_STOP_NONE)
        run->result.stop_reason = TALUS_STOP_COMPLETED;
    return TALUS_OK;
}
