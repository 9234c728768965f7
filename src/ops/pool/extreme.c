/* The largest or smallest over some axes, as max pooling. */
#include "core/numbers.h"
#include "ops/ops.h"

/* A GPU's thread walks a whole window, so a long axis is pooled in rounds. */
enum { LONGEST_WINDOW = 256 };

tl_value *tl_extreme(tl_graph *graph, tl_code code, tl_value *x, int first, int last) {
    if (!x)
        return NULL;
    if (first < 0 || first > last || last >= x->shape.rank)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "a tensor of shape %s has no axes %d to %d to search",
                             tl_shape_label(&x->shape).text, first, last);
    tl_shape split = TL_SHAPE(1, 1, 1), shape = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        split.dims[(axis >= first) + (axis > last)] *= x->shape.dims[axis];
        if (axis < first || axis > last)
            shape.dims[shape.rank++] = x->shape.dims[axis];
    }
    tl_value *y = tl_reshape(graph, code == TL_MINIMUM ? tl_unary(graph, TL_NEGATE, x) : x, split);
    while (y && y->shape.dims[1] > 1) {
        int64_t size = tl_min(y->shape.dims[1], LONGEST_WINDOW),
                spare = tl_round_up(y->shape.dims[1], size) - y->shape.dims[1];
        y = tl_pool(graph, y, TL_POOL_MAX, &(tl_window){1, {size}, {size}, {1}, {0}, {spare}});
    }
    return tl_reshape(graph, tl_cast(graph, code == TL_MINIMUM ? tl_unary(graph, TL_NEGATE, y) : y, x->dtype), shape);
}
