/* Dense row-major arrays on the host, and their files: .npy, .npz, safetensors, HDF5, Marvin's .tensor, CSV, .mtx and
 * IDX, gzipped or not. */
#pragma once

#include "core/dtype.h"
#include "core/os/file.h"
#include "core/shape.h"

/* A zeroed tl_array holds nothing. A function that fills one leaves it zeroed on failure. */
typedef struct tl_array {
    talus_dtype dtype;
    tl_shape shape;
    void *data;
    bool owned; /* tl_array_release frees `data`; otherwise this is a view of someone else's memory */
} tl_array;

/* Zero-filled and owned. The message of a failure gives the size. */
talus_status tl_array_create(talus_dtype dtype, const tl_shape *shape, tl_array *array);
/* An owned copy, in any type. */
talus_status tl_array_copy(const tl_array *from, talus_dtype dtype, tl_array *copy);
/* An owned copy whose axis i is axis order[i] of `from`. */
talus_status tl_array_permute(const tl_array *from, const int *order, tl_array *moved);
size_t tl_array_bytes(const tl_array *array);
void tl_array_release(tl_array *array);

/* The content decides the format. `path` may be a pipe. Booleans are read as i8, since they are not image bytes. */
talus_status tl_array_read(const char *path, tl_array *array);
/* The same for a file that is in memory already; `name` is for messages. */
talus_status tl_array_parse(const char *name, tl_bytes file, tl_array *array);
/* Whether a file that begins so is an array file of a format that talus knows (a .talus file is one too). */
bool tl_array_recognised(tl_bytes start);

/* The extension decides the format, and .gz may follow it. A name with none (/dev/stdout)
 * gets .npy. bf16 is widened to f32 where the format lacks it. */
talus_status tl_array_write(const char *path, const tl_array *array);
/* Finds, before a long job, whether tl_array_write knows the extension and could begin. */
talus_status tl_array_check_writable(const char *path);
