#include "ops/product/hopper/problem.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/cuda/walk.h"
#include "ops/product/matrices.kernel.h"
#include "ops/product/product.h"

enum { ELEMENT = 2, BLOCK = 64, ALIGNMENT = 8, LONGEST_STEP = 8, LONGEST_SLIDE = 5 };

static int64_t corner_limit(const tl_hopper_problem *problem) {
    return problem->map_rank == 5 ? 16 : 128;
}

/* False past the engine's limits. */
static bool walk_axis(tl_hopper_problem *problem, int axis) {
    const tl_geometry *g = &problem->params->geometry;
    int64_t stride = g->stride[axis], span = (g->window[axis] - 1) * g->dilation[axis];
    int64_t walked = g->output[axis], lower = -g->pad[axis], upper = lower + (walked - 1) * stride + 1 - g->input[axis];
    if (problem->params->form == TL_PRODUCT_DATA) {
        walked = tl_ceil_div(g->input[axis], stride);
        lower = tl_ceil_div(g->pad[axis] - span, stride);
        upper = lower + walked - g->output[axis];
        problem->phases *= stride;
        if (stride > 1 && g->dilation[axis] > 1)
            return false;
    }
    problem->walked[axis] = (int)walked;
    problem->lower[axis] = (int)lower;
    problem->upper[axis] = (int)upper;
    problem->positions *= walked;
    int64_t limit = corner_limit(problem);
    return stride <= LONGEST_STEP && span < limit && tl_min(lower, upper) >= -limit && tl_max(lower, upper) < limit;
}

static int map_rank(const tl_geometry *g) {
    bool is_deep = g->input[0] > 1 || g->output[0] > 1 || g->window[0] > 1 || g->pad[0] != 0;
    return tl_is_pointwise(g) ? 2 : is_deep ? 5 : 4;
}

static void count_steps(tl_hopper_problem *problem) {
    const tl_product_params *p = problem->params;
    int64_t depth = p->form == TL_PRODUCT_DATA ? p->filters : p->channels;
    int64_t chunks = tl_tap_count(p->geometry) * tl_ceil_div(depth, BLOCK);
    bool of_weights = p->form == TL_PRODUCT_WEIGHTS;
    problem->m = of_weights ? p->filters : problem->positions;
    problem->n = of_weights ? chunks * BLOCK : tl_product_n(*p);
    problem->steps = of_weights ? tl_ceil_div(problem->positions, BLOCK) : chunks / problem->slide;
}

bool tl_hopper_describe(const tl_site *site, tl_hopper_problem *problem) {
    const tl_product_params *p = site->node->params;
    *problem = (tl_hopper_problem){
        .params = p, .phases = 1, .positions = p->geometry.items, .map_rank = map_rank(&p->geometry), .slide = 1};
    bool fits = site->device->has_warpgroups && site->real == TALUS_F32 &&
                tl_dtype_size((talus_dtype)p->type) == ELEMENT && p->channels % ALIGNMENT == 0 &&
                p->filters % ALIGNMENT == 0 && /* The engine's coordinates have 32 bits. */
                tl_max(tl_input_positions(p->geometry), tl_output_positions(p->geometry)) < INT32_MAX / 2 &&
                p->groups * tl_max(p->channels, p->filters) < INT32_MAX / 2;
    for (int axis = 0; axis < 3 && fits; axis++)
        fits = walk_axis(problem, axis) || problem->map_rank == 2;
    problem->line = problem->walked[2];
    count_steps(problem);
    bool of_weights = p->form == TL_PRODUCT_WEIGHTS;
    problem->row = (of_weights ? 1 : p->groups) * tl_product_n(*p);
    return fits && tl_walk_suits(site->node, problem->row) && !(of_weights && tl_node_sums(site->node));
}

