/* Tensor cores are fed rows of 64 channels, and a first layer has three. So taps are folded into channels: on each axis
 * none, or a stride's worth, which repeats nothing, or the whole window. The input is unfolded so, and the weights
 * likewise, and what is left is a convolution with a smaller window. */
#include "ops/product/widen.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/build.h"
#include "ops/product/params.h"
#include "ops/unfold/unfold.h"

#include <math.h>

enum { ALIGNMENT = 8, ROW = 64, WAYS_PER_AXIS = 3 };
static const double worth_a_pass = 1e9; /* operations */

typedef struct folding {
    tl_product_params product;
    tl_unfold_params input, weights;
    int64_t channels; /* before padding */
} folding;

static void set_axis(tl_geometry *g, int axis, int64_t input, int64_t output, int64_t window, int64_t stride) {
    g->input[axis] = input;
    g->output[axis] = output;
    g->window[axis] = window;
    g->stride[axis] = stride;
    g->dilation[axis] = 1;
    g->pad[axis] = 0;
}

static void fold_axis(folding *f, const tl_geometry *g, int axis, int64_t taps) {
    int64_t left = tl_ceil_div(g->window[axis], taps), extent = g->output[axis] + left - 1;
    set_axis(&f->weights.geometry, axis, g->window[axis], left, taps, taps);
    f->channels *= taps;
    if (taps == 1) {
        set_axis(&f->input.geometry, axis, g->input[axis], g->input[axis], 1, 1);
        return;
    }
    f->input.geometry.window[axis] = taps;
    f->input.geometry.output[axis] = extent;
    set_axis(&f->product.geometry, axis, extent, g->output[axis], left, 1);
}

static folding fold(const tl_product_params *p, int way) {
    const tl_geometry *g = &p->geometry;
    folding f = {
        *p, {p->type, p->channels, .geometry = *g}, {p->type, p->channels, .geometry = {p->filters}}, p->channels};
    for (int axis = 0; axis < 3; axis++, way /= WAYS_PER_AXIS) {
        int64_t by_stride = g->dilation[axis] == 1 ? tl_min(g->stride[axis], g->window[axis]) : 1;
        fold_axis(&f, g, axis, (int64_t[]){1, by_stride, g->window[axis]}[way % WAYS_PER_AXIS]);
    }
    /* The copy engine is several times slower on rows that end within a sector. */
    f.product.channels = f.input.width = f.weights.width =
        tl_round_up(f.channels, f.channels > ROW / 2 ? ROW : ROW / 2);
    return f;
}

/* In rows loaded from the cache. One that is written to memory and read again costs about four. */
static double cost(const folding *f) {
    const tl_geometry *g = &f->product.geometry;
    double inputs = (double)(g->input[0] * g->input[1] * g->input[2]),
           taps = (double)(g->window[0] * g->window[1] * g->window[2]);
    double width = (double)f->product.channels / ROW;
    return 4 * inputs * width + (double)(g->output[0] * g->output[1] * g->output[2]) * taps * ceil(width);
}

static folding best_folding(const tl_product_params *p) {
    folding best = fold(p, 0);
    for (int way = 1; way < WAYS_PER_AXIS * WAYS_PER_AXIS * WAYS_PER_AXIS; way++) {
        folding other = fold(p, way);
        best = cost(&other) < cost(&best) ? other : best;
    }
    return best;
}

/* The reverse of unfolding the weights. */
static tl_value *refold(tl_graph *graph, tl_value *gradient, const folding *f) {
    const tl_geometry *g = &f->weights.geometry;
    const int64_t *left = g->output, *taps = g->window, channels = f->weights.channels;
    gradient = tl_slice(graph, gradient, 4, (tl_span){0, f->channels, 1});
    gradient =
        tl_reshape(graph, gradient, TL_SHAPE(g->items, left[0], left[1], left[2], taps[0], taps[1], taps[2], channels));
    gradient = tl_transpose(graph, gradient, (const int[]){0, 1, 4, 2, 5, 3, 6, 7});
    gradient = tl_reshape(graph, gradient,
                          TL_SHAPE(g->items, left[0] * taps[0], left[1] * taps[1], left[2] * taps[2], channels));
    const tl_span spans[] = {
        {0, g->items, 1}, {0, g->input[0], 1}, {0, g->input[1], 1}, {0, g->input[2], 1}, {0, channels, 1}};
    return tl_region(graph, gradient, spans, 0);
}

tl_value *tl_widen_product(tl_graph *graph, const tl_site *site) {
    const tl_node *node = site->node;
    const tl_product_params *p = node->params;
    bool is_narrow = p->channels % ALIGNMENT != 0 && p->filters % ALIGNMENT == 0 && p->groups == 1;
    if (site->device->cuda_arch < 80 || tl_dtype_size((talus_dtype)p->type) != 2 || !is_narrow ||
        p->form == TL_PRODUCT_DATA || (node->op->arithmetic(node) < worth_a_pass && !site->exhaustive))
        return NULL;
    folding f = best_folding(p);
    tl_value *a = node->inputs[0].value, *b = node->inputs[1].value;
    const tl_value *result = node->outputs[0].value;
    tl_application product = {.op = node->op, .params = &f.product};
    if (p->form == TL_PRODUCT_FORWARD) {
        product.inputs[0] = tl_unfold(graph, a, &f.input);
        product.inputs[1] = tl_unfold(graph, b, &f.weights);
        product.result = tl_graph_value(graph, result->dtype, result->shape);
        return tl_apply(graph, &product);
    }
    const int64_t *window = f.product.geometry.window;
    product.inputs[0] = a;
    product.inputs[1] = tl_unfold(graph, b, &f.input);
    product.result =
        tl_graph_value(graph, result->dtype, TL_SHAPE(p->filters, window[0], window[1], window[2], f.product.channels));
    return refold(graph, tl_apply(graph, &product), &f);
}
