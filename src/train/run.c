/* talus_trainer's calls, and talus_train, which is made of them. */
#include "train/run.h"

#include "core/os/clock.h"
#include "formats/formats.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

talus_status tl_run_fetch(talus_trainer *run) {
    if (run->is_finished)
        return TALUS_OK;
    tl_server_release(&run->model->server);
    TL_TRY(tl_trainer_fetch(&run->trainer));
    run->has_fetched = true;
    return TALUS_OK;
}

static talus_status write_output(talus_trainer *run) {
    talus_model *model = run->model;
    if (!run->options.out || !tl_run_writes(run))
        return TALUS_OK;
    /* Another run may have taken the name since this one began. */
    if (!model->written && run->options.keep_existing && tl_file_exists(run->path.data))
        TL_TRY(tl_run_choose_path(run));
    TL_TRY(tl_model_save(model->network, run->path.data));
    run->saved_step = model->network->progress.step;
    return model->written ? TALUS_OK : tl_give_text(run->path.data, &model->written);
}

talus_status tl_run_checkpoint(talus_trainer *run) {
    TL_TRY(tl_run_fetch(run));
    return write_output(run);
}

talus_status tl_run_require_live(const talus_trainer *run) {
    if (run->failure != TALUS_OK)
        return tl_fail(run->failure, "the run has failed at step %lld; close its trainer",
                       (long long)tl_run_progress(run)->step + 1);
    return run->is_finished ? tl_fail(TALUS_BAD_INPUT, "the run is finished; resume it with a new trainer") : TALUS_OK;
}

static talus_status require_weights(const talus_trainer *run) {
    return run->is_finished ? TALUS_OK : tl_run_require_live(run);
}

/* Records how a call ended, and adds to a failure's message what became of the work. */
static talus_status explain(talus_trainer *run, talus_status status) {
    const char *written = run->model->written;
    if (status == TALUS_CANCELLED || status == TALUS_DIVERGED)
        run->result.stop_reason = status == TALUS_CANCELLED ? TALUS_STOP_CANCELLED : TALUS_STOP_DIVERGED;
    if (status == TALUS_OK || !written)
        return status;
    if (status == TALUS_CANCELLED)
        return tl_fail(status, "interrupted after step %lld, which %s holds; continue with --resume %s",
                       (long long)run->saved_step, written, written);
    return tl_fail(status, "%s (the checkpoint %s is whole, at step %lld)", talus_error(), written,
                   (long long)run->saved_step);
}

static void release_part(tl_part *part) {
    tl_items_release(&part->items);
    talus_data_destroy(part->own);
}

static void leave_model(talus_trainer *run) {
    tl_model *network = run->model->network;
    /* Weights that this run did not replace still need the scale that they were trained with. */
    for (int i = 0; network && i < network->column_count && !run->has_fetched && !run->options.resume; i++)
        network->columns[i].preprocessing = run->first_preprocessing[i];
    if (network && run->spare_step > network->progress.step)
        tl_drop_spare(network);
    tl_server_release(&run->model->server);
    run->model->is_training = false;
}

void talus_trainer_close(talus_trainer *trainer) {
    if (!trainer)
        return;
    tl_crew_close(&trainer->crew, &trainer->trainer);
    leave_model(trainer);
    tl_log_close(&trainer->log);
    tl_events_close(&trainer->events);
    tl_curves_close(&trainer->curves);
    talus_figures_destroy(trainer->validated);
    tl_items_release(&trainer->rest);
    release_part(&trainer->validation);
    release_part(&trainer->test);
    release_part(&trainer->all);
    tl_text_release(&trainer->path);
    free(trainer->last_written);
    free(trainer);
}

static const talus_train_result unmeasured = {
    .loss = NAN, .accuracy = NAN, .test_loss = NAN, .first_step_seconds = NAN, .steps_per_second = NAN, .best = NAN};

