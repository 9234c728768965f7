/* All that can be checked before the first step is checked here. */
#include "core/numbers.h"
#include "core/os/clock.h"
#include "train/run.h"
#include "train/settings.h"

#include <string.h>

enum { FIRST_ARCH_WITH_BF16 = 80 };

talus_status tl_run_choose_path(talus_trainer *run) {
    const char *out = run->options.out, *dot = strrchr(out, '.');
    int stem = (int)(dot && !strchr(dot, '/') ? dot - out : (ptrdiff_t)strlen(out));
    tl_text_release(&run->path);
    tl_text_printf(&run->path, "%s", out);
    for (int number = 2; !run->path.failed && run->options.keep_existing && tl_file_exists(run->path.data); number++) {
        tl_text_release(&run->path);
        tl_text_printf(&run->path, "%.*s-%d%s", stem, out, number, out + stem);
    }
    if (run->path.failed)
        return tl_out_of_memory();
    if (out[stem] && strcmp(out + stem, ".talus") != 0 && strcmp(out + stem, ".safetensors") != 0)
        tl_notify(&run->model->notices, "%s will be a .talus file, whatever its name", out);
    if (strcmp(run->path.data, out) != 0)
        tl_notify(&run->model->notices, "%s exists, so the output is %s", out, run->path.data);
    return tl_file_check_writable(run->path.data);
}

static talus_status refuse_to_replace(const char *output) {
    return tl_fail(TALUS_BAD_INPUT, "%s: the output would replace a file that this run reads; give another name",
                   output);
}

static talus_status check_outputs(talus_trainer *run) {
    const talus_model *model = run->model;
    const char *log = run->options.log, *source = model->network->source;
    if (run->options.out && tl_run_writes(run))
        TL_TRY(tl_run_choose_path(run));
    const char *out = run->path.data;
    if (out && !model->is_from_checkpoint && tl_file_same(out, source))
        return refuse_to_replace(out);
    const char *report = run->options.report;
    if (report && out && (strcmp(report, out) == 0 || tl_file_same(report, out)))
        return tl_fail(TALUS_BAD_INPUT, "%s is both the report and the output; give each a name of its own", report);
    if (report && (tl_file_same(report, source) || (run->options.resume && tl_file_same(report, run->options.resume))))
        return refuse_to_replace(report);
    if (report)
        TL_TRY(tl_page_check(report));
    if (!log)
        return TALUS_OK;
    if (out && (strcmp(log, out) == 0 || tl_file_same(log, out)))
        return tl_fail(TALUS_BAD_INPUT, "%s is both the log and the output; give each a name of its own", log);
    if (tl_file_same(log, source) || (run->options.resume && tl_file_same(log, run->options.resume)))
        return refuse_to_replace(log);
    return tl_log_check(log);
}

static talus_status open_named(const talus_trainer *run, const char *source, tl_part *part) {
    TL_TRY(tl_data_open_like(source, run->all.data, &part->own));
    part->data = part->own;
    return TALUS_OK;
}

/* The definition's test data goes with its own training data, and a known name brings its own test. */
static talus_status find_data(talus_trainer *run) {
    const tl_training *training = &run->model->network->training;
    const talus_train_options *options = &run->options;
    TL_TRY(tl_data_or_default(run->model, training->data, &run->all.data, &run->all.own));
    run->test.data = options->test;
    run->validation.data = options->validation;
    if (!run->test.data && run->all.own && training->test)
        TL_TRY(open_named(run, training->test, &run->test));
    if (!run->test.data && tl_data_has_test_split(run->all.data))
        run->test.data = run->all.data;
    return tl_start_job(run->model, run->all.data, run->test.data);
}

static talus_status read_validation_data(talus_trainer *run) {
    const char *source = run->model->network->progress.validation_data;
    if (!run->validation.data && source)
        TL_TRY(open_named(run, source, &run->validation));
    talus_status status =
        run->validation.data ? tl_start_job(run->model, run->all.data, run->validation.data) : TALUS_OK;
    if (status == TALUS_BAD_INPUT && run->validation.own && run->options.resume)
        return tl_fail(status, "%s (%s was validated on it; --validation names other data)", talus_error(),
                       run->options.resume);
    return status;
}

