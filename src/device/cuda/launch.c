/* CUDA kernels: loaded, launched, and recorded as graphs. */
#include "device/cuda/backend.h"

#include <stdlib.h>

enum {
    MOST_BUFFERS = 512,         /* a kernel has 4 KiB of arguments */
    EARLY_START_DRIVER = 12030, /* the first whose graphs have programmatic edges */
    LIBRARY_FAILED = 801,       /* the driver's "not supported" */
};

struct tl_function {
    tl_cu_module module;
    tl_cu_function handle;
};

talus_status tl_cuda_load(tl_device *device, const tl_text *binary, const char *entry, int shared_bytes,
                          tl_function **function) {
    const tl_cuda *cuda = (tl_cuda *)device;
    const tl_cu_api *api = &cuda->api;
    *function = NULL;
    TL_TRY(tl_cuda_enter(cuda));
    tl_function loaded = {0};
    tl_cu_result result = api->cuModuleLoadData(&loaded.module, tl_text_string(binary));
    if (result != 0)
        return tl_cuda_leave(cuda, result, "loading a kernel");
    result = api->cuModuleGetFunction(&loaded.handle, loaded.module, entry);
    /* Needed once static and dynamic shared memory together pass 48 KiB, and harmless below that. */
    if (result == 0 && shared_bytes > 0)
        result = api->cuFuncSetAttribute(loaded.handle, TL_CU_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_bytes);
    /* Kernels that divide a multiprocessor's memory alike can share it, so one may start while another ends. */
    if (result == 0)
        result = api->cuFuncSetAttribute(loaded.handle, TL_CU_PREFERRED_SHARED_MEMORY_CARVEOUT, 100);
    *function = result == 0 ? malloc(sizeof loaded) : NULL;
    if (*function)
        **function = loaded;
    else
        (void)api->cuModuleUnload(loaded.module);
    talus_status status = tl_cuda_leave(cuda, result, "preparing a kernel");
    if (status != TALUS_OK)
        return tl_fail_at(status, "kernel %s", entry);
    return *function ? TALUS_OK : tl_out_of_memory();
}

void tl_cuda_unload(tl_device *device, tl_function *function) {
    const tl_cuda *cuda = (tl_cuda *)device;
    if (function && tl_cuda_enter_quietly(cuda)) {
        (void)cuda->api.cuModuleUnload(function->module);
        tl_cuda_leave_quietly(cuda);
    }
    free(function);
}

static talus_status check_limits(const tl_cuda *cuda, const tl_launch *launch) {
    if (launch->groups > INT32_MAX || launch->buffer_count > MOST_BUFFERS)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: a kernel of %lld groups and %d arguments is over CUDA's limits of %d and %d; use a smaller "
                       "batch or model",
                       cuda->gpu.device.name, (long long)launch->groups, launch->buffer_count, INT32_MAX, MOST_BUFFERS);
    return TALUS_OK;
}

/* What counts is the architecture compiled for: below sm_90 a kernel has no instruction with which to wait. */
bool tl_cuda_starts_early(const tl_cuda *cuda) {
    return cuda->gpu.device.cuda_arch >= 90 && cuda->api.version >= EARLY_START_DRIVER && cuda->api.cuLaunchKernelEx;
}

