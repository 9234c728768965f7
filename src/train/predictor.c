/* talus_predictor: a prediction that keeps its worker. */
#include "train/handles.h"
#include "train/pass.h"

#include <stdlib.h>

struct talus_predictor {
    talus_data *examples; /* only their types and shapes outlast the opening */
    tl_items items;
    tl_pass pass;
    tl_worker *worker;
    const tl_slot *output;
};

static void count_predictor(const talus_model *model, int change) {
    talus_model *locked = tl_model_lock(model);
    locked->predictor_count += change;
    tl_mutex_unlock(&locked->lock);
}

static talus_status compute(talus_predictor *self, const void *const *columns) {
    for (int i = 0; i < self->items.column_count; i++)
        TL_TRY(tl_worker_write(self->worker, TL_SLOT_COLUMN, i, columns[i]));
    TL_TRY(tl_worker_write(self->worker, TL_SLOT_COUNTERS, 0, self->pass.counters));
    return tl_runner_run(self->worker->runner, 1);
}

static talus_status prepare(talus_predictor *self, const talus_model *model, const talus_predictor_options *options) {
    tl_items *items = &self->items;
    TL_TRY(tl_prepare_items(model, self->examples, TL_SPLIT_TEST, TL_DATA_TO_PREDICT, items));
    TL_TRY(tl_check_range("the examples' number of items", items->count, TL_MAX_EXTENT));
    self->pass = tl_pass_over(model, NULL, items, &(tl_extract){.batch = items->count});
    tl_request_preprocess(&self->pass.request, model->network, items, &model->notices);
    TL_TRY(tl_choose_tap(model->network, options->output, options->form, &self->pass.request.tap));
    TL_TRY(tl_pass_take_worker(&self->pass, items->count, &self->worker));
    count_predictor(model, 1);
    self->output = tl_program_slot(self->worker->program, TL_SLOT_OUTPUT, 0);
    /* A first run starts the threads and touches the workspace. */
    const void *columns[TL_MAX_COLUMNS];
    for (int i = 0; i < items->column_count; i++)
        columns[i] = items->columns[i].data;
    return compute(self, columns);
}

talus_status talus_predictor_open(const talus_model *model, const talus_array *const *examples, int32_t count,
                                  const talus_predictor_options *options, talus_predictor **predictor) {
    TL_REQUIRE(predictor);
    *predictor = NULL;
    TL_REQUIRE(model);
    TL_REQUIRE(examples);
    talus_predictor_options chosen;
    TL_TRY(tl_options_read("talus_predictor_options", options, &chosen, sizeof chosen));
    TL_TRY(tl_model_require_layers(model));
    if (model->is_training)
        return tl_model_require_idle(model);
    talus_predictor *self = calloc(1, sizeof *self);
    talus_status status = self ? tl_data_borrow(examples, count, &self->examples) : tl_out_of_memory();
    if (status == TALUS_OK)
        status = prepare(self, model, &chosen);
    if (status == TALUS_OK)
        *predictor = self;
    else
        talus_predictor_close(self);
    return status;
}

void talus_predictor_close(talus_predictor *predictor) {
    if (!predictor)
        return;
    if (predictor->worker) {
        tl_pass_give_back(&predictor->pass, predictor->worker);
        count_predictor(predictor->pass.model, -1);
    }
    tl_items_release(&predictor->items);
    talus_data_destroy(predictor->examples);
    free(predictor);
}

talus_status talus_predictor_get_output(const talus_predictor *predictor, talus_array_info *info) {
    TL_REQUIRE(predictor);
    TL_REQUIRE(info);
    TL_TRY(tl_result_check("talus_array_info", info));
    const tl_shape *shape = &predictor->output->shape;
    talus_array_info facts = {
        .dtype = predictor->output->dtype, .rank = shape->rank, .shape = shape->dims, .count = tl_shape_count(shape)};
    tl_result_write(info, &facts, sizeof facts);
    return TALUS_OK;
}

talus_status talus_predictor_run(talus_predictor *predictor, const void *const *inputs, void *output,
                                 size_t output_bytes) {
    TL_REQUIRE(predictor);
    TL_REQUIRE(inputs);
    TL_REQUIRE(output);
    if (output_bytes < predictor->output->bytes)
        return tl_fail(TALUS_BAD_INPUT, "%s: output_bytes is %zu, but the output %s takes %zu", __func__, output_bytes,
                       tl_shape_label(&predictor->output->shape).text, predictor->output->bytes);
    const void *columns[TL_MAX_COLUMNS];
    for (int i = 0; i < predictor->items.column_count; i++) {
        if (!inputs[i])
            return tl_fail(TALUS_BAD_INPUT, "%s: inputs[%d] is NULL", __func__, i);
        columns[i] = tl_items_replace(&predictor->items, i, inputs[i]);
    }
    TL_TRY(compute(predictor, columns));
    return tl_worker_read(predictor->worker, predictor->output, output);
}
