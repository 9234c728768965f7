/* What an exported file says beside its tensors, for the program that uses it. Each value is JSON. */
#pragma once

#include "formats/formats.h"

#include "core/safetensors.h"

#define TL_CLASSES_KEY "class_names"         /* a list */
#define TL_PREPROCESSING_KEY "preprocessing" /* by input, with the keys of a model's: what the file's user must do */
#define TL_DEFINITION_KEY "talus_model"      /* the model that was exported */

enum { TL_MOST_METADATA = 3 };

/* Fills `entries` with texts in `arena`. If `scales_itself`, the file's graph does the arithmetic of preprocessing. */
talus_status tl_export_metadata(const tl_model *model, bool scales_itself, tl_arena *arena, tl_metadata *entries,
                                int *count);

/* Appends a line for each thing that talus does around the layers, and that the file's user must therefore do. */
void tl_export_advice(const tl_model *model, bool scales_itself, tl_text *advice);
