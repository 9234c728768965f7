/* What several back ends have in common. */
#pragma once

#include "device/device.h"

enum { TL_PATH_SIZE = 1024, TL_PROBLEM_SIZE = 1024, TL_MOST_DEVICES = 64 };

/* In the order in which "auto" prefers them. It takes only the first two. */
typedef enum tl_device_class { TL_DISCRETE_GPU, TL_INTEGRATED_GPU, TL_ACCELERATOR, TL_PROCESSOR } tl_device_class;

/* All that is needed to open a CUDA or OpenCL device. It holds no pointer, so it can be piped and cached. */
typedef struct tl_description {
    tl_device device;
    char driver[TL_PATH_SIZE]; /* the library that lists it, */
    int index;                 /* and which of that library's devices it is */
    char driver_version[64];
    tl_device_class device_class;
    bool from_nvidia;
    int capability;           /* of a CUDA card: 86 is 8.6 */
    int cuda_version;         /* the newest CUDA that its driver runs: 12040 is 12.4 */
    char nvrtc[TL_PATH_SIZE]; /* the compiler chosen for it, */
    int nvrtc_version;
    char target[16];               /* and what that compiles for: "sm_90a", or "compute_90" for PTX */
    char problem[TL_PROBLEM_SIZE]; /* why it is unusable; empty if nothing is known against it */
} tl_description;

/* The start of each CUDA and OpenCL back end's own structure. */
typedef struct tl_gpu {
    tl_device device;
    bool inherited; /* set in a forked child, which may not call the parent's driver */
    struct tl_gpu *next;
} tl_gpu;

/* Each sets the message and gives the status. */
talus_status tl_device_inherited(const char *name);
talus_status tl_device_out_of_memory(tl_device *device, size_t bytes);

/* Copies a string into an array, cutting it short if it must. */
#define TL_SET_TEXT(array, text) tl_copy_text((array), sizeof(array), (text))
void tl_copy_text(char *to, size_t size, const char *from);

/* cuDNN 9 is a small dispatcher that aborts when it cannot find its parts, so they are opened before any call. */
talus_status tl_open_cudnn_parts(const char *path);
