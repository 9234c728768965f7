/* The i64 counters that a run keeps on its device. Random draws and the order of the data depend on them alone.
 * A run of the training graph takes one batch; a step is one batch, or several whose gradients are accumulated. */
#pragma once

enum {
    TL_COUNTER_SEED,
    TL_COUNTER_STEP,        /* steps completed */
    TL_COUNTER_EPOCH,       /* passes over the data completed */
    TL_COUNTER_CURSOR,      /* items of this epoch consumed */
    TL_COUNTER_BATCH,       /* batches completed: what random draws are keyed by */
    TL_COUNTER_PENDING,     /* items of an unfinished step consumed */
    TL_COUNTER_UPDATES,     /* that the solver's state has seen: steps since it was zero, less those that overflowed */
    TL_COUNTER_RATE_FACTOR, /* the host's factor on the rate, in units of 2 ^ -TL_RATE_FACTOR_BITS */
    TL_COUNTER_SCALE_SHIFT, /* doublings of the loss scale, less its halvings */
    TL_COUNTER_SCALE_AGE,   /* steps since it changed */
    TL_COUNTER_FAILED,      /* 0, or -1 once a loss was not finite: the batches queued after it then change nothing */
    TL_COUNTER_COUNT
};

enum { TL_RATE_FACTOR_BITS = 62 };
