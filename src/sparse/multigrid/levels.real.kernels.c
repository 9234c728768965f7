/* What makes a level of multigrid, but for its aggregates and its products of matrices. Blocks are `size` square, and
 * `modes` is [unknowns, count]. */
#include <talus/kernel.h>

TALUS_KERNEL_FILE(tl_multigrid_levels);

#define EPSILON (sizeof(talus_real) == 4 ? 0x1p-23F : 0x1p-52F)

/* The least node that any of `size` sorted rows has at its place in `next`, or -1. */
TALUS_HELPER int next_node(TALUS_GLOBAL const int *ends, TALUS_GLOBAL const int *indices, const int size,
                           const int *next) {
    int least = INT32_MAX;
    for (int r = 0; r < size; r++)
        if (next[r] < ends[r])
            least = talus_min(least, indices[next[r]]);
    return least == INT32_MAX ? -1 : least / size;
}

/* Gathers CSR into blocks. It only counts them unless `fills`. */
TALUS_ITEM_KERNEL(gather_blocks, (TALUS_VAL(int, size), TALUS_VAL(int, fills), TALUS_IN(int, starts),
                                  TALUS_IN(int, indices), TALUS_IN(talus_real, values), TALUS_INOUT(int, block_starts),
                                  TALUS_OUT(int, block_indices), TALUS_OUT(talus_real, block_values))) {
    const int row = (int)talus_id(0);
    TALUS_GLOBAL const int *ends = starts + (int64_t)row * size + 1;
    int next[8], at = fills ? block_starts[row] : 0;
    for (int r = 0; r < size; r++)
        next[r] = ends[r - 1];
    for (int node; (node = next_node(ends, indices, size, next)) >= 0; at++) {
        for (int r = 0; r < size; r++)
            for (int c = 0; c < size; c++) {
                const int is_stored = next[r] < ends[r] && indices[next[r]] == node * size + c;
                if (fills)
                    block_values[((int64_t)at * size + r) * size + c] = is_stored ? values[next[r]] : 0;
                next[r] += is_stored;
            }
        if (fills)
            block_indices[at] = node;
    }
    if (!fills)
        block_starts[row] = at;
}

/* An unknown whose diagonal is lost in rounding, or is a mode that its aggregate lacks, gets the scale 0. */
TALUS_ITEM_KERNEL(find_scales, (TALUS_VAL(int, size), TALUS_VAL(int, is_coarse), TALUS_IN(int, starts),
                                TALUS_IN(int, indices), TALUS_IN(talus_real, values), TALUS_OUT(talus_real, scales),
                                TALUS_VAL(int, count), TALUS_INOUT(talus_real, modes))) {
    const int row = (int)talus_id(0);
    int at = starts[row];
    while (at < starts[row + 1] && indices[at] != row)
        at++;
    for (int r = 0; r < size; r++) {
        const int64_t unknown = (int64_t)row * size + r;
        const talus_real diagonal = at < starts[row + 1] ? values[((int64_t)at * size + r) * size + r] : 0;
        const talus_real root = diagonal > (is_coarse ? 4 * EPSILON : 0) ? sqrt(diagonal) : 0;
        scales[unknown] = root > 0 ? 1 / root : 0;
        for (int mode = 0; mode < count; mode++)
            modes[unknown * count + mode] *= root;
    }
}

TALUS_ITEM_KERNEL(apply_scales, (TALUS_VAL(int, size), TALUS_IN(int, starts), TALUS_IN(int, indices),
                                 TALUS_INOUT(talus_real, values), TALUS_IN(talus_real, scales))) {
    const int64_t row = talus_id(0);
    for (int64_t at = starts[row]; size == 1 && at < starts[row + 1]; at++)
        values[at] *= scales[row] * scales[indices[at]];
    for (int64_t at = starts[row]; size > 1 && at < starts[row + 1]; at++)
        for (int r = 0; r < size; r++)
            for (int c = 0; c < size; c++)
                values[(at * size + r) * size + c] *= scales[row * size + r] * scales[(int64_t)indices[at] * size + c];
}

TALUS_ITEM_KERNEL(fill_with_ones, (TALUS_OUT(talus_real, x))) {
    x[talus_id(0)] = 1;
}

TALUS_ITEM_KERNEL(fill_at_random, (TALUS_OUT(talus_real, x))) {
    uint32_t bits = (uint32_t)talus_id(0) * 0x9E3779B1U + 1;
    bits = (bits ^ bits >> 15) * 0x85EBCA6BU;
    x[talus_id(0)] = (talus_real)((bits ^ bits >> 13) & 0xFFFFU) - 32767.5F;
}

