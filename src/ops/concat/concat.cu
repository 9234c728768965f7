#include "ops/concat/parts.kernel.h"
#include "ops/cuda/walk.cuh"

TALUS_OPERATION(concat, tl_concat_params,
                (TALUS_IN(void, a), TALUS_IN(void, b), TALUS_IN(void, c), TALUS_IN(void, d), TALUS_IN(void, e),
                 TALUS_IN(void, f), TALUS_IN(void, g), TALUS_IN(void, h))) {
    const void *const parts[] = {a, b, c, d, e, f, g, h};
    const auto make = [&](talus_index row, talus_index column, int, real(&run)[V]) {
        const talus_index i = row * COLUMNS + column;
        const tl_concat_place from = tl_concat_source(&p, parts, i);
        tl_read_run<p.type>(from.part, from.offset, run);
    };
    walk(talus_group(), make TALUS_SPLICED_ARGUMENTS);
}
