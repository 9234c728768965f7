#include "device/cuda/nvrtc.h"

#include "core/numbers.h"
#include "core/os/library.h"
#include "device/cuda/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LANGUAGE "-std=c++17"
#define DEVICE_BY_DEFAULT "-default-device"
#define REINSTALL "reinstall NVRTC, 11.2 or later"

enum { NVRTC_OUT_OF_MEMORY = 1, NVRTC_BUILTINS_FAILED = 7 };

talus_status tl_nvrtc_load(const char *path, tl_nvrtc *nvrtc) {
    void *library;
    *nvrtc = (tl_nvrtc){0};
    if (tl_library_open(path, &library) != TALUS_OK)
        return tl_fail(TALUS_NO_DEVICE, "%s; " REINSTALL, talus_error());
    int (*get_version)(int *, int *) = NULL, (*count_archs)(int *) = NULL, (*get_archs)(int *) = NULL;
    const struct {
        const char *name;
        void *slot;
    } functions[] = {
        {"nvrtcVersion", &get_version},
        {"nvrtcGetNumSupportedArchs", &count_archs},
        {"nvrtcGetSupportedArchs", &get_archs},
        {"nvrtcGetErrorString", &nvrtc->nvrtcGetErrorString},
        {"nvrtcCreateProgram", &nvrtc->nvrtcCreateProgram},
        {"nvrtcDestroyProgram", &nvrtc->nvrtcDestroyProgram},
        {"nvrtcCompileProgram", &nvrtc->nvrtcCompileProgram},
        {"nvrtcGetProgramLogSize", &nvrtc->log.size},
        {"nvrtcGetProgramLog", &nvrtc->log.get},
        {"nvrtcGetCUBINSize", &nvrtc->cubin.size},
        {"nvrtcGetCUBIN", &nvrtc->cubin.get},
        {"nvrtcGetPTXSize", &nvrtc->ptx.size},
        {"nvrtcGetPTX", &nvrtc->ptx.get},
    };
    for (int i = 0; i < TL_LENGTH(functions); i++)
        if (!tl_library_bind(library, functions[i].name, functions[i].slot))
            return tl_fail(TALUS_NO_DEVICE, "%s lacks %s; " REINSTALL, path, functions[i].name);
    int major, minor;
    if (get_version(&major, &minor) != 0 || count_archs(&nvrtc->arch_count) != 0 || nvrtc->arch_count < 1 ||
        nvrtc->arch_count > TL_LENGTH(nvrtc->archs) || get_archs(nvrtc->archs) != 0)
        return tl_fail(TALUS_NO_DEVICE, "%s does not say what it compiles for; " REINSTALL, path);
    /* NVRTC opens its builtins by bare name, which off the search path works only if they are already loaded. If they
     * are not beside it, it may still find them itself. */
    char builtins[64];
    (void)snprintf(builtins, sizeof builtins, "libnvrtc-builtins.so.%d.%d", major, minor);
    (void)tl_library_open_beside(path, builtins, &library);
    nvrtc->version = 1000 * major + 10 * minor;
    return TALUS_OK;
}

/* Code for these embedded chips runs on no other. */
static bool is_tegra(int arch) {
    return arch == 53 || arch == 62 || arch == 72 || arch == 87 || arch == 88 || arch == 101 || arch == 110;
}

static const char *package_for(int cuda_major) {
    return cuda_major <= 11 ? "`pip install nvidia-cuda-nvrtc-cu11`" : "`pip install nvidia-cuda-nvrtc-cu12`";
}

static talus_status refuse_old_card(const tl_nvrtc *nvrtc, int capability) {
    if (capability < 35)
        return tl_fail(TALUS_NO_DEVICE,
                       "this card (sm_%d) is too old: CUDA 11.2 and later need sm_35; use OpenCL or the CPU",
                       capability);
    int major = capability < 50 ? 11 : 12;
    return tl_fail(TALUS_NO_DEVICE,
                   "this card (sm_%d) is too old for NVRTC %s, which needs sm_%d; install NVRTC %d: %s", capability,
                   tl_cuda_version_label(nvrtc->version).text, nvrtc->archs[0], major, package_for(major));
}

/* TALUS_CUDA_ARCH lets one card run the kernels of older ones. */
static talus_status newest_allowed(const tl_nvrtc *nvrtc, int capability, int *newest) {
    const char *given = getenv("TALUS_CUDA_ARCH");
    char *end = NULL;
    long limit = given && given[0] ? strtol(given, &end, 10) : capability;
    if (end && (*end || limit < nvrtc->archs[0]))
        return tl_fail(TALUS_NO_DEVICE,
                       "TALUS_CUDA_ARCH is \"%.20s\"; with NVRTC %s, use a number from %d up, or unset it", given,
                       tl_cuda_version_label(nvrtc->version).text, nvrtc->archs[0]);
    *newest = (int)tl_min(limit, capability);
    return TALUS_OK;
}

