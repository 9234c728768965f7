/* talus_train: checks all that can be checked, runs the steps, and saves. */
#include "core/numbers.h"
#include "core/os/clock.h"
#include "formats/formats.h"
#include "train/handles.h"
#include "train/settings.h"
#include "train/trainer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Long enough that waiting costs a GPU nothing, and short enough that Ctrl-C feels immediate. */
static const double seconds_between_waits = 0.08;

enum { FIRST_ARCH_WITH_BF16 = 80, FASTEST_GROWTH = 16 };

typedef struct run {
    talus_model *model;
    talus_train_options options;
    talus_train_result result;
    double started;

    talus_data *data, *test, *own_data, *own_test;
    tl_array inputs, test_inputs; /* fitted to the model */
    tl_text path;                 /* of the output */

    tl_trainer trainer;
    tl_reporter reporter;
    int64_t first_step, final_step, saved_step;
    bool has_fetched;
} run;

/* With `keep_existing`, lenet.talus becomes lenet-2.talus, and so on. */
static talus_status choose_path(run *self) {
    const char *out = self->options.out, *dot = strrchr(out, '.');
    int stem = (int)(dot && !strchr(dot, '/') ? dot - out : (ptrdiff_t)strlen(out));
    tl_text_release(&self->path);
    tl_text_printf(&self->path, "%s", out);
    for (int number = 2; !self->path.failed && self->options.keep_existing && tl_file_exists(self->path.data);
         number++) {
        tl_text_release(&self->path);
        tl_text_printf(&self->path, "%.*s-%d%s", stem, out, number, out + stem);
    }
    if (self->path.failed)
        return tl_out_of_memory();
    if (out[stem] && strcmp(out + stem, ".talus") != 0 && strcmp(out + stem, ".safetensors") != 0)
        tl_notify(&self->model->notices, "%s will be a .talus file, whatever its name", out);
    if (strcmp(self->path.data, out) != 0)
        tl_notify(&self->model->notices, "%s exists, so the output is %s", out, self->path.data);
    return tl_file_check_writable(self->path.data);
}

static talus_status check_not_output(const run *self, const char *input) {
    if (self->options.out && tl_file_same(self->path.data, input))
        return tl_fail(TALUS_BAD_INPUT, "%s: the output would replace a file that this run reads; give another name",
                       self->path.data);
    return TALUS_OK;
}

/* The definition's test data goes with its own training data, and a known name brings its own. */
static talus_status find_data(run *self) {
    const tl_training *training = &self->model->network->training;
    const char *test = self->data ? NULL : training->test;
    TL_TRY(tl_data_or_default(self->model, training->data, &self->data, &self->own_data));
    self->test = self->options.test;
    if (test)
        return tl_data_or_default(self->model, test, &self->test, &self->own_test);
    if (!self->test && self->data->source && tl_dataset_has_test_split(self->data->source))
        self->test = self->data;
    return TALUS_OK;
}

static talus_status fit(const run *self, const tl_dataset *dataset, tl_array *inputs) {
    const tl_model *network = self->model->network;
    TL_TRY(check_not_output(self, dataset->inputs.name));
    TL_TRY(check_not_output(self, dataset->labels.name));
    return tl_dataset_fit(dataset, &network->columns[0].shape, network->classes, &self->model->notices, inputs);
}

static talus_status prepare(run *self) {
    talus_model *model = self->model;
    if (self->options.out)
        TL_TRY(choose_path(self));
    if (!model->is_from_checkpoint)
        TL_TRY(check_not_output(self, model->network->source));
    TL_TRY(find_data(self));
    TL_TRY(tl_start_job(model, self->data, self->test));
    const tl_dataset *data = tl_data_split(self->data, TL_SPLIT_TRAIN);
    const tl_dataset *test = self->test ? tl_data_split(self->test, TL_SPLIT_TEST) : NULL;
    tl_server_release(&model->server);
    tl_model_restore_settings(model);
    TL_TRY(tl_settle_training(model->network, &self->options, data, tl_max(data->classes, test ? test->classes : 0),
                              &model->notices));
    TL_TRY(fit(self, data, &self->inputs));
    return test ? fit(self, test, &self->test_inputs) : TALUS_OK;
}

