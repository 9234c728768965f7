#include "train/trainer.h"

#include "core/numbers.h"
#include "core/os/clock.h"
#include "model/parameters.h"
#include "train/lbfgs.h"

#include <math.h>
#include <string.h>

/* However many steps are queued, only the last losses are wanted, and that of a step that failed. */
enum { HISTORY = TL_RECENT_LOSSES + 1 };

const char tl_divergence_hint[] =
    "try a lower learning rate (--lr), or scale the inputs to about 1 (--scale); --debug shows where it arises";

/* Of all ranks together. */
static int64_t full_batch(const tl_trainer *trainer) {
    int64_t batches = trainer->member.division == TL_BY_BATCHES ? trainer->member.sharing.ranks : 1;
    return tl_min(batches * trainer->network->training.batch, trainer->items->count);
}

/* A rank that takes whole batches draws for them what one trainer would: its count of batches runs ahead by this. */
static int64_t batches_ahead(const tl_trainer *trainer) {
    return trainer->member.division == TL_BY_BATCHES ? trainer->member.sharing.rank : 0;
}

static talus_status upload(tl_trainer *trainer, const tl_slot *slot, const void *host) {
    return trainer->target.device->backend->upload(trainer->stream, tl_store_buffer(&trainer->store, slot), 0, host,
                                                   slot->bytes);
}

static talus_status download(tl_trainer *trainer, tl_slot_role role, int index, void *host) {
    const tl_slot *slot = tl_program_slot(&trainer->full.program, role, index);
    return trainer->target.device->backend->download(trainer->stream, host, tl_store_buffer(&trainer->store, slot), 0,
                                                     slot->bytes);
}

static void release_stepper(tl_stepper *stepper) {
    tl_runner_destroy(stepper->runner);
    stepper->runner = NULL;
    tl_program_release(&stepper->program);
}

static tl_feed own_feed(const tl_trainer *trainer, int64_t items) {
    const tl_membership *member = &trainer->member;
    tl_portion own = tl_portion_of(member->sharing, items);
    tl_feed feed = tl_feed_for(trainer->network, trainer->items, own.count);
    feed.division = member->division;
    feed.ranks = member->sharing.ranks;
    if (feed.division != TL_UNDIVIDED)
        feed.share = (tl_share){.first = own.first,
                                .count = own.count,
                                .total = items,
                                .first_drawn = feed.division == TL_BY_BATCHES ? 0 : own.first,
                                .is_idle = own.is_stand_in,
                                .exchange = trainer->carrier ? &trainer->carrier->exchange : NULL};
    return feed;
}

static talus_status make_stepper(tl_trainer *trainer, int64_t items, tl_stepper *stepper) {
    tl_feed feed = own_feed(trainer, items);
    stepper->items = items;
    feed.dtype = trainer->target.dtype;
    feed.staged = trainer->feeder.reader != NULL;
    tl_lowered lowered;
    TL_TRY(tl_lower_training(trainer->network, &feed, HISTORY, &lowered));
    TL_TRY(tl_program_create(&trainer->target, &lowered, feed.batch, &stepper->program));
    tl_binding binding = {&trainer->target, trainer->network, trainer->stream, &trainer->server.parameters,
                          &trainer->store};
    return tl_program_bind(&stepper->program, &binding, &stepper->runner);
}

tl_itinerary tl_trainer_itinerary(const tl_trainer *trainer) {
    return (tl_itinerary){.batch = full_batch(trainer),
                          .sharing = trainer->member.sharing,
                          .training = true,
                          .shuffle = tl_training_shuffles(&trainer->network->training),
                          .seed = (uint64_t)trainer->progress.seed,
                          .epoch = trainer->progress.epoch,
                          .cursor = trainer->progress.cursor};
}

/* The reader starts first, so that it works while the plan is made. */
static talus_status open_staged(tl_trainer *trainer) {
    tl_itinerary itinerary = tl_trainer_itinerary(trainer);
    TL_TRY(tl_feeder_open(&trainer->feeder, trainer->target.device, trainer->items, &itinerary));
    return make_stepper(trainer, itinerary.batch, &trainer->full);
}

static talus_status open_resident(tl_trainer *trainer) {
    const tl_items *items = trainer->items;
    bool is_in_place = trainer->target.device->kind == TL_CPU;
    for (int i = 0; i < items->column_count && is_in_place; i++)
        TL_TRY(tl_store_lend(&trainer->store, i, &items->columns[i]));
    TL_TRY(make_stepper(trainer, full_batch(trainer), &trainer->full));
    for (int i = 0; i < items->column_count && !is_in_place; i++) {
        const tl_slot *slot = tl_program_slot(&trainer->full.program, TL_SLOT_COLUMN, i);
        if (slot)
            TL_TRY(upload(trainer, slot, items->columns[i].data));
    }
    return TALUS_OK;
}

