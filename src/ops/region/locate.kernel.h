/* Where the elements of a region come from. */
#pragma once

#include "ops/operation.kernel.h"
#include "ops/region/params.h"
#include "ops/window.kernel.h"

/* A position read from a tensor, rounded down. NaN, and whatever `real` cannot count, is far outside. */
TL_INLINE talus_index tl_read_position(TALUS_GLOBAL const void *tensor, talus_index type, talus_index i) {
    const real position = talus_read(tensor, type, i);
    return fabs(position) <= (1 << 24) ? (talus_index)floor(position) : -(1 << 30);
}

/* The axis with one item's start and mirroring worked in. */
TL_INLINE tl_region_axis tl_item_axis(const tl_region_params *s, int number, TALUS_GLOBAL const void *starts,
                                      TALUS_GLOBAL const void *mirrors, talus_index item) {
    tl_region_axis axis = s->axes[number];
    if (axis.column == TL_NO_COLUMN)
        return axis;
    const talus_index place = item * s->columns + axis.column;
    if (s->has_starts)
        axis.start += tl_read_position(starts, s->starts_type, place);
    if (s->has_mirrors && talus_read(mirrors, s->mirrors_type, place) != 0) {
        axis.start += (s->is_inverse ? axis.extent : axis.size) - 1;
        axis.step = -1;
    }
    return axis;
}

/* The source's position for the result's position `at`, or -1. */
TL_INLINE talus_index tl_source_position(tl_region_axis axis, talus_index is_inverse, talus_index at) {
    talus_index position = axis.start + at * axis.step;
    if (is_inverse && (axis.step == 1 || axis.step == -1))
        position = (at - axis.start) * axis.step;
    else if (is_inverse)
        position = (at - axis.start) % axis.step == 0 ? (at - axis.start) / axis.step : -1;
    return position >= 0 && position < axis.extent ? position : -1;
}

/* The source's offset, or -1, for what is at `flat` over all but the last `skipped` axes. */
TL_INLINE talus_index tl_region_source(const tl_region_params *s, TALUS_GLOBAL const void *starts,
                                       TALUS_GLOBAL const void *mirrors, talus_index item, talus_index flat,
                                       int skipped) {
    talus_index offset = 0;
    bool inside = true;
    TALUS_UNROLL
    for (int number = (int)s->rank - 1 - skipped; number >= 0; number--) {
        const tl_region_axis axis = tl_item_axis(s, number, starts, mirrors, item);
        const talus_index position =
            tl_source_position(axis, s->is_inverse, number ? tl_remainder(flat, axis.size) : flat);
        flat = tl_quotient(flat, axis.size);
        inside &= position >= 0;
        offset += position * axis.stride;
    }
    return inside ? offset : -1;
}

TL_INLINE talus_index tl_region_item(const tl_region_params *s, talus_index i) {
    return tl_quotient(i, tl_quotient(s->count, s->axes[0].size));
}
