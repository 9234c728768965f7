/* Lays a window's taps side by side as channels, for a convolution that has too few of its own. It has no gradient: it
 * appears only once a graph has been differentiated. */
#pragma once

#include "ir/graph.h"
#include "ops/unfold/params.h"

/* Gives the same value as before if x has been unfolded so already. */
tl_value *tl_unfold(tl_graph *graph, tl_value *x, const tl_unfold_params *params);
