/* OpenCL queues: copies and launches. */
#include "device/opencl/backend.h"

#include <stdlib.h>

/* A queue takes commands for as long as there is memory. So every so many launches leave a mark, and the host waits
 * for the mark before: the device always has work, and the queue holds two stretches at most. */
enum { LAUNCHES_PER_MARK = 128 };
enum { ZEROS_BYTES = 16 << 20 };

talus_status tl_opencl_open_queue(tl_device *device, uint64_t properties, tl_stream **stream) {
    const tl_opencl *opencl = (tl_opencl *)device;
    *stream = NULL;
    TL_TRY(tl_opencl_reachable(opencl));
    tl_stream *opened = calloc(1, sizeof *opened);
    if (!opened)
        return tl_out_of_memory();
    int32_t result = 0;
    opened->opencl = opencl;
    opened->queue = opencl->api.clCreateCommandQueue(opencl->context, opencl->device.handle, properties, &result);
    if (result == 0)
        *stream = opened;
    else
        free(opened);
    return tl_opencl_check(opencl, result, "making a queue");
}

talus_status tl_opencl_open_stream(tl_device *device, tl_stream **stream) {
    return tl_opencl_open_queue(device, 0, stream);
}

void tl_opencl_close_stream(tl_stream *stream) {
    if (stream && !stream->opencl->gpu.inherited) {
        const tl_cl_api *api = &stream->opencl->api;
        (void)api->clFinish(stream->queue);
        if (stream->mark)
            (void)api->clReleaseEvent(stream->mark);
        (void)api->clReleaseCommandQueue(stream->queue);
    }
    free(stream);
}

talus_status tl_opencl_wait(tl_stream *stream) {
    TL_TRY(tl_opencl_reachable(stream->opencl));
    return tl_opencl_check(stream->opencl, stream->opencl->api.clFinish(stream->queue), "running kernels");
}

talus_status tl_opencl_upload(tl_stream *stream, tl_buffer to, size_t offset, const void *host, size_t bytes) {
    const tl_cl_api *api = &stream->opencl->api;
    TL_TRY(tl_opencl_reachable(stream->opencl));
    int32_t result = stream->hands_over ? api->clWaitForEvents(1, &stream->mark) : 0;
    if (result == 0 && bytes)
        result = api->clEnqueueWriteBuffer(stream->queue, to.handle, true, offset, bytes, host, 0, NULL, NULL);
    return tl_opencl_check(stream->opencl, result, "copying to the device");
}

talus_status tl_opencl_download(tl_stream *stream, void *host, tl_buffer from, size_t offset, size_t bytes) {
    const tl_cl_api *api = &stream->opencl->api;
    TL_TRY(tl_opencl_reachable(stream->opencl));
    int32_t result =
        bytes ? api->clEnqueueReadBuffer(stream->queue, from.handle, true, offset, bytes, host, 0, NULL, NULL) : 0;
    return tl_opencl_check(stream->opencl, result, "fetching results");
}

static int32_t fill(const tl_stream *stream, tl_cl_handle buffer, size_t offset, size_t bytes) {
    const uint32_t pattern = 0;
    return stream->opencl->api.clEnqueueFillBuffer(stream->queue, buffer, &pattern, (offset | bytes) % 4 ? 1 : 4,
                                                   offset, bytes, 0, NULL, NULL);
}

static int32_t copy_zeros(const tl_stream *stream, tl_cl_handle buffer, size_t offset, size_t end) {
    const tl_cl_api *api = &stream->opencl->api;
    int32_t result = 0;
    tl_cl_handle zeros = api->clCreateBuffer(stream->opencl->context, TL_CL_MEM_READ_WRITE, ZEROS_BYTES, NULL, &result);
    if (result != 0)
        return result;
    for (result = fill(stream, zeros, 0, ZEROS_BYTES); offset < end && result == 0; offset += ZEROS_BYTES)
        result = api->clEnqueueCopyBuffer(stream->queue, zeros, buffer, 0, offset,
                                          end - offset < ZEROS_BYTES ? end - offset : ZEROS_BYTES, 0, NULL, NULL);
    (void)api->clReleaseMemObject(zeros); /* the driver keeps it until the copies are done */
    return result;
}

/* NVIDIA's fill hangs or faults past 2 GiB. */
talus_status tl_opencl_zero_part(tl_stream *stream, tl_buffer buffer, size_t offset, size_t bytes) {
    TL_TRY(tl_opencl_reachable(stream->opencl));
    if (bytes == 0)
        return TALUS_OK;
    int32_t result = offset + bytes > INT32_MAX ? copy_zeros(stream, buffer.handle, offset, offset + bytes)
                                                : fill(stream, buffer.handle, offset, bytes);
    return tl_opencl_check(stream->opencl, result, "clearing memory");
}

talus_status tl_opencl_zero(tl_stream *stream, tl_buffer buffer) {
    return tl_opencl_zero_part(stream, buffer, 0, buffer.bytes);
}

static int32_t replace_mark(tl_stream *stream, tl_cl_handle mark) {
    const tl_cl_api *api = &stream->opencl->api;
    int32_t result = api->clFlush(stream->queue);
    if (stream->mark) {
        result = result ? result : api->clWaitForEvents(1, &stream->mark);
        (void)api->clReleaseEvent(stream->mark);
    }
    stream->mark = mark;
    return result;
}

/* Uploads block, so `side` is idle. */
talus_status tl_opencl_hand_over(tl_stream *stream, tl_buffer to, tl_stream *side, tl_buffer from, size_t bytes) {
    const tl_cl_api *api = &stream->opencl->api;
    TL_TRY(tl_opencl_reachable(stream->opencl));
    tl_cl_handle copied = NULL;
    int32_t result = api->clEnqueueCopyBuffer(stream->queue, from.handle, to.handle, 0, 0, bytes, 0, NULL, &copied);
    if (result == 0) {
        if (side->mark)
            (void)api->clReleaseEvent(side->mark);
        side->mark = copied;
        side->hands_over = true;
        result = api->clFlush(stream->queue);
    }
    return tl_opencl_check(stream->opencl, result, "copying on the device");
}

int32_t tl_opencl_enqueue(tl_stream *stream, tl_cl_handle kernel, uint32_t rank, const size_t *items,
                          const size_t *group) {
    tl_cl_handle mark = NULL;
    int32_t result =
        stream->opencl->api.clEnqueueNDRangeKernel(stream->queue, kernel, rank, NULL, items, group, 0, NULL,
                                                   ++stream->launches % LAUNCHES_PER_MARK ? NULL : &mark);
    return result == 0 && mark ? replace_mark(stream, mark) : result;
}

talus_status tl_opencl_launch(tl_stream *stream, const tl_launch *launch) {
    TL_TRY(tl_opencl_reachable(stream->opencl));
    if (launch->call.run)
        return launch->call.run(launch->call.state, stream, launch->buffers);
    if (launch->groups <= 0)
        return TALUS_OK;
    const tl_cl_api *api = &stream->opencl->api;
    tl_function *function = launch->function;
    size_t group_size = (size_t)launch->group_size, items = (size_t)launch->groups * group_size;
    int32_t result = 0;
    tl_mutex_lock(&function->lock);
    for (int i = 0; i < launch->buffer_count && result == 0; i++)
        result = api->clSetKernelArg(function->kernel, (uint32_t)i, sizeof(tl_cl_handle), &launch->buffers[i].handle);
    if (result == 0)
        result = tl_opencl_enqueue(stream, function->kernel, 1, &items, &group_size);
    tl_mutex_unlock(&function->lock);
    return tl_opencl_check(stream->opencl, result, "running kernels");
}
