/* The candidate: which convolutions it takes, and with how many points. */
#include "ops/product/winograd/problem.h"

#include "core/numbers.h"
#include "ops/cpu/blocking.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/denormals.h"
#include "ops/cpu/isa.h"
#include "ops/cpu/queue.h"
#include "ops/cpu/sums.h"
#include "ops/product/cpu_product.h"

#include <math.h>

enum { FEWEST_CHANNELS = 16, MOST_VARIANTS = 2 };
/* Smaller products gain microseconds, and keep the plain kernel's finer rounding. */
static const double least_arithmetic = 5e7;

static bool has_whole_vectors(int64_t channels, const tl_kernels *kernels) {
    return channels >= FEWEST_CHANNELS && channels % tl_max(kernels->lanes, FEWEST_CHANNELS / 2) == 0;
}

static bool describe(const tl_site *site, int points, tl_winograd *w) {
    const tl_product_params *p = site->node->params;
    const tl_geometry *g = &p->geometry;
    const tl_kernels *kernels = TL_FOR_ISA(tl_kernels, site->device->isa);
    if (site->real != TALUS_F32 || p->type != TALUS_F32 || g->window[1] != g->window[2] || g->window[2] < 2 ||
        g->window[2] >= points || !has_whole_vectors(p->channels, kernels) || !has_whole_vectors(p->filters, kernels))
        return false;
    bool is_turned = p->form == TL_PRODUCT_DATA;
    *w = (tl_winograd){p,
                       kernels,
                       &kernels->transforms[points == TL_MOST_POINTS],
                       NULL,
                       points,
                       (int)g->window[2],
                       points + 1 - (int)g->window[2],
                       .channels = is_turned ? p->filters : p->channels,
                       .filters = is_turned ? p->channels : p->filters,
                       .l1_bytes = (int64_t)site->device->l1_bytes,
                       .l2_bytes = (int64_t)site->device->l2_bytes};
    for (int axis = 0; axis < 3; axis++) {
        if (g->stride[axis] != 1 || g->dilation[axis] != 1)
            return false;
        w->source[axis] = is_turned ? g->output[axis] : g->input[axis];
        w->result[axis] = is_turned ? g->input[axis] : g->output[axis];
        w->pad[axis] = is_turned ? g->window[axis] - 1 - g->pad[axis] : g->pad[axis];
    }
    w->depth = g->window[0] * w->channels;
    w->down = tl_ceil_div(w->result[1], w->side);
    w->across = tl_ceil_div(w->result[2], w->side);
    w->tiles = g->items * w->result[0] * w->down * w->across;
    if (p->form == TL_PRODUCT_WEIGHTS)
        tl_winograd_cut_weights(w, site);
    else
        tl_winograd_cut_forward(w, site);
    return p->form == TL_PRODUCT_WEIGHTS ? !tl_node_sums(site->node) : tl_sums_suit(site->node, p->groups * w->filters);
}

/* Of the plain kernel, in the units of `cycles`. */
static double plain_cost(const tl_site *site, const tl_winograd *w) {
    double weights = (double)(w->params->groups * w->filters * w->depth * w->window * w->window);
    return (site->node->op->arithmetic(site->node) / 2 * 0.6 / w->kernels->lanes + 0.3 * weights) / site->threads;
}

static int list_variants(const tl_site *site, tl_winograd variants[MOST_VARIANTS]) {
    int count = 0;
    if (site->node->op->arithmetic(site->node) < least_arithmetic && !site->exhaustive)
        return 0;
    const tl_narrow_kernels *narrow = tl_product_narrows(site);
    if (narrow && narrow->begin) /* tile registers multiply faster than this transforms */
        return 0;
    for (int points = 4; points <= TL_MOST_POINTS; points += 2)
        if (describe(site, points, &variants[count]) &&
            (site->exhaustive || variants[count].cycles < 0.9 * plain_cost(site, &variants[count])))
            count++;
    if (count == MOST_VARIANTS && variants[1].cycles < variants[0].cycles) {
        tl_winograd second = variants[0];
        variants[0] = variants[1];
        variants[1] = second;
    }
    return count;
}

static int count_variants(const tl_site *site) {
    tl_winograd variants[MOST_VARIANTS];
    return list_variants(site, variants);
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const tl_winograd *w = task->state;
    if (w->sparse.run && tl_has_enough_zeros(buffers[0], task->node->inputs[0].value->count, w->break_even)) {
        w->sparse.run(&w->sparse, team, buffers, scratch);
        return;
    }
    uint64_t float_mode = tl_flush_denormals();
    tl_cpu_program program;
    tl_cpu_program_bind(&program, w->epilogue, buffers);
    (w->params->form == TL_PRODUCT_WEIGHTS ? tl_winograd_weights : tl_winograd_forward)(task, team, &program, scratch);
    tl_set_float_mode(float_mode);
}

/* The gradient of max pooling can leave so little of y that skipping its zeros saves more. Both use the same tickets.
 */
static talus_status prepare_sparse(const tl_site *site, tl_winograd *w) {
    if (w->params->form == TL_PRODUCT_FORWARD || site->node->inputs[1].value->is_fixed ||
        !tl_product_cpu.count_variants(site))
        return TALUS_OK;
    w->break_even = fmin(w->cycles / plain_cost(site, w), 1) * 0.6 - 0.15; /* as tl_break_even has it, roughly */
    w->sparse.node = site->node;
    return tl_product_cpu.prepare(site, 0, &w->sparse);
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    tl_winograd variants[MOST_VARIANTS];
    if (variant < 0 || variant >= list_variants(site, variants))
        return tl_fail(TALUS_INTERNAL, "this product has no Winograd variant %d", variant);
    tl_winograd *w = tl_arena_copy(site->arena, &variants[variant], sizeof *w);
    if (!w)
        return tl_out_of_memory();
    TL_TRY(prepare_sparse(site, w));
    w->epilogue = tl_cpu_epilogue_prepare(site);
    w->zeros = tl_arena_alloc(site->arena, (size_t)tl_max(w->channels, w->filters), sizeof(float));
    task->ticket_count = tl_queue_tickets(site->threads);
    if (w->params->form == TL_PRODUCT_WEIGHTS)
        tl_winograd_measure_weights(w);
    else
        tl_winograd_measure_forward(w, site, task);
    task->scratch_bytes = (size_t)tl_max((w->shared_size + site->threads * w->thread_size) * (int64_t)sizeof(float),
                                         (int64_t)w->sparse.scratch_bytes);
    task->label = tl_arena_format(site->arena, "winograd F(%d,%d), %lld tiles x %lld filters at a time", w->side,
                                  w->window, (long long)w->block_tiles, (long long)tl_min(w->filter_width, w->filters));
    task->run = run;
    task->state = w;
    return w->epilogue && w->zeros && task->label ? TALUS_OK : tl_out_of_memory();
}

const tl_candidate tl_product_winograd = {"winograd", TL_CPU, count_variants, prepare, .takes_sums = true};
