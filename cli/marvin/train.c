/* marvin train NETWORK [WEIGHTS [START_ITERATION]] */
#include "marvin.h"

#include "../debug.h"

#include <stdlib.h>

typedef struct run {
    marvin_job *job;
    talus_trainer *trainer;
    const char *path;
    int64_t start, iteration, last;
    int64_t test_interval, snapshot_interval, display_interval; /* 0: never */
    int64_t tested, displayed;                                  /* items so far */
} run;

static int64_t setting(const marvin_job *job, const char *key) {
    return json_integer_value(marvin_setting(job, TALUS_PHASE_TRAIN, key));
}

static bool is_due(const run *at, int64_t interval) {
    return interval > 0 && at->iteration % interval == 0;
}

/* The nearer of `steps` and the next multiple of `interval`. */
static int64_t until_due(const run *at, int64_t interval, int64_t steps) {
    int64_t left = interval > 0 ? interval - at->iteration % interval : steps;
    return left < steps ? left : steps;
}

/* NULL when memory runs out. */
static char *output_name(const run *at, bool is_snapshot) {
    char *name = NULL;
    int length = is_snapshot ? asprintf(&name, "%s_snapshot_%lld.marvin", at->path, (long long)at->iteration)
                             : asprintf(&name, "%s.marvin", at->path);
    return length < 0 ? NULL : name;
}

static talus_status check_output(const run *at) {
    if (at->job->args->is_follower)
        return TALUS_OK;
    char *name = output_name(at, false);
    talus_status status = name ? talus_file_check_writable(name) : cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    free(name);
    return status;
}

static talus_status save(const run *at, bool is_snapshot) {
    if (at->job->args->is_follower)
        return TALUS_OK;
    CLI_TRY(talus_trainer_sync(at->trainer));
    char *name = output_name(at, is_snapshot);
    talus_status status =
        name ? talus_model_export(at->job->model, name, NULL) : cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    if (status == TALUS_OK) {
        cli_print(at->job->args, "Iteration %lld  wrote %s\n", (long long)at->iteration, name);
        json_object_set_new(at->job->result, "out", cli_json_text(name));
    }
    free(name);
    return status;
}

/* Goes on through the phase's data from where the last look stopped. */
static talus_status look(const run *at, talus_phase phase, int64_t batches, int64_t *seen, talus_figures **figures) {
    const marvin_job *job = at->job;
    talus_evaluate_options options = {.size = sizeof options,
                                      .batch = job->batch,
                                      .figures = figures,
                                      .first_item = *seen,
                                      .items = batches * job->batch,
                                      .phase = phase};
    *seen += options.items;
    return talus_trainer_evaluate(at->trainer, NULL, &options,
                                  &(talus_evaluate_result){.size = sizeof(talus_evaluate_result)});
}

static talus_status test(run *at) {
    talus_figures *figures = NULL;
    CLI_TRY(look(at, TALUS_PHASE_TEST, setting(at->job, "test_iter"), &at->tested, &figures));
    cli_print(at->job->args, "Iteration %lld  test", (long long)at->iteration);
    marvin_print_figures(at->job, TALUS_PHASE_TEST, figures);
    marvin_report_figures(at->job, TALUS_PHASE_TEST, figures);
    talus_figures_destroy(figures);
    return TALUS_OK;
}

static talus_status advance(run *at, int64_t steps) {
    CLI_TRY(talus_trainer_step(at->trainer, steps));
    at->iteration += steps;
    return cli_interrupted() ? cli_fail(TALUS_CANCELLED, "interrupted") : TALUS_OK;
}

