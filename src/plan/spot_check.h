/* Works out a sample of a node's outputs on the host, in the plainest way, and compares what a kernel gave. */
#pragma once

#include "ops/op.h"

typedef struct tl_spot {
    const tl_node *node;
    talus_dtype real;
    void *operands[TL_MAX_OPERANDS]; /* in the host's memory: the inputs before the run, then the outputs after it */
    bool rounds_operands;            /* to bf16 */
} tl_spot;

/* Raises `*worst` to the largest relative error, and gives TALUS_DEVICE_FAILED if rounding does not explain it. */
talus_status tl_spot_check(const tl_spot *spot, double *worst);
