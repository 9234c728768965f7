/* The graph of a training step. */
#include "model/solver/solver.h"

#include <math.h>

/* f16's loss scale stays within 2 to these powers. */
enum { LOWEST_SCALE = -16, HIGHEST_SCALE = 32 };

static tl_value *history_slot(tl_lowering *lowering, int index, int64_t length) {
    return tl_lower_slot(lowering, TL_SLOT_HISTORY, index, lowering->graph->real, TL_SHAPE(length));
}

static void end_batch(const tl_step *step, int64_t history) {
    tl_lowering *lowering = step->lowering;
    const tl_training *training = step->training;
    tl_value *counters = tl_lower_counters(lowering);
    int first_scale = ilogb(training->loss_scale), loss_count = lowering->model->loss_count;
    int64_t items = tl_run_items(lowering->feed);
    tl_step_rules rules = {.batch = items,
                           .items = lowering->feed->items,
                           .step_items = tl_training_accumulates(training) ? tl_training_step_items(training) : 0,
                           .scale_steps = training->loss_scale_steps,
                           .lowest_shift = LOWEST_SCALE - first_scale,
                           .highest_shift = HIGHEST_SCALE - first_scale,
                           .extra_batches =
                               lowering->feed->division == TL_BY_BATCHES ? (items - 1) / training->batch : 0};
    tl_graph_set_origin(step->graph, "solver");
    for (int i = 0; loss_count > 1 && i < loss_count; i++)
        if (lowering->losses[i])
            tl_record_loss(step->graph, counters, history_slot(lowering, 1 + i, history), lowering->losses[i],
                           rules.batch);
    tl_end_batch(step->graph, counters, history_slot(lowering, 0, history), step->loss, step->overflowed, &rules);
}

void tl_step_judge(tl_step *step, tl_value *loss) {
    tl_graph *graph = step->graph;
    tl_value *has_failed = tl_counter(graph, tl_lower_counters(step->lowering), TL_COUNTER_FAILED, 0);
    step->loss = loss;
    step->is_sound = tl_select(graph, has_failed, tl_constant(graph, 0), tl_unary(graph, TL_IS_FINITE, loss));
    step->allowed = step->is_sound;
}

talus_status tl_lower_training(const tl_model *model, const tl_feed *feed, int64_t history, tl_lowered *lowered) {
    *lowered = (tl_lowered){0};
    tl_lowering lowering;
    TL_TRY(tl_lowering_begin(model, feed, true, &lowering));
    lowering.stepping = true;
    tl_step step = {.lowering = &lowering, .graph = lowering.graph, .training = &model->training};
    tl_value *loss = tl_lower_objective(&lowering);
    tl_graph_set_origin(step.graph, "solver");
    tl_step_judge(&step, loss);
    bool updates = model->training.solver != TL_LBFGS;
    tl_value **gradients = tl_step_gradients(&step, updates ? loss : tl_step_add_decay(&step, loss));
    if (gradients && updates) {
        tl_step_follow_policies(&step);
        tl_step_correct_bias(&step);
        tl_step_update(&step, gradients);
    }
    if (gradients) {
        tl_store_statistics(&lowering, step.is_sound);
        end_batch(&step, history);
    }
    return tl_lowering_finish(&lowering, lowered);
}
