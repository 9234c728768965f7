#include "ops/cuda/candidates.h"
#include "ops/cuda/walk.h"
#include "ops/pool/params.h"

static int count_variants(const tl_site *site) {
    const tl_pool_params *p = site->node->params;
    bool plain = true;
    for (int axis = 0; axis < 3; axis++)
        plain &= p->geometry.dilation[axis] == 1;
    return plain && tl_walk_suits(site->node, p->channels);
}

static talus_status prepare(const tl_site *site, bool is_max, bool is_gradient, tl_task *task) {
    const tl_pool_params *p = site->node->params;
    int64_t taps = 1;
    for (int axis = 0; axis < 3; axis++)
        taps *= tl_ceil_div(p->geometry.window[axis], is_gradient ? p->geometry.stride[axis] : 1);
    int run = tl_widest_run(p->channels, (talus_dtype)p->type);
    const char *constants =
        tl_arena_format(site->arena, "constexpr int GRADIENT = %d;\n#define TL_MAX %d\n", is_gradient, is_max);
    if (!constants)
        return tl_out_of_memory();
    /* Neighbours share a gradient's loads, so fewer of them come from memory. */
    int loads = (int)tl_min(is_gradient ? tl_max(taps * run / 16, 2) : tl_ceil_div(taps * run, 8), 64);
    return tl_prepare_walk(site, &(tl_walk_kernel){"ops/pool/pool.cu", constants, p->channels, run, loads}, task);
}

static talus_status prepare_forward(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    return prepare(site, site->node->op_output_count == 1, false, task);
}

static talus_status prepare_gradient(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    return prepare(site, site->node->op_input_count == 2, true, task);
}

const tl_candidate tl_pool_cuda = {"vectors", TL_CUDA, count_variants, prepare_forward, .takes_sums = true};
const tl_candidate tl_pool_gradient_cuda = {"vectors", TL_CUDA, count_variants, prepare_gradient, .takes_sums = true};
