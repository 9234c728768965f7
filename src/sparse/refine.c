/* A method's own residual drifts from the true one. So each pass solves for a correction, from a residual scaled to a
 * length of 1, and x takes it only if the true residual falls. */
#include "sparse/solver.h"

#include <math.h>

enum { MOST_POOR_PASSES = 2 };

static const double poor_gain = 0.7, finest_goal_in_f32 = 1e-4, finest_goal_in_f64 = 1e-17;

static bool report(const tl_krylov *pass, void *user) {
    const tl_solving *job = user;
    const talus_solve_options *options = &job->solver->options;
    return !options->on_iteration(job->iterations + pass->iterations, pass->residual * job->residual / job->b_norm,
                                  options->user);
}

static void iterate(const tl_solving *job, tl_krylov *pass, const talus_buffer *r, const talus_buffer *correction) {
    static talus_status (*const methods[])(tl_krylov *, const talus_buffer *, const talus_buffer *) = {
        [TL_CG] = tl_cg, [TL_BICGSTAB] = tl_bicgstab, [TL_GMRES] = tl_gmres, [TL_MINRES] = tl_minres};
    (void)methods[job->solver->attempts[job->solver->current].method](pass, r, correction);
}

static void iterate_in_f32(tl_solving *job, tl_krylov *pass) {
    talus_linear_solver *solver = job->solver;
    tl_workspace *work = &solver->work;
    double *host = tl_system_staging(solver);
    talus_buffer staged = tl_share(solver->exact, TALUS_F32, solver->rows, host);
    talus_buffer r = tl_take(work, TALUS_F32, solver->rows), correction = tl_take(work, TALUS_F32, solver->rows);
    if (host)
        tl_scale_vector(solver->exact, &staged, 1, NULL, &job->r);
    tl_write(work, &r, host);
    pass->goal = fmax(pass->goal, finest_goal_in_f32);
    iterate(job, pass, &r, &correction);
    tl_read(work, &correction, host);
    if (tl_works(work))
        tl_scale_vector(solver->exact, &job->trial, 1 / solver->unit, NULL, &staged);
    tl_give_back(work, &correction);
    tl_give_back(work, &r);
    if (pass->end == TL_KRYLOV_SINGULAR) /* which f32 cannot tell */
        pass->end = TL_KRYLOV_BROKE_DOWN;
}

static void solve_directly(tl_solving *job) {
    talus_linear_solver *solver = job->solver;
    double *host = tl_system_staging(solver);
    if (!host)
        return;
    tl_read(solver->exact, &job->r, host);
    tl_work_note(solver->exact, tl_direct_solve(solver->direct, host, host + solver->rows));
    tl_write(solver->exact, &job->trial, host + solver->rows);
}

/* Leaves the correction in `trial`, and gives the iterations. */
static int64_t find_correction(tl_solving *job, double goal, int64_t max_iterations) {
    talus_linear_solver *solver = job->solver;
    const tl_attempt *attempt = &solver->attempts[solver->current];
    if (!job->r_is_current && !job->x_is_zero)
        tl_system_residual(solver, &job->b, &job->x, &job->r);
    tl_scale_vector(solver->exact, &job->r, 1 / job->residual, NULL, job->x_is_zero ? &job->b : &job->r);
    tl_krylov pass = {.work = &solver->work,
                      .a = tl_system_operator(solver),
                      .preconditioner = tl_system_preconditioner(solver),
                      .goal = fmax(goal / job->residual, finest_goal_in_f64),
                      .max_iterations = max_iterations,
                      .patience = attempt->patience,
                      .restart = solver->options.restart,
                      .keeps_best = true,
                      .on_iteration = solver->options.on_iteration ? report : NULL,
                      .user = job,
                      .end = TL_KRYLOV_REACHED};
    if (attempt->method == TL_DIRECT)
        solve_directly(job);
    else if (solver->exact == &solver->work)
        iterate(job, &pass, &job->r, &job->trial);
    else
        iterate_in_f32(job, &pass);
    job->end = pass.end;
    job->iterations += pass.iterations;
    return pass.iterations;
}

/* Gives the new residual over the old. */
static double try_correction(tl_solving *job) {
    tl_combine(job->solver->exact, &job->trial, job->residual, &job->trial, job->x_is_zero ? 0 : 1,
               job->x_is_zero ? NULL : &job->x, 0, NULL);
    double residual = tl_system_residual(job->solver, &job->b, &job->trial, &job->r), gain = residual / job->residual;
    job->r_is_current = residual < job->residual;
    if (job->r_is_current) {
        tl_swap(&job->x, &job->trial);
        job->residual = residual;
        job->x_is_zero = false;
    }
    return gain;
}

talus_status tl_refine(tl_solving *job) {
    talus_linear_solver *solver = job->solver;
    int64_t left = solver->attempts[solver->current].max_iterations;
    double goal = solver->options.tolerance * job->b_norm;
    for (int passes = 0, poor_passes = 0;; passes++) {
        left -= find_correction(job, passes ? goal / 2 : goal, left);
        TL_TRY(solver->work.status);
        double gain = try_correction(job);
        TL_TRY(solver->exact->status);
        if (job->end == TL_KRYLOV_STOPPED)
            return tl_fail(TALUS_CANCELLED, "interrupted");
        bool may_start_again = job->end == TL_KRYLOV_REACHED || (job->end == TL_KRYLOV_BROKE_DOWN && gain < poor_gain);
        if (tl_is_solved(job) || !may_start_again)
            return TALUS_OK;
        if (!job->r_is_current || (gain > poor_gain && ++poor_passes == MOST_POOR_PASSES)) {
            job->end = TL_KRYLOV_STALLED;
            return TALUS_OK;
        }
    }
}
