#include "core/arrays/source.h"

#include "core/archive.h"
#include "core/numbers.h"
#include "core/os/disk.h"
#include "core/os/machine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "array files are read and written without swapping");

/* Real data shrink far less than this; a run of one byte shrinks about 1,030 times. */
enum { MAX_EXPANSION = 400, FREE_EXPANSION_BYTES = 128 << 20, FREE_UNDECLARED_BYTES = 16 << 20 };
enum { FIRST_BLOCK_BYTES = 1 << 20 };

void tl_source_blame(const tl_source *source) {
    tl_set_message("%s: is damaged: %s; save or fetch it again", source->name, talus_error());
}

static talus_status cut_short(const tl_source *source, uint64_t missing, const char *part) {
    tl_label rounded = tl_bytes_label((double)missing);
    bool large = missing >= 1024;
    return tl_fail(TALUS_BAD_INPUT, "%s: is cut short: its %s lacks %" PRIu64 " byte%s%s%s%s; copy or fetch it again",
                   source->name, part, missing, missing == 1 ? "" : "s", large ? " (" : "", large ? rounded.text : "",
                   large ? ")" : "");
}

static talus_status check_ratio(const tl_source *source, uint64_t stored, uint64_t size, uint64_t free_size) {
    if (size <= free_size || size / MAX_EXPANSION <= stored)
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT,
                   "%s: its %s would expand to %s, more than the limit of %d times, so it is cut short or a "
                   "compression bomb; if you trust it, %s",
                   source->name, tl_bytes_label((double)stored).text, tl_bytes_label((double)size).text, MAX_EXPANSION,
                   source->gzipped ? "gunzip it first" : "save it without compression");
}

talus_status tl_source_check_expansion(const tl_source *source, uint64_t size) {
    uint64_t stored = source->stored_size >= 0 ? (uint64_t)source->stored_size
                      : source->gzipped        ? source->zipped_bytes
                                               : source->position;
    return check_ratio(source, stored, size, FREE_EXPANSION_BYTES);
}

/* Text states no size, so it is judged by what has been unzipped so far, before that fills memory. */
static talus_status check_unzipped(const tl_source *source) {
    if (source->unzipped_bytes <= source->declared + FREE_UNDECLARED_BYTES)
        return tl_source_check_expansion(source, source->unzipped_bytes);
    return check_ratio(source, source->zipped_bytes - source->zip.avail_in, source->unzipped_bytes, 0);
}

static talus_status next_stored(tl_source *source, void *buffer, size_t size, size_t *got) {
    if (source->puller.pull) {
        *got = (size_t)tl_min((int64_t)size, source->stored_size - (int64_t)source->pulled);
        source->pulled += *got;
        return *got ? source->puller.pull(source->puller.context, source->pulled - *got, buffer, *got) : TALUS_OK;
    }
    if (source->file.descriptor >= 0)
        return tl_file_next(&source->file, buffer, size, got);
    *got = size < source->memory.size ? size : source->memory.size;
    if (*got > 0) {
        memcpy(buffer, source->memory.data, *got);
        source->memory = (tl_bytes){(const char *)source->memory.data + *got, source->memory.size - *got};
    }
    return TALUS_OK;
}

/* A gzip file is any number of members, and tape tools pad it with zeros. */
static talus_status next_unzipped(tl_source *source, unsigned char *buffer, size_t size, size_t *got) {
    z_stream *zip = &source->zip;
    for (*got = 0; *got < size;) {
        if (zip->avail_in == 0) {
            size_t stored;
            TL_TRY(next_stored(source, source->input, sizeof source->input, &stored));
            zip->next_in = source->input;
            zip->avail_in = (uInt)stored;
            source->zipped_bytes += stored;
        }
        if (source->between_members && zip->avail_in == 0)
            break;
        if (source->between_members && *zip->next_in == 0) {
            zip->next_in++;
            zip->avail_in--;
            continue;
        }
        zip->next_out = buffer + *got;
        zip->avail_out = (uInt)tl_min((int64_t)(size - *got), FIRST_BLOCK_BYTES);
        int result = inflate(zip, Z_NO_FLUSH);
        source->unzipped_bytes += (size_t)(zip->next_out - buffer) - *got;
        *got = (size_t)(zip->next_out - buffer);
        source->between_members = result == Z_STREAM_END;
        if (result == Z_BUF_ERROR) /* the input has ended */
            break;
        if (result == Z_MEM_ERROR)
            return tl_out_of_memory();
        if (result == Z_STREAM_END)
            inflateReset(zip);
        else if (result != Z_OK)
            return tl_damaged(source, "gzip: %s", zip->msg ? zip->msg : "bad data");
        TL_TRY(check_unzipped(source));
    }
    return TALUS_OK;
}

