/* The C math library, in kernels. Part of talus/kernel.h.
 *
 * Each function takes its precision from its arguments, as in <tgmath.h>, and has its float form (sqrtf) too. There are
 * also rsqrt, exp10, sinpi, cospi and tanpi; talus_min and talus_max, of any numbers; and talus_popcount and talus_clz,
 * of 32 bits, with talus_popcount64 and talus_clz64. The limits of <float.h> and <stdint.h> are there, and printf. */
#ifndef TALUS_KERNEL_MATH_H
#define TALUS_KERNEL_MATH_H

#include <talus/kernel/language.h>

#if defined(TALUS_ON_CPU)
#include <talus/kernel/math_cpu.h>

#else
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295U
#define INT64_MAX ((int64_t)9223372036854775807L)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX ((uint64_t)18446744073709551615UL)
#endif

#if defined(TALUS_ON_CUDA)
#define restrict __restrict__
#define INFINITY __int_as_float(0x7F800000)
#define NAN __int_as_float(0x7FFFFFFF)
#define INT_MAX INT32_MAX
#define INT_MIN INT32_MIN
#define UINT_MAX UINT32_MAX
#define FLT_EPSILON 0x1p-23F
#define FLT_MIN 0x1p-126F
#define FLT_MAX 0x1.fffffep127F
#define DBL_EPSILON 0x1p-52
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.fffffffffffffp1023
#define talus_popcount(bits) __popc(bits)
#define talus_popcount64(bits) __popcll(bits)
#define talus_clz(bits) __clz(bits)
#define talus_clz64(bits) __clzll(bits)
TALUS_HELPER float tanpi(float x) {
    return sinpif(x) / cospif(x);
}
TALUS_HELPER double tanpi(double x) {
    return sinpi(x) / cospi(x);
}
#define tanpif(x) tanpi((float)(x))

#elif defined(TALUS_ON_OPENCL)
#define talus_popcount(bits) ((int)popcount((uint)(bits)))
#define talus_popcount64(bits) ((int)popcount((ulong)(bits)))
#define talus_clz(bits) ((int)clz((uint)(bits)))
#define talus_clz64(bits) ((int)clz((ulong)(bits)))
#define labs(x) ((long)abs((long)(x)))
#define llabs(x) labs(x)
#define sqrtf(x) sqrt((float)(x))
#define cbrtf(x) cbrt((float)(x))
#define expf(x) exp((float)(x))
#define exp2f(x) exp2((float)(x))
#define exp10f(x) exp10((float)(x))
#define expm1f(x) expm1((float)(x))
#define logf(x) log((float)(x))
#define log2f(x) log2((float)(x))
#define log10f(x) log10((float)(x))
#define log1pf(x) log1p((float)(x))
#define tanf(x) tan((float)(x))
#define asinf(x) asin((float)(x))
#define acosf(x) acos((float)(x))
#define atanf(x) atan((float)(x))
#define sinhf(x) sinh((float)(x))
#define coshf(x) cosh((float)(x))
#define tanhf(x) tanh((float)(x))
#define asinhf(x) asinh((float)(x))
#define acoshf(x) acosh((float)(x))
#define atanhf(x) atanh((float)(x))
#define erff(x) erf((float)(x))
#define erfcf(x) erfc((float)(x))
#define tgammaf(x) tgamma((float)(x))
#define lgammaf(x) lgamma((float)(x))
#define fabsf(x) fabs((float)(x))
#define floorf(x) floor((float)(x))
#define ceilf(x) ceil((float)(x))
#define truncf(x) trunc((float)(x))
#define rintf(x) rint((float)(x))
#define sinf(x) sin((float)(x))
#define cosf(x) cos((float)(x))
#define roundf(x) round((float)(x))
#define rsqrtf(x) rsqrt((float)(x))
#define sinpif(x) sinpi((float)(x))
#define cospif(x) cospi((float)(x))
#define tanpif(x) tanpi((float)(x))
#define powf(x, y) pow((float)(x), (float)(y))
#define atan2f(x, y) atan2((float)(x), (float)(y))
#define hypotf(x, y) hypot((float)(x), (float)(y))
#define fmodf(x, y) fmod((float)(x), (float)(y))
#define remainderf(x, y) remainder((float)(x), (float)(y))
#define copysignf(x, y) copysign((float)(x), (float)(y))
#define fdimf(x, y) fdim((float)(x), (float)(y))
#define nextafterf(x, y) nextafter((float)(x), (float)(y))
#define fminf(x, y) fmin((float)(x), (float)(y))
#define fmaxf(x, y) fmax((float)(x), (float)(y))
#define ldexpf(x, exponent) ldexp((float)(x), exponent)
#define fmaf(x, y, z) fma((float)(x), (float)(y), (float)(z))
#endif

#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#ifndef M_E
#define M_E 2.7182818284590452354
#endif
#ifndef M_SQRT1_2
#define M_SQRT1_2 0.70710678118654752440
#define M_SQRT2 1.41421356237309504880
#define M_LN2 0.69314718055994530942
#endif

/* These evaluate an argument twice. */
#define talus_min(a, b) ((b) < (a) ? (b) : (a))
#define talus_max(a, b) ((a) < (b) ? (b) : (a))

#endif
