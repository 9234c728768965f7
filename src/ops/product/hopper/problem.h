/* A product as Hopper's kernel sees it: its matrices, and how the copy engine walks the tensor under the window. */
#pragma once

#include "ops/op.h"
#include "ops/product/params.h"

typedef struct tl_hopper_problem {
    const tl_product_params *params;
    int64_t m, n;      /* in one group and phase; a weight gradient's `n` is padded to 64 at each tap */
    int64_t steps;     /* of 64 terms, in all phases together */
    int64_t phases;    /* see tiles.cuh */
    int64_t positions; /* of the walk */
    int64_t row;       /* the length of the result's rows */
    int map_rank;      /* 2 where the window never moves */
    int walked[3], lower[3], upper[3];
    int slide; /* the taps that share one copy of the tensor under the window; see tiles.cuh */
    int line;  /* the positions of the walk's last axis that have a place */
} tl_hopper_problem;

/* False if the kernel cannot take the node. */
bool tl_hopper_describe(const tl_site *site, tl_hopper_problem *problem);
/* Makes the taps along the last axis share their copies. False if they cannot. */
bool tl_hopper_slide(tl_hopper_problem *problem);
/* The boxes of the two operands, but for their addresses, with tiles of `m` by `n`. */
void tl_hopper_boxes(const tl_hopper_problem *problem, int m, int n, tl_tensor_box *boxes);
