/* An epilogue that loads both x and something made from x by a map, such as a normalised activation's sign, can work
 * the second out again for less than loading it costs. Often nothing then reads it, and it is not stored either. */
#include "core/dtype.h"
#include "plan/merge.h"
#include "plan/passes.h"

/* Whether the draft moves fewer bytes than the node, and needs nothing of a slot that the node did not. */
static bool is_better(const tl_node *draft, const tl_node *node) {
    int64_t saved = 0;
    for (int i = node->op_input_count; i < node->input_count; i++)
        saved += (int64_t)tl_value_bytes(node->inputs[i].value);
    for (int i = draft->op_input_count; i < draft->input_count; i++) {
        const tl_value *value = draft->inputs[i].value;
        bool is_new = true;
        for (int j = node->op_input_count; j < node->input_count; j++)
            is_new &= node->inputs[j].value != value;
        if (is_new && (value->successor || value->count == node->count))
            return false;
        saved -= (int64_t)tl_value_bytes(value);
    }
    return saved > 0;
}

/* Gives whether it changed the node. The sign of a tiny f16 differs from that of what it was rounded from, harmlessly.
 */
static bool recompute_one(tl_graph *graph, const tl_site *anywhere, tl_node *node, tl_draft *draft) {
    for (int i = node->op_input_count; i < node->input_count; i++) {
        const tl_value *value = node->inputs[i].value;
        if (tl_is_large(value, anywhere) && tl_dtype_is_float(value->dtype) && tl_inline_input(node, i, draft) &&
            is_better(&draft->node, node))
            return tl_graph_place(graph, node, &draft->node);
    }
    return false;
}

/* Two normalisations that are added together both want the sum of one gradient. */
static void share_equal_sums(const tl_node *node, tl_value **stand_ins) {
    const tl_output *outputs = node->outputs;
    for (int i = node->output_count - 1; i > 0; i--)
        for (int earlier = i - 1; outputs[i].is_summed && earlier >= 0; earlier--)
            if (outputs[earlier].is_summed && outputs[earlier].term == outputs[i].term)
                stand_ins[outputs[i].value->id] = outputs[earlier].value;
}

void tl_recompute(tl_graph *graph, const tl_site *anywhere) {
    tl_draft *draft = tl_graph_alloc(graph, 1, sizeof *draft);

    tl_value **stand_ins = tl_graph_alloc(graph, (size_t)graph->value_count, sizeof(tl_value *));
    if (!draft || !stand_ins)
        return;
    for (int n = 0; n < graph->node_count; n++)
        share_equal_sums(graph->nodes[n], stand_ins);
    for (int n = 0; n < graph->node_count; n++) {
        tl_node *node = graph->nodes[n];
        while (recompute_one(graph, anywhere, node, draft)) {
        }
        for (tl_input *input = node->inputs; input < node->inputs + node->input_count; input++)
            input->value = stand_ins[input->value->id] ? stand_ins[input->value->id] : input->value;
    }
}
