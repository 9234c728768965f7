/* The kernel dialect: plain C that the C compiler, NVRTC and OpenCL all accept, through these macros alone.
 *
 * A kernel's body is group-level code, which opens blocks in which the group's items run in parallel. On the CPU a
 * block is a vectorised loop; elsewhere it is one thread's work, between two barriers unless marked _nosync.
 * Group-level code writes no memory, a block never assigns a group-level variable, and a value that outlives its block
 * is declared TALUS_PER_ITEM. `continue` ends an item. No compiler checks these rules, so the tests run every kernel on
 * OpenCL as well as on the CPU. */
#pragma once

#include "kernel/index.h"

#define TALUS_GROUP_SIZE 256

#if defined(__CUDACC_RTC__)
#define TALUS_GLOBAL
#define TALUS_LOCAL __shared__
#define TALUS_IN_LOCAL
#define TALUS_UNROLL _Pragma("unroll")
#define talus_item_ ((int)threadIdx.x)
#define talus_barrier_() __syncthreads()
#define talus_group() talus_group_
/* Pieces are functions, which a program's one entry calls with its groups counted from each piece's first. */
#define TALUS_KERNEL(name, arguments)                                                                                  \
    TL_INLINE void run(const talus_index talus_group_, TALUS_OWN_PARAMETERS arguments TALUS_SPLICED_PARAMETERS)

struct talus_any_pointer {
    void *address;
    template <typename T>
    __device__ operator T *() const {
        return (T *)address;
    }
};

/* A launch may be set up while the one before it still runs. This waits for that one's results, and then lets the next
 * be set up in turn. */
TL_INLINE void talus_follow_previous_launch() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

#elif defined(__OPENCL_VERSION__)
#define TALUS_GLOBAL __global
#define TALUS_LOCAL __local
#define TALUS_IN_LOCAL __local
#define TALUS_UNROLL _Pragma("unroll")
#define talus_item_ ((int)get_local_id(0))
#define talus_barrier_() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define talus_group() ((talus_index)get_group_id(0))
#define TALUS_KERNEL(name, arguments)                                                                                  \
    __kernel __attribute__((reqd_work_group_size(TALUS_GROUP_SIZE, 1, 1))) void talus_main(                            \
        TALUS_OWN_PARAMETERS arguments TALUS_SPLICED_PARAMETERS)

#else
#include "kernel/cpu_kernel.h"

#include <tgmath.h>
#define TALUS_ON_CPU
#define TALUS_GLOBAL
#define TALUS_LOCAL
#define TALUS_IN_LOCAL
#define TALUS_UNROLL _Pragma("GCC unroll 4")
#define talus_group() talus_group_
#define TALUS_KERNEL(name, arguments)                                                                                  \
    static inline void talus_body_(int64_t talus_group_, TALUS_SIGNATURE_ arguments);                                  \
    tl_cpu_kernel name;                                                                                                \
    void name(int64_t group, void *const *given) {                                                                     \
        talus_body_(group, TALUS_UNPACKED_ arguments);                                                                 \
    }                                                                                                                  \
    static inline void talus_body_(__attribute__((unused)) int64_t talus_group_, TALUS_SIGNATURE_ arguments)
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): these take types and names
#ifdef TALUS_ON_CPU
/* A kernel's arguments. Each is a pair: its declaration, and how the entry gets it from an address. */
#define TALUS_IN(type, name) (const type *name, (const type *))
#define TALUS_OUT(type, name) (type * name, (type *))
#define TALUS_VAL(type, name) (const type name, *(const type *))
#define talus_first_nosync(i, count)                                                                                   \
    for (int talus_end_ = (count) < TALUS_GROUP_SIZE ? (int)(count) : TALUS_GROUP_SIZE; talus_end_ > 0;                \
         talus_end_ = 0)                                                                                               \
    _Pragma("omp simd") for (int i = 0; i < talus_end_; i++)
