/* Sums over the ranks that train one model together. The nodes call a table that is given from above, and every rank
 * must build the same sums in the same order. Without a table in the graph's share, each sum is its one term.
 * No gradient flows through them. */
#pragma once

#include "device/device.h"
#include "ir/graph.h"

enum { TL_MOST_SUMS_UNDER_WAY = 64 };

typedef struct tl_bucket_sum {
    tl_buffer terms, sums;
    int64_t count;
    talus_dtype dtype; /* f32 or f64 */
    bool waits;        /* later work needs this sum and all before it; otherwise that work runs beside it */
} tl_bucket_sum;

/* It must outlive the plans that call it, and serves one run at a time. */
struct tl_exchange {
    /* Takes its place among the work of `stream`, which is NULL on the CPU. */
    talus_status (*sum)(tl_exchange *exchange, tl_stream *stream, const tl_bucket_sum *sum);
    bool waits_for_host; /* so a GPU cannot record it */
};

/* Replaces each of `values` that is not NULL by its sum over the ranks, as `real`. List them in the order in which they
 * are computed: the first go on their way, in buckets, while the rest are made. */
void tl_sum_each_over_ranks(tl_graph *graph, tl_value **values, int count);
tl_value *tl_sum_over_ranks(tl_graph *graph, tl_value *x);
