/* The built-in operators for the CPU. Memory bounds them, so one version serves every processor. */
#ifndef TALUS_ONE_VERSION
#define TALUS_ONE_VERSION
#endif
#include "algorithms/operators.kernel.h"

TALUS_KERNEL_FILE(tl_operator_kernels);

TL_OPERATOR_sum_f32;
TL_OPERATOR_sum_f64;
TL_OPERATOR_sum_u32;
TL_OPERATOR_sum_u64;
TL_OPERATOR_min_f32;
TL_OPERATOR_min_f64;
TL_OPERATOR_min_i32;
TL_OPERATOR_min_i64;
TL_OPERATOR_min_u32;
TL_OPERATOR_min_u64;
TL_OPERATOR_max_f32;
TL_OPERATOR_max_f64;
TL_OPERATOR_max_i32;
TL_OPERATOR_max_i64;
TL_OPERATOR_max_u32;
TL_OPERATOR_max_u64;