talus_status talus_trainer_open(talus_model *model, talus_data *data, const talus_train_options *options,
                                talus_trainer **trainer) {
    TL_REQUIRE(trainer);
    *trainer = NULL;
    TL_REQUIRE(model);
    TL_TRY(tl_model_require_idle(model));
    talus_trainer *run = malloc(sizeof *run);
    if (!run)
        return tl_out_of_memory();
    *run = (talus_trainer){.model = model,
                           .result = unmeasured,
                           .started = tl_seconds(),
                           .last_written = model->written,
                           .all.data = data,
                           .chunk = 1};
    for (int i = 0; model->network && i < model->network->column_count; i++)
        run->first_preprocessing[i] = model->network->columns[i].preprocessing;
    model->written = NULL;
    model->is_training = true;
    talus_status status = tl_run_open(run, options);
    if (status == TALUS_OK)
        *trainer = run;
    else
        talus_trainer_close(run);
    return status;
}

/* Why the run stopped matters more than why its report could not be written. */
static void report_stop(talus_trainer *run, talus_status status) {
    char message[TL_MESSAGE_SIZE];
    (void)snprintf(message, sizeof message, "%s", talus_error());
    if (tl_report_so_far(run, status == TALUS_CANCELLED ? TALUS_STOP_CANCELLED : TALUS_STOP_DIVERGED) != TALUS_OK)
        tl_notify(&run->model->notices, "%s", talus_error());
    tl_set_message("%s", message);
}

/* A cancelled run keeps what it learnt. */
static talus_status end_call(talus_trainer *run, talus_status status) {
    if (status == TALUS_CANCELLED && !run->is_finished && run->trainer.progress.step > run->first_step) {
        talus_status saved = tl_run_checkpoint(run);
        status = saved == TALUS_OK ? status : saved;
    }
    if (status == TALUS_CANCELLED || status == TALUS_DIVERGED)
        report_stop(run, status);
    /* The device still has the weights that a full disk did not take. */
    if (status != TALUS_OK && status != TALUS_CANCELLED && status != TALUS_WRITE_FAILED)
        run->failure = status;
    return explain(run, status);
}

talus_status talus_trainer_step(talus_trainer *trainer, int64_t steps) {
    TL_REQUIRE(trainer);
    TL_TRY(tl_check_range("steps", steps, INT64_MAX));
    TL_TRY(tl_run_require_live(trainer));
    if (trainer->result.stop_reason == TALUS_STOP_CANCELLED)
        trainer->result.stop_reason = TALUS_STOP_NONE;
    return end_call(trainer, tl_run_steps(trainer, steps));
}

talus_status talus_trainer_get_result(const talus_trainer *trainer, talus_train_result *result) {
    TL_REQUIRE(trainer);
    TL_REQUIRE(result);
    TL_TRY(tl_result_check("talus_train_result", result));
    const tl_progress *progress = tl_run_progress(trainer);
    talus_train_result facts = trainer->result;
    facts.steps = progress->step;
    facts.loss = trainer->failure == TALUS_DIVERGED ? NAN : tl_mean_loss(progress);
    facts.seconds = tl_seconds() - trainer->started;
    facts.out = trainer->model->written;
    if (!trainer->is_finished && progress->watch.best_step) {
        facts.best_step = progress->watch.best_step;
        facts.best = progress->watch.best;
    }
    tl_result_write(result, &facts, sizeof facts);
    return TALUS_OK;
}

talus_status talus_trainer_get_figures(const talus_trainer *trainer, talus_figures **figures) {
    TL_REQUIRE(figures);
    *figures = NULL;
    TL_REQUIRE(trainer);
    talus_figures made = {0};
    talus_status status = tl_review_figures(trainer, trainer->validated, &made);
    if (status == TALUS_OK)
        status = tl_figures_hand_over(&made, figures);
    tl_figures_release(&made);
    return status;
}

talus_status talus_trainer_sync(talus_trainer *trainer) {
    TL_REQUIRE(trainer);
    TL_TRY(require_weights(trainer));
    return tl_run_fetch(trainer);
}

