/* A training step's update: the regulariser, the solver and the constraint for each parameter. */
#include "model/solver/solver.h"

/* The last multiple of a rate that was asked for: most biases share theirs. */
typedef struct multiple {
    tl_value *rate, *product;
    double multiplier;
} multiple;

static tl_value *multiplied(tl_graph *graph, multiple *last, double multiplier) {
    if (multiplier == 1)
        return last->rate;
    if (!last->product || multiplier != last->multiplier)
        *last = (multiple){last->rate, tl_scale(graph, last->rate, multiplier), multiplier};
    return last->product;
}

/* The regulariser's gradient, but for its coefficient. */
static tl_value *penalty(const tl_step *step, const tl_parameter_settings *settings, tl_value *weights) {
    tl_graph *graph = step->graph;
    tl_regulariser kind =
        settings->regulariser != TL_REGULARISER_DEFAULT ? settings->regulariser : step->training->regulariser;
    if (kind != TL_REGULARISER_L1)
        return weights;
    return tl_subtract(graph, tl_binary(graph, TL_LESS, tl_constant(graph, 0), weights),
                       tl_is_below(graph, weights, 0));
}

static tl_value *constrain(const tl_step *step, const tl_parameter *parameter, tl_value *weights) {
    tl_graph *graph = step->graph;
    const tl_parameter_settings *settings = parameter->settings;
    if (settings->max_norm == 0 || !weights)
        return weights;
    int64_t units = parameter->is_bias || weights->shape.rank < 2 ? 1 : weights->shape.dims[0];
    tl_value *rows = tl_reshape(graph, weights, TL_SHAPE(units, weights->count / units));
    tl_value *norms = tl_unary(graph, TL_SQRT, tl_sum(graph, tl_multiply(graph, rows, rows), 1, 1));
    tl_value *factors = tl_at_most(graph, tl_divide(graph, tl_constant(graph, settings->max_norm), norms), 1);
    if (settings->max_norm_every > 1) {
        tl_value *is_due = tl_binary(graph, TL_LESS, tl_periods(graph, step->number, settings->max_norm_every),
                                     tl_periods(graph, tl_plus(graph, step->number, 1), settings->max_norm_every));
        factors = tl_select(graph, is_due, factors, tl_constant(graph, 1));
    }
    return tl_reshape(graph, tl_multiply(graph, rows, tl_reshape(graph, factors, TL_SHAPE(units, 1))), weights->shape);
}

static void update_parameter(const tl_step *step, int index, tl_value *gradient, multiple *rate, multiple *shrinking) {
    tl_graph *graph = step->graph;
    const tl_model *model = step->lowering->model;
    const tl_parameter *parameter = &model->parameters[index];
    const tl_parameter_settings *settings = parameter->settings;
    double decay = step->training->weight_decay * settings->decay_multiplier;
    bool is_decoupled = step->training->decoupled_decay || step->training->solver == TL_ADAMW;
    tl_graph_set_origin(graph, model->layers[parameter->layer].name);
    tl_value *master = tl_lower_master(step->lowering, index), *operand = tl_lower_operand(step->lowering, index);
    tl_value *weights = master;
    if (decay != 0 && is_decoupled)
        weights = tl_subtract(graph, master,
                              tl_multiply(graph, penalty(step, settings, master),
                                          multiplied(graph, shrinking, decay * settings->lr_multiplier)));
    else if (decay != 0)
        gradient = tl_add(graph, gradient, tl_times(graph, penalty(step, settings, master), decay));
    weights = tl_subtract(graph, weights,
                          tl_step_change(step, index, gradient, multiplied(graph, rate, settings->lr_multiplier)));
    weights = tl_assign_if(graph, step->allowed, master, constrain(step, parameter, weights));
    if (operand != master)
        tl_assign(graph, operand, weights);
}

void tl_step_update(const tl_step *step, tl_value *const *gradients) {
    multiple rate = {.rate = step->corrected_rate}, shrinking = {.rate = step->rate};
    for (int i = step->lowering->model->parameter_count - 1; i >= 0; i--)
        if (gradients[i])
            update_parameter(step, i, gradients[i], &rate, &shrinking);
}
