/* From the loss to the gradients that the solver sees. Only the clip by norm and f16's test for overflow need all of
 * them at once; otherwise each goes straight from its product into the update. */
#include "model/solver/solver.h"

#include "model/parameters.h"
#include "plan/gradient.h"

static tl_value *only_if(tl_graph *graph, tl_value *condition, tl_value *x) {
    return tl_select(graph, condition, x, tl_constant(graph, 0));
}

/* No layer is at fault, so the message names none. */
static void *refuse(tl_graph *graph, const char *reason) {
    tl_graph_set_origin(graph, NULL);
    return tl_graph_fail(graph, TALUS_BAD_INPUT, "%s", reason);
}

static tl_value **differentiate(tl_step *step, tl_value *objective) {
    tl_graph *graph = step->graph;
    const tl_model *model = step->lowering->model;
    size_t room = (size_t)model->parameter_count + 1;
    int *indices = tl_graph_alloc(graph, room, sizeof *indices), count = 0;
    tl_value **operands = (tl_value **)tl_graph_alloc(graph, room, sizeof(tl_value *));
    tl_value **found = (tl_value **)tl_graph_alloc(graph, room, sizeof(tl_value *));
    tl_value **gradients = (tl_value **)tl_graph_alloc(graph, room, sizeof(tl_value *));
    if (graph->status != TALUS_OK)
        return NULL;
    for (int i = 0; i < model->parameter_count; i++)
        if (step->lowering->parameters[i].operand && tl_parameter_is_trainable(model, &model->parameters[i])) {
            indices[count] = i;
            operands[count++] = step->lowering->parameters[i].operand;
        }
    if (count == 0)
        return refuse(graph, "there is nothing to train; add a layer with weights, or unfreeze one");
    tl_gradients(graph, objective, operands, count, found);
    for (int i = 0; i < count; i++)
        gradients[indices[i]] = tl_as_type(graph, found[i], graph->real);
    if (graph->share.exchange)
        tl_step_join_ranks(step, gradients);
    return graph->status == TALUS_OK ? gradients : NULL;
}

/* The items of the step that this batch is part of: the last of an epoch has what is left. */
static tl_value *items_in_step(const tl_step *step, tl_value *pending) {
    tl_graph *graph = step->graph;
    int64_t full = tl_training_step_items(step->training);
    if (full > TL_MAX_STEP_ITEMS)
        return refuse(graph, "a step would accumulate more than 2^24 items, which is the limit; lower \"accumulate\"");
    tl_value *beyond =
        tl_counter(graph, tl_lower_counters(step->lowering), TL_COUNTER_CURSOR, step->lowering->feed->items);
    return tl_at_most(graph, tl_subtract(graph, pending, beyond), (double)full);
}

static tl_value **accumulate(tl_step *step, tl_value *objective) {
    tl_graph *graph = step->graph;
    tl_value *pending = tl_counter(graph, tl_lower_counters(step->lowering), TL_COUNTER_PENDING, 0);
    double taken = (double)tl_run_items(step->lowering->feed);
    tl_value *items = items_in_step(step, pending), *batch = tl_constant(graph, taken);
    tl_value **gradients = differentiate(step, tl_multiply(graph, objective, tl_divide(graph, batch, items)));
    for (int i = 0; gradients && i < step->lowering->model->parameter_count; i++)
        if (gradients[i]) {
            tl_value *sum = tl_lower_gradient_sum(step->lowering, i);
            gradients[i] = tl_add(graph, gradients[i], only_if(graph, pending, sum));
            tl_assign_if(graph, step->allowed, sum, gradients[i]);
        }
    tl_value *is_last = tl_is_below(graph, tl_subtract(graph, items, pending), taken + 0.5);
    step->allowed = only_if(graph, is_last, step->allowed);
    return gradients;
}

/* Rows are summed first, as those sums run side by side. */
static tl_value *sum_of_squares(tl_graph *graph, tl_value *x) {
    int last = x->shape.rank - 1;
    tl_value *squares = tl_multiply(graph, x, x);
    return tl_sum(graph, last > 0 ? tl_sum(graph, squares, 1, last) : squares, 0, 0);
}

static tl_value *norm_of_all(const tl_step *step, tl_value *const *gradients) {
    tl_value *sum = tl_constant(step->graph, 0);
    for (int i = step->lowering->model->parameter_count - 1; i >= 0; i--)
        if (gradients[i])
            sum = tl_add(step->graph, sum, sum_of_squares(step->graph, gradients[i]));
    return tl_unary(step->graph, TL_SQRT, sum);
}

static void multiply_all(const tl_step *step, tl_value **gradients, tl_value *factor) {
    for (int i = 0; i < step->lowering->model->parameter_count; i++)
        gradients[i] = gradients[i] ? tl_multiply(step->graph, gradients[i], factor) : NULL;
}

static void clip(const tl_step *step, tl_value **gradients, tl_value *norm) {
    static const double guard = 1e-6; /* as in PyTorch */
    tl_graph *graph = step->graph;
    double most = step->training->clip_norm, limit = step->training->clip_value;
    if (most > 0)
        multiply_all(step, gradients,
                     tl_at_most(graph, tl_divide(graph, tl_constant(graph, most), tl_plus(graph, norm, guard)), 1));
    for (int i = 0; limit > 0 && i < step->lowering->model->parameter_count; i++)
        gradients[i] = gradients[i] ? tl_at_most(graph, tl_at_least(graph, gradients[i], -limit), limit) : NULL;
}

static tl_value *loss_scale(const tl_step *step) {
    tl_graph *graph = step->graph;
    tl_value *shift = tl_counter(graph, tl_lower_counters(step->lowering), TL_COUNTER_SCALE_SHIFT, 0);
    return tl_scale(graph, tl_binary(graph, TL_POWER, tl_constant(graph, 2), shift), step->training->loss_scale);
}

tl_value **tl_step_gradients(tl_step *step, tl_value *loss) {
    tl_graph *graph = step->graph;
    const tl_training *training = step->training;
    tl_value *scale = step->lowering->feed->dtype == TALUS_F16 ? loss_scale(step) : NULL;
    tl_value *objective = tl_times(graph, scale ? tl_multiply(graph, loss, scale) : loss, training->gradient_scale);
    tl_value **gradients =
        tl_training_accumulates(training) ? accumulate(step, objective) : differentiate(step, objective);
    if (!gradients)
        return NULL;
    if (scale)
        multiply_all(step, gradients, tl_divide(graph, tl_constant(graph, 1), scale));
    tl_value *norm = scale || training->clip_norm > 0 ? norm_of_all(step, gradients) : NULL;
    if (scale) {
        tl_value *is_finite = tl_unary(graph, TL_IS_FINITE, norm);
        step->allowed = only_if(graph, is_finite, step->allowed);
        step->overflowed = tl_is_below(graph, is_finite, 1);
    }
    clip(step, gradients, norm);
    return gradients;
}
