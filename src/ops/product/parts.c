#include "ops/product/parts.h"

#include "core/dtype.h"
#include "ops/cuda/walk.h"

talus_status tl_follow_with_parts(const tl_site *site, int splits, talus_dtype type, tl_task *task) {
    int64_t count = site->node->count, threads = (int64_t)site->device->processors * TL_GROUP_SIZE;
    /* A small result in many parts needs a thread for each element. */
    int run = splits == 1 || tl_node_stores_bits(site->node) ? 8 : count >= 4 * threads ? 4 : 1;
    const char *constants = tl_arena_format(site->arena, "constexpr int SPLITS = %d, PART_TYPE = %d;\n", splits, type);
    task->lead = task->piece;
    task->scratch_bytes += (size_t)(splits * count) * tl_dtype_size(type);
    return constants ? tl_prepare_walk(site, &(tl_walk_kernel){"ops/product/parts.cu", constants, 0, run, splits}, task)
                     : tl_out_of_memory();
}
