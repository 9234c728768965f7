/* The helper's tests of NVIDIA's libraries. None needs a card. */

#include "device/cuda/driver.h"
#include "device/cuda/nvrtc.h"
#include "device/helper/helper.h"

#include <stdio.h>

static talus_status need(void *library, const char *name, void *slot) {
    return tl_library_bind(library, name, slot) ? TALUS_OK
                                                : tl_fail(TALUS_NO_DEVICE, "it lacks %s; reinstall it", name);
}

static talus_status need_all(void *library, const char *const *names) {
    void (*unused)(void);
    for (; *names; names++)
        TL_TRY(need(library, *names, &unused));
    return TALUS_OK;
}

/* These libraries give the major number in thousands, and in ten thousands from the version `widened` on. */
static size_t set_version(tl_library_verdict *verdict, size_t version, size_t widened) {
    size_t unit = version < widened ? 1000 : 10000;
    (void)snprintf(verdict->version, sizeof verdict->version, "%zu.%zu.%zu", version / unit, version % unit / 100,
                   version % 100);
    return version / unit;
}

static talus_status refuse_other_cuda(int built_for, const char *other, int in_use) {
    return tl_fail(TALUS_NO_DEVICE, "it was built for CUDA %d, and %s is CUDA %d; install its build for CUDA %d",
                   built_for / 1000, other, in_use / 1000, in_use / 1000);
}

static talus_status suit_driver(const tl_description *card, int built_for) {
    if (card->cuda_version && built_for / 1000 > card->cuda_version / 1000)
        return refuse_other_cuda(built_for, "the driver", card->cuda_version);
    return TALUS_OK;
}

static talus_status vet_nvrtc(tl_helper *helper, tl_library_verdict *verdict) {
    tl_nvrtc nvrtc;
    TL_TRY(tl_nvrtc_load(helper->request.subject.driver, &nvrtc));
    TL_SET_TEXT(verdict->version, tl_cuda_version_label(nvrtc.version).text);
    tl_description card = helper->request.subject;
    if (card.capability == 0)
        card = (tl_description){.capability = nvrtc.archs[0], .cuda_version = nvrtc.version};
    TL_TRY(tl_nvrtc_choose_target(&nvrtc, &card));
    tl_helper_begin(helper, "NVRTC", "building a kernel");
    return tl_nvrtc_compile(&nvrtc, card.target, helper->source, &(tl_text){0});
}

static talus_status vet_cudnn(tl_helper *helper, void *library, tl_library_verdict *verdict) {
    const tl_description *card = &helper->request.subject;
    size_t (*get_version)(void), (*get_cuda_version)(void);
    void (*only_since_9)(void);
    TL_TRY(need(library, "cudnnGetVersion", &get_version));
    if (tl_library_bind(library, "cudnnGraphVersionCheck", &only_since_9)) {
        tl_helper_begin(helper, "it", "loading its parts");
        TL_TRY(tl_open_cudnn_parts(card->driver));
    }
    size_t major = set_version(verdict, get_version(), 90000);
    if (major != 9)
        return tl_fail(TALUS_NO_DEVICE, "it is version %zu, and talus knows only cuDNN 9; install that, or do without",
                       major);
    TL_TRY(need(library, "cudnnGetCudartVersion", &get_cuda_version));
    TL_TRY(need_all(library, (const char *[]){"cudnnCreate", "cudnnBackendCreateDescriptor", "cudnnBackendFinalize",
                                              "cudnnBackendExecute", NULL}));
    int built_for = (int)get_cuda_version();
    if (card->nvrtc_version && built_for / 1000 != card->nvrtc_version / 1000) /* it compiles with NVRTC too */
        return refuse_other_cuda(built_for, "NVRTC", card->nvrtc_version);
    return suit_driver(card, built_for);
}

static talus_status vet_cublaslt(const tl_description *card, void *library, tl_library_verdict *verdict) {
    size_t (*get_version)(void), (*get_cuda_version)(void);
    TL_TRY(need(library, "cublasLtGetVersion", &get_version));
    (void)set_version(verdict, get_version(), 100000);
    TL_TRY(need(library, "cublasLtGetCudartVersion", &get_cuda_version));
    TL_TRY(need_all(library, (const char *[]){"cublasLtCreate", "cublasLtMatmul", NULL}));
    return suit_driver(card, (int)get_cuda_version());
}

static talus_status vet_nccl(void *library, tl_library_verdict *verdict) {
    int (*get_version)(int *), version = 0;
    TL_TRY(need(library, "ncclGetVersion", &get_version));
    (void)get_version(&version);
    (void)set_version(verdict, (size_t)version, 10000);
    return need_all(library, (const char *[]){"ncclCommInitRank", "ncclAllReduce", NULL});
}

static talus_status vet(tl_helper *helper, tl_library_verdict *verdict) {
    const tl_description *subject = &helper->request.subject;
    tl_library which = helper->request.library;
    tl_helper_begin(helper, "it", "loading");
    if (which == TL_LIBRARY_NVRTC)
        return vet_nvrtc(helper, verdict);
    void *library;
    if (tl_library_open(subject->driver, &library) != TALUS_OK)
        return tl_fail(TALUS_NO_DEVICE, "%s; reinstall it", talus_error());
    if (which == TL_LIBRARY_CUDNN)
        return vet_cudnn(helper, library, verdict);
    return which == TL_LIBRARY_CUBLASLT ? vet_cublaslt(subject, library, verdict) : vet_nccl(library, verdict);
}

talus_status tl_helper_vet_library(tl_helper *helper) {
    tl_library_verdict verdict = {0};
    if (vet(helper, &verdict) != TALUS_OK)
        TL_SET_TEXT(verdict.problem, talus_error());
    tl_text_append(&helper->answer, (const char *)&verdict, sizeof verdict);
    return TALUS_OK;
}
