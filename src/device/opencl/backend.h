/* What the files of the OpenCL back end share. device.h describes the calls. */
#pragma once

#include "core/os/thread.h"
#include "device/compute.h"
#include "device/opencl/driver.h"

#include <stdatomic.h>

typedef struct tl_opencl {
    tl_gpu gpu;
    tl_cl_api api;
    tl_cl_device device;
    tl_cl_handle context;
    const char *options;
    atomic_size_t allocated; /* OpenCL cannot be asked how much is free */
} tl_opencl;

struct tl_stream {
    const tl_opencl *opencl;
    tl_cl_handle queue, mark;
    bool hands_over; /* so its mark is a copy on another queue, which its next upload waits for */
    unsigned launches;
};

struct tl_function {
    tl_cl_handle program, kernel;
    tl_mutex lock; /* a kernel holds its arguments, so setting them and enqueueing it are one step */
};

/* Fails in a forked child. */
talus_status tl_opencl_reachable(const tl_opencl *opencl);
/* tl_cl_check, with the device's name. */
talus_status tl_opencl_check(const tl_opencl *opencl, int32_t result, const char *action);

/* compute.c */
extern const tl_compute_calls tl_opencl_compute_calls;

/* stream.c */
talus_status tl_opencl_open_queue(tl_device *device, uint64_t properties, tl_stream **stream);
talus_status tl_opencl_zero_part(tl_stream *stream, tl_buffer buffer, size_t offset, size_t bytes);
int32_t tl_opencl_enqueue(tl_stream *stream, tl_cl_handle kernel, uint32_t rank, const size_t *items,
                          const size_t *group);
talus_status tl_opencl_open_stream(tl_device *device, tl_stream **stream);
void tl_opencl_close_stream(tl_stream *stream);
talus_status tl_opencl_wait(tl_stream *stream);
talus_status tl_opencl_upload(tl_stream *stream, tl_buffer to, size_t offset, const void *host, size_t bytes);
talus_status tl_opencl_download(tl_stream *stream, void *host, tl_buffer from, size_t offset, size_t bytes);
talus_status tl_opencl_zero(tl_stream *stream, tl_buffer buffer);
talus_status tl_opencl_hand_over(tl_stream *stream, tl_buffer to, tl_stream *side, tl_buffer from, size_t bytes);
talus_status tl_opencl_launch(tl_stream *stream, const tl_launch *launch);

/* program.c */
/* A `program` that is set must be released, on failure too. */
talus_status tl_opencl_load_program(const tl_opencl *opencl, const tl_text *binary, tl_cl_handle *program);
talus_status tl_opencl_compile(tl_device *device, const char *source, tl_text *binary);
talus_status tl_opencl_load(tl_device *device, const tl_text *binary, const char *entry, int shared_bytes,
                            tl_function **function);
void tl_opencl_unload(tl_device *device, tl_function *function);