static void announce(const run *self) {
    const talus_model *model = self->model;
    const tl_model *network = model->network;
    const tl_device *device = model->target.device;
    if (self->first_step >= self->final_step) {
        tl_notify(&model->notices,
                  "the run is at step %lld already; steps and epochs are totals, so raise them to go on",
                  (long long)self->first_step);
        return;
    }
    tl_notify(&model->notices, "training %s (%lld parameters) on %s (%s) in %s: %s, batch %lld, steps %lld to %lld",
              network->name, (long long)tl_model_size(network), device->name, device->model,
              tl_dtype_name(model->target.dtype), tl_solver_names[network->training.solver],
              (long long)tl_min(network->training.batch, self->inputs.shape.dims[0]), (long long)self->first_step + 1,
              (long long)self->final_step);
    if (model->target.dtype == TALUS_F32 && device->kind == TL_CUDA && device->cuda_arch >= FIRST_ARCH_WITH_BF16)
        tl_notify(&model->notices, "this card has tensor cores, which --dtype bf16 would use");
}

static talus_status open_trainer(run *self) {
    talus_model *model = self->model;
    const tl_dataset *data = tl_data_split(self->data, TL_SPLIT_TRAIN);
    tl_target target = model->target;
    tl_target_tune_for(&target, model->network, self->final_step - model->network->progress.step);
    if (target.planning.choice != model->target.planning.choice)
        tl_notify(&model->notices, "this is a long job, so any kernels that have not been timed yet are timed first");
    return tl_trainer_open(&self->trainer, &target, model->network, &self->inputs, &data->labels.array,
                           &model->notices);
}

static double running_seconds(const run *self) {
    return tl_seconds() - self->trainer.planning_seconds;
}

static talus_status fetch(run *self) {
    TL_TRY(tl_trainer_fetch(&self->trainer));
    self->has_fetched = true;
    return TALUS_OK;
}

/* Where "auto" chose a device that cannot build a plan, the run goes on from the same step on the next device. */
static talus_status step_down(run *self, talus_status status) {
    double started = running_seconds(self);
    while (tl_model_step_down(self->model, self->trainer.target.device, status)) {
        if (self->trainer.progress.step > self->model->network->progress.step)
            TL_TRY(fetch(self));
        tl_trainer_close(&self->trainer);
        status = open_trainer(self);
        self->trainer.planning_seconds = tl_seconds() - started;
    }
    return status;
}

static talus_status save(run *self) {
    talus_model *model = self->model;
    TL_TRY(fetch(self));
    if (!self->options.out)
        return TALUS_OK;
    /* Another run may have taken the name since this one began. */
    if (!model->written && self->options.keep_existing && tl_file_exists(self->path.data))
        TL_TRY(choose_path(self));
    TL_TRY(tl_model_save(model->network, self->path.data));
    self->saved_step = self->trainer.progress.step;
    return model->written ? TALUS_OK : tl_give_text(self->path.data, &model->written);
}

static talus_status report(run *self) {
    const tl_progress *progress = &self->trainer.progress;
    self->result.steps = progress->step;
    self->result.loss = tl_mean_loss(progress);
    return tl_report(&self->reporter, (talus_progress){.done = progress->step,
                                                       .total = self->final_step,
                                                       .epochs = (double)progress->epoch +
                                                                 (double)progress->cursor / (double)progress->items,
                                                       .loss = self->result.loss});
}

/* Runs up to `*chunk` steps, and sets how many to ask for next. */
static talus_status run_chunk(run *self, int64_t *chunk) {
    int64_t before = self->trainer.progress.step, every = self->options.checkpoint_every;
    int64_t until = every ? tl_min(self->final_step, (before / every + 1) * every) : self->final_step;
    double started = running_seconds(self);
    while (self->trainer.progress.step == before)
        TL_TRY(step_down(self, tl_trainer_advance(&self->trainer, tl_min(*chunk, until - before))));
    int64_t steps = self->trainer.progress.step - before;
    double fitting = (double)steps * seconds_between_waits / (running_seconds(self) - started);
    /* A few steps that were cut short by the end of an epoch say little about the rate. */
    if (steps == *chunk || fitting < (double)steps)
        *chunk = (int64_t)fmax(1, fmin(fitting, (double)(steps * FASTEST_GROWTH)));
    return TALUS_OK;
}

