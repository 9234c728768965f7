/* What the host tells the kernels of one pass of a radix sort. */
#pragma once

#include "algorithms/keys.kernel.h"

enum { TL_DIGITS = 256, TL_GPU_SORT_TILE = 2048 };

typedef struct tl_sort_pass {
    tl_key_type type;
    int64_t count, tile; /* keys in all, and in a group's share */
    int32_t shift, mask; /* of this pass's digit */
    int32_t flip;        /* 0, or `mask` to descend */
    int32_t value_units; /* in a value; 0 if there are none */
    int32_t unit_bytes;  /* 4 where the values' size and place allow, else 1 */
    int32_t unused;
} tl_sort_pass;
