/* Batch and group normalisation, composed from sums and maps. The result has x's shape and type. */
#pragma once

#include "ir/graph.h"

typedef struct tl_normalisation {
    /* 0: each channel (the last axis) has its own statistics, over all the other axes.
     * Otherwise each item has its own for each of this many groups of adjacent channels. */
    int64_t groups;
    double epsilon;
    tl_value *scale, *shift; /* [channels], `real`; each may be NULL */
    bool spans_ranks;        /* with no groups: the statistics are those of the whole batch, not of the graph's share */
} tl_normalisation;

/* `real`, and [channels] or [items, groups]. The variance is the biased one. No gradient flows through them. */
typedef struct tl_moments {
    tl_value *mean, *variance;
} tl_moments;

/* Normalises by x's own statistics, and gives them in `moments` unless that is NULL. */
tl_value *tl_normalise(tl_graph *graph, tl_value *x, const tl_normalisation *how, tl_moments *moments);
/* Normalises by stored statistics, one for each channel. */
tl_value *tl_normalise_by(tl_graph *graph, tl_value *x, const tl_normalisation *how, tl_moments moments);
