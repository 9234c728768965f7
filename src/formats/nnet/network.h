/* What a .nnet file holds. A sequential network is a chain of nodes. The network owns all that it points to. */
#pragma once

#include "core/arena.h"
#include "core/array.h"

/* The numbers are the file's. */
typedef enum tl_nnet_type {
    TL_NNET_DENSE,
    TL_NNET_CONVOLUTION,
    TL_NNET_POOLING,
    TL_NNET_OUTPUT,
    TL_NNET_SOFTMAX,
    TL_NNET_BATCH_NORM,
    TL_NNET_INCEPTION
} tl_nnet_type;

typedef enum tl_nnet_kind {
    TL_NNET_INPUT,
    TL_NNET_LAYER,
    TL_NNET_TRAINING_BRANCH,
    TL_NNET_CONCATENATION,
    TL_NNET_SUM
} tl_nnet_kind;

enum { TL_NNET_ACTIVATIONS = 10, TL_NNET_SOFTMAX_ACTIVATION = 6, TL_NNET_BRANCH_FILTERS = 6 };

typedef struct tl_nnet_node {
    tl_nnet_kind kind;
    int *parents, parent_count; /* in the file's order */
    int activation;

    tl_nnet_type type;
    tl_shape input, output; /* [channels, height, width] */
    int mode;               /* of a convolution, a pooling or a normalisation; an output's cost */
    int32_t window[2], padding[2], stride[2];
    int32_t filters[TL_NNET_BRANCH_FILTERS];
    float batches_seen;
    tl_array weights, biases, mean, variance; /* f32, of one axis */
} tl_nnet_node;

typedef struct tl_nnet {
    tl_arena arena;
    tl_nnet_node *nodes;
    int count;
    tl_shape input;
} tl_nnet;

/* Release `network` whatever the status. Its nodes are in the file's order, and may still form a cycle. */
talus_status tl_nnet_parse(const char *path, tl_bytes bytes, tl_nnet *network);
void tl_nnet_release(tl_nnet *network);
