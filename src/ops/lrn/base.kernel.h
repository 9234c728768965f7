/* What the normalisation's kernels share. */
#pragma once

#include "ops/lrn/params.h"
#include "ops/operation.kernel.h"

TL_INLINE real tl_lrn_real(tl_lrn_number number) {
    return ldexp((real)number.high + (real)number.low / (real)(1 << 24), (int)number.exponent);
}

/* What is raised to the power, for one channel of the row that starts at `row`. */
TL_INLINE real tl_lrn_base(tl_lrn_params s, TALUS_GLOBAL const void *x, talus_index row, talus_index channel) {
    real squares = 0;
    for (talus_index c = channel - s.before; c <= channel + s.after; c++)
        if (c >= 0 && c < s.channels)
            squares += talus_read(x, s.type, row + c) * talus_read(x, s.type, row + c);
    return tl_lrn_real(s.shift) + tl_lrn_real(s.scale) * squares;
}
