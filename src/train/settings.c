#include "train/settings.h"

#include "core/numbers.h"
#include "formats/formats.h"
#include "model/parameters.h"
#include "train/handles.h"
#include "train/watch.h"

#include <stdlib.h>
#include <string.h>

talus_status tl_check_same_parameters(const tl_model *network, const tl_model *saved, const char *remedy) {
    if (saved->parameter_count != network->parameter_count)
        return tl_fail(TALUS_BAD_INPUT, "%s: it has %d weight tensors, but %s has %d; %s", saved->source,
                       saved->parameter_count, network->source, network->parameter_count, remedy);
    for (int i = 0; i < network->parameter_count; i++) {
        const tl_parameter *ours = &network->parameters[i], *theirs = &saved->parameters[i];
        if (strcmp(ours->name, theirs->name) != 0 || !tl_shape_equal(&ours->shape, &theirs->shape))
            return tl_fail(TALUS_BAD_INPUT, "%s: it has \"%s\" of %s where %s has \"%s\" of %s; %s", saved->source,
                           theirs->name, tl_shape_label(&theirs->shape).text, network->source, ours->name,
                           tl_shape_label(&ours->shape).text, remedy);
    }
    return TALUS_OK;
}

/* The tensors change places, so that `saved` takes the network's old ones with it when it is destroyed. */
static talus_status take_over(tl_model *network, tl_model *saved, const tl_notices *notices) {
    if (!saved->resolved)
        return tl_fail(TALUS_BAD_INPUT, "%s: this is a definition, not a checkpoint; resume from a .talus file",
                       saved->source);
    TL_TRY(tl_resolve_like(network, saved, notices));
    TL_TRY(tl_check_same_parameters(network, saved,
                                    "resume with the model that wrote it, or take what fits with --weights"));
    TL_TRY(tl_model_adopt_class_names(network, saved->class_names, saved->classes));
    TL_TRY(tl_model_copy_names(network, saved->state_names, saved->state_count, network->state_names));
    for (int i = 0; i < network->parameter_count; i++)
        for (int kept = 0; kept < TL_KEPT_COUNT; kept++) {
            void **ours = tl_parameter_tensor(&network->parameters[i], kept), *old = *ours;
            void **theirs = tl_parameter_tensor(&saved->parameters[i], kept);
            *ours = *theirs;
            *theirs = old;
        }
    network->dtype = saved->dtype;
    network->state_count = saved->state_count;
    network->progress = saved->progress;
    for (int i = 0; i < tl_min(network->column_count, saved->column_count); i++)
        TL_TRY(tl_model_set_preprocessing(network, i, saved->columns[i].preprocessing));
    return TALUS_OK;
}

static talus_status inherit_settings(tl_model *network, const tl_model *saved, const talus_train_options *options) {
    int64_t chosen = saved->progress.chosen;
    tl_copy_chosen(&network->training, &saved->training, chosen);
    for (int i = 0; i < network->layer_count && !options->freeze && (chosen & TL_CHOSE_FROZEN); i++) {
        int theirs = tl_model_layer_named(saved, network->layers[i].name);
        if (theirs >= 0)
            network->layers[i].frozen = saved->layers[theirs].frozen;
    }
    bool weighs = (chosen & TL_CHOSE_CLASS_WEIGHTS) && saved->loss_count == network->loss_count;
    return weighs ? tl_copy_class_weights(network, saved->measures) : TALUS_OK;
}

static bool has_validation_data(const tl_model *network) {
    return network->progress.chosen & TL_CHOSE_VALIDATION_DATA;
}

/* The options decide; else those of the run that is resumed; else the definition; else what that run had. */
static talus_status choose_validation(tl_model *network, const talus_train_options *options, const tl_job *job) {
    tl_progress *progress = &network->progress;
    const char *source = progress->validation_data;
    bool has_data = has_validation_data(network) && network->training.validation == 0;
    if (options->validation || (job->defined_validation && !(progress->chosen & TL_CHOSE_VALIDATION))) {
        source = options->validation ? options->validation->source : job->defined_validation;
        has_data = true;
    } else if (has_data && !source) {
        return tl_fail(TALUS_BAD_INPUT, "%s was validated on data that was in memory; give that data again",
                       options->resume);
    }
    progress->chosen =
        (progress->chosen & ~(int64_t)TL_CHOSE_VALIDATION_DATA) | (has_data ? TL_CHOSE_VALIDATION_DATA : 0);
    progress->validation_data = NULL;
    return has_data && source ? tl_model_copy_names(network, &source, 1, &progress->validation_data) : TALUS_OK;
}

