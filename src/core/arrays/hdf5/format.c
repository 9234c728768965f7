/* HDF5 as an array format. A dataset that is too large for memory is left in its file, or else unpacked a range of rows
 * at a time, since shuffled reading would unpack a whole chunk for each item. */
#include "core/arrays/hdf5/file.h"

#include "core/numbers.h"

#include <stdlib.h>
#include <string.h>

enum { SLAB_BYTES = 4 << 20 };

static bool recognise(tl_bytes start) {
    static const char magic[] = "\x89HDF\r\n\x1A\n";
    /* These put text before the signature. */
    static const char *const prefaces[] = {"MATLAB 7.3 MAT-file", "Julia data file (HDF5)"};
    for (int i = 0; i < TL_LENGTH(prefaces); i++)
        if (tl_bytes_begin_with(start, prefaces[i]))
            return true;
    return tl_bytes_begin_with(start, magic);
}

static talus_status unpack(const tl_hdf5_dataset *dataset, tl_spool *spool) {
    int64_t rows = dataset->about.shape.dims[0], row_bytes = (int64_t)tl_array_bytes(&dataset->about) / rows;
    int64_t at_once = tl_min(tl_round_up(tl_ceil_div(SLAB_BYTES, row_bytes), dataset->chunk_rows), rows);
    void *slab = calloc((size_t)at_once, (size_t)row_bytes), *none;
    talus_status status = slab ? TALUS_OK : tl_out_of_memory();
    spool->limit = 0;
    for (int64_t first = 0; first < rows && status == TALUS_OK; first += at_once) {
        int64_t count = tl_min(at_once, rows - first);
        status = tl_hdf5_read_rows(dataset, first, count, slab);
        if (status == TALUS_OK)
            status = tl_spool_append(spool, slab, (size_t)(count * row_bytes));
    }
    free(slab);
    return status == TALUS_OK ? tl_spool_finish(spool, &none) : status;
}

static talus_status take(const tl_hdf5_dataset *dataset, tl_array *array) {
    const tl_source *source = dataset->file->source;
    const tl_array *about = &dataset->about;
    int64_t bytes = (int64_t)tl_array_bytes(about);
    if (source->overflow && about->shape.rank > 0 && (size_t)bytes > source->overflow->limit) {
        *array = *about;
        bool is_there = source->path && dataset->place >= 0 && dataset->place <= source->stored_size - bytes;
        return is_there ? tl_spool_refer(source->overflow, source->path, dataset->place)
                        : unpack(dataset, source->overflow);
    }
    TL_TRY(tl_source_check_room(source, (uint64_t)bytes, "array"));
    TL_TRY(tl_array_create(about->dtype, &about->shape, array));
    return tl_hdf5_read_rows(dataset, 0, about->shape.rank ? about->shape.dims[0] : 1, array->data);
}

/* `*total` adds up the sizes of the arrays that are read of one file. `*found` is false if there is no such name. */
static talus_status read_dataset(const tl_hdf5_file *file, const char *name, uint64_t *total, bool *found,
                                 tl_array *array) {
    tl_hdf5_dataset dataset;
    talus_status status = tl_hdf5_dataset_open(&dataset, file, name);
    *found = dataset.id > 0;
    if (status == TALUS_OK && *found) {
        *total += tl_array_bytes(&dataset.about);
        status = tl_source_check_expansion(file->source, *total);
    }
    if (status == TALUS_OK && *found)
        status = take(&dataset, array);
    tl_hdf5_dataset_close(&dataset);
    return status;
}

static talus_status read_listed(const tl_hdf5_file *file, const char *name, uint64_t *total, tl_array *array) {
    bool found;
    TL_TRY(read_dataset(file, name, total, &found, array));
    return found ? TALUS_OK : tl_damaged(file->source, "\"%.200s\" is listed, but cannot be opened", name);
}

static talus_status read_chosen(const tl_hdf5_file *file, tl_safetensors *listed, tl_array *array) {
    uint64_t total = 0;
    bool found = false;
    int index;
    if (file->source->member)
        TL_TRY(read_dataset(file, file->source->member, &total, &found, array));
    if (found)
        return TALUS_OK;
    TL_TRY(tl_hdf5_file_list(file, listed));
    TL_TRY(tl_source_choose(file->source, listed, &index));
    return read_listed(file, listed->tensors[index].name, &total, array);
}

static talus_status read_one(tl_source *source, tl_array *array) {
    tl_hdf5_file file;
    tl_safetensors listed = {0};
    talus_status status = tl_hdf5_file_open(&file, source);
    if (status == TALUS_OK)
        status = read_chosen(&file, &listed, array);
    tl_safetensors_release(&listed);
    tl_hdf5_file_close(&file);
    return status;
}

static talus_status read_named(tl_source *source, bool with_data, tl_safetensors *listed) {
    tl_hdf5_file file;
    uint64_t total = 0;
    talus_status status = tl_hdf5_file_open(&file, source);
    if (status == TALUS_OK)
        status = tl_hdf5_file_list(&file, listed);
    for (int i = 0; with_data && status == TALUS_OK && i < listed->tensor_count; i++)
        status = read_listed(&file, listed->tensors[i].name, &total, &listed->tensors[i].array);
    tl_hdf5_file_close(&file);
    return status;
}

const tl_array_format tl_hdf5_format = {.recognise = recognise,
                                        .read = read_one,
                                        .read_named = read_named,
                                        .extensions = {".h5", ".hdf5"},
                                        .encode = tl_hdf5_encode};
