/* Batch normalisation of a 1x1 convolution or a dense layer, done without its result. */
#pragma once

#include "ops/normalise/normalise.h"

/* Whether x is such a product's own result, and so much larger than its input that this is faster. */
bool tl_folding_pays(const tl_value *x);
/* As tl_normalise by channel, for such an x of any size. */
tl_value *tl_normalise_folded(tl_graph *graph, const tl_value *x, const tl_normalisation *how, tl_moments *moments);
