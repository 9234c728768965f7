/* Joining two nodes into one, for the fusion pass. */
#pragma once

#include "ir/graph.h"

/* A node under construction, with room for the largest that is allowed. */
typedef struct tl_draft {
    tl_node node;
    tl_input inputs[TL_MAX_INPUTS];
    tl_output outputs[TL_MAX_OUTPUTS];
    tl_term terms[TL_MAX_TERMS];
} tl_draft;

/* Drafts a node that does the work of both, at least one of which is a map. `readers` counts, by value, the inputs of
 * all nodes that read it: a value that only `consumer` read is no longer stored. False if the two cannot be one kernel.
 */
bool tl_merge(const tl_node *producer, const tl_node *consumer, const int *readers, tl_draft *draft);

/* Drafts `node` with its load of one input replaced by the expression that stored it. False if that is not made of
 * loads alone, or does not fit. */
bool tl_inline_input(const tl_node *node, int input, tl_draft *draft);

/* Drafts `node` so that it also stores, in `sign`, whether what its epilogue stores in `value` is positive. */
bool tl_store_sign(const tl_node *node, const tl_value *value, tl_value *sign, tl_draft *draft);
