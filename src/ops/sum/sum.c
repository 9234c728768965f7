#include "ops/sum/sum.h"

#include "core/numbers.h"
#include "ops/build.h"
#include "ops/cpu/candidates.h"
#include "ops/cuda/candidates.h"
#include "ops/sum/params.h"

static void gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    const tl_sum_params *params = node->params;
    tl_value *dy = tl_reshape(graph, of_outputs[0], TL_SHAPE(params->outer, 1, params->inner));
    tl_value *spread = tl_broadcast(graph, dy, TL_SHAPE(params->outer, params->summed, params->inner));
    of_inputs[0] = tl_reshape(graph, spread, node->inputs[0].value->shape);
}

static const tl_candidate *const candidates[] = {&tl_sum_cpu, &tl_sum_cuda, NULL};

TL_DECLARE_KERNEL(sum);
const tl_op tl_op_sum = {TL_REFERENCE(sum, "ops/sum/sum.kernel.c", tl_sum_params), .gradient = gradient,
                         .candidates = candidates};

tl_value *tl_sum(tl_graph *graph, tl_value *x, int first, int last) {
    if (!x)
        return NULL;
    if (first < 0 || first > last || last >= x->shape.rank)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "a tensor of shape %s has no axes %d to %d to sum over",
                             tl_shape_label(&x->shape).text, first, last);
    tl_sum_params params = {x->dtype, 1, 1, 1, 1};
    tl_shape shape = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        *(axis < first ? &params.outer : axis > last ? &params.inner : &params.summed) *= x->shape.dims[axis];
        if (axis < first || axis > last)
            shape.dims[shape.rank++] = x->shape.dims[axis];
    }
    params.lanes = tl_lanes_for(params.inner, 32);
    return tl_apply(graph,
                    &(tl_application){&tl_op_sum, &params, params.outer * tl_ceil_div(params.inner, params.lanes),
                                      .inputs = {x}, .result = tl_graph_value(graph, graph->real, shape)});
}