#define talus_first(i, count) talus_first_nosync(i, count)
#define TALUS_PER_ITEM(name) name[TALUS_GROUP_SIZE]
#define talus_own(name, i) name[i]
#else
/* OpenCL 1.2 has no variadic macros, so a piece's definitions supply the one that opens its list of arguments. */
#define TALUS_IN(type, name) TALUS_GLOBAL const type *name
#define TALUS_OUT(type, name) TALUS_GLOBAL type *name
#define talus_first_nosync(i, count) for (int i = talus_item_, talus_due_ = i < (count); talus_due_; talus_due_ = 0)
#define talus_first(i, count)                                                                                          \
    for (int talus_open_ = (talus_barrier_(), 1); talus_open_; talus_open_ = (talus_barrier_(), 0))                    \
    talus_first_nosync(i, count)
#define TALUS_PER_ITEM(name) name
#define talus_own(name, i) name
#endif
// NOLINTEND(bugprone-macro-parentheses)

#define talus_each_item(i) talus_first(i, TALUS_GROUP_SIZE)
#define talus_each_item_nosync(i) talus_first_nosync(i, TALUS_GROUP_SIZE)

#ifdef TALUS_ON_CPU
/* The machinery that walks an argument list. */
#define TALUS_DECLARE_(declaration, cast) declaration __attribute__((unused))
#define TALUS_CAST_(declaration, cast) cast
#define TALUS_AS_DECLARATION_(position, pair) TALUS_DECLARE_ pair
#define TALUS_AS_UNPACKED_(position, pair) TALUS_CAST_ pair given[position]
#define TALUS_SIGNATURE_(...) TALUS_EACH_(TALUS_AS_DECLARATION_, __VA_ARGS__)
#define TALUS_UNPACKED_(...) TALUS_EACH_(TALUS_AS_UNPACKED_, __VA_ARGS__)
#define TALUS_TWELFTH_(a, b, c, d, e, f, g, h, i, j, k, chosen, ...) chosen
#define TALUS_EACH_(F, ...)                                                                                            \
    TALUS_TWELFTH_(__VA_ARGS__, TALUS_11_, TALUS_10_, TALUS_9_, TALUS_8_, TALUS_7_, TALUS_6_, TALUS_5_, TALUS_4_,      \
                   TALUS_3_, TALUS_2_, TALUS_1_, 0)                                                                    \
    (F, 0, __VA_ARGS__)
#define TALUS_1_(F, n, pair) F(n, pair)
#define TALUS_2_(F, n, pair, ...) F(n, pair), TALUS_1_(F, (n) + 1, __VA_ARGS__)
#define TALUS_3_(F, n, pair, ...) F(n, pair), TALUS_2_(F, (n) + 1, __VA_ARGS__)
#define TALUS_4_(F, n, pair, ...) F(n, pair), TALUS_3_(F, (n) + 1, __VA_ARGS__)
#define TALUS_5_(F, n, pair, ...) F(n, pair), TALUS_4_(F, (n) + 1, __VA_ARGS__)
#define TALUS_6_(F, n, pair, ...) F(n, pair), TALUS_5_(F, (n) + 1, __VA_ARGS__)
#define TALUS_7_(F, n, pair, ...) F(n, pair), TALUS_6_(F, (n) + 1, __VA_ARGS__)
#define TALUS_8_(F, n, pair, ...) F(n, pair), TALUS_7_(F, (n) + 1, __VA_ARGS__)
#define TALUS_9_(F, n, pair, ...) F(n, pair), TALUS_8_(F, (n) + 1, __VA_ARGS__)
#define TALUS_10_(F, n, pair, ...) F(n, pair), TALUS_9_(F, (n) + 1, __VA_ARGS__)
#define TALUS_11_(F, n, pair, ...) F(n, pair), TALUS_10_(F, (n) + 1, __VA_ARGS__)
#endif
