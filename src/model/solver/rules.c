/* Each solver's formula, and the states that it keeps. docs/solvers.md has them as equations. */
#include "model/solver/solver.h"

#include <math.h>

/* One parameter's turn. */
typedef struct turn {
    const tl_step *step;
    tl_graph *graph;
    const tl_training *training;
    int parameter;
    int states; /* used so far */
} turn;

static tl_value *next_state(turn *at) {
    return tl_lower_state(at->step->lowering, at->parameter, at->states++);
}

static tl_value *keep(const turn *at, tl_value *state, tl_value *value) {
    tl_assign_if(at->graph, at->step->allowed, state, value);
    return value;
}

/* state = decay state + (1 - decay) x */
static tl_value *average(const turn *at, tl_value *state, double decay, tl_value *x) {
    tl_value *share = tl_times(at->graph, x, 1 - decay);
    return keep(at, state, decay == 0 ? share : tl_add(at->graph, tl_scale(at->graph, state, decay), share));
}

static tl_value *over_root(const turn *at, tl_value *x, tl_value *squares) {
    return tl_divide(at->graph, x, tl_add(at->graph, tl_unary(at->graph, TL_SQRT, squares), at->step->epsilon));
}

static tl_value *adam(turn *at, tl_value *gradient) {
    tl_value *first = average(at, next_state(at), at->training->beta1, gradient);
    return over_root(at, first, average(at, next_state(at), at->training->beta2, tl_square(at->graph, gradient)));
}

static tl_value *adamax(turn *at, tl_value *gradient) {
    tl_graph *graph = at->graph;
    tl_value *first = average(at, next_state(at), at->training->beta1, gradient), *largest = next_state(at);
    /* The paper's form has no epsilon, and would divide 0 by 0. */
    tl_value *size = tl_plus(graph, tl_unary(graph, TL_ABS, gradient), fmax(at->training->epsilon, FLT_MIN));
    return tl_divide(
        graph, first,
        keep(at, largest, tl_binary(graph, TL_MAXIMUM, tl_scale(graph, largest, at->training->beta2), size)));
}

static tl_value *adagrad(turn *at, tl_value *gradient) {
    tl_value *sum = next_state(at);
    return over_root(at, gradient, keep(at, sum, tl_add(at->graph, sum, tl_square(at->graph, gradient))));
}

static tl_value *rmsprop(turn *at, tl_value *gradient) {
    return over_root(at, gradient, average(at, next_state(at), at->training->rho, tl_square(at->graph, gradient)));
}

static tl_value *adadelta(turn *at, tl_value *gradient) {
    tl_graph *graph = at->graph;
    tl_value *squares = average(at, next_state(at), at->training->rho, tl_square(graph, gradient)),
             *changes = next_state(at);
    tl_value *ratio =
        tl_divide(graph, tl_add(graph, changes, at->step->epsilon), tl_add(graph, squares, at->step->epsilon));
    tl_value *change = tl_multiply(graph, gradient, tl_unary(graph, TL_SQRT, ratio));
    average(at, changes, at->training->rho, tl_square(graph, change));
    return change;
}

static const struct rule {
    tl_value *(*direction)(turn *at, tl_value *gradient); /* NULL: the gradient itself */
    const char *states[TL_MAX_STATES];                    /* one that leaves room for a velocity takes momentum */
} rules[] = {
    [TL_SGD] = {NULL},
    [TL_NESTEROV] = {NULL},
    [TL_ADAM] = {adam, {"first_moment", "second_moment"}},
    [TL_ADAMW] = {adam, {"first_moment", "second_moment"}},
    [TL_ADAMAX] = {adamax, {"first_moment", "largest_gradient"}},
    [TL_ADAGRAD] = {adagrad, {"square_sum"}},
    [TL_RMSPROP] = {rmsprop, {"mean_square"}},
    [TL_ADADELTA] = {adadelta, {"mean_square", "mean_square_change"}},
    [TL_LBFGS] = {NULL},
};

static bool has_velocity(const tl_training *training) {
    return training->solver != TL_LBFGS && !rules[training->solver].states[TL_MAX_STATES - 1] &&
           (training->momentum != 0 || training->momentum_schedule.type != TL_MOMENTUM_CONSTANT);
}

int tl_solver_states(const tl_training *training, const char *names[TL_MAX_STATES]) {
    int count = 0;
    for (; count < TL_MAX_STATES && rules[training->solver].states[count]; count++)
        names[count] = rules[training->solver].states[count];
    if (count < TL_MAX_STATES && has_velocity(training))
        names[count++] = training->rate_in_velocity ? "last_update" : "velocity";
    return count;
}

static tl_value *with_momentum(turn *at, tl_value *push) {
    tl_graph *graph = at->graph;
    tl_value *old = next_state(at);
    tl_value *velocity = keep(at, old, tl_add(graph, tl_multiply(graph, old, at->step->momentum), push));
    return at->training->solver == TL_NESTEROV ? tl_add(graph, tl_multiply(graph, velocity, at->step->look_ahead), push)
                                               : velocity;
}

tl_value *tl_step_change(const tl_step *step, int parameter, tl_value *gradient, tl_value *rate) {
    turn at = {step, step->graph, step->training, parameter, 0};
    const struct rule *rule = &rules[step->training->solver];
    tl_value *direction = rule->direction ? rule->direction(&at, gradient) : gradient;
    if (!has_velocity(step->training))
        return tl_multiply(step->graph, direction, rate);
    if (step->training->rate_in_velocity)
        return with_momentum(&at, tl_multiply(step->graph, direction, rate));
    return tl_multiply(step->graph, with_momentum(&at, direction), rate);
}

/* 1 - beta ^ count */
static tl_value *bias_correction(tl_graph *graph, double beta, tl_value *count) {
    if (beta == 0)
        return tl_constant(graph, 1);
    return tl_unary(graph, TL_NEGATE, tl_unary(graph, TL_EXPM1, tl_scale(graph, count, log(beta))));
}

void tl_step_correct_bias(tl_step *step) {
    tl_graph *graph = step->graph;
    const tl_training *training = step->training;
    bool is_adam = rules[training->solver].direction == adam;
    step->corrected_rate = step->rate;
    step->epsilon = tl_constant(graph, training->epsilon);
    if (!is_adam && training->solver != TL_ADAMAX)
        return;
    /* (m / c1) / (sqrt(v / c2) + e) = (sqrt(c2) / c1) m / (sqrt(v) + e sqrt(c2)) */
    tl_value *count = tl_counter(graph, tl_lower_counters(step->lowering), TL_COUNTER_UPDATES, -1);
    tl_value *root = tl_unary(graph, TL_SQRT, bias_correction(graph, is_adam ? training->beta2 : 0, count));
    step->corrected_rate =
        tl_multiply(graph, step->rate, tl_divide(graph, root, bias_correction(graph, training->beta1, count)));
    if (!training->epsilon_before_correction)
        step->epsilon = tl_scale(graph, root, training->epsilon);
}