bool tl_hopper_slide(tl_hopper_problem *problem) {
    const tl_geometry *g = &problem->params->geometry;
    if (problem->phases > 1 || g->stride[2] > 1 || g->dilation[2] > 1 || g->window[2] < 2 ||
        g->window[2] > LONGEST_SLIDE)
        return false;
    /* The zeros before a line can also be those after the line before. */
    int64_t extent = problem->params->form == TL_PRODUCT_DATA ? g->output[2] : g->input[2], before = -problem->lower[2];
    int64_t reached = problem->line + g->window[2] - 1;
    int64_t walked = tl_min(reached, tl_max(problem->line, tl_max(extent + before, reached - before)));
    problem->positions = problem->positions / problem->line * walked;
    problem->upper[2] += (int)walked - problem->line;
    problem->walked[2] = (int)walked;
    problem->slide = (int)g->window[2];
    count_steps(problem);
    return problem->upper[2] < corner_limit(problem) && problem->positions < INT32_MAX / 2;
}

static tl_tensor_box dense_box(int rank, const int64_t *extents, const int64_t *box) {
    tl_tensor_box made = {.rank = rank};
    uint64_t bytes = ELEMENT;
    for (int axis = 0; axis < rank; axis++) {
        made.extents[axis] = (uint64_t)extents[axis];
        made.box[axis] = (uint32_t)box[axis];
        made.steps[axis] = 1;
        if (axis > 0)
            made.stride_bytes[axis - 1] = bytes;
        bytes *= made.extents[axis];
    }
    return made;
}

/* Of the output's gradient or of the input, walked over all its positions. */
static tl_tensor_box walked_box(const tl_hopper_problem *problem, bool of_output, int positions) {
    const tl_product_params *p = problem->params;
    const tl_geometry *g = &p->geometry;
    int rank = problem->map_rank;
    int64_t extents[5] = {p->groups * (of_output ? p->filters : p->channels)};
    for (int axis = 1; axis < rank - 1; axis++)
        extents[axis] = (of_output ? g->output : g->input)[3 - axis];
    extents[rank - 1] = rank == 2 ? problem->positions : g->items;
    tl_tensor_box box = dense_box(rank, extents, (int64_t[5]){BLOCK, positions});
    box.positions = rank > 2 ? (uint32_t)positions : 0;
    return box;
}

static tl_tensor_box under_window(const tl_hopper_problem *problem, int positions) {
    bool of_data = problem->params->form == TL_PRODUCT_DATA;
    tl_tensor_box box = walked_box(problem, of_data, positions);
    for (int axis = 1; axis < box.rank - 1; axis++) {
        box.lower[axis - 1] = problem->lower[3 - axis];
        box.upper[axis - 1] = problem->upper[3 - axis];
        box.steps[axis] = of_data ? 1 : (uint32_t)problem->params->geometry.stride[3 - axis];
    }
    return box;
}

static tl_tensor_box output_gradient(const tl_hopper_problem *problem) {
    const tl_product_params *p = problem->params;
    if (problem->slide == 1)
        return dense_box(2, (int64_t[]){p->groups * p->filters, problem->positions}, (int64_t[]){BLOCK, BLOCK});
    tl_tensor_box box = walked_box(problem, true, BLOCK);
    box.upper[0] = problem->walked[2] - problem->line;
    return box;
}

void tl_hopper_boxes(const tl_hopper_problem *problem, int m, int n, tl_tensor_box *boxes) {
    const tl_product_params *p = problem->params;
    if (p->form == TL_PRODUCT_WEIGHTS) {
        boxes[0] = output_gradient(problem);
        boxes[1] = under_window(problem, BLOCK + problem->slide - 1);
        return;
    }
    boxes[0] = under_window(problem, m);
    boxes[1] = dense_box(4, (int64_t[]){p->channels, tl_tap_count(p->geometry), p->filters, p->groups},
                         (int64_t[]){BLOCK, 1, p->form == TL_PRODUCT_DATA ? BLOCK : n, 1});
}
