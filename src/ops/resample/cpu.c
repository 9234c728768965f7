/* Resampling on the CPU: each axis's sources and shares are listed beforehand, and channels are summed as vectors. */
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/pieces.h"
#include "ops/resample/weights.kernel.h"

#include <string.h>

typedef struct mixture {
    int64_t first, count;
    const float *shares;
} mixture;

typedef struct mixtures {
    const mixture *of_axis[3]; /* by position of the result */
} mixtures;

static void add_line(const float *from, int64_t pitch, const mixture *across, float share, int64_t count, float *to) {
    for (int64_t w = 0; w < across->count; w++) {
        const float factor = share * across->shares[w];
#pragma omp simd
        for (int64_t i = 0; i < count; i++)
            to[i] += factor * from[w * pitch + i];
    }
}

static void fill(const tl_piece_job *job, int64_t first, int64_t count, float *to) {
    const tl_resample_params *p = job->params;
    const mixtures *all = job->state;
    const int64_t extents[3] = {tl_result_extent(p, 0), tl_result_extent(p, 1), tl_result_extent(p, 2)};
    tl_point point = tl_resampled_point(p, first);
    for (int64_t channel = first % p->channels; count > 0; channel = 0, point = tl_next_point(point, extents)) {
        const mixture *deep = &all->of_axis[0][point.at[0]], *down = &all->of_axis[1][point.at[1]];
        const mixture *across = &all->of_axis[2][point.at[2]];
        int64_t length = tl_min(p->channels - channel, count);
        memset(to, 0, (size_t)length * sizeof *to);
        for (int64_t d = 0; d < deep->count; d++)
            for (int64_t h = 0; h < down->count; h++) {
                int64_t offset = tl_source_offset(p, point.item, deep->first + d, down->first + h, across->first);
                add_line((const float *)job->buffers[0] + offset + channel, p->channels, across,
                         deep->shares[d] * down->shares[h], length, to);
            }
        to += length;
        count -= length;
    }
}

static const mixture *list_mixtures(const tl_site *site, int axis) {
    const tl_resample_params *p = site->node->params;
    mixture *list = tl_arena_alloc(site->arena, (size_t)tl_result_extent(p, axis), sizeof *list);
    for (int64_t at = 0; list && at < tl_result_extent(p, axis); at++) {
        int64_t first = tl_source_bound(p, axis, at, false), end = tl_source_bound(p, axis, at, true);
        float *shares = tl_arena_alloc(site->arena, (size_t)(end - first) + 1, sizeof *shares);
        if (!shares)
            return NULL;
        for (int64_t source = first; source < end; source++)
            shares[source - first] = tl_share_of(p, axis, at, source);
        list[at] = (mixture){first, end - first, shares};
    }
    return list;
}

static int count_variants(const tl_site *site) {
    return tl_pieces_apply(site) && site->node->inputs[0].value->dtype == TALUS_F32;
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    mixtures *all = tl_arena_alloc(site->arena, 1, sizeof *all);
    for (int axis = 0; axis < 3; axis++)
        if (!all || !(all->of_axis[axis] = list_mixtures(site, axis)))
            return tl_out_of_memory();
    return tl_pieces_prepare(site, fill, all, task);
}

const tl_candidate tl_resample_cpu = {"listed shares", TL_CPU, count_variants, prepare};
