/* One unit of an LSTM at one step. */
#pragma once

#include "ops/lstm/params.h"
#include "ops/operation.kernel.h"

typedef struct tl_gates {
    real input, forget, candidate, output;
} tl_gates;

typedef struct tl_cell {
    tl_gates gates;
    real state, hidden;
} tl_cell;

TL_INLINE real tl_logistic(real x) {
    return 1 / (1 + exp(-x));
}

TL_INLINE tl_cell tl_advance_cell(tl_gates sums, real state_before) {
    const tl_gates gates = {tl_logistic(sums.input), tl_logistic(sums.forget), tanh(sums.candidate),
                            tl_logistic(sums.output)};
    const real state = gates.forget * state_before + gates.input * gates.candidate;
    const tl_cell cell = {gates, state, gates.output * tanh(state)};
    return cell;
}

/* From the gradients of the hidden state and of the cell's, gives those of the sums and of the state before. */
TL_INLINE tl_cell tl_retrace_cell(tl_gates gates, real state_before, real state, real of_hidden, real of_state) {
    const real squashed = tanh(state), slope = of_state + of_hidden * gates.output * (1 - squashed * squashed);
    const tl_cell slopes = {{slope * gates.candidate * gates.input * (1 - gates.input),
                             slope * state_before * gates.forget * (1 - gates.forget),
                             slope * gates.input * (1 - gates.candidate * gates.candidate),
                             of_hidden * squashed * gates.output * (1 - gates.output)},
                            slope * gates.forget,
                            0};
    return slopes;
}

/* Whether `step` of an item takes over the state of the step before; false beyond either end. */
TL_INLINE bool tl_continues(tl_lstm_params s, TALUS_GLOBAL const void *flags, talus_index item, talus_index step) {
    return step > 0 && step < s.steps && (!s.has_flags || talus_read(flags, s.flag_type, item * s.steps + step) != 0);
}

TL_INLINE tl_gates tl_read_gates(TALUS_GLOBAL const void *tensor, talus_index type, talus_index units, talus_index row,
                                 talus_index unit) {
    const talus_index at = 4 * row * units + unit;
    const tl_gates gates = {talus_read(tensor, type, at), talus_read(tensor, type, at + units),
                            talus_read(tensor, type, at + 2 * units), talus_read(tensor, type, at + 3 * units)};
    return gates;
}

TL_INLINE void tl_write_gates(TALUS_GLOBAL void *tensor, talus_index type, talus_index units, talus_index row,
                              talus_index unit, tl_gates gates) {
    const talus_index at = 4 * row * units + unit;
    talus_write(tensor, type, at, gates.input);
    talus_write(tensor, type, at + units, gates.forget);
    talus_write(tensor, type, at + 2 * units, gates.candidate);
    talus_write(tensor, type, at + 3 * units, gates.output);
}

TL_INLINE tl_gates tl_add_gates(tl_gates a, tl_gates b) {
    const tl_gates sum = {a.input + b.input, a.forget + b.forget, a.candidate + b.candidate, a.output + b.output};
    return sum;
}

/* Of row `i` of `a` and row `j` of `b`. */
TL_INLINE real tl_dot_rows(TALUS_GLOBAL const void *a, talus_index i, TALUS_GLOBAL const void *b, talus_index j,
                           talus_index type, talus_index length) {
    real sum = 0;
    for (talus_index k = 0; k < length; k++)
        sum += talus_read(a, type, i * length + k) * talus_read(b, type, j * length + k);
    return sum;
}
