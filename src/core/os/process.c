#include "core/os/process.h"

#include "core/numbers.h"
#include "core/os/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHILD_CHANNEL = 3,
    MEMORY_FILE_EXECUTABLE = 0x10, /* MFD_EXEC, which kernels before 6.3 neither know nor need */
    REAPING_MILLISECONDS = 2000,
};

typedef struct child_setup {
    const char *name;
    char *const *environment;
    int channel, output;
} child_setup;

static void close_if_open(int file) {
    if (file >= 0)
        (void)close(file);
}

/* Moves a descriptor above those that the child is given, which a host may have left free. */
static int lifted(int file) {
    if (file < 0 || file > CHILD_CHANNEL)
        return file;
    int higher = fcntl(file, F_DUPFD_CLOEXEC, CHILD_CHANNEL + 1);
    (void)close(file);
    return higher;
}

int tl_process_spawn(const char *path, const char *const *words, char *const *environment, int channel, int output,
                     int *id) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (channel >= 0)
        posix_spawn_file_actions_adddup2(&actions, channel, CHILD_CHANNEL);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    int code = posix_spawn(id, path, &actions, &attributes, (char *const *)words, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

/* This and the next three give 0 or an errno. */
static int spawn(const char *path, const child_setup *setup, int *id) {
    return tl_process_spawn(path, (const char *[]){setup->name, NULL}, setup->environment, setup->channel,
                            setup->output, id);
}

static int fill(int file, const char *bytes, size_t size) {
    while (size > 0) {
        ssize_t written = write(file, bytes, size);
        if (written < 0 && errno != EINTR)
            return errno;
        bytes += tl_max(written, 0);
        size -= (size_t)tl_max(written, 0);
    }
    return 0;
}

static int spawn_from_memory(const void *image, size_t size, const child_setup *setup, int *id) {
    int file = memfd_create(setup->name, MFD_CLOEXEC | MEMORY_FILE_EXECUTABLE);
    file = lifted(file < 0 && errno == EINVAL ? memfd_create(setup->name, MFD_CLOEXEC) : file);
    if (file < 0)
        return errno;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    int code = fill(file, image, size);
    code = code ? code : spawn(path, setup, id);
    (void)close(file);
    return code;
}

static int spawn_from_folder(const char *folder, const void *image, size_t size, const child_setup *setup, int *id) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/%s.XXXXXX", folder, setup->name);
    int file = mkostemp(path, O_CLOEXEC);
    if (file < 0)
        return errno;
    int code = fchmod(file, S_IRWXU) == 0 ? fill(file, image, size) : errno;
    (void)close(file);
    code = code ? code : spawn(path, setup, id);
    (void)unlink(path);
    return code;
}

talus_status tl_process_start(tl_process *process, const char *name, const void *image, size_t size,
                              char *const *environment) {
    int channel[2] = {-1, -1}, output[2] = {-1, -1}, id = 0;
    int code = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) || pipe2(output, O_CLOEXEC) ? errno : 0;
    *process = (tl_process){.channel = lifted(channel[0]), .output = lifted(output[0])};
    child_setup setup = {name, environment ? environment : environ, lifted(channel[1]), lifted(output[1])};
    if (code == 0) {
        const char *folders[] = {getenv("TMPDIR"), getenv("XDG_RUNTIME_DIR"), "/tmp", getenv("HOME")};
        code = spawn_from_memory(image, size, &setup, &id);
        for (int i = 0; code != 0 && i < TL_LENGTH(folders); i++)
            if (folders[i] && folders[i][0])
                code = spawn_from_folder(folders[i], image, size, &setup, &id);
    }
    close_if_open(setup.channel);
    close_if_open(setup.output);
    if (code != 0) {
        close_if_open(process->channel);
        close_if_open(process->output);
        return tl_fail(TALUS_DEVICE_FAILED,
                       "cannot start the process that tests drivers (%s); set TMPDIR to a folder from which programs "
                       "may run, and check the limits on processes and open files",
                       strerror(code));
    }
    (void)fcntl(process->output, F_SETFL, O_NONBLOCK);
    process->id = id;
    return TALUS_OK;
}

