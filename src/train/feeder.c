#include "train/feeder.h"

/* Below this a copy takes less time than ordering two streams does. */
enum { LEAST_BYTES_AHEAD = 256 << 10 };

talus_status tl_feeder_open(tl_feeder *feeder, tl_device *device, const tl_items *items,
                            const tl_itinerary *itinerary) {
    *feeder = (tl_feeder){.device = device, .column_count = items->column_count};
    const tl_backend *backend = device->backend;
    int64_t rows = tl_portion_of(itinerary->sharing, itinerary->batch).count;
    for (int i = 0; i < items->column_count && backend->hand_over; i++) {
        size_t bytes = tl_items_row_bytes(items, i) * (size_t)rows;
        if (bytes < LEAST_BYTES_AHEAD)
            continue;
        if (!feeder->side)
            TL_TRY(backend->open_stream(device, &feeder->side));
        TL_TRY(backend->allocate(device, bytes, &feeder->landings[i]));
    }
    return tl_reader_open(items, itinerary, &feeder->reader);
}

void tl_feeder_close(tl_feeder *feeder) {
    tl_reader_close(feeder->reader);
    if (feeder->side)
        feeder->device->backend->close_stream(feeder->side);
    for (int i = 0; i < feeder->column_count; i++)
        feeder->device->backend->release(feeder->device, feeder->landings[i]);
    *feeder = (tl_feeder){0};
}

talus_status tl_feeder_next(tl_feeder *feeder, const tl_program *program, const tl_store *store, tl_stream *stream) {
    tl_batch batch;
    TL_TRY(tl_reader_next(feeder->reader, &batch));
    if (batch.count != program->batch)
        return tl_fail(TALUS_INTERNAL, "a batch of %lld was read for a step of %lld", (long long)batch.count,
                       (long long)program->batch);
    /* All cross before any is handed over, as uploads after that would wait for the step before. */
    const tl_backend *backend = feeder->device->backend;
    for (int i = 0; i < feeder->column_count; i++) {
        const tl_slot *slot = tl_program_slot(program, TL_SLOT_COLUMN, i);
        if (slot && feeder->landings[i].handle)
            TL_TRY(backend->upload(feeder->side, feeder->landings[i], 0, batch.columns[i], slot->bytes));
    }
    for (int i = 0; i < feeder->column_count; i++) {
        const tl_slot *slot = tl_program_slot(program, TL_SLOT_COLUMN, i);
        if (slot && feeder->landings[i].handle)
            TL_TRY(backend->hand_over(stream, tl_store_buffer(store, slot), feeder->side, feeder->landings[i],
                                      slot->bytes));
        else if (slot)
            TL_TRY(backend->upload(stream, tl_store_buffer(store, slot), 0, batch.columns[i], slot->bytes));
    }
    return TALUS_OK;
}
