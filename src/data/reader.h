/* Batches of items, resident or not, made ahead on worker threads. They come in the order in which a device takes
 * resident data (tl_shuffled), whatever the number of threads, so a run resumes exactly. An epoch's last batch may be
 * short, and epochs follow each other without end. The reader borrows the items. One thread uses it at a time. */
#pragma once

#include "data/items.h"

typedef struct tl_reader tl_reader;

/* How several ranks divide each batch. All zeros for one alone. */
typedef struct tl_sharing {
    int rank, ranks;
    int64_t grain; /* if not 0, each in turn takes so many items; otherwise they take equal parts */
} tl_sharing;

typedef struct tl_portion {
    int64_t first, count;
    bool is_stand_in; /* nothing is left for this rank, so it is given the first item again */
} tl_portion;

tl_portion tl_portion_of(tl_sharing sharing, int64_t items);

typedef struct tl_itinerary {
    int64_t batch;
    tl_sharing sharing; /* only this rank's portion of each batch is read */
    bool training;      /* photos are framed at random if the model says so */
    bool shuffle;
    uint64_t seed;
    int64_t epoch, cursor; /* where to begin */
    int64_t count; /* if not 0, the reader ends after so many items, and its batches run across an epoch's end */
    int threads;   /* 0 for as many as are of use */
} tl_itinerary;

typedef struct tl_batch {
    int64_t count;                       /* 0 after the end */
    const void *columns[TL_MAX_COLUMNS]; /* [count, item...]; they last until the next call */
} tl_batch;

talus_status tl_reader_open(const tl_items *items, const tl_itinerary *itinerary, tl_reader **reader);
/* An item that cannot be read fails its own batch, and no earlier one. */
talus_status tl_reader_next(tl_reader *reader, tl_batch *batch);
void tl_reader_close(tl_reader *reader); /* accepts NULL */
