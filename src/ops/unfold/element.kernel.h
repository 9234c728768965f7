/* One element of an unfolded tensor. */
#pragma once

#include "ops/operation.kernel.h"
#include "ops/unfold/params.h"
#include "ops/window.kernel.h"

TL_INLINE real tl_unfolded(tl_unfold_params s, TALUS_GLOBAL const void *x, talus_index output, talus_index column) {
    const talus_index tap = tl_quotient(column, s.channels), input = tl_input_at(s.geometry, output, tap);
    const bool present = tap < tl_tap_count(s.geometry) && input >= 0;
    return present ? talus_read(x, s.type, input * s.channels + tl_remainder(column, s.channels)) : 0;
}
