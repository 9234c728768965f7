#include "ops/softmax/rows.kernel.h"

TALUS_OPERATION(cross_entropy, tl_row_params, (TALUS_IN(void, x), TALUS_IN(void, labels), TALUS_OUT(real, losses))) {
    TALUS_LOCAL real peak[TALUS_GROUP_SIZE], total[TALUS_GROUP_SIZE];
    real TALUS_PER_ITEM(label);
    /* Read first, so that the wait for it passes during the sums. */
    talus_first_nosync(i, tl_busy_items(p, talus_group())) {
        talus_own(label, i) = talus_read(labels, p.label_type, tl_row_of(p, talus_group(), i));
    }
    tl_row_totals(p, talus_group(), x, peak, total);
    talus_first_nosync(i, tl_busy_items(p, talus_group())) {
        talus_index row = tl_row_of(p, talus_group(), i), lane = i % p.lanes;
        const real given = talus_own(label, i);
        const bool counts = given >= 0 && given < (real)p.classes && given == floor(given);
        if (!counts && lane == 0)
            losses[row] = 0;
        for (talus_index j = lane; j < p.classes; j += p.lanes) {
            real shifted = talus_read(x, p.type, row * p.classes + j) - peak[i - lane];
            real slope = exp(shifted) / total[i - lane];
            if ((real)j == given) {
                losses[row] = log(total[i - lane]) - shifted;
                slope -= 1;
            }
            talus_emit(row * p.classes + j, counts ? slope : 0);
        }
    }
}
