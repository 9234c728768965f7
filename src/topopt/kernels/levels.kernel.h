/* The kernels that depend on DIMENSIONS, which the including file defines, but for the matrix-free product.
 * Coarse node I lies on fine node 2I. Along an axis with an odd count, the last coarse element is half empty.
 * A stencil has a field for each neighbour, axis of force and axis of displacement, in that order. */
#ifndef TALUS_TOPOPT_LEVELS_H
#define TALUS_TOPOPT_LEVELS_H

#include "topopt/kernels/element.kernel.h"

#define LAYERS (DIMENSIONS == 3 ? 3 : 1)
#define OWN_PLACE (9 * LAYERS / 2)
#define ID(axis) ((int)talus_id(axis))

TALUS_HELPER int64_t entry_of(const tl_grid grid, int neighbour, int axis, int other) {
    return (int64_t)((neighbour * DIMENSIONS + axis) * DIMENSIONS + other) * grid.stride;
}

TALUS_HELPER int offset_of(const tl_grid grid, int i, int j, int k) {
    return i - 1 + (j - 1) * grid.row + (k - LAYERS / 2) * grid.plane;
}

/* Adds each element's energy to `energies`, and sums the structure's. */
TALUS_KERNEL(add_energies, TL_SPAN_ITEMS,
             (TALUS_VAL(tl_grid, grid), TALUS_VAL(tl_element, element), TALUS_IN(real, moduli), TALUS_IN(real, u),
              TALUS_VAL(real, weight), TALUS_INOUT(real, energies), TALUS_OUT(talus_wide, parts))) {
    begin_sum(sum);
    each_in_span(at, i, grid.count) {
        const int cell = grid.margin + at + i;
        const real energy = element_energy(grid, &element, u + cell);
        energies[cell] += weight * energy;
        add_product(sum[i], moduli[cell], energy);
    }
    end_sum(sum, parts);
}

/* A bound on the absolute sum of a row of the matrix: what all of a node's elements share counts at the rate of a
 * uniform mesh, in which terms cancel, and the rest at that of a lone element. The range is the nodes. */
TALUS_ITEM_KERNEL(weigh_elements, (TALUS_VAL(tl_grid, grid), TALUS_IN(real, moduli), TALUS_VAL(real, lone),
                                   TALUS_VAL(real, uniform), TALUS_OUT(real, weights))) {
    const int node = grid.margin + ID(0);
    real sum = 0, least = moduli[node];
    each_unrolled(face, DIMENSIONS - 1)
        each_unrolled(corner, 4) {
            const real modulus = moduli[node - TL_CORNER(grid, 4 * face + corner)];
            sum += modulus;
            least = talus_min(least, modulus);
        }
    weights[node] = 1 / (lone * sum - (lone - uniform) * (1 << DIMENSIONS) * least);
}

/* An element twice as long has 2^(DIMENSIONS - 2) times the stiffness. */
TALUS_ITEM_KERNEL(average_moduli,
                  (TALUS_VAL(tl_grid, fine), TALUS_VAL(tl_grid, coarse), TALUS_IN(real, from), TALUS_OUT(real, to))) {
    real sum = 0;
    each_unrolled(face, DIMENSIONS - 1)
        each_unrolled(corner, 4)
            sum += from[TL_AT(fine, 2 * ID(0), 2 * ID(1), 2 * ID(2)) + TL_CORNER(fine, 4 * face + corner)];
    to[TL_AT(coarse, ID(0), ID(1), ID(2))] = sum / 4;
}

/* The range is the nodes by the axes. */
TALUS_ITEM_KERNEL(multiply_stencil,
                  (TALUS_VAL(tl_grid, grid), TALUS_IN(real, stencil), TALUS_VAL(tl_blend, blend), TALUS_IN(real, x),
                   TALUS_IN(real, weights), TALUS_IN(real, b), TALUS_OUT(real, y))) {
    const int node = grid.margin + ID(0), own = ID(1) * grid.stride + node;
    real sum = 0;
    each_unrolled(k, LAYERS)
        each_unrolled(j, 3)
            each_unrolled(i, 3)
                each_unrolled(other, DIMENSIONS)
                    sum += stencil[entry_of(grid, 9 * k + 3 * j + i, ID(1), other) + node] *
                           x[other * grid.stride + offset_of(grid, i, j, k) + node];
    y[own] = blended(blend, x[own], weights[own], b[own], sum);
}

