/* The design loop on the device: filter, project, solve, and update by optimality criteria. Only sums reach the host.
 * An optimiser owns its buffers, and borrows the context and the structure. */
#pragma once

#include "topopt/solver/elasticity.h"

/* All that a checkpoint needs beside the design and the displacements. */
typedef struct tl_design_stage {
    int64_t iterations;
    double sharpness;      /* of the projection that gave this design its volume; 0 without one */
    double next_sharpness; /* of that for the next design */
    int64_t sharpened_at;  /* the iteration after which that was last raised */
    int64_t is_wide;       /* the solver has had to give up f32 */
} tl_design_stage;

typedef struct tl_optimiser {
    tl_engine engine;
    const tl_structure *structure;
    tl_elasticity solver;
    talus_buffer *kinds, *cone, *largest;
    talus_buffer *design, *next, *blurred, *density, *totals, *gains, *costs, *spare; /* fields */
    int reach, exponent;                                                              /* see update.c */
    tl_design_stage stage;
    tl_equilibrium equilibrium; /* these three are of the last analysis */
    double volume, change;
} tl_optimiser;

/* Each design variable's value at the start. */
double tl_starting_density(const tl_structure *structure);

/* `design` is a field to go on from, with `stage`, or NULL. Close it whatever the status; a zeroed one may be too. */
talus_status tl_optimiser_open(tl_optimiser *optimiser, talus_context *context, talus_dtype type,
                               const tl_structure *structure, const double *design, const tl_design_stage *stage);
void tl_optimiser_close(tl_optimiser *optimiser);

/* Analyses the design, and proposes the next. */
talus_status tl_optimiser_analyse(tl_optimiser *optimiser);
bool tl_optimiser_has_converged(const tl_optimiser *optimiser);
/* Makes the proposal the design. */
void tl_optimiser_accept(tl_optimiser *optimiser);

/* For update.c. The first sets `density`, and gives its sum; it uses `blurred`. */
double tl_optimiser_project(tl_optimiser *optimiser, const talus_buffer *design, double sharpness,
                            talus_buffer *density);
/* From `gains` and `costs`, sets `next` and `change`. */
void tl_optimiser_propose(tl_optimiser *optimiser);
