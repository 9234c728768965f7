/* Elasticity in three dimensions.
 *
 * In the matrix-free product a group takes a tile of elements and marches along z. Each item keeps the face that it
 * shares with the next layer, so a step reads four nodes, and passes three corners' forces to its neighbours. */
#define DIMENSIONS 3
#if defined(TALUS_REAL_F64) && !defined(TALUS_ONE_VERSION) /* slow to compile, and seldom run */
#define TALUS_ONE_VERSION
#endif
#include "topopt/kernels/levels.kernel.h"

TALUS_KERNEL_FILE(tl_solid_kernels);

enum { TILE = TL_TILE_WIDTH * TL_TILE_HEIGHT };

/* Where an item's state keeps, for each axis, four values of each of these. */
enum { FACE = 0, FACE_FORCES = 12, CORNER_FORCES = 24, OPERANDS = 36, STATE = 48 };

/* An item's values are `apart` from each other. */
TALUS_HELPER void start_march(const tl_grid grid, input x, real *state, const int apart) {
    each_unrolled(axis, 3) {
        real face[4];
        read_face(x + axis * grid.stride, grid.row, face);
        each_unrolled(i, 4) {
            state[(FACE + 4 * axis + i) * apart] = face[i];
            state[(FACE_FORCES + 4 * axis + i) * apart] = 0;
        }
    }
}

/* Takes the element above the node that `x` points to, which completes the forces on the face below that element. */
TALUS_HELPER void march(const tl_grid grid, const tl_element *element, real modulus, input x, real *state,
                        const int apart) {
    real modes[24];
    each_unrolled(axis, 3) {
        read_face(x + axis * grid.stride + grid.plane, grid.row, modes + 8 * axis + 4);
        each_unrolled(i, 4) {
            modes[8 * axis + i] = state[(FACE + 4 * axis + i) * apart];
            state[(FACE + 4 * axis + i) * apart] = modes[8 * axis + 4 + i];
        }
        join_faces(modes + 8 * axis);
    }
    each_unrolled(axis, 3) {
        real below[4];
        each_unrolled(i, 4) {
            const real even = modal_force(element, modes, axis, i), odd = modal_force(element, modes, axis, 4 + i);
            below[i] = state[(FACE_FORCES + 4 * axis + i) * apart] + modulus * (even - odd);
            state[(FACE_FORCES + 4 * axis + i) * apart] = modulus * (even + odd);
        }
        each_unrolled(corner, 4)
            state[(CORNER_FORCES + 4 * axis + corner) * apart] = corner_force(below, corner);
    }
}

/* The range's last axis parts the planes among groups. Sums y'b too.
 * `weights` and `b` are only read, but marked so, NVRTC would put off their loads until after the barrier. */
TALUS_KERNEL(multiply_elements, TILE,
             (TALUS_VAL(tl_grid, grid), TALUS_VAL(tl_element, element), TALUS_IN(real, moduli),
              TALUS_VAL(tl_blend, blend), TALUS_IN(real, x), TALUS_INOUT(real, weights), TALUS_INOUT(real, b),
              TALUS_OUT(real, y), TALUS_OUT(talus_wide, parts))) {
    TALUS_LOCAL real passed[9][TILE + TL_TILE_WIDTH + 1];
    TALUS_LOCAL talus_wide sum[TILE];
    real TALUS_PER_ITEM(state[STATE]), TALUS_PER_ITEM(dot);
    const int apart = (int)(sizeof state[0] / sizeof(real));
    const int left = (int)talus_group(0) * (TL_TILE_WIDTH - 1) - 1,
              bottom = (int)talus_group(1) * (TL_TILE_HEIGHT - 1) - 1;
    const int first = (int)talus_group(2) * grid.nodes[2] / (int)talus_groups(2);
    const int end = ((int)talus_group(2) + 1) * grid.nodes[2] / (int)talus_groups(2);
    talus_each_item_2d_nosync(i, j, TL_TILE_WIDTH) {
        const int item = j * TL_TILE_WIDTH + i;
        start_march(grid, x + TL_AT(grid, left + i, bottom + j, first - 1), &talus_own(state[0], item), apart);
        talus_own(dot, item) = 0;
    }
    for (int k = first - 1; k < end; k++) {
        talus_each_item_2d_nosync(i, j, TL_TILE_WIDTH) {
            const int item = j * TL_TILE_WIDTH + i, node = TL_AT(grid, left + i, bottom + j, k);
            each_unrolled(axis, 3) { /* read now, so that the wait for memory is shared with the element's */
                talus_own(state[OPERANDS + 4 * axis], item) = x[axis * grid.stride + node];
                talus_own(state[OPERANDS + 4 * axis + 1], item) = weights[axis * grid.stride + node];
                talus_own(state[OPERANDS + 4 * axis + 2], item) = b[axis * grid.stride + node];
            }
            march(grid, &element, moduli[node], x + node, &talus_own(state[0], item), apart);
        }
        talus_each_item(item)
            each_unrolled(axis, 3)
                each_unrolled(n, 3)
                    passed[3 * axis + n][item + (n + 1) % 2 + (n + 1) / 2 * TL_TILE_WIDTH] =
                        talus_own(state[CORNER_FORCES + 4 * axis + n + 1], item);
        talus_each_item_2d_nosync(i, j, TL_TILE_WIDTH) {
            const int item = j * TL_TILE_WIDTH + i, node = TL_AT(grid, left + i, bottom + j, k);
            const int is_complete =
                (k >= first) & (i > 0) & (j > 0) & (left + i < grid.nodes[0]) & (bottom + j < grid.nodes[1]);
            real part = 0;
            each_unrolled(axis, 3) {
                const real product = talus_own(state[CORNER_FORCES + 4 * axis], item) + passed[3 * axis][item] +
                                     passed[3 * axis + 1][item] + passed[3 * axis + 2][item];
                const real given = talus_own(state[OPERANDS + 4 * axis + 2], item);
                const real result = blended(blend, talus_own(state[OPERANDS + 4 * axis], item),
                                            talus_own(state[OPERANDS + 4 * axis + 1], item), given, product);
                if (is_complete)
                    y[axis * grid.stride + node] = result;
                part += result * given;
            }
            talus_own(dot, item) += is_complete ? part : 0;
        }
    }
    talus_each_item_nosync(item)
        sum[item] = talus_wide_of(talus_own(dot, item));
    end_sum(sum, parts);
}
