/* What a talus_linear_solver holds, and the parts of a solve:
 *   solver.c    the options, and the solver's life
 *   choice.c    which methods to try, in order
 *   system.c    the matrix or operator on the device, and its preconditioner
 *   refine.c    one method, corrected until the true residual is small
 *   solve.c     the methods in turn
 *   verdict.c   why a solve failed */
#pragma once

#include "core/arena.h"
#include "sparse/direct.h"
#include "sparse/ilu.h"
#include "sparse/krylov.h"
#include "sparse/multigrid.h"

typedef enum tl_method { TL_ANY_METHOD, TL_CG, TL_BICGSTAB, TL_GMRES, TL_MINRES, TL_DIRECT } tl_method;
typedef enum tl_preconditioner { TL_ANY_PRECONDITIONER, TL_NONE, TL_JACOBI, TL_ILU, TL_MULTIGRID } tl_preconditioner;
typedef enum tl_precision { TL_MIXED, TL_ALL_F64, TL_ALL_F32 } tl_precision;

extern const char *const tl_method_names[], *const tl_preconditioner_names[];

typedef struct tl_attempt {
    tl_method method;
    tl_preconditioner preconditioner;
    bool has_f64_levels;
    int64_t max_iterations, patience;
} tl_attempt;

enum { TL_MOST_ATTEMPTS = 6 };

struct talus_linear_solver {
    tl_arena arena;
    talus_solve_options options; /* with defaults filled in, but for max_iterations */
    tl_notices notices;
    tl_attempt asked;
    tl_precision precision;
    const talus_matrix *matrix; /* NULL for an operator */
    talus_operator op;
    int64_t rows;
    const char *name;

    /* The iteration runs in `work`. Solutions and true residuals are in f64 in `exact`: the same workspace, or `host`
     * if the iteration is in f32. */
    tl_workspace work, host, *exact;
    tl_blocks a, narrow_a; /* in `exact`; and over `unit` in `work`, if that is another */
    double unit;
    double *staging;           /* two vectors on the host, for an operator's callback, a direct solve, or f32 */
    talus_argument *arguments; /* of an operator's kernel */
    bool is_loaded;
    tl_matrix_traits traits;

    tl_attempt attempts[TL_MOST_ATTEMPTS];
    int attempt_count, current;
    bool is_set_up; /* for the current attempt, by one of these */
    talus_buffer inverse_diagonal;
    tl_ilu ilu;
    tl_multigrid multigrid;
    tl_direct *direct;
};

/* choice.c */

/* Examines the matrix on the host, and refuses what cannot be solved as asked. */
talus_status tl_check_system(talus_linear_solver *solver);
/* These two need it loaded, and may take a pass over it. */
talus_status tl_choose_attempts(talus_linear_solver *solver);
bool tl_is_symmetric(const talus_linear_solver *solver);

/* system.c */

talus_status tl_system_load(talus_linear_solver *solver);
void tl_system_unload(talus_linear_solver *solver); /* all that the solver has on devices; the contexts stay */
talus_status tl_system_set_up(talus_linear_solver *solver);
void tl_system_tear_down(talus_linear_solver *solver);
/* The iteration's operator and preconditioner. */
tl_linear_map tl_system_operator(talus_linear_solver *solver);
tl_linear_map tl_system_preconditioner(talus_linear_solver *solver);
/* r = b - A x in `exact`. Gives its norm. */
double tl_system_residual(talus_linear_solver *solver, const talus_buffer *b, const talus_buffer *x,
                          const talus_buffer *r);
/* NULL, with the failure noted in `work`, if there is no room. */
double *tl_system_staging(talus_linear_solver *solver);

/* refine.c */

/* One right-hand side. Its vectors are in `exact`. */
typedef struct tl_solving {
    talus_linear_solver *solver;
    talus_buffer b, x, r, trial;
    bool x_is_zero, r_is_current;
    double b_norm, residual; /* the second is x's, true and not relative */
    int64_t iterations;
    tl_krylov_end end; /* of the last attempt */
} tl_solving;

static inline bool tl_is_solved(const tl_solving *job) {
    return job->residual <= job->solver->options.tolerance * job->b_norm;
}

/* Improves x by the current attempt, which is set up. Unless `r_is_current`, `trial` is then an x that was no better.
 */
talus_status tl_refine(tl_solving *job);

/* verdict.c */

/* After an attempt that fell short: whether the matrix is seen to be singular. The message then says how. */
bool tl_shows_singular(const tl_solving *job, double *scratch);
/* Whether no x in f64 could have a much smaller residual. */
bool tl_is_at_rounding(const tl_solving *job, double *scratch);
/* "cg with jacobi" */
tl_label tl_attempt_label(const tl_attempt *attempt);
/* Set the message: how the current attempt ended; and for the evidence in the message, the whole of the failure. */
void tl_explain_end(const tl_solving *job, bool with_remedy);
talus_status tl_refuse_as_singular(const talus_linear_solver *solver);
