#include "core/os/beside.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool climbs(const char *name) {
    for (const char *at = strstr(name, ".."); at; at = strstr(at + 1, ".."))
        if ((at == name || at[-1] == '/') && (at[2] == '/' || !at[2]))
            return true;
    return false;
}

static talus_status refuse_escape(const char *name) {
    return tl_fail(TALUS_BAD_INPUT,
                   "\"%.200s\" leads out of the model's folder; put the file itself, not a link, beside the model",
                   name);
}

/* `found` has PATH_MAX bytes. The name is judged before the disk is asked, so that nothing outside is even probed. */
static talus_status find(const char *neighbour, const char *name, char *found) {
    if (*name == '/' || climbs(name))
        return refuse_escape(name);
    const char *slash = strrchr(neighbour, '/');
    int folder_length = slash ? (int)(slash + 1 - neighbour) : 0;
    char path[PATH_MAX], folder[PATH_MAX];
    snprintf(path, sizeof path, "%.*s.", folder_length, neighbour);
    if (!realpath(path, folder) ||
        snprintf(path, sizeof path, "%.*s%s", folder_length, neighbour, name) >= (int)sizeof path ||
        !realpath(path, found))
        return tl_fail(TALUS_BAD_INPUT, "there is no file \"%.200s\" in the model's folder; copy it there too", name);
    size_t length = strlen(folder);
    bool inside = length == 1 || (strncmp(found, folder, length) == 0 && (found[length] == '/' || !found[length]));
    return inside ? TALUS_OK : refuse_escape(name);
}

talus_status tl_file_beside_open(const char *neighbour, const char *name, tl_file_beside *opened) {
    char found[PATH_MAX];
    TL_TRY(find(neighbour, name, found));
    struct stat about;
    if (stat(found, &about) != 0 || !S_ISREG(about.st_mode)) /* opening a pipe would wait */
        return tl_fail(TALUS_BAD_INPUT, "\"%.200s\" is not a regular file; put one there", name);
    TL_TRY(tl_file_open(found, &opened->file));
    opened->file.path = name;
    opened->size = about.st_size;
    snprintf(opened->identity.text, sizeof opened->identity.text, "%llu:%llu", (unsigned long long)about.st_dev,
             (unsigned long long)about.st_ino);
    return TALUS_OK;
}

talus_status tl_file_beside_read(tl_file_beside *opened, int64_t offset, void *buffer, size_t size) {
    size_t got = 0;
    if (lseek(opened->file.descriptor, offset, SEEK_SET) == offset)
        TL_TRY(tl_file_next(&opened->file, buffer, size, &got));
    return got == size
               ? TALUS_OK
               : tl_fail(TALUS_BAD_INPUT, "%s: it became shorter while it was read; try again", opened->file.path);
}
