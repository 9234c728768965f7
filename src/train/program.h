/* A plan with the meaning of its slots, and the device memory that those slots are bound to. */
#pragma once

#include "data/items.h"
#include "kernel/compute.h"
#include "model/lower.h"
#include "train/target.h"

/* How a program takes batches of `items`. */
tl_feed tl_feed_for(const tl_model *network, const tl_items *items, int64_t batch);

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
/* NULL if the program has no such slot. */
const tl_slot *tl_program_slot(const tl_program *program, tl_slot_role role, int index);

typedef struct tl_stored {
    tl_slot slot;
    tl_buffer buffer;
    bool lent;
    struct tl_stored *next; /* of the same parameter, or of none */
} tl_stored;

/* Buffers, found by what they are for, so that several programs can share them. A zeroed store is empty. It owns each
 * buffer that was not lent to it, and must outlive the runners that are bound to it. */
typedef struct tl_store {
    tl_arena arena;
    tl_device *device;
    tl_stored *others, **by_parameter;
    int parameter_count;
    size_t bytes; /* owned and lent */
} tl_store;

/* On the CPU, has a column's slot use the caller's memory in place. */
talus_status tl_store_lend(tl_store *store, int column, const tl_array *array);
tl_buffer tl_store_buffer(const tl_store *store, const tl_slot *slot);
/* The same, for the calls of kernel/compute.h. */
talus_buffer tl_slot_view(const tl_store *store, const tl_slot *slot);
void tl_store_release(tl_store *store);

typedef struct tl_binding {
    const tl_target *target;
    const tl_model *network;
    tl_stream *stream;
    tl_store *parameters, *others;
} tl_binding;

/* Makes a runner, first adding each buffer that the stores lack: parameters, their state and tables come from the
 * network, columns are undefined, and the rest are zero. What cannot fit is refused before anything is allocated. */
talus_status tl_program_bind(const tl_program *program, const tl_binding *binding, tl_runner **runner);
/* Copies the network's parameters to their buffers again. The solver's state stays. */
talus_status tl_binding_reload(const tl_binding *binding);
