/* Data sets that go by a name. Each is a folder under $TALUS_DATA; or else where `talus fetch` puts it, or under
 * /usr/share/datasets. */
#pragma once

#include "data/dataset.h"

typedef struct tl_known_dataset tl_known_dataset;

/* Each gives NULL for none. */
const tl_known_dataset *tl_known_find(const char *name);
const char *tl_known_nearest(const char *name);
/* The one whose files a folder holds, for a copy that lies elsewhere. */
const tl_known_dataset *tl_known_in_folder(const char *folder);

/* From `folder`, or if that is NULL from its usual place. Where it is missing, the message says how to get it. */
talus_status tl_add_known(tl_dataset *dataset, const tl_known_dataset *known, const char *folder, tl_split split);
