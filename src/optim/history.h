/* What the host knows of the last steps s and changes of gradient y: their products, and from those the compact form
 * of Byrd, Nocedal and Schnabel (1994). The vectors stay on the device, in a ring of slots: vector 2j is slot j's s,
 * and vector 2j + 1 its y. Every list here has a number for each vector. The history's arena owns its arrays.
 *
 * With V for the vectors and D for each pair's s.y over its stiffening, the model of the Hessian is I / scale - V
 * inverse(N) V', where N = scale * `whole` - D. Over the free variables alone, its inverse is scale I + scale^2 V
 * inverse(K) V', where K = scale * `split` - D. D is subtracted where a y meets itself. */
#pragma once

#include "core/arena.h"
#include "optim/dense.h"

/* The products of each vector with the gradient and with the newest pair. The last two are for bounds alone. */
typedef enum tl_probe { TL_BY_GRADIENT, TL_BY_FREE_Y, TL_BY_HELD_S, TL_BY_S, TL_PROBE_COUNT } tl_probe;

typedef struct tl_pair {
    double curvature, least_curvature; /* s.y */
    double y_squares;
    double stiffening; /* the model is to be what y times this would give */
} tl_pair;

typedef struct tl_history {
    tl_arena arena;
    int capacity, oldest, count;
    int slots_used; /* by these pairs and by dead ones, whose coefficients are 0 */
    bool is_bounded;
    double scale;
    double *curvatures, *stiffenings; /* by slot */
    /* Where an s meets an s or an older y, their product over the held variables; elsewhere minus that over the free
     * ones. So a variable that becomes held adds its own products to every entry. */
    double *split;
    double *whole; /* the same if every variable were held */
    double *gradient_products;
    tl_dense system;
    double *weights, *work; /* by age: what balances the system, and its right side */
} tl_history;

talus_status tl_history_open(tl_history *history, int capacity, bool is_bounded);
void tl_history_close(tl_history *history);
void tl_history_forget(tl_history *history);

/* Gives the slot for the next pair, and drops the oldest if that is where it lies. */
int tl_history_make_room(tl_history *history);
/* Takes products, [vector][`probes`], that include that slot's, and keeps its pair if that has the curvature. */
void tl_history_take(tl_history *history, const double *products, int probes, const tl_pair *pair);
/* Adds [row][column] products, of which those with row >= column are read, to `split`. */
void tl_history_shift(tl_history *history, const double *products, int stride);

/* The direction is -scale * gradient + V * coefficients. Each is false if rounding has spoilt the history. */
bool tl_history_direction(tl_history *history, double *coefficients);
/* `free_gradient` is V' g over the free variables, and `held_step` is V' z for the others' steps to their bounds. */
bool tl_history_free_direction(tl_history *history, const double *free_gradient, const double *held_step,
                               double *coefficients);

/* After the first, the second gives a' inverse(N) b, until a direction is found. */
bool tl_history_factor_model(tl_history *history);
double tl_history_model_product(tl_history *history, const double *a, const double *b);
