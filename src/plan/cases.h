/* The one list of small graphs that every kernel is checked on: against the f64 reference on each device, and against
 * finite differences. Shapes are odd on purpose. */
#pragma once

#include "plan/trial.h"

/* Shorter lists are for where compiling is slow. */
typedef enum tl_coverage {
    TL_WIDE_CASES = -1, /* in no other list, being slow: products that fill several tiles of Hopper's kernel */
    TL_ALL_CASES,
    TL_ESSENTIAL_CASES, /* every kernel once */
    TL_ONE_CASE         /* a convolution and its gradients */
} tl_coverage;

typedef struct tl_case tl_case;
struct tl_case {
    const char *name;
    tl_value *(*build)(tl_trial *trial, const tl_case *self);
    tl_shape shape;
    tl_window window;
    int64_t width, groups; /* filters or units */
    int mode;
    tl_coverage within; /* the narrowest list that has it */
};

/* Adds each case's result to the trial, and the gradient of a random weighting of it with respect to each input. */
void tl_cases_add(tl_trial *trial, tl_coverage coverage);