/* Says whether there was anything to read. */
static bool read_output(tl_process *process) {
    char bytes[4096];
    ssize_t got = process->output < 0 ? -1 : read(process->output, bytes, sizeof bytes);
    if (got == 0) {
        (void)close(process->output);
        process->output = -1;
    }
    if (got <= 0)
        return false;
    int64_t room = sizeof process->printed - 1, held = (int64_t)strlen(process->printed);
    int64_t taken = tl_min(got, room), kept = tl_min(held, room - taken);
    memmove(process->printed, process->printed + held - kept, (size_t)kept);
    memcpy(process->printed + kept, bytes + got - taken, (size_t)taken);
    process->printed[kept + taken] = '\0';
    return true;
}

static tl_transfer transfer(tl_process *process, short direction, char *bytes, size_t size, double seconds) {
    double deadline = tl_seconds() + seconds;
    while (size > 0) {
        ssize_t moved = direction == POLLOUT ? send(process->channel, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)
                                             : recv(process->channel, bytes, size, MSG_DONTWAIT);
        if (moved > 0) {
            bytes += moved;
            size -= (size_t)moved;
            continue;
        }
        if (moved == 0 || (errno != EAGAIN && errno != EINTR))
            return TL_CHANNEL_CLOSED;
        double left = deadline - tl_seconds();
        if (left <= 0)
            return TL_TIMED_OUT;
        struct pollfd awaited[] = {{process->channel, direction, 0}, {process->output, POLLIN, 0}};
        if (poll(awaited, 2, left > 60 ? 60000 : (int)(1000 * left) + 1) > 0 && awaited[1].revents)
            read_output(process);
    }
    return TL_TRANSFERRED;
}

tl_transfer tl_process_send(tl_process *process, const void *bytes, size_t size, double seconds) {
    return transfer(process, POLLOUT, (char *)bytes, size, seconds);
}

tl_transfer tl_process_receive(tl_process *process, void *bytes, size_t size, double seconds) {
    return transfer(process, POLLIN, bytes, size, seconds);
}

/* False if the host took the status first, or the child is stuck inside the kernel, where no signal ends it. */
static bool kill_and_reap(int id, int *status) {
    int reaped = waitpid(id, status, WNOHANG);
    if (reaped == 0) /* only now is it certain that the number is still the child's */
        (void)kill(-id, SIGKILL);
    for (int i = 0; reaped == 0 && i < REAPING_MILLISECONDS; i++) {
        (void)poll(NULL, 0, 1);
        reaped = waitpid(id, status, WNOHANG);
    }
    return reaped == id;
}

static tl_label last_line(const char *text) {
    size_t end = strlen(text);
    while (end > 0 && (unsigned char)text[end - 1] <= ' ')
        end--;
    size_t begin = end;
    while (begin > 0 && text[begin - 1] != '\n')
        begin--;
    tl_label line = {""};
    for (size_t i = 0; begin + i < end && i + 1 < sizeof line.text; i++)
        line.text[i] = (char)(text[begin + i] >= ' ' && text[begin + i] <= '~' ? text[begin + i] : '?');
    return line;
}

tl_ending tl_process_stop(tl_process *process) {
    tl_ending ending = {.how = {"ended"}};
    if (process->id == 0)
        return ending;
    int status = 0;
    bool known = kill_and_reap(process->id, &status);
    if (known && WIFEXITED(status)) {
        ending.own_fault = true;
        (void)snprintf(ending.how.text, sizeof ending.how.text, "exited (status %d)", WEXITSTATUS(status));
    } else if (known) {
        int cause = WTERMSIG(status);
        ending.own_fault =
            cause == SIGSEGV || cause == SIGABRT || cause == SIGBUS || cause == SIGILL || cause == SIGFPE;
        (void)snprintf(ending.how.text, sizeof ending.how.text, "%s (%s)", ending.own_fault ? "crashed" : "was stopped",
                       strsignal(cause));
    }
    for (int i = 0; i < 16 && read_output(process); i++) {
    }
    ending.last_words = last_line(process->printed);
    (void)close(process->channel);
    close_if_open(process->output);
    *process = (tl_process){0};
    return ending;
}

tl_process tl_process_join_parent(void) {
    (void)setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    (void)fcntl(CHILD_CHANNEL, F_SETFD, FD_CLOEXEC);
#ifdef SYS_close_range
    (void)syscall(SYS_close_range, CHILD_CHANNEL + 1, ~0U, 0); /* the host's files */
#endif
    return (tl_process){.channel = CHILD_CHANNEL, .output = -1};
}

void tl_process_limit_life(double seconds) {
    (void)alarm((unsigned)seconds + 1);
}

_Noreturn void tl_process_leave(void) {
    _exit(0);
}
