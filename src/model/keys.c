#include "model/keys.h"

#include "core/suggest.h"

#include <string.h>

const char *const tl_phase_names[] = {"both", "train", "test", NULL};
