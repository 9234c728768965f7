#include "model/lowering.h"

#include "core/dtype.h"

#include <stdlib.h>

enum { SLOTS_PER_PARAMETER = 2 + TL_MAX_STATES, OTHER_SLOTS = 5 };

static talus_status begin(const tl_model *model, const tl_feed *feed, tl_lowering *lowering) {
    if (feed->dtype != TALUS_F32 && feed->dtype != TALUS_F64 && feed->dtype != TALUS_BF16)
        return tl_fail(TALUS_BAD_INPUT, "networks cannot compute in %s; use f32, f64 or bf16",
                       tl_dtype_name(feed->dtype));
    if (!model->resolved)
        return tl_fail(TALUS_INTERNAL, "%s: the model is lowered before its shapes are known", model->source);
    size_t parameters = (size_t)model->parameter_count;
    *lowering = (tl_lowering){.model = model,
                              .feed = feed,
                              .graph = tl_graph_create(feed->dtype == TALUS_F64 ? TALUS_F64 : TALUS_F32),
                              .slots = calloc(parameters * SLOTS_PER_PARAMETER + OTHER_SLOTS, sizeof(tl_slot)),
                              .logits = tl_find_logits(model)};
    if (lowering->graph && lowering->slots)
        lowering->parameters = tl_graph_alloc(lowering->graph, parameters + 1, sizeof *lowering->parameters);
    if (lowering->parameters)
        return TALUS_OK;
    tl_graph_destroy(lowering->graph);
    free(lowering->slots);
    return tl_out_of_memory();
}

static talus_status finish(tl_lowering *lowering, tl_lowered *lowered) {
    talus_status status = lowering->graph->status;
    if (status == TALUS_OK) {
        *lowered = (tl_lowered){lowering->graph, lowering->slot_count, lowering->slots};
        return TALUS_OK;
    }
    tl_graph_destroy(lowering->graph);
    free(lowering->slots);
    return tl_fail_at(status, "%s", lowering->model->source);
}

static talus_status check_loss(const tl_model *model) {
    const tl_layer *output = &model->layers[model->output];
    if (model->loss == TL_NO_LOSS)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: the model has no loss, so it can only predict; add \"loss\": \"cross_entropy\", or in a "
                       "Marvin file a Loss layer",
                       model->source);
    if (tl_shape_count(&output->shape) != model->classes)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: layer \"%s\": the loss needs one score for each class, but its output is %s; end the "
                       "model with a dense layer",
                       model->source, output->name, tl_shape_label(&output->shape).text);
    return TALUS_OK;
}

static tl_value *lower_losses(tl_lowering *lowering, tl_value *logits) {
    tl_graph_set_origin(lowering->graph, "loss");
    return tl_cross_entropy(lowering->graph, logits, tl_lower_labels(lowering));
}

static void give_result(tl_lowering *lowering, tl_slot_role role, talus_dtype dtype, tl_value *value) {
    if (value)
        tl_assign(lowering->graph, tl_lower_slot(lowering, role, dtype, value->shape), value);
}

talus_status tl_lower_training(const tl_model *model, const tl_feed *feed, int64_t history, tl_lowered *lowered) {
    *lowered = (tl_lowered){0};
    tl_lowering lowering;
    TL_TRY(check_loss(model));
    TL_TRY(begin(model, feed, &lowering));
    lowering.training = true;
    tl_graph *graph = lowering.graph;
    tl_value *counters = tl_lower_counters(&lowering);
    tl_value *losses = lower_losses(&lowering, tl_lower_logits(&lowering));
    tl_value *loss = tl_times(graph, tl_sum(graph, losses, 0, 0), 1 / (double)feed->batch);
    tl_lower_update(&lowering, loss);
    tl_store_statistics(&lowering, loss);
    tl_graph_set_origin(graph, "solver");
    tl_end_step(graph, counters, tl_lower_slot(&lowering, TL_SLOT_HISTORY, graph->real, TL_SHAPE(history)), loss,
                feed->batch, feed->items);
    return finish(&lowering, lowered);
}

talus_status tl_lower_evaluation(const tl_model *model, const tl_feed *feed, tl_lowered *lowered) {
    *lowered = (tl_lowered){0};
    tl_lowering lowering;
    TL_TRY(check_loss(model));
    TL_TRY(begin(model, feed, &lowering));
    tl_value *logits = tl_lower_logits(&lowering);
    give_result(&lowering, TL_SLOT_LOSSES, lowering.graph->real, lower_losses(&lowering, logits));
    give_result(&lowering, TL_SLOT_CLASSES, TALUS_I32, tl_argmax(lowering.graph, logits));
    return finish(&lowering, lowered);
}

talus_status tl_lower_prediction(const tl_model *model, const tl_feed *feed, const char *layer, tl_lowered *lowered) {
    *lowered = (tl_lowered){0};
    tl_lowering lowering;
    int target = model->output;
    if (layer)
        TL_TRY(tl_model_find_layer(model, layer, &target));
    TL_TRY(begin(model, feed, &lowering));
    tl_value *output = tl_lower_output(&lowering, target, !layer && model->loss == TL_CROSS_ENTROPY);
    give_result(&lowering, TL_SLOT_OUTPUT, lowering.graph->real, output);
    return finish(&lowering, lowered);
}
