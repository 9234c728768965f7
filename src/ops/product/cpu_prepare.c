/* The candidate that takes any product in f32: its split among threads, its blocking and its scratch memory. */
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/isa.h"
#include "ops/cpu/queue.h"
#include "ops/cpu/sums.h"
#include "ops/product/cpu_product.h"

enum { MANY_PIXELS = 512 };
static const double much_arithmetic = 3e8;

/* Whether the product is large enough to be worth packing an operand in another pass, and fetching it from memory. */
static bool is_large(const tl_site *site, const tl_product_layout *layout) {
    const tl_product_params *params = site->node->params;
    int64_t pixels = params->form == TL_PRODUCT_WEIGHTS ? layout->depth : layout->rows;
    return !layout->scatters &&
           (site->exhaustive || (pixels >= MANY_PIXELS && site->node->op->arithmetic(site->node) >= much_arithmetic));
}

const tl_narrow_kernels *tl_product_narrows(const tl_site *site) {
    const tl_product_params *p = site->node->params;
    int64_t pixels = p->geometry.items * tl_volume(p->geometry.output);
    bool pays = pixels >= MANY_PIXELS && site->node->op->arithmetic(site->node) >= much_arithmetic / 4;
    return site->tf32 && (pays || site->exhaustive) ? tl_narrow_kernels_of(site->device) : NULL;
}

static bool packs_b(const tl_site *site, const tl_product_layout *layout) {
    const tl_product_params *params = site->node->params;
    return params->form != TL_PRODUCT_WEIGHTS && !layout->scatters && !tl_product_narrows(site) &&
           (is_large(site, layout) || site->node->inputs[1].value->is_fixed);
}

static int64_t column_unit(const tl_site *site, const tl_product_layout *layout) {
    return packs_b(site, layout) ? tl_packed_unit(TL_FOR_ISA(tl_kernels, site->device->isa)) : TL_MOST_LANES;
}

static int list_splits(const tl_site *site, tl_product_layout *layout, tl_split *splits) {
    const tl_product_params *params = site->node->params;
    if (site->real != TALUS_F32 || params->type != TALUS_F32 || !tl_product_lay_out(params, layout) ||
        !tl_sums_suit(site->node, layout->c_pitch))
        return 0;
    layout->column_unit = column_unit(site, layout);
    int count =
        tl_product_splits(params, layout, TL_FOR_ISA(tl_kernels, site->device->isa)->lanes, site->threads, splits);
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (splits[i].depth == 1 || !tl_node_sums(site->node))
            splits[kept++] = splits[i];
    return kept;
}

static int count_variants(const tl_site *site) {
    tl_product_layout layout;
    tl_split splits[TL_MOST_SPLITS];
    return list_splits(site, &layout, splits);
}

static void measure_scratch(const tl_site *site, tl_cpu_product *p, tl_task *task) {
    const tl_product_params *params = p->params;
    const tl_product_layout *layout = &p->layout;
    int64_t frame_size = tl_volume(layout->frame) * params->channels;
    if (layout->pads)
        p->padded_size = tl_round_up(params->geometry.items * params->groups * frame_size, TL_MOST_LANES);
    if (p->split.depth > 1) {
        p->partial_pitch = tl_round_up(layout->columns, TL_MOST_LANES);
        p->partial_size = params->groups * layout->rows * p->partial_pitch;
    }
    p->thread_size = (int64_t)(tl_matmul_scratch_bytes() / sizeof(float));
    if (layout->scatters)
        p->thread_size += tl_scatter_frame_size(&p->scattering, p->frame_bands);
    p->sums_size = tl_sums_size(
        site->node, tl_max(tl_cpu_product_pieces(p, &p->blockings[0]), tl_cpu_product_pieces(p, &p->blockings[1])));
    task->ticket_count = tl_queue_tickets(site->threads);
    if (p->blockings[0].packed_panel)
        p->packed = tl_keep(site->node->inputs[1].value,
                            params->groups * tl_packed_size(layout->depth, layout->columns), task, &p->packed_size);
    task->scratch_bytes = (size_t)(p->packed_size + p->padded_size + p->sums_size + p->split.depth * p->partial_size +
                                   site->threads * p->thread_size) *
                          sizeof(float);
}

