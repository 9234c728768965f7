/* Sums from card to card. They run on a stream of their own, which branches from the step's and rejoins it, so that a
 * recorded step holds them too. */
#include "core/numbers.h"
#include "device/cuda/backend.h"
#include "device/probe/probe.h"
#include "dist/carriers.h"

#include <stdlib.h>

enum { NCCL_SUM = 0, NCCL_F32 = 7, NCCL_F64 = 8, FIRST_THAT_RECORDS = 20906 };

typedef struct nccl_id {
    char bytes[128];
} nccl_id;

#define CALLS(X)                                                                                                       \
    X(int, ncclGetVersion, int *)                                                                                      \
    X(int, ncclGetUniqueId, nccl_id *)                                                                                 \
    X(int, ncclCommInitRank, void **, int, nccl_id, int)                                                               \
    X(int, ncclAllReduce, const void *, void *, size_t, int, int, void *, tl_cu_stream)                                \
    X(int, ncclCommAbort, void *)                                                                                      \
    X(int, ncclCommDestroy, void *)                                                                                    \
    X(const char *, ncclGetErrorString, int)

typedef struct nccl_carrier {
    tl_carrier carrier;
#define AS_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);
    CALLS(AS_MEMBER)
    talus_ranks *ranks;
    tl_cuda *cuda;
    void *communicator;
    tl_stream *side;
    tl_thread aborter;
    bool is_aborting;
} nccl_carrier;

static talus_status check(const nccl_carrier *self, int code) {
    return code == 0 ? TALUS_OK
                     : tl_fail(TALUS_DEVICE_FAILED, "NCCL failed on %s (%s); NCCL_DEBUG=WARN shows why",
                               self->cuda->gpu.device.name, self->ncclGetErrorString(code));
}

/* With the card's context entered. */
static talus_status start_sum(tl_exchange *exchange, tl_stream *stream, const tl_bucket_sum *sum) {
    nccl_carrier *self = (nccl_carrier *)exchange;
    talus_status status = tl_cuda_follow(self->side, stream);
    if (status == TALUS_OK)
        status = check(self, self->ncclAllReduce(sum->terms.handle, sum->sums.handle, (size_t)sum->count,
                                                 sum->dtype == TALUS_F64 ? NCCL_F64 : NCCL_F32, NCCL_SUM,
                                                 self->communicator, self->side->handle));
    if (status == TALUS_OK && sum->waits)
        status = tl_cuda_follow(stream, self->side);
    return tl_ranks_abandon(self->ranks, status);
}

static void abort_communicator(void *context) {
    const nccl_carrier *self = context;
    (void)self->ncclCommAbort(self->communicator);
}

/* Aborting frees the card's kernels at once, but returns only when the recorded steps are gone. */
static void interrupt(void *context) {
    nccl_carrier *self = context;
    self->is_aborting = tl_thread_start(&self->aborter, abort_communicator, self) == TALUS_OK;
}

static void close_carrier(tl_carrier *carrier) {
    nccl_carrier *self = (nccl_carrier *)carrier;
    if (self->ranks->interrupted == self)
        self->ranks->interrupt = NULL;
    if (self->is_aborting)
        tl_thread_join(&self->aborter);
    else if (self->communicator)
        (void)(self->ranks->is_cut_off ? self->ncclCommAbort : self->ncclCommDestroy)(self->communicator);
    tl_cuda_close_stream(self->side);
    free(self);
}

static talus_status bind(nccl_carrier *self, const char *path) {
    void *library = NULL;
    TL_TRY(tl_library_open(path, &library));
    bool has_all = true;
    int version = 0;
#define BIND(result, name, ...) has_all &= tl_library_bind(library, #name, (void *)&self->name);
    CALLS(BIND)
    if (!has_all || self->ncclGetVersion(&version) != 0 || version < FIRST_THAT_RECORDS)
        return tl_fail(TALUS_NO_DEVICE, "%s is older than NCCL 2.9.6; install a later one", path);
    return TALUS_OK;
}

