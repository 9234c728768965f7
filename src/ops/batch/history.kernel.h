/* The losses of the last steps, each at its step modulo the history's length. */
#pragma once

#include "ops/batch/params.h"
#include "ops/operation.kernel.h"

/* Joins a batch's loss to the mean of its step, by their items, and gives the new mean; NaN after a failure. */
TL_INLINE real tl_record(tl_record_params p, TALUS_GLOBAL const int64_t *counters, TALUS_GLOBAL void *history,
                         real loss) {
    talus_index place = (talus_index)(counters[TL_COUNTER_STEP] % p.history_length);
    int64_t pending = counters[TL_COUNTER_PENDING];
    if (pending > 0 && loss * 0 == 0) {
        real earlier = talus_read(history, p.history_type, place);
        loss = earlier + (loss - earlier) * (real)p.batch / (real)(pending + p.batch);
    }
    if (counters[TL_COUNTER_FAILED] < 0)
        return sqrt((real)-1);
    talus_write(history, p.history_type, place, loss);
    return loss;
}
