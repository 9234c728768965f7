#include "ops/product/cuda_tiling.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/cuda/candidates.h"
#include "ops/product/matrices.kernel.h"

#include <math.h>

enum { WARPS = TL_GROUP_SIZE / 32, MOST_STAGES = 8, MOST_SPLITS = 128 };

/* Two groups then fit a multiprocessor, so that one's waits hide behind the other, or behind the next launch's set-up.
 */
enum { SHARED_BUDGET = 100 * 1024 };

typedef struct problem {
    tl_matrices size;
    const tl_device *device;
    int element_bytes, real_bytes;
    bool a_settled, b_settled;
    double a_instructions, b_instructions; /* to locate and load one run */
    double epilogue_bytes;                 /* for one element */
} problem;

tl_matrices tl_product_matrices(const tl_site *site) {
    const tl_product_params *p = site->node->params;
    bool forward = p->form == TL_PRODUCT_FORWARD;
    return (tl_matrices){
        .m = tl_product_m(*p),
        .n = tl_product_n(*p),
        .k = tl_product_k(*p),
        .groups = p->groups,
        .run_a = tl_widest_run(forward ? p->channels : p->filters, (talus_dtype)p->type),
        .run_b = tl_widest_run(forward ? tl_product_k(*p) : p->channels, (talus_dtype)p->type),
        .tensor_cores = (site->tf32 || tl_dtype_size((talus_dtype)p->type) == 2) && p->type != TALUS_F64 &&
                        site->real == TALUS_F32 && site->device->cuda_arch >= 80,
    };
}

static problem describe(const tl_site *site) {
    const tl_node *node = site->node;
    const tl_product_params *p = node->params;
    bool slides = tl_tap_count(p->geometry) > 1;
    problem work = {.size = tl_product_matrices(site),
                    .device = site->device,
                    .element_bytes = (int)tl_dtype_size((talus_dtype)p->type),
                    .real_bytes = (int)tl_dtype_size(site->real),
                    .a_settled = site->settled & 1,
                    .b_settled = site->settled & 2,
                    .a_instructions = slides && p->form != TL_PRODUCT_WEIGHTS ? 20 : 8,
                    .b_instructions = slides && p->form != TL_PRODUCT_FORWARD ? 14 : 8};
    for (int i = node->op_input_count; i < node->input_count; i++)
        work.epilogue_bytes += (double)tl_value_bytes(node->inputs[i].value) / (double)node->count;
    for (int i = 0; i < node->output_count; i++)
        work.epilogue_bytes += (double)tl_dtype_size(node->outputs[i].value->dtype);
    return work;
}

static int64_t slab_count(const problem *work, const tl_tiling *tiling) {
    return tl_ceil_div(tl_ceil_div(work->size.k, tiling->k), tiling->splits);
}

/* Sets the splits, stages and shared memory. False if the kernel cannot take these sizes. */
static bool complete(const problem *work, int most_splits, tl_tiling *tiling) {
    tiling->splits = most_splits;
    const tl_matrices *size = &work->size;
    int warps_k = WARPS / (tiling->warps_m * tiling->warps_n);
    int warp_m = tiling->m / tiling->warps_m, warp_n = tiling->n / tiling->warps_n;
    int64_t slabs = slab_count(work, tiling);
    int loads = (tiling->m / size->run_a + tiling->n / size->run_b) * tiling->k / TL_GROUP_SIZE;
    if (warp_m < 16 || warp_n < 16 || warp_m * warp_n * work->real_bytes > 64 * 32 * 4 || tiling->k < 16 * warps_k ||
        loads > 40)
        return false;
    tiling->splits = (int)tl_ceil_div(tl_ceil_div(size->k, tiling->k), slabs);
    int budget = (int)tl_min(SHARED_BUDGET, work->device->shared_bytes - 16 * 1024);
    int stage_bytes = (tiling->m + tiling->n) * tiling->k * work->element_bytes;
    int buffers = (int)tl_min(tl_min(slabs, work->device->cuda_arch >= 80 ? MOST_STAGES : 2), budget / stage_bytes);
    tiling->stages = buffers == slabs ? buffers + 1 : buffers;
    tiling->shared_bytes =
        (int)tl_max((int64_t)buffers * stage_bytes, (int64_t)warps_k * tiling->m * (tiling->n + 8) * work->real_bytes);
    tiling->tiles = size->groups * tl_ceil_div(size->m, tiling->m) * tl_ceil_div(size->n, tiling->n);
    return tiling->stages >= 2 && tiling->shared_bytes <= budget;
}

