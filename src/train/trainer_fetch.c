/* Parameters between a trainer's device and its network. */
#include "train/trainer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool is_fetched(const tl_slot *slot, bool with_state) {
    return slot->role == TL_SLOT_PARAMETER || (with_state && slot->role == TL_SLOT_STATE);
}

static bool all_finite(const tl_slot *slot, const void *values) {
    int64_t count = tl_shape_count(&slot->shape), finite = 0;
    for (int64_t i = 0; i < count; i++)
        finite += slot->dtype == TALUS_F64 ? isfinite(((const double *)values)[i]) != 0
                                           : isfinite(((const float *)values)[i]) != 0;
    return finite == count;
}

static talus_status download_checked(tl_trainer *trainer, bool with_state, char *copy) {
    const tl_program *program = &trainer->full.program;
    for (const tl_slot *slot = program->slots; slot < program->slots + program->slot_count; slot++) {
        if (!is_fetched(slot, with_state))
            continue;
        TL_TRY(trainer->target.device->backend->download(
            trainer->stream, copy, tl_store_buffer(&trainer->server.parameters, slot), 0, slot->bytes));
        if (!all_finite(slot, copy))
            return tl_fail(TALUS_DIVERGED, "%s\"%s\" is not finite after step %lld; %s",
                           slot->role == TL_SLOT_STATE ? "the solver's state for " : "",
                           trainer->network->parameters[slot->parameter].name, (long long)trainer->progress.step,
                           tl_divergence_hint);
        copy += slot->bytes;
    }
    return TALUS_OK;
}

static talus_status fetch_tensors(tl_trainer *trainer, bool with_state) {
    const tl_program *program = &trainer->full.program;
    size_t bytes = 1, offset = 0;
    for (int i = 0; i < program->slot_count; i++)
        bytes += is_fetched(&program->slots[i], with_state) ? program->slots[i].bytes : 0;
    char *copy = malloc(bytes);
    talus_status status = copy ? download_checked(trainer, with_state, copy) : tl_out_of_memory();
    for (int i = 0; i < program->slot_count && status == TALUS_OK; i++)
        if (is_fetched(&program->slots[i], with_state)) {
            tl_slot_unpack(trainer->network, &program->slots[i], copy + offset);
            offset += program->slots[i].bytes;
        }
    free(copy);
    return status;
}

talus_status tl_trainer_fetch(tl_trainer *trainer) {
    TL_TRY(fetch_tensors(trainer, true));
    trainer->network->progress = trainer->progress;
    return TALUS_OK;
}

/* Parameters that no step uses are not on the device, so the set starts as a copy. */
static talus_status make_spare(tl_model *network) {
    for (int i = 0; i < network->parameter_count; i++) {
        tl_parameter *parameter = &network->parameters[i];
        if (parameter->spare)
            continue;
        size_t bytes = (size_t)parameter->count * tl_dtype_size(network->dtype);
        parameter->spare = malloc(bytes);
        if (!parameter->spare)
            return tl_out_of_memory();
        memcpy(parameter->spare, parameter->values, bytes);
    }
    return TALUS_OK;
}

talus_status tl_trainer_fetch_spare(tl_trainer *trainer) {
    TL_TRY(make_spare(trainer->network));
    tl_swap_spare(trainer->network);
    talus_status status = fetch_tensors(trainer, false);
    tl_swap_spare(trainer->network);
    return status;
}

talus_status tl_trainer_load_spare(tl_trainer *trainer) {
    tl_binding binding = {&trainer->target, trainer->network, trainer->stream, &trainer->server.parameters, NULL};
    tl_swap_spare(trainer->network);
    talus_status status = tl_binding_reload(&binding);
    tl_swap_spare(trainer->network);
    return status;
}

void tl_swap_spare(tl_model *network) {
    for (int i = 0; i < network->parameter_count; i++) {
        void *values = network->parameters[i].values;
        network->parameters[i].values = network->parameters[i].spare;
        network->parameters[i].spare = values;
    }
}

bool tl_has_spare(const tl_model *network) {
    for (int i = 0; i < network->parameter_count; i++)
        if (!network->parameters[i].spare)
            return false;
    return true;
}

void tl_drop_spare(tl_model *network) {
    for (int i = 0; i < network->parameter_count; i++) {
        free(network->parameters[i].spare);
        network->parameters[i].spare = NULL;
    }
    network->progress.watch.values_are_best = false;
}
