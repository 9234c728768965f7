/* Offsets within records are those of PKWARE's APPNOTE, section 4.3. */
#include "core/arrays/zip.h"

#include "core/numbers.h"
#include "core/os/disk.h"

#include <string.h>

enum { LOCAL_BYTES = 30, ENTRY_BYTES = 46, END_BYTES = 22, LOCATOR_BYTES = 20, MAX_COMMENT_BYTES = 0xFFFF };
enum { STORED = 0, DEFLATED = 8, MAX_DIRECTORY_BYTES = 16 << 20 };

static talus_status check_within(const tl_zip *zip, uint64_t place, uint64_t size) {
    return place <= zip->size && size <= zip->size - place
               ? TALUS_OK
               : tl_damaged(zip->source, "its zip directory points past the end of the file");
}

static talus_status read_at(const tl_zip *zip, uint64_t place, void *buffer, size_t size) {
    TL_TRY(check_within(zip, place, size));
    if (zip->source->path)
        return tl_file_read_at(&zip->source->file, (int64_t)place, buffer, size);
    memcpy(buffer, zip->copy.data + place, size);
    return TALUS_OK;
}

static talus_status take_at(tl_zip *zip, uint64_t place, size_t size, unsigned char **bytes) {
    TL_TRY(check_within(zip, place, size));
    *bytes = tl_arena_alloc(&zip->arena, size + 1, 1);
    return *bytes ? read_at(zip, place, *bytes, size) : tl_out_of_memory();
}

static talus_status find_directory(tl_zip *zip, uint64_t *place, uint64_t *size) {
    int64_t length = tl_min((int64_t)zip->size, LOCATOR_BYTES + END_BYTES + MAX_COMMENT_BYTES), at = length - END_BYTES;
    unsigned char *tail, end[TL_ZIP_END64_BYTES];
    TL_TRY(take_at(zip, zip->size - (uint64_t)length, (size_t)length, &tail));
    while (at >= 0 && tl_little_endian(tail + at, 4) != TL_ZIP_END)
        at--;
    if (at < 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: is cut short: its zip directory is missing; copy or fetch it again",
                       zip->source->name);
    *size = tl_little_endian(tail + at + 12, 4);
    *place = tl_little_endian(tail + at + 16, 4);
    if (at < LOCATOR_BYTES || tl_little_endian(tail + at - LOCATOR_BYTES, 4) != TL_ZIP_LOCATOR)
        return TALUS_OK;
    TL_TRY(read_at(zip, tl_little_endian(tail + at - LOCATOR_BYTES + 8, 8), end, sizeof end));
    *size = tl_little_endian(end + 40, 8);
    *place = tl_little_endian(end + 48, 8);
    return tl_little_endian(end, 4) == TL_ZIP_END64 ? TALUS_OK : tl_damaged(zip->source, "its zip64 record is missing");
}

/* Each field that is all ones has its real value in the zip64 extra, in this order. */
static void read_extras(const unsigned char *extras, size_t size, tl_zip_entry *entry) {
    uint64_t *fields[] = {&entry->size, &entry->zipped_size, &entry->place};
    for (size_t at = 0, end; at + 4 <= size; at = end) {
        end = at + 4 + tl_little_endian(extras + at + 2, 2);
        if (end > size || tl_little_endian(extras + at, 2) != TL_ZIP_EXTRA64)
            continue;
        size_t value = at + 4;
        for (int i = 0; i < TL_LENGTH(fields); i++)
            if (*fields[i] == UINT32_MAX && value + 8 <= end) {
                *fields[i] = tl_little_endian(extras + value, 8);
                value += 8;
            }
    }
}

static talus_status read_entry(tl_zip *zip, const unsigned char *record, size_t left, size_t *length) {
    if (left < ENTRY_BYTES || tl_little_endian(record, 4) != TL_ZIP_ENTRY)
        return tl_damaged(zip->source, "entry %d of its zip directory is malformed", zip->count + 1);
    size_t name_size = tl_little_endian(record + 28, 2), extras_size = tl_little_endian(record + 30, 2);
    *length = ENTRY_BYTES + name_size + extras_size + tl_little_endian(record + 32, 2);
    if (*length > left)
        return tl_damaged(zip->source, "entry %d runs past the end of its zip directory", zip->count + 1);
    tl_zip_entry *entry = &zip->entries[zip->count++];
    *entry = (tl_zip_entry){.name = tl_arena_format(&zip->arena, "%.*s", (int)name_size, record + ENTRY_BYTES),
                            .is_encrypted = record[8] & 1,
                            .method = (int)tl_little_endian(record + 10, 2),
                            .checksum = (uint32_t)tl_little_endian(record + 16, 4),
                            .zipped_size = tl_little_endian(record + 20, 4),
                            .size = tl_little_endian(record + 24, 4),
                            .place = tl_little_endian(record + 42, 4)};
    read_extras(record + ENTRY_BYTES + name_size, extras_size, entry);
    return entry->name ? check_within(zip, entry->place, entry->zipped_size) : tl_out_of_memory();
}

