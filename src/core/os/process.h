/* A child process started from a program held in memory, and the channel between the two.
 * Nothing here depends on how the host treats SIGCHLD or SIGPIPE. */
#pragma once

#include "core/text.h"

/* A zeroed tl_process is not running. tl_process_stop must follow every start that succeeded. */
typedef struct tl_process {
    int id;
    int channel, output;
    char printed[256]; /* the end of what it has printed, which is otherwise discarded */
} tl_process;

typedef enum tl_transfer { TL_TRANSFERRED, TL_CHANNEL_CLOSED, TL_TIMED_OUT } tl_transfer;

/* Runs `image` from memory or, where that is forbidden, from a temporary file. The child is out of reach of Ctrl-C.
 * `environment` is from tl_environment_copy, or NULL for the present one. */
talus_status tl_process_start(tl_process *process, const char *name, const void *image, size_t size,
                              char *const *environment);

/* For src/core/os: starts a program in a process group of its own, printing to `output`. `channel` may be -1 for none.
 * Gives 0 or an errno. */
int tl_process_spawn(const char *path, const char *const *words, char *const *environment, int channel, int output,
                     int *id);

/* Each moves all the bytes, or gives up after `seconds`. */
tl_transfer tl_process_send(tl_process *process, const void *bytes, size_t size, double seconds);
tl_transfer tl_process_receive(tl_process *process, void *bytes, size_t size, double seconds);

typedef struct tl_ending {
    bool own_fault;      /* it crashed or exited, as opposed to being killed, or nobody knows */
    tl_label how;        /* "crashed (Segmentation fault)" */
    tl_label last_words; /* the last line that it printed */
} tl_ending;

/* Kills the child and its own children if they still run. Does nothing to a process that is not running. */
tl_ending tl_process_stop(tl_process *process);

/* In the child: gives the way to the parent, for send and receive. */
tl_process tl_process_join_parent(void);

/* In the child: ends it after `seconds` unless called again, so that it cannot hang on after its parent has gone. */
void tl_process_limit_life(double seconds);

/* In the child: ends it at once, without the exit handlers of the libraries that it opened. */
_Noreturn void tl_process_leave(void);
