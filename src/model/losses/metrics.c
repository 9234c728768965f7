/* Metrics: each term is 1 where the prediction is right, else 0. */
#include "model/losses/losses.h"

static tl_value *as_number(const tl_judging *at, tl_code comparison, tl_value *a, tl_value *b) {
    return tl_as_type(at->graph, tl_binary(at->graph, comparison, a, b), at->graph->real);
}

static tl_value *is_above(const tl_judging *at, tl_value *x) {
    return as_number(at, TL_LESS, tl_constant(at->graph, at->measure->threshold), x);
}

/* The target, as 1 for yes and 0 for no. */
static tl_value *is_wanted(const tl_judging *at) {
    return at->labels ? at->y : is_above(at, at->y);
}

static tl_value *largest(const tl_judging *at, tl_value *x) {
    return tl_reshape(at->graph, tl_argmax(at->graph, x), at->narrow);
}

static tl_value *predicted_classes(const tl_judging *at) {
    return at->is_binary ? is_above(at, tl_judged_numbers(at)) : largest(at, at->x);
}

static tl_value *true_classes(const tl_judging *at) {
    if (at->labels)
        return at->labels;
    return at->is_binary ? is_wanted(at) : largest(at, at->y);
}

static tl_value *lower_accuracy(tl_judging *at) {
    at->predicted = predicted_classes(at);
    at->actual = true_classes(at);
    return as_number(at, TL_EQUAL, at->predicted, at->actual);
}

/* Of equal scores the first ranks higher, as for accuracy. A score that is NaN is never among the best. */
static tl_value *lower_top_k(tl_judging *at) {
    tl_graph *graph = at->graph;
    tl_value *x = tl_as_type(graph, at->x, graph->real), *classes = tl_iota(graph, at->channels),
             *label = true_classes(at);
    tl_value *own =
        tl_over_channels(at, tl_select(graph, tl_binary(graph, TL_EQUAL, classes, label), x, tl_constant(graph, 0)));
    tl_value *ahead = tl_select(graph, tl_binary(graph, TL_EQUAL, x, own), as_number(at, TL_LESS, classes, label),
                                as_number(at, TL_LESS, own, x));
    tl_value *is_among =
        as_number(at, TL_LESS, tl_over_channels(at, ahead), tl_constant(graph, (double)at->measure->k));
    return tl_multiply(graph, is_among, as_number(at, TL_EQUAL, own, own));
}

static tl_value *in_every_channel(const tl_judging *at, tl_value *right) {
    return as_number(at, TL_EQUAL, tl_over_channels(at, right), tl_constant(at->graph, (double)at->channels));
}

static tl_value *lower_binary_accuracy(tl_judging *at) {
    tl_value *right = as_number(at, TL_EQUAL, is_above(at, tl_judged_numbers(at)), is_wanted(at));
    return at->measure->whole ? in_every_channel(at, right) : right;
}

static tl_value *lower_distance(tl_judging *at) {
    tl_graph *graph = at->graph;
    tl_value *gap = tl_unary(graph, TL_ABS, tl_subtract(graph, tl_judged_numbers(at), at->y));
    tl_value *bound = tl_constant(graph, at->measure->distance);
    return in_every_channel(at, tl_add(graph, as_number(at, TL_LESS, gap, bound), as_number(at, TL_EQUAL, gap, bound)));
}

#define THRESHOLD_KEY TL_MEASURE_KEY(threshold, TL_KEY_NUMBER), TL_ANY_NUMBER

static const tl_key accuracy_keys[] = {{THRESHOLD_KEY}, {0}};
static const tl_key top_keys[] = {{TL_MEASURE_KEY(k, TL_KEY_INTEGER), TL_EXTENT_FROM(1)}, {0}};
static const tl_key binary_keys[] = {{THRESHOLD_KEY}, {TL_MEASURE_KEY(whole, TL_KEY_FLAG)}, {0}};
static const tl_key distance_keys[] = {{TL_MEASURE_KEY(distance, TL_KEY_NUMBER), TL_AT_LEAST(0), .required = true},
                                       {0}};

const tl_measure_type tl_accuracy_metric = {"accuracy", accuracy_keys, TL_CLASSES_USUALLY, .is_metric = true,
                                            .lower = lower_accuracy};
const tl_measure_type tl_top_k_metric = {"top_k", top_keys, TL_CLASSES_USUALLY, .is_metric = true,
                                         .lower = lower_top_k};
const tl_measure_type tl_binary_accuracy_metric = {"binary_accuracy", binary_keys, TL_NUMBERS_USUALLY,
                                                   .is_metric = true, .lower = lower_binary_accuracy};
const tl_measure_type tl_distance_metric = {"distance_accuracy", distance_keys, TL_NUMBERS_USUALLY, .is_metric = true,
                                            .lower = lower_distance};
