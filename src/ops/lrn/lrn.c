#include "ops/lrn/lrn.h"

#include "core/numbers.h"
#include "ops/build.h"
#include "ops/cpu/candidates.h"
#include "ops/cuda/candidates.h"
#include "ops/lrn/params.h"

#include <math.h>

static const tl_candidate *const candidates[] = {&tl_lrn_cpu, &tl_lrn_cuda, NULL};

TL_DECLARE_KERNEL(lrn_gradient);
static const tl_op lrn_gradient = {TL_REFERENCE(lrn_gradient, "ops/lrn/gradient.kernel.c", tl_lrn_params),
                                   .candidates = candidates};

static void gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    tl_value *x = node->inputs[0].value, *dy = tl_cast(graph, of_outputs[0], x->dtype);
    of_inputs[0] = tl_apply(graph, &(tl_application){&lrn_gradient, node->params, .inputs = {x, dy},
                                                     .result = tl_graph_value(graph, x->dtype, x->shape)});
}

TL_DECLARE_KERNEL(lrn);
static const tl_op lrn = {TL_REFERENCE(lrn, "ops/lrn/lrn.kernel.c", tl_lrn_params), .gradient = gradient,
                          .candidates = candidates};

static tl_lrn_number encode(double number) {
    int exponent = 0;
    double scaled = ldexp(frexp(number, &exponent), 24), high = trunc(scaled);
    return (tl_lrn_number){(int64_t)high, (int64_t)round(ldexp(scaled - high, 24)), exponent - 24};
}

tl_value *tl_lrn(tl_graph *graph, tl_value *x, const tl_response_window *window) {
    if (!x)
        return NULL;
    if (x->shape.rank == 0 || window->before < 0 || window->after < 0 ||
        !isfinite(window->shift + window->scale + window->power))
        return tl_graph_fail(graph, TALUS_BAD_INPUT,
                             "response normalisation needs channels, a window of at least one, and finite numbers");
    int64_t channels = x->shape.dims[x->shape.rank - 1];
    tl_lrn_params params = {.type = x->dtype,
                            .rows = x->count / channels,
                            .channels = channels,
                            .before = tl_min(window->before, channels - 1),
                            .after = tl_min(window->after, channels - 1),
                            .shift = encode(window->shift),
                            .scale = encode(window->scale),
                            .power = encode(window->power)};
    return tl_apply(
        graph, &(tl_application){&lrn, &params, .inputs = {x}, .result = tl_graph_value(graph, x->dtype, x->shape)});
}
