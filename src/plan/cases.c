#include "plan/cases.h"

#include "core/numbers.h"
#include "plan/cases/topics.h"
#include "plan/gradient.h"

static void add_case(tl_trial *trial, const tl_case *item) {
    enum { MOST_INPUTS = 4 };
    tl_graph *graph = trial->graph;
    tl_graph_set_origin(graph, item->name);
    int first = trial->tensor_count, count = 0;
    tl_value *y = item->build(trial, item), *inputs[MOST_INPUTS], *gradients[MOST_INPUTS];
    if (!y)
        return;
    for (int i = first; i < trial->tensor_count; i++)
        if (trial->tensors[i].role == TL_TRIAL_INPUT)
            inputs[count++] = trial->tensors[i].value;
    tl_trial_output(trial, y);
    tl_value *weighted = tl_multiply(graph, tl_cast(graph, y, graph->real), tl_trial_input(trial, y->shape));
    tl_gradients(graph, tl_sum(graph, weighted, 0, y->shape.rank - 1), inputs, count, gradients);
    for (int i = 0; i < count; i++)
        if (gradients[i])
            tl_trial_output(trial, gradients[i]);
}

void tl_cases_add(tl_trial *trial, tl_coverage coverage) {
    static const tl_case *const topics[] = {tl_product_cases, tl_reduction_cases,     tl_move_cases,
                                            tl_map_cases,     tl_normalisation_cases, tl_wide_product_cases};
    for (int i = 0; i < TL_LENGTH(topics); i++)
        for (const tl_case *item = topics[i]; item->name; item++)
            if (coverage == TL_WIDE_CASES ? item->within == coverage : item->within >= coverage)
                add_case(trial, item);
}
