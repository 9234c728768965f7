/* talus_train_options: checking them, and laying them over a definition's settings. */
#include "core/csv/cells.h"
#include "model/losses/losses.h"
#include "train/handles.h"
#include "train/settings.h"

#include <math.h>
#include <string.h>

static const int64_t most_steps = (int64_t)1 << 40, most_epochs = (int64_t)1 << 24;

static talus_status check_positive(const char *name, double value) {
    return isfinite(value) && value >= 0 ? TALUS_OK
                                         : tl_fail(TALUS_BAD_INPUT, "%s is %g; give a number above 0", name, value);
}

/* The settings that the options give, with their text still the caller's. */
static talus_status read_settings(const talus_train_options *options, tl_training *given) {
    static const char *const keeps[] = {"best", "last", NULL};
    int solver = 0, keep = 0;
    if (options->solver)
        TL_TRY(tl_choose("solver", options->solver, tl_solver_names, &solver));
    if (options->keep)
        TL_TRY(tl_choose("choice of weights to keep", options->keep, keeps, &keep));
    *given = (tl_training){.solver = (tl_solver)solver,
                           .lr = options->lr,
                           .batch = options->batch,
                           .steps = options->steps,
                           .epochs = options->epochs,
                           .validation = options->validation_fraction,
                           .validate_every = options->validate_every,
                           .monitor = options->monitor,
                           .patience = options->patience,
                           .stop_rule = TL_STOP_IF_SETTLED,
                           .tolerance = options->tolerance,
                           .keep = keep == 0 ? TL_KEEP_BEST : TL_KEEP_LAST};
    return TALUS_OK;
}

static talus_status check_ranges(const talus_train_options *options) {
    TL_TRY(tl_check_range("steps", options->steps, most_steps));
    TL_TRY(tl_check_range("epochs", options->epochs, most_epochs));
    TL_TRY(tl_check_range("batch", options->batch, TL_MAX_EXTENT));
    TL_TRY(tl_check_range("the checkpoint interval", options->checkpoint_every, most_steps));
    TL_TRY(tl_check_range("the validation interval", options->validate_every, most_steps));
    TL_TRY(tl_check_range("the report interval", options->report_every, most_steps));
    TL_TRY(tl_check_range("patience", options->patience, most_steps));
    TL_TRY(tl_check_range("the first step", options->first_step, most_steps));
    TL_TRY(check_positive("lr", options->lr));
    TL_TRY(check_positive("scale", options->scale));
    TL_TRY(check_positive("tolerance", options->tolerance));
    if (!(options->validation_fraction >= 0 && options->validation_fraction < 1))
        return tl_fail(TALUS_BAD_INPUT, "validation_fraction is %g; give one between 0 and 1",
                       options->validation_fraction);
    if (options->seed > INT64_MAX)
        return tl_fail(TALUS_BAD_INPUT, "seed is %llu; give one below 2^63", (unsigned long long)options->seed);
    return TALUS_OK;
}

talus_status tl_check_train_options(const talus_train_options *options) {
    TL_TRY(check_ranges(options));
    if (options->steps && options->epochs)
        return tl_fail(TALUS_BAD_INPUT, "both steps and epochs give the length of the run; give one of them");
    if (options->checkpoint_every && !options->out)
        return tl_fail(TALUS_BAD_INPUT, "checkpoint_every is set, but no file to write; set out too");
    if (options->validation && options->validation_fraction > 0)
        return tl_fail(TALUS_BAD_INPUT, "both validation and validation_fraction are set; set one of them");
    if (options->resume && options->first_step)
        return tl_fail(TALUS_BAD_INPUT, "a resumed run goes on from its checkpoint's step; leave out first_step");
    tl_training given;
    return read_settings(options, &given);
}

void tl_copy_chosen(tl_training *to, const tl_training *from, int64_t chosen) {
    if (chosen & TL_CHOSE_SOLVER)
        to->solver = from->solver;
    if (chosen & TL_CHOSE_LR)
        to->lr = from->lr;
    if (chosen & TL_CHOSE_BATCH) {
        to->batch = from->batch;
        to->accumulate = to->batch_is_step ? 1 : to->accumulate;
    }
    if (chosen & TL_CHOSE_LENGTH) {
        to->steps = from->steps;
        to->epochs = from->epochs;
    }
    if (chosen & TL_CHOSE_VALIDATION)
        to->validation = from->validation;
    if (chosen & TL_CHOSE_VALIDATE_EVERY)
        to->validate_every = from->validate_every;
    if (chosen & TL_CHOSE_MONITOR) {
        to->monitor = from->monitor;
        to->goal = from->goal;
    }
    if (chosen & TL_CHOSE_PATIENCE)
        to->patience = from->patience;
    if (chosen & TL_CHOSE_TOLERANCE) {
        to->stop_rule = from->stop_rule;
        to->tolerance = from->tolerance;
    }
    if (chosen & TL_CHOSE_KEEP)
        to->keep = from->keep;
    if (chosen & TL_CHOSE_AUGMENT)
        to->augment = from->augment;
}

