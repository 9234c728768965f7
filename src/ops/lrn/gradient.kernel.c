/* An element counts once directly, and once in the base of each channel whose window holds it. */
#include "ops/lrn/base.kernel.h"

TALUS_OPERATION(lrn_gradient, tl_lrn_params, (TALUS_IN(void, x), TALUS_IN(void, dy))) {
    talus_each_element(item, p.rows * p.channels) {
        const talus_index i = talus_element(item), channel = i % p.channels, row = i - channel;
        const real power = tl_lrn_real(p.power);
        real direct = 0, through_bases = 0;
        for (talus_index c = channel - p.after; c <= channel + p.before; c++) {
            if (c < 0 || c >= p.channels)
                continue;
            const real base = tl_lrn_base(p, x, row, c), scaled = talus_read(dy, p.type, row + c) * pow(base, -power);
            direct = c == channel ? scaled : direct;
            through_bases += scaled * talus_read(x, p.type, row + c) / base;
        }
        talus_emit(i, direct - 2 * power * tl_lrn_real(p.scale) * talus_read(x, p.type, i) * through_bases);
    }
}
