/* Cases of dense layers, convolutions and recurrences. */
#include "ir/counters.h"
#include "plan/cases/topics.h"

static tl_value *weights_for(tl_trial *trial, const tl_case *self, int64_t channels) {
    tl_shape shape = {self->window.rank + 2, {self->width}};
    for (int axis = 0; axis < self->window.rank; axis++)
        shape.dims[axis + 1] = self->window.size[axis];
    shape.dims[shape.rank - 1] = channels / self->groups;
    return tl_trial_input(trial, shape);
}

static tl_value *convolution(tl_trial *trial, const tl_case *self) {
    tl_value *x = tl_trial_input(trial, self->shape);
    tl_value *weights = weights_for(trial, self, self->shape.dims[self->shape.rank - 1]);
    return tl_convolution(trial->graph, x, weights, &self->window, self->groups, trial->storage);
}

static tl_value *dense(tl_trial *trial, const tl_case *self) {
    tl_value *x = tl_trial_input(trial, self->shape);
    return tl_dense(trial->graph, x, tl_trial_input(trial, TL_SHAPE(self->width, self->shape.dims[1])), trial->storage);
}

/* Bias, ReLU and dropout, all in the product's epilogue. */
static tl_value *dense_layer(tl_trial *trial, const tl_case *self) {
    tl_graph *graph = trial->graph;
    tl_value *x = tl_trial_input(trial, self->shape);
    tl_value *y = tl_dense(graph, x, tl_trial_input(trial, TL_SHAPE(self->width, self->shape.dims[1])), graph->real);
    y = tl_unary(graph, TL_RELU, tl_add(graph, y, tl_trial_input(trial, TL_SHAPE(self->width))));
    tl_value *counters = tl_trial_indices(trial, TALUS_I64, TL_SHAPE(TL_COUNTER_COUNT), 1000);
    tl_value *draws = tl_random(graph, counters, 7, TL_SHAPE(self->shape.dims[0], self->width));
    return tl_select(graph, tl_binary(graph, TL_LESS, draws, tl_constant(graph, 0.25)), tl_constant(graph, 0),
                     tl_scale(graph, y, 1 / 0.75));
}

/* One tensor feeds two branches that meet again. */
static tl_value *residual(tl_trial *trial, const tl_case *self) {
    tl_graph *graph = trial->graph;
    tl_value *x = tl_unary(graph, TL_TANH, tl_trial_input(trial, self->shape));
    tl_value *weights = weights_for(trial, self, self->width);
    tl_value *y = tl_convolution(graph, x, weights, &self->window, 1, trial->storage);
    y = tl_unary(graph, TL_TANH, tl_scale(graph, y, 0.25));
    return tl_add(graph, x, tl_convolution(graph, y, weights, &self->window, 1, trial->storage));
}

static tl_value *deconvolution(tl_trial *trial, const tl_case *self) {
    tl_case turned = *self;
    turned.width = self->shape.dims[self->shape.rank - 1];
    tl_value *x = tl_trial_input(trial, self->shape), *weights = weights_for(trial, &turned, self->width);
    return tl_deconvolution(trial->graph, x, weights, &self->window, self->groups, trial->storage);
}

static tl_value *tied_dense(tl_trial *trial, const tl_case *self) {
    tl_value *x = tl_trial_input(trial, self->shape);
    tl_value *weights = tl_trial_input(trial, TL_SHAPE(self->width, self->shape.dims[1]));
    return tl_dense_transposed(trial->graph, tl_dense(trial->graph, x, weights, trial->storage), weights,
                               trial->storage);
}

/* The data gradient loads three tensors in its epilogue, and sums its columns for the bias. */
static tl_value *biased_residual(tl_trial *trial, const tl_case *self) {
    tl_graph *graph = trial->graph;
    tl_value *x = tl_trial_input(trial, self->shape), *bias = tl_trial_input(trial, TL_SHAPE(self->width));
    x = tl_unary(graph, TL_TANH, tl_add(graph, x, bias));
    tl_value *weights = weights_for(trial, self, self->width);
    return tl_add(graph, x, tl_convolution(graph, x, weights, &self->window, self->groups, trial->storage));
}

