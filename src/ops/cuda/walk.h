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
/* A candidate's count_variants, for a kernel that takes any node. */
int tl_walk_always(const tl_site *site);
/* The longest run of a kernel whose result, in aligned stretches of `adjacent`, comes from such stretches of its first
 * input. */
int tl_walk_longest_run(const tl_node *node, int64_t adjacent);
talus_status tl_prepare_walk(const tl_site *site, const tl_walk_kernel *kernel, tl_task *task);
