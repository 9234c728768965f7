/* A geometric multigrid cycle for the stiffness matrix, which is symmetric and positive definite.
 *
 * The first levels store only a mean modulus for each element: in three dimensions the second level's stencils alone
 * would take more memory than everything else. Later levels are Galerkin products, and the last is inverted. Smoothing
 * is by Jacobi sweeps, with Chebyshev's dampings, weighted so that no eigenvalue is above 1 whatever the design. A
 * multigrid owns its engine, and borrows the stiffness. */
#pragma once

#include "topopt/solver/element.h"
#include "topopt/solver/engine.h"

enum { TL_MOST_GRID_LEVELS = 32 };

typedef struct tl_grid_level {
    tl_grid grid;
    talus_buffer *moduli, *stencil; /* one of the two */
    talus_buffer *held;             /* with moduli: the entries of a vector that stay zero */
    int held_count;
    talus_buffer *weights, *b, *x, *spare; /* vectors; a sweep swaps the last two */
    int sweeps, visits;                    /* before and after the next level; to this one from the last */
} tl_grid_level;

typedef struct tl_multigrid {
    tl_engine engine;
    const tl_stiffness *stiffness;
    tl_grid_level levels[TL_MOST_GRID_LEVELS];
    int level_count;
    talus_buffer *dense[2];
} tl_multigrid;

/* hierarchy.c. Failures are left in the engine's status. */
void tl_multigrid_open(tl_multigrid *multigrid, talus_context *context, talus_dtype type, const tl_structure *structure,
                       const tl_stiffness *stiffness);
/* Derives all levels from the first one's moduli. */
void tl_multigrid_prepare(tl_multigrid *multigrid);

/* cycle.c */
double tl_level_damping(const tl_grid_level *level, int sweep);
/* Sets `spare` to A x, and leaves the parts of x'Ax if the level has moduli. */
void tl_level_multiply(tl_multigrid *multigrid, const tl_grid_level *level, const talus_buffer *x);
void tl_level_hold(tl_engine *engine, const tl_grid_level *level, talus_buffer *vector);
/* From `spare` to the next level's `b`, and from that level's `x` to this one's. */
void tl_level_restrict(tl_multigrid *multigrid, const tl_grid_level *level);
void tl_level_prolong(tl_multigrid *multigrid, const tl_grid_level *level, bool adds);
/* The first level's `x` holds the first sweep. Gives the vector that holds the result, which is `x` or `spare`, and
 * leaves the parts of its product with `b`. */
const talus_buffer *tl_multigrid_cycle(tl_multigrid *multigrid);
