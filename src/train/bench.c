/* talus_bench: times the trainer's or the server's own plan on generated data, and checks it. */
#include "core/numbers.h"
#include "core/os/clock.h"
#include "core/os/file.h"

#include "model/parameters.h"
#include "train/agreement.h"
#include "train/bench_data.h"
#include "train/bench_profile.h"
#include "train/handles.h"
#include "train/trainer.h"

#include <math.h>
#include <stdlib.h>

enum { ROUNDS = 7, SHALLOW_PARAMETERS = 24 };

static const double round_seconds = 0.25;

/* A plan at work: either the one that is timed or the reference. */
typedef struct subject {
    tl_model *network;
    tl_trainer trainer; /* for training; the next three for prediction */
    tl_server server;
    tl_worker *worker;
    tl_array output;
} subject;

typedef struct bench {
    const talus_model *model;
    tl_target target;
    bool trains;
    talus_bench_options options;
    talus_bench_result result;
    tl_items items; /* made here, so each column is released here */
    subject fast, reference;
} bench;

static talus_status copy_network(bench *self, subject *one) {
    TL_TRY(tl_model_copy_definition(self->model, one == &self->fast ? &self->model->notices : NULL, &one->network));
    tl_training *training = &one->network->training;
    self->result.batch = self->options.batch ? self->options.batch : training->batch;
    for (int i = 0; i < one->network->input_count; i++)
        one->network->columns[i].preprocessing = tl_default_preprocessing;
    *training = tl_default_training;
    training->solver = TL_SGD;
    training->lr = 1e-3;
    training->momentum = 0.9;
    training->weight_decay = 0;
    training->batch = self->result.batch;
    return tl_target_check_training(&self->target, one->network);
}

static talus_status run(const bench *self, subject *one, int64_t times) {
    if (!self->trains) {
        TL_TRY(tl_runner_run(one->worker->runner, times));
        return self->target.device->backend->wait(one->worker->stream);
    }
    for (int64_t end = one->trainer.progress.step + times; one->trainer.progress.step < end;)
        TL_TRY(tl_trainer_advance(&one->trainer, end - one->trainer.progress.step));
    return TALUS_OK;
}

static talus_status run_first(const bench *self, subject *one, const tl_target *target) {
    if (self->trains) {
        TL_TRY(tl_trainer_open(&one->trainer, target, one->network, &self->items, &self->model->notices));
    } else {
        tl_request request = {.is_at_rest = true,
                              .tap = {one->network->outputs[0].layer, TL_AS_PREDICTED},
                              .feed = tl_feed_for(one->network, &self->items, self->result.batch)};
        TL_TRY(tl_model_initialise(one->network, target->dtype));
        TL_TRY(tl_server_take(&one->server, target, one->network, &request, &one->worker));
        for (int i = 0; i < self->items.column_count; i++)
            TL_TRY(tl_worker_write(one->worker, TL_SLOT_COLUMN, i, self->items.columns[i].data));
    }
    return run(self, one, 1);
}

static talus_status fetch(const bench *self, subject *one) {
    if (self->trains)
        return tl_trainer_fetch(&one->trainer);
    const tl_slot *slot = tl_program_slot(one->worker->program, TL_SLOT_OUTPUT, 0);
    TL_TRY(tl_array_create(slot->dtype, &slot->shape, &one->output));
    return tl_worker_read(one->worker, slot, one->output.data);
}

static void leave_device(subject *one) {
    tl_trainer_close(&one->trainer);
    if (one->worker)
        tl_server_give_back(&one->server, one->worker);
    one->worker = NULL;
    tl_server_release(&one->server);
}

static void release_subject(subject *one) {
    leave_device(one);
    tl_array_release(&one->output);
    tl_model_destroy(one->network);
    *one = (subject){0};
}

/* The reference leaves the device before the plan that is timed arrives, so that each has all the memory. */
static talus_status run_reference(bench *self) {
    tl_target target = self->target;
    target.planning.choice = TL_CHOOSE_REFERENCE;
    tl_notify(&self->model->notices, "running the reference kernels once, to check the plan against them");
    TL_TRY(copy_network(self, &self->reference));
    TL_TRY(run_first(self, &self->reference, &target));
    TL_TRY(fetch(self, &self->reference));
    leave_device(&self->reference);
    return TALUS_OK;
}

/* The reference kernels are slow, and in a deep network rounding alone changes the gradients wholly. */
static bool can_check_whole(const bench *self) {
    double most = self->target.device->kind == TL_CUDA ? 3e10 : 2e9;
    return self->fast.network->parameter_count <= SHALLOW_PARAMETERS &&
           tl_step_operations(self->fast.network) * (double)self->result.batch <= most;
}

static talus_status check_whole(bench *self) {
    TL_TRY(fetch(self, &self->fast));
    talus_dtype dtype = self->target.planning.tf32 ? TALUS_BF16 : self->target.dtype;
    return self->trains ? tl_check_step(self->fast.network, self->reference.network, dtype, &self->result.error)
                        : tl_check_output(&self->fast.output, &self->reference.output, dtype, &self->result.error);
}

