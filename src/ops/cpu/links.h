/* Where a window only moves whole pixels about, as in pooling, a pixel of the result comes from a few pixels of the
 * source. Which ones is the same for every item and run, so it is listed once, and the kernels know no geometry. */
#pragma once

#include "core/arena.h"
#include "ops/cpu/kernels.h"
#include "ops/geometry.h"

typedef enum tl_link_kind { TL_BY_TAP, TL_BY_SHARE, TL_BY_SHARE_OF_WINDOW /* which counts the padding */ } tl_link_kind;

typedef struct tl_links {
    tl_link_kind kind;
    bool is_gradient; /* the source is the window's output */
    int64_t channels;
    int64_t source_pixels, result_pixels; /* of one item */
    int32_t *starts;
    tl_link *list;
} tl_links;

bool tl_links_fit(const tl_geometry *g, int64_t channels);
/* Fills in all after `channels`, in the arena. False when memory runs out. */
bool tl_links_make(tl_arena *arena, const tl_geometry *g, tl_links *links);
/* Up to `most` pixels of one item, from `pixel` of the whole result on; with no `result`. */
tl_pixels tl_linked_pixels(const tl_links *links, const float *source, int64_t pixel, int64_t most);
