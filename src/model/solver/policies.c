/* The rate and the momentum of a step, as nodes. Given a constant step they fold, which gives the host their values. */
#include "model/solver/solver.h"

#include "core/numbers.h"

#include <math.h>

/* What a schedule, or a stage of one, works from. */
typedef struct span {
    tl_graph *graph;
    tl_value *t, *rate_factor;
    int64_t start, end;
} span;

/* The logarithm is taken here, in f64: a base such as 0.9999 loses too much as f32. */
static tl_value *power_of(tl_graph *graph, double base, tl_value *exponent) {
    return tl_unary(graph, TL_EXP, tl_scale(graph, exponent, log(base)));
}

static tl_value *count_reached(const span *at, const tl_integers *steps) {
    tl_value *count = tl_constant(at->graph, (double)steps->count);
    for (int64_t i = 0; i < steps->count; i++)
        count = tl_subtract(at->graph, count, tl_is_below(at->graph, at->t, (double)steps->values[i]));
    return count;
}

/* Falls from 1 at `start` to 0 at the schedule's end. */
static tl_value *share_left(const span *at, const tl_schedule *schedule, int64_t start) {
    tl_graph *graph = at->graph;
    int64_t end = schedule->steps > 0 ? schedule->steps : at->end;
    tl_value *left = tl_unary(graph, TL_RELU, tl_subtract(graph, tl_constant(graph, (double)end), at->t));
    return tl_at_most(graph, tl_scale(graph, left, 1 / (double)tl_max(end - start, 1)), 1);
}

static tl_value *factor_of(const span *at, const tl_schedule *schedule) {
    tl_graph *graph = at->graph;
    double gamma = schedule->gamma;
    switch (schedule->type) {
    case TL_RATE_STEP: return power_of(graph, gamma, tl_periods(graph, at->t, schedule->steps));
    case TL_RATE_MULTISTEP: return power_of(graph, gamma, count_reached(at, &schedule->at));
    case TL_RATE_EXP: return power_of(graph, gamma, at->t);
    case TL_RATE_INV:
        return tl_binary(graph, TL_POWER, tl_plus(graph, tl_scale(graph, at->t, gamma), 1),
                         tl_constant(graph, -schedule->power));
    case TL_RATE_POLY:
        return tl_binary(graph, TL_POWER, share_left(at, schedule, 0), tl_constant(graph, schedule->power));
    case TL_RATE_SIGMOID: {
        tl_value *odds =
            tl_unary(graph, TL_EXP, tl_scale(graph, tl_plus(graph, at->t, -(double)schedule->steps), -gamma));
        return tl_divide(graph, tl_constant(graph, 1), tl_plus(graph, odds, 1));
    }
    case TL_RATE_COSINE: { /* (1 + cos x) / 2, in the form that keeps its precision at the end */
        tl_value *root = tl_unary(graph, TL_SIN, tl_scale(graph, share_left(at, schedule, at->start), M_PI / 2));
        return tl_multiply(graph, root, root);
    }
    case TL_RATE_PLATEAU: return at->rate_factor;
    case TL_RATE_CONSTANT:
    case TL_RATE_STAGED: break;
    }
    return tl_constant(graph, 1);
}

static tl_value *with_floor(tl_graph *graph, tl_value *rate, double floor) {
    return floor > 0 ? tl_at_least(graph, rate, floor) : rate;
}

static tl_value *rate_in_span(const span *at, const tl_schedule *schedule, double lr) {
    double base = schedule->type == TL_RATE_COSINE ? schedule->min_lr : 0;
    tl_value *rate = tl_plus(at->graph, tl_times(at->graph, factor_of(at, schedule), lr - base), base);
    return with_floor(at->graph, rate, schedule->min_lr);
}

/* `earlier` is NULL for the first stage. */
static tl_value *from_step(tl_graph *graph, tl_value *t, int64_t start, tl_value *earlier, tl_value *later) {
    return earlier ? tl_select(graph, tl_is_below(graph, t, (double)start), earlier, later) : later;
}