/* I - damping A. With one mode, a weak link is moved to the diagonal in a way that keeps the product with the mode. */
TALUS_ITEM_KERNEL(make_smoother, (TALUS_VAL(int, size), TALUS_VAL(talus_real, damping), TALUS_IN(int, starts),
                                  TALUS_IN(int, indices), TALUS_IN(talus_real, values), TALUS_IN(int, strong),
                                  TALUS_IN(talus_real, modes), TALUS_OUT(talus_real, smoother))) {
    const int row = (int)talus_id(0);
    for (int64_t at = starts[row]; size == 1 && at < starts[row + 1]; at++) {
        const int column = indices[at];
        const talus_real moved = strong[at] == column ? 1 : modes[row] > 0 ? modes[column] / modes[row] : 0;
        smoother[at] = (column == row) - damping * moved * values[at];
    }
    for (int64_t at = starts[row]; size > 1 && at < starts[row + 1]; at++)
        for (int r = 0; r < size; r++)
            for (int c = 0; c < size; c++) {
                const int64_t place = (at * size + r) * size + c;
                smoother[place] = (indices[at] == row && r == c) - damping * values[place];
            }
}

typedef struct aggregate {
    TALUS_GLOBAL const int *nodes;
    TALUS_GLOBAL talus_real *modes;
    int node_count, size, count;
} aggregate;

TALUS_HELPER talus_real dot_modes(const aggregate own, const int a, const int b) {
    talus_real sum = 0;
    for (int i = 0; i < own.node_count; i++)
        for (int r = 0; r < own.size; r++) {
            TALUS_GLOBAL const talus_real *row = own.modes + ((int64_t)own.nodes[i] * own.size + r) * own.count;
            sum += row[a] * row[b];
        }
    return sum;
}

TALUS_HELPER void mix_modes(const aggregate own, const talus_real keep, const int a, const talus_real add,
                            const int b) {
    for (int i = 0; i < own.node_count; i++)
        for (int r = 0; r < own.size; r++) {
            TALUS_GLOBAL talus_real *row = own.modes + ((int64_t)own.nodes[i] * own.size + r) * own.count;
            row[a] = keep * row[a] + add * row[b];
        }
}

/* Factors each aggregate's modes as Q R, by Gram-Schmidt. Q stays in their place, and R is the next level's modes. */
TALUS_ITEM_KERNEL(orthonormalise,
                  (TALUS_VAL(int, size), TALUS_VAL(int, count), TALUS_IN(int, starts), TALUS_IN(int, nodes),
                   TALUS_INOUT(talus_real, modes), TALUS_OUT(talus_real, coarse_modes))) {
    const int64_t id = talus_id(0);
    const aggregate own = {nodes + starts[id], modes, starts[id + 1] - starts[id], size, count};
    for (int mode = 0; mode < count; mode++) {
        talus_real taken = 0;
        for (int other = 0; other < count; other++) {
            const talus_real along = other < mode ? dot_modes(own, mode, other) : 0;
            if (other < mode)
                mix_modes(own, 1, mode, -along, other);
            coarse_modes[(id * count + other) * count + mode] = along;
            taken += along * along;
        }
        const talus_real square = dot_modes(own, mode, mode);
        const talus_real length = square > 1e4F * EPSILON * EPSILON * taken ? sqrt(square) : 0;
        mix_modes(own, length > 0 ? 1 / length : 0, mode, 0, mode);
        coarse_modes[(id * count + mode) * count + mode] = length;
    }
}

/* A small matrix as CSR with every entry. The range is its rows. */
TALUS_ITEM_KERNEL(make_dense,
                  (TALUS_VAL(int, size), TALUS_IN(int, starts), TALUS_IN(int, indices), TALUS_IN(talus_real, values),
                   TALUS_OUT(int, dense_starts), TALUS_OUT(int, dense_indices), TALUS_OUT(talus_real, dense))) {
    const int row = (int)talus_id(0), n = (int)talus_size(0);
    if (row == 0)
        dense_starts[0] = 0;
    dense_starts[row + 1] = (row + 1) * n;
    for (int column = 0; column < n; column++) {
        dense_indices[row * n + column] = column;
        dense[row * n + column] = 0;
    }
    for (int at = starts[row / size]; at < starts[row / size + 1]; at++)
        for (int c = 0; c < size; c++)
            dense[row * n + indices[at] * size + c] = values[(at * size + row % size) * size + c];
}

/* One step of Gauss and Jordan's inversion, a group to a row. A pivot that is lost in rounding drops its unknown. */
TALUS_KERNEL(eliminate, 128, (TALUS_VAL(int, pivot), TALUS_IN(talus_real, from), TALUS_OUT(talus_real, to))) {
    const int64_t row = talus_group(0), n = talus_groups(0);
    const talus_real diagonal = from[pivot * n + pivot], inverse = diagonal > 16 * EPSILON ? 1 / diagonal : 0;
    const talus_real keep = row != pivot, multiple = row == pivot ? inverse : -from[row * n + pivot] * inverse;
    for (int64_t at = 0; at < n; at += TALUS_GROUP_SIZE)
        talus_first_nosync(i, n - at)
            to[row * n + at + i] = keep * from[row * n + at + i] + multiple * from[pivot * n + at + i];
    talus_once to[row * n + pivot] = multiple;
}
