/* Files of named arrays: .npz, HDF5 and safetensors. Wherever an array file is read, "FILE:NAME" stands for one array
 * of such a file, unless a file has that whole name. FILE alone will do if it holds only one. */
#pragma once

#include "core/safetensors.h"

#define TL_UNNAMED_ARRAY "data"

/* Splits "FILE:NAME". For any other path `*file` is the path and `*name` NULL. Both last while `arena` and `path` do.
 */
talus_status tl_archive_split(const char *path, tl_arena *arena, const char **file, const char **name);

/* Whether a file that begins so is a zip archive or HDF5. */
bool tl_archive_recognised(tl_bytes start);

/* The names of a file's arrays, in `arena`; HDF5's are paths without the first slash. A file of another format, a pipe
 * and "FILE:NAME" have none. */
talus_status tl_array_members(const char *path, tl_arena *arena, const char ***names, int *count);

/* Every array of a file of any array format; one that has no name is TL_UNNAMED_ARRAY. See tl_safetensors_release. */
talus_status tl_archive_read(const char *path, tl_safetensors *file);

/* As tl_array_write. Only .npz, .h5, .hdf5 and .safetensors keep names, and take several arrays. */
talus_status tl_archive_write(const char *path, const tl_named_array *arrays, int count);
bool tl_archive_keeps_names(const char *path);
