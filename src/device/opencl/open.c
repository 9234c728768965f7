#include "device/opencl/open.h"

#include "device/opencl/backend.h"

#include <stdlib.h>
#include <string.h>

talus_status tl_opencl_reachable(const tl_opencl *opencl) {
    return opencl->gpu.inherited ? tl_device_inherited(opencl->gpu.device.name) : TALUS_OK;
}

talus_status tl_opencl_check(const tl_opencl *opencl, int32_t result, const char *action) {
    talus_status status = tl_cl_check(result, action);
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", opencl->gpu.device.name);
}

static size_t available_bytes(tl_device *device) {
    size_t allocated = atomic_load(&((tl_opencl *)device)->allocated);
    return allocated < device->memory_bytes ? device->memory_bytes - allocated : 0;
}

/* Most drivers take the memory only at first use, so what cannot fit is refused here, where the size is known. */
static talus_status allocate(tl_device *device, size_t bytes, tl_buffer *buffer) {
    tl_opencl *opencl = (tl_opencl *)device;
    *buffer = (tl_buffer){0};
    TL_TRY(tl_opencl_reachable(opencl));
    if (bytes > available_bytes(device))
        return tl_device_out_of_memory(device, bytes);
    int32_t result = 0;
    tl_cl_handle handle =
        opencl->api.clCreateBuffer(opencl->context, TL_CL_MEM_READ_WRITE, bytes ? bytes : 1, NULL, &result);
    if (result == TL_CL_INVALID_BUFFER_SIZE)
        return tl_fail(TALUS_OUT_OF_MEMORY,
                       "%s: out of memory: %s is needed in one piece, and the driver allows %s; use a smaller batch or "
                       "model",
                       device->name, tl_bytes_label((double)bytes).text,
                       tl_bytes_label((double)tl_cl_largest_buffer(&opencl->api, opencl->device)).text);
    talus_status status = tl_opencl_check(opencl, result, "allocating memory");
    if (status != TALUS_OK)
        return status == TALUS_OUT_OF_MEMORY ? tl_device_out_of_memory(device, bytes) : status;
    atomic_fetch_add(&opencl->allocated, bytes);
    *buffer = (tl_buffer){handle, bytes};
    return TALUS_OK;
}

static void release(tl_device *device, tl_buffer buffer) {
    tl_opencl *opencl = (tl_opencl *)device;
    if (!buffer.handle || opencl->gpu.inherited)
        return;
    (void)opencl->api.clReleaseMemObject(buffer.handle);
    atomic_fetch_sub(&opencl->allocated, buffer.bytes);
}

static const tl_backend backend = {
    .allocate = allocate,
    .release = release,
    .available_bytes = available_bytes,
    .open_stream = tl_opencl_open_stream,
    .close_stream = tl_opencl_close_stream,
    .wait = tl_opencl_wait,
    .upload = tl_opencl_upload,
    .download = tl_opencl_download,
    .zero = tl_opencl_zero,
    .hand_over = tl_opencl_hand_over,
    .compile = tl_opencl_compile,
    .load = tl_opencl_load,
    .unload = tl_opencl_unload,
    .launch = tl_opencl_launch,
    .compute = &tl_opencl_compute_calls,
};

static talus_status find_device(const tl_description *wanted, tl_opencl *opencl) {
    tl_cl_device devices[TL_MOST_DEVICES];
    int count;
    TL_TRY(tl_cl_list(&opencl->api, devices, &count));
    for (int i = 0; i < count; i++) {
        tl_description found;
        tl_cl_describe(&opencl->api, devices, i, &found);
        if (found.index == wanted->index && strcmp(found.device.compiler, wanted->device.compiler) == 0) {
            opencl->device = devices[i];
            opencl->gpu.device = found.device;
            return TALUS_OK;
        }
    }
    return tl_fail(
        TALUS_NO_DEVICE,
        "it was tested as \"%s\", but is not among the %d that %s now lists; run `talus doctor` to test again",
        wanted->device.compiler, count, wanted->driver);
}

static talus_status connect_to(const tl_description *description, tl_opencl *opencl) {
    TL_TRY(tl_cl_load(description->driver, &opencl->api));
    TL_TRY(find_device(description, opencl));
    opencl->gpu.device.backend = &backend;
    TL_SET_TEXT(opencl->gpu.device.name, description->device.name);
    opencl->options = tl_cl_options(&opencl->api, opencl->device);
    const intptr_t properties[] = {TL_CL_CONTEXT_PLATFORM, (intptr_t)opencl->device.platform, 0};
    int32_t result = 0;
    opencl->context = opencl->api.clCreateContext(properties, 1, &opencl->device.handle, NULL, NULL, &result);
    return tl_cl_check(result, "opening the device");
}

talus_status tl_opencl_open(const tl_description *description, tl_gpu **gpu) {
    tl_opencl *opencl = calloc(1, sizeof *opencl);
    if (!opencl)
        return tl_out_of_memory();
    talus_status status = connect_to(description, opencl);
    if (status == TALUS_OK)
        *gpu = &opencl->gpu;
    else
        free(opencl);
    return status;
}
