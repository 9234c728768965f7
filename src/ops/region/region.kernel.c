#include "ops/region/locate.kernel.h"

TALUS_OPERATION(region, tl_region_params, (TALUS_IN(void, x), TALUS_IN(void, starts), TALUS_IN(void, mirrors))) {
    const tl_region_params s = p;
    talus_each_element(item, s.count) {
        const talus_index i = talus_element(item);
        const talus_index from = tl_region_source(&s, starts, mirrors, tl_region_item(&s, i), i, 0);
        talus_emit(i, from < 0 ? 0 : talus_read(x, s.type, from));
    }
}
