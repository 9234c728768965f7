/* Wide loads and stores for CUDA kernels: a run of V adjacent elements, aligned to its size, as one access. */
#pragma once

#include "ops/operation.kernel.h"

template <int TYPE>
struct tl_stored;
// clang-format off
template <> struct tl_stored<TALUS_F32> { typedef float type; };
template <> struct tl_stored<TALUS_F64> { typedef double type; };
template <> struct tl_stored<TALUS_BF16> { typedef uint16_t type; };
template <> struct tl_stored<TALUS_F16> { typedef uint16_t type; };
template <> struct tl_stored<TALUS_U8> { typedef uint8_t type; };
template <> struct tl_stored<TALUS_I32> { typedef int32_t type; };
template <> struct tl_stored<TALUS_I64> { typedef int64_t type; };
// clang-format on

template <typename T, int V>
struct alignas(sizeof(T) * V < 16 ? sizeof(T) * V : 16) tl_run {
    T at[V];
};

constexpr int tl_smaller(int a, int b) {
    return a < b ? a : b;
}

/* The largest power of two that divides `length`, up to `limit`. */
constexpr int tl_run_length(talus_index length, int limit) {
    return (length & -length) < limit ? (int)(length & -length) : limit;
}

template <int TYPE, int V>
TL_INLINE void tl_read_run(const void *tensor, talus_index i, real (&values)[V]) {
    typedef typename tl_stored<TYPE>::type T;
    const tl_run<T, V> run = *(const tl_run<T, V> *)((const T *)tensor + i);
#pragma unroll
    for (int v = 0; v < V; v++)
        values[v] = TYPE == TALUS_BF16  ? (real)tl_from_bf16((uint16_t)run.at[v])
                    : TYPE == TALUS_F16 ? (real)tl_from_f16((uint16_t)run.at[v])
                                        : (real)run.at[v];
}

template <int TYPE, int V>
TL_INLINE void tl_write_run(void *tensor, talus_index i, const real (&values)[V]) {
    typedef typename tl_stored<TYPE>::type T;
    tl_run<T, V> run;
#pragma unroll
    for (int v = 0; v < V; v++)
        run.at[v] = TYPE == TALUS_BF16  ? (T)tl_to_bf16((float)values[v])
                    : TYPE == TALUS_F16 ? (T)tl_to_f16((float)values[v])
                                        : (T)values[v];
    *(tl_run<T, V> *)((T *)tensor + i) = run;
}

constexpr int TALUS_REAL = sizeof(real) == 8 ? TALUS_F64 : TALUS_F32;

extern __shared__ __align__(128) unsigned char tl_shared[];

/* For a sum that `parts` groups share: each calls this after writing its part, and the last to arrive gets true. That
 * group adds the parts in order, so the result does not depend on who was last. The ticket returns to zero. */
TL_INLINE bool tl_arrives_last(unsigned *ticket, unsigned parts) {
    __syncthreads();
    bool last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(ticket, parts - 1) == parts - 1;
        __threadfence();
    }
    return __syncthreads_or(last);
}
