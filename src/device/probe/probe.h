/* Learning which devices and libraries work, without loading any of them into this process. */
#pragma once

#include "device/probe/ask.h"

/* One round of questions. Zero it, set `afresh` to ignore cached verdicts, and end with tl_probe_finish, which frees
 * all that the probe has given out. */
typedef struct tl_probe {
    bool afresh;
    tl_process helper;
    tl_arena arena;
} tl_probe;

void tl_probe_finish(tl_probe *probe);

typedef struct tl_listing {
    const char *library; /* the driver or loader, or NULL if there is none */
    int count;
    tl_description *devices;       /* the preferred first */
    char problem[TL_PROBLEM_SIZE]; /* why that library gave no device */
    bool is_plain_absence;         /* nothing is broken: there is no library, or no device behind the loader */
} tl_listing;

/* `kind` is TL_CUDA or TL_OPENCL. */
void tl_probe_list(tl_probe *probe, tl_device_kind kind, tl_listing *listing);

/* Runs the canary on a listed device, choosing a card's NVRTC on the way. If it is unusable, sets its `problem`. */
bool tl_probe_vet(tl_probe *probe, tl_description *device);

/* Tests the preferred copy of NVRTC, cuDNN, cuBLASLt or NCCL, and gives its path or NULL. `card`, which may be NULL, is
 * the one that it should suit. */
const char *tl_probe_library(tl_probe *probe, tl_library library, const tl_description *card,
                             tl_library_verdict *verdict);

static inline const char *tl_kind_name(tl_device_kind kind) {
    return kind == TL_CPU ? "cpu" : kind == TL_CUDA ? "cuda" : "opencl";
}

/* Whether "auto" would consider the device. */
static inline bool tl_is_gpu(const tl_description *device) {
    return device->device_class <= TL_INTEGRATED_GPU;
}
