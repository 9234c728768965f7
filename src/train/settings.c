#include "train/settings.h"

#include "core/numbers.h"
#include "data/labels.h"
#include "formats/formats.h"
#include "model/parameters.h"
#include "train/handles.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* The bits of tl_progress.chosen, which are stored: settings that options gave, and that a resumed run inherits. */
enum { CHOSE_SOLVER = 1, CHOSE_LR = 2, CHOSE_BATCH = 4, CHOSE_LENGTH = 8, CHOSE_FROZEN = 16 };

static const int64_t most_steps = (int64_t)1 << 40, most_epochs = (int64_t)1 << 24;

static talus_status check_positive(const char *name, double value) {
    return isfinite(value) && value >= 0 ? TALUS_OK
                                         : tl_fail(TALUS_BAD_INPUT, "%s is %g; give a number above 0", name, value);
}

talus_status tl_check_train_options(const talus_train_options *options) {
    TL_TRY(tl_check_range("steps", options->steps, most_steps));
    TL_TRY(tl_check_range("epochs", options->epochs, most_epochs));
    TL_TRY(tl_check_range("batch", options->batch, TL_MAX_EXTENT));
    TL_TRY(tl_check_range("the checkpoint interval", options->checkpoint_every, most_steps));
    TL_TRY(check_positive("lr", options->lr));
    TL_TRY(check_positive("scale", options->scale));
    if (options->seed > INT64_MAX)
        return tl_fail(TALUS_BAD_INPUT, "seed is %llu; give one below 2^63", (unsigned long long)options->seed);
    if (options->steps && options->epochs)
        return tl_fail(TALUS_BAD_INPUT, "both steps and epochs give the length of the run; give one of them");
    if (options->checkpoint_every && !options->out)
        return tl_fail(TALUS_BAD_INPUT, "checkpoint_every is set, but no file to write; set out too");
    int solver = 0;
    return options->solver ? tl_choose("solver", options->solver, tl_solver_names, &solver) : TALUS_OK;
}

static void copy_chosen(tl_training *to, const tl_training *from, int64_t chosen) {
    if (chosen & CHOSE_SOLVER)
        to->solver = from->solver;
    if (chosen & CHOSE_LR)
        to->lr = from->lr;
    if (chosen & CHOSE_BATCH)
        to->batch = from->batch;
    if (chosen & CHOSE_LENGTH) {
        to->steps = from->steps;
        to->epochs = from->epochs;
    }
}

static talus_status freeze(tl_model *network, const char *names) {
    for (bool more = true; more; names++) {
        char name[TL_MAX_NAME + 2];
        size_t length = strcspn(names, ",");
        snprintf(name, sizeof name, "%.*s", (int)tl_min((int64_t)length, TL_MAX_NAME + 1), names);
        int layer = 0;
        TL_TRY(tl_model_find_layer(network, name, &layer));
        if (network->layers[layer].parameter_count == 0)
            return tl_fail(TALUS_BAD_INPUT, "%s: layer \"%s\" has no weights to freeze; talus inspect shows which have",
                           network->source, name);
        network->layers[layer].frozen = true;
        names += length;
        more = *names;
    }
    network->progress.chosen |= CHOSE_FROZEN;
    return TALUS_OK;
}

static talus_status apply_options(tl_model *network, const talus_train_options *options) {
    int solver = 0;
    if (options->solver)
        TL_TRY(tl_choose("solver", options->solver, tl_solver_names, &solver));
    tl_training given = {.solver = (tl_solver)solver,
                         .lr = options->lr,
                         .batch = options->batch,
                         .steps = options->steps,
                         .epochs = options->epochs};
    int64_t chosen = (options->solver ? CHOSE_SOLVER : 0) | (options->lr > 0 ? CHOSE_LR : 0) |
                     (options->batch ? CHOSE_BATCH : 0) | (options->steps || options->epochs ? CHOSE_LENGTH : 0);
    copy_chosen(&network->training, &given, chosen);
    network->progress.chosen |= chosen;
    if (options->scale > 0) {
        network->columns[0].preprocessing.stated = true;
        network->columns[0].preprocessing.scale = options->scale;
    }
    return options->freeze ? freeze(network, options->freeze) : TALUS_OK;
}