static tl_value *staged_rate(span whole, const tl_schedule *schedule, double lr) {
    const tl_schedule *stages = schedule->stages.items;
    tl_value *rate = NULL;
    int64_t start = 0;
    for (int i = 0; i < schedule->stages.count; start += stages[i++].length) {
        span stage = whole;
        stage.start = tl_max(start, whole.start);
        stage.end = stages[i].length > 0 ? start + stages[i].length : whole.end;
        rate = from_step(whole.graph, whole.t, start, rate, rate_in_span(&stage, &stages[i], lr * stages[i].factor));
    }
    return with_floor(whole.graph, rate, schedule->min_lr);
}

static tl_value *rate_of(tl_graph *graph, const tl_training *training, int64_t items, tl_value *step,
                         tl_value *rate_factor) {
    const tl_schedule *schedule = &training->schedule;
    span whole = {graph, tl_plus(graph, step, (double)schedule->offset), rate_factor, schedule->warmup,
                  tl_training_total_steps(training, items)};
    tl_value *rate = schedule->type == TL_RATE_STAGED ? staged_rate(whole, schedule, training->lr)
                                                      : rate_in_span(&whole, schedule, training->lr);
    if (schedule->warmup == 0)
        return rate;
    return tl_multiply(graph, rate,
                       tl_at_most(graph, tl_scale(graph, tl_plus(graph, step, 1), 1 / (double)schedule->warmup), 1));
}

static tl_value *momentum_from(tl_graph *graph, const tl_momentum_schedule *schedule, double first, tl_value *t) {
    if (schedule->type == TL_MOMENTUM_CONSTANT || (schedule->type == TL_MOMENTUM_STEP && first == 0))
        return tl_constant(graph, first);
    tl_value *changes = tl_periods(graph, t, schedule->steps);
    tl_value *momentum = schedule->type == TL_MOMENTUM_STEP
                             ? tl_scale(graph, power_of(graph, schedule->gamma, changes), first)
                             : tl_plus(graph, tl_scale(graph, changes, schedule->gamma), first);
    return tl_at_most(graph, momentum, schedule->max);
}

static tl_value *momentum_of(tl_graph *graph, const tl_training *training, tl_value *t) {
    const tl_momentum_schedule *schedule = &training->momentum_schedule, *stages = schedule->stages.items;
    if (schedule->type != TL_MOMENTUM_STAGED)
        return momentum_from(graph, schedule, training->momentum, t);
    tl_value *momentum = NULL;
    int64_t start = 0;
    for (int i = 0; i < schedule->stages.count; start += stages[i++].length)
        momentum = from_step(graph, t, start, momentum, momentum_from(graph, &stages[i], stages[i].momentum, t));
    return momentum;
}

void tl_step_follow_policies(tl_step *step) {
    tl_graph *graph = step->graph;
    const tl_training *training = step->training;
    tl_value *counters = tl_lower_counters(step->lowering);
    tl_value *rate_factor =
        tl_scale(graph, tl_counter(graph, counters, TL_COUNTER_RATE_FACTOR, 0), ldexp(1, -TL_RATE_FACTOR_BITS));
    step->number = tl_counter(graph, counters, TL_COUNTER_STEP, 0);
    step->rate = rate_of(graph, training, step->lowering->feed->items, step->number, rate_factor);
    step->momentum = momentum_of(graph, training, step->number);
    step->look_ahead =
        training->next_momentum ? momentum_of(graph, training, tl_plus(graph, step->number, 1)) : step->momentum;
}

/* Destroys the graph. */
static double folded(tl_graph *graph, const tl_value *value) {
    double number = value ? value->constant : NAN;
    tl_graph_destroy(graph);
    return number;
}

double tl_rate_at(const tl_training *training, const tl_progress *progress, int64_t step) {
    tl_graph *graph = tl_graph_create(TALUS_F64);
    if (!graph)
        return NAN;
    tl_value *rate_factor = tl_constant(graph, tl_progress_rate_factor(progress));
    return folded(graph, rate_of(graph, training, progress->items, tl_constant(graph, (double)step), rate_factor));
}

double tl_momentum_at(const tl_training *training, int64_t step) {
    tl_graph *graph = tl_graph_create(TALUS_F64);
    return graph ? folded(graph, momentum_of(graph, training, tl_constant(graph, (double)step))) : NAN;
}
