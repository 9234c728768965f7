#include "device/cuda/driver.h"

#include "core/numbers.h"
#include "core/os/library.h"

#include <stdio.h>

enum { OLDEST_DRIVER = 11000 };

#define REPORT_IT "please report this as a fault in talus, and use another --device meanwhile"
#define CHECK_THE_KERNEL "if the kernel is yours, run it with TALUS_CHECK=1; otherwise " REPORT_IT
#define CHECK_THE_CARD "check the card with nvidia-smi and dmesg, then run again or resume from the last checkpoint"

static const struct {
    tl_cu_result first, last;
    talus_status status;
    const char *cause, *remedy;
} explanations[] = {
    {2, 2, TALUS_OUT_OF_MEMORY, "the GPU is out of memory",
     "use a smaller batch or model, or close other programs that nvidia-smi lists"},
    {3, 3, TALUS_DEVICE_FAILED, "the driver could not be initialised",
     "if this process was forked from one that had used CUDA, start it afresh instead; otherwise check nvidia-smi"},
    {34, 34, TALUS_NO_DEVICE, "libcuda is the toolkit's stub, not a driver",
     "take the stubs folder off LD_LIBRARY_PATH, and install NVIDIA's driver"},
    {35, 36, TALUS_NO_DEVICE, "the driver is too old", "update NVIDIA's driver"},
    {46, 46, TALUS_DEVICE_FAILED, "the GPU is busy or barred by its compute mode",
     "wait for the program that holds it, or choose another with --device cuda:N"},
    {100, 100, TALUS_NO_DEVICE, "the driver sees no GPU",
     "check nvidia-smi and CUDA_VISIBLE_DEVICES, and start a container with --gpus all"},
    {101, 101, TALUS_NO_DEVICE, "a GPU number is invalid", "check CUDA_VISIBLE_DEVICES for wrong or repeated numbers"},
    {102, 102, TALUS_DEVICE_FAILED, "this virtual GPU has no licence", "check the licence with nvidia-smi -q"},
    {200, 200, TALUS_NO_DEVICE, "the driver cannot read NVRTC's code", "update the driver, or install an older NVRTC"},
    {209, 209, TALUS_NO_DEVICE, "NVRTC's code does not fit this GPU", "install an NVRTC that supports the card"},
    {214, 214, TALUS_DEVICE_FAILED, "the GPU was lost to an uncorrectable memory (ECC) error", CHECK_THE_CARD},
    {218, 218, TALUS_NO_DEVICE, "the driver could not compile NVRTC's PTX", "install an NVRTC that supports the card"},
    {220, 220, TALUS_DEVICE_FAILED, "the GPU was lost to an NVLink error", CHECK_THE_CARD},
    {221, 221, TALUS_NO_DEVICE, "the driver's PTX compiler (libnvidia-ptxjitcompiler) is missing",
     "reinstall the driver, or install an NVRTC that supports the card"},
    {222, 222, TALUS_NO_DEVICE, "the driver refuses PTX from an NVRTC newer than itself",
     "update the driver, or install an NVRTC that supports the card"},
    {223, 223, TALUS_NO_DEVICE, "compiling PTX is turned off",
     "unset CUDA_DISABLE_PTX_JIT, or install an NVRTC that supports the card"},
    {304, 304, TALUS_DEVICE_FAILED, "the system refused one of the driver's calls",
     "check the permissions of /dev/nvidia*, and the limits of the sandbox"},
    {700, 700, TALUS_DEVICE_FAILED, "the GPU was lost when a kernel used a bad address", CHECK_THE_KERNEL},
    {701, 701, TALUS_INTERNAL, "a kernel needs more registers or shared memory than the GPU has", REPORT_IT},
    {702, 702, TALUS_DEVICE_FAILED, "the GPU was lost when the display's watchdog stopped a long kernel",
     "use a smaller batch, or a GPU that drives no display"},
    {709, 709, TALUS_DEVICE_FAILED, "the GPU was reset by other code in this process", "start the program again"},
    {710, 710, TALUS_DEVICE_FAILED, "the GPU was lost when a kernel's assertion failed", REPORT_IT},
    {714, 718, TALUS_DEVICE_FAILED, "the GPU was lost when a kernel faulted", CHECK_THE_KERNEL},
    {719, 719, TALUS_DEVICE_FAILED, "the GPU was lost while it ran a kernel", CHECK_THE_CARD},
    {802, 802, TALUS_DEVICE_FAILED, "the system is not ready", "on an NVSwitch machine, start nvidia-fabricmanager"},
    {803, 803, TALUS_DEVICE_FAILED, "libcuda and the kernel's NVIDIA module are of different versions",
     "reboot after a driver update, or reinstall the driver"},
    {804, 804, TALUS_NO_DEVICE, "this GPU does not support the forward-compatibility libcuda",
     "remove the cuda-compat package or take its folder off LD_LIBRARY_PATH, or update the driver"},
    {805, 810, TALUS_DEVICE_FAILED, "the MPS server is unreachable or full", "check nvidia-cuda-mps-control"},
    {999, 999, TALUS_DEVICE_FAILED, "the GPU was lost, or its driver is in a bad state",
     "after a suspend, reload the nvidia_uvm module or reboot; otherwise " CHECK_THE_CARD},
};

