/* One run of a plan, with each task timed apart. */
#include "core/numbers.h"
#include "core/os/clock.h"
#include "plan/runner.h"

#include <math.h>
#include <stdlib.h>

static tl_task_profile describe(const tl_task *task) {
    const tl_node *node = task->node;
    tl_task_profile profile = {.origin = node->origin, .operation = node->op->name, .kernel = task->label};
    for (int i = 0; i < node->input_count; i++) {
        const tl_value *value = node->inputs[i].value;
        /* Of a whole data set, a step takes one batch. */
        bool is_sampled = i < node->op_input_count && !node->op->arithmetic && value->slot != TL_NO_SLOT && node->count;
        double share = is_sampled && value->count > node->count ? (double)node->count / (double)value->count : 1;
        profile.bytes += share * (double)tl_value_bytes(value);
    }
    for (int i = 0; i < node->output_count; i++)
        profile.bytes += (double)tl_value_bytes(node->outputs[i].value);
    profile.arithmetic = node->op->arithmetic ? node->op->arithmetic(node) : 0;
    return profile;
}

typedef struct profiling {
    const tl_runner *runner;
    tl_task_profile *tasks;
    double *own_seconds; /* by thread */
} profiling;

/* A thread that wakes late may find its work done by the others, so the longest time counts. */
static void profile_on_team(const tl_team *team, void *context) {
    const profiling *job = context;
    const tl_plan *plan = job->runner->plan;
    tl_team_barrier(team);
    for (int t = 0; t < plan->facts.tasks; t++) {
        double started = tl_seconds();
        tl_run_tasks(job->runner, team, t, 1);
        job->own_seconds[team->rank] = tl_seconds() - started;
        tl_team_barrier(team);
        for (int rank = 0; team->rank == 0 && rank < team->size; rank++)
            job->tasks[t].seconds = fmax(job->tasks[t].seconds, job->own_seconds[rank]);
        tl_team_barrier(team);
    }
}

static talus_status time_launches(const tl_runner *runner, double *seconds) {
    const tl_backend *backend = runner->plan->device->backend;
    int count = runner->plan->facts.launches;
    if (backend->time)
        return backend->time(runner->stream, runner->launches, count, seconds);
    TL_TRY(backend->wait(runner->stream));
    for (int i = 0; i < count; i++) {
        double started = tl_seconds();
        TL_TRY(backend->launch(runner->stream, &runner->launches[i]));
        TL_TRY(backend->wait(runner->stream));
        seconds[i] = tl_seconds() - started;
    }
    return TALUS_OK;
}

static void share_out(const tl_plan *plan, const double *seconds, tl_task_profile *tasks) {
    for (const tl_bundle *bundle = plan->bundles; bundle < plan->bundles + plan->bundle_count; bundle++)
        for (int64_t repeat = tl_piece_launch_count(tl_bundle_piece(plan, bundle, 0)); repeat > 0; repeat--, seconds++)
            for (int i = 0; i < bundle->count; i++)
                tasks[bundle->first + i].seconds +=
                    *seconds * (double)tl_bundle_piece(plan, bundle, i)->groups / (double)bundle->groups;
}

talus_status tl_runner_profile(tl_runner *runner, tl_task_profile *tasks) {
    const tl_plan *plan = runner->plan;
    for (int t = 0; t < plan->facts.tasks; t++)
        tasks[t] = describe(&plan->tasks[t].task);
    double *seconds = calloc((size_t)tl_max(plan->facts.launches, plan->threads), sizeof *seconds);
    if (!seconds)
        return tl_out_of_memory();
    talus_status status = TALUS_OK;
    if (plan->device->kind == TL_CPU)
        tl_team_run(plan->threads, profile_on_team, &(profiling){runner, tasks, seconds});
    else if ((status = time_launches(runner, seconds)) == TALUS_OK)
        share_out(plan, seconds, tasks);
    free(seconds);
    return status;
}
