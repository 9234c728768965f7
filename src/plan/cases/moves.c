/* Cases of the operations that move elements about. */
#include "ir/counters.h"
#include "ops/warp/warp.h"
#include "plan/cases/topics.h"

static tl_value *take_batch(tl_trial *trial, const tl_case *self) {
    tl_graph *graph = trial->graph;
    tl_value *data = tl_trial_indices(trial, TALUS_U8, self->shape, 256);
    tl_value *counters =
        tl_trial_indices(trial, TALUS_I64, TL_SHAPE(TL_COUNTER_COUNT), self->shape.dims[0] - self->width);
    tl_value *batch = tl_take_batch(graph, data, counters, self->width, (tl_batch_order)self->mode, true, graph->real);
    return tl_add(graph, batch, tl_counter(graph, counters, TL_COUNTER_STEP, 3));
}

static tl_value *transpose(tl_trial *trial, const tl_case *self) {
    return tl_transpose(trial->graph, tl_trial_input(trial, self->shape), (const int[]){2, 0, 3, 1});
}

static tl_value *region(tl_trial *trial, const tl_case *self) {
    static const tl_span spans[][4] = {{{0, 3, 1}, {-2, 9, 1}, {1, 7, 1}, {0, 8, 1}},
                                       {{2, 2, -2}, {-1, 4, 2}, {6, 5, -1}, {1, 3, 3}},
                                       {{0, 3, 1}, {0, 5, 1}, {0, 6, 1}, {21, 24, -1}}};
    return tl_region(trial->graph, tl_trial_input(trial, self->shape), spans[self->mode], (double)self->width);
}

static tl_value *crop_items(tl_trial *trial, const tl_case *self) {
    tl_graph *graph = trial->graph;
    tl_shape box = self->shape, by_axis = TL_SHAPE(box.dims[0], box.rank - 1);
    box.dims[1] = self->width;
    tl_value *starts = tl_subtract(graph, tl_trial_indices(trial, TALUS_I32, by_axis, 5), tl_constant(graph, 2));
    tl_value *mirrors = tl_trial_indices(trial, TALUS_U8, by_axis, 2);
    return tl_crop_items(graph, tl_trial_input(trial, self->shape), starts, mirrors, box);
}

/* Some indices name no row. */
static tl_value *gather(tl_trial *trial, const tl_case *self) {
    tl_value *indices = tl_trial_indices(trial, TALUS_I32, TL_SHAPE(3, self->width), self->shape.dims[0] + 2);
    return tl_gather(trial->graph, tl_trial_input(trial, self->shape), indices);
}

/* Joins `width` parts on axis `mode`, which are two inputs by turns. */
static tl_value *concat(tl_trial *trial, const tl_case *self) {
    enum { MOST_PARTS = 70 };
    tl_shape longer = self->shape;
    longer.dims[self->mode] *= 3;
    tl_value *parts[MOST_PARTS] = {tl_trial_input(trial, self->shape)};
    parts[1] = tl_trial_input(trial, longer);
    for (int i = 2; i < self->width; i++)
        parts[i] = parts[i % 3 == 0];
    return tl_unary(trial->graph, TL_TANH, tl_concat(trial->graph, parts, (int)self->width, self->mode));
}

/* To the window's size; `groups` names the coordinates. */
static tl_value *resample(tl_trial *trial, const tl_case *self) {
    const int64_t *size = self->window.size;
    tl_resampling how = {(tl_interpolation)self->mode, (tl_coordinates)self->groups,
                         .size = {size[0], size[1], size[2]}};
    return tl_resample(trial->graph, tl_trial_input(trial, self->shape), &how);
}

// clang-format off
/* The mode chooses between interpolating a random part, and moving whole positions. */
static tl_value *warp(tl_trial *trial, const tl_case *self) {
    tl_value *x = tl_cast(trial->graph, tl_trial_indices(trial, TALUS_U8, self->shape, 4), trial->graph->real);
    tl_value *counters = tl_trial_indices(trial, TALUS_I64, TL_SHAPE(TL_COUNTER_COUNT), 1000);
    tl_warping how = {{5, 7, 3}, {5, 7, 3}, {1, 2, 1}, {true, true, false}, true, self->mode ? 0.2 : 0, .fill = 9};
    return tl_warp(trial->graph, x, counters, &how, trial->graph->real);
}

const tl_case tl_move_cases[] = {
    {"warp, resizing", warp, .shape = {4, {5, 9, 11, 3}}, .mode = true, .within = TL_ESSENTIAL_CASES},
    {"warp, in 3-D", warp, .shape = {5, {3, 6, 9, 3, 2}}},
    {"batch, shuffled", take_batch, .shape = {4, {11, 3, 19, 19}}, .width = 7, .mode = TL_SHUFFLED, .within = TL_ESSENTIAL_CASES},
    {"batch, in order", take_batch, .shape = {2, {23, 5}}, .width = 4, .mode = TL_IN_ORDER},
    {"batch, staged", take_batch, .shape = {3, {9, 3, 7}}, .width = 4, .mode = TL_FROM_START},
    {"transpose", transpose, .shape = {4, {3, 5, 2, 7}}},
    {"padding", region, .shape = {4, {3, 5, 6, 8}}, .mode = 0, .width = 3},
    {"slice with steps", region, .shape = {4, {3, 5, 6, 8}}, .mode = 1},
    {"mirror", region, .shape = {4, {3, 5, 6, 20}}, .mode = 2},
    {"crop of each item", crop_items, .shape = {4, {5, 7, 6, 9}}, .width = 4},
    {"crop of each row", crop_items, .shape = {2, {7, 13}}, .width = 17},
    {"gather", gather, .shape = {2, {7, 12}}, .width = 5, .within = TL_ESSENTIAL_CASES},
    {"gather, wide", gather, .shape = {3, {3, 5, 61}}, .width = 3},
    {"gather, many indices", gather, .shape = {1, {11}}, .width = 2801},
    {"concat of channels", concat, .shape = {3, {2, 3, 8}}, .width = 3, .mode = 2, .within = TL_ESSENTIAL_CASES},
    {"concat of many", concat, .shape = {3, {3, 1, 3}}, .width = 11, .mode = 1},
    {"nearest, doubled", resample, .shape = {4, {2, 5, 4, 8}}, {2, .size = {10, 8}}, .mode = TL_NEAREST_FLOOR, .groups = TL_ASYMMETRIC},
    {"nearest, rounded", resample, .shape = {4, {1, 11, 3, 3}}, {2, .size = {4, 7}}, .mode = TL_NEAREST_HALF_UP, .groups = TL_HALF_PIXEL},
    {"linear 3-D", resample, .shape = {5, {2, 3, 7, 4, 6}}, {3, .size = {6, 3, 9}}, .mode = TL_LINEAR, .groups = TL_HALF_PIXEL},
    {"linear 1-D", resample, .shape = {3, {2, 3, 6}}, {1, .size = {7}}, .mode = TL_LINEAR, .groups = TL_HALF_PIXEL, .within = TL_ESSENTIAL_CASES},
    {"linear, corners aligned", resample, .shape = {4, {2, 5, 3, 7}}, {2, .size = {13, 1}}, .mode = TL_LINEAR, .groups = TL_ALIGN_CORNERS},
    {"adaptive average", resample, .shape = {4, {2, 10, 3, 5}}, {2, .size = {4, 7}}, .mode = TL_AREA},
    {0},
};
// clang-format on
