/* What lets one header compile as C, as CUDA under NVRTC, and as OpenCL C; and the 16-bit floats. */
#pragma once

#include <talus/kernel/language.h>

#ifdef TALUS_ON_CPU
#define TL_INLINE static inline
#else
#define TL_INLINE TALUS_HELPER
#endif
#define tl_float_bits talus_float_bits
#define tl_bits_float talus_bits_float
#define tl_bits_double talus_bits_double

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
