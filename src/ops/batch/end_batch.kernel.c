/* `before` and `after` are the same memory. Without loss scaling, `overflowed` is the loss again, and is not read. */
#include "ops/batch/history.kernel.h"

TALUS_OPERATION(end_batch, tl_end_batch_params,
                (TALUS_IN(int64_t, before), TALUS_IN(void, loss), TALUS_IN(void, overflowed), TALUS_OUT(int64_t, after),
                 TALUS_OUT(void, history))) {
    talus_first_nosync(i, 1) {
        int64_t step = before[TL_COUNTER_STEP], shift = before[TL_COUNTER_SCALE_SHIFT];
        int64_t cursor = before[TL_COUNTER_CURSOR] + p.record.batch,
                pending = before[TL_COUNTER_PENDING] + p.record.batch;
        int ends_epoch = cursor >= p.items, ends_step = ends_epoch || pending >= p.step_items;
        int is_skipped = ends_step && p.scale_steps > 0 && talus_read(overflowed, p.overflowed_type, i) != 0;
        real value = is_skipped && shift <= p.lowest_shift ? sqrt((real)-1) : talus_read(loss, p.record.loss_type, i);
        value = tl_record(p.record, before, history, value);
        if (value * 0 == 0) {
            after[TL_COUNTER_STEP] = step + ends_step;
            after[TL_COUNTER_EPOCH] = before[TL_COUNTER_EPOCH] + ends_epoch;
            after[TL_COUNTER_CURSOR] = ends_epoch ? 0 : cursor;
            after[TL_COUNTER_BATCH] = before[TL_COUNTER_BATCH] + 1 + p.extra_batches;
            after[TL_COUNTER_PENDING] = ends_step ? 0 : pending;
            after[TL_COUNTER_UPDATES] = before[TL_COUNTER_UPDATES] + ends_step - is_skipped;
        } else {
            after[TL_COUNTER_FAILED] = -1;
        }
        if (value * 0 == 0 && ends_step && p.scale_steps > 0) {
            int64_t age = before[TL_COUNTER_SCALE_AGE] + 1;
            after[TL_COUNTER_SCALE_SHIFT] =
                is_skipped ? shift - 1 : shift + (age >= p.scale_steps && shift < p.highest_shift);
            after[TL_COUNTER_SCALE_AGE] = is_skipped || age >= p.scale_steps ? 0 : age;
        }
    }
}
