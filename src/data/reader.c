/* A ring of batches. Workers claim a few rows of the oldest batch that has any left, so the one that is awaited is
 * always made first, and a slow photo holds up only its own thread. */
#include "data/reader.h"

#include "core/numbers.h"
#include "core/os/machine.h"
#include "core/random.h"

#include <stdio.h>
#include <stdlib.h>

/* Reading from a disk waits more than it computes, and a few threads keep its queue full. */
enum { MOST_THREADS = 64, DISK_THREADS = 4, LEAST_SLOTS = 3 };

typedef struct slot {
    int64_t epoch, cursor, count; /* of its items */
    int64_t claimed, finished;    /* rows */
    char *columns[TL_MAX_COLUMNS];
    talus_status status;
    int64_t failed_row;
    char message[TL_MESSAGE_SIZE];
} slot;

struct tl_reader {
    const tl_items *items;
    tl_itinerary itinerary; /* its place moves as batches are planned */
    int64_t left;           /* items not yet planned */
    size_t row_bytes[TL_MAX_COLUMNS];
    int64_t share; /* rows claimed at once */

    tl_mutex lock;
    tl_condition has_work, has_batch;
    bool is_closing;
    int64_t planned, claiming, delivered; /* counts of batches; batch n is in slot n % slot_count */
    int slot_count, thread_count;
    slot *slots;
    tl_thread threads[MOST_THREADS];
};

tl_portion tl_portion_of(tl_sharing sharing, int64_t items) {
    if (sharing.ranks <= 1)
        return (tl_portion){0, items};
    int64_t even = items / sharing.ranks, larger = items % sharing.ranks;
    tl_portion portion = {even * sharing.rank + tl_min(sharing.rank, larger), even + (sharing.rank < larger)};
    if (sharing.grain)
        portion =
            (tl_portion){sharing.grain * sharing.rank, tl_min(sharing.grain, items - sharing.grain * sharing.rank)};
    return portion.count > 0 ? portion : (tl_portion){0, 1, true};
}

/* With a count of 0 after the end. */
static void plan(tl_reader *reader) {
    tl_itinerary *at = &reader->itinerary;
    int64_t items = reader->items->count, count = tl_min(at->batch, at->count ? reader->left : items - at->cursor);
    slot *next = &reader->slots[reader->planned++ % reader->slot_count];
    next->epoch = at->epoch;
    tl_portion own = tl_portion_of(at->sharing, count);
    next->cursor = at->cursor + own.first;
    next->count = own.count;
    next->claimed = next->finished = 0;
    next->status = TALUS_OK;
    reader->left -= count;
    at->epoch += (at->cursor + count) / items;
    at->cursor = (at->cursor + count) % items;
}

static talus_status read_row(const tl_reader *reader, const slot *batch, int64_t row) {
    const tl_items *items = reader->items;
    const tl_itinerary *how = &reader->itinerary;
    tl_draw draw = {how->seed, batch->epoch + (batch->cursor + row) / items->count};
    uint64_t item = (uint64_t)((batch->cursor + row) % items->count);
    if (how->shuffle)
        item = tl_shuffled(how->seed, (uint64_t)draw.epoch, item, (uint64_t)items->count);
    void *rows[TL_MAX_COLUMNS];
    for (int i = 0; i < items->column_count; i++)
        rows[i] = batch->columns[i] + (size_t)row * reader->row_bytes[i];
    return tl_items_get(items, (int64_t)item, how->training ? &draw : NULL, rows);
}

/* Called with the lock, which it gives up while it reads. False if there is nothing to claim. */
static bool read_share(tl_reader *reader) {
    slot *batch = &reader->slots[reader->claiming % reader->slot_count];
    if (reader->claiming == reader->planned || batch->count == 0)
        return false;
    int64_t first = batch->claimed, end = batch->claimed = tl_min(first + reader->share, batch->count), row = first;
    reader->claiming += end == batch->count;
    tl_mutex_unlock(&reader->lock);
    talus_status status = TALUS_OK;
    while (row < end && (status = read_row(reader, batch, row)) == TALUS_OK)
        row++;
    tl_mutex_lock(&reader->lock);
    if (status != TALUS_OK && (batch->status == TALUS_OK || row < batch->failed_row)) {
        batch->status = status;
        batch->failed_row = row;
        snprintf(batch->message, sizeof batch->message, "%s", talus_error());
    }
    batch->finished += end - first;
    if (batch->finished == batch->count)
        tl_condition_wake_all(&reader->has_batch);
    return true;
}

static void work(void *context) {
    tl_reader *reader = context;
    tl_mutex_lock(&reader->lock);
    while (!reader->is_closing)
        if (!read_share(reader))
            tl_condition_wait(&reader->has_work, &reader->lock);
    tl_mutex_unlock(&reader->lock);
}