static const tl_plan *timed_plan(const bench *self) {
    return self->trains ? self->fast.trainer.full.program.plan : self->fast.worker->program->plan;
}

static tl_runner *timed_runner(const bench *self) {
    return self->trains ? self->fast.trainer.full.runner : self->fast.worker->runner;
}

static talus_status set_up(bench *self) {
    double started = tl_seconds();
    TL_TRY(tl_model_open_device(self->model));
    self->target = tl_model_target(self->model);
    TL_TRY(copy_network(self, &self->fast));
    TL_TRY(tl_generate_items(&self->target, self->fast.network, self->result.batch, self->trains, &self->items));
    double before_reference = tl_seconds();
    if (can_check_whole(self))
        TL_TRY(run_reference(self));
    started += tl_seconds() - before_reference;
    TL_TRY(run_first(self, &self->fast, &self->target));
    self->result.setup_seconds = tl_seconds() - started;
    return can_check_whole(self) ? check_whole(self) : TALUS_OK;
}

static talus_status seconds_each(bench *self, int64_t times, double *seconds) {
    double started = tl_seconds();
    TL_TRY(run(self, &self->fast, times));
    *seconds = (tl_seconds() - started) / (double)times;
    return TALUS_OK;
}

static int by_value(const void *first, const void *second) {
    double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static talus_status measure(bench *self) {
    tl_reporter reporter = tl_reporter_start(self->options.on_progress, self->options.user);
    double rounds[ROUNDS], estimate = 0;
    TL_TRY(seconds_each(self, 3, &estimate));
    TL_TRY(seconds_each(self, 2, &estimate));
    int64_t times = (int64_t)fmax(1, round_seconds / fmax(estimate, 1e-7));
    for (int i = 0; i < ROUNDS; i++) {
        TL_TRY(seconds_each(self, times, &rounds[i]));
        TL_TRY(tl_report_count(&reporter, i + 1, ROUNDS));
    }
    qsort(rounds, ROUNDS, sizeof *rounds, by_value);
    self->result.step_seconds = rounds[ROUNDS / 2];
    return TALUS_OK;
}

static talus_status describe_plan(bench *self) {
    const subject *one = &self->fast;
    const tl_plan *plan = timed_plan(self);
    size_t held = self->trains ? one->trainer.server.parameters.bytes + one->trainer.store.bytes
                               : one->server.parameters.bytes + one->worker->store.bytes;
    tl_plan_facts facts = tl_plan_get_facts(plan);
    self->result.launches = facts.launches;
    self->result.peak_bytes = (int64_t)(held + facts.workspace_bytes);
    if (!self->options.plan)
        return TALUS_OK;
    tl_text text = {0};
    tl_plan_describe(plan, &text);
    talus_status status = tl_give_text(text.failed ? NULL : tl_text_string(&text), self->options.plan);
    tl_text_release(&text);
    return status;
}

/* The last two run the plan behind the trainer's back, so they come after all that counts its steps. */
static talus_status time_and_check(bench *self) {
    TL_TRY(set_up(self));
    TL_TRY(measure(self));
    if (!can_check_whole(self))
        TL_TRY(tl_runner_verify(timed_runner(self), &self->result.error));
    if (self->options.profile || self->options.trace)
        TL_TRY(tl_profile_plan(&self->target, timed_plan(self), timed_runner(self), self->options.profile,
                               self->options.trace));
    return describe_plan(self);
}

static talus_status carry_out(bench *self) {
    talus_status status = time_and_check(self);
    release_subject(&self->fast);
    release_subject(&self->reference);
    for (int i = 0; i < self->items.column_count; i++)
        tl_array_release(&self->items.columns[i]);
    return status;
}

talus_status talus_bench(const talus_model *model, talus_bench_job job, const talus_bench_options *options,
                         talus_bench_result *result) {
    bench self = {.model = model, .trains = job == TALUS_BENCH_TRAIN};
    TL_TRY(tl_options_read("talus_bench_options", options, &self.options, sizeof self.options));
    if (self.options.plan)
        *self.options.plan = NULL;
    if (self.options.profile)
        *self.options.profile = NULL;
    TL_REQUIRE(model);
    TL_REQUIRE(result);
    TL_TRY(tl_result_check("talus_bench_result", result));
    TL_TRY(tl_check_range("batch", self.options.batch, TL_MAX_EXTENT));
    if (!self.trains && job != TALUS_BENCH_INFER)
        return tl_fail(TALUS_BAD_INPUT, "%s: %d is not a talus_bench_job", __func__, (int)job);
    TL_TRY(self.trains ? tl_model_require_loss(model) : tl_model_require_layers(model));
    if (self.options.trace)
        TL_TRY(tl_file_check_writable(self.options.trace));
    talus_status status;
    do
        status = carry_out(&self);
    while (self.target.device && tl_model_step_down(model, self.target.device, status));
    if (status == TALUS_OK)
        tl_result_write(result, &self.result, sizeof self.result);
    return status;
}
