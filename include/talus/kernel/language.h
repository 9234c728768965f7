/* What differs between C, CUDA and OpenCL C in types, functions and kinds of memory. Part of talus/kernel.h.
 *
 * One of TALUS_ON_CPU, TALUS_ON_CUDA and TALUS_ON_OPENCL is defined, and TALUS_HAS_F64 where there are doubles.
 *   TALUS_HELPER       before a function that kernels call
 *   TALUS_LOCAL        before an array that a group shares, in the outermost scope of a TALUS_KERNEL
 *   TALUS_CONSTANT     before a table outside any function
 *   TALUS_GLOBAL, TALUS_IN_LOCAL, TALUS_IN_CONSTANT
 *                      before a pointer into an argument, a local array or constant memory; others point to private
 * data TALUS_UNROLL       before a short loop */
#ifndef TALUS_KERNEL_LANGUAGE_H
#define TALUS_KERNEL_LANGUAGE_H

#if defined(__CUDACC_RTC__)
typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned int uint32_t;
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define TALUS_ON_CUDA
#define TALUS_HELPER static __device__ __forceinline__
#define TALUS_LOCAL __shared__
#define TALUS_CONSTANT static __constant__ const
#define TALUS_GLOBAL
#define TALUS_IN_LOCAL
#define TALUS_IN_CONSTANT const
#define TALUS_UNROLL _Pragma("unroll")
#define talus_float_bits(value) __float_as_uint(value)
#define talus_bits_float(bits) __uint_as_float(bits)
#define talus_double_bits(value) ((uint64_t)__double_as_longlong(value))
#define talus_bits_double(bits) __longlong_as_double(bits)

#elif defined(__OPENCL_VERSION__)
#define int8_t char
#define uint8_t uchar
#define int16_t short
#define uint16_t ushort
#define int32_t int
#define uint32_t uint
#define int64_t long
#define uint64_t ulong
#define TALUS_ON_OPENCL
#define TALUS_HELPER static inline
#define TALUS_LOCAL __local
#define TALUS_CONSTANT __constant
#define TALUS_GLOBAL __global
#define TALUS_IN_LOCAL __local
#define TALUS_IN_CONSTANT __constant
#define TALUS_UNROLL _Pragma("unroll")
#define talus_float_bits(value) as_uint(value)
#define talus_bits_float(bits) as_float(bits)
#define talus_double_bits(value) as_ulong(value)
#define talus_bits_double(bits) as_double(bits)

#else
#include <stdbool.h>
#include <stdint.h>
#define TALUS_ON_CPU
#define TALUS_HAS_F64
/* Only what is inlined takes on the vector instructions of each version of a kernel. */
#define TALUS_INLINED_ static inline __attribute__((always_inline, unused))
/* `omp simd` gives no lane its own copy of an inlined function's arrays, and lanes that scatter into one would clash.
 * From gcc 12, clearing such arrays keeps the loop scalar if any of them outlives optimisation. An older gcc is kept
 * from AVX-512, which alone lets it scatter; and clang is left to prove for itself that lanes are independent. */
#if defined(TALUS_KERNEL_H) && !defined(__clang__) && __GNUC__ >= 12 && defined(__OPTIMIZE__)
#define TALUS_HELPER TALUS_INLINED_ __attribute__((optimize("trivial-auto-var-init=zero")))
#else
#define TALUS_HELPER TALUS_INLINED_
#endif
#define TALUS_PRAGMA_(text) _Pragma(#text)
#if defined(TALUS_KERNEL_H) && defined(__clang__)
#define TALUS_SIMD_(clauses) _Pragma("clang loop vectorize(enable)")
#elif defined(TALUS_KERNEL_H) && __GNUC__ < 12 && (defined(__AVX512F__) || defined(__ARM_FEATURE_SVE))
#define TALUS_SIMD_(clauses)
#else
#define TALUS_SIMD_(clauses) TALUS_PRAGMA_(omp simd clauses)
#endif
#ifdef TALUS_CHECKED_ /* one thread runs, and the compiler reports no access to its stack */
#define TALUS_LOCAL static __attribute__((section("talus_local")))
#elif defined(TALUS_KERNEL_H) && defined(__OPTIMIZE__) && !defined(TALUS_ANY_LOCAL_SIZE) && !defined(__clang__)
/* The end of an array's scope is the one place where a prefix gets to see its size. */
void talus_local_array_is_too_large(void) __attribute__((error("no GPU has more than 48 KiB of local memory")));
TALUS_INLINED_ void talus_measure_local_(void *array) {
    if (__builtin_object_size(array, 2) > 48 << 10)
        talus_local_array_is_too_large();
}
#define TALUS_LOCAL __attribute__((cleanup(talus_measure_local_)))
#else
#define TALUS_LOCAL
#endif
#define TALUS_CONSTANT static const
#define TALUS_GLOBAL
#define TALUS_IN_LOCAL
#define TALUS_IN_CONSTANT const
#define TALUS_UNROLL _Pragma("GCC unroll 4")
#define talus_float_bits(value) ((union talus_float_word_){.number = (value)}.word)
#define talus_bits_float(bits) ((union talus_float_word_){.word = (bits)}.number)
#define talus_double_bits(value) ((union talus_double_word_){.number = (value)}.word)
#define talus_bits_double(bits) ((union talus_double_word_){.word = (bits)}.number)
union talus_float_word_ {
    float number;
    uint32_t word;
};
union talus_double_word_ {
    double number;
    uint64_t word;
};
#endif

#endif
