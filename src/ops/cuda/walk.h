/* Sets up a kernel that is built on walk.cuh. */
#pragma once

#include "ops/op.h"

typedef struct tl_walk_kernel {
    const char *path;
    const char *constants; /* its own, or NULL */
    int64_t columns;       /* what its rows must be, or 0 for any */
    int longest_run;       /* a power of two, up to 8 */
    int loads;             /* how many it starts for each run, besides the epilogue's */
} tl_walk_kernel;

/* Whether the node's sums, if it has any, suit rows of `columns`. */
bool tl_walk_suits(const tl_node *node, int64_t columns);
talus_status tl_prepare_walk(const tl_site *site, const tl_walk_kernel *kernel, tl_task *task);
