/* The built-in operators, each a macro, so that a GPU builds only those that are used. NaN wins, as in NumPy. Signed
 * numbers are summed as unsigned ones, which wrap round. */
#pragma once

#include <talus/kernel.h>
#include <talus/kernel/operator.h>

#define TL_PLUS(a, b) ((a) + (b))
#define TL_LESSER(a, b) ((a) < (b) || (a) != (a) ? (a) : (b))
#define TL_GREATER(a, b) ((a) > (b) || (a) != (a) ? (a) : (b))

#define TL_OPERATOR_sum_f32 TALUS_OPERATOR(sum_f32, float, 0, TL_PLUS)
#define TL_OPERATOR_sum_f64 TALUS_OPERATOR(sum_f64, double, 0, TL_PLUS)
#define TL_OPERATOR_sum_u32 TALUS_OPERATOR(sum_u32, uint32_t, 0, TL_PLUS)
#define TL_OPERATOR_sum_u64 TALUS_OPERATOR(sum_u64, uint64_t, 0, TL_PLUS)
#define TL_OPERATOR_min_f32 TALUS_OPERATOR(min_f32, float, INFINITY, TL_LESSER)
#define TL_OPERATOR_min_f64 TALUS_OPERATOR(min_f64, double, INFINITY, TL_LESSER)
#define TL_OPERATOR_min_i32 TALUS_OPERATOR(min_i32, int32_t, INT32_MAX, talus_min)
#define TL_OPERATOR_min_i64 TALUS_OPERATOR(min_i64, int64_t, INT64_MAX, talus_min)
#define TL_OPERATOR_min_u32 TALUS_OPERATOR(min_u32, uint32_t, UINT32_MAX, talus_min)
#define TL_OPERATOR_min_u64 TALUS_OPERATOR(min_u64, uint64_t, UINT64_MAX, talus_min)
#define TL_OPERATOR_max_f32 TALUS_OPERATOR(max_f32, float, -INFINITY, TL_GREATER)
#define TL_OPERATOR_max_f64 TALUS_OPERATOR(max_f64, double, -INFINITY, TL_GREATER)
#define TL_OPERATOR_max_i32 TALUS_OPERATOR(max_i32, int32_t, INT32_MIN, talus_max)
#define TL_OPERATOR_max_i64 TALUS_OPERATOR(max_i64, int64_t, INT64_MIN, talus_max)
#define TL_OPERATOR_max_u32 TALUS_OPERATOR(max_u32, uint32_t, 0, talus_max)
#define TL_OPERATOR_max_u64 TALUS_OPERATOR(max_u64, uint64_t, 0, talus_max)
