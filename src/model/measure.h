/* Losses and metrics as the user states them. Each judges a layer, mostly against a target; model/losses/ has the
 * types. Pointers belong to the model's arena. */
#pragma once

#include "model/keys.h"

#define TL_NO_LABEL INT64_MIN

typedef struct tl_measure_type tl_measure_type; /* model/losses/losses.h */

/* A layer, or else a column of the data. */
typedef struct tl_origin {
    const char *name;  /* NULL if it is not stated */
    int layer, column; /* set by tl_model_link; -1 where it is none. An input is both */
} tl_origin;

typedef enum tl_reduction { TL_MEAN, TL_ITEM_MEAN, TL_SUM } tl_reduction;
typedef enum tl_divisor { TL_BY_WEIGHTS, TL_BY_COUNT } tl_divisor;
typedef enum tl_reading { TL_AS_SCORES, TL_AS_PROBABILITIES } tl_reading;
typedef enum tl_labelling { TL_USUAL_LABELS, TL_CLASS_LABELS, TL_NUMBER_LABELS } tl_labelling;
typedef enum tl_rescaling { TL_NOT_RESCALED, TL_RESCALED_LOCALLY, TL_RESCALED_GLOBALLY } tl_rescaling;

typedef struct tl_measure {
    const tl_measure_type *type;
    const char *name;
    bool is_implied; /* the accuracy that a classifier gets unasked */
    tl_phase phase;
    int input_count; /* 0 until tl_model_link means the first output */
    tl_reference inputs[2];
    tl_origin target, weights;
    tl_labelling labels;
    bool has_classes; /* set by tl_model_link: the target holds class indices */
    int64_t ignore;   /* or TL_NO_LABEL */

    double weight;
    tl_reduction reduction;
    tl_divisor divisor;
    tl_reading from;
    bool balanced;           /* the class weights come from `class_counts`, and are 1 until those are known */
    tl_numbers class_counts; /* see tl_model_balance */
    tl_numbers class_weights;
    tl_rescaling normalise;
    tl_numbers class_table; /* set by tl_model_resolve from those: [positions or 1, classes] */

    /* Each type has keys for its own. */
    double smoothing, margin, gamma, alpha, beta, lambda, epsilon, threshold, distance;
    int64_t k, iterations;
    bool squared, weights_inside, weights_by_class, log_variance, whole;
    tl_numbers matrix;
} tl_measure;

/* Fails with the nearest known name. */
talus_status tl_default_measure(const char *type, bool is_loss, tl_measure *measure);
const char *tl_measure_type_name(const tl_measure *measure);
enum { TL_MEASURE_TABLES = 5 };
/* The tables of its keys, and a NULL. */
void tl_measure_keys(const tl_measure *measure, const tl_key *tables[TL_MEASURE_TABLES]);
