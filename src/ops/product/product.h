/* For operations that are built around the product. */
#pragma once

#include "ops/op.h"
#include "ops/product/params.h"

extern const tl_op tl_op_product;

/* Whether the window is one tap that never moves, as in a dense layer or a plain 1x1 convolution. */
bool tl_is_pointwise(const tl_geometry *geometry);
/* The sum over the rows of a [rows, m] and b [rows, n] of their outer products: [m, n], of `real`. */
tl_value *tl_outer_sum(tl_graph *graph, tl_value *a, tl_value *b);
