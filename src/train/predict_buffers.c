/* talus_predict_shape and talus_predict_buffers */
#include "core/dtype.h"
#include "data/fitting.h"
#include "kernel/compute.h"
#include "model/lowering.h"
#include "train/handles.h"
#include "train/pass.h"

#include <inttypes.h>
#include <string.h>

/* The data set and the items have shapes, but no values. */
typedef struct job {
    const talus_tensor *inputs;
    talus_context *context;
    talus_buffer *output;
    tl_dataset dataset;
    tl_items items;
    tl_pass pass;
} job;

static talus_status describe_input(const talus_tensor *input, tl_column *column) {
    talus_dtype dtype = input->dtype;
    if ((unsigned)dtype >= TL_DTYPE_COUNT || tl_graph_type(dtype) != dtype)
        return tl_fail(TALUS_BAD_INPUT, "%s: on a device they must be f32, f64, u8 or i32; convert them", column->name);
    column->array.dtype = dtype;
    TL_TRY(tl_shape_from_list(column->name, input->shape, input->rank, &column->array.shape));
    return tl_column_check(column);
}

static talus_status fit_input(job *self, const talus_model *model, int input, tl_adapter *adapters) {
    tl_items *items = &self->items;
    tl_adapter *adapter = &adapters[input];
    int64_t count;
    adapter->source = &self->dataset.columns[input];
    TL_TRY(tl_fit_layout(model->network, input, true, &model->notices, adapters, &count));
    if (input > 0 && count != items->count)
        return tl_fail(TALUS_BAD_INPUT,
                       "input 0 has %" PRId64 " items, but input %d has %" PRId64 "; give every input as many",
                       items->count, input, count);
    items->count = count;
    items->names[input] = adapter->source->name;
    items->channels_last[input] = adapter->is_channels_last;
    items->columns[input] = (tl_array){.dtype = self->inputs[input].dtype, .shape = tl_batched(count, &adapter->shape)};
    return TALUS_OK;
}

static talus_status prepare(job *self, const talus_model *model, int32_t count, const talus_predict_options *given) {
    talus_predict_options options;
    TL_TRY(tl_predict_options_read(model, given, &options));
    const tl_model *network = model->network;
    if (options.first_item || options.items)
        return tl_fail(TALUS_BAD_INPUT, "first_item and items are not for buffers; wrap the part that is wanted");
    if (count != network->input_count)
        return tl_fail(TALUS_BAD_INPUT, "%s: takes %d inputs, but %d were given", network->source, network->input_count,
                       count);
    for (int i = 0; i < count; i++) {
        self->dataset.columns[i].name = count == 1 ? "inputs" : network->columns[i].name;
        TL_TRY(describe_input(&self->inputs[i], &self->dataset.columns[i]));
    }
    self->dataset.column_count = self->items.column_count = count;
    self->dataset.items = self->inputs[0].shape[0];
    TL_TRY(tl_model_open_device(model));
    TL_TRY(tl_require_ready(model, &self->dataset, TL_DATA_TO_PREDICT));
    tl_adapter adapters[TL_MAX_COLUMNS] = {0};
    for (int i = 0; i < count; i++)
        TL_TRY(fit_input(self, model, i, adapters));
    TL_TRY(tl_predict_pass(model, &self->items, &options, &self->pass));
    /* For other types that call would only look at the values, to advise on their scale. */
    for (int i = 0; i < count; i++)
        self->pass.request.preprocessing[i] = self->inputs[i].dtype == TALUS_U8
                                                  ? tl_input_preprocessing(network, &self->items, i, &model->notices)
                                                  : network->columns[i].preprocessing;
    return TALUS_OK;
}

talus_status talus_predict_shape(const talus_model *model, const talus_tensor *inputs, int32_t count,
                                 const talus_predict_options *options, talus_tensor *output) {
    TL_REQUIRE(model);
    TL_REQUIRE(inputs);
    TL_REQUIRE(output);
    job self = {.inputs = inputs};
    tl_worker *worker = NULL;
    TL_TRY(prepare(&self, model, count, options));
    TL_TRY(tl_pass_take_worker(&self.pass, self.pass.itinerary.batch, &worker));
    const tl_slot slot = *tl_program_slot(worker->program, TL_SLOT_OUTPUT, 0);
    tl_pass_give_back(&self.pass, worker);
    *output = (talus_tensor){.buffer = output->buffer, .dtype = slot.dtype, .rank = slot.shape.rank};
    memcpy(output->shape, slot.shape.dims, (size_t)slot.shape.rank * sizeof *output->shape);
    output->shape[0] = self.items.count;
    return TALUS_OK;
}

