/* Writes arrays in the format that a file's extension names. */
#include "core/archive.h"
#include "core/arrays/format.h"
#include "core/numbers.h"

#include <string.h>
#include <strings.h>

static bool ends_with(const char *text, size_t length, const char *end) {
    return end && length >= strlen(end) && strncasecmp(text + length - strlen(end), end, strlen(end)) == 0;
}

static talus_status format_of_name(const char *path, const tl_array_format **format, bool *gzipped) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    *gzipped = ends_with(name, strlen(name), ".gz");
    size_t length = strlen(name) - (*gzipped ? strlen(".gz") : 0);
    *format = memchr(name, '.', length) ? NULL : &tl_npy_format;
    for (const tl_array_format *const *known = tl_array_formats; *known; known++)
        if (ends_with(name, length, (*known)->extensions[0]) || ends_with(name, length, (*known)->extensions[1]))
            *format = *known;
    if (!*format)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: talus writes no arrays with that extension; end the name in .npy, .npz, "
                       ".safetensors, .h5, .tensor, .csv, .mtx or .idx",
                       path);
    return TALUS_OK;
}

talus_status tl_array_check_writable(const char *path) {
    const tl_array_format *format;
    bool gzipped;
    TL_TRY(format_of_name(path, &format, &gzipped));
    return tl_file_check_writable(path);
}

talus_status tl_encoded_add(tl_encoded *encoded, tl_bytes part, bool is_passing) {
    if (part.size == 0)
        return TALUS_OK;
    tl_bytes *parts = tl_arena_grow(&encoded->arena, encoded->parts, encoded->count, sizeof *parts);
    if (is_passing)
        part.data = tl_arena_copy(&encoded->arena, part.data, part.size);
    if (!parts || !part.data)
        return tl_out_of_memory();
    encoded->parts = parts;
    parts[encoded->count++] = part;
    encoded->size += part.size;
    return TALUS_OK;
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
static talus_status write_gzipped(const char *path, const tl_encoded *encoded) {
    z_stream zip = {0};
    if (deflateInit2(&zip, Z_BEST_SPEED, Z_DEFLATED, TL_GZIP_WINDOW_BITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return tl_out_of_memory();
    tl_text zipped = {0};
    for (size_t i = 0; i < encoded->count; i++)
        deflate_part(&zip, encoded->parts[i], false, &zipped);
    deflate_part(&zip, (tl_bytes){0}, true, &zipped);
    deflateEnd(&zip);
    talus_status status =
        zipped.failed ? tl_out_of_memory() : tl_file_write(path, &(tl_bytes){zipped.data, zipped.length}, 1);
    tl_text_release(&zipped);
    return status;
}

/* Gives views of the arrays, with bf16 as f32 where the format lacks it. */
static talus_status widen(const tl_array_format *format, const tl_named_array **arrays, int count, tl_arena *arena) {
    tl_named_array *views = tl_arena_alloc(arena, (size_t)count + 1, sizeof *views);
    for (int i = 0; views && i < count; i++) {
        const tl_array *array = &(*arrays)[i].array;
        views[i] = (*arrays)[i];
        if (array->dtype != TALUS_BF16 || format->has_bf16)
            continue;
        views[i].array =
            (tl_array){TALUS_F32, array->shape, tl_arena_alloc(arena, tl_array_bytes(array) + 1, 2), false};
        if (!views[i].array.data)
            return tl_out_of_memory();
        tl_convert(views[i].array.data, TALUS_F32, array->data, TALUS_BF16, tl_shape_count(&array->shape));
    }
    *arrays = views;
    return views ? TALUS_OK : tl_out_of_memory();
}

static talus_status encode(const tl_array_format *format, const tl_named_array *arrays, int count, tl_text *header,
                           tl_encoded *encoded) {
    if (!format->encode && count != 1)
        return tl_fail(TALUS_BAD_INPUT, "a %s file holds one array, not %d; write .npz, .h5 or .safetensors",
                       format->extensions[0], count);
    TL_TRY(widen(format, &arrays, count, &encoded->arena));
    if (format->encode)
        return format->encode(arrays, count, encoded);
    const tl_array *array = &arrays[0].array;
    TL_TRY(format->write_header(array, header));
    TL_TRY(tl_encoded_add(encoded, (tl_bytes){header->data, header->length}, false));
    return tl_encoded_add(encoded, (tl_bytes){array->data, format->header_is_all ? 0 : tl_array_bytes(array)}, false);
}

talus_status tl_archive_write(const char *path, const tl_named_array *arrays, int count) {
    const tl_array_format *format;
    bool gzipped;
    TL_TRY(format_of_name(path, &format, &gzipped));
    tl_text header = {0};
    tl_encoded encoded = {0};
    talus_status status = encode(format, arrays, count, &header, &encoded);
    if (status != TALUS_OK)
        tl_prefix_message("%s", path);
    else
        status = gzipped ? write_gzipped(path, &encoded) : tl_file_write(path, encoded.parts, encoded.count);
    tl_text_release(&header);
    tl_arena_release(&encoded.arena);
    return status;
}

bool tl_archive_keeps_names(const char *path) {
    const tl_array_format *format;
    bool gzipped;
    return format_of_name(path, &format, &gzipped) == TALUS_OK && format->encode;
}

talus_status tl_array_write(const char *path, const tl_array *array) {
    return tl_archive_write(path, &(tl_named_array){TL_UNNAMED_ARRAY, *array}, 1);
}