/* The shape is [items, steps, units], and `mode` says whether sequences restart. Small weights keep rounding from
 * growing. */
static tl_value *lstm(tl_trial *trial, const tl_case *self) {
    const int64_t *dims = self->shape.dims;
    tl_value *gates = tl_trial_input(trial, TL_SHAPE(dims[0], dims[1], 4 * dims[2]));
    tl_value *weights = tl_scale(trial->graph, tl_trial_input(trial, TL_SHAPE(4 * dims[2], dims[2])), 0.25);
    return tl_lstm(trial->graph, gates, weights,
                   self->mode ? tl_trial_indices(trial, TALUS_U8, TL_SHAPE(dims[0], dims[1]), 4) : NULL);
}

// clang-format off
const tl_case tl_product_cases[] = {
    {"dense 1x1x1", dense, .shape = {2, {1, 1}}, .width = 1},
    {"dense, one item", dense, .shape = {2, {1, 301}}, .width = 67},
    {"dense, primes", dense, .shape = {2, {37, 131}}, .width = 53},
    {"dense, aligned", dense, .shape = {2, {144, 136}}, .width = 72},
    {"dense, a long sum", dense, .shape = {2, {6, 4100}}, .width = 10},
    {"dense with bias, ReLU and dropout", dense_layer, .shape = {2, {19, 50}}, .width = 36, .within = TL_ESSENTIAL_CASES},
    {"dense, two blocks of rows", dense, .shape = {2, {271, 9}}, .width = 35},
    {"convolution 1-D", convolution, .shape = {3, {3, 29, 5}}, {1, {4}, {3}, {1}, {2}, {1}}, .width = 7, .groups = 1},
    {"convolution, one channel", convolution, .shape = {4, {9, 17, 15, 1}}, SQUARE(5, 1, 1, 0, 0), .width = 20, .groups = 1},
    {"convolution, even channels", convolution, .shape = {4, {3, 9, 7, 20}}, SQUARE(5, 1, 1, 0, 0), .width = 50, .groups = 1},
    {"convolution, padded", convolution, .shape = {4, {1, 11, 13, 16}}, SQUARE(3, 1, 1, 1, 1), .width = 72, .groups = 1},
    {"convolution, strided groups", convolution, .shape = {4, {2, 11, 9, 6}}, SQUARE(3, 2, 1, 1, 2), .width = 10, .groups = 2, .within = TL_ONE_CASE},
    {"convolution, dilated", convolution, .shape = {4, {2, 12, 10, 3}}, SQUARE(3, 1, 2, 2, 0), .width = 17, .groups = 1},
    {"convolution, depthwise", convolution, .shape = {4, {2, 7, 7, 9}}, SQUARE(3, 1, 1, 1, 1), .width = 9, .groups = 9},
    {"convolution, stride over window", convolution, .shape = {4, {2, 10, 11, 8}}, SQUARE(1, 3, 1, 0, 0), .width = 24, .groups = 1},
    {"convolution, padding over window", convolution, .shape = {4, {1, 3, 2, 4}}, SQUARE(2, 1, 1, 3, 3), .width = 3, .groups = 1},
    {"convolution 3-D", convolution, .shape = {5, {2, 6, 7, 5, 3}}, {3, {3, 2, 3}, {2, 1, 1}, {1, 2, 1}, {1, 0, 1}, {0, 1, 1}}, .width = 6, .groups = 1},
    {"residual block", residual, .shape = {4, {2, 5, 6, 4}}, SQUARE(3, 1, 1, 1, 1), .width = 4, .groups = 1},
    {"dense, tied", tied_dense, .shape = {2, {5, 23}}, .width = 11},
    {"deconvolution, strided groups", deconvolution, .shape = {4, {2, 4, 5, 6}}, SQUARE(3, 2, 1, 1, 0), .width = 10, .groups = 2},
    {"deconvolution, output padding", deconvolution, .shape = {3, {3, 7, 5}}, {1, {2}, {3}, {2}, {0}, {-2}}, .width = 4, .groups = 1},
    {"deconvolution 3-D", deconvolution, .shape = {5, {1, 3, 2, 3, 16}}, {3, {2, 2, 2}, {2, 2, 2}, {1, 1, 1}, {0}, {0}}, .width = 8, .groups = 1},
    {"deconvolution 1-D, in bands", deconvolution, .shape = {3, {2, 1100, 2}}, {1, {3}, {2}, {3}, {4}, {-1}}, .width = 4, .groups = 2},
    {"deconvolution 2-D, in bands", deconvolution, .shape = {4, {1, 37, 33, 2}}, SQUARE(4, 2, 1, 1, 1), .width = 3, .groups = 1},
    {"deconvolution 3-D, in bands", deconvolution, .shape = {5, {1, 5, 17, 16, 1}}, {3, {3, 1, 2}, {1, 2, 1}, {1, 1, 1}, {1, 0, 1}, {0}}, .width = 2, .groups = 1},
    {"LSTM, restarting", lstm, .shape = {3, {2, 4, 16}}, .mode = true, .within = TL_ESSENTIAL_CASES},
    {"LSTM, many items", lstm, .shape = {3, {75, 3, 19}}},
    {"LSTM, wide", lstm, .shape = {3, {2, 3, 192}}, .mode = true},
    {0},
};

