/* Each way, a large tensor is read for two sums over its positions and then by one map, and everything else is
 * arithmetic on those sums. The gradient is written out because the automatic one would keep `real` copies of x. */
#include "ops/normalise/normalise.h"

#include "core/dtype.h"
#include "ops/build.h"
#include "ops/exchange/exchange.h"
#include "ops/normalise/folded.h"

/* x is seen as [sets, positions, groups, width], and all that is small broadcasts over that. */
typedef struct statistics {
    tl_graph *graph;
    tl_shape view;
    /* Subtracted from x first, or the squares would swamp the variance where the mean is far from zero. NULL for
     * 16-bit tensors, which lose such a variance when they are stored, and are spared the pass. */
    tl_value *pivot;
    tl_value *offset;            /* the mean less the pivot */
    tl_value *inverse_deviation; /* of each group */
    tl_value *scale, *shift;
    bool spans_ranks;
} statistics;

/* Each use has its own, so that fusion does not store one for several. */
static tl_value *widened(const statistics *s, tl_value *x) {
    return tl_cast(s->graph, tl_reshape(s->graph, x, s->view), s->graph->real);
}

static tl_value *centred(const statistics *s, tl_value *x) {
    return s->pivot ? tl_subtract(s->graph, widened(s, x), s->pivot) : widened(s, x);
}

static tl_value *per_channel(const statistics *s, tl_value *parameter, double absent) {
    return parameter ? tl_reshape(s->graph, parameter, TL_SHAPE(s->view.dims[2], s->view.dims[3]))
                     : tl_constant(s->graph, absent);
}

static tl_value *channel_sums(const statistics *s, tl_value *x) {
    const int64_t *dims = s->view.dims;
    return tl_reshape(s->graph, tl_sum(s->graph, x, 1, 1), TL_SHAPE(dims[0], 1, dims[2], dims[3]));
}

static tl_value *group_means(const statistics *s, tl_value *sums) {
    const int64_t *dims = s->view.dims;
    const tl_share *share = &s->graph->share;
    if (s->spans_ranks)
        return tl_scale(s->graph, tl_sum_over_ranks(s->graph, sums),
                        (double)share->count / (double)(dims[1] * share->total));
    if (dims[3] > 1)
        sums = tl_reshape(s->graph, tl_sum(s->graph, sums, 3, 3), TL_SHAPE(dims[0], 1, dims[2], 1));
    return tl_scale(s->graph, sums, 1 / (double)(dims[1] * dims[3]));
}

static tl_value *parameter_gradient(const statistics *s, tl_value *by_set, const tl_value *parameter) {
    return tl_reshape(s->graph, s->view.dims[0] > 1 ? tl_sum(s->graph, by_set, 0, 0) : by_set, parameter->shape);
}

static tl_value *like(tl_graph *graph, tl_value *y, const tl_value *x) {
    return tl_reshape(graph, tl_cast(graph, y, x->dtype), x->shape);
}

static void gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    const statistics *s = node->params;
    tl_value *x = node->inputs[1].value, *dy = of_outputs[0], *inverse = s->inverse_deviation;
    tl_value *plain = channel_sums(s, widened(s, dy));
    tl_value *weighted = channel_sums(s, tl_multiply(graph, widened(s, dy), centred(s, x)));
    weighted = tl_multiply(graph, tl_subtract(graph, weighted, tl_multiply(graph, plain, s->offset)), inverse);
    if (!s->scale->is_constant)
        of_inputs[2] = parameter_gradient(s, weighted, node->inputs[2].value);
    if (!s->shift->is_constant)
        of_inputs[3] = parameter_gradient(s, plain, node->inputs[3].value);

    tl_value *slope = tl_multiply(graph, group_means(s, tl_multiply(graph, weighted, s->scale)),
                                  tl_multiply(graph, inverse, inverse));
    tl_value *level = tl_subtract(graph, tl_multiply(graph, slope, s->offset),
                                  tl_multiply(graph, group_means(s, tl_multiply(graph, plain, s->scale)), inverse));
    tl_value *direct = tl_multiply(graph, widened(s, dy), tl_multiply(graph, inverse, s->scale));
    tl_value *dx = tl_subtract(graph, tl_add(graph, direct, level), tl_multiply(graph, centred(s, x), slope));
    of_inputs[1] = like(graph, dx, x);
}

