/* Smoothed-aggregation multigrid (Vanek, Mandel and Brezina, 1996) as a preconditioner, set up on the device.
 *
 * Each level's matrix is scaled to a diagonal of ones. The smoother is then a polynomial in the matrix alone, and f32
 * has the range for any problem. */
#pragma once

#include "sparse/blocks.h"

enum { TL_MOST_LEVELS = 24 };

typedef struct tl_multigrid_options {
    int32_t type;              /* of its numbers */
    double unit;               /* a middling entry of the diagonal, all of which must have this one's sign */
    int block;                 /* unknowns at each node */
    int dimensions;            /* of the coordinates; 0 if there are none */
    const double *coordinates; /* on the host */
} tl_multigrid_options;

typedef struct tl_level {
    tl_blocks a;                /* on a last level that is small, its inverse */
    tl_blocks prolong, reduce;  /* from and to the next level */
    talus_buffer scales;        /* of the rows, and of the columns */
    talus_buffer b, x, scratch; /* for a cycle */
    double radius;              /* about the largest eigenvalue */
    bool is_inverse;
} tl_level;

/* It borrows its workspace and the matrix's pattern. Release it whether or not the set-up worked. */
typedef struct tl_multigrid {
    tl_workspace *work;
    double unit;
    bool borrows_pattern;
    int level_count;
    tl_level levels[TL_MOST_LEVELS];
} tl_multigrid;

/* `a` is CSR with sorted rows. TALUS_OUT_OF_MEMORY also stands for coarse levels that would be too dense. */
talus_status tl_multigrid_set_up(tl_workspace *work, const tl_blocks *a, const tl_multigrid_options *options,
                                 tl_multigrid *multigrid);
talus_status tl_multigrid_apply(void *state, const talus_buffer *r, const talus_buffer *z);
void tl_multigrid_release(tl_multigrid *multigrid);
