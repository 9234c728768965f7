/* What the host and the kernels must agree on. */
#ifndef TALUS_TOPOPT_ARGUMENTS_H
#define TALUS_TOPOPT_ARGUMENTS_H

#include "topopt/grid.kernel.h"

enum {
    TL_SPAN_ITEMS = 256, /* of a group that takes one span of a field */
    TL_TILE_WIDTH = 32,  /* a tile of elements completes one node fewer each way */
    TL_TILE_HEIGHT = 8,
    TL_ROW_ITEMS = 64
};

/* An element's stiffness is nearly diagonal in the basis 1, x, y, xy, z, ..., xyz, whose bits name its modes. The force
 * along `axis` in a mode depends on one mode of the displacement along each axis: `mode ^ bit(axis) ^ bit(other)`. */
#define TL_COUPLING(axis, other, mode) (((axis)*3 + (other)) * 8 + (mode))
enum { TL_COUPLINGS = 72 };

/* Every product gives keep * x + (plain + damping * weight) * (take * b - A x). */
typedef struct tl_blend {
    float keep, plain, damping, take;
} tl_blend;

/* The sums that stay on the device. */
enum { TL_SUM, TL_CURVATURE, TL_DESCENT, TL_LAST_DESCENT, TL_SUMS };

#endif
