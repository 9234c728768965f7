#pragma once

#include "kernel/index.h"

/* Gives `count` of a bucket's sums, from `first`. */
typedef struct tl_receive_params {
    talus_index first, count;
} tl_receive_params;
