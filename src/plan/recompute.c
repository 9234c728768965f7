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

void tl_recompute(tl_graph *graph, const tl_site *anywhere) {
    tl_draft *draft = tl_graph_alloc(graph, 1, sizeof *draft);
    for (int n = 0; draft && n < graph->node_count; n++)
        while (recompute_one(graph, anywhere, graph->nodes[n], draft)) {
        }
}
