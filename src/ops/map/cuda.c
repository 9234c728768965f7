#include "ops/cuda/candidates.h"
#include "ops/cuda/walk.h"

/* A smaller map ends sooner with a thread for each element. */
static int count_variants(const tl_site *site) {
    const tl_value *sums = tl_node_sums(site->node);
    if (tl_node_stores_bits(site->node))
        return site->real == TALUS_F32 && (!sums || sums->shape.dims[1] % 8 == 0);
    return sums || site->exhaustive || site->node->count >= (int64_t)8 * TL_GROUP_SIZE * site->device->processors;
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    return tl_prepare_walk(site, &(tl_walk_kernel){.path = "ops/map/map.cu", .longest_run = 8}, task);
}

const tl_candidate tl_map_cuda = {"vectors", TL_CUDA, count_variants, prepare, .takes_sums = true, .takes_bits = true};
