/* One pass over items, a batch at a time, through a model's server or a trainer's. It borrows all that it points to. */
#pragma once

#include "core/calls.h"
#include "train/data.h"
#include "train/trainer.h"

typedef struct tl_pass {
    const talus_model *model;
    tl_trainer *trainer; /* unless NULL, its weights are used in place of the model's */
    const tl_items *items;
    tl_request request;
    tl_itinerary itinerary; /* with a count */
    /* Random layers draw by these. The batch counter moves on by one for each item. */
    int64_t counters[TL_COUNTER_COUNT];
    tl_reporter reporter;
    /* Unless NULL, fills the worker's columns in place of the items, which then need no values. */
    talus_status (*supply)(void *context, tl_worker *worker, int64_t done);
    /* Takes the results of a batch, which follows `done` items. */
    talus_status (*collect)(void *context, tl_worker *worker, int64_t done);
    void *context;
} tl_pass;

/* Which items a caller asks for, and how. Zero is the default of each. */
typedef struct tl_extract {
    int64_t first_item, items, batch;
    talus_phase phase;
} tl_extract;

talus_status tl_extract_check(const tl_extract *extract);

/* The preprocessing of each input for these items, which may be announced. */
void tl_request_preprocess(tl_request *request, const tl_model *network, const tl_items *items,
                           const tl_notices *notices);

/* A pass that lacks only its work, its collector and its preprocessing, which is otherwise the network's own. */
tl_pass tl_pass_over(const talus_model *model, tl_trainer *trainer, const tl_items *items, const tl_extract *extract);
talus_status tl_pass_run(tl_pass *pass);
/* For a caller that runs the batches itself. */
talus_status tl_pass_take_worker(const tl_pass *pass, int64_t batch, tl_worker **worker);
void tl_pass_give_back(const tl_pass *pass, tl_worker *worker);

/* predict.c. What a prediction with these options gives. */
talus_status tl_choose_tap(const tl_model *network, const char *output, talus_form form, tl_tap *tap);
/* The caller's options, checked, at this release's size; and their pass, which lacks collector and preprocessing. */
talus_status tl_predict_options_read(const talus_model *model, const talus_predict_options *given,
                                     talus_predict_options *options);
talus_status tl_predict_pass(const talus_model *model, const tl_items *items, const talus_predict_options *options,
                             tl_pass *pass);

/* Gives a model the shapes that it leaves to its data, and refuses it if it lacks weights. Takes the lock. */
talus_status tl_require_ready(const talus_model *model, const tl_dataset *dataset, tl_data_use use);

/* Reads `data` and opens the device. */
talus_status tl_read_for(const talus_model *model, talus_data *data, tl_split split);
/* The same, and fits the data to a model that is ready to compute. */
talus_status tl_prepare_items(const talus_model *model, talus_data *data, tl_split split, tl_data_use use,
                              tl_items *items);
/* tl_data_or_default for the definition's data of a phase. */
talus_status tl_data_of_phase(const talus_model *model, talus_phase phase, talus_data **data, talus_data **own);

/* The part of a known data set that a phase reads. */
static inline tl_split tl_split_of(talus_phase phase) {
    return phase == TALUS_PHASE_TRAIN ? TL_SPLIT_TRAIN : TL_SPLIT_TEST;
}