/* Earlier validations count only while they measure the same thing. */
static void review_watch(tl_model *network, const tl_model *saved, const tl_notices *notices) {
    const tl_training *before = &saved->training, *now = &network->training;
    tl_watch *watch = &network->progress.watch;
    if (watch->score_count == 0 ||
        (has_validation_data(saved) == has_validation_data(network) && before->validation == now->validation &&
         strcmp(tl_monitored(before), tl_monitored(now)) == 0 && before->goal == now->goal))
        return;
    tl_notify(notices, "%s monitored something else, so the best is sought anew", saved->source);
    *watch = (tl_watch){.values_are_best = watch->values_are_best};
}

static talus_status go_on_from(tl_model *network, tl_model *saved, const talus_train_options *options,
                               const tl_job *job) {
    TL_TRY(take_over(network, saved, job->notices));
    TL_TRY(inherit_settings(network, saved, options));
    TL_TRY(tl_apply_train_options(network, options));
    TL_TRY(choose_validation(network, options, job));
    review_watch(network, saved, job->notices);
    if (options->seed && (int64_t)options->seed != network->progress.seed)
        tl_notify(job->notices, "%s continues with its own seed, %lld", saved->source,
                  (long long)network->progress.seed);
    return tl_note_changes(network, saved, job->notices);
}

static talus_status resume(tl_model *network, const talus_train_options *options, const tl_job *job) {
    tl_model *saved = NULL;
    TL_TRY(tl_model_read(options->resume, NULL, &saved));
    /* Inherited settings point into it. */
    tl_arena_adopt(&network->arena, &saved->arena);
    talus_status status = go_on_from(network, saved, options, job);
    tl_model_destroy(saved);
    return status;
}

static talus_status restart(tl_model *network, const talus_train_options *options, const tl_job *job) {
    TL_TRY(tl_resolve_for_dataset(network, job->data, TL_DATA_TO_TRAIN, job->notices));
    tl_model_restart(network);
    network->progress.seed = (int64_t)options->seed;
    network->progress.step = network->progress.solver_start = options->first_step;
    TL_TRY(tl_apply_train_options(network, options));
    return choose_validation(network, options, job);
}

talus_status tl_settle_training(tl_model *network, const talus_train_options *options, const tl_job *job) {
    return options->resume ? resume(network, options, job) : restart(network, options, job);
}

static talus_status balance(tl_model *network, const tl_items *items, int column) {
    int64_t classes = network->columns[column].classes, *counts = calloc((size_t)classes, sizeof *counts);
    talus_status status = counts ? tl_items_count_classes(items, column, classes, counts) : tl_out_of_memory();
    if (status == TALUS_OK)
        status = tl_model_balance(network, column, counts);
    free(counts);
    return status;
}

talus_status tl_settle_items(tl_model *network, const talus_train_options *options, const tl_items *items,
                             const tl_notices *notices) {
    tl_progress *progress = &network->progress;
    if (options->resume && progress->step > 0 && progress->items != items->count)
        tl_notify(notices, "%s was trained on %lld items, and this data has %lld; a new epoch begins", options->resume,
                  (long long)progress->items, (long long)items->count);
    if (progress->items != items->count || progress->cursor >= items->count) {
        progress->epoch += progress->cursor > 0;
        progress->cursor = 0;
    }
    progress->items = items->count;
    for (int column = 0; column < network->column_count; column++)
        if (tl_model_wants_balance(network, column))
            TL_TRY(balance(network, items, column));
    return tl_settle_inputs(network, items, notices);
}

/* Epochs are counted from where the run is, since its earlier steps may have had another batch size. */
int64_t tl_final_step(const tl_model *network, int64_t items) {
    const tl_training *training = &network->training;
    const tl_progress *progress = &network->progress;
    if (training->steps)
        return training->steps;
    int64_t step_items = tl_training_step_items(training), per_epoch = tl_ceil_div(items, step_items);
    int64_t epochs_left = tl_training_total_steps(training, items) / per_epoch - progress->epoch;
    if (epochs_left <= 0)
        return progress->step;
    return progress->step + tl_ceil_div(items - progress->cursor, step_items) + (epochs_left - 1) * per_epoch;
}
