/* A group takes one item through all its steps. */
#include "ops/lstm/cell.kernel.h"

TALUS_OPERATION(lstm, tl_lstm_params,
                (TALUS_IN(void, given), TALUS_IN(void, weights), TALUS_IN(void, flags), TALUS_OUT(void, hidden),
                 TALUS_OUT(void, gates), TALUS_OUT(real, cells))) {
    for (talus_index step = 0; step < p.steps; step++) {
        const talus_index row = talus_group() * p.steps + step;
        talus_first(i, p.units) {
            const bool continues = tl_continues(p, flags, talus_group(), step);
            for (talus_index unit = i; unit < p.units; unit += TALUS_GROUP_SIZE) {
                tl_gates sums = tl_read_gates(given, p.input_type, p.units, row, unit);
                if (continues) {
                    sums.input += tl_dot_rows(hidden, row - 1, weights, unit, p.type, p.units);
                    sums.forget += tl_dot_rows(hidden, row - 1, weights, p.units + unit, p.type, p.units);
                    sums.candidate += tl_dot_rows(hidden, row - 1, weights, 2 * p.units + unit, p.type, p.units);
                    sums.output += tl_dot_rows(hidden, row - 1, weights, 3 * p.units + unit, p.type, p.units);
                }
                const tl_cell cell = tl_advance_cell(sums, continues ? cells[(row - 1) * p.units + unit] : 0);
                tl_write_gates(gates, p.type, p.units, row, unit, cell.gates);
                cells[row * p.units + unit] = cell.state;
                talus_write(hidden, p.type, row * p.units + unit, cell.hidden);
            }
        }
    }
}
