/* What the host tells the kernel of a histogram. Bins are told apart by keys, so that no device's rounding matters. */
#pragma once

#include "algorithms/keys.kernel.h"

typedef struct tl_binning {
    tl_key_type type;
    int64_t count, tile;      /* numbers in all, and in a group's share */
    uint64_t lowest, highest; /* of the keys that are counted */
    float low, scale;         /* for a first guess at a number's bin */
    int32_t bins, unused;
} tl_binning;
