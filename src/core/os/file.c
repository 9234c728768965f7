#include "core/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

talus_status tl_cannot_read(const char *path, int error) {
    if (error == ENOENT || error == ENOTDIR)
        return tl_fail(TALUS_BAD_INPUT, "%s: no such file; check the path", path);
    if (error == EISDIR)
        return tl_fail(TALUS_BAD_INPUT, "%s: is a folder; name a file in it", path);
    return tl_fail(TALUS_BAD_INPUT, "%s: cannot be read: %s; check %s", path, strerror(error),
                   error == EACCES ? "its permissions" : "the path and the disk");
}

talus_status tl_file_open(const char *path, tl_file *file) {
    *file = (tl_file){.path = path, .descriptor = -1, .size = -1};
    if (!*path)
        return tl_fail(TALUS_BAD_INPUT, "a file's name is empty; give a path");
    do
        file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    while (file->descriptor < 0 && errno == EINTR);
    if (file->descriptor < 0)
        return tl_cannot_read(path, errno);
    struct stat about;
    /* Files under /proc claim to be empty. */
    if (fstat(file->descriptor, &about) == 0 && S_ISREG(about.st_mode) && about.st_size > 0)
        file->size = about.st_size;
    return TALUS_OK;
}

talus_status tl_file_next(tl_file *file, void *buffer, size_t size, size_t *got) {
    for (*got = 0; *got < size;) {
        ssize_t count = read(file->descriptor, (char *)buffer + *got, size - *got);
        if (count == 0)
            break;
        if (count > 0)
            *got += (size_t)count;
        else if (errno != EINTR)
            return tl_cannot_read(file->path, errno);
    }
    return TALUS_OK;
}

void tl_file_close(tl_file *file) {
    if (file->descriptor >= 0)
        close(file->descriptor);
    file->descriptor = -1;
}

static talus_status read_all(tl_file *file, size_t limit, tl_text *contents) {
    char chunk[32 * 1024];
    size_t total = 0, got = sizeof chunk;
    bool too_large = file->size > 0 && (uint64_t)file->size > limit;
    while (got == sizeof chunk && !too_large) {
        TL_TRY(tl_file_next(file, chunk, sizeof chunk, &got));
        tl_text_append(contents, chunk, got);
        if (contents->failed)
            return tl_fail(TALUS_OUT_OF_MEMORY, "%s: does not fit in memory; close other programs", file->path);
        total += got;
        too_large = total > limit;
    }
    if (too_large)
        return tl_fail(TALUS_BAD_INPUT, "%s: is larger than the limit of %s; check that it is the right file",
                       file->path, tl_bytes_label((double)limit).text);
    return TALUS_OK;
}

talus_status tl_file_read(const char *path, size_t limit, tl_text *contents) {
    tl_file file;
    TL_TRY(tl_file_open(path, &file));
    talus_status status = read_all(&file, limit, contents);
    tl_file_close(&file);
    return status;
}

bool tl_file_exists(const char *path) {
    struct stat about;
    return lstat(path, &about) == 0;
}

bool tl_file_is_regular(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

bool tl_file_is_folder(const char *path) {
    struct stat about;
    return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

bool tl_file_same(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool tl_make_folders(const char *path) {
    if (tl_file_is_folder(path))
        return true;
    char partial[PATH_MAX];
    if (!*path || snprintf(partial, sizeof partial, "%s/", path) >= (int)sizeof partial)
        return false;
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(partial, 0777); /* another process may be first; only the outcome counts */
        *slash = '/';
    }
    return tl_file_is_folder(path);
}

const char *tl_environment(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}
