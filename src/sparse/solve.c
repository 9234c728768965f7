#include "core/calls.h"
#include "core/os/clock.h"
#include "sparse/solver.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A b whose length is outside this range, or its inverse, is scaled first, so that squares fit in f64. */
static const double longest_plain_b = 1e100;

typedef struct call {
    tl_solving job;
    const double *b, *start;
    double *x;   /* scratch until the end */
    double *own; /* scaled copies of `b` and `start`, if they are needed */
    int exponent;
    bool has_x;
    talus_solve_result result;
} call;

static void stop_clock(talus_linear_solver *solver, double started, double *seconds) {
    tl_work_note(&solver->work, talus_context_wait(solver->work.context));
    *seconds += tl_seconds() - started;
}

static talus_status load(talus_linear_solver *solver, talus_solve_result *result) {
    double started = tl_seconds();
    TL_TRY(tl_check_system(solver));
    stop_clock(solver, started, &result->setup_seconds);
    started = tl_seconds();
    talus_status status = tl_system_load(solver);
    stop_clock(solver, started, &result->transfer_seconds);
    started = tl_seconds();
    if (status == TALUS_OK)
        status = tl_choose_attempts(solver);
    stop_clock(solver, started, &result->setup_seconds);
    if (status != TALUS_OK)
        tl_system_unload(solver);
    solver->is_loaded = status == TALUS_OK;
    return status;
}

static talus_status find_largest(const char *name, const double *values, int64_t count, double *largest) {
    *largest = 0;
    for (int64_t i = 0; i < count; i++)
        if (isfinite(values[i]))
            *largest = fmax(*largest, fabs(values[i]));
        else
            return tl_fail(TALUS_BAD_INPUT, "row %lld of %s is %g; give finite numbers", (long long)i + 1, name,
                           values[i]);
    return TALUS_OK;
}

static void share_b(call *at) {
    tl_solving *job = &at->job;
    tl_workspace *exact = job->solver->exact;
    double started = tl_seconds();
    tl_give_back(exact, &job->b);
    job->b = tl_share(exact, TALUS_F64, job->solver->rows, at->b);
    stop_clock(job->solver, started, &at->result.transfer_seconds);
    job->residual = job->b_norm = sqrt(tl_dot(exact, &job->b, &job->b));
}

static talus_status take_b(call *at) {
    int64_t rows = at->job.solver->rows;
    share_b(at);
    TL_TRY(at->job.solver->exact->status);
    if (at->job.b_norm > 1 / longest_plain_b && at->job.b_norm < longest_plain_b && at->b != at->x)
        return TALUS_OK;
    double largest;
    TL_TRY(find_largest("the right-hand side", at->b, rows, &largest));
    if (!(at->own = malloc((2 * (size_t)rows + 1) * sizeof *at->own)))
        return tl_out_of_memory();
    (void)frexp(largest, &at->exponent);
    for (int64_t i = 0; i < rows; i++) {
        at->own[i] = ldexp(at->b[i], -at->exponent);
        at->own[rows + i] = at->start ? ldexp(at->start[i], -at->exponent) : 0;
    }
    at->b = at->own;
    at->start = at->start && largest > 0 ? at->own + rows : NULL;
    share_b(at);
    return at->job.solver->exact->status;
}

static talus_status take_start(call *at) {
    tl_solving *job = &at->job;
    talus_linear_solver *solver = job->solver;
    job->x = tl_take(solver->exact, TALUS_F64, solver->rows);
    job->r = tl_take(solver->exact, TALUS_F64, solver->rows);
    job->trial = tl_take(solver->exact, TALUS_F64, solver->rows);
    job->x_is_zero = true;
    if (at->start) {
        double started = tl_seconds(), largest;
        tl_write(solver->exact, &job->x, at->start);
        stop_clock(solver, started, &at->result.transfer_seconds);
        double residual = tl_system_residual(solver, &job->b, &job->x, &job->r);
        if (!isfinite(residual) && tl_works(solver->exact))
            TL_TRY(find_largest("the first guess", at->start, solver->rows, &largest));
        job->r_is_current = isfinite(residual);
        job->x_is_zero = !job->r_is_current;
        job->residual = job->r_is_current ? residual : job->b_norm;
    }
    at->has_x = true;
    return solver->exact->status;
}

