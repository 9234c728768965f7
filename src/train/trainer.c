#include "train/trainer.h"

#include "core/numbers.h"
#include "core/os/clock.h"
#include "core/random.h"
#include "ir/counters.h"
#include "model/parameters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* However many steps are queued, only the last losses are wanted, and that of a step that failed. */
enum { HISTORY = TL_RECENT_LOSSES + 1 };

static const char divergence_hint[] = "try a lower learning rate (--lr), or scale the inputs to about 1 (--scale)";

static int64_t item_count(const tl_trainer *trainer) {
    return trainer->inputs->shape.dims[0];
}

static size_t item_bytes(const tl_trainer *trainer) {
    return tl_array_bytes(trainer->inputs) / (size_t)item_count(trainer);
}

static int64_t batch_at(const tl_trainer *trainer, int64_t cursor) {
    return tl_min(trainer->network->training.batch, item_count(trainer) - cursor);
}

static talus_status upload(tl_trainer *trainer, tl_slot_role role, int index, const void *host, size_t bytes) {
    return trainer->target.device->backend->upload(trainer->stream, trainer->store.by_role[role][index], 0, host,
                                                   bytes);
}

static talus_status download(tl_trainer *trainer, tl_slot_role role, int index, void *host) {
    const tl_slot *slot = tl_program_slot(&trainer->full.program, role, index);
    return trainer->target.device->backend->download(trainer->stream, host, trainer->store.by_role[role][index], 0,
                                                     slot->bytes);
}

static void release_stepper(tl_stepper *stepper) {
    tl_runner_destroy(stepper->runner);
    stepper->runner = NULL;
    tl_program_release(&stepper->program);
}

static talus_status make_stepper(tl_trainer *trainer, int64_t batch, tl_stepper *stepper) {
    tl_feed feed = {.dtype = trainer->target.dtype,
                    .batch = batch,
                    .items = item_count(trainer),
                    .staged = trainer->staged,
                    .columns = {{trainer->inputs->dtype}, {TALUS_I32}}};
    tl_lowered lowered;
    TL_TRY(tl_lower_training(trainer->network, &feed, HISTORY, &lowered));
    TL_TRY(tl_program_create(&trainer->target, &lowered, batch, &stepper->program));
    tl_binding binding = {&trainer->target, trainer->network, trainer->stream, &trainer->store, &trainer->store};
    return tl_program_bind(&stepper->program, &binding, &stepper->runner);
}

/* Takes the items that the device would take from resident data. */
static void gather(tl_trainer *trainer, int64_t epoch, int64_t cursor) {
    size_t bytes = item_bytes(trainer);
    for (int64_t i = 0; i < batch_at(trainer, cursor); i++) {
        size_t item = (size_t)(cursor + i);
        if (trainer->network->training.shuffle)
            item = tl_shuffled((uint64_t)trainer->progress.seed, (uint64_t)epoch, item, (uint64_t)item_count(trainer));
        memcpy(trainer->next_inputs + (size_t)i * bytes, (const char *)trainer->inputs->data + item * bytes, bytes);
        trainer->next_labels[i] = ((const int32_t *)trainer->labels->data)[item];
    }
}

static talus_status open_staged(tl_trainer *trainer) {
    size_t batch = (size_t)batch_at(trainer, 0);
    trainer->staged = true;
    TL_TRY(make_stepper(trainer, (int64_t)batch, &trainer->full));
    trainer->next_inputs = malloc(batch * item_bytes(trainer));
    trainer->next_labels = malloc(batch * sizeof *trainer->next_labels);
    if (!trainer->next_inputs || !trainer->next_labels)
        return tl_out_of_memory();
    gather(trainer, trainer->progress.epoch, trainer->progress.cursor);
    return TALUS_OK;
}

static talus_status open_resident(tl_trainer *trainer) {
    const tl_array *inputs = trainer->inputs, *labels = trainer->labels;
    if (trainer->target.device->kind == TL_CPU) {
        tl_store_lend(&trainer->store, TL_SLOT_COLUMN, 0, inputs->data, tl_array_bytes(inputs));
        tl_store_lend(&trainer->store, TL_SLOT_COLUMN, 1, labels->data, tl_array_bytes(labels));
        return make_stepper(trainer, batch_at(trainer, 0), &trainer->full);
    }
    TL_TRY(make_stepper(trainer, batch_at(trainer, 0), &trainer->full));
    TL_TRY(upload(trainer, TL_SLOT_COLUMN, 0, inputs->data, tl_array_bytes(inputs)));
    return upload(trainer, TL_SLOT_COLUMN, 1, labels->data, tl_array_bytes(labels));
}

