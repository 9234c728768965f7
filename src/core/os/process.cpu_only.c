/* The library for embedding starts no process, so none is ever running. */
#include "core/os/process.h"

tl_ending tl_process_stop(tl_process *process) {
    (void)process;
    return (tl_ending){0};
}