/* Otherwise the run would fail at its first evaluation. */
static talus_status check_test_phase(talus_trainer *run) {
    const tl_model *network = run->model->network;
    if (tl_any_in_phase(network, network->measure_count, false))
        return TALUS_OK;
    if (run->validation.data || network->training.validation > 0 || run->options.test)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: the model has no loss in the phase \"test\" to evaluate; remove \"phase\" from one",
                       network->source);
    run->test.data = NULL;
    return TALUS_OK;
}

static talus_status fit(const talus_trainer *run, tl_part *part, tl_split split, tl_data_use use) {
    if (!part->data)
        return TALUS_OK;
    const tl_dataset *dataset = tl_data_split(part->data, split);
    const char *outputs[] = {run->path.data, run->options.log, run->options.report};
    for (int i = 0; i < TL_LENGTH(outputs); i++)
        if (outputs[i] && tl_dataset_reads(dataset, outputs[i]))
            return refuse_to_replace(outputs[i]);
    return tl_data_fit(run->model->network, dataset, use, &run->model->notices, &part->items);
}

static talus_status hold_out(talus_trainer *run) {
    const tl_model *network = run->model->network;
    run->items = &run->all.items;
    if (run->validation.data || network->training.validation == 0)
        return fit(run, &run->validation, TL_SPLIT_TEST, TL_DATA_TO_EVALUATE);
    TL_TRY(tl_items_split(&run->all.items, network->training.validation, (uint64_t)network->progress.seed, &run->rest,
                          &run->validation.items));
    run->items = &run->rest;
    tl_notify(&run->model->notices, "%lld of the %lld items are set aside for validation",
              (long long)run->validation.items.count, (long long)run->all.items.count);
    return TALUS_OK;
}

static talus_status prepare(talus_trainer *run) {
    talus_model *model = run->model;
    tl_model *network = model->network;
    TL_TRY(check_outputs(run));
    TL_TRY(tl_model_restore_settings(model));
    TL_TRY(find_data(run));
    tl_server_release(&model->server);
    tl_job job = {.data = tl_data_split(run->all.data, TL_SPLIT_TRAIN),
                  .defined_validation =
                      run->all.own || !network->training.data ? network->training.validation_data : NULL,
                  .notices = &model->notices};
    TL_TRY(tl_settle_training(network, &run->options, &job));
    TL_TRY(read_validation_data(run));
    TL_TRY(check_test_phase(run));
    TL_TRY(fit(run, &run->all, TL_SPLIT_TRAIN, TL_DATA_TO_TRAIN));
    TL_TRY(hold_out(run));
    TL_TRY(fit(run, &run->test, TL_SPLIT_TEST, TL_DATA_TO_EVALUATE));
    if (model->options.setting_count == 0)
        tl_lengthen_for_table(network, run->items, &model->notices);
    return tl_settle_items(network, &run->options, run->items, &model->notices);
}

static void announce(const talus_trainer *run) {
    const talus_model *model = run->model;
    const tl_model *network = model->network;
    const tl_device *device = model->target.device;
    if (run->result.stop_reason == TALUS_STOP_EARLY) {
        tl_notify(&model->notices, "the run stopped early, at step %lld; raise --patience to go on",
                  (long long)run->first_step);
        return;
    }
    if (run->first_step >= run->result.final_step) {
        tl_notify(&model->notices,
                  "the run is at step %lld already; steps and epochs are totals, so raise them to go on",
                  (long long)run->first_step);
        return;
    }
    tl_notify(&model->notices, "training %s (%lld parameters) on %s (%s) in %s: %s, batch %lld, steps %lld to %lld",
              network->name, (long long)tl_model_size(network), device->name, device->model,
              tl_dtype_name(model->target.dtype), tl_solver_names[network->training.solver],
              (long long)tl_min(tl_training_step_items(&network->training), run->items->count),
              (long long)run->first_step + 1, (long long)run->result.final_step);
    if (model->target.dtype == TALUS_F32 && device->kind == TL_CUDA && device->cuda_arch >= FIRST_ARCH_WITH_BF16)
        tl_notify(&model->notices, "this card has tensor cores, which --dtype bf16 would use");
}

