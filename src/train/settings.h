/* What a training run starts from: the definition's settings, the caller's options over them, and any checkpoint. */
#pragma once

#include "data/items.h"
#include "model/model.h"

#include <talus/talus.h>

/* The bits of tl_progress.chosen, which are stored: settings that options gave, and that a resumed run inherits. */
enum {
    TL_CHOSE_SOLVER = 1 << 0,
    TL_CHOSE_LR = 1 << 1,
    TL_CHOSE_BATCH = 1 << 2,
    TL_CHOSE_LENGTH = 1 << 3,
    TL_CHOSE_FROZEN = 1 << 4,
    TL_CHOSE_VALIDATION = 1 << 5,
    TL_CHOSE_VALIDATION_DATA = 1 << 6, /* the run has some, from the options or the definition */
    TL_CHOSE_VALIDATE_EVERY = 1 << 7,
    TL_CHOSE_MONITOR = 1 << 8,
    TL_CHOSE_PATIENCE = 1 << 9,
    TL_CHOSE_TOLERANCE = 1 << 10,
    TL_CHOSE_KEEP = 1 << 11,
    TL_CHOSE_AUGMENT = 1 << 12,
    TL_CHOSE_CLASS_WEIGHTS = 1 << 13
};

/* options.c */

/* Refuses options that are wrong whatever the model and data. */
talus_status tl_check_train_options(const talus_train_options *options);
/* Changes a resolved network's settings, and records which. */
talus_status tl_apply_train_options(tl_model *network, const talus_train_options *options);
void tl_copy_chosen(tl_training *to, const tl_training *from, int64_t chosen);
/* Gives the losses of a network the class weights of `losses`, of which there are as many. */
talus_status tl_copy_class_weights(tl_model *network, const tl_measure *losses);

/* freeze.c. `names` is as talus_model_freeze takes it. A failure changes nothing. */
talus_status tl_set_frozen(tl_model *network, const char *names, bool frozen);

/* changes.c. Tells of each setting in which a resumed network differs from its checkpoint. */
talus_status tl_note_changes(const tl_model *network, const tl_model *saved, const tl_notices *notices);

/* settings.c */

typedef struct tl_job {
    const tl_dataset *data;
    const char *defined_validation; /* the definition's validation data, if that goes with `data` */
    const tl_notices *notices;
} tl_job;

/* Reads `options->resume` into a network that has the same layers, or else restarts it. Then applies the options.
 * Leaves the network resolved, with the name of any validation data in its progress. */
talus_status tl_settle_training(tl_model *network, const talus_train_options *options, const tl_job *job);
/* Settles what depends on the items that the run trains on: its place in them, their scale, and class weights. */
talus_status tl_settle_items(tl_model *network, const talus_train_options *options, const tl_items *items,
                             const tl_notices *notices);

/* The step at which a settled network's run on `items` items ends. */
int64_t tl_final_step(const tl_model *network, int64_t items);

/* Refuses `saved` unless its parameters have the names and shapes of the network's. */
talus_status tl_check_same_parameters(const tl_model *network, const tl_model *saved, const char *remedy);
