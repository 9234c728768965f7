/* The mean and deviation of each channel of a column, gathered by tl_column_scan or tl_items_scan. */
#pragma once

#include "core/arena.h"
#include "data/column.h"

typedef struct tl_moments {
    int64_t channels, count; /* the second is of values in each channel */
    double *mean, *deviation;
    double *origin; /* the first values: sums are taken from them, so that a large mean costs no precision */
} tl_moments;

/* The lists are in `arena`. An item is `channels` equal stretches. */
talus_status tl_moments_begin(tl_moments *moments, int64_t channels, tl_arena *arena);
tl_visitor tl_moments_add;
/* A channel that never changes gets a deviation of 1. */
void tl_moments_finish(tl_moments *moments);
