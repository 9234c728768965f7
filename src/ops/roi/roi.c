#include "core/numbers.h"
#include "ops/build.h"
#include "ops/roi/params.h"

static int64_t group_count(const tl_roi_params *params, const tl_value *result) {
    return result ? result->count / params->channels * tl_ceil_div(params->channels, TL_GROUP_SIZE) : 0;
}

TL_DECLARE_KERNEL(roi_pool_gradient);
static const tl_op roi_pool_gradient = {TL_REFERENCE(roi_pool_gradient, "ops/roi/gradient.kernel.c", tl_roi_params)};

static void gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    tl_roi_params params = *(const tl_roi_params *)node->params;
    tl_value *dy = of_outputs[1], *dx = tl_graph_value(graph, dy->dtype, node->inputs[0].value->shape);
    params.type = dy->dtype;
    of_inputs[0] =
        tl_apply(graph, &(tl_application){&roi_pool_gradient, &params, group_count(&params, dx),
                                          .inputs = {dy, node->inputs[1].value, node->outputs[0].value}, .result = dx});
}

TL_DECLARE_KERNEL(roi_pool);
static const tl_op roi_pool = {TL_REFERENCE(roi_pool, "ops/roi/roi.kernel.c", tl_roi_params), .gradient = gradient};

tl_value *tl_roi_pool(tl_graph *graph, tl_value *x, tl_value *boxes, const int64_t *size, double scale) {
    if (!x || !boxes)
        return NULL;
    int rank = x->shape.rank - 2;
    tl_shape shape = x->shape;
    if (rank < 1 || rank > TL_MAX_SPATIAL || boxes->count % (1 + 2 * rank) != 0 || !(scale > 0) ||
        x->count / shape.dims[0] / shape.dims[rank + 1] > INT32_MAX)
        return tl_graph_fail(graph, TALUS_BAD_INPUT,
                             "boxes of shape %s at a scale of %g do not fit features of shape %s; a box is an item, "
                             "and a first and a last position on each of 1 to 3 axes",
                             tl_shape_label(&boxes->shape).text, scale, tl_shape_label(&shape).text);
    tl_roi_params params = {x->dtype,
                            boxes->dtype,
                            boxes->count / (1 + 2 * rank),
                            shape.dims[rank + 1],
                            rank,
                            tl_float_bits((float)scale),
                            {1, 1, 1},
                            {1, 1, 1},
                            shape.dims[0]};
    shape.dims[0] = params.boxes;
    for (int axis = 0; axis < rank; axis++) {
        params.input[TL_MAX_SPATIAL - rank + axis] = shape.dims[axis + 1];
        params.bins[TL_MAX_SPATIAL - rank + axis] = shape.dims[axis + 1] = size[axis];
    }
    tl_value *y = tl_graph_value(graph, x->dtype, shape);
    return tl_apply(graph, &(tl_application){&roi_pool, &params, group_count(&params, y), .inputs = {x, boxes},
                                             .outputs = {tl_graph_value(graph, TALUS_I32, shape)}, .result = y});
}