static talus_status run_steps(run *self) {
    const tl_progress *progress = &self->trainer.progress;
    int64_t chunk = 1, every = self->options.checkpoint_every;
    double first_step_ended = 0;
    self->reporter = tl_reporter_start(self->options.on_progress, self->options.user);
    TL_TRY(report(self));
    while (progress->step < self->final_step) {
        TL_TRY(run_chunk(self, &chunk));
        if (progress->step == self->first_step + 1) {
            self->result.first_step_seconds = tl_seconds() - self->started;
            first_step_ended = running_seconds(self);
        } else {
            self->result.steps_per_second =
                (double)(progress->step - self->first_step - 1) / (running_seconds(self) - first_step_ended);
        }
        if (every && progress->step % every == 0 && progress->step < self->final_step)
            TL_TRY(save(self));
        TL_TRY(report(self));
    }
    return TALUS_OK;
}

/* Adds to a failure's message what became of the work. */
static talus_status explain(const run *self, talus_status status) {
    const char *written = self->model->written;
    if (status == TALUS_CANCELLED && written)
        return tl_fail(status, "interrupted after step %lld, which %s holds; continue with --resume %s",
                       (long long)self->saved_step, written, written);
    if (written)
        return tl_fail(status, "%s (the checkpoint %s is whole, at step %lld)", talus_error(), written,
                       (long long)self->saved_step);
    return status;
}

static talus_status train_and_save(run *self) {
    const tl_model *network = self->model->network;
    self->first_step = network->progress.step;
    self->final_step = tl_max(self->first_step, tl_final_step(network, self->inputs.shape.dims[0]));
    announce(self);
    TL_TRY(step_down(self, open_trainer(self)));
    talus_status status = run_steps(self);
    self->result.steps = self->trainer.progress.step;
    self->result.loss = status == TALUS_DIVERGED ? NAN : tl_mean_loss(&self->trainer.progress);
    if (status == TALUS_OK || (status == TALUS_CANCELLED && self->result.steps > self->first_step))
        TL_TRY(save(self));
    return status;
}

/* The caller hears of training's steps alone, but may still cancel. */
static int report_while_testing(const talus_progress *progress, void *context) {
    const run *self = context;
    talus_progress last = *progress;
    last.done = last.total = self->final_step;
    last.epochs = (double)self->model->network->progress.epoch +
                  (double)self->model->network->progress.cursor / (double)self->inputs.shape.dims[0];
    last.loss = self->result.loss;
    last.seconds = tl_seconds() - self->reporter.started;
    return self->options.on_progress(&last, self->options.user);
}

static talus_status test(run *self) {
    talus_evaluate_options options = {.on_progress = self->options.on_progress ? report_while_testing : NULL,
                                      .user = self};
    talus_evaluate_result found;
    TL_TRY(tl_evaluate(self->model, tl_data_split(self->test, TL_SPLIT_TEST), &self->test_inputs, &options, &found));
    self->result.accuracy = found.accuracy;
    self->result.test_loss = found.loss;
    return TALUS_OK;
}

static talus_status carry_out(run *self, const talus_train_options *options) {
    TL_TRY(tl_options_read("talus_train_options", options, &self->options, sizeof self->options));
    TL_TRY(tl_check_train_options(&self->options));
    TL_TRY(tl_model_require_loss(self->model));
    tl_model *network = self->model->network;
    tl_preprocessing preprocessing = network->columns[0].preprocessing;
    talus_status status = prepare(self);
    if (status == TALUS_OK)
        status = train_and_save(self);
    tl_trainer_close(&self->trainer);
    /* Weights that this run did not replace still need the scale that they were trained with. */
    if (!self->has_fetched && !self->options.resume)
        network->columns[0].preprocessing = preprocessing;
    if (status == TALUS_OK && self->test)
        status = test(self);
    return status == TALUS_OK ? status : explain(self, status);
}

talus_status talus_train(talus_model *model, talus_data *data, const talus_train_options *options,
                         talus_train_result *result) {
    TL_REQUIRE(model);
    TL_TRY(tl_result_check("talus_train_result", result));
    run self = {
        .model = model,
        .data = data,
        .started = tl_seconds(),
        .result = {.loss = NAN, .accuracy = NAN, .test_loss = NAN, .first_step_seconds = NAN, .steps_per_second = NAN}};
    /* The options may name the last run's output, so it is freed only afterwards. */
    char *last_written = model->written;
    model->written = NULL;
    talus_status status = carry_out(&self, options);
    self.result.seconds = tl_seconds() - self.started;
    self.result.out = model->written;
    tl_result_write(result, &self.result, sizeof self.result);
    tl_array_release(&self.inputs);
    tl_array_release(&self.test_inputs);
    talus_data_destroy(self.own_data);
    talus_data_destroy(self.own_test);
    tl_text_release(&self.path);
    free(last_written);
    return status;
}
