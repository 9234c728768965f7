#include "ops/concat/parts.kernel.h"

TALUS_OPERATION(concat, tl_concat_params,
                (TALUS_IN(void, a), TALUS_IN(void, b), TALUS_IN(void, c), TALUS_IN(void, d), TALUS_IN(void, e),
                 TALUS_IN(void, f), TALUS_IN(void, g), TALUS_IN(void, h))) {
    const tl_concat_params s = p;
    TALUS_GLOBAL const void *const parts[TL_CONCAT_PARTS] = {a, b, c, d, e, f, g, h};
    talus_each_element(item, s.rows * s.starts[s.parts]) {
        const tl_concat_place from = tl_concat_source(&s, parts, talus_element(item));
        talus_emit(talus_element(item), talus_read(from.part, s.type, from.offset));
    }
}