static talus_status check_buffer(const job *self, const char *name, const talus_buffer *buffer, const tl_worker *worker,
                                 const tl_slot *slot) {
    const tl_device *device = worker->store.device, *context = tl_context_device(self->context);
    if (!buffer)
        return tl_fail(TALUS_BAD_INPUT, "%s: the buffer is NULL", name);
    if (buffer->device != device || context != device) {
        const char *other = context != device ? context->name : buffer->device->name;
        return tl_fail(TALUS_BAD_INPUT, "%s: on %s, but the model runs on %s; move one of them", name, other,
                       device->name);
    }
    int64_t count = tl_shape_count(&slot->shape) / worker->program->batch * self->items.count;
    if (buffer->type != (int32_t)slot->dtype || buffer->count < count)
        return tl_fail(TALUS_BAD_INPUT, "%s: the buffer must hold %" PRId64 " of %s", name, count,
                       tl_dtype_name(slot->dtype));
    return TALUS_OK;
}

static tl_buffer card_memory(const talus_buffer *buffer, size_t bytes) {
    return (tl_buffer){(char *)buffer->memory.handle + buffer->offset, bytes};
}

/* Copies a batch, which follows `done` items, between the caller's buffer and the worker's. */
static talus_status move(const job *self, const char *name, const talus_buffer *buffer, tl_worker *worker,
                         const tl_slot *slot, int64_t done) {
    TL_TRY(check_buffer(self, name, buffer, worker, slot));
    talus_buffer theirs = *buffer, ours = {.device = buffer->device,
                                           .memory = tl_store_buffer(&worker->store, slot),
                                           .type = buffer->type,
                                           .count = tl_shape_count(&slot->shape)};
    theirs.offset += slot->bytes / (size_t)worker->program->batch * (size_t)done;
    theirs.count = ours.count;
    bool is_output = slot->role == TL_SLOT_OUTPUT;
    talus_buffer *to = is_output ? &theirs : &ours, *from = is_output ? &ours : &theirs;
    const tl_backend *backend = buffer->device->backend;
    tl_stream *caller = tl_context_stream(self->context);
    if (buffer->device->kind == TL_CUDA) /* where each stream waits for the other, and the host for neither */
        return backend->hand_over(is_output ? caller : worker->stream, card_memory(to, slot->bytes),
                                  is_output ? worker->stream : caller, card_memory(from, slot->bytes), slot->bytes);
    TL_TRY(backend->wait(worker->stream));
    TL_TRY(talus_buffer_copy(self->context, to, 0, from, 0, ours.count));
    return talus_context_wait(self->context);
}

static talus_status supply(void *context, tl_worker *worker, int64_t done) {
    const job *self = context;
    for (int i = 0; i < self->items.column_count; i++) {
        const tl_slot *slot = tl_program_slot(worker->program, TL_SLOT_COLUMN, i);
        if (slot)
            TL_TRY(move(self, self->items.names[i], self->inputs[i].buffer, worker, slot, done));
    }
    return TALUS_OK;
}

static talus_status collect(void *context, tl_worker *worker, int64_t done) {
    const job *self = context;
    return move(self, "output", self->output, worker, tl_program_slot(worker->program, TL_SLOT_OUTPUT, 0), done);
}

talus_status talus_predict_buffers(const talus_model *model, talus_context *context, const talus_tensor *inputs,
                                   int32_t count, const talus_predict_options *options, talus_buffer *output) {
    TL_REQUIRE(model);
    TL_REQUIRE(context);
    TL_REQUIRE(inputs);
    TL_REQUIRE(output);
    job self = {.inputs = inputs, .context = context, .output = output};
    TL_TRY(prepare(&self, model, count, options));
    self.pass.supply = supply;
    self.pass.collect = collect;
    self.pass.context = &self;
    return tl_pass_run(&self.pass);
}
