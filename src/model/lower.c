/* Beginning and ending a graph; the objective, evaluation and prediction. */
#include "core/dtype.h"
#include "model/losses/losses.h"
#include "ops/exchange/exchange.h"

#include <stdlib.h>

static void keep_results_real(tl_lowering *lowering) {
    const tl_model *model = lowering->model;
    for (int i = 0; i < model->output_count; i++)
        tl_keep_real(lowering, model->outputs[i].layer);
    for (int i = 0; i < model->loss_count; i++)
        for (int input = 0; input < model->measures[i].input_count; input++)
            tl_keep_real(lowering, model->measures[i].inputs[input].layer);
}

talus_status tl_lowering_begin(const tl_model *model, const tl_feed *feed, bool training, tl_lowering *lowering) {
    if (feed->dtype != TALUS_F32 && feed->dtype != TALUS_F64 && feed->dtype != TALUS_BF16 && feed->dtype != TALUS_F16)
        return tl_fail(TALUS_BAD_INPUT, "networks cannot compute in %s; use f32, f64, bf16 or f16",
                       tl_dtype_name(feed->dtype));
    if (!model->resolved)
        return tl_fail(TALUS_INTERNAL, "%s: the model is lowered before its shapes are known", model->source);
    tl_graph *graph = tl_graph_create(feed->dtype == TALUS_F64 ? TALUS_F64 : TALUS_F32);
    if (!graph)
        return tl_out_of_memory();
    graph->share = feed->share;
    *lowering = (tl_lowering){
        .model = model,
        .feed = feed,
        .training = training,
        .graph = graph,
        .parameters = tl_graph_alloc(graph, (size_t)model->parameter_count + 1, sizeof(tl_lowered_parameter)),
        .layers = tl_graph_alloc(graph, (size_t)model->layer_count, sizeof(tl_lowered_layer))};
    if (!lowering->parameters || !lowering->layers) {
        tl_graph_destroy(graph);
        return tl_out_of_memory();
    }
    keep_results_real(lowering);
    return TALUS_OK;
}

talus_status tl_lowering_finish(tl_lowering *lowering, tl_lowered *lowered) {
    talus_status status = lowering->graph->status;
    if (status == TALUS_OK) {
        *lowered = (tl_lowered){lowering->graph, lowering->slot_count, lowering->slots};
        return TALUS_OK;
    }
    tl_graph_destroy(lowering->graph);
    free(lowering->slots);
    return tl_fail_at(status, "%s", lowering->model->source);
}

/* Fails the graph unless one of the first `count` measures is in the phase. */
static void require_measure(tl_lowering *lowering, int count) {
    if (tl_any_in_phase(lowering->model, count, lowering->training))
        return;
    if (count > 0)
        tl_graph_fail(lowering->graph, TALUS_BAD_INPUT,
                      "the model has no loss in the phase \"%s\"; remove \"phase\" from one",
                      tl_phase_names[lowering->training ? TL_IN_TRAINING : TL_IN_TESTING]);
    else
        tl_graph_fail(lowering->graph, TALUS_BAD_INPUT,
                      "the model has no loss, so it can only predict; add \"loss\": \"cross_entropy\", or in a Marvin "
                      "file a Loss layer");
}

static tl_value *total(tl_graph *graph, tl_value *x) {
    return x ? tl_sum(graph, x, 0, x->shape.rank - 1) : NULL;
}

static tl_value *lower_loss(tl_lowering *lowering, const tl_measure *loss) {
    tl_graph *graph = lowering->graph;
    tl_judgement found = tl_judge(lowering, loss);
    const tl_feed *feed = lowering->feed;
    bool is_whole = feed->division == TL_BY_BATCHES;
    int64_t batch = is_whole ? feed->batch : tl_run_items(feed);
    tl_value *sum = tl_times(graph, total(graph, found.terms), (double)batch / (double)tl_run_items(feed));
    if (!found.counts)
        return tl_times(graph, sum, found.factor / (loss->reduction == TL_SUM ? 1 : (double)batch));
    /* A batch in which nothing counts has a loss of 0. */
    tl_value *count = tl_stop_gradient(graph, total(graph, found.counts));
    if (!is_whole)
        count = tl_sum_over_ranks(graph, count);
    return tl_divide(graph, sum, tl_select(graph, count, count, tl_constant(graph, 1)));
}