#define WIDE .within = TL_WIDE_CASES
const tl_case tl_wide_product_cases[] = {
    {"wide dense", dense, .shape = {2, {523, 328}}, .width = 264, WIDE},
    {"wide dense with bias, ReLU and dropout", dense_layer, .shape = {2, {130, 1032}}, .width = 136, WIDE},
    {"wide residual", biased_residual, .shape = {4, {3, 13, 14, 272}}, SQUARE(1, 1, 1, 0, 0), .width = 272, .groups = 1, WIDE},
    {"wide residual in groups", biased_residual, .shape = {4, {5, 9, 10, 144}}, SQUARE(3, 1, 1, 1, 1), .width = 144, .groups = 2, WIDE},
    {"wide, unevenly padded in 3-D", convolution, .shape = {5, {4, 5, 9, 11, 40}}, {3, {2, 3, 4}, {1, 1, 1}, {1, 2, 1}, {1, 0, 3}, {0, 2, 1}}, .width = 56, .groups = 1, WIDE},
    {"wide, strided", convolution, .shape = {4, {7, 19, 14, 72}}, SQUARE(3, 2, 1, 1, 0), .width = 40, .groups = 1, WIDE},
    {"wide, stride over window", convolution, .shape = {4, {9, 12, 13, 136}}, SQUARE(1, 2, 1, 0, 0), .width = 200, .groups = 1, WIDE},
    {"wide, dilated", convolution, .shape = {4, {3, 12, 17, 24}}, {2, {2, 3}, {1, 1}, {3, 2}, {0, 4}, {2, 1}}, .width = 48, .groups = 1, WIDE},
    {"wide, three channels", convolution, .shape = {4, {2, 29, 31, 3}}, SQUARE(7, 2, 1, 3, 3), .width = 64, .groups = 1, WIDE},
    {"wide, one channel in 3-D", convolution, .shape = {5, {2, 13, 12, 15, 1}}, {3, {5, 5, 5}, {2, 2, 2}, {1, 1, 1}, {1, 0, 2}, {0}}, .width = 32, .groups = 1, WIDE},
    {"wide, a long stride", convolution, .shape = {4, {2, 40, 35, 3}}, SQUARE(11, 4, 1, 0, 2), .width = 16, .groups = 1, WIDE},
    {"wide depthwise", biased_residual, .shape = {4, {3, 9, 10, 88}}, SQUARE(3, 1, 1, 1, 1), .width = 88, .groups = 88, WIDE},
    {"wide depthwise, strided", convolution, .shape = {4, {5, 15, 14, 24}}, SQUARE(5, 2, 1, 2, 1), .width = 24, .groups = 24, WIDE},
    {"wide 3-D", convolution, .shape = {5, {3, 6, 7, 9, 32}}, {3, {3, 2, 3}, {2, 1, 3}, {1, 2, 1}, {1, 0, 2}, {0, 1, 1}}, .width = 24, .groups = 1, WIDE},
    {"wide deconvolution 1-D", deconvolution, .shape = {3, {5, 67, 16}}, {1, {4}, {2}, {1}, {1}, {1}}, .width = 80, .groups = 1, WIDE},
    {0},
};
// clang-format on
