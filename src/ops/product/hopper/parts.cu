/* Adds up, in order, the parts that product.cu left where groups shared a sum, and runs the epilogue. */
#include "ops/cuda/walk.cuh"

TALUS_KERNEL(parts, (TALUS_IN(void, a), TALUS_IN(void, b), TALUS_IN(real, parts), TALUS_IN(void, maps))) {
    const auto make = [&](talus_index row, talus_index column, int, real(&results)[V]) {
#pragma unroll(V < 4 ? 33 : 12)
        for (int split = 0; split < SPLITS; split++) {
            real run[V];
            tl_read_run<TALUS_REAL>(parts + (size_t)split * HEIGHT * COLUMNS, row * COLUMNS + column, run);
#pragma unroll
            for (int v = 0; v < V; v++)
                results[v] += run[v];
        }
    };
    walk(talus_group(), make TALUS_SPLICED_ARGUMENTS);
}