static talus_status next(tl_source *source, unsigned char *buffer, size_t size, size_t *got) {
    size_t kept = 0;
    if (source->position < source->start.size) {
        kept = (size_t)tl_min((int64_t)size, (int64_t)(source->start.size - source->position));
        memcpy(buffer, source->first + source->position, kept);
    }
    TL_TRY((source->gzipped ? next_unzipped(source, buffer + kept, size - kept, got)
                            : next_stored(source, buffer + kept, size - kept, got)));
    *got += kept;
    source->position += *got;
    return TALUS_OK;
}

static talus_status read_start(tl_source *source) {
    const char *name = source->name;
    size_t got;
    TL_TRY(next_stored(source, source->first, TL_SOURCE_START, &got));
    if (!source->puller.pull && got >= 2 && source->first[0] == 0x1F && source->first[1] == 0x8B) {
        memcpy(source->input, source->first, got);
        source->zip = (z_stream){.next_in = source->input, .avail_in = (uInt)got};
        source->zipped_bytes = got;
        if (inflateInit2(&source->zip, TL_GZIP_WINDOW_BITS) != Z_OK)
            return tl_out_of_memory();
        source->gzipped = true;
        source->path = NULL;
        TL_TRY(next_unzipped(source, source->first, TL_SOURCE_START, &got));
        if (got == 0 && !source->between_members)
            return tl_fail(TALUS_BAD_INPUT, "%s: is cut short in its gzip header; copy or fetch it again", name);
    }
    source->start = (tl_bytes){source->first, got};
    return got ? TALUS_OK : tl_fail(TALUS_BAD_INPUT, "%s: is empty; copy or fetch it again", name);
}

talus_status tl_source_open(tl_source *source, const char *name, const tl_bytes *memory) {
    *source = (tl_source){.name = name, .file.descriptor = -1};
    if (memory) {
        source->memory = *memory;
        source->stored_size = (int64_t)memory->size;
        return read_start(source);
    }
    const char *path;
    TL_TRY(tl_archive_split(name, &source->arena, &path, &source->member));
    TL_TRY(tl_file_open(path, &source->file));
    source->stored_size = source->file.size;
    source->path = source->file.size >= 0 ? path : NULL;
    return read_start(source);
}

talus_status tl_source_open_part(tl_source *source, const char *name, tl_puller puller, int64_t size) {
    *source = (tl_source){.name = name, .file.descriptor = -1, .puller = puller, .stored_size = size};
    return read_start(source);
}

void tl_source_close(tl_source *source) {
    tl_arena_release(&source->arena);
    if (source->gzipped)
        inflateEnd(&source->zip);
    tl_file_close(&source->file);
}

talus_status tl_source_read(tl_source *source, void *buffer, size_t size, const char *part) {
    size_t got;
    TL_TRY(next(source, buffer, size, &got));
    return got == size ? TALUS_OK : cut_short(source, size - got, part);
}

talus_status tl_source_read_some(tl_source *source, void *buffer, size_t size, size_t *got) {
    return next(source, buffer, size, got);
}

static talus_status too_large(const tl_source *source, uint64_t size, const char *part) {
    return tl_fail(TALUS_OUT_OF_MEMORY, "%s: its %s needs %s, which does not fit in memory; use fewer items",
                   source->name, part, tl_bytes_label((double)size).text);
}

