/* The passes that rewrite a graph on its way to a plan. A failure is left in the graph's status. */
#pragma once

#include "ops/op.h"

/* Drops copies that change nothing, such as a reshape, and all work that no slot's new contents need. */
void tl_prune(tl_graph *graph);

/* Lets each operation recast its nodes for the device. A large sum down columns becomes a map with a summed output,
 * which fusion can join to the node that makes its terms, and a small sum of that map's parts. Here and below,
 * `anywhere` is a site with no node. */
void tl_recast(tl_graph *graph, const tl_site *anywhere);

/* Joins each map to a neighbouring node's epilogue wherever that keeps the graph acyclic. It leaves the nodes in no
 * particular order: schedule them next. */
void tl_fuse(tl_graph *graph, const tl_site *anywhere);

/* Where an epilogue loads a tensor that it could work out from what it loads anyway, has it do so. */
void tl_recompute(tl_graph *graph, const tl_site *anywhere);

/* Where an epilogue loads a large tensor only to see where it is positive, has its producer store that as bits. */
void tl_pack_masks(tl_graph *graph, const tl_site *anywhere);

/* Where an epilogue sums one term twice, as under two normalisations that are added together, has all read the first.
 */
void tl_share_equal_sums(tl_graph *graph);

/* After the three above: drops each store that nothing reads any more, and each node that is left with none. */
void tl_drop_unread_stores(tl_graph *graph);

/* Sorts the nodes into stages, each as early as it can run, and gives each node's stage (the graph owns the list). The
 * nodes of one stage are independent. */
const int *tl_schedule(tl_graph *graph);

/* For the passes themselves. */

/* Whether a pass over it takes longer than a launch. */
static inline bool tl_is_large(const tl_value *value, const tl_site *site) {
    return site->exhaustive || value->count >= 1 << 16;
}

/* The other node that must wait for `node` because it overwrites the slot of input `i`, or NULL. */
tl_node *tl_overwriter(const tl_node *node, int i);
/* Closes the gaps that setting entries of the node list to NULL has left, and renumbers the rest. */
void tl_compact(tl_graph *graph);
