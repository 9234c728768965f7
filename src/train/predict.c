/* talus_predict and talus_predict_data */
#include "train/handles.h"
#include "train/pass.h"

typedef struct prediction {
    talus_predict_options options;
    int64_t count;
    tl_array output;
} prediction;

static tl_extract extract_of(const talus_predict_options *options) {
    return (tl_extract){options->first_item, options->items, options->batch, options->phase};
}

talus_status tl_predict_options_read(const talus_model *model, const talus_predict_options *given,
                                     talus_predict_options *options) {
    TL_TRY(tl_options_read("talus_predict_options", given, options, sizeof *options));
    tl_extract extract = extract_of(options);
    TL_TRY(tl_extract_check(&extract));
    return tl_model_require_layers(model);
}

talus_status tl_choose_tap(const tl_model *network, const char *output, talus_form form, tl_tap *tap) {
    if ((unsigned)form > TALUS_FORM_PROBABILITIES)
        return tl_fail(TALUS_BAD_INPUT, "form %d is not a talus_form", (int)form);
    *tap = (tl_tap){network->outputs[0].layer, output ? TL_AFTER_ACTIVATION : TL_AS_PREDICTED};
    if (form != TALUS_FORM_USUAL)
        tap->point = form == TALUS_FORM_PROBABILITIES ? TL_AS_PREDICTED : TL_BEFORE_ACTIVATION;
    return output ? tl_model_find_layer(network, output, &tap->layer) : TALUS_OK;
}

talus_status tl_predict_pass(const talus_model *model, const tl_items *items, const talus_predict_options *options,
                             tl_pass *pass) {
    tl_extract extract = extract_of(options);
    *pass = tl_pass_over(model, NULL, items, &extract);
    pass->reporter = tl_reporter_start(options->on_progress, options->user);
    return tl_choose_tap(model->network, options->output, options->form, &pass->request.tap);
}

static talus_status collect(void *context, tl_worker *worker, int64_t done) {
    prediction *self = context;
    const tl_slot *slot = tl_program_slot(worker->program, TL_SLOT_OUTPUT, 0);
    if (!self->output.data) {
        tl_shape shape = slot->shape;
        shape.dims[0] = self->count;
        TL_TRY(tl_array_create(slot->dtype, &shape, &self->output));
    }
    size_t item_bytes = slot->bytes / (size_t)worker->program->batch;
    return tl_worker_read(worker, slot, (char *)self->output.data + item_bytes * (size_t)done);
}

static talus_status predict(prediction *self, const talus_model *model, talus_data *data, talus_array **output) {
    tl_items items = {0};
    TL_TRY(tl_prepare_items(model, data, tl_split_of(self->options.phase), TL_DATA_TO_PREDICT, &items));
    tl_pass pass;
    talus_status status = tl_predict_pass(model, &items, &self->options, &pass);
    tl_request_preprocess(&pass.request, model->network, &items, &model->notices);
    pass.collect = collect;
    pass.context = self;
    self->count = pass.itinerary.count;
    if (status == TALUS_OK)
        status = tl_pass_run(&pass);
    if (status == TALUS_OK)
        status = tl_array_hand_over(&self->output, output);
    tl_array_release(&self->output);
    tl_items_release(&items);
    return status;
}

talus_status talus_predict(const talus_model *model, const talus_array *const *inputs, int32_t count,
                           const talus_predict_options *options, talus_array **output) {
    TL_REQUIRE(output);
    *output = NULL;
    TL_REQUIRE(model);
    TL_REQUIRE(inputs);
    prediction self = {0};
    TL_TRY(tl_predict_options_read(model, options, &self.options));
    talus_data *data = NULL;
    TL_TRY(tl_data_borrow(inputs, count, &data));
    talus_status status = predict(&self, model, data, output);
    talus_data_destroy(data);
    return status;
}

talus_status talus_predict_data(const talus_model *model, talus_data *data, const talus_predict_options *options,
                                talus_array **output) {
    TL_REQUIRE(output);
    *output = NULL;
    TL_REQUIRE(model);
    prediction self = {0};
    TL_TRY(tl_predict_options_read(model, options, &self.options));
    talus_data *own = NULL;
    TL_TRY(tl_data_of_phase(model, self.options.phase, &data, &own));
    talus_status status = predict(&self, model, data, output);
    talus_data_destroy(own);
    return status;
}

static talus_status count_items(talus_model *model, talus_data *data, tl_split split, int64_t *count) {
    TL_TRY(tl_read_for(model, data, split));
    const tl_dataset *dataset = tl_data_split(data, split);
    if (!model->network->resolved || model->network->origin.open_axes)
        TL_TRY(tl_resolve_for_dataset(
            model->network, dataset, split == TL_SPLIT_TRAIN ? TL_DATA_TO_TRAIN : TL_DATA_TO_PREDICT, &model->notices));
    tl_items items;
    TL_TRY(tl_data_fit(model->network, dataset, TL_DATA_TO_PREDICT, NULL, &items));
    *count = items.count;
    tl_items_release(&items);
    return TALUS_OK;
}

talus_status talus_model_prepare(talus_model *model, talus_data *data, talus_phase phase, int64_t *items) {
    TL_REQUIRE(model);
    TL_REQUIRE(items);
    TL_TRY(tl_extract_check(&(tl_extract){.phase = phase}));
    TL_TRY(tl_model_require_layers(model));
    talus_data *own = NULL;
    TL_TRY(tl_data_of_phase(model, phase, &data, &own));
    talus_status status = count_items(model, data, tl_split_of(phase), items);
    talus_data_destroy(own);
    return status;
}
