/* CUDA streams, and copies on them. */
#include "core/numbers.h"
#include "device/cuda/backend.h"

#include <stdlib.h>
#include <string.h>

talus_status tl_cuda_open_stream(tl_device *device, tl_stream **stream) {
    tl_cuda *cuda = (tl_cuda *)device;
    *stream = NULL;
    tl_stream *opened = calloc(1, sizeof *opened);
    if (!opened)
        return tl_out_of_memory();
    opened->cuda = cuda;
    talus_status status = tl_cuda_enter(cuda);
    if (status == TALUS_OK)
        status = tl_cuda_leave(cuda, cuda->api.cuStreamCreate(&opened->handle, TL_CU_STREAM_NON_BLOCKING),
                               "making a stream");
    if (status == TALUS_OK)
        *stream = opened;
    else
        free(opened);
    return status;
}

void tl_cuda_close_stream(tl_stream *stream) {
    if (stream && tl_cuda_enter_quietly(stream->cuda)) {
        const tl_cu_api *api = &stream->cuda->api;
        (void)api->cuStreamSynchronize(stream->handle);
        for (int i = 0; i < TL_STAGE_COUNT; i++)
            if (stream->stages[i].bytes) {
                (void)api->cuEventDestroy_v2(stream->stages[i].emptied);
                (void)api->cuMemFreeHost(stream->stages[i].bytes);
            }
        if (stream->handed)
            (void)api->cuEventDestroy_v2(stream->handed);
        if (!stream->is_borrowed)
            (void)api->cuStreamDestroy_v2(stream->handle);
        tl_cuda_leave_quietly(stream->cuda);
    }
    free(stream);
}

talus_status tl_cuda_wait(tl_stream *stream) {
    TL_TRY(tl_cuda_enter(stream->cuda));
    return tl_cuda_leave(stream->cuda, stream->cuda->api.cuStreamSynchronize(stream->handle), "running kernels");
}

/* False where the system allows no more page-locked memory. */
static bool make_stage(const tl_cu_api *api, struct tl_stage *stage) {
    void *bytes;
    if (api->cuMemHostAlloc(&bytes, TL_STAGE_BYTES, 0) != 0)
        return false;
    if (api->cuEventCreate(&stage->emptied, TL_CU_EVENT_DISABLE_TIMING) != 0) {
        (void)api->cuMemFreeHost(bytes);
        return false;
    }
    stage->bytes = bytes;
    return true;
}

/* The host fills one stage while the card empties the last, and waits for the stream only when all are full. Copying
 * straight from the caller's memory would need a wait each time, as the driver may read it later. */
static tl_cu_result upload_staged(tl_stream *stream, tl_cu_address to, const char *host, size_t bytes) {
    const tl_cu_api *api = &stream->cuda->api;
    tl_cu_result result = 0;
    for (size_t done = 0; done < bytes && result == 0; done += TL_STAGE_BYTES) {
        struct tl_stage *stage = &stream->stages[stream->next_stage];
        if (!stage->bytes && !make_stage(api, stage)) {
            result = api->cuMemcpyHtoDAsync_v2(to + done, host + done, bytes - done, stream->handle);
            return result ? result : api->cuStreamSynchronize(stream->handle);
        }
        stream->next_stage = (stream->next_stage + 1) % TL_STAGE_COUNT;
        size_t part = (size_t)tl_min((int64_t)(bytes - done), TL_STAGE_BYTES);
        result = api->cuEventSynchronize(stage->emptied); /* at once, if it was never recorded */
        if (result != 0)
            return result;
        memcpy(stage->bytes, host + done, part);
        result = api->cuMemcpyHtoDAsync_v2(to + done, stage->bytes, part, stream->handle);
        result = result ? result : api->cuEventRecord(stage->emptied, stream->handle);
    }
    return result;
}

talus_status tl_cuda_upload(tl_stream *stream, tl_buffer to, size_t offset, const void *host, size_t bytes) {
    TL_TRY(tl_cuda_enter(stream->cuda));
    return tl_cuda_leave(stream->cuda, upload_staged(stream, tl_cuda_address(to, offset), host, bytes),
                         "copying to the card");
}

static tl_cu_result follow(tl_stream *later, const tl_stream *earlier) {
    const tl_cu_api *api = &later->cuda->api;
    tl_cu_result result = later->handed ? 0 : api->cuEventCreate(&later->handed, TL_CU_EVENT_DISABLE_TIMING);
    result = result ? result : api->cuEventRecord(later->handed, earlier->handle);
    return result ? result : api->cuStreamWaitEvent(later->handle, later->handed, 0);
}

talus_status tl_cuda_follow(tl_stream *later, tl_stream *earlier) {
    TL_TRY(tl_cuda_enter(later->cuda));
    return tl_cuda_leave(later->cuda, follow(later, earlier), "ordering two streams");
}

talus_status tl_cuda_hand_over(tl_stream *stream, tl_buffer to, tl_stream *side, tl_buffer from, size_t bytes) {
    const tl_cu_api *api = &stream->cuda->api;
    TL_TRY(tl_cuda_enter(stream->cuda));
    tl_cu_result result = follow(stream, side);
    result = result
                 ? result
                 : api->cuMemcpyDtoDAsync_v2(tl_cuda_address(to, 0), tl_cuda_address(from, 0), bytes, stream->handle);
    return tl_cuda_leave(stream->cuda, result ? result : follow(side, stream), "copying on the card");
}

talus_status tl_cuda_download(tl_stream *stream, void *host, tl_buffer from, size_t offset, size_t bytes) {
    const tl_cu_api *api = &stream->cuda->api;
    TL_TRY(tl_cuda_enter(stream->cuda));
    tl_cu_result result =
        bytes ? api->cuMemcpyDtoHAsync_v2(host, tl_cuda_address(from, offset), bytes, stream->handle) : 0;
    return tl_cuda_leave(stream->cuda, result ? result : api->cuStreamSynchronize(stream->handle), "fetching results");
}

talus_status tl_cuda_zero(tl_stream *stream, tl_buffer buffer) {
    const tl_cu_api *api = &stream->cuda->api;
    TL_TRY(tl_cuda_enter(stream->cuda));
    tl_cu_result result =
        buffer.bytes ? api->cuMemsetD8Async(tl_cuda_address(buffer, 0), 0, buffer.bytes, stream->handle) : 0;
    return tl_cuda_leave(stream->cuda, result, "clearing memory");
}
