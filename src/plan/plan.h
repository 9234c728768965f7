/* A graph made ready for one device: fused, scheduled, given kernels and laid out in memory.
 * A plan is immutable and may be shared by threads; each caller runs it through a runner of its own. */
#pragma once

#include "device/device.h"
#include "ir/graph.h"

typedef struct tl_plan tl_plan;
typedef struct tl_runner tl_runner;

typedef enum tl_choice {
    TL_CHOOSE_KNOWN,     /* the timed choice if the cache has one, else by rule */
    TL_CHOOSE_BY_TIMING, /* time the candidates that the cache has no choice for: seconds on a GPU */
    TL_CHOOSE_BY_RULE,   /* the same kernels, and so the same bits, on every run with as many threads */
    TL_CHOOSE_REFERENCE  /* reference kernels and no fusion: what the others are checked against */
} tl_choice;

typedef struct tl_plan_options {
    tl_choice choice;
    int threads; /* on the CPU; 0 means the device's `processors` */
    int option;  /* by rule: each node takes this one of its options, modulo their number. Checks run through them */
    bool prefers_libraries; /* for checks: each node that cuDNN or cuBLASLt can run goes to them */
    bool tf32;              /* products may round f32 operands: for tensor cores, or on a CPU to bf16 */
    bool trusts_kernels;    /* a user's kernels may be compiled and run */
} tl_plan_options;

/* Takes over `graph`, even on failure; a failed graph gives its status. Keeps no device memory but its kernels. */
talus_status tl_plan_create(tl_graph *graph, tl_device *device, const tl_plan_options *options, tl_plan **plan);
void tl_plan_destroy(tl_plan *plan); /* after its runners; accepts NULL */

typedef struct tl_plan_facts {
    size_t workspace_bytes; /* what each runner allocates */
    int launches;           /* on the CPU, stages between barriers */
    int tasks;
    int most_options;    /* of any one node */
    int compiled, timed; /* programs compiled and nodes timed now, because the cache lacked them */
} tl_plan_facts;

tl_plan_facts tl_plan_get_facts(const tl_plan *plan);
/* Appends a line for each task: its launch, layer, operation and kernel. */
void tl_plan_describe(const tl_plan *plan, tl_text *text);

/* `slots` has a buffer for each external of the graph, in order; the list is copied. The buffers and `stream` stay
 * the caller's, and must outlive the runner. */
talus_status tl_runner_create(const tl_plan *plan, tl_stream *stream, const tl_buffer *slots, tl_runner **runner);
void tl_runner_destroy(tl_runner *runner); /* accepts NULL */
/* Runs the plan `times` times, with no allocation. On a GPU the work is only queued on the stream. */
talus_status tl_runner_run(tl_runner *runner, int64_t times);

/* Its text lasts as long as the plan. */
typedef struct tl_task_profile {
    const char *origin; /* the layer, or NULL */
    const char *operation, *kernel;
    double seconds;           /* tasks that share a launch share its time, by their groups */
    double bytes, arithmetic; /* the least that it must move and compute */
} tl_task_profile;

/* Runs the plan once, more slowly, waits for it, and describes each of its tasks in the order that they ran. */
talus_status tl_runner_profile(tl_runner *runner, tl_task_profile *tasks);

/* Runs the plan once, slowly, and checks a sample of each fast kernel's outputs against the reference. Sets the largest
 * relative error; one that rounding does not explain gives TALUS_DEVICE_FAILED. */
talus_status tl_runner_verify(tl_runner *runner, double *worst);
