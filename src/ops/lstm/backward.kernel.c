/* A group takes one item back through all its steps. */
#include "ops/lstm/cell.kernel.h"

TALUS_OPERATION(lstm_gradient, tl_lstm_params,
                (TALUS_IN(void, of_hidden), TALUS_IN(void, weights), TALUS_IN(void, flags), TALUS_IN(void, gates),
                 TALUS_IN(real, cells), TALUS_OUT(void, of_gates), TALUS_OUT(real, of_cells))) {
    for (talus_index step = p.steps - 1; step >= 0; step--) {
        const talus_index row = talus_group() * p.steps + step;
        talus_first(i, p.units) {
            const bool continues = tl_continues(p, flags, talus_group(), step);
            const bool is_continued = tl_continues(p, flags, talus_group(), step + 1);
            for (talus_index unit = i; unit < p.units; unit += TALUS_GROUP_SIZE) {
                const talus_index at = row * p.units + unit, carried = talus_group() * p.units + unit;
                const real later =
                    is_continued ? tl_dot_rows(of_gates, row + 1, weights, unit, p.type, 4 * p.units) : 0;
                const tl_cell slopes = tl_retrace_cell(
                    tl_read_gates(gates, p.type, p.units, row, unit), continues ? cells[at - p.units] : 0, cells[at],
                    talus_read(of_hidden, p.input_type, at) + later, is_continued ? of_cells[carried] : 0);
                tl_write_gates(of_gates, p.type, p.units, row, unit, slopes.gates);
                of_cells[carried] = slopes.state;
            }
        }
    }
}
