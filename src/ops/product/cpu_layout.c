#include "ops/product/cpu_layout.h"

#include "core/numbers.h"
#include "ops/cpu/candidates.h"

tl_matrix tl_product_windows(const tl_product_params *params, const int64_t *frame, int64_t channels, int64_t pitch) {
    const tl_geometry *g = &params->geometry;
    int64_t pixels[4] = {g->items}, pixel_strides[4], taps[4] = {[3] = channels}, tap_strides[4] = {[3] = 1};
    for (int axis = 2; axis >= 0; axis--) {
        pixels[axis + 1] = g->output[axis];
        pixel_strides[axis + 1] = g->output[axis] > 1 ? pitch * g->stride[axis] : 0;
        taps[axis] = g->window[axis];
        tap_strides[axis] = g->window[axis] > 1 ? pitch * g->dilation[axis] : 0;
        pitch *= frame[axis];
    }
    pixel_strides[0] = pitch;
    return (tl_matrix){NULL, tl_walk_of(4, pixels, pixel_strides), tl_walk_of(4, taps, tap_strides)};
}

static tl_matrix row_major(int64_t rows, int64_t columns, int64_t pitch) {
    return (tl_matrix){NULL, tl_walk_straight(rows, pitch), tl_walk_straight(columns, 1)};
}

static tl_matrix transposed(tl_matrix matrix) {
    return (tl_matrix){NULL, matrix.columns, matrix.rows};
}

/* Gives whether the frame has a sensible size. */
static bool measure_frame(const tl_geometry *g, int64_t *frame) {
    double places = 1, of_tensors = 1;
    for (int axis = 0; axis < 3; axis++) {
        int64_t reach = (g->output[axis] - 1) * g->stride[axis] + (g->window[axis] - 1) * g->dilation[axis] + 1;
        frame[axis] = tl_max(g->pad[axis] + g->input[axis], reach);
        places *= (double)frame[axis];
        of_tensors *= (double)(g->input[axis] + g->output[axis] + g->window[axis]);
    }
    return places <= 64 * of_tensors;
}

/* A band has enough pixels to be worth packing the weights for, and its frame tends to fit in L2. */
static void cut_bands(const tl_geometry *g, tl_product_layout *layout) {
    enum { BAND_PIXELS = 512 };
    int axis = layout->frame[0] > 1 ? 0 : layout->frame[1] > 1 ? 1 : 2;
    int64_t lines = tl_ceil_div(BAND_PIXELS, tl_volume(g->output) / g->output[axis]);
    layout->band_axis = axis;
    layout->band_size = lines * g->stride[axis];
    layout->bands = g->output[axis] < 2 * lines ? 1 : tl_ceil_div(g->input[axis], layout->band_size);
}

bool tl_product_lay_out(const tl_product_params *params, tl_product_layout *layout) {
    const tl_geometry *g = &params->geometry;
    *layout = (tl_product_layout){0};
    if (!measure_frame(g, layout->frame))
        return false;
    int64_t pixels = g->items, taps = params->channels, filters = params->filters;
    bool has_padding = false, is_pointwise = true;
    for (int axis = 0; axis < 3; axis++) {
        pixels *= g->output[axis];
        taps *= g->window[axis];
        has_padding |= layout->frame[axis] != g->input[axis];
        is_pointwise &= g->window[axis] == 1 && g->output[axis] == g->input[axis];
    }
    int64_t x_pitch = params->groups * params->channels, y_pitch = params->groups * filters;
    tl_matrix x = tl_product_windows(params, layout->frame, params->channels, x_pitch);
    tl_matrix y = row_major(pixels, filters, y_pitch), w = row_major(filters, taps, taps);
    int64_t x_step = params->channels, y_step = filters, w_step = filters * taps;
    tl_product_layout made;
    if (params->form == TL_PRODUCT_FORWARD)
        made = (tl_product_layout){pixels, filters, taps,   x,       transposed(w),
                                   x_step, w_step,  y_step, y_pitch, .pads = has_padding};
    else if (params->form == TL_PRODUCT_WEIGHTS)
        made = (tl_product_layout){filters, taps,   pixels, transposed(y), x,
                                   y_step,  x_step, w_step, taps,          .pads = has_padding};
    else
        made = (tl_product_layout){pixels, taps,   filters, y,       w,
                                   y_step, w_step, x_step,  x_pitch, .scatters = has_padding || !is_pointwise};
    for (int axis = 0; axis < 3; axis++)
        made.frame[axis] = layout->frame[axis];
    *layout = made;
    cut_bands(g, layout);
    return true;
}