static talus_status check_present(tl_source *source, uint64_t size, const char *part) {
    uint64_t end = source->position + size, stored = (uint64_t)source->stored_size;
    source->declared = end > source->declared ? end : source->declared;
    if (source->stored_size >= 0 && source->gzipped)
        TL_TRY(tl_source_check_expansion(source, end));
    else if (source->stored_size >= 0 && end > stored)
        return cut_short(source, end - stored, part);
    return TALUS_OK;
}

talus_status tl_source_check_room(const tl_source *source, uint64_t size, const char *part) {
    return size > FREE_EXPANSION_BYTES && size > tl_total_memory() ? too_large(source, size, part) : TALUS_OK;
}

talus_status tl_source_expect(tl_source *source, uint64_t size, const char *part) {
    TL_TRY(check_present(source, size, part));
    return source->overflow && size > source->overflow->limit ? TALUS_OK : tl_source_check_room(source, size, part);
}

static talus_status fill(tl_source *source, size_t size, const char *part, unsigned char **block) {
    bool present = source->stored_size >= 0 && !source->gzipped;
    size_t filled = 0;
    do {
        size_t capacity = present ? size : (size_t)tl_min((int64_t)size, (int64_t)(2 * filled) + FIRST_BLOCK_BYTES),
               got;
        unsigned char *larger = realloc(*block, capacity + 1);
        if (!larger)
            return too_large(source, size, part);
        *block = larger;
        TL_TRY(next(source, larger + filled, capacity - filled, &got));
        filled += got;
        larger[filled] = '\0';
        if (filled < capacity)
            return cut_short(source, size - filled, part);
    } while (filled < size);
    return TALUS_OK;
}

talus_status tl_source_take(tl_source *source, size_t size, const char *part, void **block) {
    *block = NULL;
    TL_TRY(tl_source_expect(source, size, part));
    unsigned char *bytes = NULL;
    talus_status status = fill(source, size, part, &bytes);
    if (status == TALUS_OK)
        *block = bytes;
    else
        free(bytes);
    return status;
}

talus_status tl_source_take_rest(tl_source *source, tl_text *rest) {
    char piece[32 * 1024];
    size_t limit = tl_total_memory() / 2;
    for (size_t got = 1; got > 0;) {
        TL_TRY(next(source, (unsigned char *)piece, sizeof piece, &got));
        tl_text_append(rest, piece, got);
        if (rest->failed || rest->length > limit)
            return too_large(source, rest->length, "content");
    }
    return tl_source_finish(source);
}

talus_status tl_source_skip(tl_source *source, uint64_t size, const char *part) {
    uint64_t end = source->position + size;
    TL_TRY(check_present(source, size, part));
    if (source->path && end >= TL_SOURCE_START) {
        source->position = source->pulled = end;
        return source->puller.pull ? TALUS_OK : tl_file_seek(&source->file, (int64_t)end);
    }
    unsigned char piece[4096];
    while (source->position < end)
        TL_TRY(tl_source_read(source, piece, (size_t)tl_min((int64_t)(end - source->position), sizeof piece), part));
    return TALUS_OK;
}

talus_status tl_source_finish(tl_source *source) {
    unsigned char extra;
    size_t got;
    TL_TRY(next(source, &extra, 1, &got));
    if (got > 0)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: goes on after the %" PRIu64 " bytes that its header describes; if files were joined or "
                       "appended to, save them again as one array",
                       source->name, source->position - 1);
    if (source->gzipped && !source->between_members)
        return tl_fail(TALUS_BAD_INPUT, "%s: is cut short: gzip's closing checksum is missing; copy or fetch it again",
                       source->name);
    return TALUS_OK;
}

talus_status tl_source_skip_rest(tl_source *source) {
    if (!source->gzipped)
        return TALUS_OK;
    unsigned char skipped[4096];
    for (size_t got = 1; got > 0;)
        TL_TRY(next(source, skipped, sizeof skipped, &got));
    return tl_source_finish(source);
}
