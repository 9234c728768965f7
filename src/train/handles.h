/* What the public handles hold. Each owns all that it points to, but for a wrapped array's values and the device. */
#pragma once

#include "core/os/thread.h"
#include "data/dataset.h"
#include "train/calls.h"
#include "train/data.h"
#include "train/server.h"

struct talus_array {
    char *path; /* for messages; NULL unless it was read from a file */
    tl_array array;
};

struct talus_data {
    char *source;         /* NULL if it came from arrays */
    tl_dataset splits[2]; /* by tl_split; zeroed until read. Only a known name has two */
};

struct talus_model {
    tl_arena arena;
    talus_model_options options;
    tl_notices notices;
    tl_model *network;    /* NULL while a model that is being built has no layer */
    struct json_t *draft; /* the definition that talus_model_add_layer appends to, or NULL */
    char *written;        /* the file that the last training run wrote */
    bool is_from_checkpoint;
    /* As the definition has them; the network's own are those of its last run. */
    tl_training defined_training;
    bool defined_frozen[TL_MAX_LAYERS + 1];

    /* Calls that take a const model still choose the device, resolve shapes and keep plans. This guards all three. */
    tl_mutex lock;
    tl_target target; /* its device is NULL until one is needed */
    tl_server server;
};

/* array.c. Takes over `array`, even on failure. */
talus_status tl_array_hand_over(tl_array *array, talus_array **handle);
/* Describes a caller's shape; `name` is for the message. */
talus_status tl_shape_from_list(const char *name, const int64_t *extents, int64_t rank, tl_shape *shape);

/* model.c */

/* Gives the model with its lock held. */
talus_model *tl_model_lock(const talus_model *model);
talus_status tl_model_require_layers(const talus_model *model);
talus_status tl_model_require_loss(const talus_model *model);
/* Undoes what the options of a training run set. */
void tl_model_restore_settings(talus_model *model);
/* Opens the device if it is not open yet. Takes the lock. */
talus_status tl_model_open_device(const talus_model *model);
/* The model's target, which another thread may change at any time. Takes the lock. */
tl_target tl_model_target(const talus_model *model);
/* tl_target_step_down for work that failed on `device`, which the model may have left already. Takes the lock. */
bool tl_model_step_down(const talus_model *model, const tl_device *device, talus_status status);
/* A resolved copy of the definition with no weights, which leaves the model free to take its shapes from data. */
talus_status tl_model_copy_definition(const talus_model *model, const tl_notices *notices, tl_model **copy);

/* shapes.c. All leave alone what the network states itself. */

talus_status tl_resolve_for_data(tl_model *network, const tl_column *inputs, int64_t classes,
                                 const tl_notices *notices);
/* The network's own preprocessing if it states any; otherwise bytes are divided by 255, which is announced. */
tl_preprocessing tl_preprocessing_for(const tl_model *network, const tl_column *inputs, const tl_notices *notices);
/* Stores that in a network that is to be trained, and warns of large inputs that nothing scales. */
void tl_settle_preprocessing(tl_model *network, const tl_column *inputs, const tl_notices *notices);

/* infer.c. `inputs` is `dataset`'s, fitted to the model. */
talus_status tl_evaluate(const talus_model *model, const tl_dataset *dataset, const tl_array *inputs,
                         const talus_evaluate_options *options, talus_evaluate_result *result);
