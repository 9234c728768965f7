/* The kernel dialect (talus/kernel.h) as operations use it. Its language and blocks are the public ones. Only a
 * kernel's head differs: every group has 256 items and a range one axis, sizes are constants, and a GPU program may
 * hold several kernels and their epilogues. No compiler checks the rules of blocks, so the tests run every kernel on
 * OpenCL too. */
#pragma once

#define TALUS_GROUP_SIZE 256

#include "kernel/index.h"

#include <talus/kernel/blocks.h>

#if defined(TALUS_ON_CUDA)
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

#elif defined(TALUS_ON_OPENCL)
#define talus_group() ((talus_index)get_group_id(0))
#define TALUS_KERNEL(name, arguments)                                                                                  \
    __kernel __attribute__((reqd_work_group_size(TALUS_GROUP_SIZE, 1, 1))) void talus_main(                            \
        TALUS_OWN_PARAMETERS arguments TALUS_SPLICED_PARAMETERS)
#endif

#ifdef TALUS_ON_CPU
#include "kernel/cpu_dialect.h"
#else
/* OpenCL 1.2 has no variadic macros, so a piece's definitions supply the one that opens its list of arguments. */
// NOLINTBEGIN(bugprone-macro-parentheses): these take types and names
#define TALUS_IN(type, name) TALUS_GLOBAL const type *name
#define TALUS_OUT(type, name) TALUS_GLOBAL type *name
// NOLINTEND(bugprone-macro-parentheses)
#endif
