/* Graphs for a minimiser, which give a value and its gradient and change no weight. */
#include "model/solver/solver.h"

#include "model/parameters.h"
#include "plan/gradient.h"

double tl_decay_of(const tl_model *model, const tl_parameter *parameter, tl_regulariser kind) {
    const tl_parameter_settings *settings = parameter->settings;
    tl_regulariser own =
        settings->regulariser != TL_REGULARISER_DEFAULT ? settings->regulariser : model->training.regulariser;
    return (own == TL_REGULARISER_L1) == (kind == TL_REGULARISER_L1)
               ? model->training.weight_decay * settings->decay_multiplier
               : 0;
}

static tl_value *sum_of_all(tl_graph *graph, tl_value *x) {
    return x && x->shape.rank > 0 ? tl_sum(graph, x, 0, x->shape.rank - 1) : x;
}

tl_value *tl_step_add_decay(const tl_step *step, tl_value *loss) {
    tl_lowering *lowering = step->lowering;
    const tl_model *model = lowering->model;
    tl_graph *graph = step->graph;
    tl_value *penalty = NULL;
    for (int i = 0; i < model->parameter_count; i++) {
        double decay = tl_decay_of(model, &model->parameters[i], TL_REGULARISER_L2);
        tl_value *weights = lowering->parameters[i].operand;
        if (decay == 0 || !weights || !tl_parameter_is_trainable(model, &model->parameters[i]))
            continue;
        tl_value *term = tl_scale(graph, sum_of_all(graph, tl_square(graph, weights)), decay / 2);
        penalty = penalty ? tl_add(graph, penalty, term) : term;
    }
    if (!penalty)
        return loss;
    tl_assign(graph, tl_lower_slot(lowering, TL_SLOT_OUTPUT, 0, graph->real, TL_SCALAR), penalty);
    return tl_add(graph, loss, tl_times(graph, penalty, 1 / step->training->gradient_scale));
}

talus_status tl_lower_input_gradient(const tl_model *model, talus_dtype real, tl_lowered *lowered) {
    *lowered = (tl_lowered){0};
    tl_feed feed = {.dtype = real, .batch = 1, .items = 1, .staged = true};
    tl_lowering lowering;
    TL_TRY(tl_lowering_begin(model, &feed, false, &lowering));
    tl_graph *graph = lowering.graph;
    const tl_shape *item = &model->columns[0].shape;
    tl_shape shape = tl_batched(1, item);
    tl_value *x = tl_lower_slot(&lowering, TL_SLOT_COLUMN, 0, real, shape), *gradient = NULL;
    lowering.columns[0] = tl_channels_last(graph, item, x);
    tl_value *output = tl_lower_tap(&lowering, (tl_tap){model->outputs[0].layer, TL_AS_PREDICTED});
    tl_gradients(graph, sum_of_all(graph, output), &x, 1, &gradient);
    if (gradient) {
        tl_assign(graph, tl_lower_slot(&lowering, TL_SLOT_OUTPUT, 0, real, output->shape), output);
        tl_assign(graph, tl_lower_slot(&lowering, TL_SLOT_OUTPUT, 1, real, shape), gradient);
    } else if (graph->status == TALUS_OK) {
        tl_graph_set_origin(graph, NULL);
        tl_graph_fail(graph, TALUS_BAD_INPUT,
                      "no gradient passes from its first output to its input; list another first");
    }
    return tl_lowering_finish(&lowering, lowered);
}
