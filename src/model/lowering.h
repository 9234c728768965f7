/* What the parts of the lowering share: a graph under construction, and its slots. As with the graph's own builders,
 * a failure is kept in the graph and every function accepts and gives NULL after it. */
#pragma once

#include "model/lower.h"

typedef struct tl_lowered_parameter {
    tl_value *master;  /* NULL until something needs it */
    tl_value *operand; /* what layers read: the master, or its bf16 copy */
    tl_value *next;    /* what a layer wants a statistic to be after this training step, or NULL */
} tl_lowered_parameter;

struct tl_lowering {
    const tl_model *model;
    const tl_feed *feed;
    bool training;
    tl_graph *graph;
    int slot_count;
    tl_slot *slots;
    tl_value *counters;
    tl_lowered_parameter *parameters; /* in the graph's arena */
    int logits;                       /* the layer whose result is kept in full precision */
};

/* slots.c */
tl_value *tl_lower_slot(tl_lowering *lowering, tl_slot_role role, talus_dtype dtype, tl_shape shape);
tl_value *tl_lower_counters(tl_lowering *lowering);
tl_value *tl_lower_master(tl_lowering *lowering, int parameter);
tl_value *tl_lower_operand(tl_lowering *lowering, int parameter);
tl_value *tl_lower_state(tl_lowering *lowering, int parameter, int state);
/* This step's batch from a new slot: the inputs preprocessed, with channels last. */
tl_value *tl_lower_inputs(tl_lowering *lowering);
tl_value *tl_lower_labels(tl_lowering *lowering);

/* forward.c. The result of layer `target`, as [batch, channels, spatial...], through a softmax if `normalised`. */
tl_value *tl_lower_output(tl_lowering *lowering, int target, bool normalised);
/* What the loss judges, as [batch, classes]: the model's output, before any softmax that it ends in. */
tl_value *tl_lower_logits(tl_lowering *lowering);
/* The layer that computes the logits, seen through those that only pass them on. */
int tl_find_logits(const tl_model *model);

/* solver.c. Differentiates `loss`, and assigns each trainable parameter and its states. */
void tl_lower_update(tl_lowering *lowering, tl_value *loss);

/* `item` after a batch axis of `batch`. */
static inline tl_shape tl_batched(int64_t batch, const tl_shape *item) {
    tl_shape shape = {item->rank + 1, {batch}};
    for (int axis = 0; axis < item->rank; axis++)
        shape.dims[axis + 1] = item->dims[axis];
    return shape;
}

/* Casts only if the type differs. */
static inline tl_value *tl_as_type(tl_graph *graph, tl_value *x, talus_dtype dtype) {
    return x && x->dtype != dtype ? tl_cast(graph, x, dtype) : x;
}

/* Emits nothing for a factor of 1. */
static inline tl_value *tl_times(tl_graph *graph, tl_value *x, double factor) {
    return factor == 1 ? x : tl_scale(graph, x, factor);
}
