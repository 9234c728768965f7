/* What the parts of the solver share while they add a training step's update to a graph. Whatever is the same for every
 * element is computed among scalars first. All values belong to the graph, and are NULL once it has failed. */
#pragma once

#include "model/lowering.h"

/* The scalars of one step. */
typedef struct tl_step {
    tl_lowering *lowering;
    tl_graph *graph;
    const tl_training *training;
    tl_value *loss, *is_sound; /* of the batch; and whether that is finite, as were all before it */
    tl_value *allowed;    /* whether this batch updates: its loss is finite, it ends a step, and nothing overflowed */
    tl_value *overflowed; /* NULL unless the loss is scaled */
    tl_value *number;     /* of steps completed */
    tl_value *rate, *corrected_rate; /* the second has Adam's bias corrections */
    tl_value *momentum, *look_ahead, *epsilon;
} tl_step;

/* step.c. Sets `loss`, `is_sound` and `allowed`. */
void tl_step_judge(tl_step *step, tl_value *loss);

/* ranks.c. Replaces the gradients, the losses and the new statistics by those of all ranks, and judges the step anew.
 */
void tl_step_join_ranks(tl_step *step, tl_value **gradients);

/* gradients.c. Sets `allowed` and `overflowed`, and gives each parameter's gradient as the solver is to see it:
 * accumulated, unscaled and clipped. One that is not trained has NULL. */
tl_value **tl_step_gradients(tl_step *step, tl_value *loss);

/* policies.c. Sets `number`, `rate`, `momentum` and `look_ahead`. */
void tl_step_follow_policies(tl_step *step);

/* rules.c. The first sets `corrected_rate` and `epsilon`. The second assigns a parameter's states, and gives what is to
 * be taken from it at `rate`. */
void tl_step_correct_bias(tl_step *step);
tl_value *tl_step_change(const tl_step *step, int parameter, tl_value *gradient, tl_value *rate);

/* objective.c. Adds the L2 penalty, for a solver that needs its value. That is also left in TL_SLOT_OUTPUT. */
tl_value *tl_step_add_decay(const tl_step *step, tl_value *loss);

/* update.c. Assigns each parameter that has a gradient. */
void tl_step_update(const tl_step *step, tl_value *const *gradients);

static inline tl_value *tl_at_most(tl_graph *graph, tl_value *x, double limit) {
    return tl_binary(graph, TL_MINIMUM, x, tl_constant(graph, limit));
}

static inline tl_value *tl_is_below(tl_graph *graph, tl_value *x, double limit) {
    return tl_binary(graph, TL_LESS, x, tl_constant(graph, limit));
}

/* floor(t / period) for a whole t. The half keeps a rounded quotient on the right side of each boundary. */
static inline tl_value *tl_periods(tl_graph *graph, tl_value *t, int64_t period) {
    return tl_unary(graph, TL_FLOOR, tl_scale(graph, tl_plus(graph, t, 0.5), 1 / (double)period));
}

/* Assigns `value` or keeps the old contents, and gives whichever it is. */
static inline tl_value *tl_assign_if(tl_graph *graph, tl_value *condition, tl_value *external, tl_value *value) {
    tl_value *chosen = tl_select(graph, condition, value, external);
    tl_assign(graph, external, chosen);
    return chosen;
}
