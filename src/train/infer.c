/* talus_evaluate and talus_predict: both pass the items through the model's server, a batch at a time. */
#include "core/numbers.h"
#include "train/handles.h"

#include <math.h>
#include <stdlib.h>

/* 128 MiB of counts. */
enum { MOST_CONFUSED_CLASSES = 4096 };

typedef struct pass pass;

struct pass {
    const talus_model *model;
    tl_request request; /* its batch is the largest */
    const tl_array *inputs;
    const int32_t *labels; /* NULL when predicting */
    tl_reporter reporter;
    /* Takes the results of the items from `first` on. */
    talus_status (*collect)(pass *self, tl_worker *worker, int64_t first);

    tl_array output;                     /* of a prediction */
    tl_array losses, classes, confusion; /* of an evaluation; the first two hold one batch */
    double loss_sum;
    int64_t correct;
};

static void *item_at(const tl_array *array, int64_t item) {
    return (char *)array->data + tl_array_bytes(array) / (size_t)array->shape.dims[0] * (size_t)item;
}

static talus_status run_batch(pass *self, tl_worker *worker, int64_t first) {
    TL_TRY(tl_worker_write(worker, TL_SLOT_COLUMN, 0, item_at(self->inputs, first)));
    if (self->labels)
        TL_TRY(tl_worker_write(worker, TL_SLOT_COLUMN, 1, self->labels + first));
    TL_TRY(tl_runner_run(worker->runner, 1));
    TL_TRY(self->collect(self, worker, first));
    return tl_report_count(&self->reporter, first + worker->program->batch, self->inputs->shape.dims[0]);
}

static talus_status run_range(pass *self, int64_t begin, int64_t end, int64_t batch) {
    tl_request request = self->request;
    request.batch = batch;
    tl_worker *worker = NULL;
    talus_model *model = tl_model_lock(self->model);
    talus_status status;
    do
        status = tl_server_take(&model->server, &model->target, model->network, &request, &worker);
    while (tl_target_step_down(status, &model->options, &model->notices, &model->target));
    tl_mutex_unlock(&model->lock);
    TL_TRY(status);
    for (int64_t first = begin; first < end && status == TALUS_OK; first += batch)
        status = run_batch(self, worker, first);
    tl_mutex_lock(&model->lock);
    tl_server_give_back(&model->server, worker);
    tl_mutex_unlock(&model->lock);
    return status;
}

static talus_status run_pass(pass *self) {
    int64_t items = self->inputs->shape.dims[0], rest = items % self->request.batch;
    TL_TRY(run_range(self, 0, items - rest, self->request.batch));
    return rest ? run_range(self, items - rest, items, rest) : TALUS_OK;
}

static tl_request make_request(const talus_model *model, const tl_column *column, const tl_array *fitted,
                               int64_t batch) {
    return (tl_request){.layer = -1,
                        .batch = tl_min(batch ? batch : model->network->training.batch, fitted->shape.dims[0]),
                        .input_type = fitted->dtype,
                        .preprocessing = tl_preprocessing_for(model->network, column, &model->notices)};
}

/* A model that is not resolved yet has no weights, but it may need none. */
static talus_status require_ready(const talus_model *model, const tl_column *inputs) {
    talus_model *locked = tl_model_lock(model);
    talus_status status = tl_require_weights(model->network);
    if (status == TALUS_OK)
        status = tl_resolve_for_data(model->network, inputs, 0, &model->notices);
    tl_mutex_unlock(&locked->lock);
    return status;
}

static talus_status collect_scores(pass *self, tl_worker *worker, int64_t first) {
    TL_TRY(tl_worker_read(worker, TL_SLOT_SUMS, 0, self->losses.data));
    TL_TRY(tl_worker_read(worker, TL_SLOT_CLASSES, 0, self->classes.data));
    const int32_t *predicted = self->classes.data, *labels = self->labels + first;
    for (int64_t i = 0; i < worker->program->batch; i++) {
        self->loss_sum += tl_element_get(self->losses.data, self->losses.dtype, i);
        self->correct += predicted[i] == labels[i];
        if (self->confusion.data)
            ((int64_t *)self->confusion.data)[labels[i] * self->confusion.shape.dims[1] + predicted[i]]++;
    }
    return TALUS_OK;
}

static talus_status score(pass *self, talus_array **confusion) {
    int64_t classes = self->model->network->classes;
    tl_target target = tl_model_target(self->model);
    TL_TRY(tl_array_create(tl_target_real(&target), &TL_SHAPE(self->request.batch), &self->losses));
    TL_TRY(tl_array_create(TALUS_I32, &TL_SHAPE(self->request.batch), &self->classes));
    if (confusion && classes > MOST_CONFUSED_CLASSES)
        tl_notify(&self->model->notices, "no confusion matrix is made for over %d classes", MOST_CONFUSED_CLASSES);
    else if (confusion)
        TL_TRY(tl_array_create(TALUS_I64, &TL_SHAPE(classes, classes), &self->confusion));
    TL_TRY(run_pass(self));
    return self->confusion.data ? tl_array_hand_over(&self->confusion, confusion) : TALUS_OK;
}

