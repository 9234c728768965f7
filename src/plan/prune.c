#include "ops/op.h"
#include "plan/passes.h"

static bool writes_slot(const tl_node *node) {
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i].value->slot != TL_NO_SLOT)
            return true;
    return false;
}

void tl_compact(tl_graph *graph) {
    int kept = 0;
    for (int n = 0; n < graph->node_count; n++)
        if (graph->nodes[n]) {
            graph->nodes[n]->id = kept;
            graph->nodes[kept++] = graph->nodes[n];
        }
    graph->node_count = kept;
}

/* What `value` is a plain copy of, or the value itself. Kernels take their sizes from their node, so shapes no longer
 * matter. */
static tl_value *original(tl_value *value) {
    const tl_node *node = value->producer;
    bool is_copy = node && node->op == &tl_op_map && node->term_count == 1 && node->terms[0].code == TL_LOAD &&
                   !tl_node_sums(node) && node->inputs[0].value->dtype == value->dtype &&
                   tl_access_is_identity(&node->inputs[0].access, node->count);
    return is_copy || (node && node->op->passes_on) ? node->inputs[0].value : value;
}

void tl_prune(tl_graph *graph) {
    bool *needed = tl_graph_alloc(graph, (size_t)graph->node_count, sizeof *needed);
    if (!needed)
        return;
    for (int n = 0; n < graph->node_count; n++)
        for (int i = 0; i < graph->nodes[n]->input_count; i++)
            graph->nodes[n]->inputs[i].value = original(graph->nodes[n]->inputs[i].value);
    for (int n = graph->node_count - 1; n >= 0; n--) {
        const tl_node *node = graph->nodes[n];
        if (!needed[n] && !writes_slot(node)) {
            graph->nodes[n] = NULL;
            continue;
        }
        for (int i = 0; i < node->input_count; i++)
            if (node->inputs[i].value->producer)
                needed[node->inputs[i].value->producer->id] = true;
    }
    tl_compact(graph);
}

void tl_drop_unread_stores(tl_graph *graph) {
    bool *is_read = tl_graph_alloc(graph, (size_t)graph->value_count, sizeof *is_read);
    if (!is_read)
        return;
    for (int n = 0; n < graph->node_count; n++)
        for (int i = 0; i < graph->nodes[n]->input_count; i++)
            is_read[graph->nodes[n]->inputs[i].value->id] = true;
    for (int n = 0; n < graph->node_count; n++) {
        tl_node *node = graph->nodes[n];
        int kept = node->op_output_count;
        for (int i = kept; i < node->output_count; i++)
            if (is_read[node->outputs[i].value->id] || node->outputs[i].value->slot != TL_NO_SLOT)
                node->outputs[kept++] = node->outputs[i];
        node->output_count = kept;
        graph->nodes[n] = kept ? node : NULL;
    }
    tl_compact(graph);
}

static void find_equal_sums(const tl_node *node, tl_value **stand_ins) {
    const tl_output *outputs = node->outputs;
    for (int i = node->output_count - 1; i > 0; i--)
        for (int earlier = i - 1; outputs[i].is_summed && earlier >= 0; earlier--)
            if (outputs[earlier].is_summed && outputs[earlier].term == outputs[i].term)
                stand_ins[outputs[i].value->id] = outputs[earlier].value;
}

void tl_share_equal_sums(tl_graph *graph) {
    tl_value **stand_ins = tl_graph_alloc(graph, (size_t)graph->value_count, sizeof(tl_value *));
    if (!stand_ins)
        return;
    for (int n = 0; n < graph->node_count; n++)
        find_equal_sums(graph->nodes[n], stand_ins);
    for (int n = 0; n < graph->node_count; n++) {
        tl_node *node = graph->nodes[n];
        for (tl_input *input = node->inputs; input < node->inputs + node->input_count; input++)
            input->value = stand_ins[input->value->id] ? stand_ins[input->value->id] : input->value;
    }
}
