/* Softmax and cross-entropy on the CPU, a block of rows at a time, so that short rows share one call of the vector
 * exponential and one of the epilogue. */
#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/program.h"
#include "ops/softmax/params.h"

#include <math.h>

enum { BLOCK_ELEMENTS = 1024 };

static int64_t block_rows(const tl_row_params *params) {
    return tl_ceil_div(BLOCK_ELEMENTS, params->classes);
}

static int64_t block_size(const tl_row_params *params) {
    return tl_round_up(block_rows(params) * params->classes, TL_ROUTINE_LANES);
}

static void subtract_peak(const float *x, int64_t classes, float *shifted) {
    float peak = x[0];
#pragma omp simd reduction(max : peak)
    for (int64_t i = 1; i < classes; i++)
        peak = x[i] > peak ? x[i] : peak;
#pragma omp simd
    for (int64_t i = 0; i < classes; i++)
        shifted[i] = x[i] - peak;
}

static float sum_of(const float *row, int64_t classes) {
    double total = 0;
    for (int64_t i = 0; i < classes; i++)
        total += row[i];
    return (float)total;
}

/* Turns a row's exponentials into its result, and gives their sum. */
static float normalise(const tl_row_params *params, const float *shifted, float *row) {
    const int64_t classes = params->classes;
    const float total = sum_of(row, classes);
    if (params->takes_logarithm) {
        const float logarithm = logf(total);
#pragma omp simd
        for (int64_t i = 0; i < classes; i++)
            row[i] = shifted[i] - logarithm;
    } else {
#pragma omp simd
        for (int64_t i = 0; i < classes; i++)
            row[i] /= total;
    }
    return total;
}

/* Turns a row's softmax into its slopes. */
static float loss_of_row(const float *shifted, int64_t classes, float total, double label, float *row) {
    if (!(label >= 0 && label < (double)classes && label == (double)(int64_t)label)) {
        for (int64_t i = 0; i < classes; i++)
            row[i] = 0;
        return 0;
    }
    row[(int64_t)label] -= 1;
    return logf(total) - shifted[(int64_t)label];
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const tl_row_params *params = task->node->params;
    const tl_cpu_epilogue *epilogue = task->state;
    const float *x = buffers[0];
    float *losses = task->node->op_output_count ? buffers[task->node->input_count] : NULL;
    float *shifted = (float *)scratch + 2 * block_size(params) * team->rank, *result = shifted + block_size(params);
    const tl_rows from = {.data = shifted}, to = {.data = result};
    int64_t classes = params->classes;
    tl_cpu_program program;
    tl_cpu_program_bind(&program, epilogue, buffers);
    tl_range share = tl_team_share(team, params->rows);
    for (int64_t first = share.begin, rows; first < share.end; first += rows) {
        rows = tl_min(block_rows(params), share.end - first);
        int64_t count = rows * classes;
        for (int64_t at = 0; at < count; at += classes)
            subtract_peak(x + first * classes + at, classes, shifted + at);
        epilogue->routines->of_code[TL_EXP](&to, &from, &from, &from, 1, count);
        for (int64_t row = first, at = 0; at < count; row++, at += classes) {
            float total = normalise(params, shifted + at, result + at);
            if (losses)
                losses[row] =
                    loss_of_row(shifted + at, classes, total,
                                tl_element_get(buffers[1], (talus_dtype)params->label_type, row), result + at);
        }
        tl_cpu_program_run(&program, (tl_tile){first * classes, count, 1, count}, result, count);
    }
}

static int count_variants(const tl_site *site) {
    const tl_row_params *params = site->node->params;
    return site->real == TALUS_F32 && params->type == TALUS_F32;
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    task->scratch_bytes = (size_t)(2 * block_size(site->node->params) * site->threads) * sizeof(float);
    task->run = run;
    task->state = tl_cpu_epilogue_prepare(site);
    return task->state ? TALUS_OK : tl_out_of_memory();
}

const tl_candidate tl_softmax_cpu = {"whole rows", TL_CPU, count_variants, prepare};
