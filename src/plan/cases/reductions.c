/* Cases of pooling, sums and operations on rows. */
#include "plan/cases/topics.h"

#include <math.h>

static tl_value *pooling(tl_trial *trial, const tl_case *self) {
    return tl_pool(trial->graph, tl_trial_input(trial, self->shape), (tl_pooling)self->mode, &self->window);
}

/* Epilogues on pooling and on its gradient. */
static tl_value *pooling_between_maps(tl_trial *trial, const tl_case *self) {
    tl_graph *graph = trial->graph;
    tl_value *x = tl_unary(graph, TL_RELU, tl_trial_input(trial, self->shape));
    tl_value *y = tl_pool(graph, x, (tl_pooling)self->mode, &self->window);
    return tl_multiply(graph, y, tl_trial_input(trial, TL_SHAPE(self->shape.dims[self->shape.rank - 1])));
}

static tl_value *sum(tl_trial *trial, const tl_case *self) {
    return tl_sum(trial->graph, tl_trial_input(trial, self->shape), 1, 1);
}

static tl_value *softmax(tl_trial *trial, const tl_case *self) {
    return tl_softmax(trial->graph, tl_scale(trial->graph, tl_trial_input(trial, self->shape), 4));
}

/* `width` more labels than there are classes. */
static tl_value *cross_entropy(tl_trial *trial, const tl_case *self) {
    tl_value *labels =
        tl_trial_indices(trial, TALUS_I32, TL_SHAPE(self->shape.dims[0]), self->shape.dims[1] + self->width);
    return tl_cross_entropy(trial->graph, tl_trial_input(trial, self->shape), labels);
}

static tl_value *argmax(tl_trial *trial, const tl_case *self) {
    return tl_argmax(trial->graph, tl_trial_input(trial, self->shape));
}

static tl_value *log_softmax(tl_trial *trial, const tl_case *self) {
    return tl_log_softmax(trial->graph, tl_scale(trial->graph, tl_trial_input(trial, self->shape), 4));
}

static tl_value *extreme(tl_trial *trial, const tl_case *self) {
    return tl_extreme(trial->graph, (tl_code)self->mode, tl_trial_input(trial, self->shape), 1, 2);
}

/* `width` boxes, in which each number is 0 to 3 times its column's spread. Some name no item, or stick out. */
static tl_value *roi_pool(tl_trial *trial, const tl_case *self) {
    tl_graph *graph = trial->graph;
    int64_t columns = 1 + 2 * (int64_t)self->window.rank;
    tl_value *is_end =
        tl_unary(graph, TL_RELU, tl_unary(graph, TL_COS, tl_scale(graph, tl_iota(graph, columns), M_PI)));
    tl_value *spread = tl_add(graph, tl_multiply(graph, is_end, tl_iota(graph, columns)), tl_constant(graph, 1));
    tl_value *boxes = tl_multiply(graph, tl_trial_indices(trial, TALUS_I32, TL_SHAPE(self->width, columns), 4), spread);
    return tl_roi_pool(graph, tl_trial_input(trial, self->shape), boxes, self->window.size, 0.8);
}

// clang-format off
const tl_case tl_reduction_cases[] = {
    {"max pool 2x2", pooling, .shape = {4, {3, 8, 7, 20}}, SQUARE(2, 2, 1, 0, 0), .mode = TL_POOL_MAX},
    {"max pool, overlapping", pooling_between_maps, .shape = {4, {2, 9, 10, 6}}, SQUARE(3, 2, 1, 1, 2), .mode = TL_POOL_MAX, .within = TL_ESSENTIAL_CASES},
    {"max pool, empty windows", pooling, .shape = {4, {2, 5, 5, 3}}, SQUARE(2, 3, 1, 0, 3), .mode = TL_POOL_MAX},
    {"max pool, channels in eights", pooling, .shape = {4, {2, 9, 10, 24}}, SQUARE(3, 2, 1, 1, 3), .mode = TL_POOL_MAX},
    {"max pool, dilated", pooling, .shape = {4, {2, 9, 8, 5}}, SQUARE(2, 1, 2, 1, 1), .mode = TL_POOL_MAX},
    {"max pool, 289 taps", pooling, .shape = {4, {1, 18, 17, 2}}, SQUARE(17, 1, 1, 0, 0), .mode = TL_POOL_MAX},
    {"max pool 3-D", pooling, .shape = {5, {2, 5, 6, 4, 33}}, {3, {2, 3, 2}, {2, 2, 1}, {1, 1, 1}, {0}, {1, 1, 0}}, .mode = TL_POOL_MAX},
    {"average pool", pooling_between_maps, .shape = {4, {2, 9, 7, 8}}, SQUARE(3, 2, 1, 1, 1), .mode = TL_POOL_AVERAGE, .within = TL_ESSENTIAL_CASES},
    {"average pool, dilated", pooling, .shape = {4, {1, 6, 7, 2}}, SQUARE(2, 2, 3, 1, 4), .mode = TL_POOL_AVERAGE},
    {"average pool with padding", pooling, .shape = {3, {3, 17, 5}}, {1, {4}, {3}, {1}, {2}, {2}}, .mode = TL_POOL_AVERAGE_WITH_PADDING},
    {"sum of rows", sum, .shape = {3, {5, 301, 1}}},
    {"sum of many terms", sum, .shape = {3, {1, 3001, 20}}},
    {"sum of columns", sum, .shape = {3, {2, 301, 6}}, .within = TL_ESSENTIAL_CASES},
    {"sum of wide rows", sum, .shape = {3, {3, 37, 203}}},
    {"softmax", softmax, .shape = {4, {2, 3, 3, 3}}, .within = TL_ESSENTIAL_CASES},
    {"softmax, wide", softmax, .shape = {2, {5, 1001}}},
    {"cross-entropy", cross_entropy, .shape = {2, {37, 10}}, .within = TL_ESSENTIAL_CASES},
    {"cross-entropy, wide", cross_entropy, .shape = {2, {3, 333}}},
    {"arg-max", argmax, .shape = {2, {300, 7}}, .within = TL_ESSENTIAL_CASES},
    {"log-softmax", log_softmax, .shape = {2, {35, 41}}},
    {"cross-entropy, labels ignored", cross_entropy, .shape = {2, {29, 3}}, .width = 2},
    {"maximum of a long axis", extreme, .shape = {4, {2, 23, 13, 3}}, .mode = TL_MAXIMUM},
    {"minimum", extreme, .shape = {3, {7, 3, 5}}, .mode = TL_MINIMUM},
    {"ROI pooling", roi_pool, .shape = {4, {3, 7, 9, 5}}, {2, .size = {3, 2}}, .width = 11},
    {"ROI pooling 1-D", roi_pool, .shape = {3, {2, 4, 3}}, {1, .size = {2}}, .width = 4, .within = TL_ESSENTIAL_CASES},
    {"ROI pooling 3-D", roi_pool, .shape = {5, {3, 3, 2, 3, 259}}, {3, .size = {2, 1, 2}}, .width = 9},
    {0},
};
// clang-format on
