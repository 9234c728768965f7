/* Atomic updates of an argument's or a local array's element. Part of talus/kernel.h.
 *
 * Each takes a pointer and gives the value that was there.
 *   talus_atomic_add, _sub, _min, _max, _exchange (at, value)   32- and 64-bit integers, float and double
 *   talus_atomic_and, _or, _xor (at, value)                     integers
 *   talus_atomic_compare_exchange(at, expected, value)          integers
 *   talus_atomic_load(at)                                       any of these types
 *   talus_local_add(at, value)                                  local arrays only, and far cheaper on the CPU
 * They order nothing else: talus_fence() makes an item's earlier writes visible to other groups before its later ones.
 * The order of float additions, and so their rounding, differs from run to run. */
#ifndef TALUS_KERNEL_ATOMICS_H
#define TALUS_KERNEL_ATOMICS_H

#include <talus/kernel/language.h>

// NOLINTBEGIN(bugprone-macro-parentheses): these take types and operators
#if defined(TALUS_ON_CPU)
/* Tries until nobody else has come between. `next` is an expression of the old value and the given one. */
#define TALUS_UPDATE_(at, value, next)                                                                                 \
    __extension__({                                                                                                    \
        __auto_type talus_at_ = (at);                                                                                  \
        __typeof__(*talus_at_ + 0) talus_given_ = (value), talus_old_, talus_new_;                                     \
        __atomic_load(talus_at_, &talus_old_, __ATOMIC_RELAXED);                                                       \
        do                                                                                                             \
            talus_new_ = (next);                                                                                       \
        while (                                                                                                        \
            !__atomic_compare_exchange(talus_at_, &talus_old_, &talus_new_, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED));   \
        talus_old_;                                                                                                    \
    })
#define TALUS_IS_REAL_(at) _Generic(*(at), float : 1, double : 1, default : 0)
#define TALUS_AS_INTEGERS_(at) _Generic(*(at), float : (int *)(at), double : (int *)(at), default : (at))
#define talus_atomic_add(at, value)                                                                                    \
    __builtin_choose_expr(TALUS_IS_REAL_(at), TALUS_UPDATE_(at, value, talus_old_ + talus_given_),                     \
                          __atomic_fetch_add(TALUS_AS_INTEGERS_(at), value, __ATOMIC_RELAXED))
#define talus_atomic_min(at, value) TALUS_UPDATE_(at, value, talus_given_ < talus_old_ ? talus_given_ : talus_old_)
#define talus_atomic_max(at, value) TALUS_UPDATE_(at, value, talus_given_ > talus_old_ ? talus_given_ : talus_old_)
#define talus_atomic_exchange(at, value) TALUS_UPDATE_(at, value, talus_given_)
#define talus_atomic_and(at, value) __atomic_fetch_and(at, value, __ATOMIC_RELAXED)
#define talus_atomic_or(at, value) __atomic_fetch_or(at, value, __ATOMIC_RELAXED)
#define talus_atomic_xor(at, value) __atomic_fetch_xor(at, value, __ATOMIC_RELAXED)
#define talus_atomic_compare_exchange(at, expected, value) __sync_val_compare_and_swap(at, expected, value)
#define talus_atomic_load(at)                                                                                          \
    __extension__({                                                                                                    \
        __typeof__(*(at) + 0) talus_seen_;                                                                             \
        __atomic_load(at, &talus_seen_, __ATOMIC_RELAXED);                                                             \
        talus_seen_;                                                                                                   \
    })
#define talus_atomic_sub(at, value) talus_atomic_add(at, -(__typeof__(*(at) + 0))(value))
#define talus_fence() __atomic_thread_fence(__ATOMIC_SEQ_CST)
#ifdef TALUS_CHECKED_
#define talus_local_add(at, value) talus_atomic_add(at, value)
#else
/* One thread runs a whole group, so it is enough that the loop is not vectorised. */
#define talus_local_add(at, value)                                                                                     \
    __extension__({                                                                                                    \
        volatile __typeof__(*(at)) *talus_cell_ = (at);                                                                \
        __typeof__(*(at)) talus_held_ = *talus_cell_;                                                                  \
        *talus_cell_ = talus_held_ + (value);                                                                          \
        talus_held_;                                                                                                   \
    })
#endif

#elif !defined(TALUS_NO_ATOMICS_) /* which spares the compiler these, in a program that has no use for them */
#ifdef TALUS_ON_CUDA
#define TALUS_OVERLOAD_ TALUS_HELPER
#define TALUS_SPACES_(X, ...) X(, __VA_ARGS__)
#define TALUS_NATIVE_(bits, cuda, opencl) atomic##cuda
#define talus_fence() __threadfence()
#else
#define TALUS_OVERLOAD_ TALUS_HELPER __attribute__((overloadable))
#define TALUS_SPACES_(X, ...) X(__global, __VA_ARGS__) X(__local, __VA_ARGS__)
#define TALUS_NATIVE_(bits, cuda, opencl) TALUS_NATIVE_##bits##_(atomic_##opencl, atom_##opencl)
#define TALUS_NATIVE_32_(narrow, wide) narrow
#define TALUS_NATIVE_64_(narrow, wide) wide
#define talus_fence() mem_fence(CLK_GLOBAL_MEM_FENCE)
#endif

