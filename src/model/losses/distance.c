/* Losses on a layer's numbers as they are: differences, margins and the rest. */
#include "model/losses/losses.h"

/* max(0, margin - x) */
static tl_value *shortfall(const tl_judging *at, tl_value *x) {
    return tl_unary(at->graph, TL_RELU, tl_subtract(at->graph, tl_constant(at->graph, at->measure->margin), x));
}

static tl_value *difference(tl_judging *at) {
    tl_value *plain = tl_subtract(at->graph, tl_judged_numbers(at), at->y), *weights = at->weights;
    if (!at->measure->weights_inside)
        return plain;
    at->weights = NULL;
    return tl_weighed(at->graph, plain, weights);
}

static tl_value *lower_mse(tl_judging *at) {
    return tl_square(at->graph, difference(at));
}

static tl_value *lower_l1(tl_judging *at) {
    return tl_unary(at->graph, TL_ABS, difference(at));
}

static tl_value *lower_smooth_l1(tl_judging *at) {
    tl_graph *graph = at->graph;
    double beta = at->measure->beta;
    tl_value *size = lower_l1(at);
    return tl_select(graph, tl_binary(graph, TL_LESS, size, tl_constant(graph, beta)),
                     tl_scale(graph, tl_square(graph, size), 0.5 / beta),
                     tl_subtract(graph, size, tl_constant(graph, beta / 2)));
}

static tl_value *lower_hinge(tl_judging *at) {
    tl_graph *graph = at->graph;
    tl_value *signs = at->labels ? tl_subtract(graph, tl_scale(graph, at->y, 2), tl_constant(graph, 1)) : at->y;
    return shortfall(at, tl_multiply(graph, tl_judged_numbers(at), signs));
}

static tl_value *lower_squared_hinge(tl_judging *at) {
    return tl_square(at->graph, lower_hinge(at));
}

static tl_value *lower_multiclass_hinge(tl_judging *at) {
    tl_graph *graph = at->graph;
    tl_value *x = tl_judged_numbers(at), *each = shortfall(at, tl_subtract(graph, tl_at_target(at, x), x));
    each = tl_select(graph, at->y, tl_constant(graph, 0), at->measure->squared ? tl_square(graph, each) : each);
    return tl_scale(graph, tl_over_channels(at, each), 1 / (double)at->channels);
}

/* The floor under the root gives equal twins a slope of 0, and not NaN. */
static tl_value *lower_contrastive(tl_judging *at) {
    tl_graph *graph = at->graph;
    tl_value *squares = tl_square(graph, tl_subtract(graph, tl_judged_numbers(at), at->other));
    tl_value *near = tl_reshape(graph, tl_sum(graph, squares, 1, at->narrow.rank - 1), at->y->shape);
    tl_value *far = tl_square(graph, shortfall(at, tl_unary(graph, TL_SQRT, tl_at_least(graph, near, 1e-30))));
    tl_value *both =
        tl_add(graph, tl_multiply(graph, at->y, near), tl_multiply(graph, tl_one_minus(graph, at->y), far));
    for (int axis = 1; axis < at->narrow.rank; axis++)
        at->narrow.dims[axis] = 1;
    return tl_scale(graph, both, 0.5);
}

static tl_value *lower_gaussian_kl(tl_judging *at) {
    tl_graph *graph = at->graph;
    bool is_log = at->measure->log_variance;
    tl_value *variance = is_log ? tl_unary(graph, TL_EXP, at->other) : tl_square(graph, at->other);
    tl_value *logarithm =
        is_log ? at->other : tl_scale(graph, tl_unary(graph, TL_LOG, tl_unary(graph, TL_ABS, at->other)), 2);
    tl_value *moments = tl_add(graph, tl_square(graph, tl_judged_numbers(at)), variance);
    return tl_scale(graph, tl_subtract(graph, moments, tl_add(graph, logarithm, tl_constant(graph, 1))), 0.5);
}

static tl_value *lower_value(tl_judging *at) {
    return tl_judged_numbers(at);
}

#define MARGIN_KEY TL_MEASURE_KEY(margin, TL_KEY_NUMBER), TL_AT_LEAST(0)

static const tl_key difference_keys[] = {{TL_MEASURE_KEY(weights_inside, TL_KEY_FLAG)}, {0}};
static const tl_key smooth_keys[] = {
    {TL_MEASURE_KEY(beta, TL_KEY_NUMBER), .low = 1e-20, .high = FLT_MAX},
    {TL_MEASURE_KEY(weights_inside, TL_KEY_FLAG)},
    {0},
};
static const tl_key margin_keys[] = {{MARGIN_KEY}, {0}};
static const tl_key multiclass_keys[] = {{MARGIN_KEY}, {TL_MEASURE_KEY(squared, TL_KEY_FLAG)}, {0}};
static const tl_key gaussian_keys[] = {{TL_MEASURE_KEY(log_variance, TL_KEY_FLAG)}, {0}};

const tl_measure_type tl_mse_loss = {"mse", difference_keys, TL_NUMBERS_USUALLY, .lower = lower_mse};
const tl_measure_type tl_l1_loss = {"l1", difference_keys, TL_NUMBERS_USUALLY, .lower = lower_l1};
const tl_measure_type tl_smooth_l1_loss = {"smooth_l1", smooth_keys, TL_NUMBERS_USUALLY, .lower = lower_smooth_l1};
const tl_measure_type tl_hinge_loss = {"hinge", margin_keys, TL_NUMBERS_USUALLY, .lower = lower_hinge};
const tl_measure_type tl_squared_hinge_loss = {"squared_hinge", margin_keys, TL_NUMBERS_USUALLY,
                                               .lower = lower_squared_hinge};
const tl_measure_type tl_multiclass_hinge_loss = {"multiclass_hinge", multiclass_keys, TL_CLASSES_ONLY, TL_PER_POSITION,
                                                  .lower = lower_multiclass_hinge};
const tl_measure_type tl_contrastive_loss = {"contrastive", margin_keys,       TL_PAIR_FLAG,
                                             TL_PER_ROW,    .takes_two = true, .lower = lower_contrastive};
const tl_measure_type tl_gaussian_kl_loss = {"gaussian_kl", gaussian_keys, .takes_two = true,
                                             .lower = lower_gaussian_kl};
const tl_measure_type tl_value_loss = {"value", .lower = lower_value};
