/* Sums that pass through the host's memory. A courier thread makes them while the backward pass goes on, since MPI
 * moves nothing unless it is being called. A GPU's terms are fetched first, and its sums sent back at the end. */
#include "core/dtype.h"
#include "core/os/thread.h"
#include "dist/carriers.h"

#include <stdlib.h>

typedef struct parcel {
    tl_bucket_sum sum;
    tl_text copy; /* of a GPU's */
} parcel;

typedef struct host_carrier {
    tl_carrier carrier;
    talus_ranks *ranks;
    tl_device *device;
    tl_thread courier;
    bool has_courier;

    tl_mutex lock;
    tl_condition changed;
    bool is_closing;
    int posted, delivered; /* since the last wait */
    parcel parcels[TL_MOST_SUMS_UNDER_WAY];
} host_carrier;

static size_t bytes_of(const tl_bucket_sum *sum) {
    return (size_t)sum->count * tl_dtype_size(sum->dtype);
}

static void deliver(host_carrier *self, const parcel *next) {
    bool is_copied = self->device->kind != TL_CPU;
    (void)tl_ranks_sum(self->ranks, is_copied ? next->copy.data : next->sum.terms.handle,
                       is_copied ? next->copy.data : next->sum.sums.handle, next->sum.count, next->sum.dtype);
}

static void work(void *context) {
    host_carrier *self = context;
    tl_mutex_lock(&self->lock);
    while (!self->is_closing) {
        if (self->delivered == self->posted) {
            tl_condition_wait(&self->changed, &self->lock);
            continue;
        }
        const parcel *next = &self->parcels[self->delivered];
        tl_mutex_unlock(&self->lock);
        deliver(self, next);
        tl_mutex_lock(&self->lock);
        self->delivered++;
        tl_condition_wake_all(&self->changed);
    }
    tl_mutex_unlock(&self->lock);
}

static void post(host_carrier *self) {
    if (!self->has_courier)
        deliver(self, &self->parcels[self->delivered++]);
    tl_mutex_lock(&self->lock);
    self->posted++;
    tl_condition_wake_all(&self->changed);
    tl_mutex_unlock(&self->lock);
}

/* Gives how many had been posted. */
static int await_all(host_carrier *self) {
    tl_mutex_lock(&self->lock);
    while (self->delivered < self->posted)
        tl_condition_wait(&self->changed, &self->lock);
    int count = self->posted;
    self->posted = self->delivered = 0;
    tl_mutex_unlock(&self->lock);
    return count;
}

static talus_status fetch(const host_carrier *self, tl_stream *stream, parcel *next) {
    size_t bytes = bytes_of(&next->sum);
    if (next->copy.length < bytes && !tl_text_extend(&next->copy, bytes - next->copy.length))
        return tl_out_of_memory();
    return self->device->backend->download(stream, next->copy.data, next->sum.terms, 0, bytes);
}

static talus_status start_sum(tl_exchange *exchange, tl_stream *stream, const tl_bucket_sum *sum) {
    host_carrier *self = (host_carrier *)exchange;
    bool is_copied = self->device->kind != TL_CPU;
    parcel *next = &self->parcels[self->posted];
    next->sum = *sum;
    talus_status status = is_copied ? fetch(self, stream, next) : TALUS_OK;
    if (status == TALUS_OK && !sum->waits) {
        post(self);
        return TALUS_OK;
    }
    int last = await_all(self);
    if (status == TALUS_OK)
        deliver(self, next);
    for (const parcel *each = self->parcels; is_copied && each <= self->parcels + last && status == TALUS_OK; each++)
        status = self->device->backend->upload(stream, each->sum.sums, 0, each->copy.data, bytes_of(&each->sum));
    return status == TALUS_OK ? tl_ranks_check(self->ranks) : tl_ranks_abandon(self->ranks, status);
}

static void settle(tl_carrier *carrier) {
    (void)await_all((host_carrier *)carrier);
}

static void close_carrier(tl_carrier *carrier) {
    host_carrier *self = (host_carrier *)carrier;
    tl_mutex_lock(&self->lock);
    self->is_closing = true;
    tl_condition_wake_all(&self->changed);
    tl_mutex_unlock(&self->lock);
    if (self->has_courier)
        tl_thread_join(&self->courier);
    for (int i = 0; i < TL_MOST_SUMS_UNDER_WAY; i++)
        tl_text_release(&self->parcels[i].copy);
    free(self);
}

talus_status tl_host_carrier_open(talus_ranks *ranks, tl_device *device, tl_carrier **carrier) {
    host_carrier *self = malloc(sizeof *self);
    if (!self)
        return tl_out_of_memory();
    *self = (host_carrier){{{start_sum, .waits_for_host = true}, ranks->transport->name, settle, close_carrier},
                           ranks,
                           device,
                           .lock = TL_MUTEX_INIT,
                           .changed = TL_CONDITION_INIT};
    /* Without the thread, each sum holds up the pass. */
    self->has_courier = !ranks->is_one_thread && tl_thread_start(&self->courier, work, self) == TALUS_OK;
    *carrier = &self->carrier;
    return TALUS_OK;
}
