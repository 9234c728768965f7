/* Every entry has zip64's sizes, as NumPy's do, so there is one layout for any size. */
#include "core/arrays/zip.h"

#include <string.h>

enum { VERSION = 45, UTF8_NAMES = 1 << 11, FIRST_OF_1980 = 1 << 5 | 1 };

static void put(tl_text *text, uint64_t number, size_t bytes) {
    tl_text_append(text, (const char *)&number, bytes);
}

/* What a local header and an entry of the directory share, from the version needed to the length of the extras. */
static void put_description(tl_text *text, const tl_zip_entry *entry, int extra_fields) {
    put(text, VERSION, 2);
    put(text, UTF8_NAMES, 2);
    put(text, 0, 4); /* stored, at midnight */
    put(text, FIRST_OF_1980, 2);
    put(text, entry->checksum, 4);
    put(text, UINT64_MAX, 8); /* both sizes are in the extra */
    put(text, strlen(entry->name), 2);
    put(text, 4 + 8 * extra_fields, 2);
}

static void put_name_and_extra(tl_text *text, const tl_zip_entry *entry, int extra_fields) {
    const uint64_t fields[] = {entry->size, entry->size, entry->place};
    tl_text_append(text, entry->name, strlen(entry->name));
    put(text, TL_ZIP_EXTRA64, 2);
    put(text, sizeof *fields * extra_fields, 2);
    tl_text_append(text, (const char *)fields, sizeof *fields * extra_fields);
}

static talus_status add_text(tl_encoded *archive, const tl_text *text) {
    return text->failed ? tl_out_of_memory() : tl_encoded_add(archive, (tl_bytes){text->data, text->length}, true);
}

talus_status tl_zip_add(tl_encoded *archive, tl_text *directory, const char *name, tl_bytes header, tl_bytes data) {
    if (strlen(name) > UINT16_MAX)
        return tl_fail(TALUS_BAD_INPUT, "the name \"%.100s...\" is too long for a zip archive; shorten it", name);
    uLong checksum = crc32_z(0, header.data, header.size);
    tl_zip_entry entry = {name, archive->size, .size = header.size + data.size,
                          .checksum = (uint32_t)(data.size ? crc32_z(checksum, data.data, data.size) : checksum)};
    put(directory, TL_ZIP_ENTRY, 4);
    put(directory, VERSION, 2);
    put_description(directory, &entry, 3);
    put(directory, 0, 6);          /* no comment, the first disk, binary */
    put(directory, 0, 4);          /* no permissions */
    put(directory, UINT32_MAX, 4); /* the place is in the extra */
    put_name_and_extra(directory, &entry, 3);

    tl_text local = {0};
    put(&local, TL_ZIP_LOCAL, 4);
    put_description(&local, &entry, 2);
    put_name_and_extra(&local, &entry, 2);
    tl_text_append(&local, header.data, header.size);
    talus_status status = add_text(archive, &local);
    tl_text_release(&local);
    return status == TALUS_OK ? tl_encoded_add(archive, data, false) : status;
}

talus_status tl_zip_finish(tl_encoded *archive, tl_text *directory, int count) {
    uint64_t place = archive->size, size = directory->length;
    put(directory, TL_ZIP_END64, 4);
    put(directory, TL_ZIP_END64_BYTES - 12, 8); /* what follows this field */
    put(directory, VERSION << 16 | VERSION, 4);
    put(directory, 0, 8); /* the first disk */
    const uint64_t figures[] = {(uint64_t)count, (uint64_t)count, size, place};
    tl_text_append(directory, (const char *)figures, sizeof figures);

    put(directory, TL_ZIP_LOCATOR, 4);
    put(directory, 0, 4);
    put(directory, place + size, 8);
    put(directory, 1, 4); /* disks */

    put(directory, TL_ZIP_END, 4);
    put(directory, 0, 4);
    put(directory, UINT32_MAX, 4); /* the counts, the size and the place are in the record above */
    put(directory, UINT64_MAX, 8);
    put(directory, 0, 2); /* no comment */
    return add_text(archive, directory);
}
