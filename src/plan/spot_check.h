/* Works out a sample of a node's outputs on the host, in the plainest way, and compares what a kernel gave. */
#pragma once

#include "ops/op.h"

typedef struct tl_spot {
    const tl_node *node;
    talus_dtype real;
    void *operands[TL_MAX_OPERANDS]; /* in the host's memory: the inputs before the run, then the outputs after it */
    bool rounds_operands;            /* to bf16 */
} tl_spot;

/* The room that copies of all a node's operands take. */
size_t tl_spot_bytes(const tl_node *node);
/* Copies operands `first` to `end` from a device to `*room`, which it moves past them. */
talus_status tl_spot_download(tl_spot *spot, tl_device *device, tl_stream *stream, const tl_buffer *operands, int first,
                              int end, char **room);

/* Raises `*worst` to the largest relative error, and gives TALUS_DEVICE_FAILED if rounding does not explain it. */
talus_status tl_spot_check(const tl_spot *spot, double *worst);
