/* Losses that compare whole distributions: Dice's overlap, and Wasserstein's distance. */
#include "model/losses/losses.h"

/* What Sinkhorn's iteration divides by is at least this. */
#define LEAST_MASS 1e-30

static tl_value *over_positions(const tl_judging *at, tl_value *x) {
    tl_shape shape = at->x->shape;
    for (int axis = 1; axis + 1 < shape.rank; axis++)
        shape.dims[axis] = 1;
    x = tl_weighed(at->graph, tl_weighed(at->graph, x, at->kept), at->weights);
    return shape.rank > 2 ? tl_reshape(at->graph, tl_sum(at->graph, x, 1, shape.rank - 2), shape) : x;
}

static tl_value *lower_dice(tl_judging *at) {
    tl_graph *graph = at->graph;
    tl_value *p = tl_judged_numbers(at), *epsilon = tl_constant(graph, at->measure->epsilon);
    tl_value *shared = tl_add(graph, tl_scale(graph, over_positions(at, tl_multiply(graph, p, at->y)), 2), epsilon);
    tl_value *both = tl_add(graph, over_positions(at, tl_add(graph, p, at->y)), epsilon);
    at->kept = at->weights = NULL;
    return tl_one_minus(graph, tl_divide(graph, shared, both));
}

static tl_value *as_rows(tl_graph *graph, tl_value *x) {
    int64_t channels = x ? x->shape.dims[x->shape.rank - 1] : 1;
    return x ? tl_reshape(graph, x, TL_SHAPE(x->count / channels, channels)) : NULL;
}

/* mass / (kernel scaling) */
static tl_value *rescaled(tl_graph *graph, tl_value *mass, tl_value *kernel, tl_value *scaling) {
    return tl_divide(graph, mass, tl_at_least(graph, tl_dense(graph, scaling, kernel, graph->real), LEAST_MASS));
}

/* 0, but with the slope log(scaling) / lambda in `mass`. */
static tl_value *with_slope(const tl_judging *at, tl_value *mass, tl_value *scaling) {
    tl_graph *graph = at->graph;
    tl_value *slope =
        tl_scale(graph, tl_unary(graph, TL_LOG, tl_at_least(graph, scaling, LEAST_MASS)), 1 / at->measure->lambda);
    return tl_over_channels(at, tl_multiply(graph, tl_subtract(graph, mass, tl_stop_gradient(graph, mass)), slope));
}

/* The value is the cost of the transport that Sinkhorn's iteration finds. The gradient does not go back through the
 * iteration: it is the dual solution, which is the slope of that cost with its entropy term (Frogner et al., 2015). */
static tl_value *lower_wasserstein(tl_judging *at) {
    tl_graph *graph = at->graph;
    tl_value *a = as_rows(graph, tl_judged_numbers(at)), *b = as_rows(graph, at->y);
    tl_value *fixed_a = tl_stop_gradient(graph, a), *fixed_b = tl_stop_gradient(graph, b);
    tl_value *kernel = tl_unary(graph, TL_EXP, tl_scale(graph, at->matrix, -at->measure->lambda));
    tl_value *turned = tl_transpose(graph, kernel, (int[]){1, 0});
    if (!a)
        return NULL;
    tl_value *u = tl_broadcast(graph, tl_constant(graph, 1 / (double)at->channels), a->shape);
    tl_value *v = rescaled(graph, fixed_b, turned, u);
    for (int64_t i = 0; i < at->measure->iterations; i++) {
        u = rescaled(graph, fixed_a, kernel, v);
        v = rescaled(graph, fixed_b, turned, u);
    }
    tl_value *costs = tl_multiply(graph, u, tl_dense(graph, v, tl_multiply(graph, kernel, at->matrix), graph->real));
    tl_value *slopes = tl_add(graph, with_slope(at, a, u), with_slope(at, b, v));
    return tl_reshape(graph, tl_add(graph, tl_over_channels(at, costs), slopes), at->narrow);
}

static const tl_key dice_keys[] = {{TL_MEASURE_KEY(epsilon, TL_KEY_NUMBER), TL_AT_LEAST(0)}, {0}};
static const tl_key wasserstein_keys[] = {
    {TL_MEASURE_KEY(matrix, TL_KEY_NUMBERS), TL_ANY_NUMBER, .required = true},
    {TL_MEASURE_KEY(lambda, TL_KEY_NUMBER), TL_POSITIVE, .required = true},
    {TL_MEASURE_KEY(iterations, TL_KEY_INTEGER), .low = 1, .high = 1000},
    {0},
};

const tl_measure_type tl_dice_loss = {"dice",          dice_keys,    TL_CLASSES_USUALLY,
                                      TL_PER_POSITION, TL_BY_EITHER, .lower = lower_dice};
const tl_measure_type tl_wasserstein_loss = {"wasserstein",   wasserstein_keys, TL_NUMBERS_USUALLY,
                                             TL_PER_POSITION, TL_BY_SOFTMAX,    .lower = lower_wasserstein};
