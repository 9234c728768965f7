/* For the files that define operations: appending their nodes. */
#pragma once

#include "ops/geometry.h"
#include "ops/op.h"
#include "ops/ops.h"

/* Indices and labels pass through `real`, which counts exactly this far. */
enum { TL_MOST_COUNTED = 1 << 24 };

typedef struct tl_application {
    const tl_op *op;
    const void *params;               /* copied */
    int64_t groups;                   /* of the reference kernel; 0 means an item for each element of the result */
    tl_value *inputs[8], *outputs[4]; /* the operation's own, up to the first NULL */
    tl_value *result;                 /* NULL if it has none */
} tl_application;

/* Appends a node whose epilogue stores the result, and gives that result. */
tl_value *tl_apply(tl_graph *graph, const tl_application *application);

/* One position and one tap on each axis. */
tl_geometry tl_unit_geometry(int64_t items);

/* Works out how `window` slides over x [items, spatial..., channels], and the shape of a result with `channels`
 * channels. Fails the graph if it does not fit. */
bool tl_slide(tl_graph *graph, const tl_value *x, const tl_window *window, int64_t channels, tl_geometry *geometry,
              tl_shape *result);

/* The gradient of dense weights of `shape` [units, inputs], from the rows of dy and of x. It is `real`. */
tl_value *tl_dense_weights_gradient(tl_graph *graph, tl_value *dy, tl_value *x, tl_shape shape);

/* The least power of two that reaches `count`, but at most `limit`. */
int64_t tl_lanes_for(int64_t count, int64_t limit);
