/* Threads that run one function together. Teams keep working in a forked child. */
#pragma once

#include <stdint.h>

typedef struct tl_team {
    int rank, size; /* this thread, of how many */
    struct tl_barrier *barrier;
} tl_team;

/* Calls `work` on each thread of a team, and returns when all are done. The team may be smaller than `threads`. */
void tl_team_run(int threads, void (*work)(const tl_team *team, void *context), void *context);

/* Waits until every thread of the team has called it. */
void tl_team_barrier(const tl_team *team);

typedef struct tl_range {
    int64_t begin, end;
} tl_range;

/* This thread's even part of `count` things. */
static inline tl_range tl_team_share(const tl_team *team, int64_t count) {
    return (tl_range){count * team->rank / team->size, count * (team->rank + 1) / team->size};
}

/* Calls `work` on parts of `count` things, each of about `size` elements: on all cores if they are enough to repay it.
 */
void tl_share_out(int64_t count, int64_t size, void (*work)(tl_range part, void *context), void *context);