static int64_t bit_if(bool is_given, int64_t bit) {
    return is_given ? bit : 0;
}

static int64_t chosen_settings(const talus_train_options *options) {
    return bit_if(options->solver, TL_CHOSE_SOLVER) | bit_if(options->lr > 0, TL_CHOSE_LR) |
           bit_if(options->batch, TL_CHOSE_BATCH) | bit_if(options->steps || options->epochs, TL_CHOSE_LENGTH) |
           bit_if(options->freeze || options->unfreeze, TL_CHOSE_FROZEN) |
           bit_if(options->validation || options->validation_fraction > 0, TL_CHOSE_VALIDATION) |
           bit_if(options->validate_every, TL_CHOSE_VALIDATE_EVERY) | bit_if(options->monitor, TL_CHOSE_MONITOR) |
           bit_if(options->patience, TL_CHOSE_PATIENCE) | bit_if(options->tolerance > 0, TL_CHOSE_TOLERANCE) |
           bit_if(options->keep, TL_CHOSE_KEEP) | bit_if(options->augment, TL_CHOSE_AUGMENT) |
           bit_if(options->class_weights, TL_CHOSE_CLASS_WEIGHTS);
}

talus_status tl_copy_class_weights(tl_model *network, const tl_measure *losses) {
    for (int i = 0; i < network->loss_count; i++) {
        network->measures[i].balanced = losses[i].balanced;
        network->measures[i].class_weights = losses[i].class_weights;
    }
    talus_status status = network->resolved ? tl_resolve_measures(network) : TALUS_OK;
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", network->source);
}

static talus_status read_weights(tl_arena *arena, const char *text, tl_numbers *weights) {
    static const tl_dialect dialect = {.delimiter = ',', .decimal = '.', .exact = true};
    double *values = tl_arena_alloc(arena, strlen(text) + 1, sizeof *values);
    if (!values)
        return tl_out_of_memory();
    *weights = (tl_numbers){0, values};
    for (const char *at = text;; at += strcspn(at, ",") + 1) {
        at += strspn(at, " ");
        double value = values[weights->count++] = tl_cell_number(at, strcspn(at, ","), &dialect);
        if (!(value >= 0 && value <= FLT_MAX))
            return tl_fail(TALUS_BAD_INPUT,
                           "the class weights are \"%.200s\"; give balanced, or numbers from 0 such as 1,2.5,1", text);
        if (!strchr(at, ','))
            return TALUS_OK;
    }
}

static talus_status weigh_classes(tl_model *network, const char *text) {
    bool balanced = strcmp(text, "balanced") == 0, has_classes = false;
    tl_numbers weights = {0};
    if (!balanced)
        TL_TRY(read_weights(&network->arena, text, &weights));
    tl_measure losses[TL_MAX_MEASURES];
    for (int i = 0; i < network->loss_count; i++) {
        losses[i] = network->measures[i];
        if (!losses[i].has_classes || losses[i].target.column < 0)
            continue;
        losses[i].balanced = balanced;
        losses[i].class_weights = weights;
        has_classes = true;
    }
    if (!has_classes)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: no loss takes class labels, so there are no classes to weigh; if its targets are classes, "
                       "give it \"labels\": \"classes\"",
                       network->source);
    return tl_copy_class_weights(network, losses);
}

static talus_status check_stop_rule(const tl_training *training) {
    if (training->stop_rule != TL_STOP_IF_SETTLED ||
        (training->patience >= 2 && training->patience <= TL_RECENT_SCORES))
        return TALUS_OK;
    return tl_fail(
        TALUS_BAD_INPUT,
        "a tolerance compares the last `patience` validations, and patience is %lld; give --patience from 2 to %d",
        (long long)training->patience, TL_RECENT_SCORES);
}

talus_status tl_apply_train_options(tl_model *network, const talus_train_options *options) {
    tl_training given;
    TL_TRY(read_settings(options, &given));
    if (options->monitor)
        TL_TRY(tl_model_copy_names(network, &options->monitor, 1, &given.monitor));
    tl_copy_chosen(&network->training, &given, chosen_settings(options));
    network->progress.chosen |= chosen_settings(options);
    if (options->scale > 0)
        TL_TRY(tl_scale_inputs(network, options->scale));
    if (options->augment)
        TL_TRY(tl_model_set_augmentation(network, options->augment));
    if (options->class_weights)
        TL_TRY(weigh_classes(network, options->class_weights));
    if (options->freeze)
        TL_TRY(tl_set_frozen(network, options->freeze, true));
    if (options->unfreeze)
        TL_TRY(tl_set_frozen(network, options->unfreeze, false));
    TL_TRY(check_stop_rule(&network->training));
    return tl_training_check(&network->training);
}
