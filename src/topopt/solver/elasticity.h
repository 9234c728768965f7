/* Solves for the displacements of each load case, by conjugate gradients with a multigrid cycle.
 *
 * Only the displacements and the true residual have the engine's precision. The iteration runs in f32, and starts again
 * from the true residual if that is not yet small enough. Where f32 makes no headway, f64 takes over for good.
 * It borrows the engine, which holds its failures and most of its buffers, and the structure. */
#pragma once

#include "topopt/solver/multigrid.h"

typedef struct tl_device_forces {
    talus_buffer *entries, *values;
} tl_device_forces;

typedef struct tl_elasticity {
    tl_engine *engine;
    const tl_structure *structure;
    tl_stiffness stiffness;
    talus_buffer *moduli, *residual, *displacements[TL_MOST_LOAD_CASES];
    tl_device_forces *forces; /* beside the structure's */
    double force_norms[TL_MOST_LOAD_CASES];
    tl_multigrid multigrid;
    talus_buffer *direction;
    talus_sequence *preparation, *steps[TL_MOST_LOAD_CASES];
    int64_t peak_bytes;
} tl_elasticity;

typedef struct tl_equilibrium {
    double compliance; /* summed by the cases' weights */
    double residual;   /* the worst case's */
    int64_t steps;
    /* The tolerance was met: in f32, which cannot hold such displacements, by the iteration's own residual. */
    bool is_reached;
} tl_equilibrium;

/* `type` is that of the iteration at first. Close it whatever the engine's status; a zeroed one may be closed too. */
void tl_elasticity_open(tl_elasticity *solver, tl_engine *engine, const tl_structure *structure, talus_dtype type);
void tl_elasticity_close(tl_elasticity *solver);

/* For the present `moduli`, starting from the last displacements. Sets `energies` to each element's, for a modulus of
 * 1, summed by the cases' weights.  */
tl_equilibrium tl_elasticity_solve(tl_elasticity *solver, talus_buffer *energies);
