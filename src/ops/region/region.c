#include "core/numbers.h"
#include "ops/build.h"
#include "ops/cpu/candidates.h"
#include "ops/cuda/walk.h"
#include "ops/region/params.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)TL_REGION_AXES == (int)TL_MAX_RANK, "a region has room for every axis");

static talus_status prepare_cuda(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_region_params *p = site->node->params;
    const tl_region_axis *last = &p->axes[p->rank - 1];
    bool is_plain = last->step == 1 && last->stride == 1 && last->column == TL_NO_COLUMN;
    int run = tl_walk_longest_run(site->node, is_plain ? last->size | last->extent | last->start : 1);
    return tl_prepare_walk(site, &(tl_walk_kernel){"ops/region/region.cu", .longest_run = run, .loads = 1}, task);
}

static const tl_candidate region_cuda = {"vectors", TL_CUDA, tl_walk_always, prepare_cuda, .takes_sums = true};
static const tl_candidate *const candidates[] = {&tl_region_cpu, &region_cuda, NULL};
static const tl_op region;

static void set_strides(tl_region_params *params) {
    int64_t stride = 1;
    for (int64_t i = params->rank - 1; i >= 0; stride *= params->axes[i--].extent)
        params->axes[i].stride = stride;
}

/* The kernel always takes three tensors, so x stands in for those that it will not read. */
static tl_value *apply(tl_graph *graph, const tl_op *op, tl_region_params params, tl_value *const *inputs,
                       tl_shape shape) {
    tl_value *x = inputs[0], *result = tl_graph_value(graph, x->dtype, shape);
    if (!result)
        return NULL;
    params.type = x->dtype;
    params.count = result->count;
    return tl_apply(
        graph, &(tl_application){op, &params,
                                 .inputs = {x, params.has_starts ? inputs[1] : x, params.has_mirrors ? inputs[2] : x},
                                 .result = result});
}

static void gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    tl_region_params params = *(const tl_region_params *)node->params;
    params.is_inverse = !params.is_inverse;
    for (tl_region_axis *axis = params.axes; axis < params.axes + params.rank; axis++) {
        int64_t size = axis->size;
        axis->size = axis->extent;
        axis->extent = size;
    }
    set_strides(&params);
    of_inputs[0] =
        apply(graph, &region, params, (tl_value *[]){of_outputs[0], node->inputs[1].value, node->inputs[2].value},
              node->inputs[0].value->shape);
}

TL_DECLARE_KERNEL(region);
static const tl_op region = {TL_REFERENCE(region, "ops/region/region.kernel.c", tl_region_params), .gradient = gradient,
                             .candidates = candidates};

static tl_region_axis whole(int64_t extent) {
    return (tl_region_axis){.size = extent, .extent = extent, .step = 1, .column = TL_NO_COLUMN};
}

static bool is_whole(tl_region_axis axis) {
    return axis.size == axis.extent && axis.start == 0 && axis.step == 1;
}

/* Kernels want three axes at least. */
static void complete(tl_region_params *params, int place) {
    for (; params->rank < 3; params->rank++) {
        memmove(&params->axes[place + 1], &params->axes[place], (size_t)(params->rank - place) * sizeof *params->axes);
        params->axes[place] = whole(1);
    }
    set_strides(params);
    for (const tl_region_axis *axis = params->axes; axis < params->axes + params->rank; axis++)
        params->reach =
            tl_max(params->reach, llabs(axis->start) + llabs(axis->step) * tl_max(axis->size, axis->extent));
}

/* A whole axis joins the one before it where it can, which makes for long lines. */
static void add_axis(tl_region_params *params, tl_region_axis axis) {
    tl_region_axis *before = params->rank ? &params->axes[params->rank - 1] : NULL;
    if (before && is_whole(axis) && (before->step == 1 || axis.size == 1)) {
        before->size *= axis.size;
        before->extent *= axis.size;
        before->start *= axis.size;
    } else {
        params->axes[params->rank++] = axis;
    }
}

static bool is_within_reason(tl_span span, const tl_value *x, int axis) {
    int64_t extent = tl_max(x->shape.dims[axis], 1), furthest = TL_MAX_ELEMENTS / x->count * extent;
    int64_t longest_step = TL_MAX_ELEMENTS / tl_max(span.size, extent);
    return span.size >= 1 && span.step != 0 && span.step >= -longest_step && span.step <= longest_step &&
           span.start >= -furthest && span.start <= furthest;
}

static tl_value *among_zeros(tl_graph *graph, tl_value *x, const tl_span *spans) {
    if (!x)
        return NULL;
    tl_region_params params = {0};
    tl_shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = spans[axis].size;
    for (int axis = 0; axis < shape.rank; axis++) {
        tl_span span = {spans[axis].start, spans[axis].size, spans[axis].size == 1 ? 1 : spans[axis].step};
        if (tl_shape_count(&shape) <= 0 || !is_within_reason(span, x, axis))
            return tl_graph_fail(
                graph, TALUS_BAD_INPUT,
                "cannot take %lld positions from %lld in steps of %lld on axis %d of a tensor of shape %s",
                (long long)span.size, (long long)span.start, (long long)span.step, axis,
                tl_shape_label(&x->shape).text);
        add_axis(&params, (tl_region_axis){span.size, x->shape.dims[axis], 0, span.start, span.step, TL_NO_COLUMN});
    }
    if (params.rank == 0 || (params.rank == 1 && is_whole(params.axes[0])))
        return x;
    complete(&params, 0);
    return apply(graph, &region, params, &x, shape);
}

