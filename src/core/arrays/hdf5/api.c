#include "core/arrays/hdf5/api.h"

#include "core/on_demand.h"
#include "core/os/library.h"
#include "core/os/thread.h"

#include <stdio.h>
#include <string.h>

/* The library has one state for the whole process, and so must its lock. */
static struct {
    tl_mutex lock;
    bool is_open;
    tl_hdf5 api;
    tl_h5_reporter reporter; /* the host program's, while ours is in force */
    void *reporter_user;
    tl_h5_id passing[TL_H5_PASSING_IDS];
    int passing_count;
} library = {.lock = TL_MUTEX_INIT};

static const char *const type_variables[TL_DTYPE_COUNT] = {
    [TALUS_F32] = "H5T_IEEE_F32LE_g", [TALUS_F64] = "H5T_IEEE_F64LE_g", [TALUS_U8] = "H5T_STD_U8LE_g",
    [TALUS_I8] = "H5T_STD_I8LE_g",    [TALUS_U16] = "H5T_STD_U16LE_g",  [TALUS_I16] = "H5T_STD_I16LE_g",
    [TALUS_U32] = "H5T_STD_U32LE_g",  [TALUS_I32] = "H5T_STD_I32LE_g",  [TALUS_U64] = "H5T_STD_U64LE_g",
    [TALUS_I64] = "H5T_STD_I64LE_g"};

static bool bind(void *handle, void *table) {
    tl_hdf5 *api = table;
    bool is_whole =
        tl_library_bind(handle, "H5Lvisit2", &api->H5Lvisit) || tl_library_bind(handle, "H5Lvisit", &api->H5Lvisit);
#define BIND(result, name, ...) is_whole &= tl_library_bind(handle, #name, &api->name);
    TL_H5_FUNCTIONS(BIND)
    is_whole &= tl_library_bind(handle, "H5P_CLS_FILE_ACCESS_ID_g", &api->file_access) &&
                tl_library_bind(handle, "H5P_CLS_LINK_ACCESS_ID_g", &api->link_access) &&
                tl_library_bind(handle, "H5P_CLS_LINK_CREATE_ID_g", &api->link_creation) &&
                tl_library_bind(handle, "H5P_CLS_DATASET_CREATE_ID_g", &api->dataset_creation);
    for (int dtype = 0; dtype < TL_DTYPE_COUNT; dtype++)
        is_whole &= !type_variables[dtype] || tl_library_bind(handle, type_variables[dtype], &api->types[dtype]);
    /* Before 1.10, identifiers had 32 bits. */
    unsigned major = 0, minor = 0, release;
    return is_whole && api->H5get_libversion(&major, &minor, &release) >= 0 && (major > 1 || minor >= 10) &&
           api->H5open() >= 0;
}

/* Debian's name, and everyone else's. */
#define SONAMES(number) "libhdf5_serial.so." #number, "libhdf5.so." #number

static const tl_on_demand wanted = {
    .variable = "TALUS_HDF5",
    .sonames = (const char *const[]){SONAMES(320), SONAMES(310), SONAMES(200), SONAMES(103), SONAMES(102), SONAMES(101),
                                     SONAMES(100), "libhdf5_serial.so", "libhdf5.so", NULL},
    .pattern = "lib/{libhdf5.so.*,python3*/site-packages/h5py.libs/libhdf5-*}",
    .bind = bind,
    .remedy = "install release 1.10 or later (apt-get install libhdf5-dev, or conda install hdf5)"};

talus_status tl_hdf5_enter(const char *name, const tl_hdf5 **h5) {
    *h5 = &library.api;
    tl_mutex_lock(&library.lock);
    talus_status status = library.is_open ? TALUS_OK : tl_on_demand_open(&wanted, "libhdf5", &library.api);
    library.is_open = status == TALUS_OK;
    if (status != TALUS_OK) {
        tl_mutex_unlock(&library.lock);
        return tl_fail_at(status, "%s", name);
    }
    library.api.H5Eget_auto2(0, &library.reporter, &library.reporter_user);
    library.api.H5Eset_auto2(0, NULL, NULL);
    return TALUS_OK;
}

talus_status tl_hdf5_leave(talus_status status) {
    tl_hdf5_sweep();
    library.api.H5Eset_auto2(0, library.reporter, library.reporter_user);
    tl_mutex_unlock(&library.lock);
    return status;
}

tl_h5_id tl_hdf5_passing(tl_h5_id id) {
    if (id > 0 && library.passing_count < TL_H5_PASSING_IDS)
        library.passing[library.passing_count++] = id;
    return id;
}

void tl_hdf5_sweep(void) {
    while (library.passing_count > 0)
        library.api.H5Idec_ref(library.passing[--library.passing_count]);
}

tl_h5_id tl_hdf5_type(talus_dtype dtype) {
    const tl_hdf5 *h5 = &library.api;
    if (dtype != TALUS_F16)
        return *h5->types[dtype];
    tl_h5_id half = tl_hdf5_passing(h5->H5Tcopy(*h5->types[TALUS_F32]));
    bool is_made = h5->H5Tset_fields(half, 15, 10, 5, 0, 10) >= 0 && h5->H5Tset_size(half, 2) >= 0 &&
                   h5->H5Tset_ebias(half, TL_H5_HALF_BIAS) >= 0;
    return is_made ? half : -1;
}

/* The walk starts at the innermost error, which says most; but a missing filter is named above the search for it. */
static int keep_cause(unsigned depth, const tl_h5_error *error, void *cause) {
    if (error->description && (depth == 0 || strstr(error->description, "required filter")))
        snprintf(((tl_label *)cause)->text, sizeof(tl_label), "%s", error->description);
    return 0;
}

tl_label tl_hdf5_cause(void) {
    tl_label cause = {"no cause is given"};
    library.api.H5Ewalk2(0, 0, keep_cause, &cause);
    return cause;
}
