/* A network as the user states it, whatever file it came from, with its parameters and the state of its training.
 * The model owns all that it points to: put any string given to it in `arena`.
 *
 * Its life: a reader adds layers and links them (formats/formats.h); tl_model_resolve gives them shapes; weights are
 * loaded or drawn (model/parameters.h); model/lower.h makes graphs. Messages start with `source`. */
#pragma once

#include "model/layer.h"
#include "model/parameter.h"
#include "model/training.h"

enum { TL_MAX_LAYERS = 4096, TL_MAX_NAME = 200 };

typedef enum tl_loss { TL_NO_LOSS, TL_CROSS_ENTROPY } tl_loss;

/* The network sees x * scale - mean. */
typedef struct tl_preprocessing {
    bool stated; /* if not, scale is 1 and mean is 0 */
    double scale, mean;
} tl_preprocessing;

struct tl_model {
    tl_arena arena;
    const char *source; /* the file or bundled name */
    const char *name;   /* for the default output file: `source` without folders or extension */

    int layer_count;
    tl_layer *layers; /* layer 0 is the input; once linked, each comes after its inputs */
    int output;       /* the layer that is predicted, and that the loss judges */
    tl_loss loss;

    /* A rank or a count of 0 is not stated: it is for the data to give, and failing that the default.
     * tl_model_resolve sets `input_shape`, and `classes` too if there is a loss. */
    tl_shape input_shape, default_input_shape;
    int64_t classes, default_classes;
    const char **class_names; /* `classes` of them, or NULL */
    tl_preprocessing preprocessing;
    tl_training training;

    bool resolved;
    int parameter_count;
    tl_parameter *parameters; /* in the order of their layers */
    talus_dtype dtype;        /* of values and states: f32 or f64 */
    int state_count;
    const char *state_names[TL_MAX_STATES]; /* of the states that parameters hold now */
    tl_progress progress;
};

/* A model of the input layer alone, named "input". NULL when memory runs out. */
tl_model *tl_model_create(const char *source);
void tl_model_destroy(tl_model *model); /* accepts NULL */

/* Appends a copy of `layer`, whose strings must be the model's already. The caller says where a failure is. */
talus_status tl_model_add_layer(tl_model *model, const tl_layer *layer);
/* Once all layers are added: connects them by name and sorts them. Refuses repeated names, missing inputs and cycles.
 */
talus_status tl_model_link(tl_model *model, const char *output);
/* Fails with the nearest name. */
talus_status tl_model_find_layer(const tl_model *model, const char *name, int *index);

/* Infers every shape and lists the parameters, allocating none. `input_shape`, unless NULL, replaces the model's.
 * `classes`, unless 0, is what the data has: it is used only where the model states none. Once a model is resolved,
 * this only checks that `input_shape` is the same. */
talus_status tl_model_resolve(tl_model *model, const tl_shape *input_shape, int64_t classes, const tl_notices *notices);

/* The number of scalars in a resolved model's parameters. */
int64_t tl_model_size(const tl_model *model);

/* Fills `copies` with the model's own copies of `names`. */
talus_status tl_model_copy_names(tl_model *model, const char *const *names, int64_t count, const char **copies);
/* Does nothing if the model has names, if `names` is NULL, or if there is not one for each class. */
talus_status tl_model_adopt_class_names(tl_model *model, const char *const *names, int64_t count);
