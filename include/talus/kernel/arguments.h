/* A kernel's arguments: up to 32, each of a number type or a struct of those. Part of talus/kernel.h.
 *
 * Arrays may overlap, but a kernel must not read through a TALUS_IN what it has written through another argument. */
#ifndef TALUS_KERNEL_ARGUMENTS_H
#define TALUS_KERNEL_ARGUMENTS_H

#include <talus/kernel/language.h>

#define TALUS_VAL(type, name) (0, type, name)   /* one value */
#define TALUS_IN(type, name) (1, type, name)    /* an array that is only read */
#define TALUS_OUT(type, name) (2, type, name)   /* one that is written: a host array is not copied to the device */
#define TALUS_INOUT(type, name) (3, type, name) /* one that is read too, or only partly written */
#define TALUS_CONST(type, name) (4, type, name) /* one in constant memory: 64 KiB at most */

/* Gives F(mark, type, name) for each of a list of arguments. */
#define TALUS_EACH_(F, list) TALUS_PADDED_(F, TALUS_OPENED_ list)
#define TALUS_OPENED_(...) __VA_ARGS__
#define TALUS_PADDED_(F, ...)                                                                                          \
    TALUS_32_(F, __VA_ARGS__, , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , , )
#define TALUS_32_(F, ...) TALUS_8_(F, TALUS_24_, __VA_ARGS__)
#define TALUS_24_(F, ...) TALUS_8_B_(F, TALUS_16_, __VA_ARGS__)
#define TALUS_16_(F, ...) TALUS_8_C_(F, TALUS_LAST_8_, __VA_ARGS__)
#define TALUS_8_(F, next, a, b, c, d, e, f, g, h, ...) TALUS_ALL_(F, a, b, c, d, e, f, g, h) next(F, __VA_ARGS__)
#define TALUS_8_B_(F, next, a, b, c, d, e, f, g, h, ...) TALUS_ALL_(F, a, b, c, d, e, f, g, h) next(F, __VA_ARGS__)
#define TALUS_8_C_(F, next, a, b, c, d, e, f, g, h, ...) TALUS_ALL_(F, a, b, c, d, e, f, g, h) next(F, __VA_ARGS__)
#define TALUS_LAST_8_(F, a, b, c, d, e, f, g, h, more, ...)                                                            \
    TALUS_ALL_(F, a, b, c, d, e, f, g, h) TALUS_ONE_(a_kernel_takes_32_arguments_at_most, more)
#define TALUS_ALL_(F, a, b, c, d, e, f, g, h) TALUS_FOUR_(F, a, b, c, d) TALUS_FOUR_(F, e, f, g, h)
#define TALUS_FOUR_(F, a, b, c, d) TALUS_ONE_(F, a) TALUS_ONE_(F, b) TALUS_ONE_(F, c) TALUS_ONE_(F, d)
/* The padding gives nothing: only a real argument has the brackets that turn the probe into two. */
#define TALUS_ONE_(F, argument) TALUS_SECOND_(TALUS_PROBE_ argument, TALUS_SKIP_, )(F, argument)
#define TALUS_PROBE_(...) , TALUS_APPLY_
#define TALUS_SECOND_(...) TALUS_SECOND_OF_(__VA_ARGS__)
#define TALUS_SECOND_OF_(first, second, ...) second
#define TALUS_APPLY_(F, argument) F argument
#define TALUS_SKIP_(F, argument)

// NOLINTBEGIN(bugprone-macro-parentheses): these take types and names
#ifdef TALUS_ON_CPU
#define TALUS_UNUSED_ __attribute__((unused))
#else
#define TALUS_UNUSED_
#endif
#if defined(TALUS_MAY_ALIAS_)
#define TALUS_RESTRICT_
#elif defined(TALUS_ON_OPENCL)
#define TALUS_RESTRICT_ restrict
#else
#define TALUS_RESTRICT_ __restrict__
#endif
#define TALUS_TYPE_0_(type) const type
#define TALUS_TYPE_1_(type) TALUS_GLOBAL const type *TALUS_RESTRICT_
#define TALUS_TYPE_2_(type) TALUS_GLOBAL type *
#define TALUS_TYPE_3_(type) TALUS_GLOBAL type *
#define TALUS_TYPE_4_(type) TALUS_IN_CONSTANT type *TALUS_RESTRICT_
#define TALUS_AS_PARAMETER_(mark, type, name) , TALUS_TYPE_##mark##_(type) name TALUS_UNUSED_
#define TALUS_AS_NAME_(mark, type, name) , name
/* On the CPU: a declaration that takes the next of a list of addresses. */
#define TALUS_TAKE_0_(type) *(const type *)
#define TALUS_TAKE_1_(type) (const type *)
#define TALUS_TAKE_2_(type) (type *)
#define TALUS_TAKE_3_(type) (type *)
#define TALUS_TAKE_4_(type) (const type *)
#define TALUS_AS_TAKEN_(mark, type, name) TALUS_TYPE_##mark##_(type) name = TALUS_TAKE_##mark##_(type) * talus_given_++;

/* What a body is told of its place. */
#define TALUS_PLACE_                                                                                                   \
    const int64_t talus_x_ TALUS_UNUSED_, const int64_t talus_y_ TALUS_UNUSED_, const int64_t talus_z_ TALUS_UNUSED_,  \
        const int64_t talus_width_ TALUS_UNUSED_, const int64_t talus_height_ TALUS_UNUSED_,                           \
        const int64_t talus_depth_ TALUS_UNUSED_, const int talus_pass_ TALUS_UNUSED_
/* A group's size travels in the type of a pointer, and so stays a constant. */
#define TALUS_SHAPE_(size) char(*const talus_shape_)[size] TALUS_UNUSED_

/* X(T, type, its talus_dtype). Any other is TALUS_RAW. */
#define TALUS_NUMBER_TYPES_(X, T)                                                                                      \
    X(T, float, 0)                                                                                                     \
    X(T, unsigned char, 4)                                                                                             \
    X(T, signed char, 5)                                                                                               \
    X(T, char, 5)                                                                                                      \
    X(T, unsigned short, 6)                                                                                            \
    X(T, short, 7)                                                                                                     \
    X(T, unsigned, 8)                                                                                                  \
    X(T, int, 9) X(T, unsigned long, 10) X(T, long, 11) TALUS_DOUBLE_TYPE_(X, T) TALUS_LONG_TYPES_(X, T)
#ifdef TALUS_HAS_F64
#define TALUS_DOUBLE_TYPE_(X, T) X(T, double, 1)
#else
#define TALUS_DOUBLE_TYPE_(X, T)
#endif
#ifdef TALUS_ON_OPENCL
#define TALUS_LONG_TYPES_(X, T)
#else
#define TALUS_LONG_TYPES_(X, T) X(T, unsigned long long, 10) X(T, long long, 11)
#endif
/* Not by _Generic, in which NVIDIA's OpenCL matches no pointer. */
#define TALUS_AS_CASE_(given, type, code) __builtin_types_compatible_p(given, type) ? code:
#define TALUS_CODE_OF_(type) (TALUS_NUMBER_TYPES_(TALUS_AS_CASE_, type) 100)
// NOLINTEND(bugprone-macro-parentheses)

#endif