/* Data stays on a GPU if it leaves room for the rest, and for a second workspace for short batches. */
static talus_status place_data(tl_trainer *trainer, const tl_notices *notices) {
    tl_device *device = trainer->target.device;
    const char *forced = tl_environment("TALUS_DATA_ON_HOST");
    if (!trainer->items->resident || (forced && strcmp(forced, "0") != 0))
        return open_staged(trainer);
    if (device->kind == TL_CPU)
        return open_resident(trainer);
    size_t bytes = 0;
    for (int i = 0; i < trainer->items->column_count; i++)
        bytes += tl_array_bytes(&trainer->items->columns[i]);
    talus_status status =
        bytes <= device->backend->available_bytes(device) / 2 ? open_resident(trainer) : TALUS_OUT_OF_MEMORY;
    if (status != TALUS_OUT_OF_MEMORY)
        return status;
    release_stepper(&trainer->full);
    tl_store_release(&trainer->store);
    tl_server_release(&trainer->server);
    TL_TRY(open_staged(trainer));
    tl_notify(notices, "the data (%s) does not fit on %s beside the model, so each batch is copied there",
              tl_bytes_label((double)bytes).text, device->name);
    return TALUS_OK;
}

talus_status tl_trainer_send_progress(tl_trainer *trainer) {
    int64_t counters[TL_COUNTER_COUNT];
    tl_progress_to_counters(&trainer->progress, counters);
    counters[TL_COUNTER_BATCH] += batches_ahead(trainer);
    return upload(trainer, tl_program_slot(&trainer->full.program, TL_SLOT_COUNTERS, 0), counters);
}

talus_status tl_trainer_prepare(tl_trainer *trainer, const tl_target *target, tl_model *network, const tl_items *items,
                                const tl_notices *notices) {
    *trainer = (tl_trainer){.target = *target, .network = network, .items = items};
    for (int i = 0; i < network->loss_count; i++)
        trainer->losses[i] = NAN;
    TL_TRY(tl_target_check_training(target, network));
    TL_TRY(tl_model_initialise(network, target->dtype));
    TL_TRY(tl_model_prepare_solver(network, notices));
    trainer->progress = network->progress;
    trainer->progress.items = items->count;
    trainer->progress.dtype = target->dtype;
    return TALUS_OK;
}

/* Every rank tries for NCCL, as another may have a card where this one has none. */
static talus_status open_carrier(tl_trainer *trainer, const tl_notices *notices) {
    talus_ranks *ranks = trainer->member.ranks;
    tl_device *device = trainer->target.device;
    talus_status status = tl_nccl_carrier_open(ranks, device, &trainer->carrier);
    if (status != TALUS_NO_DEVICE || ranks->is_over)
        return status;
    if (device->kind == TL_CUDA)
        tl_notify(notices, "gradients pass through the host, which is slower than NCCL: %s", talus_error());
    return tl_host_carrier_open(ranks, device, &trainer->carrier);
}

talus_status tl_trainer_start(tl_trainer *trainer, const tl_notices *notices) {
    const tl_target *target = &trainer->target;
    if (trainer->network->training.solver == TL_LBFGS)
        TL_TRY(tl_lbfgs_admit(trainer));
    if (trainer->member.ranks)
        TL_TRY(open_carrier(trainer, notices));
    TL_TRY(target->device->backend->open_stream(target->device, &trainer->stream));
    TL_TRY(place_data(trainer, notices));
    /* One step an epoch does not repay timing its kernels. */
    if (target->planning.choice == TL_CHOOSE_BY_TIMING)
        trainer->target.planning.choice = TL_CHOOSE_KNOWN;
    return tl_trainer_send_progress(trainer);
}

talus_status tl_trainer_open(tl_trainer *trainer, const tl_target *target, tl_model *network, const tl_items *items,
                             const tl_notices *notices) {
    TL_TRY(tl_trainer_prepare(trainer, target, network, items, notices));
    return tl_trainer_start(trainer, notices);
}

void tl_trainer_close(tl_trainer *trainer) {
    tl_lbfgs_close(trainer->lbfgs);
    release_stepper(&trainer->last);
    release_stepper(&trainer->full);
    if (trainer->stream)
        trainer->target.device->backend->close_stream(trainer->stream);
    if (trainer->carrier)
        trainer->carrier->close(trainer->carrier);
    tl_feeder_close(&trainer->feeder);
    tl_store_release(&trainer->store);
    tl_server_release(&trainer->server);
    *trainer = (tl_trainer){0};
}

void tl_remember_loss(tl_progress *progress, double loss) {
    if (progress->loss_count == TL_RECENT_LOSSES)
        memmove(progress->losses, progress->losses + 1, (size_t)--progress->loss_count * sizeof loss);
    progress->losses[progress->loss_count++] = loss;
}

