#include "ops/product/product.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/build.h"
#include "ops/cpu/candidates.h"
#include "ops/cuda/candidates.h"
#include "ops/product/matrices.kernel.h"
#include "ops/product/opencl.h"
#include "ops/product/params.h"
#include "ops/product/widen.h"

static tl_value *apply(tl_graph *graph, tl_product_params params, int form, tl_value *a, tl_value *b, talus_dtype dtype,
                       tl_shape shape) {
    if (!a || !b)
        return NULL;
    if (a->dtype != b->dtype || !tl_dtype_is_float(a->dtype))
        return tl_graph_fail(graph, TALUS_INTERNAL, "a product needs two tensors of one floating type, not %s and %s",
                             tl_dtype_name(a->dtype), tl_dtype_name(b->dtype));
    params.form = form;
    params.type = a->dtype;
    return tl_apply(graph, &(tl_application){&tl_op_product, &params, .inputs = {a, b},
                                             .result = tl_graph_value(graph, dtype, shape)});
}

/* The three forms are the derivatives of one sum over x, w and y, so each one's gradients are the other two. */
static void gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    const tl_product_params *params = node->params;
    tl_value *a = node->inputs[0].value, *b = node->inputs[1].value;
    tl_value *slope = tl_cast(graph, of_outputs[0], a->dtype);
    if (params->form == TL_PRODUCT_FORWARD) {
        of_inputs[0] = apply(graph, *params, TL_PRODUCT_DATA, slope, b, a->dtype, a->shape);
        of_inputs[1] = apply(graph, *params, TL_PRODUCT_WEIGHTS, slope, a, graph->real, b->shape);
    } else if (params->form == TL_PRODUCT_DATA) {
        of_inputs[0] = apply(graph, *params, TL_PRODUCT_FORWARD, slope, b, a->dtype, a->shape);
        of_inputs[1] = apply(graph, *params, TL_PRODUCT_WEIGHTS, a, slope, graph->real, b->shape);
    } else {
        of_inputs[0] = apply(graph, *params, TL_PRODUCT_FORWARD, b, slope, a->dtype, a->shape);
        of_inputs[1] = apply(graph, *params, TL_PRODUCT_DATA, a, slope, b->dtype, b->shape);
    }
}

static double arithmetic(const tl_node *node) {
    const tl_product_params *p = node->params;
    return 2 * (double)(tl_output_positions(p->geometry) * p->groups * p->filters) *
           (double)(tl_tap_count(p->geometry) * p->channels);
}

static double element(const tl_node *node, void *const *inputs, int64_t i) {
    const tl_product_params p = *(const tl_product_params *)node->params;
    int64_t row = i / tl_product_n(p), n = i % tl_product_n(p);
    bool of_weights = p.form == TL_PRODUCT_WEIGHTS;
    int64_t group = of_weights ? row / p.filters : row % p.groups, m = of_weights ? row % p.filters : row / p.groups;
    double sum = 0;
    for (int64_t k = 0; k < tl_product_k(p); k++) {
        int64_t a = tl_product_a(p, group, m, k), b = tl_product_b(p, group, n, k);
        if (a >= 0 && b >= 0)
            sum +=
                tl_element_get(inputs[0], (talus_dtype)p.type, a) * tl_element_get(inputs[1], (talus_dtype)p.type, b);
    }
    return sum;
}

static const tl_candidate *const candidates[] = {
    &tl_product_winograd, &tl_product_depthwise, &tl_product_doubles, &tl_product_cpu,       &tl_product_hopper,
    &tl_depthwise_cuda,   &tl_product_cuda,      &tl_product_opencl,  &tl_product_libraries, NULL};

TL_DECLARE_KERNEL(product);
const tl_op tl_op_product = {TL_REFERENCE(product, "ops/product/product.kernel.c", tl_product_params),
                             .gradient = gradient,
                             .candidates = candidates,
                             .recast = tl_widen_product,
                             .arithmetic = arithmetic,
                             .element = element};

static tl_value *refuse_weights(tl_graph *graph, const tl_value *x, const tl_value *weights) {
    return tl_graph_fail(graph, TALUS_BAD_INPUT, "weights of shape %s do not fit an input of shape %s",
                         tl_shape_label(&weights->shape).text, tl_shape_label(&x->shape).text);
}

/* `wide` is the shape that the window slides over, and `narrow` is set to that of the convolution's result. */
static bool describe(tl_graph *graph, const tl_value *x, tl_shape wide, const tl_value *weights,
                     const tl_window *window, tl_product_params *params, tl_shape *narrow) {
    if (!tl_slide(graph, &(tl_value){.shape = wide}, window, weights->shape.dims[0], &params->geometry, narrow))
        return false;
    const int64_t *dims = weights->shape.dims;
    int last = window->rank + 1;
    bool fits = weights->shape.rank == last + 1 && params->groups >= 1 && dims[0] % params->groups == 0 &&
                dims[last] * params->groups == wide.dims[last];
    for (int axis = 0; fits && axis < window->rank; axis++)
        fits = dims[axis + 1] == window->size[axis];
    if (!fits)
        return refuse_weights(graph, x, weights);
    params->channels = dims[last];
    params->filters = dims[0] / params->groups;
    return true;
}

