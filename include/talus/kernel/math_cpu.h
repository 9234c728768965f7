/* The math library of kernels on the CPU, in forms that vectorise. Part of talus/kernel.h. */
#ifndef TALUS_KERNEL_MATH_CPU_H
#define TALUS_KERNEL_MATH_CPU_H

#include <talus/kernel/language.h>

#include <float.h>
#include <limits.h>
#include <math.h>

// NOLINTBEGIN(readability-redundant-declaration, bugprone-macro-parentheses)
int printf(const char *restrict, ...);
int abs(int);
long labs(long);
long long llabs(long long);
float exp10f(float);
double exp10(double);

/* glibc has vector forms of these, but says so only under -ffast-math. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && !defined(TALUS_CHECKED_)
#define TALUS_VECTOR_FORM_ __attribute__((simd("notinbranch")))
#define TALUS_VECTOR_1_(name)                                                                                          \
    TALUS_VECTOR_FORM_ float name##f(float);                                                                           \
    TALUS_VECTOR_FORM_ double name(double);
#define TALUS_VECTOR_2_(name)                                                                                          \
    TALUS_VECTOR_FORM_ float name##f(float, float);                                                                    \
    TALUS_VECTOR_FORM_ double name(double, double);
// clang-format off
TALUS_VECTOR_1_(exp) TALUS_VECTOR_1_(log) TALUS_VECTOR_2_(pow)
#if __GLIBC_PREREQ(2, 35)
TALUS_VECTOR_1_(exp2) TALUS_VECTOR_1_(exp10) TALUS_VECTOR_1_(expm1) TALUS_VECTOR_1_(cbrt) TALUS_VECTOR_2_(hypot)
TALUS_VECTOR_1_(log2) TALUS_VECTOR_1_(log10) TALUS_VECTOR_1_(log1p) TALUS_VECTOR_1_(erf) TALUS_VECTOR_1_(erfc)
TALUS_VECTOR_1_(tan) TALUS_VECTOR_1_(asin) TALUS_VECTOR_1_(acos) TALUS_VECTOR_1_(atan) TALUS_VECTOR_2_(atan2)
TALUS_VECTOR_1_(sinh) TALUS_VECTOR_1_(cosh) TALUS_VECTOR_1_(tanh)
TALUS_VECTOR_1_(asinh) TALUS_VECTOR_1_(acosh) TALUS_VECTOR_1_(atanh)
#endif
// clang-format on
#else
#define TALUS_VECTOR_FORM_
#endif

/* Under their own names the compiler would merge a sine and a cosine into a call that has no vector form. The other
 * functions here do not vectorise as the library has them. `f` is the suffix of a precision's names. */
#define TALUS_OWN_MATH_(real, f, below_half)                                                                           \
    TALUS_VECTOR_FORM_ __attribute__((const, nothrow)) real talus_sin_##f(real) __asm__("sin" #f);                     \
    TALUS_VECTOR_FORM_ __attribute__((const, nothrow)) real talus_cos_##f(real) __asm__("cos" #f);                     \
    TALUS_HELPER real talus_fmin_##f(real a, real b) {                                                                 \
        return ((a < b) | (b != b)) ? a : b;                                                                           \
    }                                                                                                                  \
    TALUS_HELPER real talus_fmax_##f(real a, real b) {                                                                 \
        return ((a > b) | (b != b)) ? a : b;                                                                           \
    }                                                                                                                  \
    TALUS_HELPER real talus_round_##f(real x) {                                                                        \
        return trunc##f(x + copysign##f(below_half, x));                                                               \
    }                                                                                                                  \
    TALUS_HELPER real talus_rsqrt_##f(real x) {                                                                        \
        return 1 / sqrt##f(x);                                                                                         \
    }                                                                                                                  \
    TALUS_HELPER real talus_sinpi_##f(real x) {                                                                        \
        const real turn = x - 2 * rint##f(x / 2), size = fabs##f(turn);                                                \
        return talus_sin_##f(copysign##f(size > (real)0.5 ? 1 - size : size, turn) * (real)3.14159265358979323846);    \
    }                                                                                                                  \
    TALUS_HELPER real talus_cospi_##f(real x) {                                                                        \
        return talus_sinpi_##f((real)0.5 - fabs##f(x - 2 * rint##f(x / 2)));                                           \
    }                                                                                                                  \
    TALUS_HELPER real talus_tanpi_##f(real x) {                                                                        \
        return talus_sinpi_##f(x) / talus_cospi_##f(x);                                                                \
    }
                        TALUS_OWN_MATH_(float, f, 0x1.fffffep-2F) TALUS_OWN_MATH_(double, , 0x1.fffffffffffffp-2)