/* TALUS_NOT_CONVERGED leaves the message to the caller. */
static talus_status make_attempt(call *at) {
    talus_linear_solver *solver = at->job.solver;
    if (!solver->is_set_up) {
        double started = tl_seconds();
        talus_status status = tl_system_set_up(solver);
        stop_clock(solver, started, &at->result.setup_seconds);
        solver->is_set_up = status == TALUS_OK;
        if (status != TALUS_OK) {
            tl_system_tear_down(solver);
            return status;
        }
    }
    TL_TRY(tl_refine(&at->job));
    if (tl_is_solved(&at->job))
        return TALUS_OK;
    return tl_shows_singular(&at->job, at->x) ? TALUS_SINGULAR : TALUS_NOT_CONVERGED;
}

static bool direct_is_next(const talus_linear_solver *solver) {
    return solver->current == 0 && solver->attempt_count > 1 && solver->attempts[1].method == TL_DIRECT;
}

/* After an attempt that ran and fell short: the failure, or TALUS_OK and a message if another is worth making. A direct
 * solve that is cheap gets to check what an iteration suggests. */
static talus_status judge(call *at) {
    tl_solving *job = &at->job;
    talus_linear_solver *solver = job->solver;
    bool is_final =
        solver->current + 1 == solver->attempt_count || solver->attempts[solver->current].method == TL_DIRECT;
    if (!direct_is_next(solver) && tl_is_at_rounding(job, at->x))
        return tl_fail(TALUS_NOT_CONVERGED,
                       "%s: did not converge: rounding in f64 keeps the residual near %.3g for this system; allow a "
                       "larger tolerance",
                       solver->name, job->residual / job->b_norm);
    if (job->end == TL_KRYLOV_SINGULAR && !tl_is_symmetric(solver)) /* then CG proves nothing */
        job->end = TL_KRYLOV_BROKE_DOWN;
    bool is_singular = job->end == TL_KRYLOV_SINGULAR && !direct_is_next(solver);
    tl_explain_end(job, is_final && !is_singular);
    if (is_singular)
        return tl_refuse_as_singular(solver);
    return is_final ? tl_fail_at(TALUS_NOT_CONVERGED, "%s: did not converge", solver->name) : TALUS_OK;
}

/* An attempt that could not be made, for want of memory or of SuiteSparse, is passed over. */
static talus_status pass_over(call *at, talus_status status) {
    talus_linear_solver *solver = at->job.solver;
    bool is_direct = solver->attempts[solver->current].method == TL_DIRECT;
    if (solver->attempt_count == 1 || (status != TALUS_OUT_OF_MEMORY && (status != TALUS_BAD_INPUT || !is_direct)))
        return status;
    solver->work.status = TALUS_OK;
    if (solver->current + 1 < solver->attempt_count)
        return TALUS_OK;
    return at->job.iterations ? tl_fail_at(TALUS_NOT_CONVERGED, "%s: did not converge by iterating", solver->name)
                              : status;
}

static talus_status attempt_in_turn(call *at) {
    talus_linear_solver *solver = at->job.solver;
    for (talus_status status; (status = make_attempt(at)) != TALUS_OK; solver->current++) {
        if (status == TALUS_SINGULAR)
            return tl_refuse_as_singular(solver);
        TL_TRY(status == TALUS_NOT_CONVERGED ? judge(at) : pass_over(at, status));
        tl_notify(&solver->notices, "%s; trying %s", talus_error(),
                  tl_attempt_label(&solver->attempts[solver->current + 1]).text);
        tl_system_tear_down(solver);
    }
    return TALUS_OK;
}