talus_status tl_cu_check(const tl_cu_api *api, tl_cu_result result, const char *action) {
    if (result == 0)
        return TALUS_OK;
    for (int i = 0; i < TL_LENGTH(explanations); i++)
        if (result >= explanations[i].first && result <= explanations[i].last)
            return tl_fail(explanations[i].status, "%s (CUDA error %u while %s); %s", explanations[i].cause, result,
                           action, explanations[i].remedy);
    const char *words = NULL;
    if (!api->cuGetErrorString || api->cuGetErrorString(result, &words) != 0 || !words)
        words = "the driver failed";
    return tl_fail(TALUS_DEVICE_FAILED, "%s (CUDA error %u while %s); check the card with `talus doctor --check`",
                   words, result, action);
}

tl_label tl_cuda_version_label(int version) {
    tl_label label;
    (void)snprintf(label.text, sizeof label.text, "%d.%d", version / 1000, version % 1000 / 10);
    return label;
}

/* Gives the name of a required function that is missing, or NULL. */
static const char *bind_functions(void *library, tl_cu_api *api) {
#define ROW(name, ...) {#name, &api->name},
    const struct {
        const char *name;
        void *slot;
    } required[] = {TL_CU_FUNCTIONS(ROW)},
      optional[] = {TL_CU_NEWER_FUNCTIONS(ROW) ROW(cuGraphInstantiate_v2, ) ROW(cuEventElapsedTime, )
                        ROW(cuTensorMapEncodeTiled, ) ROW(cuTensorMapEncodeIm2col, )};
#undef ROW
    const char *missing = NULL;
    for (int i = 0; i < TL_LENGTH(required); i++)
        if (!tl_library_bind(library, required[i].name, required[i].slot) && !missing)
            missing = required[i].name;
    for (int i = 0; i < TL_LENGTH(optional); i++)
        (void)tl_library_bind(library, optional[i].name, optional[i].slot);
    return missing || api->cuGraphInstantiateWithFlags || api->cuGraphInstantiate_v2 ? missing : "cuGraphInstantiate";
}

talus_status tl_cu_load(const char *path, tl_cu_api *api) {
    void *library;
    *api = (tl_cu_api){0};
    if (tl_library_open(path, &library) != TALUS_OK)
        return tl_fail(TALUS_NO_DEVICE, "%s; reinstall NVIDIA's driver", talus_error());
    /* The driver's own complaint, and then its age, say more than the name of a missing function. */
    const char *missing = bind_functions(library, api);
    if (api->cuInit)
        TL_TRY(tl_cu_check(api, api->cuInit(0), "starting the driver"));
    if (api->cuDriverGetVersion) {
        TL_TRY(tl_cu_check(api, api->cuDriverGetVersion(&api->version), "starting the driver"));
        if (api->version < OLDEST_DRIVER)
            return tl_fail(TALUS_NO_DEVICE,
                           "the driver is too old: it runs CUDA %s, and talus needs 11.0; install NVIDIA's driver 450 "
                           "or later, if the card has one",
                           tl_cuda_version_label(api->version).text);
    }
    if (missing)
        return tl_fail(TALUS_NO_DEVICE, "%s lacks %s; reinstall NVIDIA's driver", path, missing);
    return TALUS_OK;
}

talus_status tl_cu_count(const tl_cu_api *api, int *count) {
    tl_cu_result result = api->cuDeviceGetCount(count);
    return tl_cu_check(api, result == 0 && *count <= 0 ? TL_CU_ERROR_NO_DEVICE : result, "listing devices");
}

talus_status tl_cu_describe(const tl_cu_api *api, int index, tl_description *card, int *handle) {
    tl_device *device = &card->device;
    *device = (tl_device){.kind = TL_CUDA, .alignment = 256, .has_f64 = true};
    int major = 0, minor = 0, opt_in = 0;
    const struct {
        unsigned id;
        int *value;
    } attributes[] = {
        {TL_CU_COMPUTE_CAPABILITY_MAJOR, &major},
        {TL_CU_COMPUTE_CAPABILITY_MINOR, &minor},
        {TL_CU_MULTIPROCESSOR_COUNT, &device->processors},
        {TL_CU_MAX_THREADS_PER_BLOCK, &device->max_group_size},
        {TL_CU_MAX_SHARED_MEMORY_PER_BLOCK, &device->shared_bytes},
        {TL_CU_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &opt_in},
    };
    tl_cu_result result = api->cuDeviceGet(handle, index);
    result = result ? result : api->cuDeviceGetName(device->model, sizeof device->model - 1, *handle);
    result = result ? result : api->cuDeviceTotalMem_v2(&device->memory_bytes, *handle);
    for (int i = 0; i < TL_LENGTH(attributes) && result == 0; i++)
        result = api->cuDeviceGetAttribute(attributes[i].value, attributes[i].id, *handle);
    device->shared_bytes = (int)tl_max(device->shared_bytes, opt_in);
    card->index = index;
    card->capability = 10 * major + minor;
    card->cuda_version = api->version;
    TL_SET_TEXT(card->driver_version, tl_cuda_version_label(api->version).text);
    return tl_cu_check(api, result, "describing the card");
}
