/* The command line's own calls to the operating system. */
#include "job.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_INTERRUPTED = 130, DEFAULT_COLUMNS = 80, ECHO_MILLISECONDS = 50 };

static const char explanation[] =
    "\ntalus: the job is being stopped. If a rank has died, nothing more can be saved; go on from "
    "the last checkpoint with --resume, on any number of ranks\n";

static volatile sig_atomic_t interrupted, explains;
static volatile int64_t first_signal_milliseconds;

double cli_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* `timeout` and its like signal the child and then its whole group: that echo is not a second request. Nor is a
 * hang-up, which both the terminal and the shell may send. */
static void on_signal(int number) {
    int64_t milliseconds = (int64_t)(1e3 * cli_seconds());
    if (!interrupted)
        first_signal_milliseconds = milliseconds;
    else if (number != SIGHUP && milliseconds - first_signal_milliseconds > ECHO_MILLISECONDS)
        _exit(EXIT_INTERRUPTED);
    if (explains && !interrupted && write(STDERR_FILENO, explanation, sizeof explanation - 1) < 0)
        explains = 0;
    interrupted = 1;
}

void cli_explain_signals(void) {
    explains = 1;
}

void cli_catch_signals(void) {
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* as nohup leaves it */
        sigaction(SIGHUP, &action, NULL);
    /* A limit on file size then fails the write, as a full disk does, and does not end the process. */
    signal(SIGXFSZ, SIG_IGN);
}

bool cli_interrupted(void) {
    return interrupted;
}

void cli_outlive_readers(void) {
    signal(SIGPIPE, SIG_IGN);
}

void cli_guard_streams(void) {
    /* Read-only, so that writing a result still fails. */
    int file = open("/dev/null", O_RDONLY);
    while (file >= 0 && file <= STDERR_FILENO)
        file = dup(file);
    if (file >= 0)
        close(file);
}

int cli_terminal_width(void) {
    const char *kind = getenv("TERM");
    if (!isatty(STDERR_FILENO) || (kind && strcmp(kind, "dumb") == 0))
        return 0;
    struct winsize window;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col ? window.ws_col : DEFAULT_COLUMNS;
}

bool cli_file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool cli_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