static const tl_op normalised = {
    .name = "normalised", .params_size = sizeof(statistics), .gradient = gradient, .passes_on = true};

static bool describe(tl_graph *graph, const tl_value *x, const tl_normalisation *how, statistics *s) {
    if (!x)
        return false;
    int64_t channels = x->shape.rank ? x->shape.dims[x->shape.rank - 1] : 1;
    int64_t groups = how->groups ? how->groups : channels, sets = how->groups ? x->shape.dims[0] : 1;
    if (x->shape.rank < 2 || groups < 1 || channels % groups != 0) {
        tl_graph_fail(graph, TALUS_BAD_INPUT, "a tensor of shape %s cannot be normalised in %lld groups",
                      tl_shape_label(&x->shape).text, (long long)groups);
        return false;
    }
    *s = (statistics){.graph = graph, .view = TL_SHAPE(sets, x->count / sets / channels, groups, channels / groups)};
    s->scale = per_channel(s, how->scale, 1);
    s->shift = per_channel(s, how->shift, 0);
    return s->scale && s->shift;
}

static tl_value *apply(statistics *s, tl_value *x, tl_value *variance, double epsilon) {
    tl_graph *graph = s->graph;
    tl_value *deviation = tl_unary(graph, TL_SQRT, tl_add(graph, variance, tl_constant(graph, epsilon)));
    s->inverse_deviation = tl_divide(graph, tl_constant(graph, 1), deviation);
    tl_value *gain = tl_multiply(graph, s->inverse_deviation, s->scale);
    tl_value *level = tl_subtract(graph, s->shift, tl_multiply(graph, s->offset, gain));
    return like(graph, tl_add(graph, tl_multiply(graph, centred(s, x), gain), level), x);
}

static bool is_narrow(const tl_value *x) {
    return tl_dtype_size(x->dtype) < sizeof(float);
}

tl_value *tl_normalise(tl_graph *graph, tl_value *x, const tl_normalisation *how, tl_moments *moments) {
    statistics s = {0};
    if (moments)
        *moments = (tl_moments){0};
    if (!describe(graph, x, how, &s))
        return NULL;
    s.spans_ranks = how->spans_ranks;
    if (how->groups == 0 && !s.spans_ranks && tl_folding_pays(x))
        return tl_normalise_folded(graph, x, how, moments);
    if (!is_narrow(x))
        s.pivot = group_means(&s, channel_sums(&s, widened(&s, x)));
    s.offset = group_means(&s, channel_sums(&s, centred(&s, x)));
    tl_value *d = centred(&s, x), *squares = group_means(&s, channel_sums(&s, tl_multiply(graph, d, d)));
    tl_value *variance = tl_unary(graph, TL_RELU, tl_subtract(graph, squares, tl_multiply(graph, s.offset, s.offset)));
    tl_value *y = apply(&s, x, variance, how->epsilon);
    if (moments) {
        tl_shape shape = how->groups ? TL_SHAPE(s.view.dims[0], how->groups) : TL_SHAPE(s.view.dims[2]);
        moments->mean = tl_reshape(graph, s.pivot ? tl_add(graph, s.pivot, s.offset) : s.offset, shape);
        moments->variance = tl_reshape(graph, variance, shape);
    }
    return tl_apply(graph, &(tl_application){&normalised, &s, .inputs = {y, x, s.scale, s.shift},
                                             .result = tl_graph_value(graph, x->dtype, x->shape)});
}

tl_value *tl_normalise_by(tl_graph *graph, tl_value *x, const tl_normalisation *how, tl_moments moments) {
    statistics s = {0};
    if (!describe(graph, x, how, &s) || !moments.mean || !moments.variance)
        return NULL;
    tl_value *mean = per_channel(&s, moments.mean, 0);
    s.pivot = is_narrow(x) ? NULL : mean;
    s.offset = is_narrow(x) ? mean : tl_constant(graph, 0);
    return apply(&s, x, per_channel(&s, moments.variance, 1), how->epsilon);
}
