/* The forward form and the data gradient. The weights are transformed first, by the whole team. A piece of work then
 * spreads a block of tiles, and for each panel of its filters multiplies at every point and collects the results. */
#include "core/numbers.h"
#include "ops/cpu/blocking.h"
#include "ops/cpu/queue.h"
#include "ops/cpu/sums.h"
#include "ops/product/winograd/problem.h"

#include <math.h>

enum { WEIGHT_ROWS = 16, LINE_TILES = 8, TILE_MULTIPLE = 12, WIDEST_PANEL = 64 };

/* One thread's. Its spread tiles and their products follow. */
typedef struct workspace {
    tl_ahead wanted, ahead; /* during a panel, and during one call of the kernel */
    int64_t a_rows[TL_MOST_TILES + TL_MOST_TILE_ROWS], c_rows[TL_MOST_TILES], a_columns[TL_LAYER_DEPTH];
    /* Weights on their way to be transformed, or results on their way to the epilogue. */
    _Alignas(TL_CACHE_LINE) float passing[TL_MOST_POINTS * TL_MOST_POINTS * WEIGHT_ROWS * WIDEST_PANEL];
} workspace;

typedef struct job {
    const tl_winograd *w;
    tl_cpu_program *program;
    workspace *space;
    const float *weights; /* transformed: [groups, panels, points, slices, depth, a slice's width] */
    tl_spectrum spread, products;
    int64_t group;
    tl_range tiles, filters, panel;
} job;

static int64_t point_count(const tl_winograd *w) {
    return (int64_t)w->points * w->points;
}

static int64_t panel_width(const tl_winograd *w) {
    int64_t unit = tl_packed_unit(w->kernels);
    return WIDEST_PANEL / unit * unit;
}

static tl_range range_of(int64_t index, int64_t width, int64_t end) {
    return (tl_range){index * width, tl_min((index + 1) * width, end)};
}

static int64_t panel_offset(const tl_winograd *w, int64_t group, int64_t filter) {
    return (group * w->filters + filter) * w->depth * point_count(w);
}

/* Some rows of one slice. */
static void transform_weights(const job *j, const float *weights, float *to, tl_range rows, tl_range slice,
                              int64_t plane) {
    const tl_winograd *w = j->w;
    const tl_product_params *p = w->params;
    bool is_turned = p->form == TL_PRODUCT_DATA;
    int64_t square = (int64_t)w->window * w->window, taps = p->geometry.window[0] * square, step = taps * p->channels;
    int64_t width = slice.end - slice.begin, size = (rows.end - rows.begin) * width;
    const float *from[TL_MOST_POINTS * TL_MOST_POINTS];
    for (int64_t i = 0, tap = plane * square; i < square; i++, tap++) {
        tl_matrix matrix = {(float *)weights + (is_turned ? taps - 1 - tap : tap) * p->channels,
                            {1, {w->channels}, {is_turned ? step : 1}},
                            {1, {w->filters}, {is_turned ? 1 : step}}};
        tl_pack_block(w->kernels, j->space->passing + i * size, &matrix, rows, slice);
        from[i] = j->space->passing + i * size;
    }
    tl_range panel = range_of(slice.begin / panel_width(w), panel_width(w), w->filters);
    int64_t pitch = (panel.end - panel.begin) * w->depth;
    to += panel_offset(w, 0, panel.begin) + (slice.begin - panel.begin) * w->depth +
          (plane * w->channels + rows.begin) * width;
    w->transforms->evaluate[w->window](&(tl_patch){from, 0, to, w->points * pitch, pitch, size});
}

static void transform_all_weights(const job *j, const tl_team *team, const float *weights, float *to) {
    const tl_winograd *w = j->w;
    int64_t layers = tl_ceil_div(w->channels, WEIGHT_ROWS), planes = w->params->geometry.window[0];
    int64_t width = tl_tile_width(w->kernels), slices = tl_ceil_div(w->filters, width);
    tl_range share = tl_team_share(team, w->params->groups * slices * planes * layers);
    for (int64_t i = share.begin; i < share.end; i++) {
        int64_t slice = i / layers / planes, group = slice / slices;
        transform_weights(j, weights + group * w->filters * w->depth * w->window * w->window,
                          to + panel_offset(w, group, 0), range_of(i % layers, WEIGHT_ROWS, w->channels),
                          range_of(slice % slices, width, w->filters), i / layers % planes);
    }
}

