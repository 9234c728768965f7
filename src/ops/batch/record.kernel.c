#include "ops/batch/history.kernel.h"

TALUS_OPERATION(record_loss, tl_record_params,
                (TALUS_IN(int64_t, counters), TALUS_IN(void, loss), TALUS_OUT(void, history))) {
    talus_first_nosync(i, 1) {
        tl_record(p, counters, history, talus_read(loss, p.loss_type, i));
    }
}