talus_status tl_zip_open(tl_zip *zip, tl_source *source) {
    *zip = (tl_zip){.source = source};
    if (!source->path)
        TL_TRY(tl_source_take_rest(source, &zip->copy));
    zip->size = source->path ? (uint64_t)source->stored_size : zip->copy.length;
    uint64_t place, size, total = 0;
    unsigned char *directory;
    TL_TRY(find_directory(zip, &place, &size));
    if (size > MAX_DIRECTORY_BYTES)
        return tl_damaged(source, "its zip directory claims to be %s long, and the limit is %s",
                          tl_bytes_label((double)size).text, tl_bytes_label(MAX_DIRECTORY_BYTES).text);
    TL_TRY(take_at(zip, place, size, &directory));
    zip->entries = tl_arena_alloc(&zip->arena, size / ENTRY_BYTES + 1, sizeof *zip->entries);
    if (!zip->entries)
        return tl_out_of_memory();
    /* The sizes are added up, since entries can share their bytes. */
    for (size_t at = 0, length; at < size; at += length) {
        TL_TRY(read_entry(zip, directory + at, size - at, &length));
        if (__builtin_add_overflow(total, zip->entries[zip->count - 1].size, &total))
            total = UINT64_MAX;
    }
    return tl_source_check_expansion(source, total);
}

void tl_zip_close(tl_zip *zip) {
    tl_text_release(&zip->copy);
    tl_arena_release(&zip->arena);
}

/* An entry that is being read. */
typedef struct member {
    const tl_zip *zip;
    const tl_zip_entry *entry;
    uint64_t start, zipped_read, checked;
    uLong checksum; /* of the first `checked` bytes */
    z_stream stream;
    unsigned char input[32 * 1024];
    tl_source source;
} member;

static talus_status inflate_exactly(member *at, unsigned char *buffer, size_t size) {
    z_stream *stream = &at->stream;
    for (stream->next_out = buffer; stream->next_out < buffer + size;) {
        if (stream->avail_in == 0) {
            stream->next_in = at->input;
            stream->avail_in = (uInt)tl_min(sizeof at->input, (int64_t)(at->entry->zipped_size - at->zipped_read));
            TL_TRY(read_at(at->zip, at->start + at->zipped_read, at->input, stream->avail_in));
            at->zipped_read += stream->avail_in;
        }
        stream->avail_out = (uInt)tl_min(buffer + size - stream->next_out, INT32_MAX);
        int result = inflate(stream, Z_NO_FLUSH);
        if (result == Z_MEM_ERROR)
            return tl_out_of_memory();
        if (result != Z_OK && stream->next_out < buffer + size)
            return tl_damaged(&at->source, "zip: %s", stream->msg ? stream->msg : "the data end early");
    }
    return TALUS_OK;
}

/* A stored array that is left on disk is skipped, and so goes unchecked. */
static talus_status pull(void *context, uint64_t offset, void *buffer, size_t size) {
    member *at = context;
    TL_TRY(at->entry->method == STORED ? read_at(at->zip, at->start + offset, buffer, size)
                                       : inflate_exactly(at, buffer, size));
    if (offset != at->checked)
        return TALUS_OK;
    at->checksum = crc32_z(at->checksum, buffer, size);
    at->checked += size;
    if (at->checked == at->entry->size && at->checksum != at->entry->checksum)
        return tl_damaged(&at->source, "it does not match its zip checksum");
    return TALUS_OK;
}

static talus_status find_start(const tl_zip *zip, const tl_zip_entry *entry, const char *name, uint64_t *start) {
    if (entry->is_encrypted || (entry->method != STORED && entry->method != DEFLATED))
        return tl_fail(TALUS_BAD_INPUT, "%s: is %s; unzip the archive, and name the .npy files", name,
                       entry->is_encrypted ? "encrypted" : "compressed by another method than deflate");
    unsigned char local[LOCAL_BYTES];
    TL_TRY(read_at(zip, entry->place, local, sizeof local));
    if (tl_little_endian(local, 4) != TL_ZIP_LOCAL || (entry->method == STORED && entry->size != entry->zipped_size))
        return tl_damaged(zip->source, "\"%.200s\" is not as its zip directory says", entry->name);
    *start = entry->place + LOCAL_BYTES + tl_little_endian(local + 26, 2) + tl_little_endian(local + 28, 2);
    return check_within(zip, *start, entry->zipped_size);
}

talus_status tl_zip_read(const tl_zip *zip, const tl_zip_entry *entry, const char *name,
                         talus_status (*read)(tl_source *source, tl_array *array), tl_array *array) {
    member at = {.zip = zip, .entry = entry};
    TL_TRY(find_start(zip, entry, name, &at.start));
    if (inflateInit2(&at.stream, -MAX_WBITS) != Z_OK)
        return tl_out_of_memory();
    talus_status status = tl_source_open_part(&at.source, name, (tl_puller){pull, &at}, (int64_t)entry->size);
    at.source.overflow = zip->source->overflow;
    at.source.path = entry->method == STORED ? zip->source->path : NULL;
    at.source.place = (int64_t)at.start;
    if (status == TALUS_OK)
        status = read(&at.source, array);
    tl_source_close(&at.source);
    inflateEnd(&at.stream);
    return status;
}