/* Gives the number of tiles, from `tile` on, that lie side by side and are collected together. */
static int64_t line_of_results(const job *j, int64_t tile, tl_tile *first_row, int64_t *height) {
    const tl_winograd *w = j->w;
    tl_corner at = tl_winograd_corner(w, tile);
    int64_t count = tl_min(tl_min(w->across - at.x / w->side, j->tiles.end - tile), LINE_TILES);
    int64_t pitch = w->params->groups * w->filters;
    *first_row = (tl_tile){tl_winograd_pixel(w, at) * pitch + j->group * w->filters + j->panel.begin, pitch,
                           tl_min(count * w->side, w->result[2] - at.x), j->panel.end - j->panel.begin};
    *height = tl_min(w->side, w->result[1] - at.y);
    return count;
}

static void want_results(const job *j) {
    for (int64_t tile = j->tiles.begin, height; tile < j->tiles.end;) {
        tl_tile row;
        tile += line_of_results(j, tile, &row, &height);
        for (; height > 0; height--, row.first += j->w->result[2] * row.pitch)
            tl_ahead_add_epilogue(&j->space->wanted, j->program, row);
    }
}

static void collect_results(const job *j) {
    const tl_winograd *w = j->w;
    const float *from[TL_MOST_POINTS * TL_MOST_POINTS];
    for (int64_t point = 0; point < point_count(w); point++)
        from[point] = j->products.to + point * j->products.point_pitch;
    int64_t width = j->panel.end - j->panel.begin, line = LINE_TILES * w->side * width;
    for (int64_t tile = j->tiles.begin, height; tile < j->tiles.end;) {
        tl_tile row;
        int64_t count = line_of_results(j, tile, &row, &height);
        for (int64_t i = 0; i < count; i++, tile++)
            w->transforms->collect[w->side](&(tl_patch){from, (tile - j->tiles.begin) * j->products.pitch,
                                                        j->space->passing + i * w->side * width, line, width, width});
        for (int64_t y = 0; y < height; y++, row.first += w->result[2] * row.pitch)
            tl_cpu_program_run(j->program, row, j->space->passing + y * line, width);
    }
}

/* The weights lie in the order that they are used in, so what follows a layer is what to fetch. */
static void multiply_panel(const job *j) {
    const tl_winograd *w = j->w;
    const tl_kernels *kernels = w->kernels;
    workspace *space = j->space;
    int64_t layer = tl_resident_depth(kernels, w->l1_bytes, w->depth), columns = j->panel.end - j->panel.begin;
    int64_t calls = point_count(w) * tl_ceil_div(columns, tl_tile_width(kernels)) * tl_ceil_div(w->depth, layer);
    tl_strip strip = {j->tiles.end - j->tiles.begin, .a_rows = space->a_rows,
                      .a_columns = space->a_columns, .b = j->weights + panel_offset(w, j->group, j->panel.begin),
                      .c_rows = space->c_rows,       .last_lanes = kernels->lanes};
    for (int64_t point = 0; point < point_count(w); point++) {
        for (int64_t column = 0, width; column < columns; column += width) {
            width = tl_min(tl_tile_width(kernels), columns - column);
            strip.c = j->products.to + point * j->products.point_pitch + column;
            for (int64_t k = 0; k < w->depth; k += layer, strip.b += strip.depth * width) {
                strip.depth = tl_min(layer, w->depth - k);
                strip.a = j->spread.to + point * j->spread.point_pitch + k;
                strip.adds = k > 0;
                tl_ahead_clear(&space->ahead);
                tl_ahead_add(&space->ahead, strip.b + strip.depth * width, 0, 1,
                             layer * width * (int64_t)sizeof(float));
                tl_ahead_move(&space->wanted, calls--, &space->ahead);
                strip.hurries = tl_ahead_is_pressing(&space->ahead, kernels, strip.rows * width * strip.depth);
                tl_ahead_share(&space->ahead, 1, &strip);
                kernels->multiply[width / kernels->lanes - 1](&strip);
            }
        }
    }
}

static void do_piece(job *j, const float *source) {
    const tl_winograd *w = j->w;
    source += j->group * w->channels;
    tl_winograd_spread(w, source, j->tiles, (tl_range){0, w->depth}, j->spread);
    for (int64_t filter = j->filters.begin; filter < j->filters.end; filter = j->panel.end) {
        j->panel = (tl_range){filter, tl_min(filter + panel_width(w), j->filters.end)};
        tl_ahead_clear(&j->space->wanted);
        if (j->panel.end == j->filters.end)
            tl_winograd_want_source(w, source,
                                    (tl_range){j->tiles.end, tl_min(j->tiles.end + w->block_tiles, w->tiles)},
                                    (tl_range){0, w->depth}, &j->space->wanted);
        want_results(j);
        multiply_panel(j);
        collect_results(j);
    }
}

static int64_t piece_count(const tl_winograd *w) {
    return w->params->groups * tl_ceil_div(w->filters, w->filter_width) * tl_ceil_div(w->tiles, w->block_tiles);
}

