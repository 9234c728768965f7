/* Pooling and its gradients on the CPU. */
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/isa.h"
#include "ops/cpu/links.h"
#include "ops/cpu/program.h"
#include "ops/pool/params.h"

enum { PIECE_ELEMENTS = 2048 };

typedef struct pooling {
    const tl_cpu_epilogue *epilogue; /* NULL if the result can go straight to its place */
    void (*kernel)(const tl_pixels *pixels);
    bool is_max;
    int64_t piece_pixels, piece_size;
    tl_links links;
} pooling;

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const pooling *p = task->state;
    const tl_node *node = task->node;
    const tl_pool_params *params = node->params;
    tl_cpu_program program;
    if (p->epilogue)
        tl_cpu_program_bind(&program, p->epilogue, buffers);
    tl_range share = tl_team_share(team, params->geometry.items * p->links.result_pixels);
    for (int64_t pixel = share.begin; pixel < share.end;) {
        tl_pixels pixels = tl_linked_pixels(&p->links, buffers[0], pixel, tl_min(p->piece_pixels, share.end - pixel));
        int64_t first = pixel * params->channels, source = pixels.source - (const float *)buffers[0];
        pixels.result = p->epilogue ? (float *)scratch + team->rank * p->piece_size
                                    : (float *)buffers[node->input_count + node->op_output_count] + first;
        if (p->is_max)
            pixels.taps =
                p->links.is_gradient ? (uint8_t *)buffers[1] + source : (uint8_t *)buffers[node->input_count] + first;
        p->kernel(&pixels);
        if (p->epilogue)
            tl_cpu_program_run(&program, (tl_tile){first, params->channels, pixels.count, params->channels},
                               pixels.result, params->channels);
        pixel += pixels.count;
    }
}

static bool has_taps(const tl_node *node) {
    return node->op_input_count + node->op_output_count > 1;
}

static int count_variants(const tl_site *site) {
    const tl_pool_params *params = site->node->params;
    return site->real == TALUS_F32 && params->type == TALUS_F32 &&
           (!has_taps(site->node) || params->tap_type == TALUS_U8) && tl_links_fit(&params->geometry, params->channels);
}

static talus_status prepare(const tl_site *site, bool is_gradient, tl_task *task) {
    const tl_node *node = site->node;
    const tl_pool_params *params = node->params;
    const tl_kernels *kernels = TL_FOR_ISA(tl_kernels, site->device->isa);
    pooling *p = tl_arena_alloc(site->arena, 1, sizeof *p);
    if (!p)
        return tl_out_of_memory();
    p->is_max = has_taps(node);

    p->kernel = !p->is_max ? kernels->pool_weighted : is_gradient ? kernels->pool_max_gradient : kernels->pool_max;
    p->links = (tl_links){p->is_max                ? TL_BY_TAP
                          : params->counts_padding ? TL_BY_SHARE_OF_WINDOW
                                                   : TL_BY_SHARE,
                          is_gradient, params->channels};
    p->piece_pixels = INT64_MAX;
    if (!tl_node_only_stores(node) || node->outputs[node->op_output_count].value->dtype != TALUS_F32) {
        p->epilogue = tl_cpu_epilogue_prepare(site);
        if (!p->epilogue)
            return tl_out_of_memory();
        p->piece_pixels = tl_ceil_div(PIECE_ELEMENTS, params->channels);
        p->piece_size = tl_round_up(p->piece_pixels * params->channels, TL_MOST_LANES);
        task->scratch_bytes = (size_t)(site->threads * p->piece_size) * sizeof(float);
    }
    task->run = run;
    task->state = p;
    return tl_links_make(site->arena, &params->geometry, &p->links) ? TALUS_OK : tl_out_of_memory();
}

static talus_status prepare_forward(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    return prepare(site, false, task);
}

static talus_status prepare_gradient(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    return prepare(site, true, task);
}

const tl_candidate tl_pool_cpu = {"linked pixels", TL_CPU, count_variants, prepare_forward};
const tl_candidate tl_pool_gradient_cpu = {"linked pixels", TL_CPU, count_variants, prepare_gradient};
