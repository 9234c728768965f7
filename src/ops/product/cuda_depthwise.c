#include "ops/cuda/candidates.h"
#include "ops/cuda/walk.h"
#include "ops/product/params.h"
#include "ops/product/parts.h"
#include "ops/splice.h"
#include "ops/window.kernel.h"

/* A thread holds a number for each tap of each of its channels. */
enum { MOST_HELD = 100, LANES = 8 };

static int run_of(const tl_product_params *p) {
    int run = tl_widest_run(p->groups, (talus_dtype)p->type);
    while (run * tl_tap_count(p->geometry) > MOST_HELD)
        run /= 2;
    return run;
}

static int count_variants(const tl_site *site) {
    const tl_node *node = site->node;
    const tl_product_params *p = node->params;
    if (site->real != TALUS_F32 || p->groups == 1 || p->channels != 1 || p->filters != 1 || run_of(p) == 0)
        return 0;
    return p->form == TL_PRODUCT_WEIGHTS ||
           (tl_walk_suits(node, p->groups) && (run_of(p) == 8 || !tl_node_stores_bits(node)));
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_product_params *p = site->node->params;
    int run = run_of(p);
    if (p->form != TL_PRODUCT_WEIGHTS)
        return tl_prepare_walk(
            site, &(tl_walk_kernel){"ops/product/depthwise.cu", NULL, p->groups, run, (int)tl_tap_count(p->geometry)},
            task);
    int64_t tiles = tl_ceil_div(p->groups, (int64_t)LANES * run);
    int64_t turns = tl_ceil_div(tl_output_positions(p->geometry), TL_GROUP_SIZE / LANES);
    int splits = (int)tl_max(1, tl_min(turns / 4, 2 * (int64_t)site->device->processors / tiles));
    const char *constants =
        tl_arena_format(site->arena, "constexpr int V = %d, LANES = %d, SPLITS = %d;\n", run, LANES, splits);
    task->ticket_count = 1;
    tl_specialisation kernel = {"ops/product/depthwise_weights.cu", tiles * splits,
                                TL_GROUP_SIZE * run * (int)sizeof(float), constants};
    TL_TRY(constants ? tl_specialise(site, &kernel, task) : tl_out_of_memory());
    return tl_follow_with_parts(site, splits, TALUS_F32, task);
}

const tl_candidate tl_depthwise_cuda = {"depthwise",        TL_CUDA,           count_variants, prepare,
                                        .takes_sums = true, .takes_bits = true};