static talus_status check_same_parameters(const tl_model *network, const tl_model *saved) {
    static const char remedy[] = "resume with the model that wrote it, or take what fits with --weights";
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
    TL_TRY(check_same_parameters(network, saved));
    TL_TRY(tl_model_adopt_class_names(network, saved->class_names, saved->classes));
    TL_TRY(tl_model_copy_names(network, saved->state_names, saved->state_count, network->state_names));
    for (int i = 0; i < network->parameter_count; i++) {
        tl_parameter *ours = &network->parameters[i], *theirs = &saved->parameters[i], old = *ours;
        ours->values = theirs->values;
        theirs->values = old.values;
        memcpy((void *)ours->states, (void *)theirs->states, sizeof old.states);
        memcpy((void *)theirs->states, (void *)old.states, sizeof old.states);
    }
    network->dtype = saved->dtype;
    network->state_count = saved->state_count;
    network->progress = saved->progress;
    network->columns[0].preprocessing = saved->columns[0].preprocessing;
    return TALUS_OK;
}

static void inherit_settings(tl_model *network, const tl_model *saved, const talus_train_options *options) {
    copy_chosen(&network->training, &saved->training, saved->progress.chosen);
    if (options->freeze || !(saved->progress.chosen & CHOSE_FROZEN))
        return;
    for (int i = 0; i < network->parameter_count; i++)
        network->layers[network->parameters[i].layer].frozen = saved->layers[saved->parameters[i].layer].frozen;
}

static void note_change(const tl_model *saved, const char *name, double before, double now, const tl_notices *notices) {
    if (before != now)
        tl_notify(notices, "%s was trained with %s %g; the run goes on with %g", saved->source, name, before, now);
}

static void note_changes(tl_model *network, const tl_model *saved, uint64_t seed, int64_t items,
                         const tl_notices *notices) {
    const tl_training *before = &saved->training, *now = &network->training;
    tl_progress *progress = &network->progress;
    note_change(saved, "lr", before->lr, now->lr, notices);
    note_change(saved, "batch", (double)before->batch, (double)now->batch, notices);
    note_change(saved, "momentum", before->momentum, now->momentum, notices);
    note_change(saved, "weight_decay", before->weight_decay, now->weight_decay, notices);
    if (seed && (int64_t)seed != progress->seed)
        tl_notify(notices, "%s continues with its own seed, %lld", saved->source, (long long)progress->seed);
    if (progress->step > 0 && progress->items != items)
        tl_notify(notices, "%s was trained on %lld items, and this data has %lld; a new epoch begins", saved->source,
                  (long long)progress->items, (long long)items);
    if (progress->items != items || progress->cursor >= items) {
        progress->epoch += progress->cursor > 0;
        progress->cursor = 0;
    }
}

static talus_status resume(tl_model *network, const talus_train_options *options, int64_t items,
                           const tl_notices *notices) {
    tl_model *saved = NULL;
    TL_TRY(tl_model_read(options->resume, NULL, &saved));
    talus_status status = take_over(network, saved, notices);
    if (status == TALUS_OK) {
        inherit_settings(network, saved, options);
        status = apply_options(network, options);
    }
    if (status == TALUS_OK)
        note_changes(network, saved, options->seed, items, notices);
    tl_model_destroy(saved);
    return status;
}

talus_status tl_settle_training(tl_model *network, const talus_train_options *options, const tl_dataset *data,
                                int64_t classes, const tl_notices *notices) {
    if (options->resume) {
        TL_TRY(resume(network, options, data->items, notices));
    } else {
        bool has_own_classes = network->classes > 0;
        TL_TRY(tl_resolve_for_data(network, &data->inputs, classes, notices));
        if (!has_own_classes && network->classes == data->classes)
            TL_TRY(tl_labels_warn_of_gaps(&data->labels, data->classes, notices));
        tl_model_restart(network);
        network->progress.seed = (int64_t)options->seed;
        TL_TRY(apply_options(network, options));
    }
    tl_settle_preprocessing(network, &data->inputs, notices);
    return tl_model_adopt_class_names(network, data->class_names, data->classes);
}

/* Epochs are counted from where the run is, since its earlier steps may have had another batch size. */
int64_t tl_final_step(const tl_model *network, int64_t items) {
    const tl_training *training = &network->training;
    const tl_progress *progress = &network->progress;
    if (training->steps)
        return training->steps;
    int64_t per_epoch = tl_ceil_div(items, training->batch);
    int64_t epochs_left = tl_training_total_steps(training, items) / per_epoch - progress->epoch;
    if (epochs_left <= 0)
        return progress->step;
    return progress->step + tl_ceil_div(items - progress->cursor, training->batch) + (epochs_left - 1) * per_epoch;
}
