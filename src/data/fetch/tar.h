/* Tar archives, read in order. Their names are only ever compared with the caller's, so no archive can choose where a
 * file goes, and links, folders and devices are passed over. */
#pragma once

#include "core/arrays/source.h"

/* Calls `take` with the contents of the first plain file, in any folder, that has each of the `count` names, which are
 * fewer than 64. Fails if one is missing. */
talus_status tl_tar_unpack(tl_source *source, const char *const *names, int count,
                           talus_status (*take)(void *context, const char *name, tl_bytes contents), void *context);
