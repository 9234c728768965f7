/* Cropping, resizing, shifting and flipping each item in one pass. The choices are made in integers, so that they are
 * the same on every device; the host frames photos by the same rules. */
#pragma once

#include "core/random.h"
#include "kernel/index.h"

enum { TL_WARP_AXES = 3, TL_ZOOM_UNIT = 1 << 15 };

/* Reads x [batch, stored..., channels] and the counters, and gives [batch, size..., channels]. Missing axes come first,
 * with an extent of 1. */
typedef struct tl_warp_params {
    talus_index type, batch, channels;
    talus_index stored[TL_WARP_AXES], size[TL_WARP_AXES];
    talus_index box[TL_WARP_AXES];   /* the part of x that is taken, unless it zooms */
    talus_index shift[TL_WARP_AXES]; /* the most, either way */
    talus_index flip[TL_WARP_AXES];  /* half of the items are */
    talus_index is_placed_at_random; /* otherwise the box is centred */
    talus_index least_area;          /* of the box, in TL_ZOOM_UNIT of x's; 0 for no zoom */
    talus_index is_nearest, fill, stream;
    talus_index first_drawn; /* the row whose choices row 0 takes */
} tl_warp_params;

enum { TL_WARPED_EACH = 8 }; /* positions, by each item of the reference kernel */

TL_INLINE int64_t tl_draw_up_to(uint32_t word, int64_t most) {
    return (int64_t)((uint64_t)word * (uint64_t)(most + 1) >> 32);
}

/* Half of the slack, with ties to even, as torchvision centres a crop. */
TL_INLINE int64_t tl_centred(int64_t slack) {
    return slack / 2 + (slack % 4 == 3);
}

typedef struct tl_zoom {
    int64_t down, across; /* factors on the last axis but one, and on the last, in TL_ZOOM_UNIT */
    int64_t side;         /* and on any other */
} tl_zoom;

/* The area is uniform, and the aspect ratio changes by a factor from 3/4 to 4/3. */
TL_INLINE tl_zoom tl_draw_zoom(uint32_t for_area, uint32_t for_aspect, int64_t least_area) {
    const uint32_t unit = TL_ZOOM_UNIT, area = (uint32_t)(least_area + tl_draw_up_to(for_area, unit - least_area));
    uint32_t side = 0;
    for (uint32_t bit = unit; bit > 0; bit /= 2)
        side += (side + bit) * (side + bit) <= area * unit ? bit : 0;
    uint32_t stretch = unit + (uint32_t)tl_draw_up_to(for_aspect, unit * 1547 / 10000);
    uint32_t longer = side * stretch / unit, shorter = side * unit / stretch;
    tl_zoom zoom = {for_aspect & 1 ? longer : shorter, for_aspect & 1 ? shorter : longer, side};
    return zoom;
}

TL_INLINE int64_t tl_zoomed(int64_t extent, int64_t factor, int64_t most) {
    int64_t zoomed = (extent * factor + TL_ZOOM_UNIT / 2) / TL_ZOOM_UNIT;
    return zoomed < 1 ? 1 : zoomed > most ? most : zoomed;
}

/* One item's choice on one axis. */
typedef struct tl_warp_axis {
    talus_index start, box, shift, is_flipped;
} tl_warp_axis;

TL_INLINE tl_warp_axis tl_draw_axis(tl_warp_params warp, uint64_t seed, uint64_t batch, talus_index row, int axis) {
    const uint64_t first = (uint64_t)(warp.first_drawn + row) * (TL_WARP_AXES + 1);
    talus_random_block words = tl_random_words(seed, (uint32_t)warp.stream, batch, first + (uint64_t)axis);
    int64_t box = warp.box[axis], stored = warp.stored[axis];
    if (warp.least_area > 0) {
        talus_random_block shared = tl_random_words(seed, (uint32_t)warp.stream, batch, first + TL_WARP_AXES);
        tl_zoom zoom = tl_draw_zoom(shared.word[0], shared.word[1], warp.least_area);
        box = tl_zoomed(stored, axis == 2 ? zoom.across : axis == 1 ? zoom.down : zoom.side, stored);
    }
    tl_warp_axis drawn = {
        (talus_index)(warp.is_placed_at_random ? tl_draw_up_to(words.word[0], stored - box) : tl_centred(stored - box)),
        (talus_index)box, (talus_index)tl_draw_up_to(words.word[1], 2 * warp.shift[axis]) - warp.shift[axis],
        (talus_index)(warp.flip[axis] && words.word[2] >> 31)};
    return drawn;
}

/* Where an output position reads: between `low` and `high`, at `fraction` of twice the output's size. */
typedef struct tl_warp_tap {
    talus_index low, high, fraction;
    talus_index is_outside;
} tl_warp_tap;

TL_INLINE tl_warp_tap tl_warp_tap_at(tl_warp_params warp, int axis, tl_warp_axis drawn, talus_index position) {
    const talus_index size = warp.size[axis], last = warp.stored[axis] - 1;
    const talus_index moved = (drawn.is_flipped ? size - 1 - position : position) + drawn.shift;
    const int64_t unit = 2 * (int64_t)size, centre = (2 * (int64_t)moved + 1) * drawn.box + unit * drawn.start;
    tl_warp_tap tap = {0, 0, 0, centre < 0 || centre >= unit * (last + 1)};
    if (tap.is_outside || centre < size)
        return tap;
    const int64_t from = warp.is_nearest ? centre : centre - size;
    tap.low = (talus_index)(from / unit);
    tap.high = tap.low < last ? tap.low + 1 : last;
    tap.fraction = warp.is_nearest || tap.low == last ? 0 : (talus_index)(from % unit);
    return tap;
}
