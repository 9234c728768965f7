/* Taking a batch on the CPU: items are converted a piece at a time, and go through the epilogue from L1. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "core/random.h"
#include "ir/counters.h"
#include "ops/batch/params.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/program.h"

enum { PIECE = 1024, LINE = 64 };

static const char *item_of_row(const tl_take_params *params, void *const *buffers, int64_t row, int64_t item_bytes) {
    const int64_t *counters = buffers[1];
    uint64_t item = (uint64_t)(params->from_start ? row : counters[TL_COUNTER_CURSOR] + params->first + row) %
                    (uint64_t)params->items;
    if (params->shuffled)
        item = tl_shuffled((uint64_t)counters[TL_COUNTER_SEED], (uint64_t)counters[TL_COUNTER_EPOCH], item,
                           (uint64_t)params->items);
    return (const char *)buffers[0] + (int64_t)item * item_bytes;
}

static void take_item(const tl_take_params *params, tl_cpu_program *program, const char *item, int64_t first) {
    _Alignas(LINE) float piece[PIECE], plane[PIECE];
    int64_t channels = params->channels, size = (int64_t)tl_dtype_size((talus_dtype)params->type);
    if (channels == 1 && params->type == TALUS_F32) {
        tl_cpu_program_run(program, (tl_tile){first, params->positions, 1, params->positions}, item, params->positions);
        return;
    }
    for (int64_t position = 0, count; position < params->positions; position += count) {
        count = tl_min(PIECE / channels, params->positions - position);
        for (int64_t channel = 0; channel < channels; channel++) {
            program->epilogue->routines->load(channels == 1 ? piece : plane,
                                              item + (channel * params->positions + position) * size, (int)params->type,
                                              1, count);
            for (int64_t i = 0; channels > 1 && i < count; i++)
                piece[i * channels + channel] = plane[i];
        }
        int64_t length = count * channels;
        tl_cpu_program_run(program, (tl_tile){first + position * channels, length, 1, length}, piece, length);
    }
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    (void)scratch;
    const tl_take_params *params = task->node->params;
    int64_t count = params->channels * params->positions;
    int64_t bytes = count * (int64_t)tl_dtype_size((talus_dtype)params->type);
    tl_cpu_program program;
    tl_cpu_program_bind(&program, task->state, buffers);
    tl_range rows = tl_team_share(team, params->batch);
    const char *next = item_of_row(params, buffers, rows.begin, bytes);
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const char *item = next;
        /* The processor cannot guess where a shuffle goes next. */
        next = item_of_row(params, buffers, row + 1, bytes);
        for (int64_t at = 0; at < tl_min(bytes, PIECE); at += LINE)
            __builtin_prefetch(next + at);
        take_item(params, &program, item, row * count);
    }
}

static int count_variants(const tl_site *site) {
    const tl_take_params *params = site->node->params;
    return site->real == TALUS_F32 && params->channels <= PIECE;
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    task->run = run;
    task->state = tl_cpu_epilogue_prepare(site);
    return task->state ? TALUS_OK : tl_out_of_memory();
}

const tl_candidate tl_take_batch_cpu = {"vector items", TL_CPU, count_variants, prepare};
