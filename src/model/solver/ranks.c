/* What the ranks of a run tell each other in a step: its gradients, its losses, and how their statistics moved. */
#include "model/solver/solver.h"

#include "ops/exchange/exchange.h"

/* Each rank's move counts by its items. */
static tl_value *move_of(tl_graph *graph, const tl_lowered_parameter *statistic) {
    if (!statistic->next)
        return NULL;
    return tl_times(graph, tl_subtract(graph, statistic->next, statistic->master),
                    (double)graph->share.count / (double)graph->share.total);
}

void tl_step_join_ranks(tl_step *step, tl_value **gradients) {
    tl_graph *graph = step->graph;
    tl_lowering *lowering = step->lowering;
    int count = lowering->model->parameter_count, loss_count = lowering->model->loss_count;
    int total = 2 * count + 1 + loss_count;
    tl_value **values = (tl_value **)tl_graph_alloc(graph, (size_t)total, sizeof(tl_value *));
    if (!values)
        return;
    /* The backward pass reaches the last parameter first. */
    tl_value **moves = values + count, **losses = moves + count;
    for (int i = 0; i < count; i++) {
        values[count - 1 - i] = gradients[i];
        moves[i] = move_of(graph, &lowering->parameters[i]);
    }
    for (int i = 0; i < loss_count; i++)
        losses[i] = lowering->losses[i];
    losses[loss_count] = step->loss;
    tl_sum_each_over_ranks(graph, values, total);
    for (int i = 0; i < count; i++) {
        gradients[i] = values[count - 1 - i];
        if (moves[i])
            lowering->parameters[i].next = tl_add(graph, lowering->parameters[i].master, moves[i]);
    }
    for (int i = 0; i < loss_count; i++)
        lowering->losses[i] = losses[i];
    tl_step_judge(step, losses[loss_count]);
}
