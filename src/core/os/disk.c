#include "core/os/disk.h"

#include "core/os/writing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

talus_status tl_file_read_at(const tl_file *file, int64_t offset, void *buffer, size_t size) {
    for (size_t got = 0; got < size;) {
        ssize_t count = pread(file->descriptor, (char *)buffer + got, size - got, offset + (int64_t)got);
        if (count == 0)
            return tl_fail(TALUS_BAD_INPUT, "%s: became shorter while it was in use; run the job again", file->path);
        if (count > 0)
            got += (size_t)count;
        else if (errno != EINTR)
            return tl_cannot_read(file->path, errno);
    }
    return TALUS_OK;
}

talus_status tl_file_seek(tl_file *file, int64_t offset) {
    return lseek(file->descriptor, offset, SEEK_SET) < 0 ? tl_cannot_read(file->path, errno) : TALUS_OK;
}

static const char *temporary_folder(void) {
    const char *stated = tl_environment("TMPDIR");
    return stated ? stated : access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static talus_status cannot_unpack(const char *purpose) {
    return tl_fail(TALUS_WRITE_FAILED,
                   "%s: is too large to keep in memory, and cannot be unpacked into %s: %s; set TMPDIR to a folder "
                   "with room",
                   purpose, temporary_folder(), strerror(errno));
}

talus_status tl_file_open_temporary(const char *purpose, tl_file *file) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/talus-XXXXXX", temporary_folder());
    *file = (tl_file){.path = purpose, .descriptor = mkostemp(path, O_CLOEXEC)};
    if (file->descriptor < 0)
        return cannot_unpack(purpose);
    unlink(path);
    return TALUS_OK;
}

talus_status tl_temporary_append(tl_file *temporary, const void *bytes, size_t size) {
    errno = tl_descriptor_write(temporary->descriptor, &(tl_bytes){bytes, size}, 1);
    if (errno)
        return cannot_unpack(temporary->path);
    temporary->size += (int64_t)size;
    return TALUS_OK;
}

static tl_entry describe(DIR *folder, const struct dirent *found) {
    struct stat about;
    if (found->d_type != DT_LNK && found->d_type != DT_UNKNOWN)
        return (tl_entry){NULL, found->d_type == DT_DIR, found->d_type == DT_REG};
    if (fstatat(dirfd(folder), found->d_name, &about, 0) != 0)
        return (tl_entry){0};
    return (tl_entry){NULL, S_ISDIR(about.st_mode), S_ISREG(about.st_mode)};
}

static talus_status read_entries(const char *path, DIR *folder, tl_arena *arena, tl_entry **entries, int64_t *count) {
    for (;;) {
        errno = 0;
        const struct dirent *found = readdir(folder);
        if (!found)
            return errno ? tl_cannot_read(path, errno) : TALUS_OK;
        if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
            continue;
        tl_entry entry = describe(folder, found);
        entry.name = tl_arena_format(arena, "%s", found->d_name);
        *entries = tl_arena_grow(arena, *entries, (size_t)*count, sizeof entry);
        if (!entry.name || !*entries)
            return tl_out_of_memory();
        (*entries)[(*count)++] = entry;
    }
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const tl_entry *)a)->name, ((const tl_entry *)b)->name);
}

talus_status tl_folder_list(const char *path, tl_arena *arena, tl_entry **entries, int64_t *count) {
    *entries = NULL;
    *count = 0;
    DIR *folder = opendir(path);
    if (!folder)
        return tl_cannot_read(path, errno);
    talus_status status = read_entries(path, folder, arena, entries, count);
    closedir(folder);
    if (status == TALUS_OK && *count > 1)
        qsort(*entries, (size_t)*count, sizeof **entries, by_name);
    return status;
}
