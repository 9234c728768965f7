/* Programs of the system, run to their end in a private folder; and libraries that such programs made. */
#pragma once

#include "core/text.h"

enum { TL_SCRATCH_PATH_SIZE = 1024 };

/* tl_scratch_close must follow every open that succeeded. It removes the folder and its files. */
typedef struct tl_scratch {
    char path[TL_SCRATCH_PATH_SIZE];
} tl_scratch;

/* Makes it where programs may run, if there is such a place. */
talus_status tl_scratch_open(tl_scratch *folder);
tl_scratch tl_scratch_path(const tl_scratch *folder, const char *name);
void tl_scratch_close(const tl_scratch *folder);

/* Says where on PATH the program `name` lies. A name with a slash is its own place. */
bool tl_command_find(const char *name, tl_scratch *place);

/* Runs `words`, which end in NULL and pass through no shell, and appends the start of what it prints to `output`. How
 * it exited is not told, since a host that ignores SIGCHLD cannot know. Fails if it cannot start, or outlasts
 * `seconds`. */
talus_status tl_command_run(const char *const *words, double seconds, tl_text *output);

/* Loads a shared library from its bytes. Unlike a driver, it may be unloaded; NULL is accepted there. */
talus_status tl_image_load(const tl_text *image, void **library);
void tl_image_unload(void *library);
