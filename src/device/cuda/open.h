/* An NVIDIA GPU as a device, through the driver API and its primary context, which it shares with the host. */
#pragma once

#include "device/shared.h"

/* Loads the driver into this process. It cannot compile: see probe/builders.h. The device is never freed. */
talus_status tl_cuda_open(const tl_description *card, tl_gpu **gpu);

/* A device on which only `compile` works, if the NVRTC at `nvrtc_path` compiles for `arch`. */
talus_status tl_cuda_open_compiler(const char *nvrtc_path, int arch, tl_gpu **gpu);
