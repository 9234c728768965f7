/* What a run does between steps: validating, acting on the monitored figure, and reporting. */
#include "core/numbers.h"
#include "core/os/clock.h"
#include "train/run.h"
#include "train/watch.h"

#include <math.h>
#include <string.h>

enum { STEPS_BETWEEN_ROWS = 100 };

static const tl_training *training_of(const talus_trainer *run) {
    return &run->model->network->training;
}

static bool validates(const talus_trainer *run) {
    return run->validation.items.count > 0;
}

static const char *monitor_of(const talus_trainer *run) {
    return tl_monitored(training_of(run));
}

static bool keeps_best(const tl_training *training) {
    return training->keep == TL_KEEP_BEST || (training->keep == TL_KEEP_UNSTATED && training->patience > 0);
}

static bool has_plateau(const tl_training *training, bool that_reloads) {
    const tl_schedule *schedule = &training->schedule;
    bool is_staged = schedule->type == TL_RATE_STAGED;
    const tl_schedule *stages = is_staged ? schedule->stages.items : schedule;
    for (int i = 0; i < (is_staged ? schedule->stages.count : 1); i++)
        if (stages[i].type == TL_RATE_PLATEAU && (stages[i].reload || !that_reloads))
            return true;
    return false;
}

static bool needs_best(const tl_training *training) {
    return keeps_best(training) || has_plateau(training, true);
}

static talus_status check_monitor(talus_trainer *run, const talus_figures *blank) {
    const tl_training *training = training_of(run);
    const tl_figure *figure = NULL;
    if (tl_figures_find(blank, monitor_of(run), &figure) != TALUS_OK)
        return tl_fail_at(TALUS_BAD_INPUT, "%s: monitor", run->model->network->source);
    if (!validates(run) && strcmp(figure->name, "loss") != 0)
        return tl_fail(
            TALUS_BAD_INPUT,
            "\"%s\" is measured on validation data, and there is none; add --validation 0.1, or --monitor loss",
            figure->name);
    const tl_model *network = run->model->network;
    if (validates(run) && run->watches && strcmp(figure->name, "loss") == 0 &&
        !tl_any_in_phase(network, network->loss_count, false))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: the model has no loss in the phase \"test\" to monitor; name a metric with --monitor",
                       network->source);
    if (!validates(run) && run->watches)
        tl_notify(
            &run->model->notices,
            "there is no validation data, so the training loss is monitored; --validation 0.1 would set some aside");
    run->higher_is_better = training->goal == TL_GOAL_BY_NAME ? figure->is_share : training->goal == TL_GOAL_HIGH;
    return TALUS_OK;
}

/* A finished run's file has its best weights in front, and the run goes on from its last. */
static void recover_best(talus_trainer *run) {
    tl_model *network = run->model->network;
    tl_watch *watch = &network->progress.watch;
    if (watch->values_are_best && tl_has_spare(network))
        tl_swap_spare(network);
    watch->values_are_best = false;
    if (!needs_best(&network->training) || !tl_has_spare(network))
        tl_drop_spare(network);
    if (needs_best(&network->training) && !tl_has_spare(network) && watch->best_step &&
        watch->best_step != network->progress.step) {
        tl_notify(&run->model->notices,
                  "the weights of step %lld, the best so far, were not kept; the best is sought anew",
                  (long long)watch->best_step);
        watch->best_step = watch->stale = 0;
    }
}

static void stop_if_due(talus_trainer *run) {
    const tl_progress *progress = tl_run_progress(run);
    if (progress->step >= run->result.final_step || progress->watch.owes_validation ||
        !tl_watch_stops(&progress->watch, training_of(run)))
        return;
    run->result.stop_reason = TALUS_STOP_EARLY;
    run->result.final_step = progress->step;
}

talus_status tl_review_prepare(talus_trainer *run) {
    const tl_training *training = training_of(run);
    run->watches = training->patience > 0 || keeps_best(training) || has_plateau(training, false);
    recover_best(run);
    stop_if_due(run);
    talus_figures blank = {0};
    talus_status status = tl_blank_figures(run->model->network, &blank);
    if (status == TALUS_OK)
        status = check_monitor(run, &blank);
    tl_figures_release(&blank);
    return status;
}

static void add_number(talus_figures *figures, const char *name, double value) {
    tl_figures_add(figures, "", (tl_figure){.name = name, .value = value}, NULL);
}

