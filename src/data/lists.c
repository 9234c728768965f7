/* Text files that list other files: Mocha's and Caffe's lists of HDF5 files, and Marvin's of images. */
#include "core/numbers.h"
#include "data/photos/photo.h"
#include "data/sources.h"

#include <string.h>
#include <strings.h>

enum { MOST_LIST_BYTES = 1 << 30 };

static const char white[] = " \t\r\n";

static tl_list_kind kind_of_name(const char *name, size_t length) {
    static const char *const endings[] = {".h5", ".hdf5", ".hdf", ".npz"};
    for (int i = 0; i < TL_LENGTH(endings); i++)
        if (length > strlen(endings[i]) &&
            !strncasecmp(name + length - strlen(endings[i]), endings[i], strlen(endings[i])))
            return TL_LIST_OF_ARCHIVES;
    return tl_is_photo_name(name, length) ? TL_LIST_OF_PHOTOS : TL_NO_LIST;
}

/* A name may hold spaces: it ends at the first word with a known extension, or else with its line. */
static const char *next_name(const char *at, size_t *length) {
    at += strncmp(at, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (at += strspn(at, white); *at == '#'; at += strspn(at, white))
        at += strcspn(at, "\r\n");
    for (*length = strcspn(at, white); kind_of_name(at, *length) == TL_NO_LIST;) {
        size_t gap = strspn(at + *length, " \t"), word = strcspn(at + *length + gap, white);
        if (word == 0)
            break;
        *length += gap + word;
    }
    return at;
}

/* A table's title may end in a file's name, but its next line does not. */
tl_list_kind tl_list_kind_of(tl_bytes start) {
    char text[TL_SOURCE_START + 1] = "";
    memcpy(text, start.data, (size_t)tl_min((int64_t)start.size, TL_SOURCE_START));
    size_t length, next_length;
    const char *first = next_name(text, &length), *next = next_name(first + length, &next_length);
    tl_list_kind kind = kind_of_name(first, length);
    return !next[next_length] || kind_of_name(next, next_length) == kind ? kind : TL_NO_LIST;
}

static talus_status read_text(tl_source *source, tl_text *text) {
    char piece[32 * 1024];
    for (size_t got = sizeof piece; got == sizeof piece;) {
        TL_TRY(tl_source_read_some(source, piece, sizeof piece, &got));
        tl_text_append(text, piece, got);
        if (text->length > MOST_LIST_BYTES || memchr(piece, '\0', got))
            return tl_fail(TALUS_BAD_INPUT, "%s: begins as a list of files, but is not text of at most %s; check it",
                           source->name, tl_bytes_label(MOST_LIST_BYTES).text);
    }
    return text->failed ? tl_out_of_memory() : tl_source_finish(source);
}

static talus_status locate(tl_dataset *dataset, const char *list, const char **path) {
    if (!*path || tl_file_exists(*path))
        return *path ? TALUS_OK : tl_out_of_memory();
    const char *slash = strrchr(list, '/'), *written = *path;
    if (slash && *written != '/')
        *path = tl_arena_format(&dataset->arena, "%.*s/%s", (int)(slash - list), list, written);
    if (*path && !tl_file_exists(*path))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: lists \"%.1000s\", which is neither in the working folder nor beside the list; correct it",
                       list, written);
    return *path ? TALUS_OK : tl_out_of_memory();
}

static talus_status list_names(tl_dataset *dataset, const char *list, const char *text, tl_texts *paths) {
    const char **found = NULL;
    size_t count = 0, length = 0;
    for (const char *name = next_name(text, &length); *name; name = next_name(name + length, &length), count++) {
        if (!(found = tl_arena_grow(&dataset->arena, found, count, sizeof *found)))
            return tl_out_of_memory();
        found[count] = tl_arena_format(&dataset->arena, "%.*s", (int)length, name);
        TL_TRY(locate(dataset, list, &found[count]));
    }
    *paths = (tl_texts){(int64_t)count, found};
    return TALUS_OK;
}

talus_status tl_read_list(tl_dataset *dataset, tl_source *source, tl_texts *paths) {
    tl_text text = {0};
    talus_status status = read_text(source, &text);
    if (status == TALUS_OK)
        status = list_names(dataset, source->name, text.data, paths);
    tl_text_release(&text);
    return status;
}
