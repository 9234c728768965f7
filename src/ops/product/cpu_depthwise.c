/* Convolutions with one channel and one filter in each group. They have no sum over channels, so they are done as
 * pooling is, with vectors along the groups, and with the weights laid out as [taps, groups]. */
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/denormals.h"
#include "ops/cpu/isa.h"
#include "ops/cpu/links.h"
#include "ops/cpu/packed.h"
#include "ops/cpu/queue.h"
#include "ops/cpu/sums.h"
#include "ops/product/params.h"

#include <string.h>

enum { FEWEST_GROUPS = 4, TILE_ELEMENTS = 1024, PIECE_ELEMENTS = 1 << 15, FEWEST_PIXELS = 64 };

typedef struct depthwise {
    const tl_cpu_epilogue *epilogue;
    const tl_kernels *kernels;
    tl_links links;
    int64_t taps, pitch; /* of the weights */
    int64_t pixels, tile_pixels, piece_pixels, pieces;
    tl_keeping weights;
    int64_t shared_size, thread_size; /* floats of scratch memory */
} depthwise;

static void convolve(const tl_task *task, const tl_team *team, tl_cpu_program *program, float *scratch) {
    const depthwise *d = task->state;
    void *tickets = program->buffers[task->node->input_count + task->node->output_count];
    int64_t channels = d->links.channels;
    float *weights;
    if (tl_kept_find(&d->weights, tickets, scratch + tl_sums_size(task->node, d->pieces), &weights)) {
        if (team->rank == 0)
            d->kernels->pack_transposed(weights, d->pitch, program->buffers[1], d->taps, d->taps, channels);
        tl_kept_filled(&d->weights, team, tickets);
    }
    tl_queue queue = {team, tickets, d->pieces, 0};
    for (int64_t piece; (piece = tl_queue_take(&queue)) >= 0;) {
        tl_sums_begin(program, scratch, piece);
        for (int64_t pixel = piece * d->piece_pixels, end = tl_min(pixel + d->piece_pixels, d->pixels); pixel < end;) {
            tl_pixels tile =
                tl_linked_pixels(&d->links, program->buffers[0], pixel, tl_min(d->tile_pixels, end - pixel));
            tile.result = scratch + d->shared_size + team->rank * d->thread_size;
            d->kernels->weigh_taps(&tile, weights, d->pitch);
            tl_cpu_program_run(program, (tl_tile){pixel * channels, channels, tile.count, channels}, tile.result,
                               channels);
            pixel += tile.count;
        }
    }
    tl_sums_finish(program, team, scratch, d->pieces);
}

/* Each piece has sums of its own, which are added up at the end. */
static void correlate(const tl_task *task, const tl_team *team, tl_cpu_program *program, float *scratch) {
    const depthwise *d = task->state;
    int64_t channels = d->links.channels, size = d->taps * d->pitch;
    tl_queue queue = {team, program->buffers[task->node->input_count + task->node->output_count], d->pieces, 0};
    for (int64_t piece; (piece = tl_queue_take(&queue)) >= 0;) {
        memset(scratch + piece * size, 0, (size_t)size * sizeof *scratch);
        for (int64_t pixel = piece * d->piece_pixels, end = tl_min(pixel + d->piece_pixels, d->pixels); pixel < end;) {
            tl_pixels tile = tl_linked_pixels(&d->links, program->buffers[1], pixel, end - pixel);
            tile.result = (float *)program->buffers[0] + pixel * channels;
            d->kernels->correlate_taps(&tile, scratch + piece * size, d->pitch);
            pixel += tile.count;
        }
    }
    tl_team_barrier(team);
    float *own = scratch + d->shared_size + team->rank * d->thread_size, *turned = own + d->taps * TL_MOST_LANES;
    int64_t turned_pitch = tl_round_up(d->taps, TL_MOST_LANES);
    tl_range share = tl_team_share(team, d->pitch / TL_MOST_LANES);
    for (int64_t group = share.begin * TL_MOST_LANES; group < share.end * TL_MOST_LANES; group += TL_MOST_LANES) {
        int64_t count = tl_min(TL_MOST_LANES, channels - group);
        for (int64_t tap = 0; tap < d->taps; tap++)
            d->kernels->sum_rows(own + tap * TL_MOST_LANES, scratch + tap * d->pitch + group, size, d->pieces, count);
        d->kernels->pack_transposed(turned, turned_pitch, own, TL_MOST_LANES, count, d->taps);
        tl_cpu_program_run(program, (tl_tile){group * d->taps, d->taps, count, d->taps}, turned, turned_pitch);
    }
}

static bool is_of_weights(const tl_node *node) {
    return ((const tl_product_params *)node->params)->form == TL_PRODUCT_WEIGHTS;
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    uint64_t float_mode = tl_flush_denormals();
    tl_cpu_program program;
    tl_cpu_program_bind(&program, ((const depthwise *)task->state)->epilogue, buffers);
    (is_of_weights(task->node) ? correlate : convolve)(task, team, &program, scratch);
    tl_set_float_mode(float_mode);
}

static int count_variants(const tl_site *site) {
    const tl_product_params *p = site->node->params;
    return site->real == TALUS_F32 && p->type == TALUS_F32 && p->channels == 1 && p->filters == 1 &&
           p->groups >= FEWEST_GROUPS && tl_links_fit(&p->geometry, p->groups) &&
           (is_of_weights(site->node) ? !tl_node_sums(site->node) : tl_sums_suit(site->node, p->groups));
}

static void measure(const tl_site *site, depthwise *d, tl_task *task) {
    int64_t groups = d->links.channels;
    d->tile_pixels = tl_ceil_div(TILE_ELEMENTS, groups);
    d->piece_pixels = tl_min(tl_max(PIECE_ELEMENTS / groups, FEWEST_PIXELS), tl_ceil_div(d->pixels, site->threads));
    d->pieces = tl_ceil_div(d->pixels, d->piece_pixels);
    task->ticket_count = tl_queue_tickets(site->threads);
    if (is_of_weights(site->node)) {
        d->shared_size = d->pieces * d->taps * d->pitch;
        d->thread_size = 2 * tl_round_up(d->taps, TL_MOST_LANES) * TL_MOST_LANES;
    } else {
        d->shared_size = tl_sums_size(site->node, d->pieces);
        d->weights = tl_keep(site->node->inputs[1].value, d->taps * d->pitch, task, &d->shared_size);
        d->thread_size = tl_round_up(d->tile_pixels * groups, TL_MOST_LANES);
    }
    task->scratch_bytes = (size_t)(d->shared_size + site->threads * d->thread_size) * sizeof(float);
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_product_params *p = site->node->params;
    depthwise *d = tl_arena_alloc(site->arena, 1, sizeof *d);
    if (!d)
        return tl_out_of_memory();
    *d = (depthwise){tl_cpu_epilogue_prepare(site),
                     TL_FOR_ISA(tl_kernels, site->device->isa),
                     {TL_BY_TAP, p->form == TL_PRODUCT_DATA, p->groups},
                     .taps = tl_volume(p->geometry.window),
                     .pitch = tl_round_up(p->groups, TL_MOST_LANES)};
    if (!d->epilogue || !tl_links_make(site->arena, &p->geometry, &d->links))
        return tl_out_of_memory();
    d->pixels = p->geometry.items * d->links.result_pixels;
    measure(site, d, task);
    task->run = run;
    task->state = d;
    return TALUS_OK;
}

const tl_candidate tl_product_depthwise = {"depthwise", TL_CPU, count_variants, prepare, .takes_sums = true};