static bool is_possible(const tl_product_params *params, const tl_product_layout *layout, tl_split split) {
    if (layout->scatters)
        return split.rows <= params->geometry.items * layout->bands && split.depth == 1 &&
               params->channels % split.columns == 0;
    return split.rows <= layout->rows && split.columns <= tl_ceil_div(layout->columns, layout->column_unit) &&
           split.depth <= layout->depth;
}

static int64_t vectors_in_part(const tl_product_params *params, const tl_product_layout *layout, int lanes,
                               int64_t parts) {
    if (!layout->scatters)
        return tl_ceil_div(
            tl_min(tl_round_up(tl_ceil_div(layout->columns, parts), layout->column_unit), layout->columns), lanes);
    int64_t run = params->channels / parts * (params->geometry.dilation[2] == 1 ? params->geometry.window[2] : 1);
    return layout->columns / parts / run * tl_ceil_div(run, lanes);
}

/* Rough cycles of the busiest thread. */
static double cost_of(const tl_product_params *params, const tl_product_layout *layout, int lanes, int threads,
                      tl_split split) {
    int64_t bands = params->geometry.items * layout->bands;
    int64_t height = layout->scatters ? tl_ceil_div(bands, split.rows) * tl_ceil_div(layout->rows, bands)
                                      : tl_ceil_div(layout->rows, split.rows);
    double rows = (double)height, depth = (double)tl_ceil_div(layout->depth, split.depth);
    double vectors = (double)vectors_in_part(params, layout, lanes, split.columns);
    double multiplying = 0.5 * (rows + 3) * vectors * depth, reading_a = 4.0 / lanes * rows * depth;
    double packing_b =
        (params->form == TL_PRODUCT_FORWARD ? 8 : 4) * vectors * depth * (double)tl_ceil_div(height, TL_BLOCK_ROWS);
    double finishing = (split.depth > 1 ? 16 : 4) * rows * vectors, meeting = split.depth > 1 ? 4000 : 0;
    double turns = (double)tl_ceil_div(params->groups * split.rows * split.columns * split.depth, threads);
    return turns * (multiplying + reading_a + packing_b + finishing + 500) + meeting;
}

typedef struct ranking {
    tl_split *splits;
    double costs[TL_MOST_SPLITS];
    int count;
} ranking;

static void rank(ranking *best, tl_split split, double cost) {
    int place = best->count;
    for (; place > 0 && cost < best->costs[place - 1]; place--) {
        if (place < TL_MOST_SPLITS) {
            best->costs[place] = best->costs[place - 1];
            best->splits[place] = best->splits[place - 1];
        }
    }
    if (place < TL_MOST_SPLITS) {
        best->costs[place] = cost;
        best->splits[place] = split;
        best->count += best->count < TL_MOST_SPLITS;
    }
}

int tl_product_splits(const tl_product_params *params, const tl_product_layout *layout, int lanes, int threads,
                      tl_split splits[TL_MOST_SPLITS]) {
    ranking best = {.splits = splits};
    for (int64_t depth = 1; depth <= threads; depth++) {
        for (int64_t columns = 1; depth * columns <= threads; columns++) {
            for (int64_t rows = 1; depth * columns * rows <= threads; rows++) {
                tl_split split = {rows, columns, depth};
                if (is_possible(params, layout, split))
                    rank(&best, split, cost_of(params, layout, lanes, threads, split));
            }
        }
    }
    while (best.count > 1 && best.costs[best.count - 1] > 1.2 * best.costs[0])
        best.count--;
    /* A thread that falls behind can be helped only with whole parts of the depth, so a long one is cut finer. */
    for (int i = 0; i < best.count; i++)
        if (splits[i].depth > 1)
            splits[i].depth *= tl_min(tl_max(layout->depth / splits[i].depth / 1024, 1), 4);
    return best.count;
}