talus_status tl_evaluate(const talus_model *model, const tl_dataset *dataset, const tl_array *inputs,
                         const talus_evaluate_options *options, talus_evaluate_result *result) {
    pass self = {.model = model,
                 .request = make_request(model, &dataset->inputs, inputs, options->batch),
                 .inputs = inputs,
                 .labels = dataset->labels.array.data,
                 .reporter = tl_reporter_start(options->on_progress, options->user),
                 .collect = collect_scores};
    self.request.evaluates = true;
    talus_status status = score(&self, options->confusion);
    if (status == TALUS_OK)
        *result = (talus_evaluate_result){.items = dataset->items,
                                          .loss = self.loss_sum / (double)dataset->items,
                                          .accuracy = (double)self.correct / (double)dataset->items};
    tl_array_release(&self.losses);
    tl_array_release(&self.classes);
    tl_array_release(&self.confusion);
    return status;
}

static talus_status evaluate_data(const talus_model *model, talus_data *data, const talus_evaluate_options *options,
                                  talus_evaluate_result *result) {
    const tl_model *network = model->network;
    TL_TRY(tl_start_job(model, NULL, data));
    const tl_dataset *dataset = tl_data_split(data, TL_SPLIT_TEST);
    TL_TRY(require_ready(model, &dataset->inputs));
    tl_array inputs;
    TL_TRY(tl_dataset_fit(dataset, &network->columns[0].shape, network->classes, &model->notices, &inputs));
    talus_status status = tl_evaluate(model, dataset, &inputs, options, result);
    tl_array_release(&inputs);
    return status;
}

talus_status talus_evaluate(const talus_model *model, talus_data *data, const talus_evaluate_options *options,
                            talus_evaluate_result *result) {
    talus_evaluate_options chosen;
    TL_TRY(tl_options_read("talus_evaluate_options", options, &chosen, sizeof chosen));
    if (chosen.confusion)
        *chosen.confusion = NULL;
    TL_REQUIRE(model);
    TL_REQUIRE(result);
    TL_TRY(tl_result_check("talus_evaluate_result", result));
    TL_TRY(tl_check_range("batch", chosen.batch, TL_MAX_EXTENT));
    TL_TRY(tl_model_require_loss(model));
    talus_data *own = NULL;
    TL_TRY(tl_data_or_default(model, model->network->training.test, &data, &own));
    talus_evaluate_result found = {.loss = NAN, .accuracy = NAN};
    talus_status status = evaluate_data(model, data, &chosen, &found);
    tl_result_write(result, &found, sizeof found);
    talus_data_destroy(own);
    return status;
}

static talus_status collect_output(pass *self, tl_worker *worker, int64_t first) {
    if (!self->output.data) {
        const tl_slot *slot = tl_program_slot(worker->program, TL_SLOT_OUTPUT, 0);
        tl_shape shape = slot->shape;
        shape.dims[0] = self->inputs->shape.dims[0];
        TL_TRY(tl_array_create(slot->dtype, &shape, &self->output));
    }
    return tl_worker_read(worker, TL_SLOT_OUTPUT, 0, item_at(&self->output, first));
}

static talus_status predict_column(const talus_model *model, const tl_column *column,
                                   const talus_predict_options *options, talus_array **output) {
    int layer = -1;
    TL_TRY(require_ready(model, column));
    if (options->output)
        TL_TRY(tl_model_find_layer(model->network, options->output, &layer));
    TL_TRY(tl_model_open_device(model));
    tl_array inputs;
    TL_TRY(tl_inputs_fit(column, &model->network->columns[0].shape, &model->notices, &inputs));
    pass self = {.model = model,
                 .request = make_request(model, column, &inputs, options->batch),
                 .inputs = &inputs,
                 .reporter = tl_reporter_start(options->on_progress, options->user),
                 .collect = collect_output};
    self.request.layer = layer;
    talus_status status = run_pass(&self);
    if (status == TALUS_OK)
        status = tl_array_hand_over(&self.output, output);
    tl_array_release(&self.output);
    tl_array_release(&inputs);
    return status;
}

talus_status talus_predict(const talus_model *model, const talus_array *const *inputs, int32_t count,
                           const talus_predict_options *options, talus_array **output) {
    TL_REQUIRE(output);
    *output = NULL;
    TL_REQUIRE(model);
    TL_REQUIRE(inputs);
    talus_predict_options chosen;
    TL_TRY(tl_options_read("talus_predict_options", options, &chosen, sizeof chosen));
    TL_TRY(tl_check_range("batch", chosen.batch, TL_MAX_EXTENT));
    TL_TRY(tl_model_require_layers(model));
    if (count != 1)
        return tl_fail(TALUS_BAD_INPUT, "%s: the model has one input, but %d arrays were given; put all items in one",
                       model->network->source, count);
    TL_REQUIRE(inputs[0]);
    tl_column column;
    TL_TRY(tl_inputs_wrap_leniently(inputs[0]->path ? inputs[0]->path : "inputs", &inputs[0]->array, &model->notices,
                                    &column));
    talus_status status = predict_column(model, &column, &chosen, output);
    tl_column_release(&column);
    return status;
}
