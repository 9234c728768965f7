/* The incomplete factorisation ILU(0), which keeps the matrix's own pattern. */
#pragma once

#include "sparse/blocks.h"

/* Rows in an order in which each level needs only those before it. A CPU takes the rows as they come, and has none. */
typedef struct tl_ilu_schedule {
    int32_t level_count, *level_starts;
    talus_buffer starts, rows;
} tl_ilu_schedule;

/* It borrows its workspace and the matrix's pattern. Release it whether or not the set-up worked. */
typedef struct tl_ilu {
    tl_workspace *work;
    tl_blocks factors;      /* with the pivots inverted */
    talus_buffer diagonals; /* their places */
    talus_buffer ruined;    /* a count of pivots */
    double shift;           /* what was added to the diagonal, as a share of it */
    tl_ilu_schedule down, up;
} tl_ilu;

/* `a` is `matrix` on the device, and has no zero on its diagonal. With `is_definite`, each pivot keeps the sign of that
 * diagonal, as CG and MINRES need. */
talus_status tl_ilu_set_up(tl_workspace *work, const talus_matrix *matrix, const tl_blocks *a, bool is_definite,
                           tl_ilu *ilu);
talus_status tl_ilu_apply(void *state, const talus_buffer *r, const talus_buffer *z);
void tl_ilu_release(tl_ilu *ilu);

/* Jacobi's preconditioner: the inverse of the diagonal, with 1 in place of a zero. */
talus_buffer tl_invert_diagonal(tl_workspace *work, const tl_blocks *a, bool as_magnitudes);
