/* The part of dialect.kernel.h that no GPU sees. */
#pragma once

#define TALUS_MAY_ALIAS_ /* the planner may give a result its input's memory */

#include "kernel/cpu_kernel.h"

#include <talus/kernel/arguments.h>
#include <tgmath.h>

#define talus_group() talus_group_
#define TALUS_KERNEL(name, arguments)                                                                                  \
    static inline void talus_body_(int64_t talus_group_ TALUS_EACH_(TALUS_AS_PARAMETER_, arguments));                  \
    tl_cpu_kernel name;                                                                                                \
    void name(int64_t talus_group_, void *const *talus_given_) {                                                       \
        TALUS_EACH_(TALUS_AS_TAKEN_, arguments)                                                                        \
        talus_body_(talus_group_ TALUS_EACH_(TALUS_AS_NAME_, arguments));                                              \
    }                                                                                                                  \
    static inline void talus_body_(TALUS_UNUSED_ int64_t talus_group_ TALUS_EACH_(TALUS_AS_PARAMETER_, arguments))
