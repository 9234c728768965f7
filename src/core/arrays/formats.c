/* Reads an array in the format that its content shows. */
#include "core/arrays/format.h"
#include "core/csv/csv.h"
#include "core/numbers.h"

#include <string.h>

/* The surest signatures come first. */
const tl_array_format *const tl_array_formats[] = {&tl_npy_format,    &tl_hdf5_format,        &tl_mtx_format,
                                                   &tl_npz_format,    &tl_safetensors_format, &tl_idx_format,
                                                   &tl_tensor_format, &tl_csv_format,         NULL};

/* What people are likely to offer in place of an array file. */
static const struct {
    const char *magic, *what, *remedy;
} strangers[] = {
    {"MATLAB", "a MATLAB file", "save its arrays with numpy.save"},
    {"\x89PNG", "a PNG image", "save its pixels with numpy.save"},
    {"\xFF\xD8\xFF", "a JPEG image", "save its pixels with numpy.save"},
    {"\x80\2", "a Python pickle", "save its arrays with numpy.save"},
    {"\x80\3", "a Python pickle", "save its arrays with numpy.save"},
    {"\x80\4", "a Python pickle", "save its arrays with numpy.save"},
    {"\x80\5", "a Python pickle", "save its arrays with numpy.save"},
    {"\x1F\x8B", "gzipped twice", "gunzip it once"},
    {"BZh", "compressed by bzip2", "unpack it first"},
    {"\xFD\x37zXZ", "compressed by xz", "unpack it first"},
    {"\x28\xB5\x2F\xFD", "compressed by zstd", "unpack it first"},
    {"version https://git-lfs", "a Git LFS pointer", "run git lfs pull"},
    {"<", "a web page or XML", "fetch the file itself"},
};

const tl_array_format *tl_format_of_content(tl_bytes start) {
    for (const tl_array_format *const *format = tl_array_formats; *format; format++)
        if ((*format)->recognise && (*format)->recognise(start))
            return *format;
    return NULL;
}

bool tl_array_recognised(tl_bytes start) {
    return tl_format_of_content(start) || (start.size >= 2 && memcmp(start.data, "\x1F\x8B", 2) == 0);
}

static talus_status refuse_as(const tl_source *source, const char *what, const char *remedy) {
    return tl_fail(TALUS_BAD_INPUT, "%s: is %s, which is not read by this version of talus; %s", source->name, what,
                   remedy);
}

static int find_stranger(tl_bytes start) {
    for (int i = 0; i < TL_LENGTH(strangers); i++)
        if (tl_bytes_begin_with(start, strangers[i].magic))
            return i;
    return -1;
}

static talus_status refuse(const tl_source *source) {
    tl_bytes start = source->start;
    int stranger = find_stranger(start);
    if (stranger >= 0)
        return refuse_as(source, strangers[stranger].what, strangers[stranger].remedy);
    if (start.size <= 8)
        return tl_fail(TALUS_BAD_INPUT, "%s: is cut short, or is no array file: it ends after %zu bytes; check it",
                       source->name, start.size);
    return tl_fail(TALUS_BAD_INPUT,
                   "%s: is not an array file; talus reads .npy, .npz, .safetensors, HDF5, .tensor, CSV, .mtx and IDX, "
                   "and photos as JPEG or PNG",
                   source->name);
}

bool tl_source_is_table(const tl_source *source) {
    return !tl_format_of_content(source->start) && find_stranger(source->start) < 0 && tl_csv_is_text(source->start);
}

talus_status tl_array_read_source(tl_source *source, tl_array *array) {
    const tl_array_format *format = tl_source_is_table(source) ? &tl_csv_format : tl_format_of_content(source->start);
    if (format && source->member && !format->read_named)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: the file is one array, with no name; leave out the colon and what follows it",
                       source->name);
    return format ? format->read(source, array) : refuse(source);
}

static talus_status read_from(const char *name, const tl_bytes *memory, tl_array *array) {
    *array = (tl_array){0};
    tl_source source;
    talus_status status = tl_source_open(&source, name, memory);
    if (status == TALUS_OK)
        status = tl_array_read_source(&source, array);
    tl_source_close(&source);
    if (status != TALUS_OK)
        tl_array_release(array);
    return status;
}

talus_status tl_array_read(const char *path, tl_array *array) {
    return read_from(path, NULL, array);
}

talus_status tl_array_parse(const char *name, tl_bytes file, tl_array *array) {
    return read_from(name, &file, array);
}
