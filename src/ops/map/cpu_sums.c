/* A map with summed outputs on the CPU. Each part is a fixed share of the rows. The epilogue stores a block of the
 * terms in scratch memory, where they are added up while they are in cache. */
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/epilogue.h"
#include "ops/cpu/isa.h"
#include "ops/cpu/kernels.h"

#include <string.h>

enum { BLOCK = 8192, FEWEST_ROWS = 8 };

typedef struct summing {
    const tl_cpu_epilogue *epilogue;
    const tl_kernels *kernels;
    int64_t parts, columns, rows; /* rows of a block */
    int count, buffers[TL_MAX_OUTPUTS];
    size_t bytes; /* of scratch, for one sum of one part: its totals as doubles, a row, and a block */
} summing;

static void sum_part(const tl_node *node, const summing *s, void *const *buffers, char *scratch, int64_t part) {
    void *redirected[TL_MAX_OPERANDS];
    memcpy(redirected, buffers, (size_t)(node->input_count + node->output_count) * sizeof *buffers);
    for (int i = 0; i < s->count; i++)
        memset(scratch + i * s->bytes, 0, (size_t)s->columns * sizeof(double));
    int64_t height = node->count / s->columns, end = height * (part + 1) / s->parts;
    for (int64_t row = height * part / s->parts; row < end; row += s->rows) {
        int64_t rows = tl_min(s->rows, end - row), first = row * s->columns;
        for (int i = 0; i < s->count; i++) {
            /* An address such that element `first` falls at the block's start. */
            uintptr_t block =
                (uintptr_t)(scratch + i * s->bytes) + (size_t)s->columns * (sizeof(double) + sizeof(float));
            redirected[s->buffers[i]] =
                (void *)(block - (size_t)first * sizeof(float)); // NOLINT(performance-no-int-to-ptr)
        }
        tl_cpu_epilogue_apply(s->epilogue, redirected, first, rows * s->columns, NULL);
        for (int i = 0; i < s->count; i++) {
            double *totals = (double *)(scratch + i * s->bytes);
            float *sums = (float *)(totals + s->columns);
            s->kernels->sum_rows(sums, sums + s->columns, s->columns, rows, s->columns);
            for (int64_t column = 0; column < s->columns; column++)
                totals[column] += sums[column];
        }
    }
    for (int i = 0; i < s->count; i++)
        for (int64_t column = 0; column < s->columns; column++)
            ((float *)buffers[s->buffers[i]])[part * s->columns + column] =
                (float)((const double *)(scratch + i * s->bytes))[column];
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const summing *s = task->state;
    tl_range parts = tl_team_share(team, s->parts);
    for (int64_t part = parts.begin; part < parts.end; part++)
        sum_part(task->node, s, buffers, (char *)scratch + (size_t)(part * s->count) * s->bytes, part);
}

static int count_variants(const tl_site *site) {
    return site->real == TALUS_F32 && tl_node_sums(site->node);
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_node *node = site->node;
    const int64_t *dims = tl_node_sums(node)->shape.dims;
    summing *s = tl_arena_alloc(site->arena, 1, sizeof *s);
    if (!s)
        return tl_out_of_memory();
    *s = (summing){tl_cpu_epilogue_prepare(site), TL_FOR_ISA(tl_kernels, site->device->isa), dims[0], dims[1],
                   .rows = tl_min(tl_max(BLOCK / dims[1], FEWEST_ROWS), node->count / dims[1])};
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i].is_summed)
            s->buffers[s->count++] = node->input_count + i;
    s->bytes = (size_t)tl_round_up((s->rows + 3) * s->columns * (int64_t)sizeof(float), 64);
    task->scratch_bytes = (size_t)(s->parts * s->count) * s->bytes;
    task->run = run;
    task->state = s;
    return s->epilogue ? TALUS_OK : tl_out_of_memory();
}

const tl_candidate tl_map_sums_cpu = {"blocks of rows", TL_CPU, count_variants, prepare, .takes_sums = true};
