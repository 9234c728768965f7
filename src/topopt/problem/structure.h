/* A problem on its mesh, on the host: what each element is, and which nodes are held and loaded.
 * The solver works in units in which Young's modulus, an element's length along x and the largest load case are 1.
 * A structure owns its arrays, and borrows its problem. */
#pragma once

#include "topopt/grid.kernel.h"
#include "topopt/problem/problem.h"

enum { TL_NODE_HELD = 7, TL_NODE_LOADED = 8 }; /* a node's flags: the first three bits are the axes that are held */

/* One load, as forces on distinct entries of a vector that are not held. */
typedef struct tl_forces {
    int load_case, count;
    int32_t *entries;
    double *values;
    const tl_load *load;
    double direction[3];
} tl_forces;

typedef struct tl_structure {
    tl_arena arena;
    const tl_topopt_problem *problem;
    tl_grid grid;
    double sides[3];      /* of an element, in the problem's units */
    unsigned char *kinds; /* a field of tl_cell_kind */
    unsigned char *flags; /* a field on the nodes */
    tl_forces *forces;
    int force_count;
    int64_t design_cells, solid_cells;
    double force_unit, displacement_unit;
} tl_structure;

tl_grid tl_grid_make(int dimensions, const int *cells);

/* Release the structure whatever the status. */
talus_status tl_structure_build(const tl_topopt_problem *problem, tl_structure *structure);
void tl_structure_release(tl_structure *structure);

/* rigid.c: fails, naming the motion, if a loaded piece of the domain can move without deforming. */
talus_status tl_structure_check_supports(const tl_structure *structure);

/* Loops over the box from `low` up to, but not including, `high`. */
// NOLINTBEGIN(bugprone-macro-parentheses): it takes a name
#define TL_EACH_IN_BOX(at, low, high)                                                                                  \
    for (int at[3] = {0, 0, (low)[2]}; at[2] < (high)[2]; at[2]++)                                                     \
        for (at[1] = (low)[1]; at[1] < (high)[1]; at[1]++)                                                             \
            for (at[0] = (low)[0]; at[0] < (high)[0]; at[0]++)
// NOLINTEND(bugprone-macro-parentheses)
#define TL_EACH_UP_TO(at, high) TL_EACH_IN_BOX(at, ((int[3]){0}), high)
#define TL_INDEX(grid, at) TL_AT(grid, (at)[0], (at)[1], (at)[2])
