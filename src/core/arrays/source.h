/* The bytes of an array file, from a path or from memory, with any gzip layer removed. No size that a file claims is
 * trusted: memory grows only as bytes arrive. Messages begin with the file's name. */
#pragma once

#include "core/arena.h"
#include "core/array.h"
#include "core/spool.h"

#include <string.h>
#include <zlib.h>

enum { TL_SOURCE_START = 512, TL_GZIP_WINDOW_BITS = 15 + 16 /* to zlib, 16 more means gzip */ };

/* Gives exactly `size` bytes of a part of an archive. It is asked for them in order. */
typedef struct tl_puller {
    talus_status (*pull)(void *context, uint64_t offset, void *buffer, size_t size);
    void *context;
} tl_puller;

/* Opened in place and never moved. It borrows its name and memory. Close it whether or not opening worked. */
typedef struct tl_source {
    const char *name;
    const char *member; /* NAME, if the name is "FILE:NAME" (core/archive.h); else NULL */
    const char *path;   /* a file that holds the bytes as they are, from `place` on; else NULL */
    int64_t place;
    tl_bytes start; /* the first TL_SOURCE_START bytes, or all of a shorter file; never empty */
    /* If set after opening, takes an array of more than its limit, which then gets no data. */
    tl_spool *overflow;

    tl_arena arena;
    tl_file file;
    tl_puller puller;
    uint64_t pulled;
    tl_bytes memory;     /* what is left of a file in memory */
    int64_t stored_size; /* before unzipping; -1 for a pipe */
    uint64_t position;   /* bytes handed out */
    uint64_t declared;   /* where the parts end whose sizes a header gave */
    bool gzipped, between_members;
    z_stream zip;
    uint64_t zipped_bytes, unzipped_bytes;
    unsigned char first[TL_SOURCE_START], input[32 * 1024];
} tl_source;

/* Reads the file `name`, or `memory` if that is not NULL. */
talus_status tl_source_open(tl_source *source, const char *name, const tl_bytes *memory);
talus_status tl_source_open_part(tl_source *source, const char *name, tl_puller puller, int64_t size);
void tl_source_close(tl_source *source);

/* `part` ("header", "data") is for the message when the file ends early. */
talus_status tl_source_read(tl_source *source, void *buffer, size_t size, const char *part);
/* Where the file may end: `*got` is less than `size` only there. */
talus_status tl_source_read_some(tl_source *source, void *buffer, size_t size, size_t *got);
/* Refuses at once if `size` more bytes are known not to be there, or not to fit in memory. */
talus_status tl_source_expect(tl_source *source, uint64_t size, const char *part);
/* The second of those alone. */
talus_status tl_source_check_room(const tl_source *source, uint64_t size, const char *part);
/* Reads into a new block with a NUL after it, which the caller frees. */
talus_status tl_source_take(tl_source *source, size_t size, const char *part, void **block);

/* Appends all that is left, and finishes the source. The caller releases `rest` even on failure. */
talus_status tl_source_take_rest(tl_source *source, tl_text *rest);
talus_status tl_source_skip(tl_source *source, uint64_t size, const char *part);

/* Refuses a compression bomb: a file that is far too small for the `size` bytes that it is to give. */
talus_status tl_source_check_expansion(const tl_source *source, uint64_t size);

/* source_array.c. Checks that an array whose type and shape come from a header can exist. */
talus_status tl_source_check_shape(const tl_source *source, const tl_array *array);
/* Reads the data of such an array, which then owns them. */
talus_status tl_source_take_array(tl_source *source, tl_array *array, bool big_endian);

/* One of these ends a reading, since gzip's checksum comes last. The first refuses further bytes. */
talus_status tl_source_finish(tl_source *source);
talus_status tl_source_skip_rest(tl_source *source);

/* formats.c. Whether the source is text of no format but CSV; and tl_array_read for a source that is open. */
bool tl_source_is_table(const tl_source *source);
talus_status tl_array_read_source(tl_source *source, tl_array *array);

/* Gives TALUS_BAD_INPUT, with "NAME: is damaged: CAUSE; ...". */
#define tl_damaged(source, ...) (tl_set_message(__VA_ARGS__), tl_source_blame(source), TALUS_BAD_INPUT)
void tl_source_blame(const tl_source *source);

static inline bool tl_bytes_begin_with(tl_bytes bytes, const char *text) {
    return bytes.size >= strlen(text) && memcmp(bytes.data, text, strlen(text)) == 0;
}

static inline uint64_t tl_little_endian(const unsigned char *bytes, int count) {
    uint64_t value = 0;
    while (count-- > 0)
        value = value << 8 | bytes[count];
    return value;
}
