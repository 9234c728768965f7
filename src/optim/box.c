#include "optim/box.h"

#include <math.h>
#include <stdlib.h>

talus_status tl_box_open(tl_box *box, tl_space *space) {
    int64_t n = space->n;
    double *all = malloc(4 * (size_t)n * sizeof *all);
    *box = (tl_box){0};
    if (!all)
        return tl_out_of_memory();
    *box = (tl_box){all, all + n, all + 2 * n, all + 3 * n, space->dtype};
    for (int64_t i = 0; i < n; i++) {
        box->lower[i] = -INFINITY;
        box->upper[i] = INFINITY;
    }
    if (space->options->lower)
        TL_TRY(tl_space_read(space, space->lower, 0, n, box->lower));
    if (space->options->upper)
        TL_TRY(tl_space_read(space, space->upper, 0, n, box->upper));
    return tl_space_read(space, space->trial.x, 0, n, box->x);
}

void tl_box_close(tl_box *box) {
    free(box->x);
    *box = (tl_box){0};
}

double tl_box_fit(const tl_box *box, int64_t i, double wanted, int count) {
    double up = (box->upper[i] - box->x[i]) / count, down = (box->lower[i] - box->x[i]) / count;
    if (wanted >= down && wanted <= up)
        return wanted;
    return up >= -down ? fmin(up, fabs(wanted)) : fmax(down, -fabs(wanted));
}

double tl_box_shifted(const tl_box *box, int64_t i, double offset) {
    double value = fmin(fmax(box->x[i] + offset, box->lower[i]), box->upper[i]);
    return box->dtype == TALUS_F32 ? (float)value : value;
}
