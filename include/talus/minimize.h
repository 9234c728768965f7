/* Minimising a smooth function by L-BFGS: with bounds (L-BFGS-B), with an L1 penalty (OWL-QN), or with neither.
 * docs/minimising.md is the guide; talus.h has the rules. */
#ifndef TALUS_MINIMIZE_H
#define TALUS_MINIMIZE_H

#include <talus/talus.h>

#ifdef __cplusplus
extern "C" {
#endif

struct talus_context; /* compute.h has these two */
struct talus_buffer;
typedef struct talus_minimizer talus_minimizer; /* the memory and state of one search at a time */

/* A point at which the objective is wanted. Later releases may add fields at its end. */
typedef struct talus_evaluation {
    double f; /* the objective sets this, or `terms`. If it is not finite, the search backs away from the point */
    int64_t n;
    talus_dtype dtype; /* of x, the gradient and the terms */
    /* Host addresses; or with `objective_on_device` those of the device, which on OpenCL are NULL. */
    const void *x;
    void *gradient; /* NULL when it is found by differences */
    void *terms;    /* NULL unless the options have a `term_count` */
    /* The rest are for `objective_on_device`. x is ready for work queued on the stream, and talus's own follows it. */
    void *stream; /* CUDA's, in the primary context; NULL on other devices */
    struct talus_context *context;
    struct talus_buffer *x_buffer, *gradient_buffer, *terms_buffer; /* the same memory, for talus_launch */
} talus_evaluation;

/* Anything but 0 stops the search with TALUS_CANCELLED, and that evaluation is not used. */
typedef int (*talus_objective_fn)(talus_evaluation *at, void *user);

/* Why a search ended. The numbers are stable. */
typedef enum talus_minimize_status {
    TALUS_MINIMIZE_UNFINISHED = 0,           /* it can go on, or the call failed and talus_error() says why */
    TALUS_MINIMIZE_CONVERGED = 1,            /* the gradient met a tolerance */
    TALUS_MINIMIZE_SMALL_DECREASE = 2,       /* an iteration lowered f by less than `decrease_tolerance` */
    TALUS_MINIMIZE_LIMITED_BY_PRECISION = 3, /* no tolerance is met, and rounding hides any further progress */
    TALUS_MINIMIZE_ITERATION_LIMIT = 4,
    TALUS_MINIMIZE_EVALUATION_LIMIT = 5,
    TALUS_MINIMIZE_TIME_LIMIT = 6,
    TALUS_MINIMIZE_CANCELLED = 7,
    TALUS_MINIMIZE_LINE_SEARCH_FAILED = 8, /* f does not fall as its gradient says: one is wrong, or f is not smooth */
    TALUS_MINIMIZE_NOT_FINITE = 9,         /* f or its gradient, at the start or at every point tried from the last */
    TALUS_MINIMIZE_UNBOUNDED = 10          /* f falls without end */
} talus_minimize_status;

/* "converged", "limited by precision" and so on. */
TALUS_API const char *talus_minimize_status_name(talus_minimize_status status);

/* The state after an iteration; number 0 is the start. Later releases may add fields at its end. */
typedef struct talus_iterate {
    int64_t iteration, evaluations;
    double f, gradient_norm, step_length, seconds;
    /* For the callback alone, and placed as the objective's are. */
    const void *x;
    struct talus_buffer *x_buffer;
} talus_iterate;

/* Anything but 0 stops the search with TALUS_CANCELLED. */
typedef int (*talus_iterate_fn)(const talus_iterate *iterate, void *user);

/* Where the gradient comes from. The numbers are stable. */
typedef enum talus_gradient_source {
    TALUS_GRADIENT_GIVEN = 0,
    TALUS_GRADIENT_FORWARD = 1, /* differences: n more evaluations for each point, all within the bounds */
    TALUS_GRADIENT_CENTRAL = 2  /* 2n more, and far more exact */
} talus_gradient_source;

/* A negative tolerance stands for 0, and a negative limit on iterations for none at all: only the start is evaluated.
 */
typedef struct talus_minimize_options {
    size_t size;
    /* As for a model; but "auto" takes the CPU for an objective on the host of under 100,000 variables. */
    const char *device;
    struct talus_context *context; /* in place of `device`: the work is queued on its stream. It is kept */
    int64_t threads;               /* on the CPU, without a `context`; default all that the process may use */
    int32_t objective_on_device;   /* if 0, x is copied to the host for each evaluation, and the gradient back */
    int32_t arrays_on_device;      /* if not 0, x, the bounds and `gradient` are CUDA addresses (or the CPU's) */
    int64_t term_count;            /* if not 0, f is the sum of this many `terms`, which talus adds up on the device */
    talus_gradient_source gradient_source;
    double difference_step; /* default the square or cube root of the type's epsilon, times max(1, |x|) */

    int64_t history;            /* pairs kept, at most 4,096; default 10 */
    const void *lower, *upper;  /* n each, of x's type; either may be NULL, and hold infinities */
    double l1;                  /* adds l1 |x[i]| to f, for `l1_count` variables from `l1_first`; not with bounds */
    int64_t l1_first, l1_count; /* default all */

    double gradient_tolerance;          /* for `gradient_norm`; default 1e-5, or 0 if the next is set */
    double relative_gradient_tolerance; /* for |g| / max(1, |x|), in Euclidean norms; default 0 */
    double decrease_tolerance;          /* for an iteration's decrease over max(1, |f|); default 0, which is off */
    int64_t max_iterations;             /* default 15,000 */
    int64_t max_evaluations;            /* calls of the objective; default no limit */
    double max_seconds; /* no evaluation but the first begins unless there is time for one as slow as the slowest yet */

    double c1, c2;      /* the Wolfe conditions, 0 < c1 <= c2 < 1; default 1e-4 and 0.9 */
    int64_t max_trials; /* points in one line search; default 20 */

    talus_iterate_fn on_iteration;
    talus_notice_fn on_notice;
    void *user;          /* for the objective and both callbacks */
    void *gradient;      /* if not NULL, receives the objective's gradient at the result: n of x's type */
    talus_array **trace; /* if not NULL, receives f64 [iterations + 1, 6]: the numbers of each talus_iterate */
} talus_minimize_options;

/* Filled as far as the search got, on failure too. A figure that was not measured is NaN. */
typedef struct talus_minimize_result {
    size_t size;
    talus_minimize_status status;
    double f;             /* at the point left in x, with any L1 penalty */
    double gradient_norm; /* there: the largest component that the bounds, or the penalty, let act */
    int64_t iterations, evaluations;
    int64_t gradients; /* points at which the gradient was found */
    double seconds;    /* the sum of the next three. On a GPU, queued work counts in the phase that waits for it */
    double objective_seconds, direction_seconds, search_seconds;
    int64_t device_bytes;
    char device[16]; /* "cuda:0" */
} talus_minimize_result;

/* `x` holds the start, n of TALUS_F32 or TALUS_F64, and receives the best point found: never one with a higher f. A
 * start outside the bounds is first moved onto them. Gives TALUS_OK only for TALUS_MINIMIZE_CONVERGED and
 * TALUS_MINIMIZE_SMALL_DECREASE; the other endings give TALUS_NOT_CONVERGED or TALUS_CANCELLED. `result` may be NULL.
 */
TALUS_API talus_status talus_minimize(talus_objective_fn objective, void *x, int64_t n, talus_dtype dtype,
                                      const talus_minimize_options *options, talus_minimize_result *result);

/* ---- The same in parts: to keep the memory between searches, or to own the loop ---- */

/* The bounds are copied. The options' other pointers are kept. */
TALUS_API talus_status talus_minimizer_open(int64_t n, talus_dtype dtype, const talus_minimize_options *options,
                                            talus_minimizer **minimizer);
TALUS_API void talus_minimizer_close(talus_minimizer *minimizer); /* accepts NULL */
/* talus_minimize on an open minimizer. */
TALUS_API talus_status talus_minimizer_run(talus_minimizer *minimizer, talus_objective_fn objective, void *x,
                                           talus_minimize_result *result);
/* Copies `x`, and forgets any earlier search. */
TALUS_API talus_status talus_minimizer_start(talus_minimizer *minimizer, const void *x);
/* Gives the point to evaluate, which belongs to the minimizer, or NULL once the search has ended. */
TALUS_API talus_status talus_minimizer_ask(talus_minimizer *minimizer, talus_evaluation **at);
/* Takes what has been written to that evaluation. */
TALUS_API talus_status talus_minimizer_tell(talus_minimizer *minimizer);
/* Ends the search, as cancelled if it could go on, and does what talus_minimize does last. */
TALUS_API talus_status talus_minimizer_finish(talus_minimizer *minimizer, void *x, talus_minimize_result *result);

/* ---- Checking a gradient ---- */

typedef struct talus_gradient_check {
    size_t size;
    int64_t component;      /* the one furthest from its estimate, counted from 0; -1 if all agree */
    double given, estimate; /* of that component */
    int64_t evaluations;
} talus_gradient_check;

/* Compares the objective's gradient at `x` with differences of f, and gives TALUS_BAD_INPUT, with a message that names
 * the component, if they disagree by more than rounding explains. It halves the range of suspects, so it takes a few
 * hundred evaluations however large n is. `check` may be NULL. */
TALUS_API talus_status talus_check_gradient(talus_objective_fn objective, const void *x, int64_t n, talus_dtype dtype,
                                            const talus_minimize_options *options, talus_gradient_check *check);

/* ---- A model as the objective ---- */

/* Minimises the sum of a model's first output over one item of its one input, with the gradient found automatically.
 * `x` is that item, [channels, spatial...], in f32, or f64 if the model's dtype is. The model's device is used,
 * and `objective_on_device` says only where `on_iteration` finds x. */
TALUS_API talus_status talus_minimize_model(const talus_model *model, void *x, int64_t n,
                                            const talus_minimize_options *options, talus_minimize_result *result);

#ifdef __cplusplus
}
#endif
#endif
