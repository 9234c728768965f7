/* OpenCL's side of device/compute.h. Modules and events are the driver's own handles. */
#include "device/opencl/backend.h"

#include <stdlib.h>

struct tl_entry {
    tl_cl_handle kernel;
    tl_mutex lock; /* a kernel holds its arguments, so setting them and enqueueing it are one step */
};

static talus_status open_stream(tl_device *device, void *handle, tl_stream **stream) {
    (void)handle;
    return tl_opencl_open_queue(device, TL_CL_QUEUE_PROFILING_ENABLE, stream);
}

static talus_status copy(tl_stream *stream, tl_buffer to, size_t to_offset, tl_buffer from, size_t from_offset,
                         size_t bytes) {
    TL_TRY(tl_opencl_reachable(stream->opencl));
    int32_t result = stream->opencl->api.clEnqueueCopyBuffer(stream->queue, from.handle, to.handle, from_offset,
                                                             to_offset, bytes, 0, NULL, NULL);
    return tl_opencl_check(stream->opencl, result, "copying on the device");
}

static void unload(tl_device *device, tl_module *module) {
    const tl_opencl *opencl = (tl_opencl *)device;
    if (module && !opencl->gpu.inherited)
        (void)opencl->api.clReleaseProgram(module);
}

static talus_status load(tl_device *device, const tl_text *binary, tl_module **module) {
    const tl_opencl *opencl = (tl_opencl *)device;
    TL_TRY(tl_opencl_reachable(opencl));
    tl_cl_handle program = NULL;
    talus_status status = tl_opencl_load_program(opencl, binary, &program);
    if (status == TALUS_OK)
        *module = program;
    else
        unload(device, program);
    return status;
}

static void release_entry(tl_device *device, tl_entry *entry) {
    const tl_opencl *opencl = (tl_opencl *)device;
    if (entry && entry->kernel && !opencl->gpu.inherited)
        (void)opencl->api.clReleaseKernel(entry->kernel);
    free(entry);
}

static talus_status open_entry(tl_device *device, tl_module *module, const char *name, tl_entry **entry,
                               int *most_items) {
    const tl_opencl *opencl = (tl_opencl *)device;
    tl_entry *opened = malloc(sizeof *opened);
    if (!opened)
        return tl_out_of_memory();
    int32_t result = 0;
    size_t most = 0;
    *opened = (tl_entry){opencl->api.clCreateKernel(module, name, &result), TL_MUTEX_INIT};
    if (result == 0)
        result = opencl->api.clGetKernelWorkGroupInfo(opened->kernel, opencl->device.handle,
                                                      TL_CL_KERNEL_WORK_GROUP_SIZE, sizeof most, &most, NULL);
    *most_items = most < (size_t)device->max_group_size ? (int)most : device->max_group_size;
    if (result == 0)
        *entry = opened;
    else
        release_entry(device, opened);
    return tl_opencl_check(opencl, result, "preparing a kernel");
}

static talus_status launch(tl_stream *stream, const tl_grid_launch *grid) {
    TL_TRY(tl_opencl_reachable(stream->opencl));
    size_t items[3], group[3];
    for (int axis = 0; axis < 3; axis++) {
        group[axis] = grid->group_size[axis];
        items[axis] = group[axis] * grid->groups[axis];
    }
    tl_entry *entry = grid->entry;
    int32_t result = 0;
    tl_mutex_lock(&entry->lock);
    for (int i = 0; i < grid->argument_count && result == 0; i++)
        result = stream->opencl->api.clSetKernelArg(entry->kernel, (uint32_t)i, grid->sizes[i], grid->arguments[i]);
    if (result == 0)
        result = tl_opencl_enqueue(stream, entry->kernel, 3, items, group);
    tl_mutex_unlock(&entry->lock);
    return tl_opencl_check(stream->opencl, result, "running kernels");
}

/* Another queue may wait for an event only once it has been sent. */
static talus_status record_event(tl_stream *stream, tl_event **event) {
    const tl_cl_api *api = &stream->opencl->api;
    TL_TRY(tl_opencl_reachable(stream->opencl));
    tl_cl_handle made = NULL;
    int32_t result = api->clEnqueueMarkerWithWaitList(stream->queue, 0, NULL, &made);
    if (result == 0 && (result = api->clFlush(stream->queue)) != 0)
        (void)api->clReleaseEvent(made);
    *event = result == 0 ? made : NULL;
    return tl_opencl_check(stream->opencl, result, "recording an event");
}

static talus_status wait_for_event(tl_device *device, tl_event *event) {
    const tl_opencl *opencl = (tl_opencl *)device;
    TL_TRY(tl_opencl_reachable(opencl));
    return tl_opencl_check(opencl, opencl->api.clWaitForEvents(1, (tl_cl_handle[]){event}), "running kernels");
}

static talus_status follow_event(tl_stream *stream, tl_event *event) {
    TL_TRY(tl_opencl_reachable(stream->opencl));
    int32_t result = stream->opencl->api.clEnqueueMarkerWithWaitList(stream->queue, 1, (tl_cl_handle[]){event}, NULL);
    return tl_opencl_check(stream->opencl, result, "ordering queues");
}

static talus_status seconds_between(tl_device *device, tl_event *start, tl_event *end, double *seconds) {
    const tl_opencl *opencl = (tl_opencl *)device;
    tl_cl_handle events[] = {start, end};
    int64_t nanoseconds[2] = {0};
    int32_t result = 0;
    for (int i = 0; i < 2 && result == 0; i++)
        result = opencl->api.clGetEventProfilingInfo(events[i], TL_CL_PROFILING_COMMAND_END, sizeof *nanoseconds,
                                                     &nanoseconds[i], NULL);
    *seconds = 1e-9 * (double)(nanoseconds[1] - nanoseconds[0]);
    return tl_opencl_check(opencl, result, "timing kernels");
}

static void release_event(tl_device *device, tl_event *event) {
    const tl_opencl *opencl = (tl_opencl *)device;
    if (event && !opencl->gpu.inherited)
        (void)opencl->api.clReleaseEvent(event);
}

const tl_compute_calls tl_opencl_compute_calls = {
    .open_stream = open_stream,
    .zero = tl_opencl_zero_part,
    .copy = copy,
    .load = load,
    .unload = unload,
    .open_entry = open_entry,
    .release_entry = release_entry,
    .launch = launch,
    .record_event = record_event,
    .wait_for_event = wait_for_event,
    .follow_event = follow_event,
    .seconds_between = seconds_between,
    .release_event = release_event,
};
