#include "ops/cuda/runs.h"

#include "ops/cuda/candidates.h"
#include "ops/splice.h"

#include <inttypes.h>

int tl_runs_apply(const tl_site *site) {
    (void)site;
    return 1;
}

talus_status tl_specialise_runs(const tl_site *site, const char *path, int64_t adjacent, tl_task *task) {
    const tl_node *node = site->node;
    int run = (int)tl_min(tl_widest_run(adjacent, node->inputs[0].value->dtype), 8), turns = 1;
    int64_t groups = tl_ceil_div(node->count / run, TL_GROUP_SIZE);
    /* More for each thread, once there are groups enough to fill the card. */
    while (turns < 4 && run * turns < 16 && groups > 2 * (int64_t)turns * site->device->processors)
        turns *= 2;
    const char *constants = tl_arena_format(
        site->arena, "constexpr talus_index COUNT = %" PRId64 ";\nconstexpr int V = %d, TURNS = %d;\n", node->count, run, turns);
    if (!constants)
        return tl_out_of_memory();
    return tl_specialise(site, &(tl_specialisation){.path = path, .groups = tl_ceil_div(groups, turns), .constants = constants}, task);
}
