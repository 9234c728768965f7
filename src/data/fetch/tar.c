#include "data/fetch/tar.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 512 };

typedef struct header {
    char name[100], unused[24], size[12], time[12], checksum[8], type, rest[355];
} header;

_Static_assert(sizeof(header) == BLOCK_BYTES, "a header is one block");

/* -1 if it is not a number. */
static int64_t read_octal(const char *field, size_t size) {
    int64_t number = 0;
    size_t at = 0;
    while (at < size && field[at] == ' ')
        at++;
    for (; at < size && field[at] >= '0' && field[at] <= '7'; at++)
        number = number * 8 + (field[at] - '0');
    return at == size || field[at] == ' ' || field[at] == '\0' ? number : -1;
}

/* The sum of its bytes, with spaces for the checksum's own. */
static bool is_intact(header entry) {
    int64_t stated = read_octal(entry.checksum, sizeof entry.checksum), sum = 0;
    memset(entry.checksum, ' ', sizeof entry.checksum);
    for (size_t i = 0; i < sizeof entry; i++)
        sum += ((const unsigned char *)&entry)[i];
    return sum == stated;
}

static bool is_file_named(const header *entry, const char *name) {
    char path[sizeof entry->name + 1] = "";
    memcpy(path, entry->name, sizeof entry->name);
    const char *slash = strrchr(path, '/');
    return (entry->type == '0' || entry->type == '\0') && strcmp(slash ? slash + 1 : path, name) == 0;
}

talus_status tl_tar_unpack(tl_source *source, const char *const *names, int count,
                           talus_status (*take)(void *context, const char *name, tl_bytes contents), void *context) {
    for (uint64_t missing = ((uint64_t)1 << count) - 1; missing;) {
        header entry;
        TL_TRY(tl_source_skip(source, -source->position % BLOCK_BYTES, "padding"));
        TL_TRY(tl_source_read(source, &entry, sizeof entry, "next header"));
        if (entry.name[0] == '\0')
            return tl_damaged(source, "it has no file \"%s\"", names[__builtin_ctzll(missing)]);
        int64_t size = read_octal(entry.size, sizeof entry.size);
        if (size < 0 || !is_intact(entry))
            return tl_damaged(source, "there is no tar header at byte %llu",
                              (unsigned long long)source->position - BLOCK_BYTES);
        int wanted = 0;
        while (wanted < count && !(missing >> wanted & 1 && is_file_named(&entry, names[wanted])))
            wanted++;
        if (wanted == count) {
            TL_TRY(tl_source_skip(source, (uint64_t)size, "next file"));
            continue;
        }
        void *contents;
        TL_TRY(tl_source_take(source, (size_t)size, names[wanted], &contents));
        talus_status status = take(context, names[wanted], (tl_bytes){contents, (size_t)size});
        free(contents);
        TL_TRY(status);
        missing &= ~((uint64_t)1 << wanted);
    }
    return TALUS_OK;
}
