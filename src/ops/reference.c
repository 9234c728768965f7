#include "ops/reference.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/cpu/epilogue.h"
#include "ops/splice.h"

typedef struct reference {
    tl_cpu_kernel *kernel;           /* NULL for a map */
    const tl_cpu_epilogue *epilogue; /* NULL if the kernel can write the result to its place */
    talus_dtype real;
} reference;

/* Whole cache lines, so that threads do not share one. */
enum { SHARE_UNIT = 64 };

static void run_kernel(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const tl_node *node = task->node;
    const reference *state = task->state;
    int result_type = state->real;
    void *arguments[3 + TL_MAX_OPERANDS] = {(void *)node->params, scratch, &result_type};
    if (node->count && !state->epilogue) {
        arguments[1] = buffers[node->input_count + node->op_output_count];
        result_type = node->outputs[node->op_output_count].value->dtype;
    }
    for (int i = 0; i < node->op_input_count; i++)
        arguments[3 + i] = buffers[i];
    for (int i = 0; i < node->op_output_count; i++)
        arguments[3 + node->op_input_count + i] = buffers[node->input_count + i];
    tl_range groups = tl_team_share(team, node->groups);
    for (int64_t group = groups.begin; group < groups.end; group++)
        state->kernel(group, arguments);
}

static void run(const tl_task *task, const tl_team *team, void *const *buffers, void *scratch) {
    const reference *state = task->state;
    if (state->kernel)
        run_kernel(task, team, buffers, scratch);
    if (!state->epilogue)
        return;
    if (state->kernel)
        tl_team_barrier(team);
    tl_range units = tl_team_share(team, tl_ceil_div(task->node->count, SHARE_UNIT));
    int64_t first = units.begin * SHARE_UNIT, end = tl_min(units.end * SHARE_UNIT, task->node->count);
    const char *result = state->kernel ? (char *)scratch + (size_t)first * tl_dtype_size(state->real) : NULL;
    if (first < end)
        tl_cpu_epilogue_apply(state->epilogue, buffers, first, end - first, result);
}

talus_status tl_reference_prepare(const tl_site *site, tl_task *task) {
    const tl_node *node = site->node;
    if (node->op->prepare)
        return node->op->prepare(site, task);
    if (site->device->kind != TL_CPU)
        return tl_specialise(site, &(tl_specialisation){.path = node->op->kernel_path, .groups = node->groups}, task);
    reference *state = tl_arena_alloc(site->arena, 1, sizeof *state);
    if (!state)
        return tl_out_of_memory();
    *state = (reference){.kernel = node->op->compiled[site->real == TALUS_F64], .real = site->real};
    if (node->count && !tl_node_only_stores(node)) {
        state->epilogue = tl_cpu_epilogue_prepare(site);
        if (!state->epilogue)
            return tl_out_of_memory();
        task->scratch_bytes = state->kernel ? (size_t)node->count * tl_dtype_size(site->real) : 0;
    }
    task->run = run;
    task->state = state;
    return TALUS_OK;
}
