#include "plan/choose.h"
#include "plan/inside.h"
#include "plan/passes.h"

#include <stdlib.h>

static talus_status check_precision(const tl_plan *plan) {
    const tl_graph *graph = plan->graph;
    bool uses_f64 = graph->real == TALUS_F64;
    for (int i = 0; i < graph->value_count; i++)
        uses_f64 |= graph->values[i]->dtype == TALUS_F64;
    if (uses_f64 && !plan->device->has_f64)
        return tl_fail(TALUS_NO_DEVICE, "%s (%s) has no f64 arithmetic; use f32 data and --dtype f32, or --device cpu",
                       plan->device->name, plan->device->model);
    return TALUS_OK;
}

static tl_site site_of(tl_site site, const tl_node *node, const int *stages) {
    site.node = node;
    for (int i = 0; i < node->input_count; i++) {
        const tl_node *producer = node->inputs[i].value->producer;
        site.settled |= (uint32_t)(!producer || stages[producer->id] + 1 < stages[node->id]) << i;
    }
    return site;
}

/* The direction changes the order of sums, so it must not depend on how large the data set in a slot is. */
static bool sweeps_the_cache(const tl_node *node) {
    const int64_t many = 1 << 23;
    const tl_value *first = node->input_count > 0 ? node->inputs[0].value : NULL;
    return node->count >= many || (first && first->slot == TL_NO_SLOT && first->count >= many);
}

static talus_status make(tl_plan *plan, const tl_plan_options *options) {
    tl_graph *graph = plan->graph;
    TL_TRY(graph->status);
    TL_TRY(check_precision(plan));
    graph->origin = NULL;
    const tl_site anywhere = {.real = graph->real,
                              .device = plan->device,
                              .threads = plan->threads,
                              .arena = &graph->arena,
                              .tf32 = options->tf32,
                              .trusts_kernels = options->trusts_kernels,
                              .exhaustive = options->option > 0};
    tl_prune(graph);
    if (options->choice != TL_CHOOSE_REFERENCE) {
        tl_recast(graph, &anywhere);
        tl_fuse(graph, &anywhere);
        tl_recompute(graph, &anywhere);
        tl_share_equal_sums(graph);
        tl_pack_masks(graph, &anywhere);
        tl_drop_unread_stores(graph);
    }
    const int *stages = tl_schedule(graph);
    plan->tasks = tl_graph_alloc(graph, (size_t)graph->node_count, sizeof *plan->tasks);
    if (!stages || !plan->tasks)
        return graph->status;
    plan->facts.tasks = graph->node_count;
    for (int n = 0, large = 0; n < graph->node_count; n++) {
        tl_site site = site_of(anywhere, graph->nodes[n], stages);
        site.backwards = sweeps_the_cache(site.node) && large++ % 2;
        plan->tasks[n].stage = stages[n];
        TL_TRY(tl_choose_kernel(&site, plan->device, options, &plan->tasks[n].task, &plan->facts));
    }
    TL_TRY(tl_bundle_tasks(plan));
    return tl_place_memory(plan);
}

talus_status tl_plan_create(tl_graph *graph, tl_device *device, const tl_plan_options *options, tl_plan **plan) {
    tl_plan *made = graph ? calloc(1, sizeof *made) : NULL;
    *plan = NULL;
    if (!made) {
        tl_graph_destroy(graph);
        return tl_out_of_memory();
    }
    made->graph = graph;
    made->device = device;
    made->threads = device->kind != TL_CPU ? 1 : options->threads > 0 ? options->threads : device->processors;
    talus_status status = make(made, options);
    if (status == TALUS_OK)
        *plan = made;
    else
        tl_plan_destroy(made);
    return status;
}

void tl_plan_destroy(tl_plan *plan) {
    if (!plan)
        return;
    for (int i = 0; i < plan->bundle_count; i++)
        if (plan->bundles[i].function && !plan->bundles[i].is_shared)
            plan->device->backend->unload(plan->device, plan->bundles[i].function);
    for (int i = 0; i < plan->facts.tasks; i++)
        if (plan->tasks[i].task.release)
            plan->tasks[i].task.release(&plan->tasks[i].task);
    tl_graph_destroy(plan->graph);
    free(plan);
}

tl_plan_facts tl_plan_get_facts(const tl_plan *plan) {
    return plan->facts;
}

void tl_plan_describe(const tl_plan *plan, tl_text *text) {
    for (int b = 0; b < plan->bundle_count; b++)
        for (int i = 0; i < plan->bundles[b].count && !plan->bundles[b].leads; i++) {
            const tl_task *task = &plan->tasks[plan->bundles[b].first + i].task;
            const tl_node *node = task->node;
            tl_text_printf(text, "%3d  %-12s %-22s %3d terms  %s\n", b + 1, node->origin ? node->origin : "-",
                           node->op->name, node->term_count, task->label);
        }
}
