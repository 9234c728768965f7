/* Adds up the results of an evaluation's batches, and turns them into figures. It borrows the network. */
#pragma once

#include "dist/ranks.h"
#include "train/figures.h"
#include "train/server.h"

typedef struct tl_totals {
    double sums[TL_MAX_MEASURES], counts[TL_MAX_MEASURES];
} tl_totals;

/* A zeroed tally may be released. */
typedef struct tl_tally {
    const tl_model *network;
    bool training;
    tl_totals all, last_batch;
    tl_array by_class;  /* i64 [3, classes]: labelled so, predicted so, and both; empty with no classifier */
    tl_array confusion; /* empty, too, if it would be very large */
    tl_array scratch;
} tl_tally;

/* 128 MiB of counts. */
enum { TL_MOST_CONFUSED_CLASSES = 4096 };

talus_status tl_tally_start(tl_tally *tally, const tl_model *network, bool training, bool with_confusion);
talus_status tl_tally_add(tl_tally *tally, tl_worker *worker);
/* Adds what the other ranks have counted. */
talus_status tl_tally_join_ranks(tl_tally *tally, talus_ranks *ranks);
void tl_tally_release(tl_tally *tally);

/* "loss", each loss and each metric; and the figures by class. With nothing added yet, each is NaN. */
void tl_tally_measures(const tl_tally *tally, const tl_totals *totals, talus_figures *figures);
talus_status tl_tally_classes(const tl_tally *tally, talus_figures *figures);
