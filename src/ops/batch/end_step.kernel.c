/* `before` and `after` are the same memory. */
#include "ops/batch/params.h"
#include "ops/operation.kernel.h"

TALUS_OPERATION(end_step, tl_end_step_params,
                (TALUS_IN(int64_t, before), TALUS_IN(void, loss), TALUS_OUT(int64_t, after),
                 TALUS_OUT(void, history))) {
    talus_first_nosync(i, 1) {
        int64_t step = before[TL_COUNTER_STEP], epoch = before[TL_COUNTER_EPOCH];
        int64_t cursor = before[TL_COUNTER_CURSOR] + p.batch;
        real value = talus_read(loss, p.loss_type, i);
        talus_write(history, p.history_type, (talus_index)(step % p.history_length), value);
        if (value * 0 == 0) {
            after[TL_COUNTER_STEP] = step + 1;
            after[TL_COUNTER_BATCH] = before[TL_COUNTER_BATCH] + 1;
            after[TL_COUNTER_UPDATES] = before[TL_COUNTER_UPDATES] + 1;
            after[TL_COUNTER_EPOCH] = epoch + (cursor >= p.items);
            after[TL_COUNTER_CURSOR] = cursor >= p.items ? 0 : cursor;
        }
    }
}
