/* Each group copies part of one item, so the shuffle is group-level work. */
#include "ops/batch/params.h"
#include "ops/operation.kernel.h"

TALUS_OPERATION(take_batch, tl_take_params, (TALUS_IN(void, data), TALUS_IN(int64_t, counters))) {
    const talus_index size = p.channels * p.positions, part = (talus_index)TL_TAKEN_EACH * TALUS_GROUP_SIZE;
    const talus_index parts = (size + part - 1) / part;
    const talus_index row = talus_group() / parts, first = talus_group() % parts * part;
    const uint64_t position =
        (uint64_t)(p.from_start ? row : counters[TL_COUNTER_CURSOR] + p.first + row) % (uint64_t)p.items;
    const talus_index source =
        (talus_index)(p.shuffled ? tl_shuffled((uint64_t)counters[TL_COUNTER_SEED],
                                               (uint64_t)counters[TL_COUNTER_EPOCH], position, (uint64_t)p.items)
                                 : position);
    talus_first_nosync(i, size - first) {
        real taken[TL_TAKEN_EACH];
        TALUS_UNROLL
        for (talus_index j = 0; j < TL_TAKEN_EACH; j++) {
            talus_index at = first + j * TALUS_GROUP_SIZE + i;
            talus_index from = p.channels == 1 ? at : at % p.channels * p.positions + at / p.channels;
            taken[j] = at < size ? talus_read(data, p.type, source * size + from) : 0;
        }
        TALUS_UNROLL
        for (talus_index j = 0; j < TL_TAKEN_EACH; j++)
            if (first + j * TALUS_GROUP_SIZE + i < size)
                talus_emit(row * size + first + j * TALUS_GROUP_SIZE + i, taken[j]);
    }
}
