/* Cropping, resizing, shifting and flipping each item of a batch in its own way. It has no gradient. */
#pragma once

#include "ops/ops.h"

/* Each list is by spatial axis. */
typedef struct tl_warping {
    int64_t size[TL_MAX_SPATIAL];  /* of the result */
    int64_t box[TL_MAX_SPATIAL];   /* the part of x that is resized to that */
    int64_t shift[TL_MAX_SPATIAL]; /* the most that it then moves, either way */
    bool flip[TL_MAX_SPATIAL];     /* half of the items are mirrored */
    bool is_placed_at_random;      /* otherwise the box is centred */
    double least_area;             /* if not 0, the box is drawn too: from this much of x to all of it */
    bool is_nearest;               /* otherwise it interpolates linearly */
    int64_t fill;                  /* what lies outside x */
    uint32_t stream;               /* warps of one stream make the same choices for an item */
} tl_warping;

/* x is [items, 1 to 3 spatial axes..., channels], and so is the result. */
tl_value *tl_warp(tl_graph *graph, tl_value *x, tl_value *counters, const tl_warping *how, talus_dtype dtype);

/* A fraction of an area, as tl_draw_zoom takes it. */
int64_t tl_in_zoom_units(double area);
