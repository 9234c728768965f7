/* Finding tiles in tensors, and transforming them. */
#include "core/numbers.h"
#include "ops/product/winograd/problem.h"

tl_corner tl_winograd_corner(const tl_winograd *w, int64_t tile) {
    int64_t line = tile / w->across, plane = line / w->down;
    return (tl_corner){plane / w->result[0], plane % w->result[0], line % w->down * w->side,
                       tile % w->across * w->side};
}

void tl_winograd_step(const tl_winograd *w, tl_corner *at) {
    if ((at->x += w->side) < w->result[2])
        return;
    at->x = 0;
    if ((at->y += w->side) < w->result[1])
        return;
    at->y = 0;
    if (++at->z == w->result[0])
        *at = (tl_corner){at->item + 1};
}

static int64_t pixel_in(const int64_t *extents, tl_corner at) {
    return ((at.item * extents[0] + at.z) * extents[1] + at.y) * extents[2] + at.x;
}

int64_t tl_winograd_pixel(const tl_winograd *w, tl_corner at) {
    return pixel_in(w->result, at);
}

int64_t tl_winograd_point_pitch(int64_t floats) {
    return (tl_ceil_div(floats, TL_MOST_LANES) | 1) * TL_MOST_LANES;
}

/* Some channels of a tensor, and how its squares lie relative to the tiles. */
typedef struct view {
    const float *data;
    const int64_t *extents;
    int64_t pitch, channels;
    int64_t shift[3];
    int size;
} view;

static tl_corner shifted(const view *v, tl_corner at) {
    return (tl_corner){at.item, at.z + v->shift[0], at.y + v->shift[1], at.x + v->shift[2]};
}

static bool is_inside(int64_t first, int64_t count, int64_t extent) {
    return first >= 0 && first + count <= extent;
}

static void locate(const view *v, tl_corner at, const float *zeros, const float **places) {
    for (int row = 0; row < v->size; row++) {
        bool has_row = is_inside(at.z, 1, v->extents[0]) && is_inside(at.y + row, 1, v->extents[1]);
        int64_t first = pixel_in(v->extents, at) + row * v->extents[2];
        for (int column = 0; column < v->size; column++)
            *places++ =
                has_row && is_inside(at.x + column, 1, v->extents[2]) ? v->data + (first + column) * v->pitch : zeros;
    }
}

static void transform_tiles(const tl_winograd *w, tl_transform *transform, const view *v, tl_range tiles,
                            tl_spectrum into) {
    const float *whole[TL_MOST_POINTS * TL_MOST_POINTS], *cut[TL_MOST_POINTS * TL_MOST_POINTS];
    locate(v, (tl_corner){0}, w->zeros, whole);
    tl_patch patch = {.to = into.to, w->points * into.point_pitch, into.point_pitch, v->channels, into.gap};
    tl_corner corner = tl_winograd_corner(w, tiles.begin);
    for (int64_t tile = tiles.begin; tile < tiles.end; tile++, patch.to += into.pitch, tl_winograd_step(w, &corner)) {
        tl_corner at = shifted(v, corner);
        bool is_whole = is_inside(at.z, 1, v->extents[0]) && is_inside(at.y, v->size, v->extents[1]) &&
                        is_inside(at.x, v->size, v->extents[2]);
        if (!is_whole)
            locate(v, at, w->zeros, cut);
        patch.from = is_whole ? whole : cut;
        patch.offset = is_whole ? pixel_in(v->extents, at) * v->pitch : 0;
        transform(&patch);
    }
}

/* The channels from `k` on that are of one plane. */
static view view_of_source(const tl_winograd *w, const float *source, int64_t k, int64_t end) {
    int64_t channel = k % w->channels;
    return (view){source + channel,
                  w->source,
                  w->params->groups * w->channels,
                  tl_min(w->channels - channel, end - k),
                  {k / w->channels - w->pad[0], -w->pad[1], -w->pad[2]},
                  w->points};
}

static view view_of_result(const tl_winograd *w, const float *result, tl_range filters) {
    return (view){result + filters.begin,      w->result, w->params->groups * w->filters,
                  filters.end - filters.begin, {0},       w->side};
}

void tl_winograd_spread(const tl_winograd *w, const float *source, tl_range tiles, tl_range depth, tl_spectrum into) {
    for (int64_t k = depth.begin; k < depth.end;) {
        view v = view_of_source(w, source, k, depth.end);
        transform_tiles(w, w->transforms->spread, &v, tiles, into);
        into.to += v.channels;
        k += v.channels;
    }
}

void tl_winograd_evaluate(const tl_winograd *w, const float *result, tl_range tiles, tl_range filters,
                          tl_spectrum into) {
    view v = view_of_result(w, result, filters);
    transform_tiles(w, w->transforms->evaluate[w->side], &v, tiles, into);
}

/* A line of tiles at a time, and of their squares the last rows. */
static void want_tiles(const tl_winograd *w, const view *v, tl_range tiles, tl_ahead *ahead) {
    for (int64_t tile = tiles.begin, count; tile < tiles.end; tile += count) {
        tl_corner corner = tl_winograd_corner(w, tile), at = shifted(v, corner);
        count = tl_min(w->across - corner.x / w->side, tiles.end - tile);
        int64_t right = tl_min(at.x + (count - 1) * w->side + v->size, v->extents[2]),
                bottom = tl_min(at.y + v->size, v->extents[1]);
        at.x = tl_max(at.x, 0);
        at.y = tl_max(at.y + (corner.y > 0 ? v->size - w->side : 0), 0);
        for (; at.y < bottom && at.x < right && is_inside(at.z, 1, v->extents[0]); at.y++)
            tl_ahead_add(ahead, v->data + pixel_in(v->extents, at) * v->pitch, v->pitch * (int64_t)sizeof(float),
                         right - at.x, v->channels * (int64_t)sizeof(float));
    }
}

void tl_winograd_want_source(const tl_winograd *w, const float *source, tl_range tiles, tl_range depth,
                             tl_ahead *ahead) {
    view v = view_of_source(w, source, tl_max(depth.begin, (depth.end - 1) / w->channels * w->channels), depth.end);
    want_tiles(w, &v, tiles, ahead);
}

void tl_winograd_want_result(const tl_winograd *w, const float *result, tl_range tiles, tl_range filters,
                             tl_ahead *ahead) {
    view v = view_of_result(w, result, filters);
    want_tiles(w, &v, tiles, ahead);
}
