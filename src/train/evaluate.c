/* talus_evaluate */
#include "train/evaluate.h"

#include "core/numbers.h"
#include "train/handles.h"
#include "train/tally.h"

#include <math.h>

typedef struct evaluation {
    const talus_evaluate_options *options;
    talus_ranks *ranks;
    tl_tally tally;
    talus_figures figures;
} evaluation;

static tl_extract extract_of(const talus_evaluate_options *options) {
    return (tl_extract){options->first_item, options->items, options->batch, options->phase};
}

talus_status tl_read_evaluate_options(const talus_evaluate_options *given, talus_evaluate_options *options) {
    TL_TRY(tl_options_read("talus_evaluate_options", given, options, sizeof *options));
    if (options->confusion)
        *options->confusion = NULL;
    if (options->figures)
        *options->figures = NULL;
    tl_extract extract = extract_of(options);
    return tl_extract_check(&extract);
}

static talus_status collect(void *context, tl_worker *worker, int64_t done) {
    evaluation *self = context;
    TL_TRY(tl_tally_add(&self->tally, worker));
    if (!self->options->on_batch)
        return TALUS_OK;
    talus_figures figures = {0};
    tl_figures_add(&figures, "", (tl_figure){.name = "first_item", .value = (double)(self->options->first_item + done)},
                   NULL);
    tl_figures_add(&figures, "", (tl_figure){.name = "items", .value = (double)worker->program->batch}, NULL);
    tl_tally_measures(&self->tally, &self->tally.last_batch, &figures);
    talus_status status = tl_figures_deliver(&figures, self->options->on_batch, self->options->user);
    tl_figures_release(&figures);
    return status;
}

static talus_status hand_over(evaluation *self) {
    const talus_evaluate_options *options = self->options;
    if (options->confusion && self->tally.confusion.data)
        TL_TRY(tl_array_hand_over(&self->tally.confusion, options->confusion));
    talus_status status = tl_figures_hand_over(&self->figures, options->figures);
    if (status != TALUS_OK && options->confusion) {
        talus_array_destroy(*options->confusion);
        *options->confusion = NULL;
    }
    return status;
}

/* Each rank takes whole batches, which so hold the items and draws that they would in one process. */
static talus_status run_share(evaluation *self, tl_pass pass) {
    tl_itinerary *at = &pass.itinerary;
    tl_portion own =
        tl_portion_of((tl_sharing){self->ranks->rank, self->ranks->count}, tl_ceil_div(at->count, at->batch));
    int64_t first = own.first * at->batch;
    at->count = tl_min(own.count * at->batch, at->count - first);
    at->batch = tl_min(at->batch, at->count);
    at->epoch += (at->cursor + first) / pass.items->count;
    at->cursor = (at->cursor + first) % pass.items->count;
    pass.counters[TL_COUNTER_BATCH] += first;
    TL_TRY(tl_ranks_agree(self->ranks, own.is_stand_in ? TALUS_OK : tl_pass_run(&pass), NULL));
    return tl_tally_join_ranks(&self->tally, self->ranks);
}

static talus_status score(evaluation *self, tl_pass *pass, talus_evaluate_result *result) {
    const tl_model *network = pass->model->network;
    const talus_evaluate_options *options = self->options;
    bool wants_confusion = options->confusion || options->figures;
    TL_TRY(tl_tally_start(&self->tally, network, pass->request.training, wants_confusion));
    if (wants_confusion && !pass->trainer && self->tally.by_class.data && !self->tally.confusion.data)
        tl_notify(&pass->model->notices, "no confusion matrix is made for over %d classes", TL_MOST_CONFUSED_CLASSES);
    TL_TRY(self->ranks ? run_share(self, *pass) : tl_pass_run(pass));
    tl_tally_measures(&self->tally, &self->tally.all, &self->figures);
    TL_TRY(tl_tally_classes(&self->tally, &self->figures));
    const char *accuracy = network->classifier < 0 ? "accuracy" : network->measures[network->classifier].name;
    *result = (talus_evaluate_result){.items = pass->itinerary.count,
                                      .loss = talus_figures_value(&self->figures, "loss"),
                                      .accuracy = talus_figures_value(&self->figures, accuracy)};
    return hand_over(self);
}

talus_status tl_evaluate(const talus_model *model, tl_trainer *trainer, talus_ranks *ranks, const tl_items *items,
                         const talus_evaluate_options *options, talus_evaluate_result *result) {
    evaluation self = {.options = options, .ranks = options->on_batch ? NULL : ranks};
    tl_extract extract = extract_of(options);
    tl_pass pass = tl_pass_over(model, trainer, items, &extract);
    if (!trainer)
        tl_request_preprocess(&pass.request, model->network, items, &model->notices);
    pass.request.work = TL_EVALUATE;
    pass.reporter = tl_reporter_start(options->on_progress, options->user);
    pass.collect = collect;
    pass.context = &self;
    talus_status status = score(&self, &pass, result);
    tl_tally_release(&self.tally);
    tl_figures_release(&self.figures);
    return status;
}

talus_status tl_blank_figures(const tl_model *network, talus_figures *figures) {
    tl_tally tally;
    talus_status status = tl_tally_start(&tally, network, false, false);
    tl_tally_measures(&tally, &tally.all, figures);
    if (status == TALUS_OK)
        status = tl_tally_classes(&tally, figures);
    tl_tally_release(&tally);
    return status;
}

talus_status talus_evaluate(const talus_model *model, talus_data *data, const talus_evaluate_options *options,
                            talus_evaluate_result *result) {
    talus_evaluate_options chosen;
    TL_TRY(tl_read_evaluate_options(options, &chosen));
    TL_REQUIRE(model);
    TL_REQUIRE(result);
    TL_TRY(tl_result_check("talus_evaluate_result", result));
    TL_TRY(tl_model_require_layers(model));
    if (model->network->measure_count == 0)
        TL_TRY(tl_model_require_loss(model));
    talus_data *own = NULL;
    TL_TRY(tl_data_of_phase(model, chosen.phase, &data, &own));
    talus_evaluate_result found = {.loss = NAN, .accuracy = NAN};
    tl_items items = {0};
    talus_status status = tl_prepare_items(model, data, tl_split_of(chosen.phase), TL_DATA_TO_EVALUATE, &items);
    if (status == TALUS_OK)
        status = tl_evaluate(model, NULL, NULL, &items, &chosen, &found);
    tl_result_write(result, &found, sizeof found);
    tl_items_release(&items);
    talus_data_destroy(own);
    return status;
}