talus_status tl_nvrtc_choose_target(const tl_nvrtc *nvrtc, tl_description *card) {
    int arch = 0, newest = 0, driver_major = card->cuda_version / 1000;
    TL_TRY(newest_allowed(nvrtc, card->capability, &newest));
    for (int i = 0; i < nvrtc->arch_count; i++)
        if (nvrtc->archs[i] <= newest && (nvrtc->archs[i] == card->capability || !is_tegra(nvrtc->archs[i])))
            arch = (int)tl_max(arch, nvrtc->archs[i]);
    if (arch == 0)
        return refuse_old_card(nvrtc, card->capability);
    if (nvrtc->version / 1000 > driver_major)
        return tl_fail(TALUS_NO_DEVICE,
                       "NVRTC %s is too new for the driver, which runs CUDA %s; update the driver, or install NVRTC "
                       "%d: %s",
                       tl_cuda_version_label(nvrtc->version).text, tl_cuda_version_label(card->cuda_version).text,
                       driver_major, package_for(driver_major));
    /* A CUBIN runs on later cards of its major. It is preferred, as an older driver of NVRTC's major accepts it too. */
    bool cubin = arch == card->capability || (arch / 10 == card->capability / 10 && !is_tegra(card->capability));
    bool hopper_only = card->capability == 90 && arch == 90 && nvrtc->version >= 12000;
    (void)snprintf(card->target, sizeof card->target, "%s_%d%s", cubin ? "sm" : "compute", arch % 1000,
                   hopper_only ? "a" : "");
    card->nvrtc_version = nvrtc->version;
    card->device.cuda_arch = arch;
    card->device.has_warpgroups = hopper_only;
    (void)snprintf(card->device.compiler, sizeof card->device.compiler,
                   "NVRTC %s -arch=%s " LANGUAGE " " DEVICE_BY_DEFAULT, tl_cuda_version_label(nvrtc->version).text,
                   card->target);
    return TALUS_OK;
}

bool tl_target_is_ptx(const char *target) {
    return target[0] == 'c';
}

static int append_output(const struct tl_nvrtc_output *output, tl_nvrtc_program program, tl_text *text) {
    size_t size = 0;
    int result = output->size(program, &size);
    if (result != 0)
        return result;
    char *bytes = malloc(size + 1);
    result = bytes ? output->get(program, bytes) : NVRTC_OUT_OF_MEMORY;
    if (result == 0)
        tl_text_append(text, bytes, size);
    free(bytes);
    return text->failed ? NVRTC_OUT_OF_MEMORY : result;
}

static talus_status explain_failure(const tl_nvrtc *nvrtc, const char *target, tl_nvrtc_program program, int result) {
    tl_label version = tl_cuda_version_label(nvrtc->version);
    if (result == NVRTC_OUT_OF_MEMORY)
        return tl_out_of_memory();
    if (result == NVRTC_BUILTINS_FAILED)
        return tl_fail(TALUS_NO_DEVICE,
                       "NVRTC cannot find libnvrtc-builtins.so.%s; put it beside libnvrtc, or " REINSTALL,
                       version.text);
    tl_text log = {0};
    if (program)
        (void)append_output(&nvrtc->log, program, &log);
    tl_set_message("NVRTC %s could not compile a kernel for %s (%s):\n%s", version.text, target,
                   nvrtc->nvrtcGetErrorString(result), tl_text_string(&log));
    tl_text_release(&log);
    return TALUS_INTERNAL;
}

talus_status tl_nvrtc_compile(const tl_nvrtc *nvrtc, const char *target, const char *source, tl_text *binary) {
    char arch[32];
    (void)snprintf(arch, sizeof arch, "-arch=%s", target);
    /* NVRTC 13 has a cache of its own, for which it loads the driver. talus has already looked in its own. */
    const char *options[] = {arch, LANGUAGE, DEVICE_BY_DEFAULT, "--no-cache"};
    tl_nvrtc_program program = NULL;
    int result = nvrtc->nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL);
    if (result == 0)
        result = nvrtc->nvrtcCompileProgram(program, TL_LENGTH(options) - (nvrtc->version < 13000), options);
    if (result == 0)
        result = append_output(tl_target_is_ptx(target) ? &nvrtc->ptx : &nvrtc->cubin, program, binary);
    talus_status status = result == 0 ? TALUS_OK : explain_failure(nvrtc, target, program, result);
    if (program)
        (void)nvrtc->nvrtcDestroyProgram(&program);
    return status;
}
