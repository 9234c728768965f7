/* The executor. All that a run needs is worked out when its runner is made: on the CPU a run is one parallel region, on
 * CUDA one replay of a graph, and on OpenCL a list of launches. */
#include "plan/runner.h"

#include "ops/splice.h"

#include <stdlib.h>

static tl_buffer buffer_at(const tl_runner *runner, const tl_place *place) {
    if (place->bytes == 0)
        return (tl_buffer){0};
    return (tl_buffer){(char *)runner->workspace[place->allocation].handle + place->offset, place->bytes};
}

static talus_status bind_task(tl_runner *runner, const tl_placed_task *placed, const tl_buffer *slots,
                              tl_bound_task *bound) {
    const tl_node *node = placed->task.node;
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        const tl_value *value = tl_node_operand(node, i);
        tl_buffer buffer =
            value->slot == TL_NO_SLOT ? buffer_at(runner, &runner->plan->places[value->id]) : slots[value->slot];
        if (buffer.bytes < tl_value_bytes(value))
            return tl_fail(TALUS_INTERNAL, "slot %d has %zu bytes, but its tensor of shape %s needs %zu", value->slot,
                           buffer.bytes, tl_shape_label(&value->shape).text, tl_value_bytes(value));
        bound->operands[i] = buffer;
        bound->addresses[i] = buffer.handle;
    }
    bound->scratch = buffer_at(runner, &placed->scratch);
    bound->tickets = buffer_at(runner, &placed->tickets);
    bound->addresses[node->input_count + node->output_count] = bound->tickets.handle;
    return tl_start_tickets(&placed->task, runner->plan->device, runner->stream, bound->operands, bound->tickets);
}

static talus_status bind_launch(tl_runner *runner, const tl_bundle *bundle, tl_launch *launch) {
    tl_buffer *arguments =
        tl_arena_alloc(&runner->arena, (size_t)bundle->count * (TL_MAX_OPERANDS + 2), sizeof(tl_buffer));
    if (!arguments)
        return tl_out_of_memory();
    int count = 0;
    for (int t = bundle->first; t < bundle->first + bundle->count; t++) {
        const tl_bound_task *bound = &runner->tasks[t];
        count += tl_piece_buffers(&runner->plan->tasks[t].task, bound->operands, bound->scratch, bound->tickets,
                                  arguments + count);
    }
    *launch = tl_piece_launch(tl_bundle_piece(runner->plan, bundle, 0), bundle->function, arguments, count);
    launch->groups = bundle->groups;
    launch->shared_bytes = bundle->shared_bytes;
    return TALUS_OK;
}

static bool can_be_recorded(const tl_plan *plan) {
    for (int t = 0; t < plan->facts.tasks; t++)
        if (plan->tasks[t].task.waits_for_host)
            return false;
    return plan->device->backend->record && plan->facts.launches;
}

static talus_status bind(tl_runner *runner, const tl_buffer *slots) {
    const tl_plan *plan = runner->plan;
    const tl_backend *backend = plan->device->backend;
    runner->workspace = tl_arena_alloc(&runner->arena, (size_t)plan->allocation_count, sizeof(tl_buffer));
    runner->tasks = tl_arena_alloc(&runner->arena, (size_t)plan->facts.tasks, sizeof(tl_bound_task));
    runner->launches = tl_arena_alloc(&runner->arena, (size_t)plan->facts.launches, sizeof(tl_launch));
    if (!runner->workspace || !runner->tasks || !runner->launches)
        return tl_out_of_memory();
    for (int i = 0; i < plan->allocation_count; i++)
        TL_TRY(backend->allocate(plan->device, plan->allocation_bytes[i], &runner->workspace[i]));
    for (int t = 0; t < plan->facts.tasks; t++)
        TL_TRY(bind_task(runner, &plan->tasks[t], slots, &runner->tasks[t]));
    if (plan->device->kind == TL_CPU)
        return TALUS_OK;
    tl_launch *launch = runner->launches;
    for (const tl_bundle *bundle = plan->bundles; bundle < plan->bundles + plan->bundle_count; bundle++) {
        TL_TRY(bind_launch(runner, bundle, launch++));
        for (int64_t i = 1; i < tl_bundle_piece(plan, bundle, 0)->repeats; i++, launch++)
            *launch = launch[-1];
    }
    if (can_be_recorded(plan))
        return backend->record(runner->stream, runner->launches, plan->facts.launches, &runner->recording);
    return TALUS_OK;
}

talus_status tl_runner_create(const tl_plan *plan, tl_stream *stream, const tl_buffer *slots, tl_runner **runner) {
    tl_runner *made = calloc(1, sizeof *made);
    *runner = NULL;
    if (!made)
        return tl_out_of_memory();
    made->plan = plan;
    made->stream = stream;
    talus_status status = bind(made, slots);
    if (status == TALUS_OK)
        *runner = made;
    else
        tl_runner_destroy(made);
    return status;
}

void tl_runner_destroy(tl_runner *runner) {
    if (!runner)
        return;
    const tl_plan *plan = runner->plan;
    const tl_backend *backend = plan->device->backend;
    if (runner->recording)
        backend->release_recording(plan->device, runner->recording);
    for (int i = 0; runner->workspace && i < plan->allocation_count; i++)
        backend->release(plan->device, runner->workspace[i]);
    tl_arena_release(&runner->arena);
    free(runner);
}

void tl_run_tasks(const tl_runner *runner, const tl_team *team, int first, int count) {
    for (int t = first; t < first + count; t++) {
        const tl_task *task = &runner->plan->tasks[t].task;
        task->run(task, team, runner->tasks[t].addresses, runner->tasks[t].scratch.handle);
    }
    tl_team_barrier(team);
}

static void run_on_team(const tl_team *team, void *context) {
    const tl_runner *runner = context;
    const tl_plan *plan = runner->plan;
    for (int64_t run = 0; run < runner->times; run++)
        for (const tl_bundle *bundle = plan->bundles; bundle < plan->bundles + plan->bundle_count; bundle++)
            tl_run_tasks(runner, team, bundle->first, bundle->count);
}

talus_status tl_runner_run(tl_runner *runner, int64_t times) {
    const tl_plan *plan = runner->plan;
    const tl_backend *backend = plan->device->backend;
    if (plan->device->kind == TL_CPU) {
        runner->times = times;
        tl_team_run(plan->threads, run_on_team, runner);
        return TALUS_OK;
    }
    for (int64_t run = 0; run < times; run++) {
        if (runner->recording)
            TL_TRY(backend->replay(runner->stream, runner->recording));
        else
            for (int b = 0; b < plan->facts.launches; b++)
                TL_TRY(backend->launch(runner->stream, &runner->launches[b]));
    }
    return TALUS_OK;
}