static tl_extents largest_part(tl_cpu_product *p) {
    const tl_product_layout *layout = &p->layout;
    const tl_geometry *g = &p->params->geometry;
    if (layout->scatters) {
        p->scattering = (tl_scattering){p->params, layout, p->params->channels / p->split.columns};
        p->frame_bands = tl_min(tl_max(TL_BLOCK_ROWS / tl_volume(g->output), 1), tl_ceil_div(g->items, p->split.rows));
        return tl_scatter_extents(&p->scattering, p->frame_bands);
    }
    int64_t columns =
        tl_min(tl_round_up(tl_ceil_div(layout->columns, p->split.columns), layout->column_unit), layout->columns);
    return (tl_extents){tl_ceil_div(layout->rows, p->split.rows), columns, tl_ceil_div(layout->depth, p->split.depth),
                        columns};
}

static void choose_blocking(const tl_site *site, tl_cpu_product *p) {
    tl_extents largest = largest_part(p);
    bool is_shared = site->threads > 1 && !p->layout.scatters;
    for (int skips_zeros = 0; skips_zeros < 2; skips_zeros++)
        p->blockings[skips_zeros] =
            tl_blocking_for(p->kernels, (int64_t)site->device->l1_bytes, largest, skips_zeros, is_shared);
    const tl_narrow_kernels *narrow = tl_product_narrows(site);
    double advantage = 0.6; /* of a large product's blocking, which skipping zeros does not have */
    if (narrow) {
        p->blockings[0] = tl_blocking_for_narrow(p->kernels, narrow, largest);
        advantage = 0;
    } else if (packs_b(site, &p->layout)) {
        p->blockings[0] = tl_blocking_for_packed_b(p->kernels, site->device, largest, is_shared);
        p->blockings[0].streams_a = tl_volume(p->params->geometry.window) == 1;
    } else if (is_large(site, &p->layout) && tl_matrix_is_transposed(&p->layout.a)) {
        p->blockings[0] = tl_blocking_for_packing_a(p->kernels, site->device, largest);
    } else {
        advantage = 1;
    }
    p->break_even = advantage * tl_break_even(p->kernels, largest);
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    tl_cpu_product *p = tl_arena_alloc(site->arena, 1, sizeof *p);
    if (!p)
        return tl_out_of_memory();
    tl_split splits[TL_MOST_SPLITS];
    if (list_splits(site, &p->layout, splits) <= variant || variant < 0)
        return tl_fail(TALUS_INTERNAL, "this product has no variant %d on the CPU", variant);
    p->params = site->node->params;
    p->split = splits[variant];
    p->epilogue = tl_cpu_epilogue_prepare(site);
    p->kernels = TL_FOR_ISA(tl_kernels, site->device->isa);
    choose_blocking(site, p);
    measure_scratch(site, p, task);
    task->label =
        tl_arena_format(site->arena, "matmul %lldx%lldx%lld in %lldx%lldx%lld parts%s%s", (long long)p->layout.rows,
                        (long long)p->layout.columns, (long long)p->layout.depth, (long long)p->split.rows,
                        (long long)p->split.columns, (long long)p->split.depth, p->blockings[0].narrow ? ", " : "",
                        p->blockings[0].narrow ? p->blockings[0].narrow->name : "");

    task->rounds_to_bf16 = p->blockings[0].narrow;
    task->run = tl_cpu_product_run;
    task->state = p;
    return p->epilogue && task->label ? TALUS_OK : tl_out_of_memory();
}

const tl_candidate tl_product_cpu = {"matmul", TL_CPU, count_variants, prepare, .takes_sums = true};
