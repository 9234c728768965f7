/* Jacobi's and ILU(0)'s kernels, for CSR with sorted rows. */
#include <talus/kernel.h>

#include "sparse/ilu.kernel.h"

TALUS_KERNEL_FILE(tl_sparse_ilu);

TALUS_ITEM_KERNEL(invert_diagonal, (TALUS_IN(int, starts), TALUS_IN(int, indices), TALUS_IN(talus_real, values),
                                    TALUS_VAL(int, as_magnitudes), TALUS_OUT(talus_real, inverses))) {
    const int row = (int)talus_id(0);
    talus_real diagonal = 1;
    for (int at = starts[row]; at < starts[row + 1]; at++)
        if (indices[at] == row && values[at] != 0)
            diagonal = values[at];
    inverses[row] = 1 / (as_magnitudes ? fabs(diagonal) : diagonal);
}

TALUS_ITEM_KERNEL(find_diagonals, (TALUS_IN(int, starts), TALUS_IN(int, indices), TALUS_OUT(int, diagonals))) {
    const int row = (int)talus_id(0);
    int at = starts[row];
    while (indices[at] < row)
        at++;
    diagonals[row] = at;
}

typedef struct factors {
    TALUS_GLOBAL const int *starts;
    TALUS_GLOBAL const int *indices;
    TALUS_GLOBAL const int *diagonals;
    TALUS_GLOBAL talus_real *values;
    TALUS_GLOBAL int *ruined; /* counts pivots */
    talus_real growth;        /* of the diagonal */
} factors;

/* A pivot that cancellation has ruined is replaced by the matrix's own diagonal. */
TALUS_HELPER void factor_row(const factors f, const int row, const int is_definite) {
    const int diagonal = f.diagonals[row], end = f.starts[row + 1];
    const talus_real original = f.values[diagonal] *= f.growth;
    for (int at = f.starts[row]; at < diagonal; at++) {
        const int above = f.indices[at];
        const talus_real multiple = f.values[at] * f.values[f.diagonals[above]];
        f.values[at] = multiple;
        for (int own = at + 1, other = f.diagonals[above] + 1; own < end && other < f.starts[above + 1];) {
            const int own_column = f.indices[own], other_column = f.indices[other];
            if (own_column == other_column)
                f.values[own] -= multiple * f.values[other];
            own += own_column <= other_column;
            other += other_column <= own_column;
        }
    }
    const talus_real kept = f.values[diagonal] / original;
    const int is_sound = (is_definite ? kept : fabs(kept)) > 1e-6F;
    f.values[diagonal] = 1 / (is_sound ? f.values[diagonal] : original);
    if (!is_sound)
        talus_atomic_add(f.ruined, 1);
}

TALUS_HELPER void take_row(const int phase, const factors f, const int row, TALUS_GLOBAL const talus_real *r,
                           TALUS_GLOBAL talus_real *z) {
    const int diagonal = f.diagonals[row];
    if (phase == TL_ILU_FORWARD) {
        talus_real sum = r[row];
        for (int at = f.starts[row]; at < diagonal; at++)
            sum -= f.values[at] * z[f.indices[at]];
        z[row] = sum;
    } else if (phase == TL_ILU_BACKWARD) {
        talus_real sum = z[row];
        for (int at = f.starts[row + 1] - 1; at > diagonal; at--)
            sum -= f.values[at] * z[f.indices[at]];
        z[row] = sum * f.values[diagonal];
    } else {
        factor_row(f, row, phase == TL_ILU_FACTOR_DEFINITE);
    }
}

/* Takes one level with many groups, or several with one. On the CPU, levels `first` to `end` are just the rows. */
TALUS_KERNEL(sweep, TL_ILU_ITEMS,
             (TALUS_VAL(int, phase), TALUS_VAL(int, first), TALUS_VAL(int, end), TALUS_IN(int, level_starts),
              TALUS_IN(int, rows), TALUS_IN(int, starts), TALUS_IN(int, indices), TALUS_INOUT(talus_real, values),
              TALUS_IN(int, diagonals), TALUS_IN(talus_real, r), TALUS_INOUT(talus_real, z), TALUS_INOUT(int, ruined),
              TALUS_VAL(talus_real, growth))) {
    const factors f = {starts, indices, diagonals, values, ruined, growth};
    for (int level = first; level < end; level++) {
#ifdef TALUS_ON_CPU
        take_row(phase, f, phase == TL_ILU_BACKWARD ? end - 1 - level : level, r, z);
#else
        const int at = level_starts[level] + (int)talus_group(0) * TL_ILU_ITEMS, stop = level_starts[level + 1];
        talus_first(i, stop - at)
            take_row(phase, f, rows[at + i], r, z);
#endif
    }
}
