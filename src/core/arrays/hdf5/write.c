/* The file is made in memory, so that it reaches the disk as every other does. Datasets are contiguous, as Mocha's
 * shuffling needs, and a slash in a name makes groups. */
#include "core/arrays/hdf5/file.h"

enum { GROWTH_BYTES = 16 << 20 };

static talus_status refuse(const char *what) {
    return tl_fail(TALUS_BAD_INPUT, "libhdf5 cannot store %.200s: %s; rename it, or write another format", what,
                   tl_hdf5_cause().text);
}

static talus_status add_dataset(const tl_hdf5 *h5, tl_h5_id file, const tl_named_array *named) {
    const tl_array *array = &named->array;
    tl_h5_size extents[TL_MAX_RANK];
    for (int axis = 0; axis < array->shape.rank; axis++)
        extents[axis] = (tl_h5_size)array->shape.dims[axis];
    tl_h5_id links = tl_hdf5_passing(h5->H5Pcreate(*h5->link_creation)),
             creation = tl_hdf5_passing(h5->H5Pcreate(*h5->dataset_creation));
    tl_h5_id space = tl_hdf5_passing(h5->H5Screate_simple(array->shape.rank, extents, NULL)),
             type = tl_hdf5_type(array->dtype);
    h5->H5Pset_create_intermediate_group(links, 1);
    h5->H5Pset_obj_track_times(creation, false);
    tl_h5_id dataset = tl_hdf5_passing(h5->H5Dcreate2(file, named->name, type, space, links, creation, 0));
    if (dataset < 0 || (tl_array_bytes(array) > 0 && h5->H5Dwrite(dataset, type, 0, 0, 0, array->data) < 0))
        return refuse(named->name);
    tl_hdf5_sweep();
    return TALUS_OK;
}

static talus_status fill(const tl_hdf5 *h5, tl_h5_id file, const tl_named_array *arrays, int count,
                         tl_encoded *encoded) {
    for (int i = 0; i < count; i++)
        TL_TRY(add_dataset(h5, file, &arrays[i]));
    ptrdiff_t size = h5->H5Fflush(file, TL_H5_FLUSH_ALL) < 0 ? -1 : h5->H5Fget_file_image(file, NULL, 0);
    void *image = size > 0 ? tl_arena_alloc(&encoded->arena, (size_t)size, 1) : NULL;
    if (!image || h5->H5Fget_file_image(file, image, (size_t)size) != size)
        return tl_out_of_memory();
    return tl_encoded_add(encoded, (tl_bytes){image, (size_t)size}, false);
}

talus_status tl_hdf5_encode(const tl_named_array *arrays, int count, tl_encoded *encoded) {
    const tl_hdf5 *h5;
    TL_TRY(tl_hdf5_enter("HDF5", &h5));
    tl_h5_id access = tl_hdf5_passing(h5->H5Pcreate(*h5->file_access));
    tl_h5_id file = h5->H5Pset_fapl_core(access, GROWTH_BYTES, false) < 0
                        ? -1
                        : h5->H5Fcreate("talus image", TL_H5_TRUNCATE, 0, access);
    talus_status status = file < 0 ? refuse("a file") : fill(h5, file, arrays, count, encoded);
    tl_hdf5_sweep();
    tl_hdf5_passing(file);
    return tl_hdf5_leave(status);
}
