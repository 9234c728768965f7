/* Marvin's .marvin weights. They are named as talus's are, but for an LSTM's, and have extents of 1 that talus's lack.
 * The caller releases a file with tl_safetensors_release. */
#pragma once

#include "core/safetensors.h"
#include "model/model.h"

/* Marvin deletes all white space from a network's file, so its weights' names have none. NULL when memory runs out. */
char *tl_marvin_without_spaces(tl_arena *arena, const char *text);

/* Whether a file that begins so holds weights: its first record's name ends in .weight or .bias. */
bool tl_marvin_weights_recognised(tl_bytes start);
talus_status tl_marvin_weights_read(const char *path, tl_safetensors *file);

/* Gives the records the names, shapes and layouts of a resolved model's parameters. As in Marvin, the last of a name
 * wins, and one with the wrong number of elements is dropped with a warning. Records that match nothing stay. */
talus_status tl_marvin_weights_adapt(const tl_model *model, const char *path, tl_safetensors *file,
                                     const tl_notices *notices);

/* Every parameter must have values. Those that the definition gives, such as mean images, are left out. */
talus_status tl_marvin_weights_write(const tl_model *model, const char *path);
