/* Cases of batch, group and response normalisation. */
#include "ops/lrn/lrn.h"
#include "ops/normalise/folded.h"
#include "plan/cases/topics.h"

static tl_normalisation affine(tl_trial *trial, int64_t width, int64_t groups) {
    tl_graph *graph = trial->graph;
    tl_shape channels = TL_SHAPE(width);
    tl_normalisation how = {groups, 1e-5, tl_cast(graph, tl_trial_input(trial, channels), graph->real)};
    how.shift = tl_cast(graph, tl_trial_input(trial, channels), graph->real);
    return how;
}

static tl_value *normalised(tl_trial *trial, tl_value *x, int64_t groups) {
    tl_normalisation how = affine(trial, x ? x->shape.dims[x->shape.rank - 1] : 1, groups);
    return tl_normalise(trial->graph, x, &how, NULL);
}

static tl_value *folded(tl_trial *trial, const tl_case *self) {
    tl_value *x = tl_unary(trial->graph, TL_EXP, tl_trial_input(trial, self->shape));
    tl_value *y =
        tl_dense(trial->graph, x, tl_trial_input(trial, TL_SHAPE(self->width, self->shape.dims[1])), trial->storage);
    tl_normalisation how = affine(trial, self->width, 0);
    return y ? tl_normalise_folded(trial->graph, y, &how, NULL) : NULL;
}

static tl_value *normalisation(tl_trial *trial, const tl_case *self) {
    return normalised(trial, tl_trial_input(trial, self->shape), self->groups);
}

/* Sums in the epilogues of a product, forwards, and of a pooling's gradient, backwards. */
static tl_value *between_layers(tl_trial *trial, const tl_case *self) {
    tl_graph *graph = trial->graph;
    tl_value *x = tl_trial_input(trial, self->shape);
    tl_value *weights = tl_trial_input(trial, TL_SHAPE(self->width, 3, 3, self->shape.dims[3]));
    tl_value *y = normalised(trial, tl_convolution(graph, x, weights, &self->window, 1, trial->storage), 0);
    return tl_pool(graph, tl_unary(graph, TL_TANH, y), TL_POOL_AVERAGE, &self->window);
}

static tl_value *response(tl_trial *trial, const tl_case *self) {
    tl_response_window window = {(self->width - 1) / 2, self->width / 2, .shift = 1.5, .scale = 0.3, .power = 0.75};
    return tl_lrn(trial->graph, tl_trial_input(trial, self->shape), &window);
}

// clang-format off
const tl_case tl_normalisation_cases[] = {
    {"batch normalisation", normalisation, .shape = {4, {3, 5, 7, 6}}},
    {"batch normalisation, many channels", normalisation, .shape = {2, {19, 328}}},
    {"group normalisation", normalisation, .shape = {3, {3, 11, 12}}, .groups = 4},
    {"normalisation between layers", between_layers, .shape = {4, {2, 9, 11, 8}}, SQUARE(3, 1, 1, 1, 1), .width = 24},
    {"normalisation folded into a product", folded, .shape = {2, {83, 8}}, .width = 24},
    {"response normalisation", response, .shape = {3, {2, 5, 24}}, .width = 5, .within = TL_ESSENTIAL_CASES},
    {"response normalisation, even window", response, .shape = {2, {7, 3}}, .width = 4},
    {0},
};
// clang-format on
