/* Pictures as PNG files. Nothing is kept after the call. */
#pragma once

#include "core/array.h"

/* `pixels` is u8: [height, width] for grey, or [1 or 3, height, width]. Writes by temporary name and rename. */
talus_status tl_png_write(const char *path, const tl_array *pixels);
