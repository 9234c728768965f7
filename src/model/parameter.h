/* A tensor that a model stores: a weight, a statistic or a constant. Layers declare them; the model owns them. */
#pragma once

#include "model/parameter_settings.h"
#include "model/training.h"

typedef enum tl_parameter_kind {
    TL_PRODUCT_WEIGHT, /* 16-bit runs multiply by a 16-bit copy of it */
    TL_REAL_PARAMETER, /* always read in full precision: a bias, a scale */
    TL_STATISTIC       /* the solver leaves it alone: a running mean, a fixed constant */
} tl_parameter_kind;

/* What it starts as under TL_INIT_DEFAULT, as in PyTorch. */
typedef enum tl_usual_start {
    TL_START_BY_FAN, /* uniform within 1 / sqrt(fan_in) */
    TL_START_AT_0,
    TL_START_AT_1,
    TL_START_NORMAL /* with deviation 1 */
} tl_usual_start;

typedef struct tl_parameter {
    const char *name; /* "conv1.weight" */
    int layer;        /* its owner, where layers share it */
    tl_parameter_kind kind;
    bool is_bias;                          /* it follows the layer's "bias" object, and not its "weight" */
    const tl_parameter_settings *settings; /* that object, or the defaults for a statistic */
    tl_usual_start usual;
    const double *start; /* unless NULL, it starts as these `start_count` numbers, repeated, whatever else is set */
    int64_t start_count;
    tl_shape shape;        /* PyTorch's: [filters, channels / groups, window...], [units, inputs channels first] */
    tl_shape device_shape; /* of its slots */
    int64_t count, fan_in, fan_out;
    int64_t channels, positions; /* each row is [channels, positions] here, and [positions, channels] on a device */
    void *values;                /* of the model's `dtype`; NULL until loaded or drawn */
    void *states[TL_MAX_STATES]; /* the solver's, likewise */
    void *spare; /* likewise, while a run keeps its best weights: those, or if `values_are_best` its last */
} tl_parameter;

/* Numbers for the tensors that are kept of a parameter. */
enum { TL_KEPT_VALUES, TL_KEPT_SPARE, TL_KEPT_STATES, TL_KEPT_COUNT = TL_KEPT_STATES + TL_MAX_STATES };

static inline void **tl_parameter_tensor(tl_parameter *parameter, int kept) {
    if (kept >= TL_KEPT_STATES)
        return &parameter->states[kept - TL_KEPT_STATES];
    return kept == TL_KEPT_SPARE ? &parameter->spare : &parameter->values;
}
