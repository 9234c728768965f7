#include "ops/unfold/element.kernel.h"

TALUS_OPERATION(unfold, tl_unfold_params, (TALUS_IN(void, x))) {
    talus_each_element(item, tl_output_positions(p.geometry) * p.width) {
        const talus_index i = talus_element(item);
        talus_emit(i, tl_unfolded(p, x, i / p.width, i % p.width));
    }
}
