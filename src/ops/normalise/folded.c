/* If y = W a at each position, then y has the mean W m and the variances diag(W C W'), where m and C are the mean and
 * covariance of a. So the statistics are known before y is, and go into the weights: the product gives the normalised
 * result at once, and y is never stored, forwards or backwards. Where the product widens its input, as each bottleneck
 * block ends by doing, six passes over the wide tensor become a few over the narrow one. */
#include "ops/normalise/folded.h"

#include "ops/build.h"
#include "ops/ops.h"
#include "ops/product/product.h"

/* The small products and sums take some twenty launches, which fewer elements than this do not repay. */
enum { FEWEST_ELEMENTS = 1 << 26, POSITIONS_PER_CHANNEL = 256 };

/* Only bf16 has both the tensor cores that make the covariance cheap, and the range that its gradient needs. */
bool tl_folding_pays(const tl_value *x) {
    const tl_node *node = x->producer;
    if (!node || node->op != &tl_op_product || x->dtype != TALUS_BF16 || x->count < FEWEST_ELEMENTS)
        return false;
    const tl_product_params *p = node->params;
    return p->form == TL_PRODUCT_FORWARD && p->groups == 1 && tl_is_pointwise(&p->geometry) &&
           p->filters >= 2 * p->channels && x->count / p->filters >= POSITIONS_PER_CHANNEL * p->channels;
}

/* A sum's gradient is `real`, and would make the whole of the input's so. */
static void narrow(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    of_inputs[0] = tl_cast(graph, of_outputs[0], node->inputs[0].value->dtype);
}

/* Fusion stores the earlier of two products and adds it in the later. The statistics' gradient is about as small as the
 * main one's rounding, and would be lost if added to that once rounded; so the main one is made again, last. */
static void make_again(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    const tl_value *x = node->inputs[0].value;
    const tl_node *product = of_outputs[0]->producer;
    of_inputs[0] = tl_apply(graph, &(tl_application){product->op, product->params,
                                                     .inputs = {product->inputs[0].value, product->inputs[1].value},
                                                     .result = tl_graph_value(graph, x->dtype, x->shape)});
}

static const tl_op narrowing = {.name = "narrowing", .params_size = sizeof(int), .gradient = narrow, .passes_on = true};
static const tl_op delaying = {
    .name = "delaying", .params_size = sizeof(int), .gradient = make_again, .passes_on = true};

static tl_value *pass_on(tl_graph *graph, const tl_op *op, tl_value *x) {
    return x ? tl_apply(graph, &(tl_application){op, &(int){0}, .inputs = {x},
                                                 .result = tl_graph_value(graph, x->dtype, x->shape)})
             : NULL;
}

/* Its gradient is symmetric, so twice that through one operand is the whole, for one product less. */
static tl_value *second_moments(tl_graph *graph, tl_value *a) {
    tl_value *sums = tl_outer_sum(graph, a, tl_stop_gradient(graph, a));
    return tl_add(graph, sums, tl_subtract(graph, sums, tl_stop_gradient(graph, sums)));
}

static tl_value *row_dots(tl_graph *graph, tl_value *a, tl_value *b) {
    return tl_sum(graph, tl_multiply(graph, a, b), 1, 1);
}

tl_value *tl_normalise_folded(tl_graph *graph, const tl_value *x, const tl_normalisation *how, tl_moments *moments) {
    const tl_product_params *p = x->producer->params;
    const tl_input *operands = x->producer->inputs;
    int64_t positions = x->count / p->filters;
    tl_value *rows = tl_reshape(graph, operands[0].value, TL_SHAPE(positions, p->channels));
    tl_value *multiplied = pass_on(graph, &delaying, rows), *a = pass_on(graph, &narrowing, rows);
    tl_value *weights =
        tl_reshape(graph, tl_cast(graph, operands[1].value, graph->real), TL_SHAPE(p->filters, p->channels));

    tl_value *centre = tl_scale(graph, tl_sum(graph, a, 0, 0), 1 / (double)positions);
    tl_value *covariance = tl_subtract(graph, tl_scale(graph, second_moments(graph, a), 1 / (double)positions),
                                       tl_multiply(graph, centre, tl_reshape(graph, centre, TL_SHAPE(p->channels, 1))));
    tl_moments seen = {
        row_dots(graph, weights, centre),
        tl_unary(graph, TL_RELU, row_dots(graph, tl_dense(graph, weights, covariance, graph->real), weights))};
    if (moments)
        *moments = seen;

    tl_value *deviation = tl_unary(graph, TL_SQRT, tl_add(graph, seen.variance, tl_constant(graph, how->epsilon)));
    tl_value *gain = tl_divide(graph, how->scale ? how->scale : tl_constant(graph, 1), deviation);
    tl_value *level =
        tl_subtract(graph, how->shift ? how->shift : tl_constant(graph, 0), tl_multiply(graph, seen.mean, gain));
    tl_value *folded = tl_multiply(graph, weights, tl_reshape(graph, gain, TL_SHAPE(p->filters, 1)));
    tl_value *y = tl_dense(graph, multiplied, tl_cast(graph, folded, operands[1].value->dtype), x->dtype);
    return tl_reshape(graph, tl_cast(graph, tl_add(graph, y, level), x->dtype), x->shape);
}
