/* Runs a plan a launch at a time, and holds each fast kernel to the reference on the inputs that it really had. Errors
 * do not pass from task to task so, and the check stays tight however deep the network is. */
#include "ops/splice.h"
#include "plan/runner.h"
#include "plan/spot_check.h"

#include <stdlib.h>
#include <string.h>

typedef struct verifying {
    tl_runner *runner;
    const tl_bundle *bundle;
    const tl_launch *next_launch;
    tl_text *seen; /* by task: what tells its kernel from the others */
    tl_spot *spots;
    char *copies, *room; /* the second is what the bundle has left of the first */
    double worst;
} verifying;

static bool is_new(verifying *job, int t) {
    const tl_plan *plan = job->runner->plan;
    const tl_task *task = &plan->tasks[t].task;
    if (strcmp(task->label, "reference") == 0 && task->node->op != &tl_op_map)
        return false;
    tl_text_printf(&job->seen[t], "%s %s\n", task->node->op->name, task->label);
    tl_splice_definitions(&(tl_site){task->node, plan->graph->real}, &job->seen[t]);
    for (int earlier = 0; earlier < t; earlier++)
        if (strcmp(tl_text_string(&job->seen[earlier]), tl_text_string(&job->seen[t])) == 0)
            return false;
    return true;
}

/* Fresh memory is slow to touch, so one block serves every launch. */
static size_t most_bytes(const tl_plan *plan) {
    size_t most = 1;
    for (const tl_bundle *bundle = plan->bundles; bundle < plan->bundles + plan->bundle_count; bundle++) {
        size_t bytes = 0;
        for (int t = bundle->first; t < bundle->first + bundle->count; t++)
            bytes += tl_spot_bytes(plan->tasks[t].task.node);
        most = bytes > most ? bytes : most;
    }
    return most;
}

static talus_status copy_operands(verifying *job, int t, int first, int end) {
    const tl_runner *runner = job->runner;
    return tl_spot_download(&job->spots[t], runner->plan->device, runner->stream, runner->tasks[t].operands, first, end,
                            &job->room);
}

static void run_on_team(const tl_team *team, void *context) {
    const verifying *job = context;
    tl_run_tasks(job->runner, team, job->bundle->first, job->bundle->count);
}

static talus_status run_bundle(verifying *job) {
    const tl_plan *plan = job->runner->plan;
    if (plan->device->kind == TL_CPU) {
        tl_team_run(plan->threads, run_on_team, job);
        return TALUS_OK;
    }
    for (int64_t i = tl_piece_launch_count(tl_bundle_piece(plan, job->bundle, 0)); i > 0; i--)
        TL_TRY(plan->device->backend->launch(job->runner->stream, job->next_launch++));
    return TALUS_OK;
}

static talus_status check_bundle(verifying *job) {
    const tl_plan *plan = job->runner->plan;
    job->room = job->copies;
    int first = job->bundle->first, end = job->bundle->leads ? first : first + job->bundle->count;
    for (int t = first; t < end; t++)
        if (is_new(job, t)) {
            job->spots[t] = (tl_spot){plan->tasks[t].task.node, plan->graph->real,
                                      .rounds_operands = plan->tasks[t].task.rounds_to_bf16};
            TL_TRY(copy_operands(job, t, 0, job->spots[t].node->input_count));
        }
    TL_TRY(run_bundle(job));
    for (int t = first; t < end; t++) {
        const tl_node *node = job->spots[t].node;
        if (!node)
            continue;
        TL_TRY(copy_operands(job, t, node->input_count, node->input_count + node->output_count));
        talus_status status = tl_spot_check(&job->spots[t], &job->worst);
        if (status != TALUS_OK)
            return tl_fail_at(status, "layer \"%s\": %s's %s (%s)", node->origin ? node->origin : "-",
                              plan->device->name, node->op->name, plan->tasks[t].task.label);
    }
    return TALUS_OK;
}

talus_status tl_runner_verify(tl_runner *runner, double *worst) {
    const tl_plan *plan = runner->plan;
    size_t count = (size_t)plan->facts.tasks + 1;
    verifying job = {runner, plan->bundles, runner->launches, calloc(count, sizeof(tl_text)),
                     calloc(count, sizeof(tl_spot))};
    job.copies = malloc(most_bytes(plan));
    talus_status status = job.seen && job.spots && job.copies ? TALUS_OK : tl_out_of_memory();
    for (; status == TALUS_OK && job.bundle < plan->bundles + plan->bundle_count; job.bundle++)
        status = check_bundle(&job);
    for (size_t t = 0; job.seen && t < count; t++)
        tl_text_release(&job.seen[t]);
    free(job.seen);
    free(job.spots);
    free(job.copies);
    *worst = job.worst;
    return status == TALUS_OK ? plan->device->backend->wait(runner->stream) : status;
}
