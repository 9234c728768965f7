/* The few names that let one header compile as C, as CUDA under NVRTC, and as OpenCL C. */
#pragma once

#if defined(__CUDACC_RTC__)
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define TL_INLINE static __device__ __forceinline__
#define tl_float_bits(value) __float_as_uint(value)
#define tl_bits_float(bits) __uint_as_float(bits)
#define tl_bits_double(bits) __longlong_as_double(bits)

#elif defined(__OPENCL_VERSION__)
#define int8_t char
#define uint8_t uchar
#define int16_t short
#define uint16_t ushort
#define int32_t int
#define uint32_t uint
#define int64_t long
#define uint64_t ulong
#define TL_INLINE static inline
#define tl_float_bits(value) as_uint(value)
#define tl_bits_float(bits) as_float(bits)
#define tl_bits_double(bits) as_double(bits)

#else
#include <stdbool.h>
#include <stdint.h>
#define TL_INLINE static inline
#define tl_float_bits(value) ((union tl_float_word){.number = (value)}.word)
#define tl_bits_float(bits) ((union tl_float_word){.word = (bits)}.number)
union tl_float_word {
    float number;
    uint32_t word;
};
#endif

TL_INLINE float tl_from_bf16(uint16_t bits) {
    return tl_bits_float((uint32_t)bits << 16);
}

/* Rounds to nearest even, and keeps NaN. */
TL_INLINE uint16_t tl_to_bf16(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    uint16_t rounded;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(rounded) : "f"(value));
    return rounded;
#else
    uint32_t bits = tl_float_bits(value);
    return (uint16_t)((bits & 0x7FFFFFFFU) > 0x7F800000U ? 0x7FFFU : (bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16);
#endif
}

/* Neither conversion of f16 passes through a subnormal f32, which a device may flush to zero. */
TL_INLINE float tl_from_f16(uint16_t bits) {
#ifdef __CUDA_ARCH__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    uint32_t magnitude = bits & 0x7FFFU, bias = magnitude >= 0x7C00U ? 0x70000000U : 0x38000000U;
    uint32_t wide = magnitude < 0x400U ? tl_float_bits((float)magnitude * 0x1p-24F) : (magnitude << 13) + bias;
    return tl_bits_float(wide | (uint32_t)(bits & 0x8000U) << 16);
#endif
}

/* Rounds to nearest even, overflows to infinity, and keeps NaN. */
TL_INLINE uint16_t tl_to_f16(float value) {
#ifdef __CUDA_ARCH__
    uint16_t rounded;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(rounded) : "f"(value));
    return rounded;
#else
    uint32_t bits = tl_float_bits(value), magnitude = bits & 0x7FFFFFFFU;
    /* Beside 0.5, the last place of an f32 is the step between subnormal f16s, so the addition does the rounding. */
    uint32_t subnormal = tl_float_bits(tl_bits_float(magnitude) + 0.5F) - 0x3F000000U;
    uint32_t normal = (magnitude - 0x38000000U + 0xFFFU + (magnitude >> 13 & 1U)) >> 13;
    uint32_t narrow = magnitude < 0x38800000U ? subnormal : magnitude < 0x47800000U ? normal : 0x7C00U;
    return (uint16_t)(magnitude > 0x7F800000U ? 0x7FFFU : narrow | (bits >> 16 & 0x8000U));
#endif
}
