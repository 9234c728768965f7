#include "device/cuda/open.h"

#include "device/cuda/backend.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static talus_status check(const tl_cuda *cuda, tl_cu_result result, const char *action) {
    talus_status status = tl_cu_check(&cuda->api, result, action);
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", cuda->gpu.device.name);
}

talus_status tl_cuda_enter(const tl_cuda *cuda) {
    if (!cuda->context)
        return tl_fail(TALUS_NO_DEVICE, "%s is no card; it can only compile", cuda->gpu.device.name);
    if (cuda->gpu.inherited)
        return tl_device_inherited(cuda->gpu.device.name);
    return check(cuda, cuda->api.cuCtxPushCurrent_v2(cuda->context), "selecting the card");
}

bool tl_cuda_enter_quietly(const tl_cuda *cuda) {
    return cuda->context && !cuda->gpu.inherited && cuda->api.cuCtxPushCurrent_v2(cuda->context) == 0;
}

void tl_cuda_leave_quietly(const tl_cuda *cuda) {
    tl_cu_context popped;
    (void)cuda->api.cuCtxPopCurrent_v2(&popped);
}

talus_status tl_cuda_leave(const tl_cuda *cuda, tl_cu_result result, const char *action) {
    tl_cuda_leave_quietly(cuda);
    return check(cuda, result, action);
}

static talus_status allocate(tl_device *device, size_t bytes, tl_buffer *buffer) {
    const tl_cuda *cuda = (tl_cuda *)device;
    *buffer = (tl_buffer){0};
    TL_TRY(tl_cuda_enter(cuda));
    tl_cu_address address = 0;
    tl_cu_result result =
        bytes > device->memory_bytes ? TL_CU_ERROR_OUT_OF_MEMORY : cuda->api.cuMemAlloc_v2(&address, bytes ? bytes : 1);
    if (result == 0)
        *buffer = (tl_buffer){(void *)(uintptr_t)address, bytes}; /* NOLINT(performance-no-int-to-ptr) */
    talus_status status = tl_cuda_leave(cuda, result, "allocating memory");
    return status == TALUS_OUT_OF_MEMORY ? tl_device_out_of_memory(device, bytes) : status;
}

static void release(tl_device *device, tl_buffer buffer) {
    const tl_cuda *cuda = (tl_cuda *)device;
    if (buffer.handle && tl_cuda_enter_quietly(cuda)) {
        (void)cuda->api.cuMemFree_v2(tl_cuda_address(buffer, 0));
        tl_cuda_leave_quietly(cuda);
    }
}

/* If the driver cannot say, all of it: the next allocation then fails with the true cause. */
static size_t available_bytes(tl_device *device) {
    const tl_cuda *cuda = (tl_cuda *)device;
    size_t available, total;
    if (!tl_cuda_enter_quietly(cuda))
        return device->memory_bytes;
    tl_cu_result result = cuda->api.cuMemGetInfo_v2(&available, &total);
    tl_cuda_leave_quietly(cuda);
    return result == 0 ? available : device->memory_bytes;
}

static talus_status compile(tl_device *device, const char *source, tl_text *binary) {
    const tl_cuda *cuda = (tl_cuda *)device;
    return cuda->nvrtc.version ? tl_nvrtc_compile(&cuda->nvrtc, cuda->card.target, source, binary)
                               : tl_fail(TALUS_INTERNAL, "%s was opened with no compiler", device->name);
}

static talus_status map_tensor(tl_device *device, const tl_tensor_box *box, void *map) {
    const tl_cuda *cuda = (tl_cuda *)device;
    const tl_cu_api *api = &cuda->api;
    if (!api->cuTensorMapEncodeTiled || !api->cuTensorMapEncodeIm2col)
        return tl_fail(TALUS_NO_DEVICE, "%s: the driver lacks tensor maps; update it to CUDA 12", device->name);
    TL_TRY(tl_cuda_enter(cuda));
    _Alignas(64) char made[TL_TENSOR_MAP_BYTES] = {0};
    unsigned type = TL_CU_TENSOR_MAP_DATA_TYPE_UINT16, rank = (unsigned)box->rank;
    unsigned swizzle = TL_CU_TENSOR_MAP_SWIZZLE_128B, fetch = TL_CU_TENSOR_MAP_L2_PROMOTION_L2_128B;
    tl_cu_result result =
        box->positions
            ? api->cuTensorMapEncodeIm2col(made, type, rank, box->address, box->extents, box->stride_bytes, box->lower,
                                           box->upper, box->box[0], box->positions, box->steps, 0, swizzle, fetch, 0)
            : api->cuTensorMapEncodeTiled(made, type, rank, box->address, box->extents, box->stride_bytes, box->box,
                                          box->steps, 0, swizzle, fetch, 0);
    memcpy(map, made, sizeof made);
    return tl_cuda_leave(cuda, result, "describing a tensor");
}

