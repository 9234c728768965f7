/* What the public handles hold. Each owns all that it points to, but for a wrapped array's values and the device. */
#pragma once

#include "core/calls.h"
#include "core/os/thread.h"
#include "train/data.h"
#include "train/server.h"

struct talus_model {
    tl_arena arena;
    talus_model_options options;
    tl_notices notices;
    tl_model *network;    /* NULL while a model that is being built lacks layers */
    struct json_t *draft; /* the definition that talus_model_add_layer appends to, or NULL */
    char *unfinished;     /* why the draft's layers do not make a network yet, or NULL */
    char *written;        /* the file that the last training run wrote */
    bool is_from_checkpoint;
    bool is_training; /* a talus_trainer is open */
    /* As the definition has them; the network's own are those of its last run. */
    tl_training defined_training;
    bool defined_frozen[TL_MAX_LAYERS + TL_MAX_COLUMNS];
    tl_measure defined_losses[TL_MAX_MEASURES];

    /* Calls that take a const model still choose the device, resolve shapes and keep plans. This guards all three. */
    tl_mutex lock;
    tl_target target; /* its device is NULL until one is needed */
    tl_server server;
    int predictor_count; /* each holds one of the server's workers */
};

/* array.c. Describes a caller's shape; `name` is for the message. */
talus_status tl_shape_from_list(const char *name, const int64_t *extents, int64_t rank, tl_shape *shape);

/* builder.c */

extern const char tl_built_name[];
/* From a definition whose layers may be added later. */
talus_status tl_model_start_draft(talus_model *model, const char *json);
talus_status tl_model_require_layers(const talus_model *model);

/* model.c */

/* Replaces the network by that in `bytes`, or if they are NULL in the file `source`. */
talus_status tl_model_read_network(talus_model *model, const char *source, tl_bytes bytes);
/* The same for a new model. With no `source`, the bytes are JSON text, and the layers may be added later. */
talus_status tl_model_make(const char *source, tl_bytes bytes, const talus_model_options *given, talus_model **made);
/* Refuses a model that has a trainer or a predictor open. */
talus_status tl_model_require_idle(const talus_model *model);
/* The caller's options, checked, at this release's size. */
talus_status tl_model_options_read(const talus_model_options *given, talus_model_options *options);
/* Gives the model with its lock held. */
talus_model *tl_model_lock(const talus_model *model);
talus_status tl_model_require_loss(const talus_model *model);
/* Undoes what the options of a training run set. */
talus_status tl_model_restore_settings(talus_model *model);
/* Opens the device if it is not open yet. Takes the lock. */
talus_status tl_model_open_device(const talus_model *model);
/* The model's target, which another thread may change at any time. Takes the lock. */
tl_target tl_model_target(const talus_model *model);
/* tl_target_step_down for work that failed on `device`, which the model may have left already. Takes the lock. */
bool tl_model_step_down(const talus_model *model, const tl_device *device, talus_status status);
/* A resolved copy of the definition with no weights, which leaves the model free to take its shapes from data. */
talus_status tl_model_copy_definition(const talus_model *model, const tl_notices *notices, tl_model **copy);
