/* Cases of element-wise work. */
#include "ir/counters.h"
#include "plan/cases/topics.h"

/* Every scalar function, on operands that are broadcast in different ways. */
static tl_value *scalar_functions(tl_trial *trial, const tl_case *self) {
    tl_graph *graph = trial->graph;
    const int64_t *dims = self->shape.dims;
    tl_value *a = tl_cast(graph, tl_trial_input(trial, self->shape), graph->real);
    tl_value *b = tl_cast(graph, tl_trial_input(trial, TL_SHAPE(dims[0], 1, dims[2])), graph->real);
    tl_value *c = tl_cast(graph, tl_trial_input(trial, TL_SHAPE(dims[1], 1)), graph->real);
    tl_value *positive = tl_add(graph, tl_unary(graph, TL_ABS, a), tl_unary(graph, TL_EXP, b));
    tl_value *y = tl_divide(graph, tl_unary(graph, TL_EXPM1, c), tl_unary(graph, TL_SQRT, positive));
    y = tl_subtract(graph, y, tl_binary(graph, TL_POWER, positive, tl_unary(graph, TL_TANH, c)));
    y = tl_select(graph, tl_binary(graph, TL_LESS, a, b), y, tl_unary(graph, TL_LOG, positive));
    tl_value *flags = tl_add(graph, tl_unary(graph, TL_IS_FINITE, tl_unary(graph, TL_LOG, a)),
                             tl_binary(graph, TL_EQUAL, tl_unary(graph, TL_FLOOR, a), tl_unary(graph, TL_FLOOR, c)));
    return tl_multiply(graph, tl_unary(graph, TL_NEGATE, y), tl_add(graph, flags, tl_constant(graph, 1)));
}

static tl_value *smooth_functions(tl_trial *trial, const tl_case *self) {
    tl_graph *graph = trial->graph;
    tl_value *a = tl_scale(graph, tl_cast(graph, tl_trial_input(trial, self->shape), graph->real), 3);
    tl_value *b = tl_cast(graph, tl_trial_input(trial, TL_SHAPE(self->shape.dims[1])), graph->real);
    tl_value *low = tl_binary(graph, TL_MINIMUM, tl_unary(graph, TL_ERF, a), b);
    tl_value *high = tl_binary(graph, TL_MAXIMUM, tl_unary(graph, TL_SIN, b), tl_unary(graph, TL_COS, a));
    tl_value *y =
        tl_multiply(graph, tl_unary(graph, TL_LOG1P, tl_unary(graph, TL_SIGMOID, a)), tl_add(graph, low, high));
    tl_value *counters = tl_trial_indices(trial, TALUS_I64, TL_SHAPE(TL_COUNTER_COUNT), 1000);
    return tl_add(graph, y, tl_random_normal(graph, counters, 3, self->shape));
}

// clang-format off
const tl_case tl_map_cases[] = {
    {"scalar functions", scalar_functions, .shape = {3, {5, 7, 9}}, .within = TL_ESSENTIAL_CASES},
    {"smooth functions", smooth_functions, .shape = {2, {7, 19}}},
    {0},
};
// clang-format on
