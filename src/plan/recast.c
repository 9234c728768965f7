/* Nodes that are better done by others: those whose operations say so, and large sums.
 *
 * Batch statistics and the gradients of biases are sums down the columns of a large tensor. Taken in parts by the
 * kernel that makes the tensor, they cost no pass of their own, and their terms need never be stored. */
#include "core/numbers.h"
#include "ops/map/params.h"
#include "ops/ops.h"
#include "ops/sum/params.h"
#include "ops/sum/sum.h"
#include "plan/choose.h"
#include "plan/passes.h"

/* Below this a sum of a tensor that is stored anyway shares another kernel's launch, and costs less so. */
enum { WORTH_A_LAUNCH = 1 << 23, FEWEST_COLUMNS = 4, ROWS_PER_PART = 8 };

/* On a card, one for each group that works on the same 128 columns, with two groups to a multiprocessor. */
static int64_t part_count(const tl_site *site, const tl_sum_params *sum) {
    int64_t groups = 2 * (int64_t)site->device->processors;
    int64_t parts = site->device->kind == TL_CPU ? site->threads : groups / tl_ceil_div(sum->inner, 128);
    return tl_max(tl_min(parts, sum->summed / ROWS_PER_PART), 1);
}

static bool is_worth_splitting(const tl_site *site, const int *readers) {
    const tl_node *node = site->node;
    const tl_sum_params *sum = node->params;
    if (node->op != &tl_op_sum || sum->outer != 1 || sum->inner < FEWEST_COLUMNS)
        return false;
    const tl_value *x = node->inputs[0].value;
    bool is_made_for_it = x->producer && x->producer->op == &tl_op_map && readers[x->id] == 1;
    return x->count >= WORTH_A_LAUNCH || site->exhaustive || (is_made_for_it && tl_is_large(x, site));
}

/* NULL if the device has no kernel for the map. */
static tl_value *split(tl_graph *graph, const tl_site *site, const int *readers) {
    if (!is_worth_splitting(site, readers))
        return NULL;
    const tl_sum_params *sum = site->node->params;
    tl_value *x = site->node->inputs[0].value;
    tl_value *parts = tl_graph_value(graph, graph->real, TL_SHAPE(part_count(site, sum), sum->inner));
    tl_node map = {.op = &tl_op_map,
                   .params = tl_graph_copy(graph, &(tl_map_params){x->count}, 1, sizeof(tl_map_params)),
                   .count = x->count,
                   .input_count = 1,
                   .output_count = 1,
                   .term_count = 1,
                   .inputs = &(tl_input){x, tl_access_strided(&TL_SHAPE(x->count), (int64_t[]){1})},
                   .outputs = &(tl_output){parts, .is_summed = true},
                   .terms = &(tl_term){.code = TL_LOAD}};
    tl_site of_map = *site;
    of_map.node = &map;
    bool is_appended = graph->status == TALUS_OK && tl_has_candidate(&of_map) && tl_graph_append(graph, &map);
    return is_appended ? tl_sum(graph, parts, 0, 0) : NULL;
}

void tl_recast(tl_graph *graph, const tl_site *anywhere) {
    int count = graph->node_count, *readers = tl_graph_alloc(graph, (size_t)graph->value_count, sizeof *readers);
    tl_node **nodes = graph->nodes;
    if (!readers)
        return;
    for (int n = 0; n < count; n++)
        for (int i = 0; i < nodes[n]->input_count; i++)
            readers[nodes[n]->inputs[i].value->id]++;
    /* The list is written anew, so that producers stay before their consumers. */
    graph->nodes = NULL;
    graph->node_count = 0;
    tl_site site = *anywhere;
    for (int n = 0; n < count && graph->status == TALUS_OK; n++) {
        site.node = nodes[n];
        graph->origin = nodes[n]->origin;
        const tl_value *result =
            site.node->op->recast ? site.node->op->recast(graph, &site) : split(graph, &site, readers);
        if (result) {
            result->producer->outputs[0].value = nodes[n]->outputs[0].value;
            nodes[n]->outputs[0].value->producer = result->producer;
        } else {
            tl_graph_append(graph, nodes[n]);
        }
    }
    graph->origin = NULL;
    tl_prune(graph);
}
