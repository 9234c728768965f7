/* How Hopper's product may be tiled for one node, ranked by an estimate of its time. */
#pragma once

#include "ops/product/hopper/problem.h"

enum { TL_HOPPER_TILINGS = 16, TL_WARPGROUP = 128 };

/* The names are product.cu's. */
typedef struct tl_hopper_tiling {
    tl_hopper_problem problem; /* slid or not */
    int warpgroups_m, warpgroups_n, blocks_m, width, teams;
    int resident; /* groups to a multiprocessor */
    int m, n, stages, splits, shared_bytes;
    int registers, loader_registers; /* of each thread */
    int64_t groups;
    double cycles;
} tl_hopper_tiling;

static inline int tl_hopper_consumers(const tl_hopper_tiling *tiling) {
    return tiling->warpgroups_m * tiling->warpgroups_n * tiling->teams;
}

static inline bool tl_hopper_is_turned(const tl_hopper_tiling *tiling) {
    return tiling->blocks_m > 2;
}

/* Fills `best`, which has room for TL_HOPPER_TILINGS, fastest first, and gives their number. */
int tl_rank_hopper_tilings(const tl_site *site, const tl_hopper_problem *problem, tl_hopper_tiling *best);
