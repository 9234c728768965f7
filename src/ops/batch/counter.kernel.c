#include "ops/batch/params.h"
#include "ops/operation.kernel.h"

TALUS_OPERATION(counter, tl_counter_params, (TALUS_IN(int64_t, counters))) {
    talus_first_nosync(i, 1) {
        talus_emit(i, (real)(counters[p.which] - p.origin));
    }
}
