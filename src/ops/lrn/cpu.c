/* Response normalisation and its gradient on the CPU, as calls of the epilogue's vector routines on a few rows at a
 * time. What is summed over a window is put in rows with margins of zeros, so each place in the window is one call. */
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cpu/program.h"
#include "ops/lrn/params.h"

#include <math.h>
#include <string.h>

enum { TILE = 1024 };
enum { BASE, FACTOR, RESULT, FRAMED, BUFFER_COUNT };
enum { SHIFT, SCALE, EXPONENT, SLOPE, NUMBER_COUNT };

typedef struct normalising {
    const tl_cpu_epilogue *epilogue;
    int64_t rows, margin, buffer_size; /* of a tile */
    float numbers[NUMBER_COUNT][TL_ROUTINE_LANES];
} normalising;

typedef struct tile {
    const tl_lrn_params *params;
    const tl_routines *routines;
    int64_t rows;
    tl_rows buffers[BUFFER_COUNT], numbers[NUMBER_COUNT];
} tile;

static void apply(const tile *t, int code, tl_rows out, tl_rows a, tl_rows b, tl_rows c) {
    t->routines->of_code[code](&out, &a, &b, &c, t->rows, t->params->channels);
}

/* Sums the framed rows, and gives where. */
static tl_rows sum_window(const tile *t, tl_rows to, int64_t before, int64_t after) {
    tl_rows framed = t->buffers[FRAMED], sum = {(float *)framed.data - before, framed.pitch, false};
    for (int64_t place = 1 - before; place <= after; place++, sum = to)
        apply(t, TL_ADD, to, sum, (tl_rows){(float *)framed.data + place, framed.pitch, false}, sum);
    return sum;
}

static void find_factors(const tile *t, tl_rows x) {
    tl_rows base = t->buffers[BASE], factor = t->buffers[FACTOR];
    apply(t, TL_MULTIPLY, t->buffers[FRAMED], x, x, x);
    apply(t, TL_MULTIPLY_ADD, base, sum_window(t, base, t->params->before, t->params->after), t->numbers[SCALE],
          t->numbers[SHIFT]);
    apply(t, TL_LOG, factor, base, base, base);
    apply(t, TL_MULTIPLY, factor, factor, t->numbers[EXPONENT], factor);
    apply(t, TL_EXP, factor, factor, factor, factor);
}

/* As gradient.kernel.c has it. */
static void find_gradient(const tile *t, tl_rows x, tl_rows dy) {
    tl_rows direct = t->buffers[FACTOR], result = t->buffers[RESULT];
    apply(t, TL_MULTIPLY, direct, direct, dy, dy);
    apply(t, TL_MULTIPLY, result, direct, x, x);
    apply(t, TL_DIVIDE, t->buffers[FRAMED], result, t->buffers[BASE], result);
    apply(t, TL_MULTIPLY, result, sum_window(t, result, t->params->after, t->params->before), x, x);
    apply(t, TL_MULTIPLY_ADD, result, result, t->numbers[SLOPE], direct);
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const normalising *n = task->state;
    const tl_lrn_params *params = task->node->params;
    int64_t channels = params->channels;
    float *own = (float *)scratch + (int64_t)team->rank * BUFFER_COUNT * n->buffer_size;
    tile t = {params, n->epilogue->routines};
    for (int i = 0; i < FRAMED; i++)
        t.buffers[i] = (tl_rows){own + i * n->buffer_size, channels, false};
    float *framed = memset(own + FRAMED * n->buffer_size, 0, (size_t)n->buffer_size * sizeof *own);
    t.buffers[FRAMED] = (tl_rows){framed + n->margin, channels + n->margin, false};
    for (int i = 0; i < NUMBER_COUNT; i++)
        t.numbers[i] = (tl_rows){(float *)n->numbers[i], 0, true};
    tl_cpu_program program;
    tl_cpu_program_bind(&program, n->epilogue, buffers);
    tl_range share = tl_team_share(team, params->rows);
    for (int64_t row = share.begin; row < share.end; row += n->rows) {
        t.rows = tl_min(n->rows, share.end - row);
        tl_rows x = {(float *)buffers[0] + row * channels, channels, false};
        find_factors(&t, x);
        if (task->node->op_input_count == 1)
            apply(&t, TL_MULTIPLY, t.buffers[RESULT], x, t.buffers[FACTOR], x);
        else
            find_gradient(&t, x, (tl_rows){(float *)buffers[1] + row * channels, channels, false});
        tl_cpu_program_run(&program, (tl_tile){row * channels, channels, t.rows, channels}, t.buffers[RESULT].data,
                           channels);
    }
}

static double decode(tl_lrn_number number) {
    return ldexp((double)number.high + ldexp((double)number.low, -24), (int)number.exponent);
}

/* A power by way of the logarithm needs a positive base. */
static int count_variants(const tl_site *site) {
    const tl_lrn_params *p = site->node->params;
    return site->real == TALUS_F32 && p->type == TALUS_F32 && decode(p->shift) > 0 && decode(p->scale) >= 0;
}

static talus_status prepare(const tl_site *site, int variant, tl_task *task) {
    (void)variant;
    const tl_lrn_params *p = site->node->params;
    normalising *n = tl_arena_alloc(site->arena, 1, sizeof *n);
    if (!n)
        return tl_out_of_memory();
    *n = (normalising){tl_cpu_epilogue_prepare(site), tl_max(TILE / p->channels, 1),
                       tl_round_up(tl_max(p->before, p->after), TL_ROUTINE_LANES)};
    n->buffer_size = tl_round_up(n->rows * (p->channels + n->margin) + n->margin, TL_ROUTINE_LANES);
    const double numbers[] = {[SHIFT] = decode(p->shift),
                              [SCALE] = decode(p->scale),
                              [EXPONENT] = -decode(p->power),
                              [SLOPE] = -2 * decode(p->power) * decode(p->scale)};
    for (int i = 0; i < NUMBER_COUNT; i++)
        for (int lane = 0; lane < TL_ROUTINE_LANES; lane++)
            n->numbers[i][lane] = (float)numbers[i];
    task->scratch_bytes = (size_t)(n->buffer_size * BUFFER_COUNT * site->threads) * sizeof(float);
    task->run = run;
    task->state = n;
    return n->epilogue ? TALUS_OK : tl_out_of_memory();
}

const tl_candidate tl_lrn_cpu = {"framed rows", TL_CPU, count_variants, prepare};
