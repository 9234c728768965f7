/* A ReLU's gradient reads the whole activation only to see where it is positive. On a card the kernel that makes the
 * activation writes that as a bit for each element, which is a sixteenth as much to read. */
#include "plan/choose.h"
#include "plan/merge.h"
#include "plan/passes.h"

enum { FEWEST_ELEMENTS = 1 << 22 };

/* Whether the load of `input` serves only to test if it is positive. */
static bool is_only_tested(const tl_node *node, int input) {
    int load = 0, uses = 0;
    bool is_tested = false;
    while (load < node->term_count && (node->terms[load].code != TL_LOAD || node->terms[load].operand != input))
        load++;
    for (int t = load + 1; t < node->term_count; t++) {
        const tl_term *term = &node->terms[t], *left = &node->terms[term->arguments[0]];
        for (int i = 0; i < tl_code_arity(term->code); i++)
            uses += term->arguments[i] == load;
        is_tested |=
            term->code == TL_LESS && term->arguments[1] == load && left->code == TL_CONSTANT && left->number == 0;
    }
    for (int i = node->op_output_count; i < node->output_count; i++)
        uses += node->outputs[i].term == load;
    return uses == 1 && is_tested;
}

/* NULL if the producer's kernel cannot write bits. */
static tl_value *add_mask(tl_graph *graph, tl_site site, tl_value *value, tl_draft *draft) {
    tl_value *mask = tl_graph_value(graph, TALUS_U8, value->shape);
    if (!mask)
        return NULL;
    mask->is_bits = true;
    site.node = &draft->node;
    bool is_added = tl_store_sign(value->producer, value, mask, draft) && tl_has_candidate(&site);
    return is_added && tl_graph_place(graph, value->producer, &draft->node) ? mask : NULL;
}

void tl_pack_masks(tl_graph *graph, const tl_site *anywhere) {
    tl_draft *draft = tl_graph_alloc(graph, 1, sizeof *draft);
    for (int n = 0; draft && n < graph->node_count; n++) {
        tl_node *node = graph->nodes[n];
        for (int i = node->op_input_count; anywhere->device->kind == TL_CUDA && i < node->input_count; i++) {
            tl_value *value = node->inputs[i].value;
            if (!is_only_tested(node, i) || !value->producer || value->count % 8 != 0 ||
                (value->count < FEWEST_ELEMENTS && !anywhere->exhaustive))
                continue;
            tl_value *mask = add_mask(graph, *anywhere, value, draft);
            /* The test stays, and holds of the bit as it did of the value. */
            node->inputs[i].value = mask ? mask : value;
        }
    }
}
