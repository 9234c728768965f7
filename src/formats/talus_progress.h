/* How far a model's training has come, as the JSON in a .talus file's metadata. */
#pragma once

#include "model/model.h"

/* Both deal with the model's `progress`, and the names of the solver's states. */
talus_status tl_write_progress(const tl_model *model, tl_text *text);
talus_status tl_read_progress(tl_model *model, const char *text);
