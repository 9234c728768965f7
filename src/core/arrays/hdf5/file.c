#include "core/arrays/hdf5/file.h"

#include "core/numbers.h"

#include <stdio.h>
#include <string.h>

enum { MAX_LINKS = 100000, MAX_DEPTH = 64, SPARE_BYTES_A_CHUNK = 256 };

static talus_status refuse_file(const tl_source *source) {
    return tl_fail(TALUS_BAD_INPUT,
                   "%s: libhdf5 cannot read it: %s; if it is still being written wait, or else save or fetch it again",
                   source->name, tl_hdf5_cause().text);
}

/* The library's own type for this has `flags` mutable. */
static int refuse_link(const char *file, const char *group, const char *other_file, const char *object, unsigned *flags,
                       tl_h5_id access, void *user) { /* NOLINT(readability-non-const-parameter) */
    (void)file, (void)group, (void)other_file, (void)object, (void)flags, (void)access, (void)user;
    return -1;
}

static talus_status open_locked(const tl_hdf5 *h5, tl_hdf5_file *file, const tl_text *image) {
    const char *path = file->source->path;
    tl_h5_id access = tl_hdf5_passing(h5->H5Pcreate(*h5->file_access));
    tl_label unique; /* files in memory are told apart by name */
    snprintf(unique.text, sizeof unique.text, "talus image %p", (void *)file);
    file->links = h5->H5Pcreate(*h5->link_access);
    if (h5->H5Pset_elink_cb(file->links, refuse_link, NULL) >= 0 &&
        (path || (h5->H5Pset_fapl_core(access, 1, false) >= 0 &&
                  h5->H5Pset_file_image(access, image->data, image->length) >= 0)))
        file->id = h5->H5Fopen(path ? path : unique.text, TL_H5_READ_ONLY, access);
    return file->id > 0 ? TALUS_OK : refuse_file(file->source);
}

talus_status tl_hdf5_file_open(tl_hdf5_file *file, tl_source *source) {
    *file = (tl_hdf5_file){.source = source};
    const tl_hdf5 *h5;
    tl_text image = {0};
    talus_status status = source->path ? TALUS_OK : tl_source_take_rest(source, &image);
    if (status == TALUS_OK)
        status = tl_hdf5_enter(source->name, &h5);
    if (status == TALUS_OK)
        status = tl_hdf5_leave(open_locked(h5, file, &image));
    tl_text_release(&image);
    return status;
}

static void close_id(tl_h5_id *id) {
    const tl_hdf5 *h5;
    if (*id > 0 && tl_hdf5_enter("", &h5) == TALUS_OK) {
        tl_hdf5_passing(*id);
        tl_hdf5_leave(TALUS_OK);
    }
    *id = 0;
}

void tl_hdf5_file_close(tl_hdf5_file *file) {
    close_id(&file->id);
    close_id(&file->links);
}

/* False for text, records and the like. A type that the host lacks is converted to a wider one. */
static bool find_dtype(const tl_hdf5 *h5, tl_h5_id type, talus_dtype *dtype) {
    static const talus_dtype integers[][2] = {
        {TALUS_U8, TALUS_I8}, {TALUS_U16, TALUS_I16}, {TALUS_U32, TALUS_I32}, {TALUS_U64, TALUS_I64}};
    int kind = h5->H5Tget_class(type);
    size_t size = h5->H5Tget_size(type);
    if (kind == TL_H5_FLOAT)
        *dtype = size > 4 ? TALUS_F64 : size == 2 && h5->H5Tget_ebias(type) == TL_H5_HALF_BIAS ? TALUS_F16 : TALUS_F32;
    else if (kind == TL_H5_INTEGER || kind == TL_H5_ENUM) /* h5py's booleans are an enum */
        *dtype = integers[(size > 1) + (size > 2) + (size > 4)][h5->H5Tget_sign(type) != 0];
    return kind == TL_H5_FLOAT || kind == TL_H5_INTEGER || kind == TL_H5_ENUM;
}

typedef struct listing {
    const tl_hdf5 *h5;
    const tl_hdf5_file *file;
    tl_safetensors *listed;
    int links;
    talus_status status;
} listing;

