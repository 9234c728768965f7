/* A file that grows over several runs, and gets its real name once it is whole. One process at a time holds it. */
#pragma once

#include "core/os/file.h"

/* `path` is borrowed until tl_partial_close. */
typedef struct tl_partial {
    const char *path;
    int descriptor; /* negative once it is finished */
    int64_t size;
} tl_partial;

/* Makes the file, or goes on with it. */
talus_status tl_partial_open(const char *path, tl_partial *partial);
talus_status tl_partial_append(tl_partial *partial, tl_bytes bytes);
talus_status tl_partial_empty(tl_partial *partial);
/* Waits for the disk, and renames it. */
talus_status tl_partial_finish(tl_partial *partial, const char *path);
/* An unfinished one stays, unless it is empty. */
void tl_partial_close(tl_partial *partial);

void tl_file_remove(const char *path);
