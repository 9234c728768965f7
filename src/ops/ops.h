/* The operations that graphs are built from. Each appends nodes and gives the result, or fails the graph with a
 * message that holds the shapes (see ir/graph.h). Write them one small step at a time: fusion joins them. */
#pragma once

#include "ir/graph.h"

/* Element-wise work, with NumPy's broadcasting. The result has the type of the largest floating-point operand that is
 * not a constant (the widest of equals), else the graph's `real`; a comparison gives u8. */
tl_value *tl_constant(tl_graph *graph, double number);
tl_value *tl_unary(tl_graph *graph, tl_code code, tl_value *a);
tl_value *tl_binary(tl_graph *graph, tl_code code, tl_value *a, tl_value *b);
tl_value *tl_select(tl_graph *graph, tl_value *condition, tl_value *if_true, tl_value *if_false);
tl_value *tl_add(tl_graph *graph, tl_value *a, tl_value *b);
tl_value *tl_subtract(tl_graph *graph, tl_value *a, tl_value *b);
tl_value *tl_multiply(tl_graph *graph, tl_value *a, tl_value *b);
tl_value *tl_divide(tl_graph *graph, tl_value *a, tl_value *b);
tl_value *tl_scale(tl_graph *graph, tl_value *a, double factor);

tl_value *tl_cast(tl_graph *graph, tl_value *x, talus_dtype dtype);
tl_value *tl_reshape(tl_graph *graph, tl_value *x, tl_shape shape);
tl_value *tl_broadcast(tl_graph *graph, tl_value *x, tl_shape shape);
/* Axis i of the result is axis `axes[i]` of x. */
tl_value *tl_transpose(tl_graph *graph, tl_value *x, const int *axes);
/* Uniform in [0, 1), drawn anew at each step. `counters` is as in ir/counters.h; each use has its own `stream`. */
tl_value *tl_random(tl_graph *graph, tl_value *counters, uint32_t stream, tl_shape shape);
/* The same, with mean 0 and deviation 1. */
tl_value *tl_random_normal(tl_graph *graph, tl_value *counters, uint32_t stream, tl_shape shape);
/* 0, 1, ... `count` - 1, as `real`; `count` is at most 2^24. */
tl_value *tl_iota(tl_graph *graph, int64_t count);
/* x itself, but no gradient flows through it. It costs nothing. */
tl_value *tl_stop_gradient(tl_graph *graph, tl_value *x);
/* Stores `value`, of as many elements, in `external`'s memory and type, once all that reads the old contents is done.
 * Work that no assignment needs is dropped. */
void tl_assign(tl_graph *graph, tl_value *external, tl_value *value);

/* The sum over axes `first` to `last` inclusive, which are dropped. The result is `real`. */
tl_value *tl_sum(tl_graph *graph, tl_value *x, int first, int last);
/* The same for TL_MAXIMUM or TL_MINIMUM, in x's type. NaN wins, and the first of equals takes the gradient. */
tl_value *tl_extreme(tl_graph *graph, tl_code code, tl_value *x, int first, int last);

enum { TL_MAX_SPATIAL = 3 };

/* Moving elements about. Each result has the type of x, of the first part, or of the table. */

/* Positions start, start + step, ... on one axis; `step` may be negative, but not 0. */
typedef struct tl_span {
    int64_t start, size, step;
} tl_span;

/* Takes a span of each of x's axes. Whatever lies outside x is `fill`, so this pads as well as crops and mirrors. */
tl_value *tl_region(tl_graph *graph, tl_value *x, const tl_span *spans, double fill);
/* The same on one axis, with zeros outside. */
tl_value *tl_slice(tl_graph *graph, tl_value *x, int axis, tl_span span);
/* Joins any number of parts, which agree on every other axis. */
tl_value *tl_concat(tl_graph *graph, tl_value *const *parts, int count, int axis);
/* Cuts its own box of `shape` out of each item of x [items, axes...]; `shape` has as many items and axes.
 * `starts` [items, axes] gives each box's corner, rounded down, and a box may reach outside x, where it finds zeros.
 * Where `mirrors` [items, axes] is not zero, the box is reversed along that axis. Both are of any type, or NULL. */