#define TALUS_BY_TYPE_(name, sample) _Generic((sample), float : name##f, default : name)
// NOLINTEND(readability-redundant-declaration, bugprone-macro-parentheses)
#define sqrt(x) TALUS_BY_TYPE_(sqrt, x)(x)
#define cbrt(x) TALUS_BY_TYPE_(cbrt, x)(x)
#define exp(x) TALUS_BY_TYPE_(exp, x)(x)
#define exp2(x) TALUS_BY_TYPE_(exp2, x)(x)
#define exp10(x) TALUS_BY_TYPE_(exp10, x)(x)
#define expm1(x) TALUS_BY_TYPE_(expm1, x)(x)
#define log(x) TALUS_BY_TYPE_(log, x)(x)
#define log2(x) TALUS_BY_TYPE_(log2, x)(x)
#define log10(x) TALUS_BY_TYPE_(log10, x)(x)
#define log1p(x) TALUS_BY_TYPE_(log1p, x)(x)
#define tan(x) TALUS_BY_TYPE_(tan, x)(x)
#define asin(x) TALUS_BY_TYPE_(asin, x)(x)
#define acos(x) TALUS_BY_TYPE_(acos, x)(x)
#define atan(x) TALUS_BY_TYPE_(atan, x)(x)
#define sinh(x) TALUS_BY_TYPE_(sinh, x)(x)
#define cosh(x) TALUS_BY_TYPE_(cosh, x)(x)
#define tanh(x) TALUS_BY_TYPE_(tanh, x)(x)
#define asinh(x) TALUS_BY_TYPE_(asinh, x)(x)
#define acosh(x) TALUS_BY_TYPE_(acosh, x)(x)
#define atanh(x) TALUS_BY_TYPE_(atanh, x)(x)
#define erf(x) TALUS_BY_TYPE_(erf, x)(x)
#define erfc(x) TALUS_BY_TYPE_(erfc, x)(x)
#define tgamma(x) TALUS_BY_TYPE_(tgamma, x)(x)
#define lgamma(x) TALUS_BY_TYPE_(lgamma, x)(x)
#define fabs(x) TALUS_BY_TYPE_(fabs, x)(x)
#define floor(x) TALUS_BY_TYPE_(floor, x)(x)
#define ceil(x) TALUS_BY_TYPE_(ceil, x)(x)
#define trunc(x) TALUS_BY_TYPE_(trunc, x)(x)
#define rint(x) TALUS_BY_TYPE_(rint, x)(x)
#define pow(x, y) TALUS_BY_TYPE_(pow, (x) + (y))(x, y)
#define atan2(x, y) TALUS_BY_TYPE_(atan2, (x) + (y))(x, y)
#define hypot(x, y) TALUS_BY_TYPE_(hypot, (x) + (y))(x, y)
#define fmod(x, y) TALUS_BY_TYPE_(fmod, (x) + (y))(x, y)
#define remainder(x, y) TALUS_BY_TYPE_(remainder, (x) + (y))(x, y)
#define copysign(x, y) TALUS_BY_TYPE_(copysign, (x) + (y))(x, y)
#define fdim(x, y) TALUS_BY_TYPE_(fdim, (x) + (y))(x, y)
#define nextafter(x, y) TALUS_BY_TYPE_(nextafter, (x) + (y))(x, y)
#define ldexp(x, exponent) TALUS_BY_TYPE_(ldexp, x)(x, exponent)
#define fma(x, y, z) TALUS_BY_TYPE_(fma, (x) + (y) + (z))(x, y, z)
#define sin(x) TALUS_BY_TYPE_(talus_sin_, x)(x)
#define sinf(x) talus_sin_f(x)
#define cos(x) TALUS_BY_TYPE_(talus_cos_, x)(x)
#define cosf(x) talus_cos_f(x)
#define round(x) TALUS_BY_TYPE_(talus_round_, x)(x)
#define roundf(x) talus_round_f(x)
#define rsqrt(x) TALUS_BY_TYPE_(talus_rsqrt_, x)(x)
#define rsqrtf(x) talus_rsqrt_f(x)
#define sinpi(x) TALUS_BY_TYPE_(talus_sinpi_, x)(x)
#define sinpif(x) talus_sinpi_f(x)
#define cospi(x) TALUS_BY_TYPE_(talus_cospi_, x)(x)
#define cospif(x) talus_cospi_f(x)
#define tanpi(x) TALUS_BY_TYPE_(talus_tanpi_, x)(x)
#define tanpif(x) talus_tanpi_f(x)
#define fmin(x, y) TALUS_BY_TYPE_(talus_fmin_, (x) + (y))(x, y)
#define fminf(x, y) talus_fmin_f(x, y)
#define fmax(x, y) TALUS_BY_TYPE_(talus_fmax_, (x) + (y))(x, y)
#define fmaxf(x, y) talus_fmax_f(x, y)

#define talus_popcount(bits) __builtin_popcount(bits)
#define talus_popcount64(bits) __builtin_popcountll(bits)

                            TALUS_HELPER int talus_clz(uint32_t bits) {
    return bits ? __builtin_clz(bits) : 32;
}

TALUS_HELPER int talus_clz64(uint64_t bits) {
    return bits ? __builtin_clzll(bits) : 64;
}

#endif
