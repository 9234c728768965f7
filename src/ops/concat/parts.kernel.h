/* Where the elements of a concatenation come from. */
#pragma once

#include "ops/concat/params.h"
#include "ops/operation.kernel.h"
#include "ops/window.kernel.h"

typedef struct tl_concat_place {
    TALUS_GLOBAL const void *part;
    talus_index offset;
} tl_concat_place;

TL_INLINE tl_concat_place tl_concat_source(const tl_concat_params *s, TALUS_GLOBAL const void *const *parts,
                                           talus_index i) {
    const talus_index row = tl_quotient(i, s->starts[s->parts]), column = tl_remainder(i, s->starts[s->parts]);
    tl_concat_place place = {parts[0], 0};
    TALUS_UNROLL
    for (int part = 0; part < TL_CONCAT_PARTS; part++)
        if (part < s->parts && column >= s->starts[part]) {
            place.part = parts[part];
            place.offset = row * (s->starts[part + 1] - s->starts[part]) + column - s->starts[part];
        }
    return place;
}
