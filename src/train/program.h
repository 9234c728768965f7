/* A plan with the meaning of its slots, and the device memory that those slots are bound to. */
#pragma once

#include "model/lower.h"
#include "train/target.h"

/* Immutable once made. A zeroed one holds nothing. */
typedef struct tl_program {
    tl_plan *plan;
    int64_t batch;
    int slot_count;
    tl_slot *slots;
} tl_program;

/* Takes over `lowered`, even on failure. */
talus_status tl_program_create(const tl_target *target, tl_lowered *lowered, int64_t batch, tl_program *program);
void tl_program_release(tl_program *program);
/* The first slot of a role, or NULL. */
const tl_slot *tl_program_slot(const tl_program *program, tl_slot_role role, int index);

/* Buffers, found by what they are for, so that several programs can share them. A zeroed store is empty. It owns each
 * buffer that was not lent to it, and must outlive the runners that are bound to it. */
typedef struct tl_store {
    tl_device *device;
    tl_buffer by_role[TL_SLOT_OUTPUT + 1][2 * TL_MAX_MEASURES]; /* for slots that belong to no parameter */
    bool lent[TL_SLOT_OUTPUT + 1][2 * TL_MAX_MEASURES];
    tl_buffer *by_parameter;
    int parameter_buffer_count;
    size_t bytes; /* owned and lent */
} tl_store;

/* On the CPU, has a role's slot use the caller's memory in place. */
void tl_store_lend(tl_store *store, tl_slot_role role, int index, void *memory, size_t bytes);
tl_buffer tl_store_buffer(const tl_store *store, const tl_slot *slot);
void tl_store_release(tl_store *store);

typedef struct tl_binding {
    const tl_target *target;
    const tl_model *network;
    tl_stream *stream;
    tl_store *parameters, *others; /* may be the same store */
} tl_binding;

/* Makes a runner, first adding each buffer that the stores lack: parameters and their state come from the network,
 * inputs and labels are undefined, and the rest are zero. What cannot fit is refused before anything is allocated. */
talus_status tl_program_bind(const tl_program *program, const tl_binding *binding, tl_runner **runner);
