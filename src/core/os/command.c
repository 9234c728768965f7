#include "core/os/command.h"

#include "core/numbers.h"
#include "core/os/clock.h"
#include "core/os/file.h"
#include "core/os/process.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_OUTPUT = 1 << 16 };

talus_status tl_scratch_open(tl_scratch *folder) {
    const char *places[] = {getenv("TMPDIR"), getenv("XDG_RUNTIME_DIR"), "/tmp", "/dev/shm", getenv("HOME")};
    for (int i = 0; i < TL_LENGTH(places); i++) {
        struct statvfs disk;
        if (!places[i] || places[i][0] != '/' || statvfs(places[i], &disk) != 0 || disk.f_flag & ST_NOEXEC)
            continue;
        int length = snprintf(folder->path, sizeof folder->path, "%s/talus.XXXXXX", places[i]);
        if (length < TL_SCRATCH_PATH_SIZE - 64 && mkdtemp(folder->path))
            return TALUS_OK;
    }
    return tl_fail(TALUS_NO_DEVICE, "there is no folder to compile in; set TMPDIR to one from which programs may run");
}

tl_scratch tl_scratch_path(const tl_scratch *folder, const char *name) {
    tl_scratch file;
    (void)snprintf(file.path, sizeof file.path, "%.960s/%.60s", folder->path, name);
    return file;
}

void tl_scratch_close(const tl_scratch *folder) {
    DIR *listing = opendir(folder->path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        (void)unlinkat(dirfd(listing), entry->d_name, 0);
    if (listing)
        (void)closedir(listing);
    (void)rmdir(folder->path);
}

bool tl_command_find(const char *name, tl_scratch *place) {
    if (strchr(name, '/'))
        return snprintf(place->path, sizeof place->path, "%s", name) < TL_SCRATCH_PATH_SIZE &&
               tl_file_is_regular(name) && access(name, X_OK) == 0;
    const char *list = getenv("PATH");
    for (list = list ? list : "/usr/bin:/bin"; *list; list += *list == ':') {
        int length = (int)strcspn(list, ":");
        if (length > 0 &&
            snprintf(place->path, sizeof place->path, "%.*s/%s", length, list, name) < TL_SCRATCH_PATH_SIZE &&
            tl_file_is_regular(place->path) && access(place->path, X_OK) == 0)
            return true;
        list += length;
    }
    return false;
}

/* Until the pipe closes or, if another thread's fork holds it open, until the child has ended. */
static bool read_in_time(int file, int id, double seconds, tl_text *output) {
    for (double deadline = tl_seconds() + seconds; tl_seconds() < deadline;) {
        if (poll(&(struct pollfd){file, POLLIN, 0}, 1, 500) <= 0) {
            siginfo_t state = {0};
            if (waitid(P_PID, (id_t)id, &state, WEXITED | WNOHANG | WNOWAIT) != 0 || state.si_pid != 0)
                return true;
            continue;
        }
        char bytes[4096];
        ssize_t got = read(file, bytes, sizeof bytes);
        if (got == 0)
            return true;
        if (got > 0 && output->length < MOST_OUTPUT)
            tl_text_append(output, bytes, (size_t)got);
    }
    return false;
}

talus_status tl_command_run(const char *const *words, double seconds, tl_text *output) {
    int ends[2], id = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return tl_fail(TALUS_NO_DEVICE, "cannot run %s (%s); check the limit on open files", words[0], strerror(errno));
    int code = tl_process_spawn(words[0], words, environ, -1, ends[1], &id);
    (void)close(ends[1]);
    bool in_time = code != 0 || read_in_time(ends[0], id, seconds, output);
    (void)close(ends[0]);
    if (code != 0)
        return tl_fail(TALUS_NO_DEVICE, "cannot run %s (%s); reinstall it", words[0], strerror(code));
    if (!in_time)
        (void)kill(-id, SIGKILL);
    while (waitpid(id, NULL, 0) < 0 && errno == EINTR) {
    }
    return in_time ? TALUS_OK : tl_fail(TALUS_NO_DEVICE, "%s did not finish in %g s; give it less", words[0], seconds);
}

talus_status tl_image_load(const tl_text *image, void **library) {
    tl_scratch folder;
    TL_TRY(tl_scratch_open(&folder));
    const tl_scratch file = tl_scratch_path(&folder, "kernels.so");
    talus_status status = tl_file_write_unsynced(file.path, &(tl_bytes){image->data, image->length}, 1);
    if (status == TALUS_OK && !(*library = dlopen(file.path, RTLD_NOW | RTLD_LOCAL)))
        status = tl_fail(TALUS_NO_DEVICE, "the compiled kernels do not load (%s); set TALUS_CC to another compiler",
                         dlerror());
    tl_scratch_close(&folder);
    return status;
}

void tl_image_unload(void *library) {
    if (library)
        (void)dlclose(library);
}
