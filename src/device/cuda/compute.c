/* CUDA's side of device/compute.h. Modules, entries and events are the driver's own handles. */
#include "device/cuda/backend.h"

#include <stdlib.h>

static talus_status open_stream(tl_device *device, void *handle, tl_stream **stream) {
    if (!handle)
        return tl_cuda_open_stream(device, stream);
    *stream = malloc(sizeof **stream);
    if (!*stream)
        return tl_out_of_memory();
    **stream = (tl_stream){.cuda = (tl_cuda *)device, .handle = handle, .is_borrowed = true};
    return TALUS_OK;
}

static void *cuda_stream(tl_stream *stream) {
    return stream->handle;
}

static talus_status zero(tl_stream *stream, tl_buffer buffer, size_t offset, size_t bytes) {
    return tl_cuda_zero(stream, (tl_buffer){(char *)buffer.handle + offset, bytes});
}

static talus_status copy(tl_stream *stream, tl_buffer to, size_t to_offset, tl_buffer from, size_t from_offset,
                         size_t bytes) {
    const tl_cuda *cuda = stream->cuda;
    TL_TRY(tl_cuda_enter(cuda));
    tl_cu_result result = cuda->api.cuMemcpyDtoDAsync_v2(tl_cuda_address(to, to_offset),
                                                         tl_cuda_address(from, from_offset), bytes, stream->handle);
    return tl_cuda_leave(cuda, result, "copying on the card");
}

static talus_status load(tl_device *device, const tl_text *binary, tl_module **module) {
    const tl_cuda *cuda = (tl_cuda *)device;
    tl_cu_module loaded = NULL;
    TL_TRY(tl_cuda_enter(cuda));
    TL_TRY(tl_cuda_leave(cuda, cuda->api.cuModuleLoadData(&loaded, tl_text_string(binary)), "loading a kernel"));
    *module = (tl_module *)loaded;
    return TALUS_OK;
}

static void unload(tl_device *device, tl_module *module) {
    const tl_cuda *cuda = (tl_cuda *)device;
    if (module && tl_cuda_enter_quietly(cuda)) {
        (void)cuda->api.cuModuleUnload((tl_cu_module)module);
        tl_cuda_leave_quietly(cuda);
    }
}

/* Each entry was compiled for its group's size, so the compiler has seen to it that it fits. */
static talus_status open_entry(tl_device *device, tl_module *module, const char *name, tl_entry **entry,
                               int *most_items) {
    const tl_cuda *cuda = (tl_cuda *)device;
    tl_cu_function found = NULL;
    TL_TRY(tl_cuda_enter(cuda));
    TL_TRY(tl_cuda_leave(cuda, cuda->api.cuModuleGetFunction(&found, (tl_cu_module)module, name), "finding a kernel"));
    *entry = (tl_entry *)found;
    *most_items = device->max_group_size;
    return TALUS_OK;
}

static void release_entry(tl_device *device, tl_entry *entry) {
    (void)device, (void)entry;
}

