#include "core/numbers.h"
#include "sparse/solver.h"

/* Up to so many rows a direct solve takes seconds at most, and so is the second attempt. Otherwise it is the last. */
enum { SMALL_ROWS = 30000 };
/* An attempt that others follow is given up after so many iterations, or so many in a row without gain. */
enum { BRIEF_LIMIT = 1000, BRIEF_PATIENCE = 100, LONG_PATIENCE = 3000 };

/* With no more than this beside a diagonal of 1, Jacobi leaves a condition number below 20. */
static const double weak_coupling = 0.9;

static bool has_one_sign(const talus_linear_solver *solver) {
    return tl_max(solver->traits.positive, solver->traits.negative) == solver->rows;
}

static bool has_full_diagonal(const talus_linear_solver *solver) {
    return solver->traits.positive + solver->traits.negative == solver->rows;
}

bool tl_is_symmetric(const talus_linear_solver *solver) {
    return solver->matrix ? tl_blocks_are_symmetric(solver->exact, &solver->a) : solver->op.is_symmetric != 0;
}

static void add(talus_linear_solver *solver, tl_method method, tl_preconditioner preconditioner, bool is_brief) {
    solver->attempts[solver->attempt_count++] =
        (tl_attempt){method, preconditioner, solver->asked.has_f64_levels,
                     is_brief ? BRIEF_LIMIT : tl_min(tl_max(1000, 10 * solver->rows), 100000),
                     is_brief ? BRIEF_PATIENCE : LONG_PATIENCE};
}

static void list_for_operator(talus_linear_solver *solver) {
    tl_preconditioner preconditioner = solver->op.diagonal ? TL_JACOBI : TL_NONE;
    add(solver, solver->op.is_symmetric ? TL_CG : TL_BICGSTAB, preconditioner, false);
    add(solver, solver->op.is_symmetric ? TL_MINRES : TL_GMRES, preconditioner, false);
}

static void list_for_symmetric(talus_linear_solver *solver, bool suits_multigrid) {
    if (suits_multigrid)
        add(solver, TL_CG, TL_MULTIGRID, true);
    if (suits_multigrid && solver->precision == TL_MIXED) {
        add(solver, TL_CG, TL_MULTIGRID, false);
        solver->attempts[solver->attempt_count - 1].has_f64_levels = true;
    }
    if (has_one_sign(solver))
        add(solver, TL_CG, TL_JACOBI, false);
    add(solver, TL_MINRES, TL_JACOBI, false);
}

static void list_for_general(talus_linear_solver *solver, bool suits_multigrid) {
    if (solver->traits.coupling <= weak_coupling)
        add(solver, TL_BICGSTAB, TL_JACOBI, true);
    else if (suits_multigrid && solver->rows > SMALL_ROWS)
        add(solver, TL_BICGSTAB, TL_MULTIGRID, true);
    if (has_full_diagonal(solver)) {
        add(solver, TL_BICGSTAB, TL_ILU, true);
        add(solver, TL_GMRES, TL_ILU, false);
    }
    add(solver, TL_GMRES, TL_JACOBI, false);
}

static void add_direct(talus_linear_solver *solver) {
    int at = solver->attempt_count++;
    for (; solver->rows <= SMALL_ROWS && at > 1; at--)
        solver->attempts[at] = solver->attempts[at - 1];
    solver->attempts[at] = (tl_attempt){TL_DIRECT, TL_NONE};
    if (at == 1) {
        solver->attempts[0].max_iterations = BRIEF_LIMIT;
        solver->attempts[0].patience = BRIEF_PATIENCE;
    }
}

/* What the caller left open is as in the first attempt that agrees with the rest, or else in the very first. */
static void keep_as_asked(talus_linear_solver *solver) {
    const tl_attempt *asked = &solver->asked;
    tl_attempt like = solver->attempts[0];
    for (int i = solver->attempt_count - 1; i >= 0; i--)
        if (solver->attempts[i].method == asked->method)
            like = solver->attempts[i];
    solver->attempt_count = 0;
    add(solver, asked->method ? asked->method : like.method,
        asked->method == TL_DIRECT ? TL_NONE
        : asked->preconditioner    ? asked->preconditioner
                                   : like.preconditioner,
        false);
    solver->attempts[0].patience = 0;
    if (asked->max_iterations)
        solver->attempts[0].max_iterations = asked->max_iterations;
}

static talus_status check_operator(const talus_linear_solver *solver) {
    const tl_attempt *asked = &solver->asked;
    if (asked->method == TL_DIRECT || asked->preconditioner > TL_JACOBI)
        return tl_fail(TALUS_BAD_INPUT, "%s needs the matrix's entries, which an operator lacks; give a talus_matrix",
                       asked->method == TL_DIRECT ? "a direct solve" : tl_preconditioner_names[asked->preconditioner]);
    if (asked->preconditioner == TL_JACOBI && !solver->op.diagonal)
        return tl_fail(TALUS_BAD_INPUT, "jacobi needs the operator's diagonal; set that");
    return TALUS_OK;
}

static talus_status check_matrix(const talus_linear_solver *solver) {
    const tl_matrix_traits *traits = &solver->traits;
    if (traits->not_finite)
        return tl_fail(TALUS_BAD_INPUT, "%s: has %lld entries that are inf or NaN, the first in row %lld; correct them",
                       solver->name, (long long)traits->not_finite, (long long)traits->first_not_finite_row + 1);
    if (solver->asked.preconditioner == TL_ILU && !has_full_diagonal(solver))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: has %lld zeros on its diagonal, where ilu0 needs pivots; leave the preconditioner to talus",
                       solver->name, (long long)(solver->rows - traits->positive - traits->negative));
    if (solver->asked.preconditioner == TL_MULTIGRID && !has_one_sign(solver))
        return tl_fail(
            TALUS_BAD_INPUT,
            "%s: its diagonal has zeros or both signs, which multigrid cannot take; leave the preconditioner "
            "to talus",
            solver->name);
    return TALUS_OK;
}

talus_status tl_check_system(talus_linear_solver *solver) {
    if (!solver->matrix)
        return check_operator(solver);
    solver->traits = tl_matrix_examine(solver->matrix, false);
    tl_work_mark(&solver->work, "examine", 0);
    return check_matrix(solver);
}

talus_status tl_choose_attempts(talus_linear_solver *solver) {
    const tl_attempt *asked = &solver->asked;
    bool suits_multigrid = has_one_sign(solver) && solver->traits.coupling > weak_coupling;
    solver->attempt_count = solver->current = 0;
    if (!solver->matrix)
        list_for_operator(solver);
    else if ((!asked->method || !asked->preconditioner) && tl_is_symmetric(solver))
        list_for_symmetric(solver, suits_multigrid);
    else
        list_for_general(solver, suits_multigrid);
    if (asked->method || asked->preconditioner || asked->max_iterations)
        keep_as_asked(solver);
    else if (solver->matrix)
        add_direct(solver);
    return solver->exact->status;
}
