#include "train/program.h"

#include <stdlib.h>

enum { BUFFERS_PER_PARAMETER = 2 + TL_MAX_STATES };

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

static int parameter_place(const tl_slot *slot) {
    int kind = slot->role == TL_SLOT_STATE ? 2 + slot->state : slot->role == TL_SLOT_COPY;
    return slot->parameter * BUFFERS_PER_PARAMETER + kind;
}

tl_buffer tl_store_buffer(const tl_store *store, const tl_slot *slot) {
    if (slot->parameter < 0)
        return store->by_role[slot->role][slot->index];
    return store->by_parameter ? store->by_parameter[parameter_place(slot)] : (tl_buffer){0};
}

void tl_store_lend(tl_store *store, tl_slot_role role, int index, void *memory, size_t bytes) {
    store->by_role[role][index] = (tl_buffer){memory, bytes};
    store->lent[role][index] = true;
    store->bytes += bytes;
}

void tl_store_release(tl_store *store) {
    tl_device *device = store->device;
    for (int role = 0; device && role <= TL_SLOT_OUTPUT; role++)
        for (int index = 0; index < 2 * TL_MAX_MEASURES; index++)
            if (!store->lent[role][index])
                device->backend->release(device, store->by_role[role][index]);
    for (int i = 0; device && i < store->parameter_buffer_count; i++)
        device->backend->release(device, store->by_parameter[i]);
    free(store->by_parameter);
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
        int count = binding->network->parameter_count * BUFFERS_PER_PARAMETER;
        store->by_parameter = calloc((size_t)count, sizeof *store->by_parameter);
        if (!store->by_parameter)
            return tl_out_of_memory();
        store->parameter_buffer_count = count;
    }
    tl_buffer buffer = {0};
    TL_TRY(device->backend->allocate(device, slot->bytes, &buffer));
    talus_status status = fill(binding, slot, buffer);
    if (status != TALUS_OK) {
        device->backend->release(device, buffer);
        return status;
    }
    *(slot->parameter < 0 ? &store->by_role[slot->role][slot->index] : &store->by_parameter[parameter_place(slot)]) =
        buffer;
    store->bytes += slot->bytes;
    return TALUS_OK;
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