TALUS_ITEM_KERNEL(find_scales, (TALUS_VAL(tl_grid, grid), TALUS_IN(real, stencil), TALUS_OUT(real, scales))) {
    const int node = grid.margin + ID(0);
    const real diagonal = stencil[entry_of(grid, OWN_PLACE, ID(1), ID(1)) + node];
    scales[ID(1) * grid.stride + node] = diagonal > 0 ? 1 / sqrt(diagonal) : 0;
}

/* Gershgorin's bound on the matrix scaled to a unit diagonal, so that a weak node beside a strong one is not stalled.
 */
TALUS_ITEM_KERNEL(weigh_stencil, (TALUS_VAL(tl_grid, grid), TALUS_IN(real, stencil), TALUS_IN(real, scales),
                                  TALUS_OUT(real, weights))) {
    const int node = grid.margin + ID(0), own = ID(1) * grid.stride + node;
    real sum = 0;
    for (int n = 0; n < 9 * LAYERS; n++)
        each_unrolled(other, DIMENSIONS)
            sum += fabs(stencil[entry_of(grid, n, ID(1), other) + node]) *
                   scales[other * grid.stride + offset_of(grid, n % 3, n / 3 % 3, n / 9) + node];
    weights[own] = sum > 0 ? scales[own] / sum : 0;
}

TALUS_HELPER real fine_weight(int at, int side, int nodes) {
    return (unsigned)(2 * at + side) < (unsigned)nodes ? (side ? 0.5F : 1) : 0;
}

/* Also makes the first sweep on the coarse level, which starts from zero. The range is its nodes. */
TALUS_ITEM_KERNEL(restrict_to,
                  (TALUS_VAL(tl_grid, fine), TALUS_VAL(tl_grid, coarse), TALUS_IN(real, r), TALUS_VAL(real, damping),
                   TALUS_IN(real, weights), TALUS_OUT(real, b), TALUS_OUT(real, x))) {
    const real left = fine_weight(ID(0), -1, fine.row), middle = fine_weight(ID(0), 0, fine.row);
    const real right = fine_weight(ID(0), 1, fine.row);
    each_unrolled(axis, DIMENSIONS) {
        real sum = 0;
        each_unrolled(k, LAYERS)
            each_unrolled(j, 3) {
                const int y = talus_min(2 * ID(1) + j - 1, fine.nodes[1] - 1);
                const int z = talus_min(2 * ID(2) + k - LAYERS / 2, fine.nodes[2] - 1);
                input at = r + axis * fine.stride + TL_AT(fine, 2 * ID(0), y, z);
                sum += fine_weight(ID(1), j - 1, fine.nodes[1]) * fine_weight(ID(2), k - LAYERS / 2, fine.nodes[2]) *
                       (left * at[-1] + middle * at[0] + right * at[1]);
            }
        const int own = axis * coarse.stride + TL_AT(coarse, ID(0), ID(1), ID(2));
        b[own] = sum;
        x[own] = damping * weights[own] * sum;
    }
}

/* Sets x = keep * x + P e at `count` fine nodes from 2i on. */
TALUS_HELPER void prolong_at(const tl_grid fine, const tl_grid coarse, input e, real keep, output x, int i, int j,
                             int k, const int count) {
    const int node = TL_AT(fine, 2 * i, j, k);
    real sums[2 * DIMENSIONS];
    each_unrolled(axis, DIMENSIONS) {
        real columns[2] = {0, 0};
        each_unrolled(side, count)
            each_unrolled(corner, 1 << (DIMENSIONS - 1))
                columns[side] +=
                    e[axis * coarse.stride + TL_AT(coarse, i + side, (j + corner % 2) >> 1, (k + corner / 2) >> 1)];
        each_unrolled(side, count)
            sums[2 * axis + side] =
                keep * x[axis * fine.stride + node + side] + (columns[0] + columns[side]) / (1 << DIMENSIONS);
    }
    each_unrolled(axis, DIMENSIONS)
        each_unrolled(side, count)
            x[axis * fine.stride + node + side] = sums[2 * axis + side];
}

