/* The helper process: a program of its own, embedded in the library, that makes the calls which may crash or hang.
 * It does the jobs of probe/protocol.h, and frees little, as it lives for moments. */
#pragma once

#include "core/os/process.h"
#include "device/cuda/nvrtc.h"
#include "device/probe/protocol.h"

typedef struct tl_helper {
    tl_process parent;
    tl_request request;
    const char *source;
    tl_text answer;
    tl_gpu *builder; /* the device that TL_JOB_BUILD has opened */
    tl_nvrtc nvrtc;  /* or the compiler that it has loaded */
} tl_helper;

/* Says that `actor` is about to do `action`, and starts that stage's time. */
void tl_helper_begin(tl_helper *helper, const char *actor, const char *action);

/* Each appends to the helper's answer. */
talus_status tl_helper_list(tl_helper *helper);
talus_status tl_helper_vet_device(tl_helper *helper);
talus_status tl_helper_build(tl_helper *helper);
talus_status tl_helper_vet_library(tl_helper *helper);
