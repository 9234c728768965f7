/* Where a talus_data meets a model: reading it, and what the model takes from it.
 *
 * To train: tl_start_job; tl_resolve_for_dataset; tl_data_fit (data/items.h); perhaps tl_items_split; tl_settle_inputs.
 * To evaluate or predict: tl_start_job; tl_data_fit; tl_input_preprocessing. */
#pragma once

#include "data/items.h"

#include <talus/talus.h>

struct talus_data {
    tl_arena arena;
    const char *source;      /* NULL unless it came from talus_data_open */
    tl_texts input_paths;    /* none unless it came from talus_data_open_inputs */
    tl_data_request choices; /* the user's */
    bool has_test_split;
    tl_dataset splits[2]; /* by tl_split; zeroed until read */
};

/* data.c */

/* If `*data` is NULL, opens `source`, which the definition names, as both `*data` and `*own`, for the caller to
 * destroy. */
talus_status tl_data_or_default(const talus_model *model, const char *source, talus_data **data, talus_data **own);
/* Inputs for prediction, in the caller's memory, which must outlive the data. */
talus_status tl_data_borrow(const talus_array *const *arrays, int32_t count, talus_data **data);
/* Unread data that `source` names, with the choice of columns that `like` has, which may be NULL. */
talus_status tl_data_open_like(const char *source, const talus_data *like, talus_data **data);
bool tl_data_has_test_split(const talus_data *data);

/* data_reading.c */

/* Opens the model's device while other threads read the data. `train` and `test` may each be NULL. A table for testing
 * is read with the columns of the one for training. */
talus_status tl_start_job(const talus_model *model, talus_data *train, talus_data *test);
const tl_dataset *tl_data_split(const talus_data *data, tl_split split);

/* shapes.c. All leave alone what the network states itself. */

/* Resolves the network, which takes from the data its inputs' shapes, its classes, and their names. */
talus_status tl_resolve_for_dataset(tl_model *network, const tl_dataset *dataset, tl_data_use use,
                                    const tl_notices *notices);
talus_status tl_resolve_like(tl_model *network, const tl_model *trained, const tl_notices *notices);
/* The epochs that a bundled model states make only a few steps on a small table, so this adds to them. */
void tl_lengthen_for_table(tl_model *network, const tl_items *items, const tl_notices *notices);

/* regression.c */

/* Whether it is a plain classifier that leaves its number of classes to the data, as the bundled models do. */
bool tl_can_regress(const tl_model *network);
/* Makes such a network predict the numbers in the data set's last column; or the same as `trained`, if that does. */
talus_status tl_regress(tl_model *network, const tl_dataset *dataset, const tl_notices *notices);
talus_status tl_regress_like(tl_model *network, const tl_model *trained);

/* scales.c */

/* The network's own preprocessing if it states any; otherwise bytes are divided by 255, which is announced. */
tl_preprocessing tl_input_preprocessing(const tl_model *network, const tl_items *items, int input,
                                        const tl_notices *notices);
/* Stores that in a network that is to be trained on `items`, standardises a table's columns, works out a mean image,
 * and warns of large inputs that nothing scales. */
talus_status tl_settle_inputs(tl_model *network, const tl_items *items, const tl_notices *notices);
/* States one scale for every input that does not hold indices. */
talus_status tl_scale_inputs(tl_model *network, double scale);
/* From a list such as "flip,shift=2". Call it before tl_data_fit. */
talus_status tl_model_set_augmentation(tl_model *network, const char *list);
