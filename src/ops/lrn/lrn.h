/* Local response normalisation across channels, the last axis: x / (shift + scale * S) ^ power, where S sums the
 * squares from `before` channels back to `after` channels on. The result has x's type. */
#pragma once

#include "ir/graph.h"

typedef struct tl_response_window {
    int64_t before, after;
    double shift, scale, power; /* `scale` is alpha / size in most papers' terms */
} tl_response_window;

tl_value *tl_lrn(tl_graph *graph, tl_value *x, const tl_response_window *window);