static void announce_sharing(const talus_trainer *run) {
    const tl_membership *member = &run->trainer.member;
    const tl_notices *notices = &run->model->notices;
    if (!member->ranks || run->first_step >= run->result.final_step)
        return;
    int64_t items = run->trainer.full.items;
    const char *members = tl_run_ranks(run) ? "ranks" : "devices";
    tl_notify(notices, "%s: %d, each taking up to %lld items at a time; gradients are summed through %s", members,
              member->ranks->count, (long long)run->trainer.full.program.batch, run->trainer.carrier->name);
    if (items < member->ranks->count)
        tl_notify(notices, "a batch of %lld leaves some %s idle; --batch is the total for all of them",
                  (long long)items, members);
}

static talus_status prepare_trainer(talus_trainer *run) {
    talus_model *model = run->model;
    tl_target target = model->target;
    tl_target_tune_for(&target, model->network, run->result.final_step - model->network->progress.step);
    if (target.planning.choice != model->target.planning.choice)
        tl_notify(&model->notices, "this is a long job, so any kernels that have not been timed yet are timed first");
    return tl_trainer_prepare(&run->trainer, &target, model->network, run->items, &model->notices);
}

static talus_status start_trainer(talus_trainer *run) {
    return tl_crew_open(&run->crew, &run->trainer, &run->model->options, run->options.sync_batch_norm,
                        &run->model->notices);
}

talus_status tl_run_step_down(talus_trainer *run, talus_status status) {
    double started = tl_seconds();
    /* The other ranks could not follow. */
    while (!tl_run_ranks(run) && tl_model_step_down(run->model, run->trainer.target.device, status)) {
        if (run->trainer.progress.step > run->model->network->progress.step)
            TL_TRY(tl_run_fetch(run));
        run->paused_seconds += run->trainer.planning_seconds;
        run->model->network->progress.watch = run->trainer.progress.watch;
        tl_trainer_close(&run->trainer);
        status = prepare_trainer(run);
        status = status == TALUS_OK ? start_trainer(run) : status;
    }
    run->paused_seconds += tl_seconds() - started;
    return status;
}

/* All that needs no other rank. */
static talus_status settle(talus_trainer *run, const talus_train_options *options) {
    TL_TRY(tl_options_read("talus_train_options", options, &run->options, sizeof run->options));
    if (run->options.figures)
        *run->options.figures = NULL;
    TL_TRY(tl_check_train_options(&run->options));
    if (!tl_run_writes(run))
        run->options.log = run->options.report = run->options.tensorboard = NULL;
    TL_TRY(tl_model_require_loss(run->model));
    TL_TRY(prepare(run));
    const tl_model *network = run->model->network;
    run->first_step = network->progress.step;
    run->result.final_step = tl_max(run->first_step, tl_final_step(network, run->items->count));
    TL_TRY(tl_review_prepare(run));
    announce(run);
    return prepare_trainer(run);
}

talus_status tl_run_open(talus_trainer *run, const talus_train_options *options) {
    talus_ranks *ranks = tl_run_ranks(run);
    TL_TRY(tl_ranks_agree(ranks, settle(run, options), NULL));
    TL_TRY(tl_run_align_ranks(run));
    TL_TRY(tl_run_step_down(run, start_trainer(run)));
    announce_sharing(run);
    run->reporter = tl_reporter_start(run->options.on_progress, run->options.user);
    return tl_ranks_agree(ranks, tl_review_open_records(run), NULL);
}