tl_value *tl_crop_items(tl_graph *graph, tl_value *x, tl_value *starts, tl_value *mirrors, tl_shape shape);
/* Rows of `table` [up to 2^24 rows, rest...], as [the shape of `indices`..., rest...]. Indices are of any type, and one
 * that is no row's gives zeros. The table's gradient is `real`. */
tl_value *tl_gather(tl_graph *graph, tl_value *table, tl_value *indices);

typedef enum tl_interpolation {
    TL_NEAREST_FLOOR,     /* with TL_ASYMMETRIC, PyTorch's "nearest" */
    TL_NEAREST_CEIL,      /* the next three are ONNX's other ways to round */
    TL_NEAREST_HALF_DOWN, /* round_prefer_floor */
    TL_NEAREST_HALF_UP,   /* round_prefer_ceil */
    TL_LINEAR,
    TL_AREA /* adaptive average pooling, which needs no coordinates or scales */
} tl_interpolation;

/* Where output position o lies in the input; it is then clamped. */
typedef enum tl_coordinates {
    TL_ASYMMETRIC,         /* o / scale */
    TL_HALF_PIXEL,         /* (o + 0.5) / scale - 0.5: PyTorch's "linear" */
    TL_PYTORCH_HALF_PIXEL, /* the same, but 0 for an output of one position */
    TL_ALIGN_CORNERS       /* o * (input - 1) / (output - 1) */
} tl_coordinates;

typedef struct tl_resampling {
    tl_interpolation interpolation;
    tl_coordinates coordinates;
    int64_t size[TL_MAX_SPATIAL]; /* of the output, for each spatial axis */
    double scale[TL_MAX_SPATIAL]; /* 0 means output / input */
} tl_resampling;

/* Resizes x [items, 1 to 3 spatial axes..., channels]. */
tl_value *tl_resample(tl_graph *graph, tl_value *x, const tl_resampling *how);

/* A window that slides over `rank` spatial axes. Each stride and dilation is at least 1. */
typedef struct tl_window {
    int rank;
    int64_t size[TL_MAX_SPATIAL], stride[TL_MAX_SPATIAL], dilation[TL_MAX_SPATIAL];
    int64_t pad_before[TL_MAX_SPATIAL], pad_after[TL_MAX_SPATIAL];
} tl_window;

/* The output's extent on one axis, rounded down; 0 if the window does not fit. To round up, add to `pad_after`. */
int64_t tl_window_output(const tl_window *window, int axis, int64_t input);

/* x [items, spatial..., channels] and weights [filters, window..., channels / groups], of one type. */
tl_value *tl_convolution(tl_graph *graph, tl_value *x, tl_value *weights, const tl_window *window, int64_t groups,
                         talus_dtype dtype);
/* The transpose of a convolution: x [items, spatial..., channels] and weights [channels, window..., filters / groups].
 * The padding is cut from the result; to add PyTorch's `output_padding`, take it from `pad_after`, which may go below
 * 0.
 */
tl_value *tl_deconvolution(tl_graph *graph, tl_value *x, tl_value *weights, const tl_window *window, int64_t groups,
                           talus_dtype dtype);
/* Its extent on one axis; 0 if the padding leaves nothing. */
int64_t tl_deconvolution_output(const tl_window *window, int axis, int64_t input);
/* x [items, any...] and weights [units, as many...], of one type, give [items, units]. */
tl_value *tl_dense(tl_graph *graph, tl_value *x, tl_value *weights, talus_dtype dtype);
/* x [items, units] and weights [units, any...] give [items, any...]. Every product sums in `real`. */
tl_value *tl_dense_transposed(tl_graph *graph, tl_value *x, tl_value *weights, talus_dtype dtype);

