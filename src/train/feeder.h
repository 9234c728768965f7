/* Batches for steps whose data stays on the host. Threads gather and decode them ahead, and large ones cross to a GPU
 * on a stream of their own, while the step before runs. The feeder borrows the items. */
#pragma once

#include "data/reader.h"
#include "train/program.h"

/* A zeroed feeder may be closed. */
typedef struct tl_feeder {
    tl_reader *reader;
    tl_device *device;
    tl_stream *side;
    tl_buffer landings[TL_MAX_COLUMNS]; /* where a large column waits for its step */
    int column_count;
} tl_feeder;

/* Close the feeder whatever the status. */
talus_status tl_feeder_open(tl_feeder *feeder, tl_device *device, const tl_items *items, const tl_itinerary *itinerary);
/* Once the streams that it fed have been waited for. */
void tl_feeder_close(tl_feeder *feeder);

/* Queues on `stream` the arrival of the next batch in the program's columns. */
talus_status tl_feeder_next(tl_feeder *feeder, const tl_program *program, const tl_store *store, tl_stream *stream);
