/* A problem's vectors on its device, and the launches that work on them. A space borrows its context, and owns the
 * rest. A zeroed one may be closed. */
#pragma once

#include "kernel/compute.h"
#include "optim/figures.kernel.h"

#include <float.h>
#include <talus/minimize.h>

/* A vector is known by its offset in the space's `vectors`. */
typedef struct tl_point {
    int64_t x, gradient;
    double f;                              /* with the penalty */
    double gradient_norm, gradient_length; /* the largest component that acts, and the Euclidean norm */
    double x_length, step_length;
} tl_point;

/* Variables whose breakpoint is after `time` are free, and the others held. */
typedef struct tl_division {
    int64_t breakpoints;
    double time;
} tl_division;

typedef enum tl_minimize_kernel {
    TL_KERNEL_PLACE,
    TL_KERNEL_MOVE,
    TL_KERNEL_MEASURE,
    TL_KERNEL_MEASURE_BOUNDS,
    TL_KERNEL_MEASURE_PENALTY,
    TL_KERNEL_TOTAL,
    TL_KERNEL_MULTIPLY,
    TL_KERNEL_MULTIPLY_BOUNDED,
    TL_KERNEL_MEASURE_MET,
    TL_KERNEL_MULTIPLY_MET,
    TL_KERNEL_MULTIPLY_CHANGED,
    TL_MINIMIZE_KERNEL_COUNT
} tl_minimize_kernel;

typedef struct tl_space {
    talus_context *context;
    const talus_minimize_options *options; /* borrowed */
    const talus_kernel *kernels[TL_MINIMIZE_KERNEL_COUNT];
    tl_method method;
    talus_dtype dtype;
    bool is_cpu;
    int64_t n, padded, stride, padded_terms, slices;

    talus_buffer *vectors, *history, *parts, *totals;
    int64_t bytes;
    tl_point current, trial, lowest;
    int64_t direction, steepest, lower, upper, terms, coefficients;
    tl_division division;    /* by which the history's products are split */
    int64_t new_breakpoints; /* of the last point measured */

    double *figures; /* the totals that were last read, on the host */
} tl_space;

talus_status tl_space_open(tl_space *space, talus_context *context, int64_t n, talus_dtype dtype,
                           const talus_minimize_options *options);
void tl_space_close(tl_space *space);

talus_buffer tl_space_view(const tl_space *space, int64_t vector, int64_t count);
/* Between a vector and one of the caller's arrays, wherever the options say that those are. */
talus_status tl_space_import(tl_space *space, int64_t vector, const void *array);
talus_status tl_space_export(tl_space *space, int64_t vector, void *array);
/* Elements `first` to `first + count` of a vector, as doubles on the host. */
talus_status tl_space_read(tl_space *space, int64_t vector, int64_t first, int64_t count, double *values);
talus_status tl_space_write(tl_space *space, int64_t vector, int64_t first, int64_t count, const double *values);

static inline double tl_space_epsilon(const tl_space *space) {
    return space->dtype == TALUS_F32 ? FLT_EPSILON : DBL_EPSILON;
}

/* passes.c. Those that give figures wait for the device, once, and leave them in `figures`. */

/* Makes `x` the trial point, inside the bounds, or refuses it or them. */
talus_status tl_space_place(tl_space *space, const void *x);
/* Makes the direction, from `vectors` coefficients and one more for the gradient, and then the trial point. */
talus_status tl_space_aim(tl_space *space, const double *coefficients, int vectors, double step);
talus_status tl_space_move(tl_space *space, double step);
talus_status tl_space_sum_terms(tl_space *space, double *f);

/* The history as a pass sees it, with the slot of the newest pair. */
typedef struct tl_pairs {
    int vectors, slot;
} tl_pairs;

/* The step from `from` to the trial point. The products follow if f may be below `highest`, unless that is -infinity;
 * if they do not, they are zeros. */
talus_status tl_space_measure(tl_space *space, const tl_point *from, tl_pairs pairs, double highest);
talus_status tl_space_multiply(tl_space *space, tl_pairs pairs);
int tl_space_probes(const tl_space *space);

/* At the last point measured: the figures of the variables that are met by `time`, and their products with g and z. */
talus_status tl_space_meet(tl_space *space, int vectors, double time);
/* Divides the variables at that point and time. With `vectors`, gives the change of the history's products. */
talus_status tl_space_divide(tl_space *space, int vectors, double time);
