/* The types of losses and metrics, and what they share. To add one: define it in a file here, and name it in list.c.
 * In a graph, all that they see and give is [rows, spatial..., channels], or that with extents of 1. */
#pragma once

#include "model/lowering.h"

/* What a measure has one term for. */
typedef enum tl_term_rule { TL_PER_ELEMENT, TL_PER_POSITION, TL_PER_ROW } tl_term_rule;

typedef enum tl_target_rule {
    TL_NO_TARGET,
    TL_CLASSES_ONLY,
    TL_CLASSES_USUALLY,
    TL_NUMBERS_USUALLY, /* in the shape of the prediction, but with a channel for each column of a matrix */
    TL_PAIR_FLAG,       /* one number for each row */
} tl_target_rule;

/* What turns scores into the probabilities that a type judges. */
typedef enum tl_squashing { TL_UNSQUASHED, TL_BY_SOFTMAX, TL_BY_SIGMOID, TL_BY_EITHER } tl_squashing;

/* One measure being lowered. Whatever a type does not read is pruned. */
typedef struct tl_judging {
    tl_graph *graph;
    const tl_measure *measure;
    tl_shape narrow; /* that of `x`, with one channel */
    int64_t channels;
    bool is_binary;         /* its one channel stands for two classes */
    tl_value *x, *other;    /* the layers judged, in their own types */
    tl_squashing squashing; /* what `x` still has to pass to be probabilities */
    tl_value *labels;       /* narrow and of any type, with -1 for an ignored one; NULL for numbers */
    tl_value *y;            /* the target as numbers: labels are made one-hot, unless it is binary */
    tl_value *kept;         /* 1, or 0 where the label is ignored; NULL if none can be */
    tl_value *matrix;       /* [channels, the target's channels] */
    /* Each may be NULL, and a type that applies one itself, or `kept`, makes it so. */
    tl_value *class_weights, *weights;
    tl_value *counts;             /* what each term adds to the divisor of a mean, for a type to change; NULL is 1 */
    tl_value *predicted, *actual; /* the classes, which an accuracy leaves here */
} tl_judging;

struct tl_measure_type {
    const char *name;
    const tl_key *keys; /* fields of tl_measure */
    tl_target_rule target;
    tl_term_rule terms;
    tl_squashing squashing;
    bool takes_two;
    bool is_metric;                     /* it has no gradient, and judges what is predicted */
    tl_value *(*lower)(tl_judging *at); /* the terms */
};

extern const tl_measure_type tl_cross_entropy_loss, tl_soft_cross_entropy_loss, tl_binary_cross_entropy_loss,
    tl_focal_loss, tl_infogain_loss, tl_dice_loss, tl_wasserstein_loss;
extern const tl_measure_type tl_mse_loss, tl_l1_loss, tl_smooth_l1_loss, tl_hinge_loss, tl_squared_hinge_loss,
    tl_multiclass_hinge_loss, tl_contrastive_loss, tl_gaussian_kl_loss, tl_value_loss;
extern const tl_measure_type tl_accuracy_metric, tl_top_k_metric, tl_binary_accuracy_metric, tl_distance_metric;
extern const tl_measure_type *const tl_measure_types[]; /* ends in NULL */

/* The start of a key's initialiser. */
#define TL_MEASURE_KEY(name, kind) #name, kind, .offset = offsetof(tl_measure, name)

/* link.c and resolve.c. Finds what each measure names, adds the targets' columns and a classifier's accuracy. */
talus_status tl_link_measures(tl_model *model);
/* Gives the targets' columns their shapes and classes, and checks the rest. */
talus_status tl_resolve_measures(tl_model *model);
/* The channels of a target as numbers. */
int64_t tl_target_channels(const tl_measure *measure, int64_t channels);
/* Whether one channel of `layer` stands for two classes. */
bool tl_is_binary(const tl_model *model, const tl_layer *layer);

/* scores.c. The squashing that a measure takes over from its layer, or adds to it. */
tl_squashing tl_measure_squashing(const tl_model *model, const tl_measure *measure, bool training);

/* That of the first loss on `layer` that has one. */
tl_squashing tl_layer_squashing(const tl_model *model, int layer, bool training);
/* What a prediction of `layer` applies beyond the layer itself. */
tl_squashing tl_added_squashing(const tl_model *model, int layer);
/* The result of `layer`, short of `squashing` if it ends in that. */
tl_value *tl_lower_scores(tl_lowering *lowering, int layer, tl_squashing squashing);
tl_value *tl_squash(tl_graph *graph, tl_value *scores, tl_squashing squashing);

/* judge.c. A measure's value is the sum of `terms` times `factor`, over the sum of `counts` unless that is NULL. */
typedef struct tl_judgement {
    tl_value *terms, *counts; /* of one shape, whose first axis is the rows */
    double factor;            /* for a batch of one item */
    tl_judging judging;
} tl_judgement;

tl_judgement tl_judge(tl_lowering *lowering, const tl_measure *measure);

/* For the types. The sum over the channels, as narrow; the same of x times the target; and x as `real`. */
tl_value *tl_over_channels(const tl_judging *at, tl_value *x);
tl_value *tl_at_target(const tl_judging *at, tl_value *x);
tl_value *tl_judged_numbers(const tl_judging *at);
/* Multiplies by `factor` unless that is NULL. */
tl_value *tl_weighed(tl_graph *graph, tl_value *x, tl_value *factor);
tl_value *tl_one_minus(tl_graph *graph, tl_value *x);
