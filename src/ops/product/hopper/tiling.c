#include "ops/product/hopper/tiling.h"

#include "core/dtype.h"
#include "core/numbers.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_STAGES = 8, TRAYS_BYTES = 16 << 10, BARRIER_BYTES = 2 * MOST_STAGES * 8, RESERVED_BYTES = 1 << 10 };

/* What a shape is for: forward and data products, or weight gradients, each slid or not. */
enum { ROWS = 1, SLID_ROWS = 2, WEIGHTS = 4, SLID_WEIGHTS = 8, UNSLID = ROWS | WEIGHTS };

/* Two groups to a multiprocessor hide each other's epilogues, and so do two teams, which also share their stages. One
 * has room for larger tiles, which load less. A slid weight gradient's width is its window's. */
static const struct {
    int warpgroups_m, warpgroups_n, blocks_m, width, resident, teams, uses;
} shapes[] = {{2, 1, 1, 256, 1, 1, UNSLID},
              {2, 1, 2, 128, 1, 1, UNSLID},
              {2, 1, 1, 192, 1, 1, UNSLID},
              {2, 1, 1, 128, 1, 1, UNSLID},
              {2, 1, 2, 64, 1, 1, UNSLID},
              {1, 1, 2, 128, 2, 1, UNSLID},
              {1, 1, 2, 64, 2, 1, UNSLID},
              {1, 1, 1, 192, 2, 1, UNSLID},
              {1, 1, 1, 128, 2, 1, UNSLID},
              {2, 1, 1, 64, 2, 1, UNSLID},
              {1, 2, 1, 128, 1, 1, UNSLID},
              {3, 1, 1, 128, 1, 1, UNSLID},
              {1, 1, 2, 128, 1, 2, ROWS | SLID_ROWS},
              {1, 1, 4, 64, 1, 2, SLID_ROWS},
              {1, 1, 3, 64, 1, 2, SLID_ROWS},
              {1, 3, 1, 0, 1, 1, SLID_WEIGHTS},
              {2, 1, 1, 0, 1, 1, SLID_WEIGHTS}};

static bool is_of_weights(const tl_hopper_tiling *t) {
    return t->problem.params->form == TL_PRODUCT_WEIGHTS;
}

/* The taps that a step multiplies one after another. */
static int taps_in_step(const tl_hopper_tiling *t) {
    return is_of_weights(t) ? 1 : t->problem.slide;
}

/* As tiles.cuh has it. */
static int stage_bytes(const tl_hopper_tiling *t) {
    const int slid_rows = 72;
    return 128 *
           (t->m + (is_of_weights(t) && t->problem.slide > 1 ? t->warpgroups_n * slid_rows : t->n * taps_in_step(t)));
}

/* The bytes that the epilogue moves for one element. */
static double epilogue_bytes(const tl_node *node) {
    double bytes = 0;
    for (int i = node->op_input_count; i < node->input_count; i++)
        bytes += (double)tl_value_bytes(node->inputs[i].value);
    for (int i = 0; i < node->output_count; i++)
        bytes += (double)tl_value_bytes(node->outputs[i].value);
    return bytes / (double)node->count;
}

/* Whether the sums and what the epilogue holds would pass a thread's registers by much. */
static bool spills(const tl_node *node, const tl_hopper_tiling *t) {
    const int addresses = 36;
    int registers = t->blocks_m * t->width / 2 + addresses;
    for (int i = node->op_input_count; i < node->input_count; i++) {
        const tl_value *value = node->inputs[i].value;
        registers += value->count < node->count ? 8 : (int)(32 * tl_value_bytes(value) / 4 / (size_t)value->count) + 1;
    }
    for (int i = node->op_output_count; i < node->output_count; i++)
        registers += node->outputs[i].is_summed ? 8 + t->width / 32 : 0;
    return t->splits == 1 && registers > t->registers;
}

/* In cycles. A multiprocessor does 2048 multiply-adds in one, and gets 52 bytes from the cache or 12.5 from memory. */
static double estimate(const tl_site *site, const tl_hopper_tiling *t, int64_t units) {
    const tl_node *node = site->node;
    const tl_hopper_problem *problem = &t->problem;
    double processors = site->device->processors, area = (double)t->m * t->n, memory_rate = 12.5 * processors;
    double products = area / 32 * taps_in_step(t) * (t->width == 64 && !tl_hopper_is_turned(t) ? 1.25 : 1);
    double loop = (double)tl_ceil_div(problem->steps, t->splits) * fmax(products, stage_bytes(t) / 52.0),
           bytes = t->splits > 1 ? 4 : epilogue_bytes(node);
    double ending = (double)problem->phases * (area * bytes / 16 + 400) * (t->warpgroups_m == 3 ? 0.85 : 1);
    bool overlaps = t->teams > 1 ? units > t->groups : t->resident > 1 && t->groups > site->device->processors;
    /* A group that is alone on its multiprocessor, with the few stages that leave room for another, waits for them. */
    double unit = overlaps ? fmax(loop, ending) + (t->teams > 1 ? 0.3 : 0.4) * fmin(loop, ending)
                           : (loop + ending) * (t->resident * t->teams > 1 ? 1.2 : 1);
    double busy = (double)tl_ceil_div(units, t->groups) * ceil((double)t->groups / processors) * unit;
    double operands = (double)(tl_value_bytes(node->inputs[0].value) + tl_value_bytes(node->inputs[1].value));
    double memory = (operands + bytes * (double)node->count) / memory_rate;
    double meeting =
        t->splits == 1 ? 0 : 4000 + (double)node->count * (t->splits * 4 + epilogue_bytes(node)) / memory_rate;
    return (fmax(busy, memory) + 0.2 * fmin(busy, memory)) * (spills(node, t) ? 1.3 : 1) + meeting;
}

