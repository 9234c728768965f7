/* What the files of the CUDA back end share. device.h describes the calls. */
#pragma once

#include "core/os/thread.h"
#include "device/compute.h"
#include "device/cuda/driver.h"
#include "device/cuda/nvrtc.h"

typedef struct tl_cuda {
    tl_gpu gpu;
    tl_description card;
    tl_cu_api api;
    tl_cu_context context;      /* NULL in a stand-in that only compiles */
    tl_nvrtc nvrtc;             /* only in such a stand-in */
    tl_mutex vendor_lock;       /* held while a library of device/vendor is used */
    struct tl_vendors *vendors; /* NULL until one is */
} tl_cuda;

enum { TL_STAGE_COUNT = 4, TL_STAGE_BYTES = 2 << 20 };

struct tl_stream {
    tl_cuda *cuda;
    tl_cu_stream handle;
    bool is_borrowed; /* the handle is the caller's */
    /* Uploads pass through these page-locked blocks in turn, each made when first needed. */
    struct tl_stage {
        void *bytes;
        tl_cu_event emptied;
    } stages[TL_STAGE_COUNT];
    int next_stage;
    tl_cu_event handed; /* orders it with a stream that it follows; made when first needed */
};

/* Driver calls go between these two, which lend the calling thread the device's context and then restore the host's.
 * tl_cuda_leave explains `result`; tl_cuda_leave_quietly is for releases, which keep the thread's message. */
talus_status tl_cuda_enter(const tl_cuda *cuda);
talus_status tl_cuda_leave(const tl_cuda *cuda, tl_cu_result result, const char *action);
bool tl_cuda_enter_quietly(const tl_cuda *cuda);
void tl_cuda_leave_quietly(const tl_cuda *cuda);

static inline tl_cu_address tl_cuda_address(tl_buffer buffer, size_t offset) {
    return (tl_cu_address)(uintptr_t)buffer.handle + offset;
}

/* stream.c */
talus_status tl_cuda_open_stream(tl_device *device, tl_stream **stream);
void tl_cuda_close_stream(tl_stream *stream);
talus_status tl_cuda_wait(tl_stream *stream);
talus_status tl_cuda_upload(tl_stream *stream, tl_buffer to, size_t offset, const void *host, size_t bytes);
talus_status tl_cuda_download(tl_stream *stream, void *host, tl_buffer from, size_t offset, size_t bytes);
talus_status tl_cuda_zero(tl_stream *stream, tl_buffer buffer);
talus_status tl_cuda_hand_over(tl_stream *stream, tl_buffer to, tl_stream *side, tl_buffer from, size_t bytes);
/* Has the next work of `later` wait for all that `earlier` has been given. */
talus_status tl_cuda_follow(tl_stream *later, tl_stream *earlier);

/* compute.c */
extern const tl_compute_calls tl_cuda_compute_calls;

/* launch.c */
bool tl_cuda_starts_early(const tl_cuda *cuda); /* whether a launch can start while the one before it runs */
/* These two make a graph of what the stream is given between them. The second ends a failed capture too. */
tl_cu_result tl_cuda_begin_capture(tl_stream *stream);
tl_cu_result tl_cuda_end_capture(tl_stream *stream, tl_cu_result so_far, tl_cu_executable *executable);
talus_status tl_cuda_load(tl_device *device, const tl_text *binary, const char *entry, int shared_bytes,
                          tl_function **function);
void tl_cuda_unload(tl_device *device, tl_function *function);
talus_status tl_cuda_launch(tl_stream *stream, const tl_launch *launch);
talus_status tl_cuda_record(tl_stream *stream, const tl_launch *launches, int count, tl_recording **recording);
talus_status tl_cuda_replay(tl_stream *stream, tl_recording *recording);
void tl_cuda_release_recording(tl_device *device, tl_recording *recording);
talus_status tl_cuda_time(tl_stream *stream, const tl_launch *launches, int count, double *seconds);
