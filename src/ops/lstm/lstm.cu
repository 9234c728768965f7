/* One step of an LSTM on CUDA; the kernel is launched once for each. A group takes ITEMS items and UNITS units, a
 * thread for each pair. A step is bound by waiting, so all that the step before did not write, the weights above all,
 * is read while that step still runs. */
#include "ops/lstm/cell.kernel.h"
#include "ops/lstm/step_product.kernel.h"

TALUS_SIZES(tl_lstm_params);

constexpr int GATES = p.is_backward ? 1 : 4, UNITS = TALUS_GROUP_SIZE / ITEMS;
typedef tl_step_product<p.type, ITEMS, UNITS, GATES, p.units, 4 / GATES * p.units> Product;

struct Place {
    talus_index turn, first_item, first_unit, item, unit;
    bool exists; /* if not, `item` is the last one that does */
};

/* Each group counts its own launches in a ticket. The next launch cannot start before every group of this one has
 * passed talus_follow_previous_launch, so the counts are taken in order. */
TL_INLINE Place take_turn(talus_index group, unsigned *tickets) {
    __shared__ unsigned turn;
    if (threadIdx.x == 0)
        turn = atomicInc(tickets + group, p.steps - 1);
    __syncthreads();
    if (turn == 0)
        talus_follow_previous_launch();
    const talus_index first_item = group / (p.units / UNITS) * ITEMS, first_unit = group % (p.units / UNITS) * UNITS;
    const talus_index item = first_item + threadIdx.x / UNITS;
    return {(talus_index)turn,
            first_item,
            first_unit,
            min(item, p.items - 1),
            first_unit + (talus_index)(threadIdx.x % UNITS),
            item < p.items};
}

#if !TL_BACKWARD
TALUS_KERNEL(lstm,
             (TALUS_IN(void, given), TALUS_IN(void, weights), TALUS_IN(void, flags), TALUS_OUT(void, hidden),
              TALUS_OUT(void, gates), TALUS_OUT(real, cells), TALUS_IN(void, unused), TALUS_OUT(unsigned, tickets))) {
    const Place at = take_turn(talus_group(), tickets);
    const talus_index step = at.turn, row = at.item * p.steps + step;
    Product product(weights, at.first_unit);
    const bool continues = tl_continues(p, flags, at.item, step);
    tl_gates sums = tl_read_gates(given, p.input_type, p.units, row, at.unit);
    real before = 0;
    if (at.turn > 0) {
        talus_follow_previous_launch();
        before = continues ? cells[(row - 1) * p.units + at.unit] : 0;
        product.multiply(hidden, at.first_item, p.items, p.steps, step - 1);
        if (continues)
            sums = tl_add_gates(sums, {product.own(0), product.own(1), product.own(2), product.own(3)});
    }
    if (!at.exists)
        return;
    const tl_cell cell = tl_advance_cell(sums, before);
    talus_write(hidden, p.type, row * p.units + at.unit, cell.hidden);
    cells[row * p.units + at.unit] = cell.state;
    tl_write_gates(gates, p.type, p.units, row, at.unit, cell.gates);
}
#else
TALUS_KERNEL(lstm, (TALUS_IN(void, of_hidden), TALUS_IN(void, weights), TALUS_IN(void, flags), TALUS_IN(void, gates),
                    TALUS_IN(real, cells), TALUS_OUT(void, of_gates), TALUS_OUT(real, of_cells), TALUS_IN(void, unused),
                    TALUS_OUT(unsigned, tickets))) {
    const Place at = take_turn(talus_group(), tickets);
    const talus_index step = p.steps - 1 - at.turn, row = at.item * p.steps + step, i = row * p.units + at.unit;
    Product product(weights, at.first_unit);
    const bool is_continued = tl_continues(p, flags, at.item, step + 1);
    const tl_gates activated = tl_read_gates(gates, p.type, p.units, row, at.unit);
    const real before = tl_continues(p, flags, at.item, step) ? cells[i - p.units] : 0, state = cells[i];
    real slope = talus_read(of_hidden, p.input_type, i), carried = 0;
    if (at.turn > 0) {
        talus_follow_previous_launch();
        carried = is_continued ? of_cells[at.item * p.units + at.unit] : 0;
        product.multiply(of_gates, at.first_item, p.items, p.steps, step + 1);
        slope += is_continued ? product.own(0) : 0;
    }
    if (!at.exists)
        return;
    const tl_cell slopes = tl_retrace_cell(activated, before, state, slope, carried);
    tl_write_gates(of_gates, p.type, p.units, row, at.unit, slopes.gates);
    of_cells[at.item * p.units + at.unit] = slopes.state;
}
#endif
