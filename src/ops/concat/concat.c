#include "core/numbers.h"
#include "ops/build.h"
#include "ops/concat/params.h"
#include "ops/cpu/pieces.h"
#include "ops/cuda/walk.h"

static void fill(const tl_piece_job *job, int64_t first, int64_t count, float *to) {
    const tl_concat_params *p = job->params;
    int64_t width = p->starts[p->parts], column = first % width;
    for (int64_t row = first / width; count > 0; row++, column = 0)
        for (int part = 0; part < p->parts; part++) {
            int64_t start = p->starts[part], end = p->starts[part + 1], length = tl_min(end - column, count);
            if (length <= 0)
                continue;
            tl_piece_load(job, to, job->buffers[part], p->type, row * (end - start) + column - start, 1, length);
            to += length;
            column += length;
            count -= length;
        }
}

static talus_status prepare_cpu(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    return tl_pieces_prepare(site, fill, NULL, task);
}

static talus_status prepare_cuda(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_concat_params *p = site->node->params;
    int64_t edges = 0;
    for (int part = 0; part <= p->parts; part++)
        edges |= p->starts[part];
    int run = tl_walk_longest_run(site->node, edges);
    return tl_prepare_walk(site, &(tl_walk_kernel){"ops/concat/concat.cu", .longest_run = run, .loads = 1}, task);
}

static const tl_candidate cpu = {"lines", TL_CPU, tl_pieces_apply, prepare_cpu};
static const tl_candidate cuda = {"vectors", TL_CUDA, tl_walk_always, prepare_cuda, .takes_sums = true};
static const tl_candidate *const candidates[] = {&cpu, &cuda, NULL};

static void gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    const tl_concat_params *p = node->params;
    tl_value *rows = tl_reshape(graph, of_outputs[0], TL_SHAPE(p->rows, p->starts[p->parts]));
    for (int part = 0; part < p->parts; part++) {
        tl_span columns = {p->starts[part], p->starts[part + 1] - p->starts[part], 1};
        of_inputs[part] = tl_reshape(graph, tl_slice(graph, rows, 1, columns), node->inputs[part].value->shape);
    }
}

TL_DECLARE_KERNEL(concat);
static const tl_op concat = {TL_REFERENCE(concat, "ops/concat/concat.kernel.c", tl_concat_params), .gradient = gradient,
                             .candidates = candidates};

static tl_value *join_few(tl_graph *graph, tl_value *const *parts, int count, int axis, talus_dtype dtype) {
    if (count == 1 || graph->status != TALUS_OK)
        return parts[0];
    tl_shape shape = parts[0]->shape, leading = shape;
    leading.rank = axis;
    shape.dims[axis] = 0;
    tl_concat_params params = {dtype, tl_shape_count(&leading), count, {0}};
    tl_application join = {.op = &concat, .params = &params};
    for (int i = 0; i < count; i++) {
        join.inputs[i] = tl_cast(graph, parts[i], dtype);
        params.starts[i + 1] = params.starts[i] + parts[i]->count / params.rows;
        shape.dims[axis] += parts[i]->shape.dims[axis];
    }
    /* The kernel always takes the same number of tensors. */
    for (int i = count; i < TL_CONCAT_PARTS; i++)
        join.inputs[i] = join.inputs[0];
    join.result = tl_graph_value(graph, dtype, shape);
    return tl_apply(graph, &join);
}

static bool parts_agree(tl_graph *graph, tl_value *const *parts, int count, int axis) {
    for (int i = 0; i < count; i++) {
        tl_shape expected = parts[0]->shape;
        bool has_axis = axis >= 0 && axis < expected.rank;
        if (has_axis)
            expected.dims[axis] = parts[i]->shape.dims[axis];
        if (!has_axis || !tl_shape_equal(&expected, &parts[i]->shape))
            return tl_graph_fail(graph, TALUS_BAD_INPUT, "shapes %s and %s cannot be joined along axis %d",
                                 tl_shape_label(&parts[0]->shape).text, tl_shape_label(&parts[i]->shape).text, axis);
    }
    return true;
}

tl_value *tl_concat(tl_graph *graph, tl_value *const *parts, int count, int axis) {
    if (count < 1)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "there is nothing to join");
    tl_value **level = tl_graph_copy(graph, parts, (size_t)count, sizeof(tl_value *));
    if (!level || !parts_agree(graph, parts, count, axis))
        return NULL;
    /* Many parts are joined as a tree. Its last level takes early parts as they are where it has room, since a
     * network's first part tends to be its largest. */
    while (count > TL_CONCAT_PARTS) {
        int kept = (int)tl_max((TL_CONCAT_PARTS * TL_CONCAT_PARTS - count) / (TL_CONCAT_PARTS - 1), 0);
        for (int first = kept; first < count; first += TL_CONCAT_PARTS)
            level[kept++] =
                join_few(graph, level + first, (int)tl_min(TL_CONCAT_PARTS, count - first), axis, parts[0]->dtype);
        count = kept;
    }
    tl_value *joined = join_few(graph, level, count, axis, parts[0]->dtype);
    return graph->status == TALUS_OK ? joined : NULL;
}
