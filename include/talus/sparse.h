/* Solving sparse linear systems, A x = b, in f64. docs/solving.md is the guide to this header. */
#ifndef TALUS_SPARSE_H
#define TALUS_SPARSE_H

#include <talus/compute.h>
#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct talus_matrix talus_matrix;               /* sparse, in the host's memory; never changed once made */
typedef struct talus_linear_solver talus_linear_solver; /* a matrix or operator on a device, with its set-up */

/* ---- Matrices ----
 * Arrays are copied. Indices count from 0, and `index_type` is TALUS_I32 or TALUS_I64. Entries may come in any order:
 * duplicates are added and zeros are kept. The limits are 2^30 rows or columns and 2^31 - 2^16 entries. */

/* A Matrix Market file, gzipped or not. */
TALUS_API talus_status talus_matrix_read(const char *path, talus_matrix **matrix);
/* `row_starts` has rows + 1 elements. */
TALUS_API talus_status talus_matrix_from_csr(int64_t rows, int64_t columns, talus_dtype index_type,
                                             const void *row_starts, const void *column_indices, const double *values,
                                             talus_matrix **matrix);
TALUS_API talus_status talus_matrix_from_triplets(int64_t rows, int64_t columns, int64_t count, talus_dtype index_type,
                                                  const void *row_indices, const void *column_indices,
                                                  const double *values, talus_matrix **matrix);
TALUS_API void talus_matrix_destroy(talus_matrix *matrix);

typedef struct talus_matrix_info {
    size_t size;
    int64_t rows, columns, entries;
    const int32_t *row_starts, *column_indices; /* CSR with each row sorted; all three last as long as the matrix */
    const double *values;
} talus_matrix_info;

TALUS_API talus_status talus_matrix_get_info(const talus_matrix *matrix, talus_matrix_info *info);

/* Reads right-hand sides, guesses or coordinates as f64: from any array file, or a sparse Matrix Market one. */
TALUS_API talus_status talus_vectors_read(const char *path, talus_array **array);

/* ---- Solvers ---- */

/* Called after each iteration with the estimate of the relative residual. Anything but 0 stops the call with
 * TALUS_CANCELLED. */
typedef int (*talus_iteration_fn)(int64_t iteration, double residual, void *user);

/* With `method`, `preconditioner` and `max_iterations` all left out, talus chooses from the matrix, and goes on to
 * other methods, a direct one among them, if that choice fails. */
typedef struct talus_solve_options {
    size_t size;
    const char *device;         /* as for a model */
    int64_t threads;            /* on the CPU; default all that the process may use */
    const char *method;         /* "auto", "cg", "bicgstab", "gmres", "minres" or "direct" */
    const char *preconditioner; /* "auto", "none", "jacobi", "ilu0" or "multigrid" */
    /* "mixed", the default: multigrid in f32 inside an f64 iteration; "f64"; or "f32": all of the iteration in f32,
     * and refined on the host, which is also what a device without f64 does. */
    const char *precision;
    double tolerance;       /* of |b - A x| / |b|; default 1e-8 */
    int64_t max_iterations; /* for each right-hand side; default 10 times the rows, within 1,000 and 100,000 */
    int64_t restart;        /* of GMRES; default 50, and none up to 500 rows */
    /* For multigrid: each run of `block` unknowns belongs to one node. Default `dimensions`, else 1. */
    int64_t block;
    const double *coordinates; /* [nodes, dimensions], which give the rigid-body modes; copied */
    int64_t dimensions;        /* 2 or 3, with `coordinates` */
    talus_iteration_fn on_iteration;
    talus_notice_fn on_notice;
    void *user;             /* for both, which are kept until the solver is destroyed */
    talus_context *context; /* to work on, in place of `device` and `threads`; it must outlive the solver */
} talus_solve_options;

/* Sets y = A x. Both are in the host's memory. Anything but 0 stops the call with TALUS_CANCELLED. */
typedef int (*talus_apply_fn)(const double *x, double *y, void *user);

/* The same for buffers of f64, which last until it returns. It need only queue its work on `context`. */
typedef int (*talus_apply_on_device_fn)(talus_context *context, const talus_buffer *x, talus_buffer *y, void *user);

/* A square matrix that is known only by its products, which one of `apply`, `apply_on_device` and `kernel` makes. */
typedef struct talus_operator {
    size_t size;
    int64_t rows;
    talus_apply_fn apply;
    void *user;
    int64_t is_symmetric;   /* if not 0, "auto" may take CG and MINRES */
    const double *diagonal; /* for Jacobi; copied; may be NULL */
    talus_apply_on_device_fn apply_on_device;
    /* Launched over the rows, on the options' context, with x, y and then `arguments`. The kernel, and all that those
     * point to, must outlive the solver. */
    const talus_kernel *kernel;
    const talus_argument *arguments;
    int64_t argument_count;
} talus_operator;

typedef struct talus_solve_result {
    size_t size;
    int64_t converged;       /* 1 only if the true residual, computed in f64 from the x returned, is within tolerance */
    int64_t iterations;      /* of all the methods tried */
    double residual;         /* true and relative; 0 for a b of zeros */
    double seconds;          /* of the whole call, with the next two */
    double setup_seconds;    /* 0 when an earlier call's set-up was reused */
    double transfer_seconds; /* copying between the host and the device */
    const char *device;      /* these three are never freed */
    const char *method, *preconditioner; /* the last tried */
} talus_solve_result;

/* Both open the device. `matrix` must outlive the solver, which one thread at a time may use. */
TALUS_API talus_status talus_linear_solver_create(const talus_matrix *matrix, const talus_solve_options *options,
                                                  talus_linear_solver **solver);
TALUS_API talus_status talus_linear_solver_from_operator(const talus_operator *a, const talus_solve_options *options,
                                                         talus_linear_solver **solver);
TALUS_API void talus_linear_solver_destroy(talus_linear_solver *solver);

/* The first call makes the set-up, and later ones reuse it. `start` is the first guess: NULL for zeros, or perhaps `x`
 * itself. After TALUS_NOT_CONVERGED, TALUS_SINGULAR or TALUS_CANCELLED, `x` is the best found and `result`, which may
 * be NULL, describes it. */
TALUS_API talus_status talus_linear_solve(talus_linear_solver *solver, const double *b, const double *start, double *x,
                                          talus_solve_result *result);

/* Times solving for a b of ones, and gives JSON with the keys of `talus bench solve --json`; release it with
 * talus_free. */
TALUS_API talus_status talus_bench_solve(const talus_matrix *matrix, const talus_solve_options *options,
                                         int32_t with_profile, char **json);

#ifdef __cplusplus
}
#endif
#endif