/* Data stays on a GPU if it leaves room for the rest, and for a second workspace for short batches. */
static talus_status place_data(tl_trainer *trainer, const tl_notices *notices) {
    tl_device *device = trainer->target.device;
    const char *forced = tl_environment("TALUS_DATA_ON_HOST");
    if (forced && strcmp(forced, "0") != 0)
        return open_staged(trainer);
    if (device->kind == TL_CPU)
        return open_resident(trainer);
    size_t bytes = tl_array_bytes(trainer->inputs);
    talus_status status =
        bytes <= device->backend->available_bytes(device) / 2 ? open_resident(trainer) : TALUS_OUT_OF_MEMORY;
    if (status != TALUS_OUT_OF_MEMORY)
        return status;
    release_stepper(&trainer->full);
    tl_store_release(&trainer->store);
    TL_TRY(open_staged(trainer));
    tl_notify(notices, "the data (%s) does not fit on %s beside the model, so each batch is copied there",
              tl_bytes_label((double)bytes).text, device->name);
    return TALUS_OK;
}

talus_status tl_trainer_open(tl_trainer *trainer, const tl_target *target, tl_model *network, const tl_array *inputs,
                             const tl_array *labels, const tl_notices *notices) {
    *trainer = (tl_trainer){.target = *target, .network = network, .inputs = inputs, .labels = labels};
    TL_TRY(tl_target_check_training(target, network));
    TL_TRY(tl_model_initialise(network, target->dtype));
    TL_TRY(tl_model_prepare_solver(network, notices));
    tl_progress *progress = &trainer->progress;
    *progress = network->progress;
    progress->items = item_count(trainer);
    progress->dtype = target->dtype;
    TL_TRY(target->device->backend->open_stream(target->device, &trainer->stream));
    TL_TRY(place_data(trainer, notices));
    /* One step an epoch does not repay timing its kernels. */
    if (target->planning.choice == TL_CHOOSE_BY_TIMING)
        trainer->target.planning.choice = TL_CHOOSE_KNOWN;
    int64_t counters[TL_COUNTER_COUNT];
    tl_progress_to_counters(progress, counters);
    return upload(trainer, TL_SLOT_COUNTERS, 0, counters, sizeof counters);
}

void tl_trainer_close(tl_trainer *trainer) {
    release_stepper(&trainer->last);
    release_stepper(&trainer->full);
    if (trainer->stream)
        trainer->target.device->backend->close_stream(trainer->stream);
    tl_store_release(&trainer->store);
    free(trainer->next_inputs);
    free(trainer->next_labels);
    *trainer = (tl_trainer){0};
}

static void remember_loss(tl_progress *progress, double loss) {
    if (progress->loss_count == TL_RECENT_LOSSES)
        memmove(progress->losses, progress->losses + 1, (size_t)--progress->loss_count * sizeof loss);
    progress->losses[progress->loss_count++] = loss;
}

/* Waits for the `queued` steps, and reads how far they came. */
static talus_status collect(tl_trainer *trainer, int64_t queued) {
    tl_progress *progress = &trainer->progress;
    int64_t counters[TL_COUNTER_COUNT], expected = progress->step + queued;
    union {
        float f32[HISTORY];
        double f64[HISTORY];
    } history;
    TL_TRY(download(trainer, TL_SLOT_COUNTERS, 0, counters));
    TL_TRY(download(trainer, TL_SLOT_HISTORY, 0, &history));
    talus_dtype real = tl_target_real(&trainer->target);
    int64_t reached = counters[TL_COUNTER_STEP];
    if (reached < progress->step || reached > expected)
        return tl_fail(TALUS_DEVICE_FAILED, "%s gave a step count of %lld in place of %lld; run talus doctor --check",
                       trainer->target.device->name, (long long)reached, (long long)expected);
    for (int64_t step = tl_max(progress->step, reached - TL_RECENT_LOSSES); step < reached; step++)
        remember_loss(progress, tl_element_get(&history, real, step % HISTORY));
    progress->step = reached;
    progress->epoch = counters[TL_COUNTER_EPOCH];
    progress->cursor = counters[TL_COUNTER_CURSOR];
    if (reached < expected)
        return tl_fail(TALUS_DIVERGED, "the loss became %s at step %lld; %s",
                       isnan(tl_element_get(&history, real, reached % HISTORY)) ? "NaN" : "infinite",
                       (long long)reached + 1, divergence_hint);
    return TALUS_OK;
}

