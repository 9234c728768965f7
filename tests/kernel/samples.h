/* What samples.kernels.c and its tests share. */
#pragma once

#include <stdint.h>

typedef struct sample_settings {
    double scale;
    int32_t addend, printed;
} sample_settings;

typedef struct sample_result {
    int64_t large;
    double third;
    int32_t tally;
    uint32_t bits;
    float uniform, normal;
} sample_result;

typedef struct sample_totals {
    int64_t large;
    double wide;
    float real, greatest;
    int32_t least, count, winner, token, firsts;
    uint32_t any, all, odd;
} sample_totals;
