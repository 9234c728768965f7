#include "train/program.h"

#include <stdlib.h>
#include <string.h>

tl_feed tl_feed_for(const tl_model *network, const tl_items *items, int64_t batch) {
    tl_feed feed = {.batch = batch, .items = items->count};
    for (int i = 0; i < items->column_count; i++) {
        const tl_array *column = &items->columns[i];
        tl_shape item = {.rank = column->shape.rank > 0 ? column->shape.rank - 1 : 0};
        memcpy(item.dims, column->shape.dims + 1, (size_t)item.rank * sizeof *item.dims);
        bool differs =
            item.rank == network->columns[i].shape.rank && !tl_shape_equal(&item, &network->columns[i].shape);
        feed.columns[i] = (tl_feed_column){.type = column->dtype,
                                           .channels_last = items->channels_last[i],
                                           .framed = items->framed[i],
                                           .stored = differs ? item : TL_SCALAR};
    }
    return feed;
}

talus_status tl_program_create(const tl_target *target, tl_lowered *lowered, int64_t batch, tl_program *program) {
    *program = (tl_program){.batch = batch, .slot_count = lowered->slot_count, .slots = lowered->slots};
    tl_plan *plan = NULL;
    talus_status status = tl_plan_create(lowered->graph, target->device, &target->planning, &plan);
    *lowered = (tl_lowered){0};
    if (status == TALUS_OK)
        program->plan = plan;
    else
        tl_program_release(program);
    return status;
}

void tl_program_release(tl_program *program) {
    tl_plan_destroy(program->plan);
    free(program->slots);
    *program = (tl_program){0};
}

const tl_slot *tl_program_slot(const tl_program *program, tl_slot_role role, int index) {
    for (int i = 0; i < program->slot_count; i++)
        if (program->slots[i].role == role && program->slots[i].index == index)
            return &program->slots[i];
    return NULL;
}

/* The list of a parameter, or with -1 of the other slots. */
static tl_stored *first_stored(const tl_store *store, int parameter) {
    if (parameter < 0)
        return store->others;
    return parameter < store->parameter_count ? store->by_parameter[parameter] : NULL;
}

tl_buffer tl_store_buffer(const tl_store *store, const tl_slot *slot) {
    for (const tl_stored *at = first_stored(store, slot->parameter); at; at = at->next)
        if (at->slot.role == slot->role && at->slot.index == slot->index && at->slot.state == slot->state)
            return at->buffer;
    return (tl_buffer){0};
}

talus_buffer tl_slot_view(const tl_store *store, const tl_slot *slot) {
    return (talus_buffer){store->device, tl_store_buffer(store, slot), .type = slot->dtype,
                          .count = tl_shape_count(&slot->shape)};
}

static talus_status keep(tl_store *store, tl_stored stored) {
    tl_stored **first = stored.slot.parameter < 0 ? &store->others : &store->by_parameter[stored.slot.parameter];
    stored.next = *first;
    tl_stored *kept = tl_arena_copy(&store->arena, &stored, sizeof stored);
    if (!kept)
        return tl_out_of_memory();
    *first = kept;
    store->bytes += stored.buffer.bytes;
    return TALUS_OK;
}

talus_status tl_store_lend(tl_store *store, int column, const tl_array *array) {
    return keep(store, (tl_stored){.slot = {.role = TL_SLOT_COLUMN, .index = column, .parameter = -1},
                                   .buffer = {array->data, tl_array_bytes(array)},
                                   .lent = true});
}

void tl_store_release(tl_store *store) {
    for (int parameter = -1; parameter < store->parameter_count; parameter++)
        for (const tl_stored *at = first_stored(store, parameter); at; at = at->next)
            if (!at->lent)
                store->device->backend->release(store->device, at->buffer);
    tl_arena_release(&store->arena);
    *store = (tl_store){0};
}

static tl_store *store_for(const tl_binding *binding, const tl_slot *slot) {
    return slot->parameter < 0 ? binding->others : binding->parameters;
}

static talus_status fill(const tl_binding *binding, const tl_slot *slot, tl_buffer buffer) {
    const tl_backend *backend = binding->target->device->backend;
    if (slot->role == TL_SLOT_COLUMN)
        return TALUS_OK;
    if (slot->parameter < 0 && slot->role != TL_SLOT_TABLE)
        return backend->zero(binding->stream, buffer);
    if (binding->target->device->kind == TL_CPU) {
        tl_slot_pack(binding->network, slot, buffer.handle);
        return TALUS_OK;
    }
    void *packed = malloc(slot->bytes);
    if (!packed)
        return tl_out_of_memory();
    tl_slot_pack(binding->network, slot, packed);
    talus_status status = backend->upload(binding->stream, buffer, 0, packed, slot->bytes);
    free(packed);
    return status;
}

static talus_status add_buffer(const tl_binding *binding, const tl_slot *slot) {
    tl_store *store = store_for(binding, slot);
    tl_device *device = store->device = binding->target->device;
    if (slot->parameter >= 0 && !store->by_parameter) {
        int count = binding->network->parameter_count;
        store->by_parameter = tl_arena_alloc(&store->arena, (size_t)count, sizeof(tl_stored *));
        if (!store->by_parameter)
            return tl_out_of_memory();
        store->parameter_count = count;
    }
    tl_buffer buffer = {0};
    TL_TRY(device->backend->allocate(device, slot->bytes, &buffer));
    talus_status status = fill(binding, slot, buffer);
    if (status == TALUS_OK)
        status = keep(store, (tl_stored){.slot = *slot, .buffer = buffer});
    if (status != TALUS_OK)
        device->backend->release(device, buffer);
    return status;
}

static tl_buffer bound_buffer(const tl_binding *binding, const tl_slot *slot) {
    return tl_store_buffer(store_for(binding, slot), slot);
}

static talus_status add_missing_buffers(const tl_program *program, const tl_binding *binding) {
    double bytes = (double)tl_plan_get_facts(program->plan).workspace_bytes;
    for (int i = 0; i < program->slot_count; i++)
        if (!bound_buffer(binding, &program->slots[i]).handle)
            bytes += (double)program->slots[i].bytes;
    TL_TRY(tl_target_check_bytes(binding->target, binding->network, program->batch, bytes));
    for (int i = 0; i < program->slot_count; i++)
        if (!bound_buffer(binding, &program->slots[i]).handle)
            TL_TRY(add_buffer(binding, &program->slots[i]));
    /* Other streams may use the parameters next. */
    return binding->target->device->backend->wait(binding->stream);
}

talus_status tl_program_bind(const tl_program *program, const tl_binding *binding, tl_runner **runner) {
    TL_TRY(add_missing_buffers(program, binding));
    tl_buffer *buffers = calloc((size_t)program->slot_count, sizeof *buffers);
    if (!buffers)
        return tl_out_of_memory();
    for (int i = 0; i < program->slot_count; i++)
        buffers[i] = bound_buffer(binding, &program->slots[i]);
    talus_status status = tl_runner_create(program->plan, binding->stream, buffers, runner);
    free(buffers);
    return status;
}

talus_status tl_binding_reload(const tl_binding *binding) {
    for (int parameter = 0; parameter < binding->parameters->parameter_count; parameter++)
        for (const tl_stored *at = first_stored(binding->parameters, parameter); at; at = at->next)
            if (at->slot.role == TL_SLOT_PARAMETER || at->slot.role == TL_SLOT_COPY)
                TL_TRY(fill(binding, &at->slot, at->buffer));
    return binding->target->device->backend->wait(binding->stream);
}
