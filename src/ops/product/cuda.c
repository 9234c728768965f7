#include "ops/cuda/candidates.h"
#include "ops/product/cuda_tiling.h"
#include "ops/splice.h"

#include <inttypes.h>

static int count_variants(const tl_site *site) {
    tl_tiling tilings[TL_MOST_TILINGS];
    /* Timing these would be wasted where they cannot come near a kernel made for the case. */
    if (tl_depthwise_cuda.count_variants(site) ||
        (site->node->op->arithmetic(site->node) > 2e9 && tl_product_hopper.count_variants(site)))
        return 0;
    return tl_rank_tilings(site, tilings);
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    tl_tiling tilings[TL_MOST_TILINGS];
    tl_rank_tilings(site, tilings);
    const tl_tiling *t = &tilings[variant];
    tl_matrices size = tl_product_matrices(site);
    if (t->splits > 1) {
        task->ticket_count = (int)t->tiles;
        task->scratch_bytes = (size_t)(t->tiles * t->splits * t->m * t->n) * tl_dtype_size(site->real);
    }
    task->label = tl_arena_format(site->arena, "%s %dx%dx%d, warps %dx%d, %d stages, %d splits",
                                  size.tensor_cores ? "mma" : "fma", t->m, t->n, t->k, t->warps_m, t->warps_n,
                                  t->stages, t->splits);
    const char *constants =
        tl_arena_format(site->arena,
                        "constexpr talus_index M = %" PRId64 ", N = %" PRId64 ", K = %" PRId64 ";\n"
                        "constexpr int RUN_A = %d, RUN_B = %d, TENSOR_CORES = %d, TILE_M = %d, TILE_N = %d, TILE_K = "
                        "%d, WARPS_M = %d,\n"
                        "    WARPS_N = %d, STAGES = %d, SPLITS = %d, SHARED_BYTES = %d;\n#define TL_SPLIT %d\n",
                        size.m, size.n, size.k, size.run_a, size.run_b, size.tensor_cores, t->m, t->n, t->k, t->warps_m,
                        t->warps_n, t->stages, t->splits, t->shared_bytes, t->splits > 1);
    if (!task->label || !constants)
        return tl_out_of_memory();
    return tl_specialise(
        site, &(tl_specialisation){"ops/product/product.cu", t->tiles * t->splits, t->shared_bytes, constants, true},
        task);
}

const tl_candidate tl_product_cuda = {"tiled", TL_CUDA, count_variants, prepare};