/* The driver takes a fifth less time over a launch that may start early. */
static tl_cu_result enqueue(const tl_stream *stream, const tl_grid_launch *grid) {
    const tl_cu_api *api = &stream->cuda->api;
    const uint32_t *groups = grid->groups, *size = grid->group_size;
    if (!grid->may_start_early || stream->is_borrowed || !tl_cuda_starts_early(stream->cuda))
        return api->cuLaunchKernel((tl_cu_function)grid->entry, groups[0], groups[1], groups[2], size[0], size[1],
                                   size[2], 0, stream->handle, grid->arguments, NULL);
    tl_cu_launch_attribute attribute = {TL_CU_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    tl_cu_launch_config config = {
        {groups[0], groups[1], groups[2]}, {size[0], size[1], size[2]}, 0, stream->handle, &attribute, 1};
    return api->cuLaunchKernelEx((const struct CUlaunchConfig_st *)&config, (tl_cu_function)grid->entry,
                                 grid->arguments, NULL);
}

static talus_status launch(tl_stream *stream, const tl_grid_launch *grid) {
    TL_TRY(tl_cuda_enter(stream->cuda));
    return tl_cuda_leave(stream->cuda, enqueue(stream, grid), "launching a kernel");
}

static talus_status capture(tl_stream *stream, talus_status (*work)(tl_stream *stream, const void *state),
                            const void *state, tl_recording **recording) {
    const tl_cuda *cuda = stream->cuda;
    TL_TRY(tl_cuda_enter(cuda));
    tl_cu_executable executable = NULL;
    tl_cu_result result = tl_cuda_begin_capture(stream);
    talus_status status = result == 0 ? work(stream, state) : TALUS_OK;
    if (result == 0)
        result = tl_cuda_end_capture(stream, status != TALUS_OK, &executable);
    *recording = result == 0 ? (tl_recording *)executable : NULL;
    talus_status left = tl_cuda_leave(cuda, status == TALUS_OK ? result : 0, "recording kernels");
    return status == TALUS_OK ? left : status;
}

/* On a stream of its own, since the caller's may be the default one, which cannot be captured. */
static talus_status record(tl_stream *stream, talus_status (*work)(tl_stream *stream, const void *state),
                           const void *state, tl_recording **recording) {
    if (!stream->is_borrowed)
        return capture(stream, work, state, recording);
    tl_stream *own;
    TL_TRY(tl_cuda_open_stream(&stream->cuda->gpu.device, &own));
    talus_status status = capture(own, work, state, recording);
    tl_cuda_close_stream(own);
    return status;
}

static talus_status record_event(tl_stream *stream, tl_event **event) {
    const tl_cuda *cuda = stream->cuda;
    TL_TRY(tl_cuda_enter(cuda));
    tl_cu_event made = NULL;
    tl_cu_result result = cuda->api.cuEventCreate(&made, 0);
    if (result == 0 && (result = cuda->api.cuEventRecord(made, stream->handle)) != 0)
        (void)cuda->api.cuEventDestroy_v2(made);
    *event = result == 0 ? (tl_event *)made : NULL;
    return tl_cuda_leave(cuda, result, "recording an event");
}

static talus_status wait_for_event(tl_device *device, tl_event *event) {
    const tl_cuda *cuda = (tl_cuda *)device;
    TL_TRY(tl_cuda_enter(cuda));
    return tl_cuda_leave(cuda, cuda->api.cuEventSynchronize((tl_cu_event)event), "running kernels");
}

static talus_status follow_event(tl_stream *stream, tl_event *event) {
    const tl_cuda *cuda = stream->cuda;
    TL_TRY(tl_cuda_enter(cuda));
    return tl_cuda_leave(cuda, cuda->api.cuStreamWaitEvent(stream->handle, (tl_cu_event)event, 0), "ordering streams");
}

static talus_status seconds_between(tl_device *device, tl_event *start, tl_event *end, double *seconds) {
    const tl_cuda *cuda = (tl_cuda *)device;
    if (!cuda->api.cuEventElapsedTime)
        return tl_fail(TALUS_NO_DEVICE, "%s: the driver cannot time kernels; reinstall it", device->name);
    TL_TRY(tl_cuda_enter(cuda));
    float milliseconds = 0;
    tl_cu_result result = cuda->api.cuEventElapsedTime(&milliseconds, (tl_cu_event)start, (tl_cu_event)end);
    *seconds = milliseconds / 1e3;
    return tl_cuda_leave(cuda, result, "timing kernels");
}

static void release_event(tl_device *device, tl_event *event) {
    const tl_cuda *cuda = (tl_cuda *)device;
    if (event && tl_cuda_enter_quietly(cuda)) {
        (void)cuda->api.cuEventDestroy_v2((tl_cu_event)event);
        tl_cuda_leave_quietly(cuda);
    }
}

const tl_compute_calls tl_cuda_compute_calls = {
    .open_stream = open_stream,
    .cuda_stream = cuda_stream,
    .zero = zero,
    .copy = copy,
    .load = load,
    .unload = unload,
    .open_entry = open_entry,
    .release_entry = release_entry,
    .launch = launch,
    .record = record,
    .record_event = record_event,
    .wait_for_event = wait_for_event,
    .follow_event = follow_event,
    .seconds_between = seconds_between,
    .release_event = release_event,
};
