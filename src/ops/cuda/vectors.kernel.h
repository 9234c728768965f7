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
template <> struct tl_stored<TALUS_BITS> { typedef uint8_t type; };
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

template <bool CONDITION, typename IfTrue, typename IfFalse>
struct tl_either {
    typedef IfTrue type;
};
template <typename IfTrue, typename IfFalse>
struct tl_either<false, IfTrue, IfFalse> {
    typedef IfFalse type;
};

template <int TYPE>
TL_INLINE real tl_widen(typename tl_stored<TYPE>::type element) {
    return TYPE == TALUS_BF16 ? tl_from_bf16(element) : TYPE == TALUS_F16 ? tl_from_f16(element) : (real)element;
}

template <int TYPE>
TL_INLINE typename tl_stored<TYPE>::type tl_narrow(real value) {
    typedef typename tl_stored<TYPE>::type T;
    return TYPE == TALUS_BF16 ? (T)tl_to_bf16((float)value) : TYPE == TALUS_F16 ? (T)tl_to_f16((float)value) : (T)value;
}

template <int TYPE>
TL_INLINE unsigned tl_narrow_pair(real low, real high) {
#if __CUDA_ARCH__ >= 800
    unsigned pair;
    if constexpr (TYPE == TALUS_BF16)
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"((float)high), "f"((float)low));
    else
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"((float)high), "f"((float)low));
    return pair;
#else
    return tl_narrow<TYPE>(low) | (unsigned)tl_narrow<TYPE>(high) << 16;
#endif
}

template <int TYPE>
TL_INLINE real tl_rounded(real value) {
    return TYPE == TALUS_BF16 ? __uint_as_float(tl_narrow_pair<TYPE>(0, value))
                              : tl_widen<TYPE>(tl_narrow<TYPE>(value));
}

/* A run as it is in memory, which for 16-bit elements takes half the registers. */
template <int TYPE, int V>
struct tl_packed {
    typedef typename tl_stored<TYPE>::type T;
    static constexpr bool PAIRED = sizeof(T) == 2 && V > 1;
    typedef tl_run<typename tl_either<PAIRED, unsigned, T>::type, PAIRED ? V / 2 : V> Words;
    Words words;

    __device__ __forceinline__ void load(const void *tensor, talus_index i) {
        words = *(const Words *)((const T *)tensor + i);
    }
    __device__ __forceinline__ real operator[](int v) const {
        if constexpr (!PAIRED)
            return tl_widen<TYPE>(words.at[v]);
        else if constexpr (TYPE == TALUS_BF16)
            return __uint_as_float(v % 2 ? words.at[v / 2] & 0xFFFF0000U : words.at[v / 2] << 16);
        else
            return tl_widen<TYPE>((T)(words.at[v / 2] >> v % 2 * 16));
    }
};

template <int V>
struct tl_packed<TALUS_BITS, V> {
    unsigned bits;

    __device__ __forceinline__ void load(const void *tensor, talus_index i) {
        bits = ((const uint8_t *)tensor)[i >> 3] >> (V < 8 ? i & 7 : 0);
    }
    __device__ __forceinline__ real operator[](int v) const {
        return bits & 1U << v ? 1 : 0;
    }
};

template <int TYPE, int V>
TL_INLINE void tl_read_run(const void *tensor, talus_index i, real (&values)[V]) {
    tl_packed<TYPE, V> run;
    run.load(tensor, i);
#pragma unroll
    for (int v = 0; v < V; v++)
        values[v] = run[v];
}

template <int TYPE, int V>
TL_INLINE void tl_write_run(void *tensor, talus_index i, const real (&values)[V]) {
    typedef tl_packed<TYPE, V> Packed;
    typename Packed::Words words;
#pragma unroll
    for (int v = 0; v < V; v += Packed::PAIRED ? 2 : 1)
        if constexpr (Packed::PAIRED)
            words.at[v / 2] = tl_narrow_pair<TYPE>(values[v], values[v + 1]);
        else
            words.at[v] = tl_narrow<TYPE>(values[v]);
    *(typename Packed::Words *)((typename Packed::T *)tensor + i) = words;
}

template <>
__device__ __forceinline__ void tl_write_run<TALUS_BITS, 8>(void *tensor, talus_index i, const real (&values)[8]) {
    unsigned bits = 0;
#pragma unroll
    for (int v = 0; v < 8; v++)
        bits |= values[v] != 0 ? 1U << v : 0;
    ((uint8_t *)tensor)[i >> 3] = (uint8_t)bits;
}

template <int TYPE, int LENGTH>
TL_INLINE void tl_prefetch(const void *tensor, talus_index i) {
    typedef typename tl_stored<TYPE>::type T;
#pragma unroll
    for (int at = 0; at < LENGTH; at += 128 / sizeof(T))
        asm volatile("prefetch.global.L2 [%0];" ::"l"((const T *)tensor + i + at));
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