static talus_status list_link(listing *at, const char *name) {
    int depth = 0;
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++)
        depth++;
    if (++at->links > MAX_LINKS || depth > MAX_DEPTH)
        return tl_fail(
            TALUS_BAD_INPUT,
            "%s: has more than %d entries, or groups nested more than %d deep; name the one to read, as FILE:NAME",
            at->file->source->name, MAX_LINKS, MAX_DEPTH);
    tl_h5_id object = tl_hdf5_passing(at->h5->H5Oopen(at->file->id, name, at->file->links));
    talus_dtype dtype;
    if (object < 0 || at->h5->H5Iget_type(object) != TL_H5_DATASET ||
        !find_dtype(at->h5, tl_hdf5_passing(at->h5->H5Dget_type(object)), &dtype))
        return TALUS_OK;
    tl_safetensors *listed = at->listed;
    tl_named_array *tensors =
        tl_arena_grow(&listed->arena, listed->tensors, (size_t)listed->tensor_count, sizeof *tensors);
    const char *copy = tl_arena_format(&listed->arena, "%s", name);
    if (!tensors || !copy)
        return tl_out_of_memory();
    listed->tensors = tensors;
    tensors[listed->tensor_count++] = (tl_named_array){.name = copy};
    return TALUS_OK;
}

static int visit_link(tl_h5_id group, const char *name, const void *about, void *user) {
    (void)group, (void)about;
    listing *at = user;
    at->status = list_link(at, name);
    tl_hdf5_sweep();
    return at->status != TALUS_OK;
}

talus_status tl_hdf5_file_list(const tl_hdf5_file *file, tl_safetensors *listed) {
    listing at = {.file = file, .listed = listed};
    TL_TRY(tl_hdf5_enter(file->source->name, &at.h5));
    return tl_hdf5_leave(at.h5->H5Lvisit(file->id, 0, 0, visit_link, &at) < 0 ? refuse_file(file->source) : at.status);
}

static talus_status refuse_dataset(const tl_hdf5_dataset *dataset, const char *why) {
    const tl_source *source = dataset->file->source;
    return source->member ? tl_fail(TALUS_BAD_INPUT, "%s: %s", source->name, why)
                          : tl_fail(TALUS_BAD_INPUT, "%s:%.200s: %s", source->name, dataset->name, why);
}

static tl_shape shape_of(int rank, const tl_h5_size *extents) {
    tl_shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = extents[axis] > INT64_MAX ? INT64_MAX : (int64_t)extents[axis];
    return shape;
}

/* Unwritten chunks take no room in a file, so a small one can claim any size, of a chunk too. */
static talus_status check_size(const tl_source *source, talus_dtype dtype, tl_shape shape) {
    tl_array array = {dtype, shape, NULL, false};
    TL_TRY(tl_source_check_shape(source, &array));
    return tl_source_check_expansion(source, tl_array_bytes(&array));
}

/* libhdf5 inflates a chunk to whatever size it has. These are the signs that it has far more than it should. */
static talus_status check_chunks(const tl_hdf5 *h5, const tl_hdf5_dataset *dataset, tl_h5_id creation,
                                 const tl_shape *chunk) {
    double chunks = 1, bytes = (double)tl_shape_count(chunk) *
                               (double)h5->H5Tget_size(tl_hdf5_passing(h5->H5Dget_type(dataset->id)));
    for (int axis = 0; axis < chunk->rank; axis++)
        chunks *= (double)tl_ceil_div(dataset->about.shape.dims[axis], tl_max(chunk->dims[axis], 1));
    int deflations = 0;
    for (int i = 0; i < h5->H5Pget_nfilters(creation); i++)
        deflations += h5->H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, 0, NULL, NULL) == TL_H5_DEFLATE;
    if (deflations > 1 ||
        (deflations == 1 && (double)h5->H5Dget_storage_size(dataset->id) > chunks * (2 * bytes + SPARE_BYTES_A_CHUNK)))
        return refuse_dataset(dataset,
                              "has chunks that hold more than its shape, as a compression bomb does; save it again");
    return TALUS_OK;
}

static talus_status read_extents(const tl_hdf5 *h5, tl_hdf5_dataset *dataset, tl_h5_id creation) {
    const tl_source *source = dataset->file->source;
    tl_h5_size extents[TL_MAX_RANK] = {0};
    tl_h5_id space = tl_hdf5_passing(h5->H5Dget_space(dataset->id));
    int rank = h5->H5Sget_simple_extent_ndims(space);
    if (rank > TL_MAX_RANK)
        return tl_too_many_axes(source);
    if (rank < 0 || h5->H5Sget_simple_extent_dims(space, extents, NULL) < 0)
        return refuse_file(source);
    bool is_null = rank == 0 && h5->H5Sget_simple_extent_npoints(space) == 0;
    dataset->about.shape = is_null ? TL_SHAPE(0) : shape_of(rank, extents);
    TL_TRY(check_size(source, dataset->about.dtype, dataset->about.shape));
    if (h5->H5Pget_layout(creation) != TL_H5_CHUNKED)
        return TALUS_OK;
    if (h5->H5Pget_chunk(creation, rank, extents) != rank || extents[0] == 0)
        return tl_damaged(source, "the chunks of \"%.200s\" do not fit its shape", dataset->name);
    dataset->chunk_rows = (int64_t)extents[0];
    tl_shape chunk = shape_of(rank, extents);
    TL_TRY(check_size(source, dataset->about.dtype, chunk));
    return check_chunks(h5, dataset, creation, &chunk);
}

