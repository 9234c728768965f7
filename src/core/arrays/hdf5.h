/* Rows of an HDF5 dataset, through libhdf5, which is opened when first needed. Safe from any thread. Nothing outside
 * the file is read: external links, external storage and virtual datasets are refused. */
#pragma once

#include "core/array.h"

typedef struct tl_hdf5_dataset tl_hdf5_dataset;

bool tl_hdf5_recognised(tl_bytes start);

/* `path` is "FILE:NAME", or a file of one dataset. Gives the type and shape in `about`, which gets no data. */
talus_status tl_hdf5_open(const char *path, tl_hdf5_dataset **dataset, tl_array *about);
void tl_hdf5_close(tl_hdf5_dataset *dataset); /* accepts NULL */

/* The rows that are compressed together, so that reading fewer takes as long; 1 if there are no chunks. */
int64_t tl_hdf5_chunk_rows(const tl_hdf5_dataset *dataset);

/* Reads rows `first` to `first + count - 1` of the first axis, in the host's byte order. */
talus_status tl_hdf5_read_rows(tl_hdf5_dataset *dataset, int64_t first, int64_t count, void *rows);
