/* The hand-written CUDA kernels. Other operations run their reference kernels, specialised to their shapes. */
#pragma once

#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/op.h"

extern const tl_candidate tl_product_cuda, tl_sum_cuda, tl_lstm_cuda, tl_pool_cuda, tl_pool_gradient_cuda, tl_lrn_cuda,
    tl_product_hopper, tl_depthwise_cuda, tl_product_libraries, tl_map_cuda;

/* How many elements one aligned access of up to 16 bytes can take from rows of `length`. */
static inline int tl_widest_run(int64_t length, talus_dtype dtype) {
    return (int)tl_min(length & -length, 16 / (int64_t)tl_dtype_size(dtype));
}
