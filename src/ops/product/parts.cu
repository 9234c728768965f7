/* Runs the epilogue on a product that the launch before left in scratch memory, in SPLITS parts to add up in order. */
#include "ops/cuda/walk.cuh"

TALUS_KERNEL(parts, (TALUS_IN(void, a), TALUS_IN(void, b), TALUS_IN(tl_stored<PART_TYPE>::type, parts),
                     TALUS_IN(void, tickets))) {
    const auto make = [&](talus_index row, talus_index column, int, real(&results)[V]) {
#pragma unroll(V < 4 ? 33 : 12)
        for (int split = 0; split < SPLITS; split++) {
            real run[V];
            tl_read_run<PART_TYPE>(parts + (size_t)split * HEIGHT * COLUMNS, row * COLUMNS + column, run);
#pragma unroll
            for (int v = 0; v < V; v++)
                results[v] += run[v];
        }
    };
    walk(talus_group(), make TALUS_SPLICED_ARGUMENTS);
}
