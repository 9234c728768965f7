#include "topopt/solver/element.h"

#include "topopt/problem/material.h"

#include <math.h>

/* The slope along `along` of the mode `monomial | bit(along)` is that monomial, and monomials are orthogonal on the
 * element. So the energy is a sum over them of the usual form in the strains. */
static void find_couplings(const tl_structure *structure, double *couplings) {
    int dimensions = structure->grid.dimensions, corners = 1 << dimensions;
    tl_lame lame = tl_lame_constants(structure->problem);
    double slopes[3], volume = 1;
    for (int axis = 0; axis < dimensions; axis++) {
        volume *= structure->sides[axis] / structure->sides[0];
        slopes[axis] = 2 * structure->sides[0] / structure->sides[axis] / corners; /* the kernels do not divide */
    }
    for (int monomial = 0; monomial < corners; monomial++) {
        double mass = volume * pow(3, -__builtin_popcount((unsigned)monomial));
        for (int axis = 0; axis < dimensions; axis++)
            for (int along = 0; along < dimensions; along++) {
                if (monomial >> along & 1)
                    continue;
                int mode = monomial | 1 << along;
                couplings[TL_COUPLING(axis, axis, mode)] += mass * lame.shear * slopes[along] * slopes[along];
                if (monomial >> axis & 1)
                    continue;
                double both = mass * slopes[axis] * slopes[along];
                couplings[TL_COUPLING(axis, along, mode)] += lame.shear * both;
                couplings[TL_COUPLING(axis, along, monomial | 1 << axis)] += lame.first * both;
            }
    }
}

static double sign_of(int mode, int corner) {
    return __builtin_parity((unsigned)(mode & ~corner)) ? -1 : 1;
}

/* The force along `axis` at the lowest corner, for a unit displacement of `corner` along `other`. */
static double entry_of(const double *couplings, int corners, int axis, int other, int corner) {
    double entry = 0;
    for (int mode = 0; mode < corners; mode++)
        entry += sign_of(mode, 0) * couplings[TL_COUPLING(axis, other, mode)] *
                 sign_of(mode ^ 1 << axis ^ 1 << other, corner);
    return entry;
}

tl_stiffness tl_stiffness_of(const tl_structure *structure) {
    tl_stiffness stiffness = {0};
    int dimensions = structure->grid.dimensions, corners = 1 << dimensions;
    find_couplings(structure, stiffness.couplings);
    for (int i = 0; i < TL_COUPLINGS; i++)
        stiffness.narrow_couplings[i] = (float)stiffness.couplings[i];
    for (int axis = 0; axis < dimensions; axis++)
        for (int other = 0; other < dimensions; other++)
            for (int corner = 0; corner < corners; corner++) {
                double size = fabs(entry_of(stiffness.couplings, corners, axis, other, corner));
                /* Between two axes, mirror images cancel unless the nodes are apart along both. */
                bool survives = axis == other || (corner >> axis & corner >> other & 1);
                stiffness.lone[axis] += size;
                stiffness.uniform[axis] += survives ? size : 0;
            }
    return stiffness;
}

talus_argument tl_stiffness_argument(const tl_stiffness *stiffness, talus_dtype type) {
    return type == TALUS_F64 ? talus_struct(stiffness->couplings, sizeof stiffness->couplings)
                             : talus_struct(stiffness->narrow_couplings, sizeof stiffness->narrow_couplings);
}
