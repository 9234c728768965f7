/* The gradient of the weights. A piece of work is a range of filters, a range of the depth and a part of the tiles. It
 * sums at every point in scratch memory, a block of tiles at a time, and collects those sums into its part's gradient.
 * The parts are added up at the end. */
#include "core/numbers.h"
#include "ops/cpu/blocking.h"
#include "ops/cpu/queue.h"
#include "ops/product/winograd/problem.h"

#include <math.h>

enum { WIDEST = 128, BLOCK_TILES = 64, ADDED_AT_ONCE = 1024 };

/* One thread's. The transformed tiles of y and x follow, and then the sums. */
typedef struct workspace {
    _Alignas(TL_CACHE_LINE) tl_ahead ahead;
    int64_t a_rows[WIDEST + TL_MOST_TILE_ROWS], c_rows[WIDEST], a_columns[TL_MOST_TILES];
} workspace;

typedef struct job {
    const tl_winograd *w;
    workspace *space;
    tl_spectrum y, x, sums; /* y is in cache lines of filters, and x in slices, each with all the tiles */
    const float *source, *result;
    tl_range filters, depth;
} job;

static int64_t point_count(const tl_winograd *w) {
    return (int64_t)w->points * w->points;
}

static int64_t gradient_size(const tl_winograd *w) {
    return w->params->groups * w->filters * w->depth * w->window * w->window;
}

static int64_t piece_count(const tl_winograd *w) {
    return w->parts * w->params->groups * tl_ceil_div(w->filters, w->filter_width) *
           tl_ceil_div(w->depth, w->depth_width);
}

static void add_block(const job *j, tl_range tiles, bool adds) {
    const tl_winograd *w = j->w;
    const tl_kernels *kernels = w->kernels;
    int64_t columns = j->depth.end - j->depth.begin, widest = tl_tile_width(kernels);
    tl_winograd_evaluate(w, j->result, tiles, j->filters, j->y);
    for (int64_t column = 0; column < columns; column += widest) {
        int64_t first = j->depth.begin + column, width = tl_min(widest, columns - column);
        tl_winograd_spread(w, j->source, tiles, (tl_range){first, first + width},
                           (tl_spectrum){j->x.to + column * w->block_tiles, j->x.point_pitch, width});
    }
    tl_range next = {tiles.end, tl_min(tiles.end + w->block_tiles, w->tiles)};
    tl_ahead_clear(&j->space->ahead);
    tl_winograd_want_result(w, j->result, next, j->filters, &j->space->ahead);
    tl_winograd_want_source(w, j->source, next, j->depth, &j->space->ahead);

    tl_strip strip = {j->filters.end - j->filters.begin, tiles.end - tiles.begin,    .a_rows = j->space->a_rows,
                      .a_columns = j->space->a_columns,  .c_rows = j->space->c_rows, .adds = adds,
                      .last_lanes = kernels->lanes};
    int64_t calls = point_count(w) * tl_ceil_div(columns, widest);
    for (int64_t point = 0; point < point_count(w); point++) {
        for (int64_t column = 0; column < columns; column += widest) {
            strip.a = j->y.to + point * j->y.point_pitch;
            strip.b = j->x.to + point * j->x.point_pitch + column * w->block_tiles;
            strip.c = j->sums.to + point * j->sums.point_pitch + column;
            tl_ahead_share(&j->space->ahead, calls--, &strip);
            kernels->multiply[tl_min(widest, columns - column) / kernels->lanes - 1](&strip);
        }
    }
}

/* `gradient` is the group's. */
static void collect_sums(const job *j, float *gradient) {
    const tl_winograd *w = j->w;
    const float *from[TL_MOST_POINTS * TL_MOST_POINTS];
    for (int64_t point = 0; point < point_count(w); point++)
        from[point] = j->sums.to + point * j->sums.point_pitch;
    int64_t square = (int64_t)w->window * w->window;
    tl_patch patch = {from, .row_pitch = w->window * w->channels, .pitch = w->channels};
    for (int64_t k = j->depth.begin; k < j->depth.end; k += patch.channels) {
        int64_t channel = k % w->channels;
        patch.channels = tl_min(w->channels - channel, j->depth.end - k);
        for (int64_t filter = j->filters.begin; filter < j->filters.end; filter++) {
            patch.offset = (filter - j->filters.begin) * j->sums.pitch + k - j->depth.begin;
            patch.to = gradient + (filter * w->depth + k - channel) * square + channel;
            w->transforms->collect[w->window](&patch);
        }
    }
}

static void do_piece(job *j, void *const *buffers, int64_t piece, float *gradients) {
    const tl_winograd *w = j->w;
    int64_t across = tl_ceil_div(w->depth, w->depth_width), down = tl_ceil_div(w->filters, w->filter_width);
    int64_t k = piece % across * w->depth_width, filter = piece / across % down * w->filter_width;
    int64_t group = piece / across / down % w->params->groups, part = piece / across / down / w->params->groups;
    j->depth = (tl_range){k, tl_min(k + w->depth_width, w->depth)};
    j->filters = (tl_range){filter, tl_min(filter + w->filter_width, w->filters)};
    j->result = (const float *)buffers[0] + group * w->filters;
    j->source = (const float *)buffers[1] + group * w->channels;
    int64_t first = w->tiles * part / w->parts, end = w->tiles * (part + 1) / w->parts;
    int64_t even = tl_ceil_div(end - first, tl_ceil_div(end - first, w->block_tiles));
    for (int64_t tile = first; tile < end; tile += even)
        add_block(j, (tl_range){tile, tl_min(tile + even, end)}, tile > first);
    collect_sums(j, gradients + (part * w->params->groups + group) * (gradient_size(w) / w->params->groups));
}

