/* A large convolution with few or odd channels, as a network's first is, recast for tensor cores. */
#pragma once

#include "ops/op.h"

/* tl_op's `recast` for the product. */
tl_value *tl_widen_product(tl_graph *graph, const tl_site *site);
