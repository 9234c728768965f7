#include "ops/lrn/base.kernel.h"

TALUS_OPERATION(lrn, tl_lrn_params, (TALUS_IN(void, x))) {
    talus_each_element(item, p.rows * p.channels) {
        const talus_index i = talus_element(item), channel = i % p.channels;
        talus_emit(i, talus_read(x, p.type, i) * pow(tl_lrn_base(p, x, i - channel, channel), -tl_lrn_real(p.power)));
    }
}