/* A thread starts with an even share of the registers, in eights, and the loading ones give up most of theirs. */
static void share_registers(tl_hopper_tiling *t) {
    const int file = 64 << 10, most = 232, fewest = 32;
    int consumers = tl_hopper_consumers(t);
    int shared = file / (t->resident * (consumers + 1) * TL_WARPGROUP) / 8 * 8 * (consumers + 1);
    t->registers = (int)tl_min((shared - fewest) / consumers / 8 * 8, most);
    t->loader_registers = shared - consumers * t->registers;
}

/* False if this shape does not suit. */
static bool complete(const tl_site *site, tl_hopper_tiling *t) {
    const tl_hopper_problem *problem = &t->problem;
    t->m = t->warpgroups_m * t->blocks_m * 64;
    t->n = t->warpgroups_n * t->width;
    share_registers(t);
    int fixed = tl_hopper_consumers(t) * TRAYS_BYTES + BARRIER_BYTES;
    int room = (site->device->shared_bytes + RESERVED_BYTES) / t->resident - RESERVED_BYTES;
    t->stages = (int)tl_min((room - fixed) / stage_bytes(t), MOST_STAGES);
    t->shared_bytes = fixed + t->stages * stage_bytes(t);
    int64_t strips = problem->params->groups * tl_ceil_div(problem->n, t->n);
    int64_t tiles = strips * tl_ceil_div(problem->m, t->m - taps_in_step(t) + 1),
            places = (int64_t)site->device->processors * t->resident;
    const tl_value *sums = tl_node_sums(site->node);
    t->cycles = INFINITY;
    int64_t most_splits = problem->phases > 1 ? 1 : tl_max(1, tl_min(problem->steps / 4, 3 * places / tiles));
    for (tl_hopper_tiling next = *t; ++next.splits <= most_splits;) {
        next.groups = tl_min(tiles * next.splits, places);
        if (sums && next.splits == 1)
            next.groups = strips * tl_max(1, tl_min(next.groups / strips, sums->shape.dims[0]));
        next.cycles = estimate(site, &next, tiles * next.splits);
        if (next.cycles < t->cycles)
            *t = next;
    }
    return t->stages >= 2 && t->blocks_m * t->width / 2 < t->registers - 32 && t->width <= 256 &&
           (t->m == 64 || t->m < 2 * problem->m || t->n == 64) && (t->n == 64 || t->n < 2 * problem->n);
}

static int faster_first(const void *left, const void *right) {
    const tl_hopper_tiling *a = left, *b = right;
    return (a->cycles > b->cycles) - (a->cycles < b->cycles);
}

/* Adds the shapes of one use that suit, and gives how many. */
static int add_shapes(const tl_site *site, const tl_hopper_problem *problem, int use, tl_hopper_tiling *tilings) {
    int count = 0;
    for (int i = 0; i < TL_LENGTH(shapes); i++) {
        tilings[count] = (tl_hopper_tiling){*problem,
                                            shapes[i].warpgroups_m,
                                            shapes[i].warpgroups_n,
                                            shapes[i].blocks_m,
                                            use == SLID_WEIGHTS ? 64 * problem->slide : shapes[i].width,
                                            shapes[i].teams,
                                            .resident = shapes[i].resident};
        count += (shapes[i].uses & use) && complete(site, &tilings[count]);
    }
    return count;
}

int tl_rank_hopper_tilings(const tl_site *site, const tl_hopper_problem *problem, tl_hopper_tiling *best) {
    tl_hopper_tiling all[2 * TL_LENGTH(shapes)];
    tl_hopper_problem slid = *problem;
    bool of_weights = problem->params->form == TL_PRODUCT_WEIGHTS;
    int count = add_shapes(site, problem, of_weights ? WEIGHTS : ROWS, all), kept = 0;
    if (tl_hopper_slide(&slid))
        count += add_shapes(site, &slid, of_weights ? SLID_WEIGHTS : SLID_ROWS, all + count);
    qsort(all, (size_t)count, sizeof *all, faster_first);
    for (; kept < tl_min(count, TL_HOPPER_TILINGS) && (site->exhaustive || all[kept].cycles < 1.25 * all[0].cycles);
         kept++)
        best[kept] = all[kept];
    return kept;
}
