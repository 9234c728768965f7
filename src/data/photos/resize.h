/* Resizing as Pillow, and so torchvision, does it: along the rows and then down the columns, rounding after each, with
 * a filter that widens as the photo shrinks. */
#pragma once

#include "data/photos/decode.h"
#include "model/preprocess.h"

/* Output position i covers the source from start + i * step to one step further. */
typedef struct tl_sweep {
    double start, step;
    int64_t count;
    int64_t stride; /* between output positions, in bytes; it may be negative */
} tl_sweep;

typedef struct tl_canvas {
    tl_sweep sweeps[2];    /* by the source's axis, in the pixels that were decoded */
    uint8_t *corner;       /* the red of position 0, 0 */
    int64_t colour_stride; /* from red to green, and on to blue; 0 makes grey */
} tl_canvas;

/* How far from a position's centre the filter reads. */
double tl_filter_reach(tl_filter filter, double step);

talus_status tl_resize(const tl_pixels *pixels, tl_filter filter, const tl_canvas *canvas);
