#include "ops/cpu/links.h"

#include "core/numbers.h"
#include "ops/cpu/candidates.h"

enum { MOST_LINKS = 1 << 25 };

/* The taps of one output pixel that fall inside the input, on each axis. */
typedef struct window {
    int64_t origin[3];
    tl_range taps[3];
    int64_t count;
} window;

static window window_of(const tl_geometry *g, int64_t output) {
    window w = {.count = 1};
    for (int axis = 2; axis >= 0; output /= g->output[axis--]) {
        w.origin[axis] = output % g->output[axis] * g->stride[axis] - g->pad[axis];
        w.taps[axis].begin = tl_max(tl_ceil_div(-w.origin[axis], g->dilation[axis]), 0);
        w.taps[axis].end = tl_min(tl_ceil_div(g->input[axis] - w.origin[axis], g->dilation[axis]), g->window[axis]);
        w.count *= tl_max(w.taps[axis].end - w.taps[axis].begin, 0);
    }
    return w;
}

/* Visits each pair of an output pixel and an input pixel in its window. A pair moves the entry of `next` for its pixel
 * of the result on by one, having first put a link there if `links` is not NULL. */
static void visit_pairs(const tl_geometry *g, const tl_links *p, int32_t *next, tl_link *links) {

    for (int64_t output = 0; output < tl_volume(g->output); output++) {
        window w = window_of(g, output);
        float weight = 1 / (float)(p->kind == TL_BY_SHARE_OF_WINDOW ? tl_volume(g->window) : tl_max(w.count, 1));
        for (int64_t z = w.taps[0].begin; z < w.taps[0].end; z++) {
            for (int64_t y = w.taps[1].begin; y < w.taps[1].end; y++) {
                int64_t line = (w.origin[0] + z * g->dilation[0]) * g->input[1] + w.origin[1] + y * g->dilation[1];
                for (int64_t x = w.taps[2].begin; x < w.taps[2].end; x++) {
                    int64_t input = line * g->input[2] + w.origin[2] + x * g->dilation[2];
                    tl_link link = {(int32_t)((p->is_gradient ? output : input) * p->channels), .weight = weight};
                    if (p->kind == TL_BY_TAP)
                        link.tap = (int32_t)((z * g->window[1] + y) * g->window[2] + x);
                    int32_t place = next[p->is_gradient ? input : output]++;
                    if (links)
                        links[place] = link;
                }
            }
        }
    }
}

/* A counting sort of the pairs by their pixel of the result. */
bool tl_links_make(tl_arena *arena, const tl_geometry *g, tl_links *p) {
    p->source_pixels = tl_volume(p->is_gradient ? g->output : g->input);
    p->result_pixels = tl_volume(p->is_gradient ? g->input : g->output);
    p->starts = tl_arena_alloc(arena, (size_t)p->result_pixels + 2, sizeof *p->starts);
    if (!p->starts)
        return false;
    visit_pairs(g, p, p->starts + 2, NULL);
    for (int64_t i = 2; i < p->result_pixels + 2; i++)
        p->starts[i] += p->starts[i - 1];
    p->list = tl_arena_alloc(arena, (size_t)p->starts[p->result_pixels + 1] + 1, sizeof *p->list);
    if (p->list)
        visit_pairs(g, p, p->starts + 1, p->list);
    return p->list != NULL;
}

bool tl_links_fit(const tl_geometry *g, int64_t channels) {
    return tl_max(tl_volume(g->input), tl_volume(g->output)) <= INT32_MAX / channels &&
           tl_volume(g->output) <= MOST_LINKS / tl_volume(g->window);
}

tl_pixels tl_linked_pixels(const tl_links *links, const float *source, int64_t pixel, int64_t most) {
    int64_t place = pixel % links->result_pixels;
    return (tl_pixels){tl_min(most, links->result_pixels - place), links->channels, links->starts + place, links->list,
                       .source = source + pixel / links->result_pixels * links->source_pixels * links->channels};
}
