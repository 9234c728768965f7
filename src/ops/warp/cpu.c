/* Warping on the CPU, a row at a time: an item's taps along its rows are worked out once. */
#include "ir/counters.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/program.h"
#include "ops/warp/params.h"

#include <string.h>

enum { LONGEST_ROW = 4096 }; /* in elements */

/* For each element of a row of the result. Outside x, both weights are zero. */
typedef struct row_taps {
    int32_t low[LONGEST_ROW], high[LONGEST_ROW];
    float low_weight[LONGEST_ROW], high_weight[LONGEST_ROW], filling[LONGEST_ROW];
    bool interpolates;
} row_taps;

static float fraction_of(const tl_warp_params *warp, int axis, tl_warp_tap tap) {
    return (float)tap.fraction / (float)(2 * warp->size[axis]);
}

static void find_row_taps(const tl_warp_params *warp, tl_warp_axis drawn, row_taps *taps) {
    taps->interpolates = false;
    for (int64_t position = 0, i = 0; position < warp->size[2]; position++) {
        tl_warp_tap tap = tl_warp_tap_at(*warp, 2, drawn, position);
        float fraction = fraction_of(warp, 2, tap);
        taps->interpolates |= tap.fraction != 0;
        for (int64_t channel = 0; channel < warp->channels; channel++, i++) {
            taps->low[i] = (int32_t)(tap.low * warp->channels + channel);
            taps->high[i] = (int32_t)(tap.high * warp->channels + channel);
            taps->low_weight[i] = tap.is_outside ? 0 : 1 - fraction;
            taps->high_weight[i] = fraction;
            taps->filling[i] = tap.is_outside ? (float)warp->fill : 0;
        }
    }
}

static void add_row(const row_taps *taps, const float *source, float weight, int64_t length, float *restrict row) {
    for (int64_t i = 0; i < length; i++)
        row[i] += weight * taps->low_weight[i] * source[taps->low[i]];
    for (int64_t i = 0; i < length && taps->interpolates; i++)
        row[i] += weight * taps->high_weight[i] * source[taps->high[i]];
}

static void make_row(const tl_warp_params *warp, const float *item, const tl_warp_tap outer[2], const row_taps *taps,
                     float *row) {
    int64_t length = warp->size[2] * warp->channels;
    if (outer[0].is_outside || outer[1].is_outside) {
        for (int64_t i = 0; i < length; i++)
            row[i] = (float)warp->fill;
        return;
    }
    memcpy(row, taps->filling, (size_t)length * sizeof *row);
    for (int corner = 0; corner < 4; corner++) {
        int64_t source = 0;
        float weight = 1;
        for (int axis = 0; axis < 2; axis++) {
            float fraction = fraction_of(warp, axis, outer[axis]);
            source = source * warp->stored[axis] + (corner >> axis & 1 ? outer[axis].high : outer[axis].low);
            weight *= corner >> axis & 1 ? fraction : 1 - fraction;
        }
        if (weight != 0)
            add_row(taps, item + source * warp->stored[2] * warp->channels, weight, length, row);
    }
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    (void)scratch;
    const tl_warp_params *warp = task->node->params;
    const int64_t *counters = buffers[1], rows = warp->size[0] * warp->size[1], length = warp->size[2] * warp->channels;
    tl_cpu_program program;
    tl_cpu_program_bind(&program, task->state, buffers);
    row_taps taps;
    _Alignas(64) float piece[LONGEST_ROW];
    tl_warp_axis drawn[TL_WARP_AXES];
    tl_range share = tl_team_share(team, warp->batch * rows);
    for (int64_t row = share.begin, filled = 0; row < share.end; row++) {
        int64_t item = row / rows;
        if (row == share.begin || row % rows == 0) {
            for (int axis = 0; axis < TL_WARP_AXES; axis++)
                drawn[axis] = tl_draw_axis(*warp, (uint64_t)counters[TL_COUNTER_SEED],
                                           (uint64_t)counters[TL_COUNTER_BATCH], item, axis);
            find_row_taps(warp, drawn[2], &taps);
        }
        const tl_warp_tap outer[2] = {tl_warp_tap_at(*warp, 0, drawn[0], row % rows / warp->size[1]),
                                      tl_warp_tap_at(*warp, 1, drawn[1], row % warp->size[1])};
        int64_t first = item * warp->stored[0] * warp->stored[1] * warp->stored[2] * warp->channels;
        make_row(warp, (const float *)buffers[0] + first, outer, &taps, piece + filled);
        filled += length;
        if (filled + length > LONGEST_ROW || row + 1 == share.end) {
            tl_cpu_program_run(&program, (tl_tile){(row + 1) * length - filled, filled, 1, filled}, piece, filled);
            filled = 0;
        }
    }
}

static int count_variants(const tl_site *site) {
    const tl_warp_params *warp = site->node->params;
    return site->real == TALUS_F32 && warp->type == TALUS_F32 && warp->size[2] * warp->channels <= LONGEST_ROW &&
           warp->stored[2] * warp->channels <= INT32_MAX;
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    task->run = run;
    task->state = tl_cpu_epilogue_prepare(site);
    return task->state ? TALUS_OK : tl_out_of_memory();
}

const tl_candidate tl_warp_cpu = {"rows", TL_CPU, count_variants, prepare};
