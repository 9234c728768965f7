/* Fusion has one move: two nodes become one, if one is a map and the second reads the first's stores element for
 * element. It is made in two sweeps. The first sinks each map into the one map that reads it, so that work which only
 * the backward pass needs (1 - y * y, say) stays there. The second lifts what is left into the nodes before it.
 * Last, maps that read the same large tensor are joined, so that it is read once. */
#include "plan/choose.h"
#include "plan/merge.h"
#include "plan/passes.h"

/* One of the nodes that read a value before fusion began. */
typedef struct use {
    int node;
    const struct use *next;
} use;

typedef struct fusion {
    tl_graph *graph;
    int *readers;     /* by value: how many inputs read it now */
    const use **uses; /* by value */
    int *joined_to;   /* by node, once it is gone from the graph's list */
    int *visited;     /* by node: the number of the last search that reached it */
    int search, pending_count;
    const tl_node **pending;
    tl_draft *draft;
    tl_site site; /* of the draft */
} fusion;

static void count_reads(fusion *state, const tl_node *node, int change) {
    for (int i = 0; i < node->input_count; i++)
        state->readers[node->inputs[i].value->id] += change;
}

static void list_uses(fusion *state, const tl_node *node) {
    use *uses = tl_graph_alloc(state->graph, (size_t)node->input_count, sizeof *uses);
    for (int i = 0; uses && i < node->input_count; i++) {
        const use **first = &state->uses[node->inputs[i].value->id];
        uses[i] = (use){node->id, *first};
        *first = &uses[i];
    }
}

static const tl_node *holder_of(const fusion *state, int node) {
    while (!state->graph->nodes[node])
        node = state->joined_to[node];
    return state->graph->nodes[node];
}

/* Queues `node` unless it is `goal`, and says whether it is. */
static bool visit(fusion *state, const tl_node *node, const tl_node *goal) {
    if (node && node != goal && state->visited[node->id] != state->search) {
        state->visited[node->id] = state->search;
        state->pending[state->pending_count++] = node;
    }
    return node == goal;
}

/* Visits all that must wait for `node`, and says whether `goal` is among them. */
static bool visit_followers(fusion *state, const tl_node *node, const tl_node *goal) {
    bool found = false;
    for (int i = 0; i < node->output_count; i++)
        for (const use *reader = state->uses[node->outputs[i].value->id]; reader; reader = reader->next)
            found |= visit(state, holder_of(state, reader->node), goal);
    for (int i = 0; i < node->input_count; i++)
        found |= visit(state, tl_overwriter(node, i), goal);
    return found;
}

/* Whether `consumer` waits for `producer` through some third node, which joining them would put in a cycle. The search
 * runs forwards, since most results have no other reader and it then ends at once. */
static bool waits_indirectly(fusion *state, const tl_node *consumer, const tl_node *producer) {
    state->visited[producer->id] = ++state->search;
    state->pending_count = 0;
    visit_followers(state, producer, consumer);
    while (state->pending_count > 0)
        if (visit_followers(state, state->pending[--state->pending_count], consumer))
            return true;
    return false;
}

/* On success the joined node is at `consumer`. */
static bool join(fusion *state, tl_node *producer, tl_node *consumer) {
    if (!tl_merge(producer, consumer, state->readers, state->draft) ||
        (tl_node_sums(&state->draft->node) && !tl_has_candidate(&state->site)) ||
        waits_indirectly(state, consumer, producer))
        return false;
    count_reads(state, producer, -1);
    count_reads(state, consumer, -1);
    state->graph->nodes[producer->id] = NULL;
    state->joined_to[producer->id] = consumer->id;
    bool placed = tl_graph_place(state->graph, consumer, &state->draft->node);
    count_reads(state, consumer, +1);
    return placed;
}

static bool is_read_only_by(const fusion *state, const tl_node *producer, const tl_node *consumer) {
    int reads = 0;
    for (int i = 0; i < producer->output_count; i++)
        reads += state->readers[producer->outputs[i].value->id];
    for (int i = 0; i < consumer->input_count; i++)
        reads -= consumer->inputs[i].value->producer == producer;
    return reads == 0;
}

static bool sink_one(fusion *state, tl_node *map) {
    for (int i = 0; i < map->input_count; i++) {
        tl_node *producer = map->inputs[i].value->producer;
        if (producer && producer->op == &tl_op_map && is_read_only_by(state, producer, map) &&
            join(state, producer, map))
            return true;
    }
    return false;
}

/* Tries the latest producer first: it is the one whose result is ready last. */
static bool lift_one(fusion *state, tl_node *node) {
    for (int before = state->graph->node_count;;) {
        tl_node *latest = NULL;
        for (int i = node->op_input_count; i < node->input_count; i++) {
            tl_node *producer = node->inputs[i].value->producer;
            if (producer && producer->id < before && (!latest || producer->id > latest->id))
                latest = producer;
        }
        if (!latest)
            return false;
        if ((latest->op == &tl_op_map || node->op == &tl_op_map) && join(state, latest, node))
            return true;
        before = latest->id;
    }
}

static bool is_independent(fusion *state, const tl_node *node, const tl_node *other) {
    state->visited[node->id] = ++state->search;
    state->pending_count = 0;
    return !visit_followers(state, node, other) && !waits_indirectly(state, other, node);
}

static bool join_one_sibling(fusion *state, tl_node *map) {
    for (int i = 0; i < map->input_count; i++) {
        if (!tl_is_large(map->inputs[i].value, &state->site))
            continue;
        for (const use *reader = state->uses[map->inputs[i].value->id]; reader; reader = reader->next) {
            tl_node *other = state->graph->nodes[holder_of(state, reader->node)->id];
            if (other != map && other->op == &tl_op_map && other->count == map->count &&
                is_independent(state, map, other) && is_independent(state, other, map) && join(state, other, map))
                return true;
        }
    }
    return false;
}

void tl_fuse(tl_graph *graph, const tl_site *anywhere) {
    fusion state = {.graph = graph,
                    .readers = tl_graph_alloc(graph, (size_t)graph->value_count, sizeof(int)),
                    .uses = tl_graph_alloc(graph, (size_t)graph->value_count, sizeof(use *)),
                    .joined_to = tl_graph_alloc(graph, (size_t)graph->node_count, sizeof(int)),
                    .visited = tl_graph_alloc(graph, (size_t)graph->node_count, sizeof(int)),
                    .pending = tl_graph_alloc(graph, (size_t)graph->node_count, sizeof(tl_node *)),
                    .draft = tl_graph_alloc(graph, 1, sizeof(tl_draft)),
                    .site = *anywhere};
    if (graph->status != TALUS_OK)
        return;
    state.site.node = &state.draft->node;
    for (int n = 0; n < graph->node_count; n++) {
        count_reads(&state, graph->nodes[n], +1);
        list_uses(&state, graph->nodes[n]);
    }
    for (int n = graph->node_count - 1; n >= 0; n--)
        while (graph->status == TALUS_OK && graph->nodes[n] && graph->nodes[n]->op == &tl_op_map &&
               sink_one(&state, graph->nodes[n])) {
        }
    for (int n = 0; n < graph->node_count; n++)
        while (graph->status == TALUS_OK && graph->nodes[n] && lift_one(&state, graph->nodes[n])) {
        }
    for (int n = 0; n < graph->node_count; n++)
        while (graph->status == TALUS_OK && graph->nodes[n] && graph->nodes[n]->op == &tl_op_map &&
               join_one_sibling(&state, graph->nodes[n])) {
        }
    tl_compact(graph);
}