/* It takes the iteration's step too, unless the run is over, since only that tells its rate. */
static talus_status display(run *at) {
    talus_figures *step = NULL, *batch = NULL;
    long long iteration = at->iteration;
    if (json_is_true(marvin_setting(at->job, TALUS_PHASE_TRAIN, "debug_mode")))
        CLI_TRY(cli_print_debug(at->job->args, at->trainer, NULL));
    CLI_TRY(look(at, TALUS_PHASE_TRAIN, 1, &at->displayed, &batch));
    talus_status status = at->iteration < at->last ? advance(at, 1) : TALUS_OK;
    if (status == TALUS_OK)
        status = talus_trainer_get_figures(at->trainer, &step);
    if (status == TALUS_OK) {
        cli_print(at->job->args, "Iteration %lld  learning_rate = %g", iteration, talus_figures_value(step, "lr"));
        marvin_print_figures(at->job, TALUS_PHASE_TRAIN, batch);
    }
    talus_figures_destroy(step);
    talus_figures_destroy(batch);
    return status;
}

static talus_status iterate(run *at) {
    for (bool is_last = false; !is_last;) {
        is_last = at->iteration == at->last;
        if (is_due(at, at->test_interval))
            CLI_TRY(test(at));
        if (is_due(at, at->snapshot_interval) && at->iteration != at->start)
            CLI_TRY(save(at, true));
        int64_t steps = until_due(at, at->test_interval, at->last - at->iteration);
        steps = until_due(at, at->snapshot_interval, until_due(at, at->display_interval, steps));
        if (is_due(at, at->display_interval))
            CLI_TRY(display(at));
        else if (!is_last)
            CLI_TRY(advance(at, steps));
    }
    return save(at, false);
}

/* An interrupted run leaves a snapshot to go on from. */
static talus_status conclude(run *at, talus_status status) {
    talus_train_result reached = {.size = sizeof reached};
    if (talus_trainer_get_result(at->trainer, &reached) != TALUS_OK)
        return status;
    json_object_set_new(at->job->result, "steps", json_integer(reached.steps));
    json_object_set_new(at->job->result, "loss", cli_json_number(reached.loss));
    json_object_set_new(at->job->result, "seconds", cli_json_number(reached.seconds));
    if (status != TALUS_CANCELLED)
        return status;
    at->iteration = reached.steps;
    CLI_TRY(save(at, true));
    return cli_fail(status, "interrupted; give the snapshot and %lld to go on", (long long)at->iteration);
}

static talus_status read_plan(marvin_job *job, run *at) {
    bool tests = setting(job, "test_iter") > 0 && marvin_has_data(job, TALUS_PHASE_TEST) &&
                 marvin_has_losses(job, TALUS_PHASE_TEST);
    *at = (run){.job = job,
                .path = json_string_value(marvin_setting(job, TALUS_PHASE_TRAIN, "path")),
                .last = setting(job, "max_iter"),
                .test_interval = tests ? setting(job, "test_interval") : 0,
                .snapshot_interval = setting(job, "snapshot_iter"),
                .display_interval = setting(job, "display_iter")};
    if (!at->path)
        return cli_fail(TALUS_BAD_INPUT, "%s: train: the key \"path\" is missing; add it, to name the weights' file",
                        job->words[0]);
    if (job->word_count > 2)
        CLI_TRY(marvin_read_count("the start iteration", job->words[2], 0, &at->start));
    if (at->start >= at->last)
        return cli_fail(TALUS_BAD_INPUT, "%s: max_iter is %lld, so nothing is left from iteration %lld; raise it",
                        job->words[0], (long long)at->last, (long long)at->start);
    at->iteration = at->start;
    return check_output(at);
}

talus_status marvin_train(marvin_job *job) {
    run at;
    int64_t items = 0;
    cli_outlive_readers();
    CLI_TRY(read_plan(job, &at));
    talus_train_options options = {.size = sizeof options,
                                   .seed = (uint64_t)cli_integer(job->args, "--seed"),
                                   .test = job->data[TALUS_PHASE_TEST],
                                   .on_progress = marvin_is_interrupted,
                                   .first_step = at.start};
    CLI_TRY(marvin_prepare(job, TALUS_PHASE_TRAIN, &items));
    CLI_TRY(talus_trainer_open(job->model, job->data[TALUS_PHASE_TRAIN], &options, &at.trainer));
    talus_status status = conclude(&at, iterate(&at));
    talus_trainer_close(at.trainer);
    return status;
}
