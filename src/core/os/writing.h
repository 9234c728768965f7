/* What the files of this folder that write share. */
#pragma once

#include "core/os/file.h"

/* Gives 0 or an errno value. */
int tl_descriptor_write(int descriptor, const tl_bytes *parts, size_t count);
/* The status and message for such a value. */
talus_status tl_write_status(const char *path, int error);

bool tl_descriptor_is_named(int descriptor, const char *path);
