#include "ops/unfold/unfold.h"

#include "ops/build.h"
#include "ops/cuda/walk.h"

#include <string.h>

static int count_variants(const tl_site *site) {
    (void)site;
    return 1;
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_unfold_params *params = site->node->params;
    return tl_prepare_walk(site, &(tl_walk_kernel){"ops/unfold/unfold.cu", NULL, params->width, 8, .loads = 1}, task);
}

static const tl_candidate on_cuda = {"vectors", TL_CUDA, count_variants, .prepare = prepare};
static const tl_candidate *const candidates[] = {&on_cuda, NULL};

TL_DECLARE_KERNEL(unfold);
static const tl_op unfold = {TL_REFERENCE(unfold, "ops/unfold/unfold.kernel.c", tl_unfold_params),
                             .candidates = candidates};

tl_value *tl_unfold(tl_graph *graph, tl_value *x, const tl_unfold_params *params) {
    for (int n = 0; n < graph->node_count; n++) {
        const tl_node *node = graph->nodes[n];
        if (node->op == &unfold && node->inputs[0].value == x && memcmp(node->params, params, sizeof *params) == 0)
            return node->outputs[0].value;
    }
    const int64_t *output = params->geometry.output;
    tl_shape shape = TL_SHAPE(params->geometry.items, output[0], output[1], output[2], params->width);
    return tl_apply(
        graph, &(tl_application){&unfold, params, .inputs = {x}, .result = tl_graph_value(graph, x->dtype, shape)});
}