static talus_status step_staged(tl_trainer *trainer, const tl_stepper *stepper) {
    int64_t batch = stepper->program.batch, next = (trainer->progress.cursor + batch) % item_count(trainer);
    TL_TRY(upload(trainer, TL_SLOT_COLUMN, 0, trainer->next_inputs, (size_t)batch * item_bytes(trainer)));
    TL_TRY(upload(trainer, TL_SLOT_COLUMN, 1, trainer->next_labels, (size_t)batch * sizeof *trainer->next_labels));
    TL_TRY(tl_runner_run(stepper->runner, 1));
    gather(trainer, trainer->progress.epoch + (next == 0), next);
    return collect(trainer, 1);
}

/* Steps are queued together only while they would fail alike: after a loss that is not finite the cursor stays, and
 * a step of another size or on other items might pass. */
talus_status tl_trainer_advance(tl_trainer *trainer, int64_t most) {
    int64_t items = item_count(trainer), cursor = trainer->progress.cursor, batch = batch_at(trainer, cursor);
    tl_stepper *stepper = batch == trainer->full.program.batch ? &trainer->full : &trainer->last;
    if (stepper->program.batch != batch) {
        double started = tl_seconds();
        release_stepper(stepper);
        TL_TRY(make_stepper(trainer, batch, stepper));
        trainer->planning_seconds += tl_seconds() - started;
    }
    if (trainer->staged)
        return step_staged(trainer, stepper);
    bool is_endless = stepper == &trainer->full && items % batch == 0 && cursor % batch == 0;
    int64_t steps = is_endless ? most : tl_min(most, (items - cursor) / batch);
    TL_TRY(tl_runner_run(stepper->runner, steps));
    return collect(trainer, steps);
}

static bool is_saved(const tl_slot *slot) {
    return slot->role == TL_SLOT_PARAMETER || slot->role == TL_SLOT_STATE;
}

static bool all_finite(const tl_slot *slot, const void *values) {
    int64_t count = tl_shape_count(&slot->shape), finite = 0;
    for (int64_t i = 0; i < count; i++)
        finite += slot->dtype == TALUS_F64 ? isfinite(((const double *)values)[i]) != 0
                                           : isfinite(((const float *)values)[i]) != 0;
    return finite == count;
}

static talus_status download_checked(tl_trainer *trainer, char *copy) {
    const tl_program *program = &trainer->full.program;
    for (const tl_slot *slot = program->slots; slot < program->slots + program->slot_count; slot++) {
        if (!is_saved(slot))
            continue;
        TL_TRY(trainer->target.device->backend->download(trainer->stream, copy, tl_store_buffer(&trainer->store, slot),
                                                         0, slot->bytes));
        if (!all_finite(slot, copy))
            return tl_fail(TALUS_DIVERGED, "%s\"%s\" is not finite after step %lld; %s",
                           slot->role == TL_SLOT_STATE ? "the solver's state for " : "",
                           trainer->network->parameters[slot->parameter].name, (long long)trainer->progress.step,
                           divergence_hint);
        copy += slot->bytes;
    }
    return TALUS_OK;
}

talus_status tl_trainer_fetch(tl_trainer *trainer) {
    const tl_program *program = &trainer->full.program;
    size_t bytes = 1, offset = 0;
    for (int i = 0; i < program->slot_count; i++)
        bytes += is_saved(&program->slots[i]) ? program->slots[i].bytes : 0;
    char *copy = malloc(bytes);
    talus_status status = copy ? download_checked(trainer, copy) : tl_out_of_memory();
    for (int i = 0; i < program->slot_count && status == TALUS_OK; i++)
        if (is_saved(&program->slots[i])) {
            tl_slot_unpack(trainer->network, &program->slots[i], copy + offset);
            offset += program->slots[i].bytes;
        }
    if (status == TALUS_OK)
        trainer->network->progress = trainer->progress;
    free(copy);
    return status;
}

double tl_mean_loss(const tl_progress *progress) {
    double sum = 0;
    for (int i = 0; i < progress->loss_count; i++)
        sum += progress->losses[i];
    return progress->loss_count ? sum / progress->loss_count : NAN;
}
