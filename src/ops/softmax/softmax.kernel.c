#include "ops/softmax/rows.kernel.h"

TALUS_OPERATION(softmax, tl_row_params, (TALUS_IN(void, x))) {
    TALUS_LOCAL real peak[TALUS_GROUP_SIZE], total[TALUS_GROUP_SIZE];
    tl_row_totals(p, talus_group(), x, peak, total);
    talus_first_nosync(i, tl_busy_items(p, talus_group())) {
        talus_index start = tl_row_of(p, talus_group(), i) * p.classes, lane = i % p.lanes;
        for (talus_index j = lane; j < p.classes; j += p.lanes) {
            real shifted = talus_read(x, p.type, start + j) - peak[i - lane];
            talus_emit(start + j, p.takes_logarithm ? shifted - log(total[i - lane]) : exp(shifted) / total[i - lane]);
        }
    }
}