typedef union loss_history {
    float f32[HISTORY];
    double f64[HISTORY];
} loss_history;

static talus_status collect_each_loss(tl_trainer *trainer) {
    for (int i = 0; i < trainer->network->loss_count; i++) {
        loss_history history;
        if (!tl_program_slot(&trainer->full.program, TL_SLOT_HISTORY, 1 + i))
            continue;
        TL_TRY(download(trainer, TL_SLOT_HISTORY, 1 + i, &history));
        trainer->losses[i] =
            tl_element_get(&history, tl_target_real(&trainer->target), (trainer->progress.step - 1) % HISTORY);
    }
    return TALUS_OK;
}

/* Waits for the `queued` steps, and reads how far they came. */
static talus_status collect(tl_trainer *trainer, int64_t queued) {
    tl_progress *progress = &trainer->progress;
    int64_t counters[TL_COUNTER_COUNT], expected = progress->step + queued;
    loss_history history;
    TL_TRY(download(trainer, TL_SLOT_COUNTERS, 0, counters));
    TL_TRY(download(trainer, TL_SLOT_HISTORY, 0, &history));
    talus_dtype real = tl_target_real(&trainer->target);
    int64_t reached = counters[TL_COUNTER_STEP];
    if (reached < progress->step || reached > expected)
        return tl_fail(TALUS_DEVICE_FAILED, "%s gave a step count of %lld in place of %lld; run talus doctor --check",
                       trainer->target.device->name, (long long)reached, (long long)expected);
    for (int64_t step = tl_max(progress->step, reached - TL_RECENT_LOSSES); step < reached; step++)
        tl_remember_loss(progress, tl_element_get(&history, real, step % HISTORY));
    counters[TL_COUNTER_BATCH] -= batches_ahead(trainer);
    tl_progress_from_counters(progress, counters);
    if (reached < expected)
        return tl_fail(TALUS_DIVERGED, "the loss became %s at step %lld; %s",
                       isnan(tl_element_get(&history, real, reached % HISTORY)) ? "NaN" : "infinite",
                       (long long)reached + 1, tl_divergence_hint);
    return collect_each_loss(trainer);
}

static talus_status queue(tl_trainer *trainer, const tl_stepper *stepper, int64_t batches) {
    if (!trainer->feeder.reader)
        return batches ? tl_runner_run(stepper->runner, batches) : TALUS_OK;
    for (int64_t i = 0; i < batches; i++) {
        TL_TRY(tl_feeder_next(&trainer->feeder, &stepper->program, &trainer->store, trainer->stream));
        TL_TRY(tl_runner_run(stepper->runner, 1));
    }
    return TALUS_OK;
}

static talus_status prepare_last(tl_trainer *trainer, int64_t batch) {
    double started = tl_seconds();
    release_stepper(&trainer->last);
    talus_status status = make_stepper(trainer, batch, &trainer->last);
    trainer->planning_seconds += tl_seconds() - started;
    return status;
}

/* An epoch at a time, and full batches that follow each other in one call. A new plan is made only while the device is
 * idle, so that a failure to make it leaves no step half taken. */
talus_status tl_trainer_take_steps(tl_trainer *trainer, int64_t most) {
    int64_t items = trainer->items->count, batch = full_batch(trainer),
            step_items = tl_training_step_items(&trainer->network->training);
    int64_t cursor = trainer->progress.cursor, queued = 0, full_batches = 0;
    while (queued < most) {
        int64_t steps = tl_min(most - queued, tl_ceil_div(items - cursor, step_items));
        int64_t taken = tl_min(items - cursor, steps * step_items), rest = taken % batch;
        if (rest && (rest != trainer->last.items || !trainer->last.runner)) {
            if (queued)
                break;
            TL_TRY(prepare_last(trainer, rest));
        }
        full_batches += taken / batch;
        if (rest) {
            TL_TRY(queue(trainer, &trainer->full, full_batches));
            TL_TRY(queue(trainer, &trainer->last, 1));
            full_batches = 0;
        }
        cursor = (cursor + taken) % items;
        queued += steps;
    }
    TL_TRY(queue(trainer, &trainer->full, full_batches));
    return collect(trainer, queued);
}

talus_status tl_trainer_advance(tl_trainer *trainer, int64_t most) {
    return trainer->network->training.solver == TL_LBFGS ? tl_lbfgs_advance(trainer)
                                                         : tl_trainer_take_steps(trainer, most);
}

double tl_mean_loss(const tl_progress *progress) {
    double sum = 0;
    for (int i = 0; i < progress->loss_count; i++)
        sum += progress->losses[i];
    return progress->loss_count ? sum / progress->loss_count : NAN;
}
