/* Losses that are logarithms of probabilities. */
#include "model/losses/losses.h"

/* Where a layer gives probabilities itself, none counts as less. */
#define LEAST_PROBABILITY 1e-20

static tl_value *guarded_log(tl_graph *graph, tl_value *probabilities) {
    return tl_unary(graph, TL_LOG, tl_at_least(graph, probabilities, LEAST_PROBABILITY));
}

/* -log p */
static tl_value *surprise(const tl_judging *at) {
    tl_graph *graph = at->graph;
    return tl_unary(graph, TL_NEGATE,
                    at->squashing == TL_BY_SOFTMAX ? tl_log_softmax(graph, at->x)
                                                   : guarded_log(graph, tl_judged_numbers(at)));
}

static tl_value *smoothed(const tl_judging *at, int64_t classes) {
    double smoothing = at->measure->smoothing;
    if (smoothing == 0)
        return at->y;
    return tl_add(at->graph, tl_scale(at->graph, at->y, 1 - smoothing),
                  tl_constant(at->graph, smoothing / (double)classes));
}

static tl_value *lower_soft_cross_entropy(tl_judging *at) {
    tl_value *weighted = tl_weighed(at->graph, smoothed(at, at->channels), at->class_weights);
    at->class_weights = NULL;
    return tl_over_channels(at, tl_multiply(at->graph, weighted, surprise(at)));
}

/* -log p[label], as narrow or without that last axis. */
static tl_value *surprise_at_label(const tl_judging *at) {
    return at->squashing == TL_BY_SOFTMAX ? tl_cross_entropy(at->graph, at->x, at->labels)
                                          : tl_at_target(at, surprise(at));
}

static tl_value *weight_at_label(const tl_judging *at) {
    if (at->class_weights->count > at->channels)
        return tl_at_target(at, at->class_weights);
    return tl_gather(at->graph, tl_reshape(at->graph, at->class_weights, TL_SHAPE(at->channels)), at->labels);
}

static tl_value *lower_cross_entropy(tl_judging *at) {
    at->counts = at->class_weights ? weight_at_label(at) : NULL;
    if (at->measure->smoothing != 0)
        return lower_soft_cross_entropy(at);
    at->class_weights = at->counts;
    return surprise_at_label(at);
}

/* From scores it is max(x, 0) - x y + log(1 + exp(-|x|)), with one choice of side for both, so that x = 0 has a slope.
 */
static tl_value *binary_terms(const tl_judging *at, tl_value *y) {
    tl_graph *graph = at->graph;
    tl_value *x = tl_as_type(graph, at->x, graph->real), *zero = tl_constant(graph, 0);
    if (at->squashing != TL_BY_SIGMOID) {
        tl_value *yes = tl_multiply(graph, y, guarded_log(graph, x));
        tl_value *no = tl_multiply(graph, tl_one_minus(graph, y), guarded_log(graph, tl_one_minus(graph, x)));
        return tl_unary(graph, TL_NEGATE, tl_add(graph, yes, no));
    }
    tl_value *is_low = tl_binary(graph, TL_LESS, x, zero);
    tl_value *tail = tl_unary(graph, TL_EXP, tl_select(graph, is_low, x, tl_unary(graph, TL_NEGATE, x)));
    tl_value *linear = tl_subtract(graph, tl_select(graph, is_low, zero, x), tl_multiply(graph, x, y));
    return tl_add(graph, linear, tl_unary(graph, TL_LOG1P, tail));
}

static tl_value *lower_binary_cross_entropy(tl_judging *at) {
    return binary_terms(at, smoothed(at, 2));
}

/* The floor keeps the slope of a power below 1 finite. */
static tl_value *focused(const tl_judging *at, tl_value *terms, tl_value *miss) {
    tl_graph *graph = at->graph;
    tl_value *base = tl_at_least(graph, miss, LEAST_PROBABILITY);
    return tl_multiply(graph, terms, tl_binary(graph, TL_POWER, base, tl_constant(graph, at->measure->gamma)));
}

static tl_value *mixed(tl_graph *graph, tl_value *y, tl_value *if_1, tl_value *if_0) {
    return tl_add(graph, tl_multiply(graph, y, if_1), tl_multiply(graph, tl_one_minus(graph, y), if_0));
}

static tl_value *lower_focal(tl_judging *at) {
    tl_graph *graph = at->graph;
    double alpha = at->measure->alpha;
    if (at->squashing == TL_BY_SOFTMAX || (at->squashing == TL_UNSQUASHED && at->labels && !at->is_binary)) {
        tl_value *each = at->labels ? tl_reshape(graph, surprise_at_label(at), at->narrow) : surprise(at);
        tl_value *miss = tl_unary(graph, TL_NEGATE, tl_unary(graph, TL_EXPM1, tl_unary(graph, TL_NEGATE, each)));
        each = focused(at, each, miss);
        return tl_times(graph, at->labels ? each : tl_at_target(at, each), alpha < 0 ? 1 : alpha);
    }
    tl_value *p = tl_judged_numbers(at);
    tl_value *terms = focused(at, binary_terms(at, at->y), mixed(graph, at->y, tl_one_minus(graph, p), p));
    if (alpha < 0)
        return terms;
    return tl_multiply(graph, terms, mixed(graph, at->y, tl_constant(graph, alpha), tl_constant(graph, 1 - alpha)));
}

static tl_value *lower_infogain(tl_judging *at) {
    tl_value *gains = tl_reshape(at->graph, tl_gather(at->graph, at->matrix, at->labels), at->x->shape);
    return tl_over_channels(at, tl_multiply(at->graph, gains, surprise(at)));
}

static const char *const no_alpha[] = {"none", NULL};

static const tl_key smoothing_keys[] = {{TL_MEASURE_KEY(smoothing, TL_KEY_NUMBER), .high = 1}, {0}};
static const tl_key focal_keys[] = {
    {TL_MEASURE_KEY(gamma, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {TL_MEASURE_KEY(alpha, TL_KEY_NUMBER), .high = 1, .choices = no_alpha},
    {0},
};
static const tl_key infogain_keys[] = {{TL_MEASURE_KEY(matrix, TL_KEY_NUMBERS), TL_ANY_NUMBER, .required = true}, {0}};

const tl_measure_type tl_cross_entropy_loss = {"cross_entropy", smoothing_keys, TL_CLASSES_ONLY,
                                               TL_PER_POSITION, TL_BY_SOFTMAX,  .lower = lower_cross_entropy};
const tl_measure_type tl_soft_cross_entropy_loss = {"soft_cross_entropy", smoothing_keys,
                                                    TL_NUMBERS_USUALLY,   TL_PER_POSITION,
                                                    TL_BY_SOFTMAX,        .lower = lower_soft_cross_entropy};
const tl_measure_type tl_binary_cross_entropy_loss = {"binary_cross_entropy", smoothing_keys,
                                                      TL_NUMBERS_USUALLY,     TL_PER_ELEMENT,
                                                      TL_BY_SIGMOID,          .lower = lower_binary_cross_entropy};
const tl_measure_type tl_focal_loss = {"focal",         focal_keys,   TL_CLASSES_USUALLY,
                                       TL_PER_POSITION, TL_BY_EITHER, .lower = lower_focal};
const tl_measure_type tl_infogain_loss = {"infogain",      infogain_keys, TL_CLASSES_ONLY,
                                          TL_PER_POSITION, TL_BY_SOFTMAX, .lower = lower_infogain};
