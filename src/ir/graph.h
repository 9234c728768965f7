/* A static graph of tensors and the nodes that compute them. The graph owns all that it points to.
 *
 * Tensors are dense and row-major, with channels last: activations are [items, spatial..., channels].
 * Building never needs a check on each line: after the first failure every builder gives NULL and accepts NULL, and
 * `status` with talus_error() tells why. */
#pragma once

#include "core/arena.h"
#include "ir/expr.h"

enum { TL_MAX_INPUTS = 24, TL_MAX_OUTPUTS = 12, TL_MAX_OPERANDS = TL_MAX_INPUTS + TL_MAX_OUTPUTS, TL_NO_SLOT = -1 };

typedef struct tl_node tl_node;
typedef struct tl_op tl_op; /* ops/op.h */

typedef struct tl_value {
    int id; /* its place in the graph's list */
    talus_dtype dtype;
    tl_shape shape;
    int64_t count;
    tl_node *producer;          /* NULL for what a slot holds when a run starts */
    int slot;                   /* the caller's buffer that it lives in, or TL_NO_SLOT for the workspace */
    struct tl_value *successor; /* of what a slot holds when a run starts: what overwrites it, or NULL */
    bool is_bits;     /* of a u8 tensor of zeros and ones: eight elements share a byte, the first in its lowest bit */
    bool is_fixed;    /* of a slot: it holds the same for as long as a runner lives */
    bool is_constant; /* every element is `constant` */
    double constant;
} tl_value;

typedef struct tl_input {
    tl_value *value;
    tl_access access; /* for the epilogue's loads */
} tl_input;

typedef struct tl_output {
    tl_value *value;
    int term; /* for the epilogue's stores: the term stored */
    /* If set, the result is seen as rows, and the term is summed down its columns, not stored. The value is
     * [parts, columns], of `real`: a kernel fills it with any rows that add up to those sums. */
    bool is_summed;
} tl_output;

/* An operation, and an epilogue that each element of its result passes through. The result is never stored except by
 * the epilogue, which at first does only that; fusion grows it. The operation's own inputs and outputs come first in
 * the lists, then the epilogue's. A store has `count` elements, and element i goes to i. A store may
 * overwrite what the epilogue loads at the same index. */
struct tl_node {
    int id; /* its place in the graph's list */
    const tl_op *op;
    const void *params; /* the operation's struct of sizes */
    int64_t groups;     /* of the reference kernel */
    int64_t count;      /* elements of the result; 0 if there is none */
    const char *origin; /* the layer it came from, or NULL */
    int input_count, op_input_count, output_count, op_output_count, term_count;
    tl_input *inputs;
    tl_output *outputs;
    tl_term *terms;
};

typedef struct tl_exchange tl_exchange; /* ops/exchange/exchange.h */

/* The part of a batch that a graph works on, where several ranks divide it. All zeros for the whole. */
typedef struct tl_share {
    int64_t first, count, total; /* items */
    int64_t first_drawn;         /* the item whose random draws its first takes */
    bool is_idle;                /* nothing was left for it: it repeats another's item, and adds nothing to any sum */
    tl_exchange *exchange;
} tl_share;

typedef struct tl_graph {
    tl_arena arena;
    talus_status status;
    talus_dtype real;   /* all arithmetic: TALUS_F32 or TALUS_F64 */
    const char *origin; /* given to new nodes; see tl_graph_set_origin */
    int value_count, node_count, slot_count;
    tl_value **values;
    tl_node **nodes; /* a producer comes before its consumers */
    tl_share share;
    tl_value *turn; /* what the next sum over the ranks must follow */
} tl_graph;

tl_graph *tl_graph_create(talus_dtype real); /* NULL when memory runs out */
void tl_graph_destroy(tl_graph *graph);      /* accepts NULL */

/* Names the layer that the next nodes belong to, for messages and profiles. Copies `name`, which may be NULL. */
void tl_graph_set_origin(tl_graph *graph, const char *name);

/* A tensor in the caller's memory: data, a parameter, state or a result. It takes the next slot, counting from 0. */
tl_value *tl_graph_external(tl_graph *graph, talus_dtype dtype, tl_shape shape);

/* The rest is for those who write operations and passes. */

/* Keeps the first failure, and gives NULL. */
void *tl_graph_fail(tl_graph *graph, talus_status status, const char *format, ...) TL_PRINTF(3);
void *tl_graph_alloc(tl_graph *graph, size_t count, size_t size);
void *tl_graph_copy(tl_graph *graph, const void *items, size_t count, size_t size);
tl_value *tl_graph_value(tl_graph *graph, talus_dtype dtype, tl_shape shape);
/* What `external`'s slot holds after the run. Its producer runs after every reader of `external`. */
tl_value *tl_graph_next_contents(tl_graph *graph, tl_value *external);
/* Appends a copy of `node` and of its three lists, and makes it the producer of its outputs. */
tl_node *tl_graph_append(tl_graph *graph, const tl_node *node);
/* The same, but over the node at `place`. */
bool tl_graph_place(tl_graph *graph, tl_node *place, const tl_node *node);

size_t tl_value_bytes(const tl_value *value);
/* Whether the epilogue does nothing but store the result, in the node's last output. */
bool tl_node_only_stores(const tl_node *node);
/* The first of the node's summed outputs, which all have one shape, or NULL. */
const tl_value *tl_node_sums(const tl_node *node);
bool tl_node_stores_bits(const tl_node *node);
