/* A copy on the host of a space's trial point and bounds, for work that takes one variable at a time. */
#pragma once

#include "optim/space.h"

typedef struct tl_box {
    double *x, *lower, *upper;
    double *gradient; /* for the owner to use */
    talus_dtype dtype;
} tl_box;

/* Close it whatever the status. */
talus_status tl_box_open(tl_box *box, tl_space *space);
void tl_box_close(tl_box *box);

/* An offset from x[i], like `wanted` if there is room, of which `count` in a row stay inside the bounds. */
double tl_box_fit(const tl_box *box, int64_t i, double wanted, int count);
/* x[i] + offset, as the device will hold it. */
double tl_box_shifted(const tl_box *box, int64_t i, double offset);
