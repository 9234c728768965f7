/* Building programs in helper processes, because compilers do crash. */
#pragma once

#include "device/shared.h"

/* tl_cuda_open or tl_opencl_open, with a `compile` that runs there. */
talus_status tl_open_with_builders(const tl_description *description, tl_gpu **gpu);