static job start_job(const tl_winograd *w, tl_cpu_program *program, float *own) {
    job j = {w, program, (workspace *)own};
    j.spread = (tl_spectrum){(float *)(j.space + 1), tl_winograd_point_pitch(w->block_tiles * w->depth), w->depth};
    j.products = (tl_spectrum){j.spread.to + point_count(w) * j.spread.point_pitch,
                               tl_winograd_point_pitch(w->block_tiles * panel_width(w)), panel_width(w)};
    for (int64_t i = 0; i < w->block_tiles + TL_MOST_TILE_ROWS; i++)
        j.space->a_rows[i] = tl_min(i, w->block_tiles - 1) * j.spread.pitch;
    for (int64_t i = 0; i < w->block_tiles; i++)
        j.space->c_rows[i] = i * j.products.pitch;
    for (int64_t k = 0; k < TL_LAYER_DEPTH; k++)
        j.space->a_columns[k] = k;
    return j;
}

void tl_winograd_forward(const tl_task *task, const tl_team *team, tl_cpu_program *program, float *scratch) {
    const tl_winograd *w = task->state;
    void *tickets = program->buffers[task->node->input_count + task->node->output_count];
    int64_t pieces = piece_count(w), blocks = tl_ceil_div(w->tiles, w->block_tiles);
    int64_t ranges = tl_ceil_div(w->filters, w->filter_width);
    job j = start_job(w, program, scratch + w->shared_size + team->rank * w->thread_size);
    float *weights;
    if (tl_kept_find(&w->weights, tickets, scratch + tl_sums_size(task->node, pieces), &weights)) {
        transform_all_weights(&j, team, program->buffers[1], weights);
        tl_kept_filled(&w->weights, team, tickets);
    }
    j.weights = weights;
    tl_queue queue = {team, tickets, pieces, 0};
    for (int64_t piece; (piece = tl_queue_take(&queue)) >= 0;) {
        j.tiles = range_of(piece % blocks, w->block_tiles, w->tiles);
        j.filters = range_of(piece / blocks % ranges, w->filter_width, w->filters);
        j.group = piece / blocks / ranges;
        tl_sums_begin(program, scratch, piece);
        do_piece(&j, program->buffers[0]);
    }
    tl_sums_finish(program, team, scratch, pieces);
}

/* In cycles: 0.5 for a multiply-add of vectors, 4 to transform one, and for a float 1 from memory and 0.5 from L3. */
static double cost_of(const tl_winograd *w, const tl_site *site) {
    double points = (double)point_count(w), lanes = w->kernels->lanes, tiles = (double)w->block_tiles;
    double depth = (double)w->depth, filters = (double)tl_min(w->filter_width, w->filters),
           weights = points * depth * filters;
    double held = points * tiles * (depth + (double)panel_width(w)) * sizeof(float);
    double fetching = weights * (w->tiles <= 2 * w->block_tiles ? 1 : 0.6);
    double multiplying = weights * (tiles + 2) * 0.55 / lanes;
    double transforming = points * tiles * (depth + filters) / lanes * (held > 0.75 * (double)w->l2_bytes ? 8 : 4);
    double piece = fmax(multiplying, fetching) + 0.3 * fmin(multiplying, fetching) + transforming + 2000;
    double preparing =
        site->node->inputs[1].value->is_fixed ? 0 : 1.5 * points * depth * (double)(w->params->groups * w->filters);
    return (double)tl_ceil_div(piece_count(w), site->threads) * piece + preparing / site->threads;
}

void tl_winograd_cut_forward(tl_winograd *w, const tl_site *site) {
    tl_winograd tried = *w;
    int64_t panels = tl_ceil_div(w->filters, panel_width(w));
    w->cycles = INFINITY;
    for (int64_t ranges = 1; ranges <= tl_min(panels, site->threads); ranges++) {
        for (int64_t tiles = TILE_MULTIPLE; tiles <= TL_MOST_TILES; tiles += TILE_MULTIPLE) {
            tried.filter_width = tl_ceil_div(panels, ranges) * panel_width(w);
            tried.block_tiles = tl_min(tiles, w->tiles);
            tried.cycles = cost_of(&tried, site);
            if (tried.cycles < w->cycles)
                *w = tried;
        }
    }
}

void tl_winograd_measure_forward(tl_winograd *w, const tl_site *site, tl_task *task) {
    w->shared_size = tl_sums_size(site->node, piece_count(w));
    w->weights = tl_keep(site->node->inputs[1].value, panel_offset(w, w->params->groups, 0), task, &w->shared_size);
    w->thread_size = (int64_t)(sizeof(workspace) / sizeof(float)) +
                     point_count(w) * (tl_winograd_point_pitch(w->block_tiles * w->depth) +
                                       tl_winograd_point_pitch(w->block_tiles * panel_width(w)));
}
