#include "ops/resample/weights.kernel.h"

TALUS_OPERATION(resample, tl_resample_params, (TALUS_IN(void, x))) {
    const tl_resample_params s = p;
    const talus_index positions = tl_result_extent(&s, 0) * tl_result_extent(&s, 1) * tl_result_extent(&s, 2);
    talus_each_element(item, s.items * positions * s.channels) {
        const talus_index i = talus_element(item);
        const tl_point point = tl_resampled_point(&s, i);
        real sum = 0;
        tl_each_source(d, &s, 0, point)
            tl_each_source(h, &s, 1, point)
                tl_each_source(w, &s, 2, point)
                    sum +=
                        tl_source_share(&s, point, d, h, w) *
                        talus_read(x, s.type, tl_source_offset(&s, point.item, d, h, w) + tl_remainder(i, s.channels));
        talus_emit(i, sum);
    }
}
