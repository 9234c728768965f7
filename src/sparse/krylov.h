/* Krylov methods on device buffers of f32 or f64, for any operator and preconditioner. Scalars are on the host.
 *
 *     tl_workspace work = {context};
 *     tl_krylov job = {&work, {apply, state}, {precondition, state}, .goal = 1e-5 * norm, .max_iterations = 200};
 *     status = tl_cg(&job, residual, correction);
 *     tl_workspace_release(&work); */
#pragma once

#include "sparse/workspace.h"

/* Queues y = A x on the workspace's context. The two are never the same. */
typedef struct tl_linear_map {
    talus_status (*apply)(void *state, const talus_buffer *x, const talus_buffer *y);
    void *state;
} tl_linear_map;

typedef enum tl_krylov_end {
    TL_KRYLOV_RUNNING,
    TL_KRYLOV_REACHED, /* the goal, by the method's own estimate */
    TL_KRYLOV_AT_LIMIT,
    TL_KRYLOV_STALLED,
    TL_KRYLOV_BROKE_DOWN,
    TL_KRYLOV_INDEFINITE, /* CG's operator, or CG's or MINRES's preconditioner */
    TL_KRYLOV_SINGULAR,   /* to the precision of the vectors; only CG can tell */
    TL_KRYLOV_STOPPED     /* by `on_iteration` */
} tl_krylov_end;

typedef struct tl_krylov {
    tl_workspace *work;
    tl_linear_map a, preconditioner; /* the second may be left zero */
    double goal;                     /* for the residual's norm */
    int64_t max_iterations;
    int64_t patience; /* if not 0, the most iterations in a row that may bring no real gain */
    int64_t restart;  /* of GMRES */
    bool keeps_best;  /* the x of least residual comes back, and not the last; it may cost one more vector */
    bool (*on_iteration)(const struct tl_krylov *job, void *user); /* may be NULL; false stops */
    void *user;

    tl_krylov_end end;
    int64_t iterations;
    double residual; /* the estimate of its norm */
} tl_krylov;

/* Each solves A x = r from x = 0, and spoils `r`. The status is the workspace's: how the iteration ended is in `job`.
 * They take 2, 6, 6 and `restart` + 3 more vectors from the workspace, and give them back. */
talus_status tl_cg(tl_krylov *job, const talus_buffer *r, const talus_buffer *x);
talus_status tl_bicgstab(tl_krylov *job, const talus_buffer *r, const talus_buffer *x);
talus_status tl_minres(tl_krylov *job, const talus_buffer *r, const talus_buffer *x);
talus_status tl_gmres(tl_krylov *job, const talus_buffer *r, const talus_buffer *x);
