/* The memory pass: tensors whose lives do not overlap share bytes. The largest are placed first.
 *
 * Where a buffer is an address, the workspace is one allocation, and each tensor takes the lowest offset that is free
 * from the stage that writes it to the last that reads it. OpenCL has only sub-buffers for that, and NVIDIA's driver
 * crashes on ones that overlap; so there each tensor takes the first whole allocation that is free. */
#include "core/numbers.h"
#include "plan/inside.h"

#include <limits.h>
#include <stdlib.h>

typedef struct block {
    tl_place *place;
    size_t bytes;
    int first_stage, last_stage, serial;
} block;

typedef struct block_list {
    block *items;
    int count;
    size_t alignment;
} block_list;

static void add_block(block_list *list, tl_place *place, size_t bytes, int first_stage, int last_stage) {
    place->bytes = bytes;
    if (bytes == 0)
        return;
    size_t rounded = (size_t)tl_round_up((int64_t)bytes, (int64_t)list->alignment);
    list->items[list->count] = (block){place, rounded, first_stage, last_stage, list->count};
    list->count++;
}

/* Of a value in the workspace. */
typedef struct life {
    int last_stage, last_readers; /* the second counts the inputs of that stage that read it */
    int block;
    const tl_place *home; /* its own, or that of the value that it overwrites */
} life;

static void find_last_readers(const tl_plan *plan, life *lives) {
    for (const tl_placed_task *placed = plan->tasks; placed < plan->tasks + plan->facts.tasks; placed++)
        for (int i = 0; i < placed->task.node->input_count; i++) {
            life *read = &lives[placed->task.node->inputs[i].value->id];
            read->last_readers = read->last_stage == placed->stage ? read->last_readers + 1 : 1;
            read->last_stage = placed->stage;
        }
}

/* An epilogue may store over what it is the last to load. On a CPU that saves fetching the lines that it writes. */
static life *overwritable(const tl_placed_task *placed, int output, life *lives) {
    const tl_node *node = placed->task.node;
    if (output < node->op_output_count || node->outputs[output].is_summed)
        return NULL;
    const tl_value *stored = node->outputs[output].value;
    for (int i = node->op_input_count; i < node->input_count; i++) {
        const tl_value *loaded = node->inputs[i].value;
        life *ending = &lives[loaded->id];
        if (ending->home && ending->last_stage == placed->stage && ending->last_readers == 1 &&
            loaded->dtype == stored->dtype && !loaded->is_bits && !stored->is_bits && loaded->count == stored->count &&
            tl_access_is_identity(&node->inputs[i].access, node->count))
            return ending;
    }
    return NULL;
}

static void add_output(tl_plan *plan, const tl_placed_task *placed, int output, block_list *list, life *lives) {
    const tl_value *value = placed->task.node->outputs[output].value;
    if (value->slot != TL_NO_SLOT || value->count == 0)
        return;
    life *own = &lives[value->id], *earlier = overwritable(placed, output, lives);
    own->block = earlier ? earlier->block : list->count;
    if (earlier)
        earlier->last_readers = 0;
    else
        add_block(list, &plan->places[value->id], tl_value_bytes(value), placed->stage, placed->stage);
    list->items[own->block].last_stage = (int)tl_max(own->last_stage, placed->stage);
    own->home = list->items[own->block].place;
}

static void list_blocks(tl_plan *plan, block_list *list, life *lives) {
    find_last_readers(plan, lives);
    for (tl_placed_task *placed = plan->tasks; placed < plan->tasks + plan->facts.tasks; placed++) {
        for (int i = 0; i < placed->task.node->output_count; i++)
            add_output(plan, placed, i, list, lives);
        add_block(list, &placed->scratch, placed->task.scratch_bytes, placed->stage, placed->stage);
        add_block(list, &placed->tickets, (size_t)placed->task.ticket_count * sizeof(uint32_t), 0, INT_MAX);
    }
}

static int larger_first(const void *left, const void *right) {
    const block *a = left, *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? 1 : -1) : a->serial - b->serial;
}

static bool alive_together(const block *a, const block *b) {
    return a->first_stage <= b->last_stage && b->first_stage <= a->last_stage;
}

static bool lies_after(const tl_place *a, const tl_place *b) {
    return a->allocation != b->allocation ? a->allocation > b->allocation : a->offset > b->offset;
}

/* `placed` is kept in order of place, so one pass finds the first gap. */
static void place_block(block *next, const block **placed, int placed_count, bool by_address) {
    tl_place *place = next->place;
    for (int i = 0; i < placed_count; i++) {
        const tl_place *other = placed[i]->place;
        size_t other_end = other->offset + placed[i]->bytes;
        if (!alive_together(placed[i], next) || other->allocation != place->allocation)
            continue;
        if (!by_address)
            place->allocation++;
        else if (other->offset < place->offset + next->bytes && other_end > place->offset)
            place->offset = other_end;
    }
    int at = placed_count;
    for (; at > 0 && lies_after(placed[at - 1]->place, place); at--)
        placed[at] = placed[at - 1];
    placed[at] = next;
}

talus_status tl_place_memory(tl_plan *plan) {
    tl_graph *graph = plan->graph;
    size_t most = (size_t)graph->value_count + 2 * (size_t)plan->facts.tasks;
    block_list list = {tl_graph_alloc(graph, most, sizeof(block)), 0, plan->device->alignment};
    const block **placed = tl_graph_alloc(graph, most, sizeof(block *));
    life *lives = tl_graph_alloc(graph, (size_t)graph->value_count, sizeof *lives);
    plan->places = tl_graph_alloc(graph, (size_t)graph->value_count, sizeof(tl_place));
    plan->allocation_bytes = tl_graph_alloc(graph, most, sizeof(size_t));
    if (!list.items || !placed || !lives || !plan->places || !plan->allocation_bytes)
        return graph->status;
    list_blocks(plan, &list, lives);
    qsort(list.items, (size_t)list.count, sizeof(block), larger_first);
    for (int i = 0; i < list.count; i++) {
        block *next = &list.items[i];
        place_block(next, placed, i, plan->device->kind != TL_OPENCL);
        size_t *bytes = &plan->allocation_bytes[next->place->allocation], end = next->place->offset + next->bytes;
        plan->allocation_count += *bytes == 0;
        if (end > *bytes) {
            plan->facts.workspace_bytes += end - *bytes;
            *bytes = end;
        }
        if (plan->facts.workspace_bytes > SIZE_MAX / 4)
            return tl_fail(TALUS_OUT_OF_MEMORY, "one step needs over %s; use a smaller batch or model",
                           tl_bytes_label((double)plan->facts.workspace_bytes).text);
    }
    for (int id = 0; id < graph->value_count; id++)
        if (lives[id].home)
            plan->places[id] = *lives[id].home;
    return TALUS_OK;
}
