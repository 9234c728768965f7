/* From the nodes of a .nnet file to a talus model's JSON, and from their arrays to its parameters. */
#pragma once

#include "formats/json_keys.h"
#include "formats/nnet/network.h"

/* What a node became. Names belong to the network's arena. */
typedef struct tl_nnet_result {
    const char *layer;                            /* NULL until the node is translated */
    tl_shape shape;                               /* that layer's */
    tl_shape stated;                              /* the same as [channels, height, width] */
    bool trains_only;                             /* it comes after a training branch */
    const char *weighted[TL_NNET_BRANCH_FILTERS]; /* the layers that its weights are divided among */
} tl_nnet_result;

/* layers.c. Fills `model`, an empty object, and a zeroed result for each node. */
talus_status tl_nnet_translate(tl_nnet *network, json_t *model, tl_nnet_result *results);
