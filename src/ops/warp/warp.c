#include "ops/warp/warp.h"

#include "core/numbers.h"
#include "ops/build.h"
#include "ops/cpu/candidates.h"
#include "ops/warp/params.h"

#include <math.h>

static const tl_candidate *const candidates[] = {&tl_warp_cpu, NULL};

TL_DECLARE_KERNEL(warp);
static const tl_op warp = {TL_REFERENCE(warp, "ops/warp/warp.kernel.c", tl_warp_params), .candidates = candidates};

int64_t tl_in_zoom_units(double area) {
    return (int64_t)ceil(area * TL_ZOOM_UNIT);
}

tl_value *tl_warp(tl_graph *graph, tl_value *x, tl_value *counters, const tl_warping *how, talus_dtype dtype) {
    if (!x || !counters)
        return NULL;
    tl_shape shape = x->shape;
    int rank = shape.rank - 2, missing = TL_WARP_AXES - rank;
    if (rank < 1 || rank > TL_WARP_AXES)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "only 1 to 3 spatial axes can be warped, not those of %s",
                             tl_shape_label(&shape).text);
    tl_warp_params params = {x->dtype,
                             shape.dims[0],
                             shape.dims[rank + 1],
                             {1, 1, 1},
                             {1, 1, 1},
                             {1, 1, 1},
                             .is_placed_at_random = how->is_placed_at_random,
                             .least_area = tl_in_zoom_units(how->least_area),
                             .is_nearest = how->is_nearest,
                             .fill = how->fill,
                             .stream = how->stream,
                             .first_drawn = graph->share.first_drawn};
    for (int axis = 0; axis < rank; axis++) {
        params.stored[missing + axis] = shape.dims[axis + 1];
        params.size[missing + axis] = shape.dims[axis + 1] = how->size[axis];
        params.box[missing + axis] = how->box[axis];
        params.shift[missing + axis] = how->shift[axis];
        params.flip[missing + axis] = how->flip[axis];
    }
    int64_t positions = params.size[0] * params.size[1] * params.size[2];
    int64_t groups = params.batch * tl_ceil_div(positions, (int64_t)TL_WARPED_EACH * TL_GROUP_SIZE);
    return tl_apply(graph, &(tl_application){&warp, &params, groups, .inputs = {x, counters},
                                             .result = tl_graph_value(graph, dtype, shape)});
}