tl_value *tl_convolution(tl_graph *graph, tl_value *x, tl_value *weights, const tl_window *window, int64_t groups,
                         talus_dtype dtype) {
    tl_product_params params = {.groups = groups};
    tl_shape shape;
    if (!x || !weights || !describe(graph, x, x->shape, weights, window, &params, &shape))
        return NULL;
    return apply(graph, params, TL_PRODUCT_FORWARD, x, weights, dtype, shape);
}

int64_t tl_deconvolution_output(const tl_window *window, int axis, int64_t input) {
    int64_t whole = (input - 1) * window->stride[axis] + (window->size[axis] - 1) * window->dilation[axis] + 1;
    return tl_max(whole - window->pad_before[axis] - window->pad_after[axis], 0);
}

tl_value *tl_deconvolution(tl_graph *graph, tl_value *x, tl_value *weights, const tl_window *window, int64_t groups,
                           talus_dtype dtype) {
    if (!x || !weights)
        return NULL;
    tl_shape shape = x->shape, narrow;
    int last = window->rank + 1;
    if (last < 2 || last > TL_MAX_SPATIAL + 1 || shape.rank != last + 1 || shape.dims[last] != weights->shape.dims[0])
        return refuse_weights(graph, x, weights);
    for (int axis = 0; axis < window->rank; axis++) {
        shape.dims[axis + 1] = tl_deconvolution_output(window, axis, shape.dims[axis + 1]);
        if (shape.dims[axis + 1] == 0)
            return tl_graph_fail(graph, TALUS_BAD_INPUT,
                                 "the padding cuts away all of axis %d of a deconvolution of %s; use less", axis + 1,
                                 tl_shape_label(&x->shape).text);
    }
    shape.dims[last] = weights->shape.dims[last] * groups;
    tl_product_params params = {.groups = groups};
    if (!describe(graph, x, shape, weights, window, &params, &narrow))
        return NULL;
    return apply(graph, params, TL_PRODUCT_DATA, x, weights, dtype, shape);
}

tl_value *tl_dense(tl_graph *graph, tl_value *x, tl_value *weights, talus_dtype dtype) {
    if (!x || !weights)
        return NULL;
    int64_t items = x->shape.dims[0], units = weights->shape.dims[0];
    if (x->shape.rank == 0 || weights->shape.rank == 0 || x->count / items != weights->count / units)
        return refuse_weights(graph, x, weights);
    tl_product_params params = {.groups = 1, .channels = x->count / items, .filters = units};
    params.geometry = tl_unit_geometry(items);
    return apply(graph, params, TL_PRODUCT_FORWARD, x, weights, dtype, TL_SHAPE(items, units));
}

tl_value *tl_dense_transposed(tl_graph *graph, tl_value *x, tl_value *weights, talus_dtype dtype) {
    if (!x || !weights)
        return NULL;
    tl_shape shape = weights->shape;
    int64_t items = x->shape.dims[0], units = shape.dims[0];
    if (x->shape.rank == 0 || shape.rank == 0 || x->count / items != units)
        return refuse_weights(graph, x, weights);
    tl_product_params params = {.groups = 1, .channels = weights->count / units, .filters = units};
    params.geometry = tl_unit_geometry(items);
    shape.dims[0] = items;
    return apply(graph, params, TL_PRODUCT_DATA, x, weights, dtype, shape);
}

tl_value *tl_dense_weights_gradient(tl_graph *graph, tl_value *dy, tl_value *x, tl_shape shape) {
    tl_product_params params = {.groups = 1, .channels = shape.dims[1], .filters = shape.dims[0]};
    params.geometry = tl_unit_geometry(dy ? dy->count / params.filters : 1);
    return apply(graph, params, TL_PRODUCT_WEIGHTS, dy, x, graph->real, shape);
}

tl_value *tl_outer_sum(tl_graph *graph, tl_value *a, tl_value *b) {
    if (!a || !b)
        return NULL;
    tl_product_params params = {.groups = 1, .channels = b->shape.dims[1], .filters = a->shape.dims[1]};
    params.geometry = tl_unit_geometry(a->shape.dims[0]);
    return apply(graph, params, TL_PRODUCT_WEIGHTS, a, b, graph->real, TL_SHAPE(params.filters, params.channels));
}

bool tl_is_pointwise(const tl_geometry *g) {
    bool moves = false;
    for (int axis = 0; axis < 3; axis++)
        moves |= g->pad[axis] || g->window[axis] > 1 || g->stride[axis] > 1 || g->output[axis] != g->input[axis];
    return !moves;
}
