/* An HDF5 file that is open for reading, and its datasets. Nothing outside the file is read: external links, external
 * storage and virtual datasets are refused. Each call takes the library's lock, so all are safe from any thread. */
#pragma once

#include "core/arrays/format.h"
#include "core/arrays/hdf5/api.h"

/* It borrows its source. Close it whether or not opening worked. */
typedef struct tl_hdf5_file {
    const tl_source *source;
    tl_h5_id id, links;
} tl_hdf5_file;

talus_status tl_hdf5_file_open(tl_hdf5_file *file, tl_source *source);
void tl_hdf5_file_close(tl_hdf5_file *file);

/* Lists the datasets of numbers in `listed`, which comes zeroed, by their paths alone. */
talus_status tl_hdf5_file_list(const tl_hdf5_file *file, tl_safetensors *listed);

/* It borrows its file and name. Close it whether or not opening worked. */
typedef struct tl_hdf5_dataset {
    const tl_hdf5_file *file;
    const char *name;
    tl_h5_id id;
    tl_array about;     /* with no data */
    int64_t chunk_rows; /* rows that are stored together, so that reading fewer takes as long */
    int64_t place;      /* where the file has the array just as memory would, or -1 */
} tl_hdf5_dataset;

/* Leaves `id` negative, and does not fail, if the file has nothing of that name. */
talus_status tl_hdf5_dataset_open(tl_hdf5_dataset *dataset, const tl_hdf5_file *file, const char *name);
void tl_hdf5_dataset_close(tl_hdf5_dataset *dataset);

/* Reads rows `first` to `first + count - 1` of the first axis. A scalar is one row. */
talus_status tl_hdf5_read_rows(const tl_hdf5_dataset *dataset, int64_t first, int64_t count, void *rows);

/* write.c: the format's `encode`. */
talus_status tl_hdf5_encode(const tl_named_array *arrays, int count, tl_encoded *encoded);
