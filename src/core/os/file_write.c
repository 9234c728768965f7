/* Replacing a file. The new bytes go to ".NAME.N.tmp" beside it, which the writer holds locked until it is renamed.
 * The system drops a dead writer's lock, so the next writer can tell a stale temporary from a live one. */
#include "core/os/writing.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40, MAX_WRITERS = 1000, MAX_NAME_IN_TEMPORARY = 100 };

/* Where a path leads. The static functions below give 0 or an errno value. */
typedef struct target {
    enum { NEW_FILE, OLD_FILE, DEVICE_OR_PIPE, OWN_DESCRIPTOR } kind;
    char path[PATH_MAX];
    int descriptor; /* of OWN_DESCRIPTOR */
    mode_t mode;    /* of OLD_FILE */
} target;

static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash - path) + 1 : 0;
}

/* Opening such a name anew would lose the position and append mode that the shell gave the descriptor. */
static bool names_descriptor(const char *path, int *descriptor) {
    int length = folder_length(path);
    char *end;
    *descriptor = (int)strtol(path + length, &end, 10);
    return end != path + length && !*end &&
           ((length == 8 && strncmp(path, "/dev/fd/", 8) == 0) ||
            (length == 14 && strncmp(path, "/proc/self/fd/", 14) == 0));
}

static int follow_link(char path[PATH_MAX]) {
    char link[PATH_MAX];
    ssize_t length = readlink(path, link, sizeof link);
    if (length <= 0)
        return errno;
    int kept = link[0] == '/' ? 0 : folder_length(path);
    if (kept + length >= PATH_MAX)
        return ENAMETOOLONG;
    memcpy(path + kept, link, (size_t)length);
    path[kept + length] = '\0';
    return 0;
}

static int find_target(const char *path, target *found) {
    *found = (target){.kind = NEW_FILE};
    if (snprintf(found->path, PATH_MAX, "%s", path) >= PATH_MAX)
        return ENAMETOOLONG;
    for (int links = 0; links < MAX_LINKS; links++) {
        if (names_descriptor(found->path, &found->descriptor)) {
            found->kind = OWN_DESCRIPTOR;
            int flags = fcntl(found->descriptor, F_GETFL);
            return flags < 0 || (flags & O_ACCMODE) == O_RDONLY ? EBADF : 0;
        }
        struct stat about;
        if (lstat(found->path, &about) != 0)
            return errno == ENOENT && found->path[folder_length(found->path)] ? 0 : errno;
        if (S_ISDIR(about.st_mode))
            return EISDIR;
        if (!S_ISLNK(about.st_mode)) {
            found->kind = S_ISREG(about.st_mode) ? OLD_FILE : DEVICE_OR_PIPE;
            found->mode = about.st_mode & 0777;
            return access(found->path, W_OK) == 0 ? 0 : errno;
        }
        int error = follow_link(found->path);
        if (error)
            return error;
    }
    return ELOOP;
}

