#include "ops/cuda/candidates.h"
#include "ops/lstm/params.h"
#include "ops/splice.h"

enum { WARPS = TL_GROUP_SIZE / 32, FIRST_ARCH_WITH_TF32 = 80 };

static int count_variants(const tl_site *site) {
    const tl_lstm_params *p = site->node->params;
    return site->real == TALUS_F32 && p->type != TALUS_F64 && site->device->cuda_arch >= FIRST_ARCH_WITH_TF32;
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_lstm_params *p = site->node->params;
    /* Each way, the tile of the product is square. */
    int items = p->is_backward ? 16 : 32, columns = items, units = TL_GROUP_SIZE / items;
    int64_t groups = tl_ceil_div(p->items, items) * (p->units / units);
    const char *constants =
        tl_arena_format(site->arena, "constexpr int ITEMS = %d;\n#define TL_BACKWARD %d\n", items, (int)p->is_backward);
    if (!constants)
        return tl_out_of_memory();
    task->ticket_count = (int)groups;
    int shared_bytes = WARPS * items * (columns + 8) * (int)sizeof(float);
    return tl_specialise(
        site, &(tl_specialisation){"ops/lstm/lstm.cu", groups, shared_bytes, constants, true, .repeats = p->steps},
        task);
}

const tl_candidate tl_lstm_cuda = {"a launch a step", TL_CUDA, count_variants, prepare};
