/* Regions on the CPU, a line of the last axis at a time. All that needs division is done once for each plane. */
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/pieces.h"
#include "ops/region/locate.kernel.h"

#include <string.h>

enum { WORTH_A_CALL = 8 };

static void fill_line(const tl_piece_job *job, tl_region_axis axis, int64_t offset, int64_t first, int64_t count,
                      float *to) {
    const tl_region_params *p = job->params;
    if (count < WORTH_A_CALL || (axis.step != 1 && axis.step != -1)) {
        for (int64_t i = 0; i < count; i++) {
            int64_t position = tl_source_position(axis, p->is_inverse, first + i);
            to[i] = position < 0 ? 0 : talus_read(job->buffers[0], p->type, offset + position * axis.stride);
        }
        return;
    }
    int64_t origin = p->is_inverse ? (first - axis.start) * axis.step : axis.start + first * axis.step;
    int64_t entry = axis.step == 1 ? -origin : origin - axis.extent + 1;
    int64_t begin = tl_min(tl_max(entry, 0), count), end = tl_min(tl_max(entry + axis.extent, 0), count);
    if (begin > 0 || end < count)
        memset(to, 0, (size_t)count * sizeof *to);
    if (begin < end)
        tl_piece_load(job, to + begin, job->buffers[0], p->type, offset + (origin + begin * axis.step) * axis.stride,
                      axis.step * axis.stride, end - begin);
}

static void fill_region(const tl_piece_job *job, int64_t first, int64_t count, float *to) {
    const tl_region_params *p = job->params;
    const void *starts = job->buffers[1], *mirrors = job->buffers[2];
    int last = (int)p->rank - 1;
    for (const int64_t end = first + count; first < end;) {
        int64_t item = tl_region_item(p, first);
        tl_region_axis down = tl_item_axis(p, last - 1, starts, mirrors, item);
        tl_region_axis across = tl_item_axis(p, last, starts, mirrors, item);
        int64_t line = first / across.size, column = first % across.size;
        int64_t plane = tl_region_source(p, starts, mirrors, item, line / down.size, 2);
        for (int64_t row = line % down.size; row < down.size && first < end; row++, column = 0) {
            int64_t length = tl_min(across.size - column, end - first);
            int64_t position = tl_source_position(down, p->is_inverse, row);
            if (plane < 0 || position < 0)
                memset(to, 0, (size_t)length * sizeof *to);
            else
                fill_line(job, across, plane + position * down.stride, column, length, to);
            first += length;
            to += length;
        }
    }
}

static talus_status prepare_region(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    return tl_pieces_prepare(site, fill_region, NULL, task);
}

const tl_candidate tl_region_cpu = {"lines", TL_CPU, tl_pieces_apply, prepare_region};

/* Scattering keeps a chain of each row's sources in its scratch memory: the first for each row, and then the next for
 * each source, or -1. */
static void fill_scattered(const tl_piece_job *job, int64_t first, int64_t count, float *to) {
    enum { STRETCH = 256 };
    const tl_scatter_params *p = job->params;
    const int64_t *heads = job->scratch, *next = heads + p->rows;
    memset(to, 0, (size_t)count * sizeof *to);
    for (int64_t done = 0, length; done < count; done += length) {
        int64_t column = (first + done) % p->width;
        length = tl_min(tl_min(p->width - column, count - done), STRETCH);
        for (int64_t source = heads[(first + done) / p->width]; source >= 0; source = next[source]) {
            float terms[STRETCH];
            tl_piece_load(job, terms, job->buffers[0], p->type, source * p->width + column, 1, length);
#pragma omp simd
            for (int64_t i = 0; i < length; i++)
                to[done + i] += terms[i];
        }
    }
}

static void run_scatter(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const tl_scatter_params *p = task->node->params;
    int64_t *heads = scratch, *next = heads + p->rows;
    tl_range rows = tl_team_share(team, p->rows);
    for (int64_t row = rows.begin; row < rows.end; row++)
        heads[row] = -1;
    for (int64_t source = p->count - 1; source >= 0; source--) {
        int64_t row = tl_read_position(buffers[1], p->index_type, source);
        if (row >= rows.begin && row < rows.end) {
            next[source] = heads[row];
            heads[row] = source;
        }
    }
    tl_team_barrier(team);
    tl_pieces_run(task, team, buffers, scratch);
}

static talus_status prepare_scatter(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_scatter_params *p = site->node->params;
    TL_TRY(tl_pieces_prepare(site, fill_scattered, NULL, task));
    task->scratch_bytes = (size_t)(p->rows + p->count) * sizeof(int64_t);
    task->run = run_scatter;
    return TALUS_OK;
}

const tl_candidate tl_scatter_cpu = {"chains", TL_CPU, tl_pieces_apply, prepare_scatter};