talus_status tl_review_figures(const talus_trainer *run, const talus_figures *validated, talus_figures *figures) {
    const tl_progress *progress = tl_run_progress(run);
    int64_t last_step = tl_max(progress->step - 1, 0);
    add_number(figures, "step", (double)progress->step);
    add_number(figures, "epoch", tl_epochs_done(progress));
    add_number(figures, "seconds", tl_seconds() - run->started);
    add_number(figures, "loss", progress->loss_count ? progress->losses[progress->loss_count - 1] : NAN);
    const tl_model *network = run->model->network;
    for (int i = 0; i < network->loss_count && network->loss_count > 1; i++)
        if (tl_in_phase(network->measures[i].phase, true))
            tl_figures_add(figures, "loss.",
                           (tl_figure){.name = network->measures[i].name,
                                       .value = run->trainer.network ? run->trainer.losses[i] : NAN},
                           NULL);
    add_number(figures, "mean_loss", tl_mean_loss(progress));
    add_number(figures, "lr", tl_rate_at(training_of(run), progress, last_step));
    add_number(figures, "momentum", tl_momentum_at(training_of(run), last_step));
    if (validated)
        tl_figures_add_all(figures, tl_validation_prefix, validated);
    return tl_figures_check(figures);
}

talus_status tl_review_open_records(talus_trainer *run) {
    TL_TRY(tl_report_open(run));
    if (run->options.tensorboard)
        TL_TRY(tl_events_open(&run->events, run->options.tensorboard, run->first_step));
    if (!run->options.log)
        return TALUS_OK;
    talus_figures blank = {0}, columns = {0};
    talus_status status = validates(run) ? tl_blank_figures(run->model->network, &blank) : TALUS_OK;
    if (status == TALUS_OK)
        status = tl_review_figures(run, &blank, &columns);
    if (status == TALUS_OK)
        status = tl_log_open(&run->log, run->options.log, &columns, run->options.resume ? run->first_step : -1);
    tl_figures_release(&blank);
    tl_figures_release(&columns);
    return status;
}

static int64_t steps_between_calls(const talus_trainer *run) {
    return run->options.on_step ? tl_max(run->options.report_every, 1) : 0;
}

static int64_t steps_between_rows(const talus_trainer *run) {
    int64_t every = run->options.report_every ? run->options.report_every : STEPS_BETWEEN_ROWS;
    return run->options.log || run->options.tensorboard ? every : 0;
}

static bool reviews(const talus_trainer *run) {
    return validates(run) || run->watches || run->options.on_epoch;
}

int64_t tl_review_next(const talus_trainer *run) {
    const tl_progress *progress = &run->trainer.progress;
    const tl_training *training = training_of(run);
    int64_t next = tl_min(tl_next_multiple(progress->step, steps_between_calls(run)),
                          tl_next_multiple(progress->step, steps_between_rows(run)));
    next = tl_min(next, tl_next_multiple(progress->step, run->curves.stride));
    if (!reviews(run))
        return next;
    if (training->validate_every)
        return tl_min(next, tl_next_multiple(progress->step, training->validate_every));
    return tl_min(next,
                  progress->step + tl_ceil_div(progress->items - progress->cursor, tl_training_step_items(training)));
}

static talus_status validate(talus_trainer *run) {
    if (!validates(run) || (run->validated && run->validated_step == run->trainer.progress.step))
        return TALUS_OK;
    talus_figures *figures = NULL;
    talus_evaluate_result result;
    TL_TRY(tl_run_measure(run, &run->validation.items, &figures, &result));
    talus_figures_destroy(run->validated);
    run->validated = figures;
    run->validated_step = run->trainer.progress.step;
    return tl_curves_add_validation(&run->curves, run->validated_step, figures);
}

static double score_of(const talus_trainer *run) {
    return validates(run) ? talus_figures_value(run->validated, monitor_of(run)) : tl_mean_loss(&run->trainer.progress);
}

static talus_status keep_as_best(talus_trainer *run) {
    run->spare_step = run->trainer.progress.step;
    return tl_trainer_fetch_spare(&run->trainer);
}

static talus_status cut_rate(talus_trainer *run) {
    const tl_training *training = training_of(run);
    tl_progress *progress = &run->trainer.progress;
    if (!tl_progress_cut_rate(progress, training))
        return TALUS_OK;
    bool reloads = tl_training_plateau(training, progress->step)->reload && progress->watch.best_step > 0;
    tl_notify(&run->model->notices, "step %lld: the %s has not improved, so the rate falls to %.3g%s",
              (long long)progress->step, monitor_of(run), tl_rate_at(training, progress, progress->step),
              reloads ? ", and the best weights return" : "");
    return tl_crew_revise(&run->crew, &run->trainer, reloads);
}