static talus_status describe(const tl_hdf5 *h5, tl_hdf5_dataset *dataset) {
    if (h5->H5Iget_type(dataset->id) != TL_H5_DATASET)
        return refuse_dataset(dataset, "is a group; name a dataset in it");
    tl_h5_id creation = tl_hdf5_passing(h5->H5Dget_create_plist(dataset->id)),
             type = tl_hdf5_passing(h5->H5Dget_type(dataset->id));
    if (h5->H5Pget_layout(creation) == TL_H5_VIRTUAL || h5->H5Pget_external_count(creation) != 0)
        return refuse_dataset(dataset,
                              "keeps its data in other files, which talus never follows; copy the data into this one");
    if (!find_dtype(h5, type, &dataset->about.dtype))
        return refuse_dataset(dataset, "holds text, records or references; save plain numbers");
    TL_TRY(read_extents(h5, dataset, creation));
    if (h5->H5Tequal(type, tl_hdf5_type(dataset->about.dtype)) > 0)
        dataset->place = tl_max((int64_t)h5->H5Dget_offset(dataset->id), -1);
    return TALUS_OK;
}

talus_status tl_hdf5_dataset_open(tl_hdf5_dataset *dataset, const tl_hdf5_file *file, const char *name) {
    *dataset = (tl_hdf5_dataset){file, name, .chunk_rows = 1, .place = -1};
    const tl_hdf5 *h5;
    TL_TRY(tl_hdf5_enter(file->source->name, &h5));
    dataset->id = h5->H5Oopen(file->id, name, file->links);
    if (dataset->id < 0 && strstr(tl_hdf5_cause().text, "traversal operator failed"))
        return tl_hdf5_leave(
            refuse_dataset(dataset, "is a link to another file, which talus never follows; name that file"));
    return tl_hdf5_leave(dataset->id < 0 ? TALUS_OK : describe(h5, dataset));
}

void tl_hdf5_dataset_close(tl_hdf5_dataset *dataset) {
    close_id(&dataset->id);
}

static bool read_locked(const tl_hdf5 *h5, const tl_hdf5_dataset *dataset, int64_t first, int64_t count, void *rows) {
    const tl_shape *shape = &dataset->about.shape;
    tl_h5_size start[TL_MAX_RANK] = {(tl_h5_size)first}, extents[TL_MAX_RANK] = {(tl_h5_size)count};
    for (int axis = 1; axis < shape->rank; axis++)
        extents[axis] = (tl_h5_size)shape->dims[axis];
    tl_h5_id in_file = tl_hdf5_passing(h5->H5Dget_space(dataset->id));
    tl_h5_id in_memory = tl_hdf5_passing(h5->H5Screate_simple(shape->rank, extents, NULL));
    return (shape->rank == 0 || h5->H5Sselect_hyperslab(in_file, 0, start, NULL, extents, NULL) >= 0) &&
           h5->H5Dread(dataset->id, tl_hdf5_type(dataset->about.dtype), in_memory, in_file, 0, rows) >= 0;
}

talus_status tl_hdf5_read_rows(const tl_hdf5_dataset *dataset, int64_t first, int64_t count, void *rows) {
    const tl_hdf5 *h5;
    if (count == 0 || tl_array_bytes(&dataset->about) == 0)
        return TALUS_OK;
    TL_TRY(tl_hdf5_enter(dataset->file->source->name, &h5));
    if (read_locked(h5, dataset, first, count, rows))
        return tl_hdf5_leave(TALUS_OK);
    tl_label cause = tl_hdf5_cause();
    tl_set_message("libhdf5 cannot read it: %s; save it again%s", cause.text,
                   strstr(cause.text, "required filter") ? ", compressed by gzip or not at all" : "");
    return tl_hdf5_leave(refuse_dataset(dataset, talus_error()));
}
