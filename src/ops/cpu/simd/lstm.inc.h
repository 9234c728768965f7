/* Runs of an LSTM's cells, for routines.inc.h, whose exp and tanh they take. */
#include "ops/lstm/cell.kernel.h"

#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep") /* "omp simd" would keep the structs in memory */
#endif

__attribute__((flatten)) static void advance_cells(const tl_cells *given) {
    const tl_cells c = *given;
    INDEPENDENT
    for (int64_t i = 0; i < c.count; i++) {
        const tl_gates sums = tl_add_gates(tl_read_gates(c.gates, TALUS_F32, c.units, 0, i),
                                           tl_read_gates(c.sums, TALUS_F32, c.count, 0, i));
        const tl_cell cell = tl_advance_cell(sums, c.before[i]);
        tl_write_gates(c.new_gates, TALUS_F32, c.units, 0, i, cell.gates);
        c.state[i] = (float)cell.state;
        c.hidden[i] = c.passed_on[i] = (float)cell.hidden;
    }
}

__attribute__((flatten)) static void retrace_cells(const tl_cells *given) {
    const tl_cells c = *given;
    INDEPENDENT
    for (int64_t i = 0; i < c.count; i++) {
        const tl_cell slopes = tl_retrace_cell(tl_read_gates(c.gates, TALUS_F32, c.units, 0, i), c.before[i],
                                               c.state[i], c.hidden[i] + c.sums[i], c.of_state[i]);
        tl_write_gates(c.new_gates, TALUS_F32, c.units, 0, i, slopes.gates);
        tl_write_gates(c.passed_on, TALUS_F32, c.units, 0, i, slopes.gates);
        c.of_state[i] = (float)slopes.state;
    }
}
