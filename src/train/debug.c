/* talus_trainer_debug: the next batch passes through every layer, and a copy of the step is timed. */
#include "core/numbers.h"
#include "core/os/clock.h"
#include "train/describe.h"
#include "train/layer_times.h"
#include "train/run.h"

#include <math.h>
#include <stdlib.h>

typedef struct examination {
    talus_trainer *run;
    const tl_model *network;
    json_t *layers, *tensors;
    const char *first_not_finite;
} examination;

/* Takes over `values`. */
static json_t *describe_values(const char *name, tl_array *values) {
    tl_summary summary = tl_summarise(values);
    tl_array_release(values);
    return json_pack("{ss so so sI}", "name", name, "mean", tl_json_number(summary.mean_magnitude), "max",
                     tl_json_number(fmax(fabs(summary.least), fabs(summary.most))), "not_finite",
                     (json_int_t)summary.not_finite);
}

static talus_status add_layer(examination *self, const char *name, const char *type, tl_array *values) {
    json_t *row = describe_values(name, values);
    if (!self->first_not_finite && json_integer_value(json_object_get(row, "not_finite")) > 0)
        self->first_not_finite = name;
    json_object_set_new(row, "type", json_string(type));
    json_object_set_new(row, "seconds", json_null());
    return json_array_append_new(self->layers, row) == 0 ? TALUS_OK : tl_out_of_memory();
}

static talus_status add_result(examination *self, tl_worker *worker, const tl_slot *slot, const char *name,
                               const char *type) {
    tl_array values;
    TL_TRY(tl_array_create(slot->dtype, &slot->shape, &values));
    talus_status status = tl_worker_read(worker, slot, values.data);
    if (status == TALUS_OK)
        status = add_layer(self, name, type, &values);
    tl_array_release(&values);
    return status;
}

static talus_status collect_layers(void *context, tl_worker *worker, int64_t done) {
    (void)done;
    examination *self = context;
    for (int i = 0, tap = 0; i < self->network->layer_count; i++) {
        const tl_layer *layer = &self->network->layers[i];
        if (tl_layer_is_available(self->network, i, true))
            TL_TRY(add_result(self, worker, tl_program_slot(worker->program, TL_SLOT_OUTPUT, tap++), layer->name,
                              layer->type->name));
    }
    return TALUS_OK;
}

static talus_status collect_losses(void *context, tl_worker *worker, int64_t done) {
    (void)done;
    examination *self = context;
    for (int i = 0; i < self->network->loss_count; i++) {
        const tl_slot *slot = tl_program_slot(worker->program, TL_SLOT_SUMS, i);
        if (slot)
            TL_TRY(add_result(self, worker, slot, self->network->measures[i].name, "loss"));
    }
    return TALUS_OK;
}

static talus_status pass_next_batch(examination *self, tl_work work) {
    tl_trainer *trainer = &self->run->trainer;
    tl_itinerary itinerary = tl_trainer_itinerary(trainer);
    tl_portion own =
        tl_portion_of(itinerary.sharing, tl_min(itinerary.batch, trainer->items->count - itinerary.cursor));
    itinerary.count = itinerary.batch = own.count;
    itinerary.cursor += own.first;
    itinerary.sharing = (tl_sharing){0};
    tl_pass pass = tl_pass_over(self->run->model, trainer, trainer->items, &(tl_extract){.phase = TALUS_PHASE_TRAIN});
    pass.itinerary = itinerary;
    tl_progress_to_counters(&trainer->progress, pass.counters);
    pass.request.work = work;
    pass.collect = work == TL_EVALUATE ? collect_losses : collect_layers;
    pass.context = self;
    return tl_pass_run(&pass);
}

static talus_status add_tensor(examination *self, const tl_slot *slot) {
    tl_trainer *trainer = &self->run->trainer;
    tl_array values;
    TL_TRY(tl_array_create(slot->dtype, &slot->shape, &values));
    talus_status status = trainer->target.device->backend->download(
        trainer->stream, values.data, tl_store_buffer(&trainer->server.parameters, slot), 0, slot->bytes);
    if (status == TALUS_OK &&
        json_array_append_new(self->tensors,
                              describe_values(self->network->parameters[slot->parameter].name, &values)) != 0)
        status = tl_out_of_memory();
    tl_array_release(&values);
    return status;
}

/* A frozen weight of a 16-bit run is on the device as a copy alone. */
static talus_status add_tensors(examination *self) {
    const tl_program *program = &self->run->trainer.full.program;
    for (int parameter = 0; parameter < self->network->parameter_count; parameter++) {
        const tl_slot *found = NULL;
        for (const tl_slot *slot = program->slots; slot < program->slots + program->slot_count; slot++)
            if (slot->parameter == parameter &&
                (slot->role == TL_SLOT_PARAMETER || (slot->role == TL_SLOT_COPY && !found)))
                found = slot;
        if (found)
            TL_TRY(add_tensor(self, found));
    }
    return TALUS_OK;
}

/* A plan does not tell the losses apart, so the first has the time of all. */
static talus_status add_times(const examination *self) {
    const tl_model *network = self->network;
    double *seconds = NULL;
    TL_TRY(tl_time_layers(&self->run->trainer, &seconds));
    size_t row = 0;
    for (int i = 0; seconds && i <= network->layer_count + TL_TIME_OF_LOSSES; i++)
        if (i >= network->layer_count || tl_layer_is_available(network, i, true))
            json_object_set_new(json_array_get(self->layers, row++), "seconds", json_real(seconds[i]));
    free(seconds);
    return TALUS_OK;
}

static talus_status examine(examination *self) {
    TL_TRY(pass_next_batch(self, TL_TAP_EVERY_LAYER));
    TL_TRY(pass_next_batch(self, TL_EVALUATE));
    TL_TRY(add_tensors(self));
    return add_times(self);
}

talus_status talus_trainer_debug(talus_trainer *trainer, char **json) {
    TL_REQUIRE(json);
    *json = NULL;
    TL_REQUIRE(trainer);
    if (trainer->failure != TALUS_DIVERGED || !trainer->trainer.network)
        TL_TRY(tl_run_require_live(trainer));
    examination self = {
        .run = trainer, .network = trainer->model->network, .layers = json_array(), .tensors = json_array()};
    double started = tl_seconds();
    talus_status status = examine(&self);
    if (status == TALUS_OK)
        status =
            tl_give_json(json_pack("{sI sO sO ss?}", "step", (json_int_t)trainer->trainer.progress.step + 1, "layers",
                                   self.layers, "tensors", self.tensors, "first_not_finite", self.first_not_finite),
                         json);
    trainer->paused_seconds += tl_seconds() - started;
    json_decref(self.layers);
    json_decref(self.tensors);
    return status;
}
