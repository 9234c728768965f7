/* Files, folders and the environment. Every message begins with the path. Safe from any thread. */
#pragma once

#include "core/text.h"

/* A file or pipe that is read once, from its start. `path` is borrowed until tl_file_close. */
typedef struct tl_file {
    const char *path;
    int descriptor;
    int64_t size; /* -1 where only reading can tell */
} tl_file;

talus_status tl_file_open(const char *path, tl_file *file);
/* `*got` is less than `size` only at the end of the file. */
talus_status tl_file_next(tl_file *file, void *buffer, size_t size, size_t *got);
void tl_file_close(tl_file *file);
/* The failure for a system call that set errno to `error`. */
talus_status tl_cannot_read(const char *path, int error);

/* Appends a whole file or pipe to `contents`, which the caller releases even on failure. An empty file is no error;
 * one of more than `limit` bytes is TALUS_BAD_INPUT. */
talus_status tl_file_read(const char *path, size_t limit, tl_text *contents);

typedef struct tl_bytes {
    const void *data;
    size_t size;
} tl_bytes;

/* Replaces `path` by the parts, in order. After a failure, a kill or a power cut, `path` is the whole old file or the
 * whole new one; the next write removes what a killed one left. A symbolic link stays, and its target is replaced.
 * Pipes, devices and names such as /dev/stdout are written in place.
 * TALUS_BAD_INPUT if the path cannot be written, TALUS_WRITE_FAILED if the disk is full or failing. */
talus_status tl_file_write(const char *path, const tl_bytes *parts, size_t count);
/* The same without waiting for the disk, for files whose readers detect damage. */
talus_status tl_file_write_unsynced(const char *path, const tl_bytes *parts, size_t count);
/* Adds to the end of a file, which is made if need be, in place, so that others can follow it. A failure may leave some
 * of the bytes. */
talus_status tl_file_append(const char *path, tl_bytes bytes);
/* Finds, before a long job, whether tl_file_write could begin. Changes nothing. */
talus_status tl_file_check_writable(const char *path);

bool tl_file_exists(const char *path);     /* anything of that name, a broken link too */
bool tl_file_is_regular(const char *path); /* no folder, pipe or device */
bool tl_file_is_folder(const char *path);
bool tl_file_same(const char *a, const char *b); /* both exist and are one file */

/* Makes the folder and those above it, where missing. Leaves talus_error() alone. */
bool tl_make_folders(const char *path);

/* NULL if the variable is unset or empty. */
const char *tl_environment(const char *name);