talus_status talus_trainer_save(talus_trainer *trainer, const char *path) {
    TL_REQUIRE(trainer);
    if (!path && !trainer->options.out)
        return tl_fail(TALUS_BAD_INPUT, "%s: there is no file to write; give a path, or set out", __func__);
    TL_TRY(talus_trainer_sync(trainer));
    talus_status status = path && tl_run_writes(trainer) ? tl_model_save(trainer->model->network, path) : TALUS_OK;
    return tl_ranks_agree(tl_run_ranks(trainer), path ? status : write_output(trainer), NULL);
}

static talus_status evaluate_other(talus_trainer *run, talus_data *data, const talus_evaluate_options *options,
                                   talus_evaluate_result *result) {
    tl_items items = {0};
    TL_TRY(tl_prepare_items(run->model, data, tl_split_of(options->phase), TL_DATA_TO_EVALUATE, &items));
    talus_status status = tl_run_evaluate(run, &items, options, result);
    tl_items_release(&items);
    return status;
}

talus_status talus_trainer_evaluate(talus_trainer *trainer, talus_data *data, const talus_evaluate_options *options,
                                    talus_evaluate_result *result) {
    talus_evaluate_options chosen;
    TL_TRY(tl_read_evaluate_options(options, &chosen));
    TL_REQUIRE(trainer);
    TL_REQUIRE(result);
    TL_TRY(tl_result_check("talus_evaluate_result", result));
    TL_TRY(require_weights(trainer));
    const tl_items *own = chosen.phase == TALUS_PHASE_TRAIN ? trainer->items : &trainer->test.items;
    if (!data && own->count == 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: the run has no test data; give some data", __func__);
    talus_evaluate_result found = {.loss = NAN, .accuracy = NAN};
    talus_status status =
        data ? evaluate_other(trainer, data, &chosen, &found) : tl_run_evaluate(trainer, own, &chosen, &found);
    tl_result_write(result, &found, sizeof found);
    return status;
}

static talus_status test(talus_trainer *run) {
    if (run->test.items.count == 0)
        return TALUS_OK;
    talus_figures *own = NULL, **figures = run->options.figures ? run->options.figures : &own;
    talus_evaluate_result found;
    TL_TRY(tl_run_measure(run, &run->test.items, figures, &found));
    run->result.accuracy = found.accuracy;
    run->result.test_loss = found.loss;
    talus_status status = tl_events_write(&run->events, run->model->network->progress.step, "test", *figures);
    talus_figures_destroy(own);
    return status;
}

static talus_status finish(talus_trainer *run) {
    TL_TRY(tl_review_catch_up(run));
    TL_TRY(tl_run_fetch(run));
    TL_TRY(tl_review_keep(run));
    const tl_trainer was = run->trainer;
    tl_crew_close(&run->crew, &run->trainer);
    run->is_finished = true;
    TL_TRY(tl_ranks_agree(tl_run_ranks(run), write_output(run), NULL));
    talus_status status = test(run);
    return tl_ranks_agree(tl_run_ranks(run), status == TALUS_OK ? tl_report_finished(run, &was) : status, NULL);
}

talus_status talus_trainer_finish(talus_trainer *trainer) {
    TL_REQUIRE(trainer);
    TL_TRY(tl_run_require_live(trainer));
    return end_call(trainer, finish(trainer));
}

talus_status talus_train(talus_model *model, talus_data *data, const talus_train_options *options,
                         talus_train_result *result) {
    TL_REQUIRE(model);
    TL_TRY(tl_result_check("talus_train_result", result));
    tl_result_write(result, &unmeasured, sizeof unmeasured);
    talus_trainer *trainer = NULL;
    TL_TRY(talus_trainer_open(model, data, options, &trainer));
    talus_status status = talus_trainer_step(trainer, INT64_MAX);
    if (status == TALUS_OK)
        status = talus_trainer_finish(trainer);
    if (result)
        talus_trainer_get_result(trainer, result);
    talus_trainer_close(trainer);
    return status;
}
