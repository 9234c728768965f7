/* A plan as the files that make and run it see it. The graph's arena holds all of its lists. */
#pragma once

#include "ops/op.h"
#include "plan/plan.h"

/* In the workspace. */
typedef struct tl_place {
    int allocation;
    size_t offset, bytes;
} tl_place;

typedef struct tl_placed_task {
    tl_task task;
    int stage;
    tl_place scratch, tickets;
} tl_placed_task;

/* Consecutive tasks of one stage: one launch on a GPU, and the work between two barriers on the CPU. */
typedef struct tl_bundle {
    int first, count;
    bool leads; /* it is the lead piece of task `first` alone */
    int64_t groups;
    int shared_bytes;
    tl_function *function;
    bool is_shared; /* an earlier bundle holds `function` */
} tl_bundle;

struct tl_plan {
    tl_graph *graph;
    tl_device *device;
    int threads;
    tl_placed_task *tasks; /* in stage order */
    tl_bundle *bundles;
    int bundle_count;
    tl_place *places; /* by value */
    int allocation_count;
    size_t *allocation_bytes;
    tl_plan_facts facts;
};

static inline const tl_piece *tl_bundle_piece(const tl_plan *plan, const tl_bundle *bundle, int i) {
    const tl_task *task = &plan->tasks[bundle->first + i].task;
    return bundle->leads ? &task->lead : &task->piece;
}

/* Gives each task's values and scratch memory a place in the workspace. */
talus_status tl_place_memory(tl_plan *plan);

/* Groups the tasks into bundles, and on a GPU compiles and loads each. */
talus_status tl_bundle_tasks(tl_plan *plan);
