/* A file that another file names. Since anyone may have written that name, it must stay within the other's folder. */
#pragma once

#include "core/os/file.h"

typedef struct tl_file_beside {
    tl_file file; /* close it with tl_file_close; its path is `name` */
    int64_t size;
    tl_label identity; /* the same for every name of one file */
} tl_file_beside;

/* Opens the regular file `name`, relative to the folder of `neighbour`. A name or a link that leads out is refused. */
talus_status tl_file_beside_open(const char *neighbour, const char *name, tl_file_beside *opened);
talus_status tl_file_beside_read(tl_file_beside *opened, int64_t offset, void *buffer, size_t size);
