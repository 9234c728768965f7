#include "core/numbers.h"
#include "ops/build.h"
#include "ops/cpu/candidates.h"
#include "ops/softmax/params.h"

static tl_value *per_row(tl_graph *graph, tl_value *of_rows, const tl_value *x) {
    tl_shape shape = x->shape;
    shape.dims[shape.rank - 1] = 1;
    return tl_reshape(graph, of_rows, shape);
}

static void softmax_gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    tl_value *y = node->outputs[0].value, *dy = of_outputs[0];
    int last = y->shape.rank - 1;
    if (((const tl_row_params *)node->params)->takes_logarithm) {
        tl_value *total = per_row(graph, tl_sum(graph, dy, last, last), y);
        of_inputs[0] = tl_subtract(graph, dy, tl_multiply(graph, tl_unary(graph, TL_EXP, y), total));
        return;
    }
    tl_value *mean = per_row(graph, tl_sum(graph, tl_multiply(graph, y, dy), last, last), y);
    of_inputs[0] = tl_multiply(graph, y, tl_subtract(graph, dy, mean));
}

static void cross_entropy_gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs,
                                   tl_value **of_inputs) {
    tl_value *slope = node->outputs[1].value;
    of_inputs[0] = tl_multiply(graph, slope, per_row(graph, of_outputs[0], slope));
}

static const tl_candidate *const candidates[] = {&tl_softmax_cpu, NULL};

TL_DECLARE_KERNEL(softmax);
static const tl_op softmax = {TL_REFERENCE(softmax, "ops/softmax/softmax.kernel.c", tl_row_params),
                              .gradient = softmax_gradient, .candidates = candidates};

TL_DECLARE_KERNEL(cross_entropy);
static const tl_op cross_entropy = {TL_REFERENCE(cross_entropy, "ops/softmax/cross_entropy.kernel.c", tl_row_params),
                                    .gradient = cross_entropy_gradient, .candidates = candidates};

TL_DECLARE_KERNEL(argmax);
static const tl_op argmax = {TL_REFERENCE(argmax, "ops/softmax/argmax.kernel.c", tl_row_params)};

/* Also gives the shape of a result with one element for each row. */
static bool describe_rows(tl_graph *graph, const tl_value *x, tl_row_params *params, tl_shape *rows) {
    if (!x)
        return false;
    if (x->shape.rank == 0 || x->shape.dims[x->shape.rank - 1] > TL_MOST_COUNTED)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "a tensor of shape %s does not end in 1 to %d classes",
                             tl_shape_label(&x->shape).text, TL_MOST_COUNTED);
    *rows = x->shape;
    int64_t classes = rows->dims[--rows->rank];
    rows->dims[rows->rank] = 0;
    *params = (tl_row_params){
        .type = x->dtype, .rows = x->count / classes, .classes = classes, .lanes = tl_lanes_for(classes, 64)};
    return true;
}

static int64_t group_count(const tl_row_params *params) {
    return tl_ceil_div(params->rows * params->lanes, TL_GROUP_SIZE);
}

static tl_value *apply_softmax(tl_graph *graph, tl_value *logits, bool takes_logarithm) {
    tl_row_params params = {0};
    tl_shape rows = {0};
    if (!describe_rows(graph, logits, &params, &rows))
        return NULL;
    params.takes_logarithm = takes_logarithm;
    return tl_apply(graph, &(tl_application){&softmax, &params, group_count(&params), .inputs = {logits},
                                             .result = tl_graph_value(graph, graph->real, logits->shape)});
}

tl_value *tl_softmax(tl_graph *graph, tl_value *logits) {
    return apply_softmax(graph, logits, false);
}

tl_value *tl_log_softmax(tl_graph *graph, tl_value *logits) {
    return apply_softmax(graph, logits, true);
}

tl_value *tl_cross_entropy(tl_graph *graph, tl_value *logits, tl_value *labels) {
    tl_row_params params = {0};
    tl_shape rows = {0};
    if (!labels || !describe_rows(graph, logits, &params, &rows))
        return NULL;
    if (labels->count != params.rows)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "labels of shape %s do not fit predictions of shape %s",
                             tl_shape_label(&labels->shape).text, tl_shape_label(&logits->shape).text);
    params.label_type = labels->dtype;
    tl_value *losses = tl_graph_value(graph, graph->real, rows);
    tl_value *slope = tl_apply(graph, &(tl_application){&cross_entropy, &params, group_count(&params),
                                                        .inputs = {logits, labels}, .outputs = {losses},
                                                        .result = tl_graph_value(graph, graph->real, logits->shape)});
    return slope ? losses : NULL;
}

tl_value *tl_argmax(tl_graph *graph, tl_value *x) {
    tl_row_params params = {0};
    tl_shape rows = {0};
    if (!describe_rows(graph, x, &params, &rows))
        return NULL;
    return tl_apply(
        graph, &(tl_application){&argmax, &params, .inputs = {x}, .result = tl_graph_value(graph, TALUS_I32, rows)});
}
