#include "core/numbers.h"
#include "ops/build.h"
#include "ops/cpu/candidates.h"
#include "ops/cuda/walk.h"
#include "ops/resample/params.h"

#include <math.h>

static talus_status prepare_cuda(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    int run = tl_walk_longest_run(site->node, ((const tl_resample_params *)site->node->params)->channels);
    return tl_prepare_walk(site, &(tl_walk_kernel){"ops/resample/resample.cu", .longest_run = run, .loads = 4}, task);
}

static const tl_candidate cuda = {"vectors", TL_CUDA, tl_walk_always, prepare_cuda, .takes_sums = true};
static const tl_candidate *const candidates[] = {&tl_resample_cpu, &cuda, NULL};
static const tl_op resample;

static tl_value *apply(tl_graph *graph, tl_resample_params params, tl_value *x, tl_shape shape) {
    params.type = x->dtype;
    return tl_apply(
        graph, &(tl_application){&resample, &params, .inputs = {x}, .result = tl_graph_value(graph, x->dtype, shape)});
}

static void gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    tl_resample_params params = *(const tl_resample_params *)node->params;
    params.is_gradient = !params.is_gradient;
    of_inputs[0] = apply(graph, params, of_outputs[0], node->inputs[0].value->shape);
}

TL_DECLARE_KERNEL(resample);
static const tl_op resample = {TL_REFERENCE(resample, "ops/resample/resample.kernel.c", tl_resample_params),
                               .gradient = gradient, .candidates = candidates};

typedef struct fraction {
    int64_t above, below;
} fraction;

/* The first continued fraction within `tolerance`, as a share of `value`. */
static fraction simplest_near(double value, double tolerance) {
    fraction before = {0, 1}, now = {1, 0};
    for (double rest = value;;) {
        int64_t whole = (int64_t)rest;
        fraction next = {whole * now.above + before.above, whole * now.below + before.below};
        before = now;
        now = next;
        if (rest == (double)whole || fabs((double)now.above / (double)now.below - value) <= tolerance * value)
            return now;
        rest = 1 / (rest - (double)whole);
    }
}

static fraction in_lowest_terms(int64_t above, int64_t below) {
    int64_t divisor = above;
    for (int64_t other = below, rest; other; divisor = other, other = rest)
        rest = divisor % other;
    return (fraction){above / divisor, below / divisor};
}

static tl_resample_axis describe_axis(const tl_resampling *how, int axis, int64_t input) {
    int64_t output = how->size[axis];
    /* Scales come from files as f32, so 0.6 stands for 3/5. */
    fraction step =
        how->scale[axis] != 0 ? simplest_near(1 / how->scale[axis], 0x1p-23) : in_lowest_terms(input, output);
    bool starts_at_zero = how->coordinates == TL_ASYMMETRIC || how->coordinates == TL_ALIGN_CORNERS ||
                          (how->coordinates == TL_PYTORCH_HALF_PIXEL && output == 1);
    if (how->coordinates == TL_ALIGN_CORNERS)
        step = output == 1 ? (fraction){0, 1} : in_lowest_terms(input - 1, output - 1);
    tl_resample_axis made = {input, output, 2 * step.above, starts_at_zero ? 0 : step.above - step.below,
                             2 * step.below};
    /* Kernels round down. */
    if (how->interpolation == TL_NEAREST_CEIL)
        made.offset += made.unit - 1;
    else if (how->interpolation == TL_NEAREST_HALF_UP || how->interpolation == TL_NEAREST_HALF_DOWN)
        made.offset += step.below - (how->interpolation == TL_NEAREST_HALF_DOWN);
    return made;
}

tl_value *tl_resample(tl_graph *graph, tl_value *x, const tl_resampling *how) {
    if (!x)
        return NULL;
    int rank = x->shape.rank - 2;
    if (rank < 1 || rank > TL_MAX_SPATIAL)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "a tensor of shape %s does not have 1 to 3 spatial axes to resize",
                             tl_shape_label(&x->shape).text);
    tl_shape shape = x->shape;
    const tl_resample_axis unit = {1, 1, 1, 0, 1};
    tl_resample_params params = {.items = shape.dims[0], .channels = shape.dims[rank + 1], .axes = {unit, unit, unit}};
    params.mode = how->interpolation == TL_AREA     ? TL_RESAMPLE_AREA
                  : how->interpolation == TL_LINEAR ? TL_RESAMPLE_LINEAR
                                                    : TL_RESAMPLE_NEAREST;
    for (int axis = 0; axis < rank; axis++) {
        int64_t input = shape.dims[axis + 1], output = shape.dims[axis + 1] = how->size[axis];
        double scale = how->scale[axis] == 0 ? 1 : how->scale[axis];
        if (output < 1 || tl_max(input, output) > TL_MOST_COUNTED ||
            !(scale <= TL_MOST_COUNTED && scale * TL_MOST_COUNTED >= 1))
            return tl_graph_fail(graph, TALUS_BAD_INPUT,
                                 "cannot resize an axis of %lld to %lld; extents and scales may be 1 to %d",
                                 (long long)input, (long long)output, TL_MOST_COUNTED);
        tl_resample_axis made = params.axes[TL_MAX_SPATIAL - rank + axis] = describe_axis(how, axis, input);
        int64_t reach =
            params.mode == TL_RESAMPLE_AREA ? input * output : tl_max(output * made.slope, input * made.unit);
        params.reach = tl_max(params.reach, reach);
    }
    return apply(graph, params, x, shape);
}
