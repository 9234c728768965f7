/* Tensor cores are fed 16 bytes at a time, and three channels are 6. So the input is unfolded along the last axes of
 * the window until a position has a good many channels, and padded to a multiple of 8, and the weights likewise. */
#include "ops/product/widen.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/build.h"
#include "ops/product/params.h"
#include "ops/unfold/unfold.h"

enum { ALIGNMENT = 8, ENOUGH_CHANNELS = 16 };
static const double worth_a_pass = 1e9; /* operations */

static void skip_axis(tl_geometry *geometry, int axis, int64_t extent) {
    geometry->input[axis] = geometry->output[axis] = extent;
    geometry->window[axis] = geometry->stride[axis] = geometry->dilation[axis] = 1;
    geometry->pad[axis] = 0;
}

/* Gives each axis of the window to one of the two, and the number of channels before padding. */
static int64_t share_axes(tl_product_params *product, tl_unfold_params *unfolding) {
    int64_t channels = product->channels;
    for (int axis = 2; axis >= 0; axis--)
        if (channels < ENOUGH_CHANNELS) {
            channels *= product->geometry.window[axis];
            skip_axis(&product->geometry, axis, product->geometry.output[axis]);
        } else {
            skip_axis(&unfolding->geometry, axis, product->geometry.input[axis]);
        }
    product->channels = unfolding->width = tl_round_up(channels, ALIGNMENT);
    return channels;
}

static tl_value *with_width(tl_graph *graph, tl_value *weights, int64_t from, int64_t to) {
    tl_value *rows = weights ? tl_reshape(graph, weights, TL_SHAPE(weights->count / from, from)) : NULL;
    return from == to ? rows : tl_slice(graph, rows, 1, (tl_span){.start = 0, .size = to, .step = 1});
}

tl_value *tl_widen_product(tl_graph *graph, const tl_site *site) {
    const tl_node *node = site->node;
    tl_product_params params = *(const tl_product_params *)node->params;
    bool is_narrow = params.channels % ALIGNMENT != 0 && params.filters % ALIGNMENT == 0 && params.groups == 1;
    if (site->device->cuda_arch < 80 || tl_dtype_size((talus_dtype)params.type) != 2 || !is_narrow ||
        params.form == TL_PRODUCT_DATA || (node->op->arithmetic(node) < worth_a_pass && !site->exhaustive))
        return NULL;
    tl_unfold_params unfolding = {params.type, params.channels, .geometry = params.geometry};
    int64_t channels = share_axes(&params, &unfolding);
    tl_value *a = node->inputs[0].value, *b = node->inputs[1].value;
    const tl_value *result = node->outputs[0].value;
    tl_application product = {.op = node->op, .params = &params};
    if (params.form == TL_PRODUCT_FORWARD) {
        product.inputs[0] = tl_unfold(graph, a, &unfolding);
        product.inputs[1] = with_width(graph, b, channels, params.channels);
        product.result = tl_graph_value(graph, result->dtype, result->shape);
        return tl_apply(graph, &product);
    }
    product.inputs[0] = a;
    product.inputs[1] = tl_unfold(graph, b, &unfolding);
    product.result = tl_graph_value(graph, result->dtype, TL_SHAPE(result->count / channels, params.channels));
    return with_width(graph, tl_apply(graph, &product), params.channels, channels);
}
