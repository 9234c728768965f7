/* A user's kernels as an operation. The kernel NAME writes y. The kernels NAME_dx, NAME_dweight and so on each write
 * one gradient, and are looked for only where it is needed. A kernel's arguments are bound by their names. */
#pragma once

#include "ir/graph.h"

enum { TL_USER_INPUTS = 4, TL_USER_WEIGHT = TL_USER_INPUTS, TL_USER_BIAS, TL_USER_OPERANDS };

/* "x", "x2", "x3", "x4", "weight", "bias", and then "y" and "dy". */
extern const char *const tl_user_tensor_names[];

typedef struct tl_user_value {
    const char *name;
    double value;
} tl_user_value;

/* The graph points to all of this, so it must outlive the making of the plan. */
typedef struct tl_user_kernels {
    const char *name;
    const char *file, *source; /* `file` is for messages */
    int value_count;
    const tl_user_value *values;
} tl_user_kernels;

/* Gives y, of `shape`. `operands` has TL_USER_OPERANDS values of type `real`, with NULL for those that are absent. */
tl_value *tl_user_operation(tl_graph *graph, const tl_user_kernels *kernels, tl_value *const *operands, tl_shape shape);