/* Cycles of one multiprocessor: the work of all its groups, plus the waits of each round of groups that it holds. */
static double estimate(const problem *work, const tl_tiling *tiling) {
    const tl_matrices *size = &work->size;
    double m = tiling->m, n = tiling->n, k = tiling->k, slabs = (double)slab_count(work, tiling);
    double warps_k = (double)WARPS / (tiling->warps_m * tiling->warps_n);
    double issue = k * (m / size->run_a * work->a_instructions + n / size->run_b * work->b_instructions) / 128;
    double traffic = k * (m * (work->a_settled ? 0.5 : 1) + n * (work->b_settled ? 0.5 : 1)) * work->element_bytes / 32;
    double reads = k * (m * tiling->warps_n + n * tiling->warps_m) * work->element_bytes / 128;
    double arithmetic = m * n * k / (size->tensor_cores ? 4096.0 / work->element_bytes : 110);
    double slab = fmax(issue + reads + arithmetic, traffic);
    double ending = m * n * (warps_k * work->real_bytes / 64 + work->epilogue_bytes / 32 / tiling->splits);
    double groups = (double)tl_ceil_div(tiling->tiles * tiling->splits, work->device->processors);
    double resident =
        fmax(1, fmin(m * n > 32 * 64 ? 2 : 4, floor((double)work->device->shared_bytes / tiling->shared_bytes)));
    bool blocking = work->device->cuda_arch < 80 || tl_min(size->run_a, size->run_b) * work->element_bytes < 4;
    double waits = 1200 + slabs * (220 + (blocking ? 900 : fmax(0, 900.0 / (tiling->stages - 1) - slab)));
    double meeting = tiling->splits == 1 ? 0
                                         : 2000 + 30 * tiling->splits +
                                               m * n * (tiling->splits * work->real_bytes + work->epilogue_bytes) / 32;
    return groups * (slabs * slab + ending) + ceil(groups / resident) * waits + meeting;
}

static bool same_division(const tl_tiling *a, const tl_tiling *b) {
    return a->m == b->m && a->n == b->n && a->splits < 2 * b->splits && b->splits < 2 * a->splits;
}

/* Keeps the list sorted, with about one entry for each way to divide the work among groups. */
static int insert(tl_tiling *best, int count, const tl_tiling *tiling) {
    int gap = 0;
    while (gap < count && !same_division(&best[gap], tiling))
        gap++;
    if (gap == TL_MOST_TILINGS)
        gap--;
    if (gap < count && best[gap].cycles <= tiling->cycles)
        return count;
    count += gap == count;
    for (; gap > 0 && best[gap - 1].cycles > tiling->cycles; gap--)
        best[gap] = best[gap - 1];
    best[gap] = *tiling;
    return count;
}

static int rank_within_tile(const problem *work, tl_tiling tiling, tl_tiling *best, int count) {
    for (int splits = 1; splits <= MOST_SPLITS && (splits == 1 || splits * 32L <= work->size.k);
         splits += (splits + 2) / 3)
        for (tiling.k = 16; tiling.k <= 256; tiling.k *= 2)
            for (tiling.warps_m = 1; tiling.warps_m <= WARPS; tiling.warps_m *= 2)
                for (tiling.warps_n = 1; tiling.warps_m * tiling.warps_n <= WARPS; tiling.warps_n *= 2)
                    if (complete(work, splits, &tiling)) {
                        tiling.cycles = estimate(work, &tiling);
                        count = insert(best, count, &tiling);
                    }
    return count;
}

int tl_rank_tilings(const tl_site *site, tl_tiling *best) {
    problem work = describe(site);
    int count = 0;
    for (int m = 16; m <= 128 && (m == 16 || m < 2 * work.size.m); m *= 2)
        for (int n = 16; n <= 128 && (n == 16 || n < 2 * work.size.n); n *= 2)
            count = rank_within_tile(&work, (tl_tiling){.m = m, .n = n}, best, count);
    return count;
}
