/* The whole of a product's b, packed before the work begins instead of a layer at a time: slices as wide as a tile, one
 * after another, each with all the depth. The last is padded to whole vectors. */
#pragma once

#include "ops/cpu/walk.h"
#include "ops/op.h"

/* Where the tasks of a node keep its weights once they are packed or transformed: in scratch memory, or if the weights
 * are fixed, among the tickets, from one run to the next. */
typedef struct tl_keeping {
    int64_t size;     /* floats */
    int first_ticket; /* 0 for scratch memory */
} tl_keeping;

/* Adds to the task's tickets, or gives `scratch_size` more floats. */
tl_keeping tl_keep(const tl_value *weights, int64_t size, tl_task *task, int64_t *scratch_size);
/* Gives the place, and whether the team must fill it. If so each thread does its share, and calls tl_kept_filled. */
bool tl_kept_find(const tl_keeping *keeping, void *tickets, float *scratch, float **place);
void tl_kept_filled(const tl_keeping *keeping, const tl_team *team, void *tickets);

int64_t tl_packed_size(int64_t depth, int64_t columns);
/* This thread's share. */
void tl_pack_slices(const tl_kernels *kernels, const tl_team *team, const tl_matrix *b, int64_t depth, int64_t columns,
                    float *to);
/* Any block of up to TL_MOST_PACKED rows and columns, into rows of whole vectors. */
enum { TL_MOST_PACKED = 272 };
void tl_pack_block(const tl_kernels *kernels, float *to, const tl_matrix *matrix, tl_range rows, tl_range columns);
