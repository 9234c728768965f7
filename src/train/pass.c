#include "train/pass.h"

#include "core/numbers.h"
#include "model/parameters.h"
#include "train/handles.h"

talus_status tl_extract_check(const tl_extract *extract) {
    TL_TRY(tl_check_range("batch", extract->batch, TL_MAX_EXTENT));
    TL_TRY(tl_check_range("items", extract->items, TL_MAX_ELEMENTS));
    TL_TRY(tl_check_range("first_item", extract->first_item, INT64_MAX / 2));
    if ((unsigned)extract->phase > TALUS_PHASE_TRAIN)
        return tl_fail(TALUS_BAD_INPUT, "phase %d is not a talus_phase", (int)extract->phase);
    return TALUS_OK;
}

void tl_request_preprocess(tl_request *request, const tl_model *network, const tl_items *items,
                           const tl_notices *notices) {
    for (int input = 0; input < network->input_count; input++)
        request->preprocessing[input] = tl_input_preprocessing(network, items, input, notices);
}

tl_pass tl_pass_over(const talus_model *model, tl_trainer *trainer, const tl_items *items, const tl_extract *extract) {
    const tl_model *network = model->network;
    int64_t count = extract->items ? extract->items : items->count;
    int64_t batch = tl_min(extract->batch ? extract->batch : network->training.batch, count);
    bool training = extract->phase == TALUS_PHASE_TRAIN;
    return (tl_pass){
        .model = model,
        .trainer = trainer,
        .items = items,
        .request = {.training = training, .feed = tl_feed_for(network, items, batch)},
        .itinerary = {.batch = batch,
                      .training = training,
                      .seed = (uint64_t)network->progress.seed,
                      .cursor = extract->first_item % items->count,
                      .count = count},
        .counters = {[TL_COUNTER_SEED] = network->progress.seed, [TL_COUNTER_BATCH] = extract->first_item}};
}

talus_status tl_pass_take_worker(const tl_pass *pass, int64_t batch, tl_worker **worker) {
    tl_request request = pass->request;
    request.feed.batch = batch;
    tl_trainer *trainer = pass->trainer;
    if (trainer)
        return tl_server_take(&trainer->server, &trainer->target, trainer->network, &request, worker);
    request.is_at_rest = true;
    talus_model *model = tl_model_lock(pass->model);
    talus_status status;
    do
        status = tl_server_take(&model->server, &model->target, model->network, &request, worker);
    while (tl_target_step_down(status, &model->options, &model->notices, &model->target));
    tl_mutex_unlock(&model->lock);
    return status;
}

void tl_pass_give_back(const tl_pass *pass, tl_worker *worker) {
    talus_model *model = tl_model_lock(pass->model);
    tl_server_give_back(pass->trainer ? &pass->trainer->server : &model->server, worker);
    tl_mutex_unlock(&model->lock);
}

/* Items that lie in memory in the order wanted need no reader. */
static talus_status next_batch(const tl_pass *pass, tl_reader *reader, int64_t done, tl_batch *batch) {
    if (reader)
        return tl_reader_next(reader, batch);
    const tl_items *items = pass->items;
    for (int i = 0; i < items->column_count; i++)
        batch->columns[i] = (const char *)items->columns[i].data +
                            tl_items_row_bytes(items, i) * (size_t)(pass->itinerary.cursor + done);
    return TALUS_OK;
}

static talus_status write_batch(const tl_pass *pass, tl_reader *reader, tl_worker *worker, int64_t done) {
    tl_batch batch = {0};
    TL_TRY(next_batch(pass, reader, done, &batch));
    for (int i = 0; i < pass->items->column_count; i++)
        TL_TRY(tl_worker_write(worker, TL_SLOT_COLUMN, i, batch.columns[i]));
    return TALUS_OK;
}

static talus_status run_batch(tl_pass *pass, tl_reader *reader, tl_worker *worker, int64_t done) {
    TL_TRY(pass->supply ? pass->supply(pass->context, worker, done) : write_batch(pass, reader, worker, done));
    TL_TRY(tl_worker_write(worker, TL_SLOT_COUNTERS, 0, pass->counters));
    pass->counters[TL_COUNTER_BATCH] += worker->program->batch;
    TL_TRY(tl_runner_run(worker->runner, 1));
    TL_TRY(pass->collect(pass->context, worker, done));
    return tl_report_count(&pass->reporter, done + worker->program->batch, pass->itinerary.count);
}

static talus_status run_range(tl_pass *pass, tl_reader *reader, int64_t begin, int64_t end, int64_t batch) {
    tl_worker *worker = NULL;
    TL_TRY(tl_pass_take_worker(pass, batch, &worker));
    talus_status status = TALUS_OK;
    for (int64_t done = begin; done < end && status == TALUS_OK; done += batch)
        status = run_batch(pass, reader, worker, done);
    tl_pass_give_back(pass, worker);
    return status;
}

talus_status tl_pass_run(tl_pass *pass) {
    const tl_itinerary *itinerary = &pass->itinerary;
    tl_reader *reader = NULL;
    if (!pass->supply &&
        (!pass->items->resident || itinerary->shuffle || itinerary->cursor + itinerary->count > pass->items->count))
        TL_TRY(tl_reader_open(pass->items, itinerary, &reader));
    int64_t rest = itinerary->count % itinerary->batch;
    talus_status status = run_range(pass, reader, 0, itinerary->count - rest, itinerary->batch);
    if (status == TALUS_OK && rest)
        status = run_range(pass, reader, itinerary->count - rest, itinerary->count, rest);
    tl_reader_close(reader);
    return status;
}

/* A model that is not resolved yet has no weights, but it may need none. */
talus_status tl_require_ready(const talus_model *model, const tl_dataset *dataset, tl_data_use use) {
    talus_model *locked = tl_model_lock(model);
    tl_model *network = model->network;
    talus_status status = tl_require_weights(network);
    if (status == TALUS_OK && (!network->resolved || network->origin.open_axes || network->origin.guesses_loss ||
                               network->origin.takes_one_hot)) {
        status = tl_resolve_for_dataset(network, dataset, use, &model->notices);
        if (status == TALUS_OK)
            status = tl_require_weights(network);
    }
    if (status == TALUS_OK)
        status = tl_model_initialise(network, network->dtype);
    tl_mutex_unlock(&locked->lock);
    return status;
}

talus_status tl_read_for(const talus_model *model, talus_data *data, tl_split split) {
    return tl_start_job(model, split == TL_SPLIT_TRAIN ? data : NULL, split == TL_SPLIT_TEST ? data : NULL);
}

talus_status tl_prepare_items(const talus_model *model, talus_data *data, tl_split split, tl_data_use use,
                              tl_items *items) {
    TL_TRY(tl_read_for(model, data, split));
    const tl_dataset *dataset = tl_data_split(data, split);
    TL_TRY(tl_require_ready(model, dataset, use));
    return tl_data_fit(model->network, dataset, use, &model->notices, items);
}

talus_status tl_data_of_phase(const talus_model *model, talus_phase phase, talus_data **data, talus_data **own) {
    const tl_training *training = &model->network->training;
    return tl_data_or_default(model, phase == TALUS_PHASE_TRAIN ? training->data : training->test, data, own);
}
