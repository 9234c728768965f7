/* How a box is cut into bins, as in Fast R-CNN (Girshick, 2015). */
#pragma once

#include "ops/operation.kernel.h"
#include "ops/roi/params.h"
#include "ops/window.kernel.h"

typedef struct tl_box {
    talus_index item; /* -1 if the row names none */
    talus_index start[3], extent[3];
} tl_box;

/* In f32 whatever `real` is, so that a box is the same in every run. The limit keeps all later arithmetic in range. */
TL_INLINE talus_index tl_box_edge(const tl_roi_params *s, TALUS_GLOBAL const void *boxes, talus_index i) {
    const float edge = (float)talus_read(boxes, s->box_type, i) * tl_bits_float((uint32_t)s->scale_bits);
    return (talus_index)round(fmin(fmax(edge, -0x1p24F), 0x1p24F));
}

TL_INLINE talus_index tl_box_item(const tl_roi_params *s, TALUS_GLOBAL const void *boxes, talus_index number) {
    const real item = talus_read(boxes, s->box_type, number * (1 + 2 * s->rank));
    return item >= 0 && item < (real)s->items ? (talus_index)item : -1;
}

TL_INLINE void tl_read_box(const tl_roi_params *s, TALUS_GLOBAL const void *boxes, talus_index number, tl_box *box) {
    const tl_box unit = {tl_box_item(s, boxes, number), {0, 0, 0}, {1, 1, 1}};
    *box = unit;
    TALUS_UNROLL
    for (int axis = 3 - (int)s->rank; axis < 3; axis++) {
        const talus_index place = number * (1 + 2 * s->rank) + 1 + 2 * (axis - 3 + s->rank);
        const talus_index first = tl_box_edge(s, boxes, place), last = tl_box_edge(s, boxes, place + 1);
        box->start[axis] = first;
        box->extent[axis] = last > first ? last - first + 1 : 1;
    }
}

/* The parts, of `parts` equal ones, that overlap part `at` of `others`: the first, and one past the last. */
TL_INLINE talus_index tl_first_overlapped(talus_index at, talus_index others, talus_index parts) {
    return (talus_index)((int64_t)at * parts / others);
}

TL_INLINE talus_index tl_end_overlapped(talus_index at, talus_index others, talus_index parts) {
    return (talus_index)(((int64_t)(at + 1) * parts + others - 1) / others);
}

TL_INLINE talus_index tl_channel_tiles(const tl_roi_params *s) {
    return (s->channels + TALUS_GROUP_SIZE - 1) / TALUS_GROUP_SIZE;
}
