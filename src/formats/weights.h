/* Weights by name: for readers of formats that hold a model with its tensors, and for formats.h. */
#pragma once

#include "core/safetensors.h"
#include "model/model.h"

/* Copies into a resolved model the tensors that have its parameters' names, as tl_model_load_weights does. `path` is
 * for messages. */
talus_status tl_model_take_tensors(tl_model *model, const char *path, const tl_safetensors *tensors,
                                   const tl_notices *notices);

/* weights_file.c. An open file of any format. Close it whatever the status. */
typedef struct tl_weights {
    const char *path;
    tl_safetensors contents;
    tl_model *definition; /* of the model that talus wrote it from, or NULL */
    tl_model *spare;      /* an ONNX file as it is imported, or NULL: its parameters serve where no tensor does */
    bool is_talus_file, is_marvin;
} tl_weights;

talus_status tl_weights_open(const char *path, tl_weights *weights);
/* Turns another program's names and layouts into the model's, as far as is known before it is resolved. */
talus_status tl_weights_rename(tl_weights *weights, const tl_model *model, const tl_notices *notices);
void tl_weights_close(tl_weights *weights);

/* Before a model is resolved: makes the number of classes that a weights file was made for, and the input shape if it
 * records one, the model's defaults. */
talus_status tl_model_take_defaults(tl_model *model, tl_weights *file);
