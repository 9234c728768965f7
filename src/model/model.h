/* A network as the user states it, whatever file it came from, with its parameters and the state of its training.
 * The model owns all that it points to: put any string given to it in `arena`.
 *
 * Its life: a reader adds layers and links them (formats/formats.h); tl_model_resolve gives them shapes; weights are
 * loaded or drawn (model/parameters.h); model/lower.h makes graphs. Messages start with `source`. */
#pragma once

#include "model/layer.h"
#include "model/measure.h"
#include "model/parameter.h"
#include "model/preprocess.h"
#include "model/training.h"

enum { TL_MAX_LAYERS = 4096, TL_MAX_NAME = 200, TL_MAX_COLUMNS = 16, TL_MAX_MEASURES = 32 };

/* What the data must supply for an input or a target. */
typedef struct tl_model_column {
    const char *name;
    /* Of one item. A rank of 0 is not stated: it is for the data to give an input's, and for tl_model_resolve to give a
     * target's. Class indices are [1, positions...]. A target's has the rows first, if its layer has several. */
    tl_shape shape;
    tl_preprocessing preprocessing;
    int64_t rows, repeat; /* if above 1, so many rows of its file make one value, and so many items in turn have it */

    /* Set by tl_model_link. */
    bool has_classes; /* class indices, not numbers */
    bool is_exact;    /* indices, coordinates or a target: never to be scaled unasked, nor rounded to 16 bits */
    int64_t ignore;   /* a label that is allowed beside the classes, or TL_NO_LABEL */
    int measure;      /* the first whose target or weights it holds, or -1 */

    int64_t classes; /* set by tl_model_resolve if it `has_classes` */
} tl_model_column;

/* Another name for a layer. */
typedef struct tl_alias {
    const char *name;
    tl_reference meaning;
} tl_alias;

/* When training replaces the layer that has a unit for each class. */
typedef enum tl_head_rule {
    TL_HEAD_STATED,  /* never */
    TL_HEAD_TRAINED, /* for data whose classes have other names */
    TL_HEAD_BORROWED /* also for another number of classes: the model's is only that of its weights */
} tl_head_rule;

/* What a model that has weights already still leaves to its data: see train/adapt.h. */
typedef struct tl_model_origin {
    bool is_imported; /* and not trained since: its loss adds nothing to what is predicted */
    bool guesses_loss;
    bool takes_one_hot; /* its losses say classes, but take numbers of its output's size just as well */
    tl_head_rule head;
    unsigned open_axes; /* bit i: the extent of the first input's axis i is a guess */
    tl_texts overrides; /* with open axes: those to read the file with again */
    const void *bytes;  /* and a copy of it, if it came from memory */
    size_t byte_count;
} tl_model_origin;

struct tl_model {
    tl_arena arena;
    const char *source; /* the file or bundled name */
    const char *name;   /* for the default output file: `source` without folders or extension */

    /* The inputs in order, then the targets in order of first use. Layer i is input i. */
    int input_count, column_count;
    tl_model_column columns[TL_MAX_COLUMNS];
    int layer_count;
    tl_layer *layers; /* once linked, each comes after its inputs */
    int output_count;
    tl_reference *outputs; /* what is predicted: once linked, at least one */
    int alias_count;
    tl_alias *aliases;

    int loss_count, measure_count;
    tl_measure *measures; /* the losses, then the metrics */
    int classifier;       /* the accuracy among them that the confusion matrix and `classes` belong to, or -1 */

    /* A rank or a count of 0 is not stated: it is for the data to give, and failing that the default.
     * tl_model_resolve sets `classes` if there is a classifier. */
    tl_shape default_input_shape; /* of the first input */
    int64_t classes, default_classes;
    const char **class_names; /* `classes` of them, or NULL */
    tl_training training;

    tl_model_origin origin;

    int waiting_count;
    const char **waiting_weights; /* files to load once the data has given it shapes */

    bool resolved;
    int parameter_count;
    tl_parameter *parameters; /* in the order of their layers */
    talus_dtype dtype;        /* of values and states: f32 or f64 */
    int state_count;
    const char *state_names[TL_MAX_STATES]; /* of the states that parameters hold now */
    tl_progress progress;
};

/* A model of nothing yet. NULL when memory runs out. */
tl_model *tl_model_create(const char *source);
void tl_model_destroy(tl_model *model); /* accepts NULL */

/* Each appends a copy, whose strings must be the model's already: the inputs before any layer, and the losses before
 * any metric. The caller says where a failure is. */
talus_status tl_model_add_input(tl_model *model, const tl_model_column *input);
talus_status tl_model_add_layer(tl_model *model, const tl_layer *layer);
talus_status tl_model_add_measure(tl_model *model, const tl_measure *measure, bool is_loss);
/* Once all is added: connects it by name, sorts the layers and lists the columns. Refuses repeated names, missing
 * inputs and cycles. */
talus_status tl_model_link(tl_model *model);
/* Takes aliases too. Fails with the nearest name. */
talus_status tl_model_find_layer(const tl_model *model, const char *name, int *index);
/* The same, giving -1 for none; and the same with a message that names no file. */
int tl_model_layer_named(const tl_model *model, const char *name);
talus_status tl_link_reference(const tl_model *model, tl_reference *reference);
talus_status tl_check_name(const char *name);

/* Infers every shape and lists the parameters, allocating none. `input_shape`, unless NULL, replaces the first input's;
 * set the others' in their columns first, or they take the first's. `classes`, unless 0, is what the data has: it is
 * used only where the model states none. Once a model is resolved, this only checks that `input_shape` is the same. */
talus_status tl_model_resolve(tl_model *model, const tl_shape *input_shape, int64_t classes, const tl_notices *notices);

/* What a job needs, with bit i for column i: to compute `layer`; and to compute the losses of a phase, with or without
 * its metrics. A graph has slots for these columns alone. */
uint32_t tl_layer_columns(const tl_model *model, int layer, bool training);
uint32_t tl_measure_columns(const tl_model *model, bool training, bool with_metrics);
/* False for a layer outside its phase that cannot pass its input on, as it changes the shape, and for what follows. */
bool tl_layer_is_available(const tl_model *model, int layer, bool training);

/* Whether a loss wants to know how often each class occurs in a column of the training data; and telling it. */
bool tl_model_wants_balance(const tl_model *model, int column);
talus_status tl_model_balance(tl_model *model, int column, const int64_t *counts);

/* The number of scalars in a resolved model's parameters. */
int64_t tl_model_size(const tl_model *model);

/* Fills `copies` with the model's own copies of `names`. */
talus_status tl_model_copy_names(tl_model *model, const char *const *names, int64_t count, const char **copies);
/* Does nothing if the model has names, if `names` is NULL, or if there is not one for each class. */
talus_status tl_model_adopt_class_names(tl_model *model, const char *const *names, int64_t count);

/* Whether one of the first `count` measures is in the phase. The losses come first. */
bool tl_any_in_phase(const tl_model *model, int count, bool training);
