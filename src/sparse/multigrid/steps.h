/* The steps of multigrid's set-up. What each gives is the caller's to give back to the workspace. */
#pragma once

#include "sparse/multigrid.h"

extern const talus_kernel_file tl_multigrid_levels, tl_multigrid_levels_f64;
#define TL_LEVEL_KERNELS(matrix) TL_FOR_TYPE(tl_multigrid_levels, (matrix)->values.type)

/* modes.c. The vectors that the matrix nearly annuls: [rows, count], in the options' type. */
talus_buffer tl_multigrid_modes(tl_workspace *work, int64_t rows, const tl_multigrid_options *options, int *count);

/* aggregate.c */

typedef struct tl_aggregates {
    int64_t count;
    talus_buffer of_node; /* -1 for a node with no strong link */
    talus_buffer strong;  /* the matrix's indices, with each weak link turned back to its own row */
} tl_aggregates;

/* A link is strong if it is at least `threshold` of the heaviest links of its two nodes. */
tl_aggregates tl_aggregate(tl_workspace *work, const tl_blocks *a, double threshold);

/* spectrum.c */

/* A little below the largest eigenvalue of the level's matrix, whose vectors it spoils. */
double tl_estimate_radius(tl_workspace *work, tl_level *level);

/* algebra.c */

/* Fills a buffer with 0, 1, 2... */
void tl_number(tl_workspace *work, const talus_buffer *places);
/* Turns counts, with a spare element after them, into starts. Gives their sum. */
int32_t tl_count_up(tl_workspace *work, const talus_buffer *counts);
/* The places of `keys` in the order of their values, and where each value below `end` starts among those. */
void tl_group_by_key(tl_workspace *work, const talus_buffer *keys, int64_t end, talus_buffer *starts,
                     talus_buffer *places);
tl_blocks tl_blocks_transpose(tl_workspace *work, const tl_blocks *matrix);
/* A row of `left` may repeat an index, and one of `right` may be a single -1, for nothing. On a GPU the rows of `right`
 * must be sorted, and those of the product are. */
tl_blocks tl_matrix_product(tl_workspace *work, const tl_blocks *left, const tl_blocks *right);
