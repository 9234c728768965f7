#include "core/os/partial.h"

#include "core/os/writing.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

talus_status tl_partial_open(const char *path, tl_partial *partial) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666);
    if (descriptor < 0)
        return tl_write_status(path, errno);
    /* The last holder may have renamed it between the opening and the locking. */
    struct stat about;
    if ((flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
        !tl_descriptor_is_named(descriptor, path) || fstat(descriptor, &about) != 0) {
        close(descriptor);
        return tl_fail(TALUS_WRITE_FAILED, "%s: another process is writing it; wait for that to end", path);
    }
    *partial = (tl_partial){path, descriptor, about.st_size};
    return TALUS_OK;
}

talus_status tl_partial_append(tl_partial *partial, tl_bytes bytes) {
    TL_TRY(tl_write_status(partial->path, tl_descriptor_write(partial->descriptor, &bytes, 1)));
    partial->size += (int64_t)bytes.size;
    return TALUS_OK;
}

talus_status tl_partial_empty(tl_partial *partial) {
    partial->size = 0;
    return tl_write_status(partial->path, ftruncate(partial->descriptor, 0) == 0 ? 0 : errno);
}

talus_status tl_partial_finish(tl_partial *partial, const char *path) {
    if ((fsync(partial->descriptor) != 0 && errno != EINVAL) || rename(partial->path, path) != 0)
        return tl_write_status(path, errno);
    close(partial->descriptor);
    partial->descriptor = -1;
    return TALUS_OK;
}

void tl_partial_close(tl_partial *partial) {
    if (partial->descriptor < 0)
        return;
    if (partial->size == 0)
        unlink(partial->path);
    close(partial->descriptor);
}

void tl_file_remove(const char *path) {
    unlink(path);
}