/* The range is the fine nodes, in pairs along x. */
TALUS_ITEM_KERNEL(prolong, (TALUS_VAL(tl_grid, fine), TALUS_VAL(tl_grid, coarse), TALUS_IN(real, e),
                            TALUS_VAL(real, keep), TALUS_INOUT(real, x))) {
    prolong_at(fine, coarse, e, keep, x, ID(0), ID(1), ID(2), 2);
}

/* For the node that an odd row leaves over. The range is the rows. */
TALUS_ITEM_KERNEL(prolong_ends, (TALUS_VAL(tl_grid, fine), TALUS_VAL(tl_grid, coarse), TALUS_IN(real, e),
                                 TALUS_VAL(real, keep), TALUS_INOUT(real, x))) {
    prolong_at(fine, coarse, e, keep, x, fine.row / 2, ID(0), ID(1), 1);
}

/* Nodes three apart share no neighbour, so one product with all of a colour gives a column of the matrix for each.
 * Gives the place among a node's neighbours of the one that has `colour`. */
TALUS_HELPER int neighbour_of(int colour, int i, int j, int k) {
    return (colour + 4 - i % 3) % 3 + (colour / 3 + 4 - j % 3) % 3 * 3 + (colour / 9 + 4 - k % 3) % LAYERS * 9;
}

TALUS_ITEM_KERNEL(make_probe,
                  (TALUS_VAL(tl_grid, grid), TALUS_VAL(int, colour), TALUS_VAL(int, other), TALUS_OUT(real, x))) {
    const bool is_probed = neighbour_of(colour, ID(0), ID(1), ID(2)) == OWN_PLACE;
    each_unrolled(axis, DIMENSIONS)
        x[axis * grid.stride + TL_AT(grid, ID(0), ID(1), ID(2))] = is_probed && axis == other ? 1 : 0;
}

TALUS_ITEM_KERNEL(keep_probe, (TALUS_VAL(tl_grid, grid), TALUS_VAL(int, colour), TALUS_VAL(int, other),
                               TALUS_IN(real, b), TALUS_INOUT(real, stencil))) {
    const int node = TL_AT(grid, ID(0), ID(1), ID(2)), neighbour = neighbour_of(colour, ID(0), ID(1), ID(2));
    each_unrolled(axis, DIMENSIONS)
        stencil[entry_of(grid, neighbour, axis, other) + node] = b[axis * grid.stride + node];
}

/* The stencil as a symmetric matrix, with a copy of its diagonal in one more row. */
TALUS_ITEM_KERNEL(make_dense, (TALUS_VAL(tl_grid, grid), TALUS_IN(real, stencil), TALUS_OUT(real, matrix))) {
    const int size = (int)talus_size(0), column = ID(0), row = ID(1) < size ? ID(1) : column;
    const int a = row % grid.count, b = column % grid.count, axis = row / grid.count, other = column / grid.count;
    const int i = b % grid.row - a % grid.row, j = b % grid.plane / grid.row - a % grid.plane / grid.row;
    const int k = b / grid.plane - a / grid.plane, step = i + 3 * j + 9 * k;
    real entry = 0;
    if (i * i <= 1 && j * j <= 1 && k * k <= 1)
        entry = stencil[entry_of(grid, OWN_PLACE + step, axis, other) + grid.margin + a] +
                stencil[entry_of(grid, OWN_PLACE - step, other, axis) + grid.margin + b];
    matrix[ID(1) * size + column] = entry / 2;
}

#endif