static talus_status judge(talus_trainer *run) {
    const tl_training *training = training_of(run);
    tl_progress *progress = &run->trainer.progress;
    progress->watch.owes_validation = false;
    if (!validates(run) && !run->watches)
        return TALUS_OK;
    tl_verdict verdict =
        tl_watch_record(&progress->watch, training, progress->step, score_of(run), run->higher_is_better);
    if (verdict.is_best && needs_best(training))
        TL_TRY(keep_as_best(run));
    stop_if_due(run);
    return verdict.cuts_rate ? cut_rate(run) : TALUS_OK;
}

static bool is_multiple(int64_t step, int64_t every) {
    return every && step % every == 0;
}

/* The row has the rate that the step was taken with, so it is made before the verdict can cut that. */
static talus_status report(talus_trainer *run, bool ends_period, talus_figures *figures) {
    const tl_progress *progress = &run->trainer.progress;
    bool calls = is_multiple(progress->step, steps_between_calls(run));
    bool logs = ends_period || is_multiple(progress->step, steps_between_rows(run));
    if (!calls && !logs)
        return TALUS_OK;
    if (ends_period)
        TL_TRY(validate(run));
    TL_TRY(tl_review_figures(run, ends_period ? run->validated : NULL, figures));
    if (progress->watch.owes_validation)
        TL_TRY(judge(run));
    if (logs) {
        TL_TRY(tl_log_write(&run->log, figures));
        TL_TRY(tl_events_write(&run->events, progress->step, "train", figures));
    }
    talus_status status = tl_figures_deliver(figures, calls ? run->options.on_step : NULL, run->options.user);
    talus_status after = tl_figures_deliver(figures, ends_period ? run->options.on_epoch : NULL, run->options.user);
    return status == TALUS_OK ? after : status;
}

/* A run that ends between two validations is validated once more. That one is reported, and may be the best, but it is
 * not recorded: a longer run would not have had it. */
static talus_status review(talus_trainer *run) {
    const tl_progress *progress = &run->trainer.progress;
    talus_figures figures = {0};
    talus_status status =
        report(run, progress->watch.owes_validation || progress->step == run->result.final_step, &figures);
    tl_figures_release(&figures);
    return status;
}

talus_status tl_review_step(talus_trainer *run) {
    tl_progress *progress = &run->trainer.progress;
    int64_t every = training_of(run)->validate_every;
    progress->watch.owes_validation = reviews(run) && (every ? progress->step % every == 0 : progress->cursor == 0);
    if (is_multiple(progress->step, run->curves.stride))
        TL_TRY(tl_curves_add_step(&run->curves, training_of(run), progress));
    return review(run);
}

talus_status tl_review_catch_up(talus_trainer *run) {
    const tl_model *network = run->model->network;
    const tl_progress *progress = &run->trainer.progress;
    if (needs_best(&network->training) && progress->watch.best_step && !tl_has_spare(network))
        TL_TRY(keep_as_best(run));
    return progress->watch.owes_validation ? review(run) : TALUS_OK;
}

talus_status tl_review_keep(talus_trainer *run) {
    tl_model *network = run->model->network;
    const tl_watch *watch = &run->trainer.progress.watch;
    int64_t step = run->trainer.progress.step;
    TL_TRY(validate(run));
    if (watch->best_step == step)
        tl_drop_spare(network);
    if (!validates(run) && !run->watches)
        return TALUS_OK;
    bool is_best = tl_watch_is_beaten(watch, &network->training, score_of(run), run->higher_is_better);
    run->result.best_step = is_best ? step : watch->best_step;
    run->result.best = is_best ? score_of(run) : watch->best;
    if (is_best || watch->best_step == 0 || watch->best_step == step || !keeps_best(&network->training))
        return TALUS_OK;
    tl_swap_spare(network);
    network->progress.watch.values_are_best = true;
    tl_notify(&run->model->notices, "keeping the weights of step %lld, whose %s %s was the best: %.4g",
              (long long)watch->best_step, validates(run) ? "validation" : "training", monitor_of(run), watch->best);
    return TALUS_OK;
}
