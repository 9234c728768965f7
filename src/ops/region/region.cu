#include "ops/cuda/walk.cuh"
#include "ops/region/locate.kernel.h"

TALUS_OPERATION(region, tl_region_params, (TALUS_IN(void, x), TALUS_IN(void, starts), TALUS_IN(void, mirrors))) {
    const auto make = [&](talus_index row, talus_index column, int, real(&run)[V]) {
        const talus_index i = row * COLUMNS + column;
        const talus_index from = tl_region_source(&p, starts, mirrors, tl_region_item(&p, i), i, 0);
        /* Outside, it reads element 0 and ignores it, since a branch would keep the loads apart. */
        tl_read_run<p.type>(x, from < 0 ? 0 : from, run);
#pragma unroll
        for (int v = 0; v < V; v++)
            run[v] = from < 0 ? 0 : run[v];
    };
    walk(talus_group(), make TALUS_SPLICED_ARGUMENTS);
}
