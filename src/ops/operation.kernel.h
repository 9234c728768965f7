/* What operations' kernels add to the dialect: the type `real`, tensors of any element type, their sizes as `p`, and
 * talus_emit, which hands one element of the result to the node's epilogue.
 *
 * On the CPU `p` is an argument, and emitted elements go to a buffer. On a GPU `p` is a constant, so the kernel is
 * specialised to its shapes, and the epilogue is spliced in (ops/splice.h). */
#pragma once

#include "core/random.h"
#include "ir/counters.h"
#include "kernel/dialect.kernel.h"

#ifdef TALUS_ON_CPU
#include <talus/base.h>
#else
enum { TALUS_F32 = 0, TALUS_F64 = 1, TALUS_BF16 = 2, TALUS_F16 = 3, TALUS_U8 = 4, TALUS_I32 = 9, TALUS_I64 = 11 };
enum { TALUS_BITS = -1 }; /* see tl_value */
#endif

#ifdef TALUS_REAL_F64
typedef double real;
#define TALUS_CPU_NAME_(name) tl_##name##_f64
#else
typedef float real;
#define TALUS_CPU_NAME_(name) tl_##name##_f32
#endif

#define TALUS_LOWEST ((real)tl_bits_float(0xFF800000U))

TL_INLINE real talus_read(TALUS_GLOBAL const void *tensor, talus_index type, talus_index i) {
    switch (type) {
    case TALUS_F32: return ((TALUS_GLOBAL const float *)tensor)[i];
#ifdef TALUS_HAS_F64
    case TALUS_F64: return (real)((TALUS_GLOBAL const double *)tensor)[i];
#endif
    case TALUS_BF16: return tl_from_bf16(((TALUS_GLOBAL const uint16_t *)tensor)[i]);
    case TALUS_F16: return tl_from_f16(((TALUS_GLOBAL const uint16_t *)tensor)[i]);
#ifdef __CUDACC_RTC__
    case TALUS_BITS: return ((const uint8_t *)tensor)[i >> 3] >> (i & 7) & 1 ? 1 : 0;
#endif
    case TALUS_U8: return (real)((TALUS_GLOBAL const uint8_t *)tensor)[i];
    case TALUS_I32: return (real)((TALUS_GLOBAL const int32_t *)tensor)[i];
    default: return (real)((TALUS_GLOBAL const int64_t *)tensor)[i];
    }
}

TL_INLINE void talus_write(TALUS_GLOBAL void *tensor, talus_index type, talus_index i, real value) {
    switch (type) {
    case TALUS_F32: ((TALUS_GLOBAL float *)tensor)[i] = (float)value; break;
#ifdef TALUS_HAS_F64
    case TALUS_F64: ((TALUS_GLOBAL double *)tensor)[i] = value; break;
#endif
    case TALUS_BF16: ((TALUS_GLOBAL uint16_t *)tensor)[i] = tl_to_bf16((float)value); break;
    case TALUS_F16: ((TALUS_GLOBAL uint16_t *)tensor)[i] = tl_to_f16((float)value); break;
    case TALUS_U8: ((TALUS_GLOBAL uint8_t *)tensor)[i] = (uint8_t)value; break;
    case TALUS_I32: ((TALUS_GLOBAL int32_t *)tensor)[i] = (int32_t)value; break;
    default: ((TALUS_GLOBAL int64_t *)tensor)[i] = (int64_t)value; break;
    }
}

#ifdef TALUS_ON_CPU
#define TALUS_LIST_(...) __VA_ARGS__
#define TALUS_OPERATION(name, params, arguments)                                                                       \
    TALUS_KERNEL(TALUS_CPU_NAME_(name), (TALUS_VAL(params, p), TALUS_OUT(void, talus_result_),                         \
                                         TALUS_VAL(int, talus_result_type_), TALUS_LIST_ arguments))
#define talus_emit(i, value) talus_write(talus_result_, talus_result_type_, i, value)
#else
#ifdef __OPENCL_VERSION__
#define TALUS_SIZES(params) __constant params p = TALUS_PARAMS
#else
#define TALUS_SIZES(params) static __device__ constexpr params p = TALUS_PARAMS
#endif
#define TALUS_OPERATION(name, params, arguments)                                                                       \
    TALUS_SIZES(params);                                                                                               \
    TALUS_KERNEL(name, arguments)
#define talus_emit(i, value) talus_epilogue(i, value TALUS_SPLICED_ARGUMENTS)

#define TALUS_LOAD_ONE_(number, buffer, type, settled, run, period, offset)                                            \
    loaded[number] = talus_read(buffer, type, offset);
#define TALUS_STORE_ONE_(number, buffer, type) talus_write(buffer, type, i, stored[number]);
#define TALUS_DEFINE_EPILOGUE                                                                                          \
    TL_INLINE void talus_epilogue(talus_index i, real result TALUS_SPLICED_PARAMETERS) {                               \
        real loaded[TALUS_LOAD_ROOM], stored[TALUS_STORE_ROOM];                                                        \
        TALUS_LOADS(TALUS_LOAD_ONE_)                                                                                   \
        talus_compute(i, result, loaded, stored TALUS_SPLICED_ARGUMENTS);                                              \
        TALUS_STORES(TALUS_STORE_ONE_)                                                                                 \
    }

TL_INLINE real talus_random(TALUS_GLOBAL const void *buffer, uint32_t stream, uint64_t first, talus_index i) {
    TALUS_GLOBAL const uint64_t *counters = (TALUS_GLOBAL const uint64_t *)buffer;
    return tl_random_uniform(counters[TL_COUNTER_SEED], stream, counters[TL_COUNTER_BATCH], first + (talus_unsigned)i);
}
#endif

/* A block with one item for each of `count` elements, shared out among the groups in order. */
#define talus_each_element(item, count) talus_first_nosync(item, (count)-talus_group() * TALUS_GROUP_SIZE)
#define talus_element(item) (talus_group() * TALUS_GROUP_SIZE + (item))
