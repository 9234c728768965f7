/* The helper's jobs on devices. They use the same back ends as the library, so a pass covers the calls it will make. */
#include "device/cuda/driver.h"
#include "device/cuda/nvrtc.h"
#include "device/cuda/open.h"
#include "device/helper/helper.h"
#include "device/opencl/driver.h"
#include "device/opencl/open.h"

#define CUDA_DRIVER "the CUDA driver"
#define OPENCL_DRIVER "the OpenCL driver"

enum { GROUP_SIZE = 64, GROUPS = 5, ITEMS = GROUPS * GROUP_SIZE };

static void answer_with(tl_helper *helper, const tl_description *description) {
    tl_text_append(&helper->answer, (const char *)description, sizeof *description);
}

static talus_status list_cuda(tl_helper *helper) {
    tl_cu_api api;
    int count, handle;
    tl_helper_begin(helper, CUDA_DRIVER, "loading");
    TL_TRY(tl_cu_load(helper->request.subject.driver, &api));
    tl_helper_begin(helper, CUDA_DRIVER, "listing devices");
    TL_TRY(tl_cu_count(&api, &count));
    for (int i = 0; i < count && i < TL_MOST_DEVICES; i++) {
        tl_description card = helper->request.subject;
        if (tl_cu_describe(&api, i, &card, &handle) != TALUS_OK)
            TL_SET_TEXT(card.problem, talus_error());
        answer_with(helper, &card);
    }
    return TALUS_OK;
}

static talus_status list_opencl(tl_helper *helper) {
    tl_cl_api api;
    tl_cl_device devices[TL_MOST_DEVICES];
    int count;
    tl_helper_begin(helper, OPENCL_DRIVER, "loading");
    TL_TRY(tl_cl_load(helper->request.subject.driver, &api));
    tl_helper_begin(helper, OPENCL_DRIVER, "listing devices");
    talus_status status = tl_cl_list(&api, devices, &count);
    for (int i = 0; i < count; i++) {
        tl_description description = helper->request.subject;
        tl_cl_describe(&api, devices, i, &description);
        answer_with(helper, &description);
    }
    return status == TALUS_NO_DEVICE ? TL_NOTHING_TO_LIST : status;
}

talus_status tl_helper_list(tl_helper *helper) {
    return helper->request.subject.device.kind == TL_CUDA ? list_cuda(helper) : list_opencl(helper);
}

/* Every value is a small whole number, so a right answer is exact. */
static talus_status check_answers(const float *in, const float *out) {
    for (int i = 0; i < ITEMS; i++) {
        int mirror = i / GROUP_SIZE * GROUP_SIZE + GROUP_SIZE - 1 - i % GROUP_SIZE;
        float expected = 3 * in[mirror] + 1 + (float)(i * 40681688012LL % 1009);
        if (out[i] != expected)
            return tl_fail(TALUS_NO_DEVICE,
                           "a test kernel gave a wrong answer (%g for %g); update the driver, and check the hardware",
                           out[i], expected);
    }
    return TALUS_OK;
}

static talus_status run_canary(tl_device *device, const tl_text *binary) {
    const tl_backend *backend = device->backend;
    float in[ITEMS], out[ITEMS] = {0};
    for (int i = 0; i < ITEMS; i++)
        in[i] = (float)(i * 37 % 101 - 50);
    tl_buffer buffers[2];
    tl_launch launch = {.groups = GROUPS, .group_size = GROUP_SIZE, .buffer_count = 2, .buffers = buffers};
    tl_stream *stream;
    TL_TRY(backend->load(device, binary, "canary", 0, &launch.function));
    TL_TRY(backend->open_stream(device, &stream));
    TL_TRY(backend->allocate(device, sizeof in, &buffers[0]));
    TL_TRY(backend->allocate(device, sizeof out, &buffers[1]));
    TL_TRY(backend->upload(stream, buffers[0], 0, in, sizeof in));
    TL_TRY(backend->zero(stream, buffers[1]));
    TL_TRY(backend->launch(stream, &launch));
    TL_TRY(backend->download(stream, out, buffers[1], 0, sizeof out));
    return check_answers(in, out);
}

/* Compiles before the card is opened, so that an NVRTC which cannot serve costs no context. */
static talus_status prepare_card(tl_helper *helper, tl_description *card, tl_gpu **gpu, tl_text *binary) {
    tl_nvrtc nvrtc;
    tl_helper_begin(helper, "NVRTC", "loading");
    TL_TRY(tl_nvrtc_load(card->nvrtc, &nvrtc));
    TL_TRY(tl_nvrtc_choose_target(&nvrtc, card));
    tl_helper_begin(helper, "NVRTC", "building a kernel");
    TL_TRY(tl_nvrtc_compile(&nvrtc, card->target, helper->source, binary));
    tl_helper_begin(helper, CUDA_DRIVER, "opening the card");
    return tl_cuda_open(card, gpu);
}

static talus_status build_opencl(tl_helper *helper, tl_gpu **gpu, tl_text *binary) {
    if (!*gpu) {
        tl_helper_begin(helper, OPENCL_DRIVER, "opening the device");
        TL_TRY(tl_opencl_open(&helper->request.subject, gpu));
    }
    tl_helper_begin(helper, OPENCL_DRIVER, "building a kernel");
    return (*gpu)->device.backend->compile(&(*gpu)->device, helper->source, binary);
}

talus_status tl_helper_vet_device(tl_helper *helper) {
    tl_description *subject = &helper->request.subject;
    bool is_cuda = subject->device.kind == TL_CUDA;
    tl_gpu *gpu = NULL;
    tl_text binary = {0};
    TL_TRY(is_cuda ? prepare_card(helper, subject, &gpu, &binary) : build_opencl(helper, &gpu, &binary));
    tl_helper_begin(helper, is_cuda ? CUDA_DRIVER : OPENCL_DRIVER, "loading or running a kernel");
    TL_TRY(run_canary(&gpu->device, &binary));
    answer_with(helper, subject);
    return TALUS_OK;
}

talus_status tl_helper_build(tl_helper *helper) {
    const tl_description *subject = &helper->request.subject;
    if (subject->device.kind == TL_OPENCL)
        return build_opencl(helper, &helper->builder, &helper->answer);
    tl_helper_begin(helper, "NVRTC", "building a kernel");
    if (!helper->nvrtc.version)
        TL_TRY(tl_nvrtc_load(subject->nvrtc, &helper->nvrtc));
    return tl_nvrtc_compile(&helper->nvrtc, subject->target, helper->source, &helper->answer);
}