/* An LSTM's recurrence, from a state of zeros. `gates` [items, steps, 4 * units] is what the inputs and the bias add to
 * the gates, in the order input, forget, cell, output; `weights` is [4 * units, units]. Where `continues`
 * [items, steps], of any type or NULL, is 0, the state is cleared before that step. Gives [items, steps, units] in the
 * weights' type. */
tl_value *tl_lstm(tl_graph *graph, tl_value *gates, tl_value *weights, tl_value *continues);

typedef enum tl_pooling {
    TL_POOL_MAX,                 /* NaN wins, then the first of equals; a window of padding alone gives 0 */
    TL_POOL_AVERAGE,             /* padding does not count in the divisor */
    TL_POOL_AVERAGE_WITH_PADDING /* the divisor is the window's size */
} tl_pooling;

tl_value *tl_pool(tl_graph *graph, tl_value *x, tl_pooling mode, const tl_window *window);
/* The maximum in each of `size` bins of each box, as [boxes, size..., channels], for x [items, 1 to 3 spatial axes...,
 * channels]. `boxes` [boxes, 1 + 2 * axes] is of any type: a row has the item, and then each axis's first and last
 * position, which are multiplied by `scale` and rounded. An empty bin gives 0, as does a box that names no item. */
tl_value *tl_roi_pool(tl_graph *graph, tl_value *x, tl_value *boxes, const int64_t *size, double scale);

/* Over the last axis. `labels` has an element of any type for each row; one that is no class's index, such as -1, gives
 * no loss and no gradient. Each result is `real`. */
tl_value *tl_log_softmax(tl_graph *graph, tl_value *logits);
tl_value *tl_softmax(tl_graph *graph, tl_value *logits);
tl_value *tl_cross_entropy(tl_graph *graph, tl_value *logits, tl_value *labels); /* of the softmax; one per row */
tl_value *tl_argmax(tl_graph *graph, tl_value *x);                               /* i32; the first of equals */

typedef enum tl_batch_order {
    TL_IN_ORDER,  /* items cursor, cursor + 1, ... */
    TL_SHUFFLED,  /* those positions of tl_shuffled(seed, epoch, position, items) */
    TL_FROM_START /* items 0, 1, ...: the counters are not read, so any value may stand for them */
} tl_batch_order;

/* The next `batch` items of `data` [items, ...], as `dtype`. If `channels_first`, data is [items, channels, spatial...]
 * and the result has its channels last. Data may be of any type that a graph has: floating, u8, i32 or i64. */
tl_value *tl_take_batch(tl_graph *graph, tl_value *data, tl_value *counters, int64_t batch, tl_batch_order order,
                        bool channels_first, talus_dtype dtype);
/* One of the counters less `origin`, as a `real` scalar: exact where it is near the origin. */
tl_value *tl_counter(tl_graph *graph, tl_value *counters, int which, int64_t origin);

typedef struct tl_step_rules {
    int64_t batch, items;                /* of this run, and of an epoch */
    int64_t step_items;                  /* a step ends with these or with the epoch; 0: with each batch */
    int64_t scale_steps;                 /* without overflow, after which the loss scale doubles */
    int64_t lowest_shift, highest_shift; /* of the loss scale */
    int64_t extra_batches;               /* that other ranks take beside this run's, and that `batch` includes */
} tl_step_rules;

/* Writes the step's mean loss so far to the external `history`, at the step modulo its length. */
void tl_record_loss(tl_graph *graph, tl_value *counters, tl_value *history, tl_value *loss, int64_t batch);
/* Ends a batch by recording its loss. If that is finite, the counters move on. If not, they stay, so that runs already
 * queued fail the same way and the host finds where. `overflowed` is NULL unless the loss is scaled: a step that ends
 * with it set counts, but as no update, and halves the scale; at the lowest scale its loss is NaN. */
void tl_end_batch(tl_graph *graph, tl_value *counters, tl_value *history, tl_value *loss, tl_value *overflowed,
                  const tl_step_rules *rules);
