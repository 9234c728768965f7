/* Where fetched files live. */
#pragma once

#include "core/arena.h"

/* $TALUS_DATA, else talus/ in $XDG_DATA_HOME or ~/.local/share. NULL if there is no home, or no memory. */
const char *tl_data_folder(tl_arena *arena);
