/* Slices, padding, mirrors, each item's own crop and gathering are one operation: on each axis, position o of a box is
 * position start + o * step of a tensor, or a zero outside it. The inverse puts a box back among zeros, and is the
 * gradient of all but gathering. */
#pragma once

#include "kernel/index.h"

enum { TL_REGION_AXES = 8, TL_NO_COLUMN = -1 };

typedef struct tl_region_axis {
    talus_index size;           /* of the result */
    talus_index extent, stride; /* of the source */
    talus_index start, step;
    talus_index column; /* of each item's starts and mirrors, or TL_NO_COLUMN */
} tl_region_axis;

typedef struct tl_region_params {
    talus_index type, is_inverse, count;
    talus_index reach; /* the furthest position on any axis, which decides how wide indices must be */
    talus_index has_starts, starts_type, has_mirrors, mirrors_type, columns;
    talus_index rank; /* at least 3; where there are columns, the first axis counts the items */
    tl_region_axis axes[TL_REGION_AXES];
} tl_region_params;

/* The gradient of gathering: adds each of `count` rows of `width` to the row of the result that its index names. */
typedef struct tl_scatter_params {
    talus_index type, index_type;
    talus_index count, rows, width;
} tl_scatter_params;