static bool reaches_outside(tl_span span, int64_t extent) {
    int64_t last = span.start + (span.size - 1) * span.step;
    return tl_min(span.start, last) < 0 || tl_max(span.start, last) >= extent;
}

tl_value *tl_region(tl_graph *graph, tl_value *x, const tl_span *spans, double fill) {
    tl_value *y = among_zeros(graph, x, spans);
    if (!y || fill == 0)
        return y;
    /* The same region of a tensor of ones tells inside from outside. It needs only the axes that have an outside. */
    tl_shape shape = x->shape;
    tl_span padded[TL_MAX_RANK] = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        bool pads = reaches_outside(spans[axis], shape.dims[axis]);
        padded[axis] = pads ? spans[axis] : (tl_span){0, 1, 1};
        shape.dims[axis] = pads ? shape.dims[axis] : 1;
    }
    tl_value *inside = among_zeros(graph, tl_broadcast(graph, tl_constant(graph, 1), shape), padded);
    return tl_cast(graph, tl_select(graph, inside, y, tl_constant(graph, fill)), x->dtype);
}

tl_value *tl_slice(tl_graph *graph, tl_value *x, int axis, tl_span span) {
    if (!x)
        return NULL;
    if (axis < 0 || axis >= x->shape.rank)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "a tensor of shape %s has no axis %d to slice",
                             tl_shape_label(&x->shape).text, axis);
    tl_span spans[TL_MAX_RANK] = {0};
    for (int i = 0; i < x->shape.rank; i++)
        spans[i] = i == axis ? span : (tl_span){0, x->shape.dims[i], 1};
    return among_zeros(graph, x, spans);
}

tl_value *tl_crop_items(tl_graph *graph, tl_value *x, tl_value *starts, tl_value *mirrors, tl_shape shape) {
    if (!x || graph->status != TALUS_OK)
        return NULL;
    int64_t items = x->shape.dims[0], columns = x->shape.rank - 1;
    if (columns < 1 || shape.rank != x->shape.rank || shape.dims[0] != items || tl_shape_count(&shape) <= 0 ||
        (starts && starts->count != items * columns) || (mirrors && mirrors->count != items * columns))
        return tl_graph_fail(
            graph, TALUS_BAD_INPUT,
            "a crop from %s to %s needs the same items and axes, and a start for each axis of each item",
            tl_shape_label(&x->shape).text, tl_shape_label(&shape).text);
    tl_region_params params = {.has_starts = starts != NULL,
                               .starts_type = starts ? starts->dtype : 0,
                               .has_mirrors = mirrors != NULL,
                               .mirrors_type = mirrors ? mirrors->dtype : 0,
                               .columns = columns,
                               .rank = shape.rank,
                               .axes = {whole(items)}};
    for (int axis = 1; axis < shape.rank; axis++)
        params.axes[axis] = (tl_region_axis){shape.dims[axis], x->shape.dims[axis], .step = 1, .column = axis - 1};
    complete(&params, 1);
    return apply(graph, &region, params, (tl_value *[]){x, starts, mirrors}, shape);
}

static const tl_candidate *const scatter_candidates[] = {&tl_scatter_cpu, NULL};

TL_DECLARE_KERNEL(scatter);
static const tl_op scatter = {TL_REFERENCE(scatter, "ops/region/scatter.kernel.c", tl_scatter_params),
                              .candidates = scatter_candidates};

static void gather_gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    tl_value *table = node->inputs[0].value, *indices = node->inputs[1].value, *dy = of_outputs[0];
    int64_t rows = table->shape.dims[0];
    tl_scatter_params params = {dy->dtype, indices->dtype, indices->count, rows, table->count / rows};
    of_inputs[0] = tl_apply(graph, &(tl_application){&scatter, &params, rows * tl_ceil_div(params.width, TL_GROUP_SIZE),
                                                     .inputs = {dy, indices},
                                                     .result = tl_graph_value(graph, graph->real, table->shape)});
}

/* Each index crops one row from the same table. */
static const tl_op gather = {TL_REFERENCE(region, "ops/region/region.kernel.c", tl_region_params),
                             .gradient = gather_gradient, .candidates = candidates};

tl_value *tl_gather(tl_graph *graph, tl_value *table, tl_value *indices) {
    if (!table || !indices)
        return NULL;
    tl_shape shape = indices->shape;
    int64_t rows = table->shape.dims[0];
    if (table->shape.rank == 0 || rows > TL_MOST_COUNTED || shape.rank + table->shape.rank - 1 > TL_MAX_RANK)
        return tl_graph_fail(graph, TALUS_BAD_INPUT,
                             "indices of shape %s cannot pick rows of a table of shape %s, which may have 1 to %d rows",
                             tl_shape_label(&shape).text, tl_shape_label(&table->shape).text, TL_MOST_COUNTED);
    for (int axis = 1; axis < table->shape.rank; axis++)
        shape.dims[shape.rank++] = table->shape.dims[axis];
    tl_region_params params = {
        .has_starts = true,
        .starts_type = indices->dtype,
        .columns = 1,
        .rank = 3,
        .axes = {whole(indices->count), {1, rows, .step = 1, .column = 0}, whole(table->count / rows)}};
    set_strides(&params);
    params.axes[0].stride = 0;
    return apply(graph, &gather, params, (tl_value *[]){table, indices}, shape);
}
