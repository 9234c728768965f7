/* Models in files: talus JSON, Marvin JSON and .talus, told apart by their content. The caller destroys a model that it
 * is given; after a failure it is NULL. */
#pragma once

#include "core/os/file.h"
#include "model/model.h"

#include <jansson.h>

typedef struct tl_read_options {
    const char *const *overrides; /* each KEY.PATH=VALUE, applied in order to the JSON before it is read */
    int override_count;
    const tl_notices *notices;
    const tl_shape *input_shape; /* NULL, or the first input's: for ONNX, which is resolved as it is read */
    bool has_no_file;            /* its bytes came from the caller's memory, so nothing lies beside it */
} tl_read_options;

/* `path` is a file or, if there is no such file, the name of a bundled model. `options` may be NULL. A model from
 * .talus is resolved, and holds its values, solver state and progress; one from JSON is only linked. */
talus_status tl_model_read(const char *path, const tl_read_options *options, tl_model **model);
/* The same for the bytes of a file, which stay the caller's. */
talus_status tl_model_from_bytes(const char *source, tl_bytes bytes, const tl_read_options *options, tl_model **model);
/* The same for JSON in memory. `source` names it in messages. */
talus_status tl_model_parse(const char *source, const char *text, size_t length, const tl_read_options *options,
                            tl_model **model);

/* The same for talus JSON that another format's reader has built. `root` may be changed, and stays the caller's. */
talus_status tl_model_from_json(const char *source, json_t *root, const tl_read_options *options, tl_model **model);

typedef enum tl_model_file {
    TL_NOT_A_MODEL, /* or unreadable */
    TL_MODEL_FILE,  /* for tl_model_read: JSON, .talus or a bundled name */
    TL_WEIGHTS_FILE /* safetensors that holds no model, or .marvin */
} tl_model_file;

/* For commands that take any kind of file. A pipe can be read only once, so it is taken for a model. */
tl_model_file tl_model_file_kind(const char *path);

/* Appends the model as talus JSON, with its blocks written out. */
talus_status tl_model_write_json(const tl_model *model, tl_text *text);
/* The same as a tree, which the caller releases. A key at its default is left out. */
talus_status tl_model_to_json(const tl_model *model, json_t **root);
/* Writes a .talus file by temporary name and rename. Every parameter must have values. Equal models give equal bytes.
 */
talus_status tl_model_save(const tl_model *model, const char *path);

/* Sets a resolved model's parameters from the tensors of the same names in a file of any format of weights.
 * A wrong shape, or no match at all, is an error that changes nothing; names that match nothing, and a head for other
 * classes, are reported. Where the model states none, a file from talus also gives its preprocessing and class names.
 */
talus_status tl_model_load_weights(tl_model *model, const char *path, const tl_notices *notices);
/* For a model that only its data can resolve: notes the file, and once it is resolved loads all such files in order. */
talus_status tl_model_load_weights_later(tl_model *model, const char *path);
talus_status tl_model_load_waiting_weights(tl_model *model, const tl_notices *notices);

/* The extension of `path` decides the format. Appends lines to `advice` on what the file's user must still do. */
talus_status tl_model_export(const tl_model *model, const char *path, tl_text *advice);
/* Whether that needs a resolved model, with values for every parameter. */
bool tl_export_needs_weights(const char *path);
