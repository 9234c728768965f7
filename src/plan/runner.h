/* A runner as the files that run and profile it see it. Its arena holds its lists. */
#pragma once

#include "plan/inside.h"

typedef struct tl_bound_task {
    tl_buffer operands[TL_MAX_OPERANDS], scratch, tickets;
    void *addresses[TL_MAX_OPERANDS + 1];
} tl_bound_task;

struct tl_runner {
    const tl_plan *plan;
    tl_stream *stream;
    tl_arena arena;
    tl_buffer *workspace; /* the allocations */
    tl_bound_task *tasks;
    tl_launch *launches; /* each bundle's, as often as it repeats */
    tl_recording *recording;
    int64_t times; /* of the run in progress */
};

/* On the CPU, for each thread of a team: runs some tasks of one stage, and waits for the other threads. */
void tl_run_tasks(const tl_runner *runner, const tl_team *team, int first, int count);
