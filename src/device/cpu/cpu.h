/* The CPU as a device. Its buffers are host memory, and its work is done by the time a call returns. */
#pragma once

#include "device/device.h"

/* Fills `device`, with the instructions that `isa` names (TALUS_ISA's value), or the chip's best for NULL or "". */
talus_status tl_cpu_describe(const char *isa, tl_device *device);

const char *tl_isa_name(tl_isa isa);
/* The one field of that which depends on `asked`. The rest takes a millisecond to find. */
talus_status tl_cpu_choose_isa(const char *asked, tl_isa *isa);
