/* Timing a solve, its set-up, and the product with a vector. */
#include "core/calls.h"
#include "core/os/clock.h"
#include "sparse/solver.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

enum { ROUNDS = 3, REPEATS = 10 };

typedef struct timing {
    const talus_matrix *matrix;
    talus_solve_options options;
    double *b, *x;
    talus_solve_result first, again;
    double whole[ROUNDS], setup[ROUNDS], reused[ROUNDS];
    double product_rate, copy_rate; /* in bytes a second */
    size_t peak_bytes;
    json_t *profile;
} timing;

static double median(const double *three) {
    return fmax(fmin(three[0], three[1]), fmin(fmax(three[0], three[1]), three[2]));
}

typedef enum streaming { PRODUCT, COPY_BY_DRIVER, COPY_BY_KERNEL } streaming;

static double time_streaming(tl_workspace *work, streaming kind, const tl_blocks *a, const talus_buffer *from,
                             const talus_buffer *to) {
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        double started = tl_seconds();
        for (int i = 0; i < REPEATS; i++)
            if (kind == PRODUCT)
                tl_blocks_multiply(work, a, to, (tl_product){1, from});
            else if (kind == COPY_BY_DRIVER)
                tl_copy(work, to, from);
            else
                tl_scale_vector(work, to, 1, NULL, from);
        tl_work_note(work, talus_context_wait(work->context));
        best = fmin(best, (tl_seconds() - started) / REPEATS);
    }
    return best;
}

/* The product must read the matrix and x, and write y. The copy is of the matrix's values, the faster of two ways. */
static talus_status time_product(timing *at, talus_linear_solver *solver) {
    tl_workspace *work = solver->exact;
    const tl_blocks *a = &solver->a;
    talus_buffer x = tl_share(work, TALUS_F64, a->rows, at->x), y = tl_take(work, TALUS_F64, a->rows);
    talus_buffer copy = tl_take(work, TALUS_F64, a->values.count);
    double entries = (double)a->values.count;
    at->product_rate = (12 * entries + 20 * (double)a->rows) / time_streaming(work, PRODUCT, a, &x, &y);
    at->copy_rate = 16 * entries /
                    fmin(time_streaming(work, COPY_BY_DRIVER, a, &a->values, &copy),
                         time_streaming(work, COPY_BY_KERNEL, a, &a->values, &copy));
    return work->status;
}

/* Round -1 builds the kernels, and round ROUNDS takes the profile. */
static talus_status run_round(timing *at, int round, talus_linear_solver *solver) {
    solver->work.profile = round == ROUNDS ? at->profile : NULL;
    solver->work.last_mark = tl_seconds();
    TL_TRY(talus_linear_solve(solver, at->b, NULL, at->x, round == ROUNDS ? NULL : &at->first));
    at->peak_bytes = solver->work.held_bytes;
    if (round < 0 || round == ROUNDS)
        return round < 0 ? time_product(at, solver) : TALUS_OK;
    TL_TRY(talus_linear_solve(solver, at->b, NULL, at->x, &at->again));
    at->whole[round] = at->first.seconds - at->first.transfer_seconds;
    at->setup[round] = at->first.setup_seconds;
    at->reused[round] = at->again.seconds - at->again.transfer_seconds;
    return TALUS_OK;
}

static talus_status run_rounds(timing *at) {
    talus_status status = TALUS_OK;
    for (int round = -1; status == TALUS_OK && round < ROUNDS + (at->profile != NULL); round++) {
        talus_linear_solver *solver;
        status = talus_linear_solver_create(at->matrix, &at->options, &solver);
        if (status == TALUS_OK)
            status = run_round(at, round, solver);
        talus_linear_solver_destroy(solver);
    }
    return status;
}

static talus_status describe(const timing *at, char **json) {
    const talus_solve_result *result = &at->again;
    double reused = median(at->reused);
    json_t *figures = json_pack(
        "{ss ss ss sI sI sI sf sf sf sf sf sf sf sf sO*}", "device", result->device, "method", result->method,
        "preconditioner", result->preconditioner, "rows", (json_int_t)at->matrix->rows, "entries",
        (json_int_t)tl_matrix_entries(at->matrix), "iterations", (json_int_t)result->iterations, "residual",
        result->residual, "seconds", median(at->whole), "setup_s", median(at->setup), "solve_s", reused, "ms",
        1e3 * reused / fmax(1, (double)result->iterations), "peak_gib", (double)at->peak_bytes / (1 << 30),
        "product_gb_per_s", at->product_rate / 1e9, "copy_gb_per_s", at->copy_rate / 1e9, "profile", at->profile);
    *json = json_dumps(figures, 0);
    json_decref(figures);
    return *json ? TALUS_OK : tl_out_of_memory();
}

talus_status talus_bench_solve(const talus_matrix *matrix, const talus_solve_options *options, int32_t with_profile,
                               char **json) {
    TL_REQUIRE(json);
    *json = NULL;
    TL_REQUIRE(matrix);
    timing at = {matrix, .first.size = sizeof at.first, .again.size = sizeof at.again};
    TL_TRY(tl_options_read("talus_solve_options", options, &at.options, sizeof at.options));
    if (tl_matrix_entries(matrix) == 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: has no entries, so there is nothing to time", tl_matrix_name(matrix));
    talus_linear_solver *lender; /* of the context, which keeps the kernels from round to round */
    TL_TRY(talus_linear_solver_create(matrix, options, &lender));
    at.options.size = sizeof at.options;
    at.options.context = lender->work.context;
    at.b = malloc(2 * (size_t)matrix->rows * sizeof *at.b);
    at.x = at.b ? at.b + matrix->rows : NULL;
    at.profile = with_profile ? json_object() : NULL;
    for (int64_t i = 0; at.b && i < matrix->rows; i++)
        at.b[i] = 1;
    talus_status status = at.b ? run_rounds(&at) : tl_out_of_memory();
    if (status == TALUS_OK)
        status = describe(&at, json);
    json_decref(at.profile);
    free(at.b);
    talus_linear_solver_destroy(lender);
    return status;
}
