/* From source to loaded functions, through the disk cache. */
#pragma once

#include "device/device.h"

typedef struct tl_program {
    tl_text source;   /* given; the holder releases it */
    int shared_bytes; /* given */
    tl_function *function;
    bool is_shared;    /* an earlier program holds `function` */
    bool was_compiled; /* the cache did not have it */
} tl_program;

/* Compiles, side by side, the programs that the cache lacks, and loads them all but those with no source; a device that
 * can only compile loads none. Equal programs share a function, which only the first holds. The holder unloads each
 * `function` that is set, on failure too. Whatever stops a device from building or loading one, but for a lack of
 * memory, gives TALUS_NO_DEVICE: another device may do the job. */
talus_status tl_compile(tl_device *device, tl_program *programs, int count);
