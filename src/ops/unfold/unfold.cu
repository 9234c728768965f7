#include "ops/cuda/walk.cuh"
#include "ops/unfold/element.kernel.h"

TALUS_SIZES(tl_unfold_params);

TALUS_KERNEL(unfold, (TALUS_IN(void, x))) {
    const auto make = [&](talus_index output, talus_index column, int, real(&results)[V]) {
#pragma unroll
        for (int v = 0; v < V; v++)
            results[v] = tl_unfolded(p, x, output, column + v);
    };
    walk(talus_group(), make TALUS_SPLICED_ARGUMENTS);
}