tl_value *tl_lower_objective(tl_lowering *lowering) {
    tl_graph *graph = lowering->graph;
    const tl_model *model = lowering->model;
    require_measure(lowering, model->loss_count);
    tl_value *objective = NULL;
    for (int i = 0; i < model->loss_count; i++) {
        const tl_measure *loss = &model->measures[i];
        if (!tl_in_phase(loss->phase, lowering->training))
            continue;
        lowering->losses[i] = lower_loss(lowering, loss);
        tl_value *weighted = tl_times(graph, lowering->losses[i], loss->weight);
        objective = objective ? tl_add(graph, objective, weighted) : weighted;
    }
    return objective;
}

static void give(tl_lowering *lowering, tl_slot_role role, int index, talus_dtype dtype, tl_value *value) {
    if (value)
        tl_assign(lowering->graph, tl_lower_slot(lowering, role, index, dtype, value->shape), value);
}

/* As [batch, all that an item has]. */
static tl_value *by_item(tl_lowering *lowering, tl_value *x) {
    int64_t batch = lowering->feed->batch;
    return x ? tl_reshape(lowering->graph, x, TL_SHAPE(batch, x->count / batch)) : NULL;
}

static tl_value *item_sums(tl_lowering *lowering, tl_value *x) {
    if (x && x->count == lowering->feed->batch)
        return tl_reshape(lowering->graph, x, TL_SHAPE(x->count));
    return tl_sum(lowering->graph, by_item(lowering, x), 1, 1);
}

static void evaluate(tl_lowering *lowering, int index) {
    tl_graph *graph = lowering->graph;
    const tl_model *model = lowering->model;
    const tl_measure *measure = &model->measures[index];
    tl_judgement found = tl_judge(lowering, measure);
    /* A sum is given for a batch of the size that trains, so that the two can be compared. */
    double factor = found.factor * (measure->reduction == TL_SUM ? (double)model->training.batch : 1);
    give(lowering, TL_SLOT_SUMS, index, graph->real, tl_times(graph, item_sums(lowering, found.terms), factor));
    if (found.counts)
        give(lowering, TL_SLOT_COUNTS, index, graph->real, item_sums(lowering, found.counts));
    if (index != model->classifier)
        return;
    give(lowering, TL_SLOT_CLASSES, TL_PREDICTED, TALUS_I32, by_item(lowering, found.judging.predicted));
    give(lowering, TL_SLOT_CLASSES, TL_ACTUAL, TALUS_I32, by_item(lowering, found.judging.actual));
}

talus_status tl_lower_evaluation(const tl_model *model, const tl_feed *feed, bool training, tl_lowered *lowered) {
    *lowered = (tl_lowered){0};
    tl_lowering lowering;
    TL_TRY(tl_lowering_begin(model, feed, training, &lowering));
    require_measure(&lowering, model->measure_count);
    for (int i = 0; i < model->measure_count; i++)
        if (tl_in_phase(model->measures[i].phase, training))
            evaluate(&lowering, i);
    return tl_lowering_finish(&lowering, lowered);
}

talus_status tl_lower_prediction(const tl_model *model, const tl_feed *feed, bool training, const tl_tap *taps,
                                 int tap_count, tl_lowered *lowered) {
    *lowered = (tl_lowered){0};
    tl_lowering lowering;
    TL_TRY(tl_lowering_begin(model, feed, training, &lowering));
    for (int i = 0; i < (tap_count ? tap_count : model->output_count); i++) {
        tl_tap tap = tap_count ? taps[i] : (tl_tap){model->outputs[i].layer, TL_AS_PREDICTED};
        give(&lowering, TL_SLOT_OUTPUT, i, lowering.graph->real, tl_lower_tap(&lowering, tap));
    }
    return tl_lowering_finish(&lowering, lowered);
}
