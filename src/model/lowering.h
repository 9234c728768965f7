/* What the parts of the lowering share: a graph under construction, and its slots. As with the graph's own builders,
 * a failure is kept in the graph and every function accepts and gives NULL after it. */
#pragma once

#include "model/lower.h"

typedef struct tl_lowered_parameter {
    tl_value *master;  /* NULL until something needs it */
    tl_value *operand; /* what layers read: the master, or its bf16 copy */
    tl_value *next;    /* what a layer wants a statistic to be after this training step, or NULL */
} tl_lowered_parameter;

typedef struct tl_lowered_layer {
    tl_value *before, *after; /* its activation, as a graph holds them; NULL until something needs them */
    bool is_real;             /* it is judged or predicted, so its result is kept in full precision */
} tl_lowered_layer;

struct tl_lowering {
    const tl_model *model;
    const tl_feed *feed;
    bool training; /* the phase */
    bool stepping; /* the graph is a training step */
    tl_graph *graph;
    int slot_count, slot_room;
    tl_slot *slots;
    tl_value *counters;
    tl_value *columns[TL_MAX_COLUMNS];
    tl_value *losses[TL_MAX_MEASURES]; /* of the batch, before their weights; NULL outside their phase */
    tl_lowered_parameter *parameters;  /* in the graph's arena */
    tl_lowered_layer *layers;          /* likewise */
};

/* lower.c. A graph is made between these two; the second releases what the first made. */
talus_status tl_lowering_begin(const tl_model *model, const tl_feed *feed, bool training, tl_lowering *lowering);
talus_status tl_lowering_finish(tl_lowering *lowering, tl_lowered *lowered);
/* The weighted sum of the phase's losses on this batch, a `real` scalar. Sets `losses`. Where ranks divide
 * the work, each is this rank's term of a sum over them. */
tl_value *tl_lower_objective(tl_lowering *lowering);

/* slots.c */
tl_value *tl_lower_slot(tl_lowering *lowering, tl_slot_role role, int index, talus_dtype dtype, tl_shape shape);
tl_value *tl_lower_counters(tl_lowering *lowering);
tl_value *tl_lower_master(tl_lowering *lowering, int parameter);
tl_value *tl_lower_operand(tl_lowering *lowering, int parameter);
tl_value *tl_lower_state(tl_lowering *lowering, int parameter, int state);
tl_value *tl_lower_gradient_sum(tl_lowering *lowering, int parameter);
/* `values`, which the model must keep, as a `real` tensor. `index` tells it from the model's other tables. */
tl_value *tl_lower_table(tl_lowering *lowering, int index, const double *values, tl_shape shape);
tl_value *tl_lower_repeated_table(tl_lowering *lowering, int index, tl_numbers numbers, tl_shape shape);
/* This run's batch of a column from a new slot, as it is stored but with channels last. */
tl_value *tl_lower_batch(tl_lowering *lowering, int column, talus_dtype dtype);
/* The same, preprocessed, and made once. */
tl_value *tl_lower_column(tl_lowering *lowering, int column);
talus_dtype tl_column_type(const tl_lowering *lowering, int column); /* that it then has */
/* A target whose layer has several rows is left as it is stored, since they come before its channels. */
bool tl_column_has_rows(const tl_model *model, int column);

/* forward.c. A layer's result, lowering first what it depends on: [batch * rows, spatial..., channels]. */
tl_value *tl_lower_result(tl_lowering *lowering, int layer, bool activated);
/* Between [rows, spatial..., channels] and [rows, channels, spatial...], for an item of `shape`. */
tl_value *tl_channels_first(tl_graph *graph, const tl_shape *shape, tl_value *x);
tl_value *tl_channels_last(tl_graph *graph, const tl_shape *shape, tl_value *x);
/* A result as [batch, rows if there are several, channels, spatial...]. */
tl_value *tl_lower_tap(tl_lowering *lowering, tl_tap tap);
/* The type that a layer's result should have: the feed's, or `real` where tl_keep_real asked for it. */
talus_dtype tl_result_type(const tl_lowering *lowering, const tl_layer *layer);
void tl_keep_real(tl_lowering *lowering, int layer);

/* needs.c. Sets `needed` for each layer that those already set depend on in a phase. */
void tl_mark_needed(const tl_model *model, bool training, bool *needed);
/* Whether a layer computes nothing in a phase, so that its result is its first input's. */
bool tl_passes_on(const tl_model *model, int layer, bool training);
/* Makes exact the input that `layer` is, or that it only rearranges. */
void tl_keep_exact(tl_model *model, int layer);

/* The items that all ranks together take in one run. */
static inline int64_t tl_run_items(const tl_feed *feed) {
    return feed->division == TL_UNDIVIDED ? feed->batch : feed->share.total;
}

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

/* Emits nothing for 0. */
static inline tl_value *tl_plus(tl_graph *graph, tl_value *x, double number) {
    return number == 0 ? x : tl_add(graph, x, tl_constant(graph, number));
}

static inline tl_value *tl_square(tl_graph *graph, tl_value *x) {
    return tl_multiply(graph, x, x);
}

static inline tl_value *tl_at_least(tl_graph *graph, tl_value *x, double limit) {
    return tl_binary(graph, TL_MAXIMUM, x, tl_constant(graph, limit));
}
