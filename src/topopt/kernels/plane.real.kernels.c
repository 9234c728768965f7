/* Elasticity in two dimensions. */
#define DIMENSIONS 2
#include "topopt/kernels/levels.kernel.h"

TALUS_KERNEL_FILE(tl_plane_kernels);

/* Gives the node's part of y'b. */
TALUS_HELPER real multiply_at(const tl_grid grid, const tl_element *element, input moduli, const tl_blend blend,
                              input x, input weights, input b, output y) {
    real products[2] = {0, 0}, sum = 0;
    each_unrolled(corner, 4) {
        real modes[24], forces[4];
        read_modes(grid, x - TL_CORNER(grid, corner), modes);
        each_unrolled(axis, 2) {
            each_unrolled(mode, 4)
                forces[mode] = modal_force(element, modes, axis, mode);
            products[axis] += moduli[-TL_CORNER(grid, corner)] * corner_force(forces, corner);
        }
    }
    each_unrolled(axis, 2) {
        const int own = axis * grid.stride;
        const real result = blended(blend, x[own], weights[own], b[own], products[axis]);
        y[own] = result;
        sum += result * b[own];
    }
    return sum;
}

/* Each node visits its four elements. Sums y'b too. */
TALUS_KERNEL(multiply_elements, TL_SPAN_ITEMS,
             (TALUS_VAL(tl_grid, grid), TALUS_VAL(tl_element, element), TALUS_IN(real, moduli),
              TALUS_VAL(tl_blend, blend), TALUS_IN(real, x), TALUS_IN(real, weights), TALUS_IN(real, b),
              TALUS_OUT(real, y), TALUS_OUT(talus_wide, parts))) {
    begin_sum(sum);
    each_in_span(at, i, grid.count) {
        const int n = grid.margin + at + i;
        add_product(sum[i], 1, multiply_at(grid, &element, moduli + n, blend, x + n, weights + n, b + n, y + n));
    }
    end_sum(sum, parts);
}
