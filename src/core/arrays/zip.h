/* Zip archives, as .npz needs them: stored or deflated, with or without zip64. The directory at the end decides what an
 * archive holds. */
#pragma once

#include "core/arrays/format.h"

typedef struct tl_zip_entry {
    const char *name;
    uint64_t place, zipped_size, size; /* the first is of its local header */
    uint32_t checksum;
    int method;
    bool is_encrypted;
} tl_zip_entry;

/* It borrows its source. Close it whether or not opening worked. */
typedef struct tl_zip {
    tl_source *source;
    tl_text copy; /* the archive's bytes, unless the source is a plain file */
    uint64_t size;
    tl_zip_entry *entries;
    int count;
    tl_arena arena;
} tl_zip;

talus_status tl_zip_open(tl_zip *zip, tl_source *source);
void tl_zip_close(tl_zip *zip);

/* Gives `read` the bytes of an entry as a source called `name`, which has the archive's source's `overflow`. */
talus_status tl_zip_read(const tl_zip *zip, const tl_zip_entry *entry, const char *name,
                         talus_status (*read)(tl_source *source, tl_array *array), tl_array *array);

/* Writing: add each entry, whose bytes are `header` (which is copied) and then `data`, and finish. `directory` starts
 * empty, and the caller releases it. Entries are stored, and dated 1980, so the same arrays give the same bytes. */
talus_status tl_zip_add(tl_encoded *archive, tl_text *directory, const char *name, tl_bytes header, tl_bytes data);
talus_status tl_zip_finish(tl_encoded *archive, tl_text *directory, int count);

/* The signatures of a zip file's records, and other numbers that reading and writing share. */
enum {
    TL_ZIP_LOCAL = 0x04034B50,
    TL_ZIP_ENTRY = 0x02014B50,
    TL_ZIP_END = 0x06054B50,
    TL_ZIP_END64 = 0x06064B50,
    TL_ZIP_LOCATOR = 0x07064B50,
    TL_ZIP_END64_BYTES = 56,
    TL_ZIP_EXTRA64 = 1
};
