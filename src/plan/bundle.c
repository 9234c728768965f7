/* A small network's step is bound by its launches, not by their work. So on CUDA the small tasks of one stage share a
 * launch, and the step stays a straight line of kernels, each set up while the one before it runs. */
#include "core/numbers.h"
#include "kernel/compile.h"
#include "plan/inside.h"

/* A kernel's arguments must fit in 4 KiB. */
enum { MOST_PIECES = 12, MOST_BUFFERS = 256 };

/* A launch has the registers and shared memory of its hungriest piece, which would starve a task of many light groups.
 */
static bool is_small(const tl_plan *plan, const tl_placed_task *placed) {
    return placed->task.piece.groups <= 4 * (int64_t)plan->device->processors;
}

static bool may_join(const tl_plan *plan, const tl_bundle *bundle, const tl_placed_task *next) {
    const tl_placed_task *first = &plan->tasks[bundle->first];
    if (plan->device->kind == TL_OPENCL)
        return false;
    if (plan->device->kind == TL_CPU)
        return true;
    if (tl_piece_is_solitary(&first->task.piece) || tl_piece_is_solitary(&next->task.piece))
        return false;
    int buffers = next->task.piece.buffer_count;
    for (int i = 0; i < bundle->count; i++)
        buffers += first[i].task.piece.buffer_count;
    bool alike = !bundle->shared_bytes && !next->task.piece.shared_bytes;
    return bundle->count < MOST_PIECES && buffers <= MOST_BUFFERS &&
           (alike || (is_small(plan, next) && (bundle->shared_bytes || is_small(plan, first))));
}

/* Groups start in order, so the heaviest go first within each stage and the light ones fill the gaps. */
static void sort_heavy_first(tl_plan *plan) {
    for (int i = 1; i < plan->facts.tasks; i++) {
        tl_placed_task moved = plan->tasks[i];
        int at = i;
        for (; at > 0 && plan->tasks[at - 1].stage == moved.stage; at--) {
            const tl_piece *before = &plan->tasks[at - 1].task.piece, *piece = &moved.task.piece;
            if (before->shared_bytes != piece->shared_bytes ? before->shared_bytes > piece->shared_bytes
                                                            : before->groups <= piece->groups)
                break;
            plan->tasks[at] = plan->tasks[at - 1];
        }
        plan->tasks[at] = moved;
    }
}

static talus_status assemble(const tl_plan *plan, const tl_bundle *bundle, tl_program *program) {
    const tl_piece *pieces[MOST_PIECES];
    for (int i = 0; i < bundle->count; i++)
        pieces[i] = tl_bundle_piece(plan, bundle, i);
    program->shared_bytes = bundle->shared_bytes;
    return tl_assemble(plan->device, plan->graph->real, pieces, bundle->count, &program->source);
}

static talus_status compile_bundles(tl_plan *plan) {
    int count = plan->bundle_count;
    tl_program *programs = tl_graph_alloc(plan->graph, (size_t)count, sizeof *programs);
    if (!programs)
        return plan->graph->status;
    talus_status status = TALUS_OK;
    for (int i = 0; i < count && status == TALUS_OK; i++)
        status = assemble(plan, &plan->bundles[i], &programs[i]);
    if (status == TALUS_OK)
        status = tl_compile(plan->device, programs, count);
    for (int i = 0; i < count; i++) {
        plan->bundles[i].function = programs[i].function;
        plan->bundles[i].is_shared = programs[i].is_shared;
        plan->facts.compiled += programs[i].was_compiled;
        tl_text_release(&programs[i].source);
    }
    return status;
}

static void add_piece(tl_plan *plan, tl_bundle *bundle) {
    const tl_piece *piece = tl_bundle_piece(plan, bundle, bundle->count);
    plan->facts.launches += bundle->count++ ? 0 : (int)tl_piece_launch_count(piece);
    bundle->groups += piece->groups;
    bundle->shared_bytes = (int)tl_max(bundle->shared_bytes, piece->shared_bytes);
}

static tl_bundle *start_bundle(tl_plan *plan, int first, bool leads) {
    plan->bundles[plan->bundle_count] = (tl_bundle){.first = first, .leads = leads};
    return &plan->bundles[plan->bundle_count++];
}

/* Gives the first task of the next stage. */
static int bundle_stage(tl_plan *plan, int first) {
    int end = first;
    for (; end < plan->facts.tasks && plan->tasks[end].stage == plan->tasks[first].stage; end++)
        if (!tl_piece_is_empty(&plan->tasks[end].task.lead))
            add_piece(plan, start_bundle(plan, end, true));
    tl_bundle *bundle = NULL;
    for (int i = first; i < end; i++) {
        if (!bundle || !may_join(plan, bundle, &plan->tasks[i]))
            bundle = start_bundle(plan, i, false);
        add_piece(plan, bundle);
    }
    return end;
}

talus_status tl_bundle_tasks(tl_plan *plan) {
    plan->bundles = tl_graph_alloc(plan->graph, 2 * (size_t)plan->facts.tasks, sizeof(tl_bundle));
    if (!plan->bundles)
        return plan->graph->status;
    if (plan->device->kind == TL_CUDA)
        sort_heavy_first(plan);
    for (int first = 0; first < plan->facts.tasks;)
        first = bundle_stage(plan, first);
    return plan->device->kind == TL_CPU ? TALUS_OK : compile_bundles(plan);
}
