/* The part of libhdf5's interface that talus uses, which is the same from release 1.10 to 2. Most builds of it are not
 * safe for threads, so every use lies between tl_hdf5_enter and tl_hdf5_leave. */
#pragma once

#include "core/dtype.h"
#include "core/text.h"

typedef int64_t tl_h5_id; /* negative after a failure; 0 stands for the default list, or for all of a space */
typedef unsigned long long tl_h5_size;

enum { TL_H5_READ_ONLY = 0, TL_H5_TRUNCATE = 2, TL_H5_DATASET = 5, TL_H5_FLUSH_ALL = 1 };
enum { TL_H5_INTEGER = 0, TL_H5_FLOAT = 1, TL_H5_ENUM = 8 };
enum { TL_H5_CHUNKED = 2, TL_H5_VIRTUAL = 3 };
enum { TL_H5_DEFLATE = 1 };

typedef struct tl_h5_error {
    tl_h5_id ids[3];
    unsigned line;
    const char *function, *file, *description;
} tl_h5_error;

typedef int (*tl_h5_reporter)(tl_h5_id stack, void *user);
typedef int (*tl_h5_error_visitor)(unsigned depth, const tl_h5_error *error, void *user);
typedef int (*tl_h5_link_visitor)(tl_h5_id group, const char *name, const void *about, void *user);
typedef int (*tl_h5_link_guard)(const char *file, const char *group, const char *other_file, const char *object,
                                unsigned *flags, tl_h5_id access, void *user);

/* X(result, name, parameters...) */
#define TL_H5_FUNCTIONS(X)                                                                                             \
    X(int, H5open, void)                                                                                               \
    X(int, H5get_libversion, unsigned *, unsigned *, unsigned *)                                                       \
    X(int, H5Idec_ref, tl_h5_id)                                                                                       \
    X(int, H5Iget_type, tl_h5_id)                                                                                      \
    X(int, H5Eget_auto2, tl_h5_id, tl_h5_reporter *, void **)                                                          \
    X(int, H5Eset_auto2, tl_h5_id, tl_h5_reporter, void *)                                                             \
    X(int, H5Ewalk2, tl_h5_id, int, tl_h5_error_visitor, void *)                                                       \
    X(tl_h5_id, H5Fopen, const char *, unsigned, tl_h5_id)                                                             \
    X(tl_h5_id, H5Fcreate, const char *, unsigned, tl_h5_id, tl_h5_id)                                                 \
    X(int, H5Fflush, tl_h5_id, int)                                                                                    \
    X(ptrdiff_t, H5Fget_file_image, tl_h5_id, void *, size_t)                                                          \
    X(tl_h5_id, H5Oopen, tl_h5_id, const char *, tl_h5_id)                                                             \
    X(tl_h5_id, H5Pcreate, tl_h5_id)                                                                                   \
    X(int, H5Pset_fapl_core, tl_h5_id, size_t, bool)                                                                   \
    X(int, H5Pset_file_image, tl_h5_id, void *, size_t)                                                                \
    X(int, H5Pset_elink_cb, tl_h5_id, tl_h5_link_guard, void *)                                                        \
    X(int, H5Pset_create_intermediate_group, tl_h5_id, unsigned)                                                       \
    X(int, H5Pset_obj_track_times, tl_h5_id, bool)                                                                     \
    X(int, H5Pget_layout, tl_h5_id)                                                                                    \
    X(int, H5Pget_external_count, tl_h5_id)                                                                            \
    X(int, H5Pget_nfilters, tl_h5_id)                                                                                  \
    X(int, H5Pget_filter2, tl_h5_id, unsigned, unsigned *, size_t *, unsigned *, size_t, char *, unsigned *)           \
    X(tl_h5_size, H5Dget_storage_size, tl_h5_id)                                                                       \
    X(int, H5Pget_chunk, tl_h5_id, int, tl_h5_size *)                                                                  \
    X(tl_h5_id, H5Dcreate2, tl_h5_id, const char *, tl_h5_id, tl_h5_id, tl_h5_id, tl_h5_id, tl_h5_id)                  \
    X(tl_h5_id, H5Dget_create_plist, tl_h5_id)                                                                         \
    X(tl_h5_id, H5Dget_space, tl_h5_id)                                                                                \
    X(tl_h5_id, H5Dget_type, tl_h5_id)                                                                                 \
    X(uint64_t, H5Dget_offset, tl_h5_id)                                                                               \
    X(int, H5Dread, tl_h5_id, tl_h5_id, tl_h5_id, tl_h5_id, tl_h5_id, void *)                                          \
    X(int, H5Dwrite, tl_h5_id, tl_h5_id, tl_h5_id, tl_h5_id, tl_h5_id, const void *)                                   \
    X(tl_h5_id, H5Screate_simple, int, const tl_h5_size *, const tl_h5_size *)                                         \
    X(int, H5Sget_simple_extent_ndims, tl_h5_id)                                                                       \
    X(int, H5Sget_simple_extent_dims, tl_h5_id, tl_h5_size *, tl_h5_size *)                                            \
    X(long long, H5Sget_simple_extent_npoints, tl_h5_id)                                                               \
    X(int, H5Sselect_hyperslab, tl_h5_id, int, const tl_h5_size *, const tl_h5_size *, const tl_h5_size *,             \
      const tl_h5_size *)                                                                                              \
    X(tl_h5_id, H5Tcopy, tl_h5_id)                                                                                     \
    X(int, H5Tequal, tl_h5_id, tl_h5_id)                                                                               \
    X(int, H5Tget_class, tl_h5_id)                                                                                     \
    X(int, H5Tget_sign, tl_h5_id)                                                                                      \
    X(size_t, H5Tget_size, tl_h5_id)                                                                                   \
    X(size_t, H5Tget_ebias, tl_h5_id)                                                                                  \
    X(int, H5Tset_fields, tl_h5_id, size_t, size_t, size_t, size_t, size_t)                                            \
    X(int, H5Tset_size, tl_h5_id, size_t)                                                                              \
    X(int, H5Tset_ebias, tl_h5_id, size_t)

enum { TL_H5_HALF_BIAS = 15 };

typedef struct tl_hdf5 {
#define TL_H5_MEMBER(result, name, ...) result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    TL_H5_FUNCTIONS(TL_H5_MEMBER)
#undef TL_H5_MEMBER
    int (*H5Lvisit)(tl_h5_id group, int index, int order, tl_h5_link_visitor visit, void *user);
    /* The library's variables: classes of property lists, and the type in memory of each dtype but the 16-bit floats.
     */
    const tl_h5_id *file_access, *link_access, *link_creation, *dataset_creation, *types[TL_DTYPE_COUNT];
} tl_hdf5;

/* Opens the library if need be, takes its lock, and stops it from printing errors. `name` is for the message. */
talus_status tl_hdf5_enter(const char *name, const tl_hdf5 **h5);
/* Gives `status`. */
talus_status tl_hdf5_leave(talus_status status);

/* Gives `id`, and closes it at the next tl_hdf5_leave. There is room for TL_H5_PASSING_IDS. */
enum { TL_H5_PASSING_IDS = 16 };
tl_h5_id tl_hdf5_passing(tl_h5_id id);
/* Closes the passing identifiers now. */
void tl_hdf5_sweep(void);

/* A passing type for `dtype` in memory, which is not bf16. */
tl_h5_id tl_hdf5_type(talus_dtype dtype);

/* The cause of the failure of the library's last call. */
tl_label tl_hdf5_cause(void);
