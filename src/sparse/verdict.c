#include "sparse/solver.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

static bool annuls_a_translation(const talus_linear_solver *solver, double *scratch) {
    int64_t block = solver->options.block;
    for (int64_t axis = 0; axis < block; axis++) {
        for (int64_t i = 0; i < solver->rows; i++)
            scratch[i] = i % block == axis;
        if (tl_matrix_annuls(solver->matrix, scratch))
            return true;
    }
    return false;
}

bool tl_shows_singular(const tl_solving *job, double *scratch) {
    talus_linear_solver *solver = job->solver;
    if (!solver->matrix || (job->end == TL_KRYLOV_AT_LIMIT && solver->asked.max_iterations))
        return false;
    if (annuls_a_translation(solver, scratch)) {
        tl_set_message("a constant vector has a product of zero with it");
        return true;
    }
    tl_read(solver->exact, job->r_is_current ? &job->x : &job->trial, scratch);
    if (!tl_works(solver->exact) || !tl_matrix_annuls(solver->matrix, scratch))
        return false;
    tl_set_message("x grows without bound along a vector whose product with it is zero");
    return true;
}

bool tl_is_at_rounding(const tl_solving *job, double *scratch) {
    talus_linear_solver *solver = job->solver;
    if (!solver->matrix || job->x_is_zero)
        return false;
    tl_read(solver->exact, &job->x, scratch);
    return tl_works(solver->exact) && job->residual <= DBL_EPSILON * tl_matrix_terms(solver->matrix, scratch);
}

tl_label tl_attempt_label(const tl_attempt *attempt) {
    tl_label label;
    bool is_bare = attempt->preconditioner == TL_NONE;
    snprintf(label.text, sizeof label.text, "%s%s%s%s",
             attempt->method == TL_DIRECT ? "a direct solve" : tl_method_names[attempt->method],
             is_bare ? "" : " with ", is_bare ? "" : tl_preconditioner_names[attempt->preconditioner],
             attempt->preconditioner == TL_MULTIGRID && attempt->has_f64_levels ? " in f64" : "");
    return label;
}

static const char *remedy_for(const tl_solving *job) {
    const talus_linear_solver *solver = job->solver;
    tl_method method = solver->attempts[solver->current].method;
    if ((method == TL_CG || method == TL_MINRES) && !tl_is_symmetric(solver))
        return "it needs a symmetric matrix, so use gmres or bicgstab";
    if (job->end == TL_KRYLOV_INDEFINITE)
        return "use minres with jacobi, or gmres";
    if (job->end == TL_KRYLOV_AT_LIMIT)
        return "allow more iterations, or choose another preconditioner";
    return solver->attempt_count == 1 ? "leave the method, preconditioner and iteration limit to talus"
                                      : "check the scaling of the equations, and that they have a solution";
}

void tl_explain_end(const tl_solving *job, bool with_remedy) {
    static const char *const ends[] = {[TL_KRYLOV_AT_LIMIT] = "reached its iteration limit",
                                       [TL_KRYLOV_STALLED] = "stalled",
                                       [TL_KRYLOV_BROKE_DOWN] = "broke down",
                                       [TL_KRYLOV_INDEFINITE] = "found the matrix or preconditioner indefinite",
                                       [TL_KRYLOV_SINGULAR] = "met a direction whose product with it is zero",
                                       [TL_KRYLOV_STOPPED] = "was stopped"};
    tl_set_message("%s %s, at a residual of %.3g after %lld iterations%s%s",
                   tl_attempt_label(&job->solver->attempts[job->solver->current]).text, ends[job->end],
                   job->residual / job->b_norm, (long long)job->iterations, with_remedy ? "; " : "",
                   with_remedy ? remedy_for(job) : "");
}

talus_status tl_refuse_as_singular(const talus_linear_solver *solver) {
    return tl_fail(TALUS_SINGULAR,
                   "%s: is singular, to the precision of f64: %s; look for missing supports or boundary conditions, "
                   "and for repeated equations",
                   solver->name, talus_error());
}
