/* The normalisation reads x [rows, channels] and gives its like. The gradient also reads the result's gradient, of the
 * same type. */
#pragma once

#include "kernel/index.h"

/* (high + low / 2^24) * 2^exponent, since a kernel's sizes are all small integers. */
typedef struct tl_lrn_number {
    talus_index high, low, exponent;
} tl_lrn_number;

typedef struct tl_lrn_params {
    talus_index type;
    talus_index rows, channels;
    talus_index before, after;
    tl_lrn_number shift, scale, power;
} tl_lrn_params;
