/* The tuned CPU kernels. Each is defined in its operation's folder. */
#pragma once

#include "ops/op.h"

extern const tl_candidate tl_product_cpu, tl_product_winograd, tl_product_depthwise, tl_product_doubles, tl_lrn_cpu,
    tl_pool_cpu, tl_pool_gradient_cpu, tl_sum_cpu, tl_map_cpu, tl_softmax_cpu, tl_region_cpu, tl_scatter_cpu,
    tl_resample_cpu, tl_lstm_cpu, tl_take_batch_cpu, tl_warp_cpu;

/* The places in three spatial extents, as a geometry lists them. */
static inline int64_t tl_volume(const int64_t *extents) {
    return extents[0] * extents[1] * extents[2];
}
