/* From a resolved model to the graphs that train, evaluate and run it. Each comes with a table that says what its slots
 * are for. Slots of the same role, index, parameter and state have the same type and layout in every graph of one
 * `dtype`, so graphs may share their buffers. A graph has slots only for what it uses. */
#pragma once

#include "model/model.h"

typedef enum tl_slot_role {
    TL_SLOT_COLUMN,    /* by column: [items, its shape...], as the data has it: not yet preprocessed */
    TL_SLOT_COUNTERS,  /* i64, ir/counters.h. Only a training step moves them: elsewhere the host sets them */
    TL_SLOT_PARAMETER, /* f32, or f64 in an f64 graph */
    TL_SLOT_COPY,      /* a weight in 16 bits; a training step keeps it up to date */
    TL_SLOT_STATE,     /* the solver's, like its parameter */
    TL_SLOT_TABLE,     /* numbers that the model states, such as class weights: fill it by tl_slot_pack */
    TL_SLOT_GRADIENT,  /* likewise: the sum over the batches of an unfinished step. Between steps it means nothing */
    /* Training: [history] losses, f32 or f64; see tl_record_loss. Index 0 is the total. Of several, 1 + i is loss i. */
    TL_SLOT_HISTORY,
    /* Evaluation, by measure of the phase: [batch], f32 or f64. Over any items, the measure is the total of their sums
     * over the total of their counts, before its `weight`. Where there is no slot of counts, each is 1. */
    TL_SLOT_SUMS,
    TL_SLOT_COUNTS,
    /* Evaluation, if the classifier is in the phase: [batch, positions] i32, at TL_PREDICTED and TL_ACTUAL. */
    TL_SLOT_CLASSES,
    TL_SLOT_CARRY, /* prediction with `carries_state`, by layer: an LSTM's output and cell, at first zeros */
    TL_SLOT_OUTPUT /* prediction, by tap: [batch, rows if it has several, channels, spatial...], f32 or f64 */
} tl_slot_role;

enum { TL_PREDICTED, TL_ACTUAL /* -1 where the label is ignored */ };

typedef struct tl_slot {
    tl_slot_role role;
    int index;        /* among those of its role, for a role that says so; else 0 */
    int parameter;    /* its place in the model's list, or -1 if the slot holds no parameter, copy or state */
    int state;        /* which of the parameter's states, else 0 */
    tl_numbers table; /* repeated to fill the slot */
    talus_dtype dtype;
    tl_shape shape;
    size_t bytes;
} tl_slot;

/* How the data has a column. */
typedef struct tl_feed_column {
    talus_dtype type;   /* any that tl_take_batch reads */
    bool channels_last; /* its slot is [items, spatial..., channels] instead */
    bool framed;        /* the host has resized and cropped it already */
    tl_shape stored;    /* of an item, where that is not the column's own shape; else of rank 0 */
} tl_feed_column;

/* How the ranks of a training run divide its work. */
typedef enum tl_division {
    TL_UNDIVIDED,
    TL_BY_ITEMS,        /* each takes a part of a batch, and normalises that by itself */
    TL_BY_ITEMS_SYNCED, /* the same, but they normalise the batch together */
    TL_BY_BATCHES       /* each takes a whole one of the batches that a step accumulates */
} tl_division;

/* Where batches come from. */
typedef struct tl_feed {
    talus_dtype dtype; /* of the arithmetic: f32, f64, bf16 or f16 */
    int64_t batch;
    int64_t items; /* in the whole data set, and so in an epoch */
    /* The columns' slots hold one batch, which the host uploads before each run. Otherwise they hold all
     * `items`, and the batch is taken at the cursor: shuffled in a training step if `training.shuffle` says so. */
    bool staged;
    bool carries_state; /* sequences have one step, and each run continues the one before */
    tl_feed_column columns[TL_MAX_COLUMNS];
    tl_division division;
    int ranks;
    tl_share share; /* if it is divided; its count is `batch` */
} tl_feed;

/* The caller gives `graph` to tl_plan_create (or destroys it), and frees `slots`. Both are NULL after a failure. */
typedef struct tl_lowered {
    tl_graph *graph;
    int slot_count;
    tl_slot *slots;
} tl_lowered;

/* One batch of a step by `model->training`, on the weighted sum of the losses. A loss that is not finite changes
 * nothing but the history, which has `history` entries. Call tl_model_prepare_solver first. */
talus_status tl_lower_training(const tl_model *model, const tl_feed *feed, int64_t history, tl_lowered *lowered);

/* The weight decay of a parameter if its regulariser is of this kind, and otherwise 0. */
double tl_decay_of(const tl_model *model, const tl_parameter *parameter, tl_regulariser kind);
/* For one item of the model's one input, in column 0 and not preprocessed: output 0 is the model's first, and output 1
 * the gradient of its sum. */
talus_status tl_lower_input_gradient(const tl_model *model, talus_dtype real, tl_lowered *lowered);

/* These two change nothing. With `training`, layers and losses are those of that phase, and behave as in it. Staged,
 * they read the counters only to draw random numbers, for which the host moves TL_COUNTER_BATCH. */
talus_status tl_lower_evaluation(const tl_model *model, const tl_feed *feed, bool training, tl_lowered *lowered);

typedef enum tl_tap_point {
    TL_AFTER_ACTIVATION,
    TL_BEFORE_ACTIVATION,
    TL_AS_PREDICTED /* after it, and through the softmax or sigmoid that a loss on this layer adds */
} tl_tap_point;

typedef struct tl_tap {
    int layer; /* an input gives its preprocessed batch */
    tl_tap_point point;
} tl_tap;

/* No taps stands for each of the model's outputs, as predicted. */
talus_status tl_lower_prediction(const tl_model *model, const tl_feed *feed, bool training, const tl_tap *taps,
                                 int tap_count, tl_lowered *lowered);

/* For a table, or a slot with a `parameter`, whose values (or state) the model must hold: writes the slot's `bytes` to
 * `packed`, in the device's layout and the slot's type. */
void tl_slot_pack(const tl_model *model, const tl_slot *slot, void *packed);
/* The reverse, for a parameter or a state. */
void tl_slot_unpack(tl_model *model, const tl_slot *slot, const void *packed);