/* A helper tries the library before this process does. */
static talus_status load(nccl_carrier *self, tl_device *device, nccl_id *id) {
    if (device->kind != TL_CUDA)
        return tl_fail(TALUS_NO_DEVICE, "%s is no CUDA device", device->name);
    self->cuda = (tl_cuda *)device;
    tl_probe probe = {0};
    tl_library_verdict verdict;
    const char *path = tl_probe_library(&probe, TL_LIBRARY_NCCL, &self->cuda->card, &verdict);
    talus_status status =
        path && !verdict.problem[0] ? bind(self, path) : tl_fail(TALUS_NO_DEVICE, "%s", verdict.problem);
    tl_probe_finish(&probe);
    TL_TRY(status);
    TL_TRY(tl_cuda_open_stream(device, &self->side));
    return self->ranks->rank == 0 ? check(self, self->ncclGetUniqueId(id)) : TALUS_OK;
}

static talus_status connect_cards(nccl_carrier *self, const nccl_id *id) {
    TL_TRY(tl_cuda_enter(self->cuda));
    void *communicator = NULL;
    int code = self->ncclCommInitRank(&communicator, self->ranks->count, *id, self->ranks->rank);
    tl_cuda_leave_quietly(self->cuda);
    self->communicator = code == 0 ? communicator : NULL;
    return check(self, code);
}

/* Each rank's term is its number, from 1. The wrong total would otherwise be found only in the weights. */
static talus_status try_sum(nccl_carrier *self, tl_buffer buffer) {
    float number = (float)self->ranks->rank + 1, count = (float)self->ranks->count;
    TL_TRY(tl_cuda_upload(self->side, buffer, 0, &number, sizeof number));
    TL_TRY(tl_cuda_enter(self->cuda));
    int code = self->ncclAllReduce(buffer.handle, buffer.handle, 1, NCCL_F32, NCCL_SUM, self->communicator,
                                   self->side->handle);
    tl_cuda_leave_quietly(self->cuda);
    TL_TRY(check(self, code));
    TL_TRY(tl_cuda_download(self->side, &number, buffer, 0, sizeof number));
    return number == count * (count + 1) / 2 ? TALUS_OK : tl_fail(TALUS_DEVICE_FAILED, "NCCL gave a wrong sum");
}

static talus_status start(nccl_carrier *self, tl_device *device) {
    nccl_id id = {0};
    TL_TRY(tl_ranks_agree(self->ranks, load(self, device, &id), NULL));
    TL_TRY(tl_ranks_tell(self->ranks, 0, &id, sizeof id));
    TL_TRY(tl_ranks_agree(self->ranks, connect_cards(self, &id), NULL));
    tl_buffer buffer = {0};
    talus_status status = tl_ranks_agree(self->ranks, device->backend->allocate(device, sizeof(float), &buffer), NULL);
    if (status == TALUS_OK)
        status = tl_ranks_agree(self->ranks, try_sum(self, buffer), NULL);
    device->backend->release(device, buffer);
    TL_TRY(status);
    self->ranks->interrupt = interrupt;
    self->ranks->interrupted = self;
    /* No rank may fail, and so interrupt the others, until all can be interrupted. */
    return tl_ranks_agree(self->ranks, TALUS_OK, NULL);
}

talus_status tl_nccl_carrier_open(talus_ranks *ranks, tl_device *device, tl_carrier **carrier) {
    nccl_carrier *self = calloc(1, sizeof *self);
    if (!self)
        return tl_ranks_abandon(ranks, tl_out_of_memory());
    self->carrier = (tl_carrier){{start_sum}, "NCCL", .close = close_carrier};
    self->ranks = ranks;
    talus_status status = start(self, device);
    if (status == TALUS_OK)
        *carrier = &self->carrier;
    else
        close_carrier(&self->carrier);
    return status == TALUS_OK || ranks->is_over ? status : TALUS_NO_DEVICE;
}
