/* One element's stiffness, applied in its modes: 45 multiplications for a brick, where its matrix would take 576.
 * Differences are taken first, so a large rigid translation costs no accuracy. Arrays are [axis][8]. */
#ifndef TALUS_TOPOPT_ELEMENT_H
#define TALUS_TOPOPT_ELEMENT_H

#include "topopt/kernels/common.kernel.h"

typedef struct tl_element {
    real couplings[TL_COUPLINGS];
} tl_element;

/* The modes 1, x, y and xy of the four nodes from `u` on. */
TALUS_HELPER void read_face(input u, int row, real *modes) {
    const real a = u[0], b = u[1], c = u[row], d = u[row + 1];
    modes[0] = (a + b) + (c + d);
    modes[1] = (b - a) + (d - c);
    modes[2] = (c - a) + (d - b);
    modes[3] = (d - c) - (b - a);
}

/* The transpose of that: what one corner gets. */
TALUS_HELPER real corner_force(const real *modes, int corner) {
    const real even = corner & 2 ? modes[0] + modes[2] : modes[0] - modes[2];
    const real odd = corner & 2 ? modes[1] + modes[3] : modes[1] - modes[3];
    return corner & 1 ? even + odd : even - odd;
}

/* Turns the modes of a lower and an upper face into a brick's. */
TALUS_HELPER void join_faces(real *modes) {
    each_unrolled(mode, 4) {
        const real lower = modes[mode], upper = modes[4 + mode];
        modes[mode] = upper + lower;
        modes[4 + mode] = upper - lower;
    }
}

TALUS_HELPER void read_modes(const tl_grid grid, input u, real *modes) {
    each_unrolled(axis, DIMENSIONS) {
        each_unrolled(face, DIMENSIONS - 1)
            read_face(u + axis * grid.stride + face * grid.plane, grid.row, modes + 8 * axis + 4 * face);
        if (DIMENSIONS == 3)
            join_faces(modes + 8 * axis);
    }
}

TALUS_HELPER real modal_force(const tl_element *element, const real *modes, int axis, int mode) {
    real force = mode ? element->couplings[TL_COUPLING(axis, axis, mode)] * modes[8 * axis + mode] : 0;
    each_unrolled(other, DIMENSIONS) {
        if ((mode >> axis ^ mode >> other) & 1)
            force +=
                element->couplings[TL_COUPLING(axis, other, mode)] * modes[8 * other + (mode ^ 1 << axis ^ 1 << other)];
    }
    return force;
}

/* u'Ku, for a modulus of 1. */
TALUS_HELPER real element_energy(const tl_grid grid, const tl_element *element, input u) {
    real modes[24], energy = 0;
    read_modes(grid, u, modes);
    each_unrolled(axis, DIMENSIONS)
        each_unrolled(face, DIMENSIONS - 1)
            each_unrolled(i, 4)
                energy += modes[8 * axis + 4 * face + i] * modal_force(element, modes, axis, 4 * face + i);
    return energy;
}

#endif
