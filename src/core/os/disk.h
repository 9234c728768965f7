/* Files that are read at any place, temporary files, and the contents of folders. Safe from any thread. */
#pragma once

#include "core/arena.h"
#include "core/os/file.h"

/* A file that ends too soon is a failure. */
talus_status tl_file_read_at(const tl_file *file, int64_t offset, void *buffer, size_t size);
/* Makes tl_file_next go on from `offset`. Not for pipes. */
talus_status tl_file_seek(tl_file *file, int64_t offset);

/* An empty file with no name, in $TMPDIR or else /var/tmp, which unlike /tmp is seldom in memory. It is gone when
 * closed, or when the process ends. `purpose` is borrowed, and stands for its path in messages. */
talus_status tl_file_open_temporary(const char *purpose, tl_file *file);
talus_status tl_temporary_append(tl_file *temporary, const void *bytes, size_t size);

typedef struct tl_entry {
    const char *name;
    bool is_folder, is_file; /* links are followed; a broken one, a pipe or a device is neither */
} tl_entry;

/* All but "." and "..", in the order of their names' bytes, in `arena`. */
talus_status tl_folder_list(const char *path, tl_arena *arena, tl_entry **entries, int64_t *count);
