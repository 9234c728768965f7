#include "ops/cuda/walk.cuh"
#include "ops/resample/weights.kernel.h"

TALUS_OPERATION(resample, tl_resample_params, (TALUS_IN(void, x))) {
    const auto make = [&](talus_index row, talus_index column, int, real(&sums)[V]) {
        const talus_index i = row * COLUMNS + column;
        const tl_point point = tl_resampled_point(&p, i);
        tl_each_source(d, &p, 0, point)
            tl_each_source(h, &p, 1, point)
                tl_each_source(w, &p, 2, point) {
                    const real share = tl_source_share(&p, point, d, h, w);
                    real run[V];
                    tl_read_run<p.type>(x, tl_source_offset(&p, point.item, d, h, w) + tl_remainder(i, p.channels),
                                        run);
#pragma unroll
                    for (int v = 0; v < V; v++)
                        sums[v] += share * run[v];
                }
    };
    walk(talus_group(), make TALUS_SPLICED_ARGUMENTS);
}