static const tl_backend backend = {
    .allocate = allocate,
    .release = release,
    .available_bytes = available_bytes,
    .open_stream = tl_cuda_open_stream,
    .close_stream = tl_cuda_close_stream,
    .wait = tl_cuda_wait,
    .upload = tl_cuda_upload,
    .download = tl_cuda_download,
    .zero = tl_cuda_zero,
    .hand_over = tl_cuda_hand_over,
    .compile = compile,
    .load = tl_cuda_load,
    .unload = tl_cuda_unload,
    .launch = tl_cuda_launch,
    .record = tl_cuda_record,
    .replay = tl_cuda_replay,
    .release_recording = tl_cuda_release_recording,
    .time = tl_cuda_time,
    .map_tensor = map_tensor,
    .compute = &tl_cuda_compute_calls,
};

static talus_status keep(const tl_cuda *opened, tl_gpu **gpu) {
    tl_cuda *cuda = malloc(sizeof *cuda);
    if (!cuda)
        return tl_out_of_memory();
    *cuda = *opened;

    cuda->vendor_lock = (tl_mutex)TL_MUTEX_INIT;
    cuda->gpu.device = cuda->card.device;
    cuda->gpu.device.backend = &backend;
    *gpu = &cuda->gpu;
    return TALUS_OK;
}

talus_status tl_cuda_open(const tl_description *card, tl_gpu **gpu) {
    tl_cuda cuda = {.card = *card};
    tl_description found = {0};
    int handle;
    TL_TRY(tl_cu_load(card->driver, &cuda.api));
    TL_TRY(tl_cu_describe(&cuda.api, card->index, &found, &handle));
    if (found.capability != card->capability || strcmp(found.device.model, card->device.model) != 0)
        return tl_fail(TALUS_NO_DEVICE, "this is not the device that was tested; run `talus doctor` to test it again");
    /* A card can be partitioned anew without a reboot. */
    cuda.card.device.processors = found.device.processors;
    cuda.card.device.memory_bytes = found.device.memory_bytes;
    TL_TRY(tl_cu_check(&cuda.api, cuda.api.cuDevicePrimaryCtxRetain(&cuda.context, handle), "opening the card"));
    return keep(&cuda, gpu);
}

/* The most that one block may use, from the CUDA C++ Programming Guide's table of compute capabilities. */
static int shared_kibibytes(int arch) {
    if (arch < 80)
        return arch < 70 ? 48 : arch < 75 ? 96 : 64;
    return arch == 80 || arch == 87 ? 163 : arch >= 90 && arch < 120 ? 227 : 99;
}

talus_status tl_cuda_open_compiler(const char *nvrtc_path, int arch, tl_gpu **gpu) {
    tl_cuda cuda = {.card = {.capability = arch, .cuda_version = INT_MAX}};
    tl_device *device = &cuda.card.device;
    /* Only the architecture is real: the other sizes are those of a large card. */
    *device = (tl_device){.kind = TL_CUDA,
                          .model = "CUDA compiler",
                          .only_compiles = true,
                          .processors = 132,
                          .memory_bytes = (size_t)80 << 30,
                          .alignment = 256,
                          .max_group_size = 1024,
                          .shared_bytes = shared_kibibytes(arch) << 10,
                          .has_f64 = true};
    (void)snprintf(device->name, sizeof device->name, "sm_%d", arch);
    TL_TRY(tl_nvrtc_load(nvrtc_path, &cuda.nvrtc));
    TL_TRY(tl_nvrtc_choose_target(&cuda.nvrtc, &cuda.card));
    if (device->cuda_arch != arch)
        return tl_fail(TALUS_NO_DEVICE, "%s does not compile for sm_%d; install a newer NVRTC", nvrtc_path, arch);
    return keep(&cuda, gpu);
}