/* An operation that the device has, on words of type `word`. */
#define TALUS_DIRECT_(space, type, word, name, native)                                                                 \
    TALUS_OVERLOAD_ type talus_atomic_##name(space type *at, type value) {                                             \
        return (type)native((space word *)at, (word)value);                                                            \
    }
/* One that is tried until nobody else has come between. */
#define TALUS_RETRIED_(space, type, word, name, next)                                                                  \
    TALUS_OVERLOAD_ type talus_atomic_##name(space type *at, type value) {                                             \
        union {                                                                                                        \
            word bits;                                                                                                 \
            type number;                                                                                               \
        } old, made;                                                                                                   \
        word seen = *(volatile space word *)at;                                                                        \
        do {                                                                                                           \
            old.bits = seen;                                                                                           \
            made.number = next;                                                                                        \
            seen = talus_atomic_compare_exchange((space word *)at, old.bits, made.bits);                               \
        } while (seen != old.bits);                                                                                    \
        return old.number;                                                                                             \
    }
#define TALUS_DERIVED_(space, type)                                                                                    \
    TALUS_OVERLOAD_ type talus_atomic_sub(space type *at, type value) {                                                \
        return talus_atomic_add(at, -value);                                                                           \
    }                                                                                                                  \
    TALUS_OVERLOAD_ type talus_atomic_load(space type *at) {                                                           \
        return *(volatile space type *)at;                                                                             \
    }
#define TALUS_INTEGER_ATOMICS_(space, type, word, bits)                                                                \
    TALUS_OVERLOAD_ type talus_atomic_compare_exchange(space type *at, type expected, type value) {                    \
        return (type)TALUS_NATIVE_(bits, CAS, cmpxchg)((space word *)at, (word)expected, (word)value);                 \
    }                                                                                                                  \
    TALUS_DIRECT_(space, type, word, add, TALUS_NATIVE_(bits, Add, add))                                               \
    TALUS_DIRECT_(space, type, word, exchange, TALUS_NATIVE_(bits, Exch, xchg))                                        \
    TALUS_DIRECT_(space, type, type, min, TALUS_NATIVE_(bits, Min, min))                                               \
    TALUS_DIRECT_(space, type, type, max, TALUS_NATIVE_(bits, Max, max))                                               \
    TALUS_DIRECT_(space, type, word, and, TALUS_NATIVE_(bits, And, and))                                               \
    TALUS_DIRECT_(space, type, word, or, TALUS_NATIVE_(bits, Or, or))                                                  \
    TALUS_DIRECT_(space, type, word, xor, TALUS_NATIVE_(bits, Xor, xor))                                               \
    TALUS_DERIVED_(space, type)
#if defined(TALUS_ON_CUDA) && __CUDA_ARCH__ >= 600
#define TALUS_REAL_ADD_(space, type, word) TALUS_DIRECT_(space, type, type, add, atomicAdd)
#else
#define TALUS_REAL_ADD_(space, type, word) TALUS_RETRIED_(space, type, word, add, old.number + value)
#endif
#define TALUS_REAL_ATOMICS_(space, type, word)                                                                         \
    TALUS_REAL_ADD_(space, type, word)                                                                                 \
    TALUS_RETRIED_(space, type, word, exchange, value)                                                                 \
    TALUS_RETRIED_(space, type, word, min, value < old.number ? value : old.number)                                    \
    TALUS_RETRIED_(space, type, word, max, value > old.number ? value : old.number)                                    \
    TALUS_DERIVED_(space, type)

TALUS_SPACES_(TALUS_INTEGER_ATOMICS_, uint32_t, uint32_t, 32)
TALUS_SPACES_(TALUS_INTEGER_ATOMICS_, int32_t, uint32_t, 32)
TALUS_SPACES_(TALUS_REAL_ATOMICS_, float, uint32_t)
#if defined(TALUS_ON_CUDA) || (defined(cl_khr_int64_base_atomics) && defined(cl_khr_int64_extended_atomics))
#ifdef TALUS_ON_OPENCL
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
TALUS_SPACES_(TALUS_INTEGER_ATOMICS_, uint64_t, uint64_t, 64)
TALUS_SPACES_(TALUS_INTEGER_ATOMICS_, int64_t, uint64_t, 64)
#ifdef TALUS_HAS_F64
TALUS_SPACES_(TALUS_REAL_ATOMICS_, double, uint64_t)
#endif
#endif
#define talus_local_add(at, value) talus_atomic_add(at, value)
#endif
// NOLINTEND(bugprone-macro-parentheses)

#endif