static talus_status solve(call *at) {
    talus_linear_solver *solver = at->job.solver;
    if (!solver->is_loaded)
        TL_TRY(load(solver, &at->result));
    TL_TRY(take_b(at));
    TL_TRY(take_start(at));
    if (tl_is_solved(&at->job))
        return TALUS_OK;
    if (solver->matrix && solver->traits.first_empty_row >= 0) {
        tl_set_message("row %lld is all zeros", (long long)solver->traits.first_empty_row + 1);
        return tl_refuse_as_singular(solver);
    }
    return attempt_in_turn(at);
}

static talus_status undo_scaling(const call *at) {
    double largest = 0;
    for (int64_t i = 0; i < at->job.solver->rows; i++)
        largest = fmax(largest, fabs(at->x[i] = ldexp(at->x[i], at->exponent)));
    if (!isnormal(largest))
        return tl_fail(TALUS_NOT_CONVERGED, "%s: the solution is outside the range of f64; choose other units",
                       at->job.solver->name);
    return TALUS_OK;
}

static talus_status give_x(call *at) {
    talus_linear_solver *solver = at->job.solver;
    double started = tl_seconds();
    solver->exact->status = TALUS_OK;
    if (at->job.x_is_zero)
        memset(at->x, 0, (size_t)solver->rows * sizeof *at->x);
    else
        tl_read(solver->exact, &at->job.x, at->x);
    at->result.transfer_seconds += tl_seconds() - started;
    at->result.residual = at->job.b_norm > 0 ? at->job.residual / at->job.b_norm : 0;
    TL_TRY(solver->exact->status);
    return at->exponent && !at->job.x_is_zero ? undo_scaling(at) : TALUS_OK;
}

static talus_status solve_and_tidy(call *at) {
    talus_linear_solver *solver = at->job.solver;
    solver->work.status = solver->host.status = TALUS_OK;
    talus_status status = solve(at), given = at->has_x ? give_x(at) : TALUS_OK;
    talus_buffer *vectors[] = {&at->job.b, &at->job.x, &at->job.r, &at->job.trial};
    for (int i = 0; solver->is_loaded && i < 4; i++)
        tl_give_back(solver->exact, vectors[i]);
    free(at->own);
    const tl_attempt *attempt = &solver->attempts[solver->current];
    at->result.method = tl_method_names[attempt->method];
    at->result.preconditioner = tl_preconditioner_names[attempt->preconditioner];
    if (status != TALUS_OK && solver->current > 0) { /* another b starts afresh */
        tl_system_tear_down(solver);
        solver->current = 0;
    }
    return given != TALUS_OK ? given : status;
}

/* A device that "auto" chose may turn out unable to build the kernels. */
static talus_status step_down(talus_linear_solver *solver) {
    tl_device *device = tl_context_device(solver->work.context);
    talus_context *next;
    if (solver->options.context)
        return TALUS_NO_DEVICE;
    TL_TRY(tl_device_step_down(solver->options.device, &solver->notices, &device));
    TL_TRY(tl_context_on(device, NULL, (int)solver->options.threads, &next));
    tl_system_unload(solver);
    talus_context_destroy(solver->work.context);
    solver->work.context = next;
    return TALUS_OK;
}

talus_status talus_linear_solve(talus_linear_solver *solver, const double *b, const double *start, double *x,
                                talus_solve_result *result) {
    TL_REQUIRE(solver);
    TL_REQUIRE(b);
    TL_REQUIRE(x);
    TL_TRY(tl_result_check("talus_solve_result", result));
    double started = tl_seconds();
    call at;
    talus_status status;
    do {
        at = (call){{solver}, b, start, x, .result = {.size = sizeof at.result, .residual = NAN}};
        status = solve_and_tidy(&at);
    } while (status == TALUS_NO_DEVICE && (b != x || !at.has_x) && step_down(solver) == TALUS_OK);
    at.result.converged = status == TALUS_OK;
    at.result.iterations = at.job.iterations;
    at.result.device = tl_context_device(solver->work.context)->name;
    at.result.seconds = tl_seconds() - started;
    tl_result_write(result, &at.result, sizeof at.result);
    return status;
}
