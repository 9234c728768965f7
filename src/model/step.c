/* The graph of a training step. */
#include "model/lowering.h"

talus_status tl_lower_training(const tl_model *model, const tl_feed *feed, int64_t history, tl_lowered *lowered) {
    *lowered = (tl_lowered){0};
    tl_lowering lowering;
    TL_TRY(tl_lowering_begin(model, feed, true, &lowering));
    lowering.stepping = true;
    tl_graph *graph = lowering.graph;
    tl_value *counters = tl_lower_counters(&lowering);
    tl_value *loss = tl_lower_objective(&lowering);
    tl_lower_update(&lowering, loss);
    tl_store_statistics(&lowering, loss);
    tl_graph_set_origin(graph, "solver");
    tl_end_step(graph, counters, tl_lower_slot(&lowering, TL_SLOT_HISTORY, 0, graph->real, TL_SHAPE(history)), loss,
                feed->batch, feed->items);
    return tl_lowering_finish(&lowering, lowered);
}