bool tl_descriptor_is_named(int descriptor, const char *path) {
    struct stat opened, named;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

static void remove_if_stale(const char *temporary) {
    int descriptor = open(temporary, O_WRONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && tl_descriptor_is_named(descriptor, temporary))
        unlink(temporary);
    close(descriptor);
}

static int create_temporary(const target *to, char temporary[PATH_MAX], int *descriptor) {
    int folder = folder_length(to->path);
    for (int slot = 0; slot < MAX_WRITERS; slot++) {
        if (snprintf(temporary, PATH_MAX, "%.*s.%.*s.%d.tmp", folder, to->path, MAX_NAME_IN_TEMPORARY,
                     to->path + folder, slot) >= PATH_MAX)
            return ENAMETOOLONG;
        remove_if_stale(temporary);
        *descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, to->kind == OLD_FILE ? 0600 : 0666);
        if (*descriptor < 0 && errno != EEXIST)
            return errno;
        if (*descriptor < 0)
            continue;
        /* Until it is locked, another writer may take it for stale. A file system with no locks has no such writer. */
        if ((flock(*descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
            tl_descriptor_is_named(*descriptor, temporary))
            return 0;
        close(*descriptor);
    }
    return EEXIST;
}

int tl_descriptor_write(int descriptor, const tl_bytes *parts, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t done = 0; done < parts[i].size;) {
            ssize_t written = write(descriptor, (const char *)parts[i].data + done, parts[i].size - done);
            if (written > 0)
                done += (size_t)written;
            else if (written == 0 || errno != EINTR)
                return written == 0 ? ENOSPC : errno;
        }
    return 0;
}

/* Makes the rename durable. Some file systems refuse, and the file is whole either way. */
static void sync_folder(const char *path) {
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    fsync(descriptor);
    close(descriptor);
}

static int replace(const target *to, const tl_bytes *parts, size_t count, bool sync) {
    char temporary[PATH_MAX];
    int descriptor = -1, error = create_temporary(to, temporary, &descriptor);
    if (error)
        return error;
    if (to->kind == OLD_FILE)
        fchmod(descriptor, to->mode);
    error = tl_descriptor_write(descriptor, parts, count);
    if (!error && sync && fsync(descriptor) != 0 && errno != EINVAL)
        error = errno;
    if (!error && rename(temporary, to->path) != 0)
        error = errno;
    if (error)
        unlink(temporary);
    close(descriptor);
    if (!error && sync)
        sync_folder(to->path);
    return error;
}

static int write_in_place(const target *to, const tl_bytes *parts, size_t count) {
    if (to->kind == OWN_DESCRIPTOR)
        return tl_descriptor_write(to->descriptor, parts, count);
    int descriptor = open(to->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0)
        return errno;
    int error = tl_descriptor_write(descriptor, parts, count);
    close(descriptor);
    return error;
}

talus_status tl_write_status(const char *path, int error) {
    switch (error) {
    case 0: return TALUS_OK;
    case ENOENT:
    case ENOTDIR:
        if (!*path)
            return tl_fail(TALUS_BAD_INPUT, "the output file's name is empty; give a path");
        return tl_fail(TALUS_BAD_INPUT, "%s: cannot be written: its folder does not exist; make the folder first",
                       path);
    case EISDIR: return tl_fail(TALUS_BAD_INPUT, "%s: cannot be written: it is a folder; name a file in it", path);
    case EACCES:
    case EPERM:
    case EROFS:
    case EBADF:
    case ELOOP:
    case ENAMETOOLONG:
        return tl_fail(TALUS_BAD_INPUT, "%s: cannot be written: %s; choose another path", path, strerror(error));
    default:
        return tl_fail(TALUS_WRITE_FAILED,
                       "%s: cannot be written: %s; any earlier file is unchanged, so free some space or choose "
                       "another disk",
                       path, strerror(error));
    }
}

static bool is_replaced(const target *to) {
    return to->kind == NEW_FILE || to->kind == OLD_FILE;
}

static talus_status write_file(const char *path, const tl_bytes *parts, size_t count, bool sync) {
    target to;
    int error = find_target(path, &to);
    if (!error)
        error = is_replaced(&to) ? replace(&to, parts, count, sync) : write_in_place(&to, parts, count);
    return tl_write_status(path, error);
}

talus_status tl_file_write(const char *path, const tl_bytes *parts, size_t count) {
    return write_file(path, parts, count, true);
}

talus_status tl_file_write_unsynced(const char *path, const tl_bytes *parts, size_t count) {
    return write_file(path, parts, count, false);
}

talus_status tl_file_append(const char *path, tl_bytes bytes) {
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (descriptor < 0)
        return tl_write_status(path, errno);
    int error = tl_descriptor_write(descriptor, &bytes, 1);
    close(descriptor);
    return tl_write_status(path, error);
}

talus_status tl_file_check_writable(const char *path) {
    target to;
    int error = find_target(path, &to);
    if (error || !is_replaced(&to))
        return tl_write_status(path, error);
    char temporary[PATH_MAX];
    int descriptor = -1;
    TL_TRY(tl_write_status(path, create_temporary(&to, temporary, &descriptor)));
    error = tl_descriptor_write(descriptor, &(tl_bytes){"", 1}, 1); /* a full disk still makes empty files */
    unlink(temporary);
    close(descriptor);
    return tl_write_status(path, error);
}
