/* Where a talus_data meets a model: reading it, what the model takes from it, and fitting it to the model's columns.
 *
 * To train: tl_start_job; tl_resolve_for_dataset; tl_data_fit; perhaps tl_items_split; tl_settle_inputs.
 * To evaluate or predict: tl_start_job; tl_data_fit; tl_input_preprocessing. */
#pragma once

#include "data/items.h"
#include "model/model.h"

#include <talus/talus.h>

/* data.c */

/* If `*data` is NULL, opens `source`, which the definition names, as both `*data` and `*own`, for the caller to
 * destroy. */
talus_status tl_data_or_default(const talus_model *model, const char *source, talus_data **data, talus_data **own);
/* Opens the model's device while other threads read the data. `train` and `test` may each be NULL. */
talus_status tl_start_job(const talus_model *model, talus_data *train, talus_data *test);
const tl_dataset *tl_data_split(const talus_data *data, tl_split split);
/* Inputs for prediction, in the caller's memory, which must outlive the data. */
talus_status tl_data_borrow(const talus_array *const *arrays, int32_t count, talus_data **data);
bool tl_data_has_test_split(const talus_data *data);
/* Unread data that `source` names, with the choice of columns that `like` has, which may be NULL. */
talus_status tl_data_open_like(const char *source, const talus_data *like, talus_data **data);

typedef enum tl_data_use {
    TL_DATA_TO_TRAIN,
    TL_DATA_TO_EVALUATE,
    TL_DATA_TO_PREDICT /* the inputs alone */
} tl_data_use;

/* Checks the data against a resolved network, and changes neither. Classes and a table's columns are matched by name
 * where both have names. */
talus_status tl_data_fit(const tl_model *network, const tl_dataset *dataset, tl_data_use use, const tl_notices *notices,
                         tl_items *items);

/* Sets the network's augmentation from a list such as "flip,shift=2". Call it before tl_data_fit. */
talus_status tl_model_set_augmentation(tl_model *network, const char *list);

/* shapes.c. All leave alone what the network states itself. */

/* Resolves the network, which takes from the data its inputs' shapes, its classes, and the names of both. */
talus_status tl_resolve_for_dataset(tl_model *network, const tl_dataset *dataset, tl_data_use use,
                                    const tl_notices *notices);
talus_status tl_resolve_like(tl_model *network, const tl_model *trained, const tl_notices *notices);
/* The network's own preprocessing if it states any; otherwise bytes are divided by 255, which is announced. */
tl_preprocessing tl_input_preprocessing(const tl_model *network, const tl_items *items, int input,
                                        const tl_notices *notices);
/* Stores that in a network that is to be trained on `items`, standardises a table's columns, and warns of large inputs
 * that nothing scales and of classes that have no items. */
talus_status tl_settle_inputs(tl_model *network, const tl_items *items, const tl_notices *notices);