static void add_parts(const tl_winograd *w, const tl_team *team, tl_cpu_program *program, const float *gradients) {
    int64_t size = gradient_size(w);
    tl_range share = tl_team_share(team, tl_ceil_div(size, ADDED_AT_ONCE));
    for (int64_t first = share.begin * ADDED_AT_ONCE; first < share.end * ADDED_AT_ONCE; first += ADDED_AT_ONCE) {
        _Alignas(TL_CACHE_LINE) float sums[ADDED_AT_ONCE];
        int64_t count = tl_min(ADDED_AT_ONCE, size - first);
        w->kernels->sum_rows(sums, gradients + first, size, w->parts, count);
        tl_cpu_program_run(program, (tl_tile){first, count, 1, count}, sums, count);
    }
}

/* Gives the floats that follow the workspace. */
static int64_t lay_out(const tl_winograd *w, job *j) {
    j->y.pitch = TL_MOST_LANES;
    j->y.gap = (w->block_tiles | 1) * TL_MOST_LANES - TL_MOST_LANES;
    j->y.point_pitch = tl_winograd_point_pitch((w->block_tiles | 1) * tl_round_up(w->filter_width, TL_MOST_LANES));
    j->x.point_pitch = tl_winograd_point_pitch(w->block_tiles * w->depth_width);
    j->sums.pitch = w->depth_width;
    j->sums.point_pitch = tl_winograd_point_pitch(w->filter_width * w->depth_width);
    return point_count(w) * (j->y.point_pitch + j->x.point_pitch + j->sums.point_pitch);
}

void tl_winograd_weights(const tl_task *task, const tl_team *team, tl_cpu_program *program, float *scratch) {
    const tl_winograd *w = task->state;
    job j = {w, (workspace *)(scratch + w->shared_size + team->rank * w->thread_size)};
    lay_out(w, &j);
    j.y.to = (float *)(j.space + 1);
    j.x.to = j.y.to + point_count(w) * j.y.point_pitch;
    j.sums.to = j.x.to + point_count(w) * j.x.point_pitch;
    for (int64_t i = 0; i < w->filter_width + TL_MOST_TILE_ROWS; i++)
        j.space->a_rows[i] = i < w->filter_width ? i + i / TL_MOST_LANES * j.y.gap : 0;
    for (int64_t i = 0; i < w->filter_width; i++)
        j.space->c_rows[i] = i * j.sums.pitch;
    for (int64_t k = 0; k < w->block_tiles; k++)
        j.space->a_columns[k] = k * j.y.pitch;
    tl_queue queue = {team, program->buffers[task->node->input_count + task->node->output_count], piece_count(w), 0};
    for (int64_t piece; (piece = tl_queue_take(&queue)) >= 0;)
        do_piece(&j, program->buffers, piece, scratch);
    tl_team_barrier(team);
    add_parts(w, team, program, scratch);
}

/* In cycles, as for the forward form. */
static double cost_of(const tl_winograd *w, int threads) {
    double points = (double)point_count(w), lanes = w->kernels->lanes, tiles = (double)tl_ceil_div(w->tiles, w->parts);
    double filters = (double)w->filter_width, depth = (double)w->depth_width;
    double piece = points / lanes * (filters * depth * (0.7 * tiles + 8) + 5 * tiles * (filters + depth));
    return (double)tl_ceil_div(piece_count(w), threads) * piece + 2 * (double)(w->parts * gradient_size(w)) / threads;
}

static int64_t even_width(int64_t length, int64_t most, int lanes) {
    return tl_round_up(tl_ceil_div(length, tl_ceil_div(length, most)), lanes);
}

void tl_winograd_cut_weights(tl_winograd *w, const tl_site *site) {
    w->block_tiles = tl_min(BLOCK_TILES, w->tiles);
    w->cycles = INFINITY;
    tl_winograd tried = *w;
    for (int halvings = 0; halvings < 3; halvings++) {
        tried.filter_width = even_width(w->filters, halvings > 0 ? WIDEST / 2 : WIDEST, w->kernels->lanes);
        tried.depth_width = even_width(w->depth, halvings > 1 ? WIDEST / 2 : WIDEST, w->kernels->lanes);
        for (tried.parts = 1; tried.parts <= tl_min(site->threads, w->tiles); tried.parts++) {
            tried.cycles = cost_of(&tried, site->threads);
            if (tried.cycles < w->cycles)
                *w = tried;
        }
    }
}

void tl_winograd_measure_weights(tl_winograd *w) {
    w->shared_size = tl_round_up(w->parts * gradient_size(w), TL_MOST_LANES);
    w->thread_size = (int64_t)(sizeof(workspace) / sizeof(float)) + lay_out(w, &(job){0});
}
