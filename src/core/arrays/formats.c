/* Chooses an array format: by content for reading, by extension for writing. */
#include "core/arrays/format.h"
#include "core/csv/csv.h"
#include "core/numbers.h"

#include <string.h>
#include <strings.h>

/* The surest signatures come first. */
static const tl_array_format *const formats[] = {&tl_npy_format, &tl_safetensors_format, &tl_idx_format,
                                                 &tl_tensor_format, &tl_csv_format};

/* What people are likely to offer in place of an array file. */
static const struct {
    const char *magic, *what, *remedy;
} strangers[] = {
    {"PK\3\4", "a zip archive such as .npz", "unzip an .npz, and name the .npy files in it"},
    {"\x89HDF", "an HDF5 file", "save its arrays with numpy.save"},
    {"%%MatrixMarket", "a Matrix Market file", "save it as a dense array with numpy.save"},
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

static const tl_array_format *format_of_content(tl_bytes start) {
    for (int i = 0; i < TL_LENGTH(formats); i++)
        if (formats[i]->recognise && formats[i]->recognise(start))
            return formats[i];
    return NULL;
}

bool tl_array_recognised(tl_bytes start) {
    return format_of_content(start) || (start.size >= 2 && memcmp(start.data, "\x1F\x8B", 2) == 0);
}

static talus_status refuse_as(const tl_source *source, const char *what, const char *remedy) {
    return tl_fail(TALUS_BAD_INPUT, "%s: is %s, which is not read by this version of talus; %s", source->name, what,
                   remedy);
}

static int find_stranger(tl_bytes start) {
    for (int i = 0; i < TL_LENGTH(strangers); i++)
        if (start.size >= strlen(strangers[i].magic) &&
            memcmp(start.data, strangers[i].magic, strlen(strangers[i].magic)) == 0)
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
    return tl_fail(TALUS_BAD_INPUT, "%s: is not an array file; talus reads .npy, .safetensors, .tensor, IDX and CSV",
                   source->name);
}

bool tl_source_is_table(const tl_source *source) {
    return !format_of_content(source->start) && find_stranger(source->start) < 0 && tl_csv_is_text(source->start);
}

talus_status tl_array_read_source(tl_source *source, tl_array *array) {
    const tl_array_format *format = tl_source_is_table(source) ? &tl_csv_format : format_of_content(source->start);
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

static bool ends_with(const char *text, size_t length, const char *end) {
    return length >= strlen(end) && strncasecmp(text + length - strlen(end), end, strlen(end)) == 0;
}

static talus_status format_of_name(const char *path, const tl_array_format **format, bool *gzipped) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    *gzipped = ends_with(name, strlen(name), ".gz");
    size_t length = strlen(name) - (*gzipped ? strlen(".gz") : 0);
    *format = memchr(name, '.', length) ? NULL : &tl_npy_format;
    for (int i = 0; i < TL_LENGTH(formats); i++)
        if (formats[i]->extension && ends_with(name, length, formats[i]->extension))
            *format = formats[i];
    if (!*format)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: this version of talus writes no arrays with that extension; end the name in .npy, "
                       ".safetensors, .tensor or .csv",
                       path);
    return TALUS_OK;
}

talus_status tl_array_check_writable(const char *path) {
    const tl_array_format *format;
    bool gzipped;
    TL_TRY(format_of_name(path, &format, &gzipped));
    return tl_file_check_writable(path);
}

static void deflate_part(z_stream *zip, tl_bytes part, bool last, tl_text *zipped) {
    unsigned char chunk[32 * 1024];
    zip->next_in = (Bytef *)part.data;
    do {
        zip->avail_in = (uInt)tl_min((int64_t)part.size, INT32_MAX);
        part.size -= zip->avail_in;
        do {
            zip->next_out = chunk;
            zip->avail_out = sizeof chunk;
            deflate(zip, last && part.size == 0 ? Z_FINISH : Z_NO_FLUSH);
            tl_text_append(zipped, (const char *)chunk, sizeof chunk - zip->avail_out);
        } while (zip->avail_out == 0);
    } while (part.size > 0);
}

/* The fastest level shrinks nothing past the limit on expansion, so talus can read whatever it writes. */
static talus_status write_gzipped(const char *path, tl_bytes header, tl_bytes data) {
    z_stream zip = {0};
    if (deflateInit2(&zip, Z_BEST_SPEED, Z_DEFLATED, TL_GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return tl_out_of_memory();
    tl_text zipped = {0};
    deflate_part(&zip, header, false, &zipped);
    deflate_part(&zip, data, true, &zipped);
    deflateEnd(&zip);
    talus_status status =
        zipped.failed ? tl_out_of_memory() : tl_file_write(path, &(tl_bytes){zipped.data, zipped.length}, 1);
    tl_text_release(&zipped);
    return status;
}

talus_status tl_array_write(const char *path, const tl_array *array) {
    const tl_array_format *format;
    bool gzipped;
    TL_TRY(format_of_name(path, &format, &gzipped));
    tl_array widened = {0};
    if (array->dtype == TALUS_BF16 && !format->has_bf16) {
        TL_TRY(tl_array_copy(array, TALUS_F32, &widened));
        array = &widened;
    }
    tl_text header = {0};
    talus_status status = format->write_header(array, &header);
    tl_bytes parts[] = {{header.data, header.length}, {array->data, format->is_text ? 0 : tl_array_bytes(array)}};
    if (status != TALUS_OK)
        tl_prefix_message("%s", path);
    else
        status = gzipped ? write_gzipped(path, parts[0], parts[1]) : tl_file_write(path, parts, 2);
    tl_text_release(&header);
    tl_array_release(&widened);
    return status;
}
