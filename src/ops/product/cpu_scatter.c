#include "ops/product/cpu_scatter.h"

#include "core/numbers.h"
#include "ops/cpu/candidates.h"

#include <string.h>

/* A box of the result, and where it lies in its frame. */
typedef struct box {
    tl_range items;
    int64_t start[3], size[3];
    int64_t frame[3], pad[3];
} box;

static box box_of(const tl_scattering *s, tl_range bands) {
    const tl_geometry *g = &s->params->geometry;
    const tl_product_layout *layout = s->layout;
    box made = {.items = {bands.begin / layout->bands, tl_ceil_div(bands.end, layout->bands)}};
    for (int axis = 0; axis < 3; axis++) {
        bool is_cut = layout->bands > 1 && axis == layout->band_axis;
        made.start[axis] = is_cut ? bands.begin % layout->bands * layout->band_size : 0;
        made.size[axis] = is_cut ? tl_min(layout->band_size, g->input[axis] - made.start[axis]) : g->input[axis];
        made.frame[axis] = is_cut ? made.size[axis] : layout->frame[axis];
        made.pad[axis] = is_cut ? 0 : g->pad[axis];
    }
    return made;
}

/* What one matrix product covers. A band takes the taps of its axis one by one, each from just the pixels that it sends
 * into the band, so neighbouring bands repeat no work. */
static tl_product_params one_product(const tl_scattering *s, int64_t items) {
    tl_product_params part = *s->params;
    int axis = s->layout->band_axis;
    part.geometry.items = items;
    if (s->layout->bands > 1) {
        part.geometry.window[axis] = 1;
        part.geometry.output[axis] = s->layout->band_size / part.geometry.stride[axis];
    }
    return part;
}

int64_t tl_scatter_frame_size(const tl_scattering *s, int64_t bands) {
    box first = box_of(s, (tl_range){0, bands});
    return tl_round_up(bands * tl_volume(first.frame) * s->channels, TL_MOST_LANES) + TL_MOST_LANES;
}

tl_extents tl_scatter_extents(const tl_scattering *s, int64_t bands) {
    tl_product_params part = one_product(s, bands);
    tl_matrix sums = tl_product_windows(&part, s->layout->frame, s->channels, s->channels);
    return (tl_extents){bands * tl_volume(part.geometry.output), s->channels * tl_volume(part.geometry.window),
                        s->layout->depth, tl_walk_run_length(&sums.columns, 0)};
}

static void add_product(const tl_scattering *s, const tl_scatter_job *job, const tl_product_params *part,
                        int64_t first_pixel, int64_t first_tap, float *sums) {
    const tl_product_params *p = s->params;
    int64_t taps = tl_volume(part->geometry.window);
    tl_matmul matmul = job->matmul;
    matmul.a.data += first_pixel * p->groups * p->filters;
    matmul.b.data += first_tap * p->channels + job->first_channel;
    matmul.b.columns = tl_walk_of(2, (int64_t[]){taps, s->channels}, (int64_t[]){p->channels, 1});
    matmul.sums = tl_product_windows(part, s->layout->frame, s->channels, s->channels);
    matmul.sums.data = sums;
    matmul.rows = (tl_range){0, part->geometry.items * tl_volume(part->geometry.output)};
    matmul.columns = (tl_range){0, taps * s->channels};
    matmul.depth = (tl_range){0, s->layout->depth};
    matmul.accumulates = true;
    for (int64_t block = 0; block < matmul.blocking->row_blocks * matmul.blocking->column_blocks; block++)
        tl_matmul_block(&matmul, block, false, job->scratch);
}

static void add_band(const tl_scattering *s, const tl_scatter_job *job, const box *band) {
    const tl_geometry *g = &s->params->geometry;
    int axis = s->layout->band_axis;
    tl_product_params part = one_product(s, 1);
    int64_t stride = g->stride[axis], pixels = tl_volume(g->output) / g->output[axis];
    int64_t places = tl_volume(band->frame) / band->frame[axis];
    for (int64_t tap = 0; tap < g->window[axis]; tap++) {
        int64_t shift = tap * g->dilation[axis] - g->pad[axis] - band->start[axis];
        int64_t first = tl_max(tl_ceil_div(-shift, stride), 0);
        part.geometry.output[axis] = tl_min(tl_ceil_div(band->size[axis] - shift, stride), g->output[axis]) - first;
        if (part.geometry.output[axis] > 0)
            add_product(s, job, &part, (band->items.begin * g->output[axis] + first) * pixels,
                        tap * tl_volume(part.geometry.window),
                        job->frame + (first * stride + shift) * places * s->channels);
    }
}

static void finish(const tl_scattering *s, const tl_scatter_job *job, const box *b) {
    const tl_geometry *g = &s->params->geometry;
    int64_t pitch = s->layout->c_pitch, line = g->input[2] * pitch, frame_line = b->frame[2] * s->channels;
    int64_t corner = b->start[1] * line + b->start[2] * pitch + job->group * s->params->channels + job->first_channel;
    for (int64_t item = b->items.begin; item < b->items.end; item++)
        for (int64_t z = 0; z < b->size[0]; z++) {
            int64_t plane = (item - b->items.begin) * b->frame[0] + z + b->pad[0];
            const float *from = job->frame + (plane * b->frame[1] + b->pad[1]) * frame_line + b->pad[2] * s->channels;
            int64_t first = (item * g->input[0] + b->start[0] + z) * g->input[1] * line + corner;
            if (s->channels == pitch)
                tl_cpu_program_run(job->program, (tl_tile){first, line, b->size[1], b->size[2] * pitch}, from,
                                   frame_line);
            else
                for (int64_t y = 0; y < b->size[1]; y++)
                    tl_cpu_program_run(job->program, (tl_tile){first + y * line, pitch, b->size[2], s->channels},
                                       from + y * frame_line, s->channels);
        }
}

void tl_scatter(const tl_scattering *s, const tl_scatter_job *job) {
    box b = box_of(s, job->bands);
    int64_t count = job->bands.end - job->bands.begin;
    memset(job->frame, 0, (size_t)tl_scatter_frame_size(s, count) * sizeof(float));
    if (s->layout->bands > 1) {
        add_band(s, job, &b);
    } else {
        tl_product_params part = one_product(s, count);
        add_product(s, job, &part, b.items.begin * tl_volume(part.geometry.output), 0, job->frame);
    }
    finish(s, job, &b);
}