static tl_cu_result enqueue(tl_stream *stream, const tl_launch *launch, bool early) {
    const tl_cu_api *api = &stream->cuda->api;
    if (launch->call.run)
        return launch->call.run(launch->call.state, stream, launch->buffers) == TALUS_OK ? 0 : LIBRARY_FAILED;
    if (launch->groups <= 0)
        return 0;
    void *arguments[MOST_BUFFERS];
    for (int i = 0; i < launch->buffer_count; i++)
        arguments[i] = (void *)&launch->buffers[i].handle;
    unsigned groups = (unsigned)launch->groups, size = (unsigned)launch->group_size;
    unsigned shared = (unsigned)launch->shared_bytes;
    if (!early)
        return api->cuLaunchKernel(launch->function->handle, groups, 1, 1, size, 1, 1, shared, stream->handle,
                                   arguments, NULL);
    tl_cu_launch_attribute attribute = {TL_CU_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    tl_cu_launch_config config = {{groups, 1, 1}, {size, 1, 1}, shared, stream->handle, &attribute, 1};
    return api->cuLaunchKernelEx((const struct CUlaunchConfig_st *)&config, launch->function->handle, arguments, NULL);
}

talus_status tl_cuda_launch(tl_stream *stream, const tl_launch *launch) {
    TL_TRY(check_limits(stream->cuda, launch));
    TL_TRY(tl_cuda_enter(stream->cuda));
    return tl_cuda_leave(stream->cuda, enqueue(stream, launch, false), "launching a kernel");
}

/* Thread-local capture leaves other threads free to allocate and copy meanwhile. */
tl_cu_result tl_cuda_begin_capture(tl_stream *stream) {
    return stream->cuda->api.cuStreamBeginCapture_v2(stream->handle, TL_CU_CAPTURE_MODE_THREAD_LOCAL);
}

tl_cu_result tl_cuda_end_capture(tl_stream *stream, tl_cu_result so_far, tl_cu_executable *executable) {
    const tl_cu_api *api = &stream->cuda->api;
    tl_cu_graph graph = NULL;
    tl_cu_result ended = api->cuStreamEndCapture(stream->handle, &graph), result = so_far ? so_far : ended;
    if (result == 0)
        result = api->cuGraphInstantiateWithFlags ? api->cuGraphInstantiateWithFlags(executable, graph, 0)
                                                  : api->cuGraphInstantiate_v2(executable, graph, NULL, NULL, 0);
    if (graph)
        (void)api->cuGraphDestroy(graph);
    return result;
}

static tl_cu_result capture(tl_stream *stream, const tl_launch *launches, int count, bool early,
                            tl_cu_executable *executable) {
    tl_cu_result result = tl_cuda_begin_capture(stream);
    if (result != 0)
        return result;
    for (int i = 0; i < count && result == 0; i++)
        result =
            enqueue(stream, &launches[i], early && i > 0 && launches[i].may_start_early && !launches[i - 1].call.run);
    return tl_cuda_end_capture(stream, result, executable);
}

talus_status tl_cuda_record(tl_stream *stream, const tl_launch *launches, int count, tl_recording **recording) {
    const tl_cuda *cuda = stream->cuda;
    const tl_cu_api *api = &cuda->api;
    *recording = NULL;
    for (int i = 0; i < count; i++)
        TL_TRY(check_limits(cuda, &launches[i]));
    TL_TRY(tl_cuda_enter(cuda));
    bool early = tl_cuda_starts_early(cuda);
    tl_cu_executable executable = NULL;
    tl_cu_result result = capture(stream, launches, count, early, &executable);
    if (result != 0 && early)
        result = capture(stream, launches, count, false, &executable);
    if (result == 0) {
        if (api->cuGraphUpload) /* if this fails, the first replay uploads the graph or reports why not */
            (void)api->cuGraphUpload(executable, stream->handle);
        *recording = (tl_recording *)executable;
    }
    return tl_cuda_leave(cuda, result, "recording kernels");
}

talus_status tl_cuda_replay(tl_stream *stream, tl_recording *recording) {
    const tl_cuda *cuda = stream->cuda;
    TL_TRY(tl_cuda_enter(cuda));
    return tl_cuda_leave(cuda, cuda->api.cuGraphLaunch((tl_cu_executable)recording, stream->handle), "running kernels");
}

void tl_cuda_release_recording(tl_device *device, tl_recording *recording) {
    const tl_cuda *cuda = (tl_cuda *)device;
    if (recording && tl_cuda_enter_quietly(cuda)) {
        (void)cuda->api.cuGraphExecDestroy((tl_cu_executable)recording);
        tl_cuda_leave_quietly(cuda);
    }
}

static tl_cu_result time_between(tl_stream *stream, const tl_launch *launches, int count, tl_cu_event *events,
                                 double *seconds) {
    const tl_cu_api *api = &stream->cuda->api;
    tl_cu_result result = 0;
    for (int i = 0; i <= count && result == 0; i++)
        result = api->cuEventCreate(&events[i], 0);
    for (int i = 0; i <= count && result == 0; i++)
        if ((result = api->cuEventRecord(events[i], stream->handle)) == 0 && i < count)
            result = enqueue(stream, &launches[i], false);
    result = result ? result : api->cuEventSynchronize(events[count]);
    for (int i = 0; i < count && result == 0; i++) {
        float milliseconds = 0;
        result = api->cuEventElapsedTime(&milliseconds, events[i], events[i + 1]);
        seconds[i] = milliseconds / 1e3;
    }
    return result;
}

talus_status tl_cuda_time(tl_stream *stream, const tl_launch *launches, int count, double *seconds) {
    const tl_cuda *cuda = stream->cuda;
    if (!cuda->api.cuEventElapsedTime)
        return tl_fail(TALUS_NO_DEVICE, "%s: the driver cannot time kernels; reinstall it", cuda->gpu.device.name);
    tl_cu_event *events = calloc((size_t)count + 1, sizeof(tl_cu_event));
    talus_status status = events ? tl_cuda_enter(cuda) : tl_out_of_memory();
    if (status == TALUS_OK) {
        tl_cu_result result = time_between(stream, launches, count, events, seconds);
        for (int i = 0; i <= count && events[i]; i++)
            (void)cuda->api.cuEventDestroy_v2(events[i]);
        status = tl_cuda_leave(cuda, result, "timing kernels");
    }
    free(events);
    return status;
}