static bool has_photos(const tl_items *items) {
    for (int i = 0; i < items->column_count; i++)
        if (items->dataset->columns[i].photos)
            return true;
    return false;
}

/* 0 leaves the work to the caller's thread, for a job too small to repay another. */
static int useful_threads(const tl_items *items, const tl_itinerary *itinerary) {
    int64_t most = itinerary->threads > 0 ? itinerary->threads : tl_usable_processors();
    if (items->resident)
        most = itinerary->count == 0 || itinerary->count > itinerary->batch;
    else if (items->dataset->callback)
        most = items->dataset->callback->threads;
    else if (!has_photos(items))
        most = tl_min(most, DISK_THREADS);
    return (int)tl_min(tl_min(most, MOST_THREADS), itinerary->count ? itinerary->count - 1 : most);
}

/* Items that lie in order in memory need no copy. */
static bool lends(const tl_reader *reader) {
    return reader->slot_count == 1;
}

static talus_status make_slots(tl_reader *reader) {
    reader->slots = calloc((size_t)reader->slot_count, sizeof *reader->slots);
    if (!reader->slots)
        return tl_out_of_memory();
    for (int i = 0; i < reader->slot_count; i++) {
        plan(reader);
        int64_t most =
            tl_portion_of(reader->itinerary.sharing, tl_min(reader->itinerary.batch, reader->items->count)).count;
        int64_t rows = reader->itinerary.count ? reader->slots[i].count : most;
        for (int column = 0; column < reader->items->column_count && !lends(reader); column++)
            if (!(reader->slots[i].columns[column] = malloc((size_t)rows * reader->row_bytes[column] + 1)))
                return tl_out_of_memory();
    }
    return TALUS_OK;
}

talus_status tl_reader_open(const tl_items *items, const tl_itinerary *itinerary, tl_reader **reader) {
    tl_reader *made = *reader = malloc(sizeof *made);
    if (!made)
        return tl_out_of_memory();
    *made = (tl_reader){items,
                        *itinerary,
                        itinerary->count,
                        .lock = TL_MUTEX_INIT,
                        .has_work = TL_CONDITION_INIT,
                        .has_batch = TL_CONDITION_INIT};
    for (int i = 0; i < items->column_count; i++)
        made->row_bytes[i] = tl_items_row_bytes(items, i);
    bool can_lend = items->resident && !itinerary->shuffle && itinerary->cursor + itinerary->count <= items->count;
    int threads = can_lend ? 0 : useful_threads(items, itinerary);
    int64_t rows = tl_portion_of(itinerary->sharing, itinerary->batch).count;
    made->share = has_photos(items) || items->dataset->callback ? 1 : tl_ceil_div(rows, tl_max(threads, 1));
    made->slot_count = can_lend ? 1 : LEAST_SLOTS + (int)(2 * threads * made->share / rows);
    talus_status status = make_slots(made);
    /* Where threads cannot be had, fewer will do. */
    while (status == TALUS_OK && made->thread_count < threads &&
           tl_thread_start(&made->threads[made->thread_count], work, made) == TALUS_OK)
        made->thread_count++;
    if (status != TALUS_OK) {
        tl_reader_close(made);
        *reader = NULL;
    }
    return status;
}

talus_status tl_reader_next(tl_reader *reader, tl_batch *batch) {
    tl_mutex_lock(&reader->lock);
    if (reader->delivered > 0) {
        plan(reader); /* in the slot that the caller has finished with */
        tl_condition_wake_all(&reader->has_work);
    }
    slot *next = &reader->slots[reader->delivered++ % reader->slot_count];
    while (!lends(reader) && next->finished < next->count)
        if (reader->thread_count > 0 || !read_share(reader))
            tl_condition_wait(&reader->has_batch, &reader->lock);
    tl_mutex_unlock(&reader->lock);
    *batch = (tl_batch){next->count, {0}};
    for (int i = 0; i < reader->items->column_count; i++)
        batch->columns[i] =
            lends(reader) ? (const char *)reader->items->columns[i].data + (size_t)next->cursor * reader->row_bytes[i]
                          : next->columns[i];
    return next->status == TALUS_OK ? TALUS_OK : tl_fail(next->status, "%s", next->message);
}

void tl_reader_close(tl_reader *reader) {
    if (!reader)
        return;
    tl_mutex_lock(&reader->lock);
    reader->is_closing = true;
    tl_condition_wake_all(&reader->has_work);
    tl_mutex_unlock(&reader->lock);
    for (int i = 0; i < reader->thread_count; i++)
        tl_thread_join(&reader->threads[i]);
    for (int i = 0; reader->slots && i < reader->slot_count; i++)
        for (int column = 0; column < reader->items->column_count; column++)
            free(reader->slots[i].columns[column]);
    free(reader->slots);
    free(reader);
}
