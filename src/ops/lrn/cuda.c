#include "ops/cuda/candidates.h"
#include "ops/lrn/params.h"
#include "ops/splice.h"

static int run_of(const tl_lrn_params *p) {
    return (int)tl_min(p->channels & -p->channels, 8);
}

/* The kernel also works out the bases of channels past each end, which only a shift keeps from zero. */
static int count_variants(const tl_site *site) {
    const tl_lrn_params *p = site->node->params;
    return site->real == TALUS_F32 && p->before + p->after <= run_of(p) && p->shift.high > 0;
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    int run = run_of(site->node->params);
    const char *constants = tl_arena_format(site->arena, "constexpr int V = %d;\n#define TL_GRADIENT %d\n", run,
                                            site->node->op_input_count == 2);
    if (!constants)
        return tl_out_of_memory();
    int64_t groups = tl_ceil_div(site->node->count / run, TL_GROUP_SIZE);
    return tl_specialise(site, &(tl_specialisation){.path = "ops/lrn/lrn.cu", .groups = groups, .constants = constants},
                         task);
}

const tl_candidate tl_lrn_cuda = {"vectors", TL_CUDA, count_variants, prepare};
