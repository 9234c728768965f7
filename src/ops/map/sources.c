/* Tensors that take no gradient: ramps, normal draws, and whatever a caller wants held still. */
#include "core/numbers.h"
#include "ops/build.h"
#include "ops/map/params.h"

#include <math.h>

TL_DECLARE_KERNEL(iota);
static const tl_op iota = {TL_REFERENCE(iota, "ops/map/iota.kernel.c", tl_map_params)};

tl_value *tl_iota(tl_graph *graph, int64_t count) {
    if (count > TL_MOST_COUNTED)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "cannot number %lld positions; the limit is %d", (long long)count,
                             TL_MOST_COUNTED);
    tl_value *ramp = tl_graph_value(graph, graph->real, TL_SHAPE(count));
    tl_apply(graph,
             &(tl_application){&iota, &(tl_map_params){count}, tl_ceil_div(count, TL_GROUP_SIZE), .outputs = {ramp}});
    return graph->status == TALUS_OK ? ramp : NULL;
}

/* Box and Muller's transform. The angles come from the stream with its top bit turned, which no caller uses. */
tl_value *tl_random_normal(tl_graph *graph, tl_value *counters, uint32_t stream, tl_shape shape) {
    tl_value *above_zero = tl_subtract(graph, tl_constant(graph, 1), tl_random(graph, counters, stream, shape));
    tl_value *radius = tl_unary(graph, TL_SQRT, tl_scale(graph, tl_unary(graph, TL_LOG, above_zero), -2));
    tl_value *angle = tl_scale(graph, tl_random(graph, counters, stream ^ 1U << 31, shape), 2 * M_PI);
    return tl_multiply(graph, radius, tl_unary(graph, TL_COS, angle));
}

static const tl_op stop_gradient = {.name = "stop_gradient", .params_size = sizeof(tl_map_params), .passes_on = true};

tl_value *tl_stop_gradient(tl_graph *graph, tl_value *x) {
    if (!x || x->is_constant)
        return x;
    return tl_apply(graph, &(tl_application){&stop_gradient, &(tl_map_params){x->count}, .inputs = {x},
                                             .result = tl_graph_value(graph, x->dtype, x->shape)});
}
