#include "ops/cuda/candidates.h"

#include "ops/product/hopper/tiling.h"
#include "ops/product/parts.h"
#include "ops/splice.h"

#include <inttypes.h>

/* In operations. Below it the other kernel wins, by sharing launches and by starting sooner. */
static const double worth_a_launch = 5e8;

static int rank(const tl_site *site, tl_hopper_tiling *tilings) {
    tl_hopper_problem problem;
    const tl_node *node = site->node;
    if ((node->op->arithmetic(node) < worth_a_launch && !site->exhaustive) || !tl_hopper_describe(site, &problem))
        return 0;
    return tl_rank_hopper_tilings(site, &problem, tilings);
}

static int count_variants(const tl_site *site) {
    tl_hopper_tiling tilings[TL_HOPPER_TILINGS];
    return rank(site, tilings);
}

static talus_status fill_maps(const tl_task *task, tl_device *device, const tl_buffer *operands, void *words) {
    for (size_t i = 0; i < 2; i++) {
        tl_tensor_box box = ((const tl_tensor_box *)task->state)[i];
        box.address = operands[i].handle;
        TL_TRY(device->backend->map_tensor(device, &box, (char *)words + i * TL_TENSOR_MAP_BYTES));
    }
    return TALUS_OK;
}

static const char *constants_of(const tl_site *site, const tl_hopper_tiling *t) {
    const tl_hopper_problem *problem = &t->problem;
    const tl_value *sums = tl_node_sums(site->node);
    const int *walked = problem->walked, *lower = problem->lower;
    bool is_turned = tl_hopper_is_turned(t);
    int transposed[] = {problem->params->form == TL_PRODUCT_WEIGHTS, problem->params->form != TL_PRODUCT_FORWARD};
    return tl_arena_format(
        site->arena,
        "constexpr talus_index M = %" PRId64 ", N = %" PRId64 ", POSITIONS = %" PRId64 ", COUNT = %" PRId64
        ", GROUPS = %" PRId64 ", PARTS = %" PRId64 ", PHASES = %" PRId64 ", LINE = %d;\n"
        "constexpr int WARPGROUPS_M = %d, WARPGROUPS_N = %d, BLOCKS_M = %d, WIDTH = %d, TEAMS = %d, TURNED = %d,\n"
        "    SLIDE = %d, STAGES = %d, SPLITS = %d, MAP_RANK = %d,\n"
        "    CONSUMER_REGISTERS = %d, LOADER_REGISTERS = %d, BACKWARDS = %d;\n"
        "#define TL_WIDTH %d\n#define TL_TYPE \"%s\"\n#define TL_TRANSPOSED \"%d, %d\"\n"
        "#define TL_WALKED {%d, %d, %d}\n#define TL_LOWER {%d, %d, %d}\n",
        problem->m, problem->n, problem->positions, site->node->count, t->groups, sums ? sums->shape.dims[0] : 0,
        problem->phases, problem->line, t->warpgroups_m, t->warpgroups_n, t->blocks_m, t->width, t->teams, is_turned,
        problem->slide, t->stages, t->splits, problem->map_rank, t->registers, t->loader_registers, site->backwards,
        is_turned ? t->blocks_m * 64 : t->width, tl_dtype_name((talus_dtype)problem->params->type),
        transposed[is_turned], transposed[!is_turned], walked[0], walked[1], walked[2], lower[0], lower[1], lower[2]);
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    tl_hopper_tiling tilings[TL_HOPPER_TILINGS];
    int count = rank(site, tilings);
    if (count == 0 || variant >= count)
        return tl_fail(TALUS_INTERNAL, "a product has no tiling %d", variant);
    const tl_hopper_tiling *t = &tilings[variant];
    int consumers = tl_hopper_consumers(t);
    tl_tensor_box *boxes = tl_arena_alloc(site->arena, 2, sizeof *boxes);
    const char *constants = constants_of(site, t);
    task->label = tl_arena_format(site->arena, "wgmma %dx%d%s, %d warpgroups%s, %d resident, %d splits", t->m, t->n,
                                  t->problem.slide > 1 ? " slid" : "", consumers, t->teams > 1 ? " in turn" : "",
                                  t->resident, t->splits);
    if (!boxes || !constants || !task->label)
        return tl_out_of_memory();
    tl_hopper_boxes(&t->problem, t->m, t->n, boxes);
    task->state = boxes;
    task->fill_tickets = fill_maps;
    task->ticket_count = 2 * TL_TENSOR_MAP_BYTES / (int)sizeof(uint32_t);
    TL_TRY(tl_specialise(site,
                         &(tl_specialisation){"ops/product/hopper/product.cu", t->groups, t->shared_bytes, constants,
                                              true, (consumers + 1) * TL_WARPGROUP, .resident = t->resident},
                         task));
    return t->splits > 1 ? tl_follow_with_parts(site, t->splits, TALUS_F32, task) : TALUS_OK;
}

const tl_candidate tl_product_hopper = {"wgmma",           TL_CUDA, count_variants, prepare, .takes_sums = true,
                                        .takes_bits = true};
