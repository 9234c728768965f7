/* OpenCL programs: from source to a binary, and from a binary to a kernel. */
#include "device/opencl/backend.h"

#include <stdlib.h>

static talus_status fail_with_log(const tl_opencl *opencl, tl_cl_handle program) {
    const tl_cl_api *api = &opencl->api;
    size_t size = 0;
    (void)api->clGetProgramBuildInfo(program, opencl->device.handle, TL_CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        (void)api->clGetProgramBuildInfo(program, opencl->device.handle, TL_CL_PROGRAM_BUILD_LOG, size, log, NULL);
    tl_set_message("%s: the driver could not compile a kernel:\n%s", opencl->gpu.device.name, log ? log : "");
    free(log);
    return TALUS_INTERNAL;
}

static talus_status build(const tl_opencl *opencl, tl_cl_handle program) {
    int32_t result = opencl->api.clBuildProgram(program, 1, &opencl->device.handle, opencl->options, NULL, NULL);
    if (result == TL_CL_BUILD_PROGRAM_FAILURE)
        return fail_with_log(opencl, program);
    return tl_opencl_check(opencl, result, "building a kernel");
}

static talus_status append_binary(const tl_opencl *opencl, tl_cl_handle program, tl_text *binary) {
    const tl_cl_api *api = &opencl->api;
    size_t size = 0;
    TL_TRY(tl_opencl_check(opencl, api->clGetProgramInfo(program, TL_CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL),
                           "building a kernel"));
    if (size == 0)
        return tl_fail(TALUS_NO_DEVICE, "%s: the driver gives no binary of the programs that it builds; update it",
                       opencl->gpu.device.name);
    char *bytes = malloc(size);
    if (!bytes)
        return tl_out_of_memory();
    int32_t result = api->clGetProgramInfo(program, TL_CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL);
    if (result == 0)
        tl_text_append(binary, bytes, size);
    free(bytes);
    return binary->failed ? tl_out_of_memory() : tl_opencl_check(opencl, result, "building a kernel");
}

talus_status tl_opencl_compile(tl_device *device, const char *source, tl_text *binary) {
    const tl_opencl *opencl = (tl_opencl *)device;
    int32_t result = 0;
    tl_cl_handle program = opencl->api.clCreateProgramWithSource(opencl->context, 1, &source, NULL, &result);
    TL_TRY(tl_opencl_check(opencl, result, "building a kernel"));
    talus_status status = build(opencl, program);
    if (status == TALUS_OK)
        status = append_binary(opencl, program, binary);
    (void)opencl->api.clReleaseProgram(program);
    return status;
}

/* A kernel that needs many registers may be allowed smaller groups than the device's largest. */
static talus_status check_group_size(const tl_opencl *opencl, tl_cl_handle kernel) {
    size_t most = 0;
    int32_t result = opencl->api.clGetKernelWorkGroupInfo(kernel, opencl->device.handle, TL_CL_KERNEL_WORK_GROUP_SIZE,
                                                          sizeof most, &most, NULL);
    if (result == 0 && most < TL_GROUP_SIZE)
        return tl_fail(TALUS_NO_DEVICE, "%s: its groups may hold %zu items, and talus needs %d; use another device",
                       opencl->gpu.device.name, most, TL_GROUP_SIZE);
    return tl_opencl_check(opencl, result, "preparing a kernel");
}

talus_status tl_opencl_load_program(const tl_opencl *opencl, const tl_text *binary, tl_cl_handle *program) {
    const char *bytes = tl_text_string(binary);
    int32_t result = 0;
    *program = opencl->api.clCreateProgramWithBinary(opencl->context, 1, &opencl->device.handle, &binary->length,
                                                     &bytes, NULL, &result);
    TL_TRY(tl_opencl_check(opencl, result, "loading a kernel"));
    return build(opencl, *program);
}

static talus_status make_kernel(const tl_opencl *opencl, const tl_text *binary, const char *entry,
                                tl_function *function) {
    int32_t result = 0;
    TL_TRY(tl_opencl_load_program(opencl, binary, &function->program));
    function->kernel = opencl->api.clCreateKernel(function->program, entry, &result);
    TL_TRY(tl_opencl_check(opencl, result, "preparing a kernel"));
    return check_group_size(opencl, function->kernel);
}

talus_status tl_opencl_load(tl_device *device, const tl_text *binary, const char *entry, int shared_bytes,
                            tl_function **function) {
    const tl_opencl *opencl = (tl_opencl *)device;
    (void)shared_bytes;
    *function = NULL;
    TL_TRY(tl_opencl_reachable(opencl));
    tl_function *loaded = malloc(sizeof *loaded);
    if (!loaded)
        return tl_out_of_memory();
    *loaded = (tl_function){.lock = TL_MUTEX_INIT};
    talus_status status = make_kernel(opencl, binary, entry, loaded);
    if (status != TALUS_OK) {
        tl_opencl_unload(device, loaded);
        return tl_fail_at(status, "kernel %s", entry);
    }
    *function = loaded;
    return TALUS_OK;
}

void tl_opencl_unload(tl_device *device, tl_function *function) {
    const tl_opencl *opencl = (tl_opencl *)device;
    if (function && !opencl->gpu.inherited) {
        if (function->kernel)
            (void)opencl->api.clReleaseKernel(function->kernel);
        if (function->program)
            (void)opencl->api.clReleaseProgram(function->program);
    }
    free(function);
}
