/* One pass over some data finds the figures, the confusion matrix and the worst items. */
#include "core/numbers.h"
#include "core/random.h"
#include "train/report/parts.h"
#include "train/run.h"
#include "train/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WORST_COUNT = 24, MOST_PLOTTED = 1000, MOST_PLOTTED_TARGETS = 16 };

typedef struct search {
    const tl_pass *pass;
    tl_tally tally;
    talus_figures figures;
    int worst_count;
    tl_verdict_on_item worst[WORST_COUNT]; /* the very worst first */
    double *losses;                        /* by item of the batch, as are the next three */
    void *sums, *counts;
    int32_t *classes[2];
} search;

const tl_measure *tl_judged_measure(const tl_model *network) {
    int index = network->classifier;
    for (int i = 0; index < 0 || !tl_in_phase(network->measures[index].phase, false); i++)
        index = i;
    return &network->measures[index];
}

static void consider(search *self, tl_verdict_on_item verdict) {
    if (self->worst_count == WORST_COUNT && !(verdict.loss > self->worst[WORST_COUNT - 1].loss))
        return;
    int at = self->worst_count < WORST_COUNT ? self->worst_count++ : WORST_COUNT - 1;
    for (; at > 0 && verdict.loss > self->worst[at - 1].loss; at--)
        self->worst[at] = self->worst[at - 1];
    self->worst[at] = verdict;
}

static talus_status add_loss(search *self, tl_worker *worker, int loss) {
    const tl_slot *sums = tl_program_slot(worker->program, TL_SLOT_SUMS, loss);
    const tl_slot *counts = tl_program_slot(worker->program, TL_SLOT_COUNTS, loss);
    if (!sums)
        return TALUS_OK;
    TL_TRY(tl_worker_read(worker, sums, self->sums));
    if (counts)
        TL_TRY(tl_worker_read(worker, counts, self->counts));
    for (int64_t i = 0; i < worker->program->batch; i++) {
        double count = counts ? tl_element_get(self->counts, counts->dtype, i) : 1;
        if (count != 0)
            self->losses[i] +=
                self->tally.network->measures[loss].weight * tl_element_get(self->sums, sums->dtype, i) / count;
    }
    return TALUS_OK;
}

static int64_t item_at(const tl_pass *pass, int64_t position) {
    const tl_itinerary *order = &pass->itinerary;
    return order->shuffle ? (int64_t)tl_shuffled(order->seed, 0, (uint64_t)position, (uint64_t)pass->items->count)
                          : position;
}

static talus_status collect(void *context, tl_worker *worker, int64_t done) {
    search *self = context;
    int64_t batch = worker->program->batch, classes = self->tally.network->classes;
    TL_TRY(tl_tally_add(&self->tally, worker));
    memset(self->losses, 0, (size_t)batch * sizeof *self->losses);
    for (int loss = 0; loss < self->tally.network->loss_count; loss++)
        TL_TRY(add_loss(self, worker, loss));
    const tl_slot *labels = tl_program_slot(worker->program, TL_SLOT_CLASSES, TL_ACTUAL);
    bool has_one_label = labels && tl_shape_count(&labels->shape) == batch;
    for (int which = TL_PREDICTED; which <= TL_ACTUAL && has_one_label; which++)
        TL_TRY(tl_worker_read(worker, tl_program_slot(worker->program, TL_SLOT_CLASSES, which), self->classes[which]));
    for (int64_t i = 0; i < batch; i++) {
        int actual = has_one_label ? self->classes[TL_ACTUAL][i] : -1;
        int predicted = has_one_label ? self->classes[TL_PREDICTED][i] : -1;
        if (!has_one_label || (actual != predicted && actual >= 0 && actual < classes && predicted >= 0))
            consider(self, (tl_verdict_on_item){item_at(self->pass, done + i), self->losses[i], actual, predicted});
    }
    return TALUS_OK;
}

/* [true class, predicted class, count] of each cell that has any. */
static json_t *describe_confusion(const tl_array *confusion, int64_t classes) {
    json_t *cells = confusion->data ? json_array() : json_null();
    for (int64_t i = 0; confusion->data && i < classes * classes; i++) {
        json_int_t count = ((const int64_t *)confusion->data)[i];
        if (count)
            json_array_append_new(cells,
                                  json_pack("[III]", (json_int_t)(i / classes), (json_int_t)(i % classes), count));
    }
    return cells;
}

static json_t *describe_classes(const search *self) {
    const tl_array *counts = &self->tally.by_class;
    int64_t classes = self->tally.network->classes;
    if (!counts->data)
        return json_null();
    const int64_t *of = counts->data;
    json_t *rows = json_array();
    for (int64_t i = 0; i < classes; i++)
        json_array_append_new(
            rows, json_pack("[III]", (json_int_t)of[i], (json_int_t)of[classes + i], (json_int_t)of[2 * classes + i]));
    return json_pack("{so so}", "counts", rows, "confusion", describe_confusion(&self->tally.confusion, classes));
}

static talus_status add_item(const search *self, const tl_verdict_on_item *verdict, bool with_source, json_t *list) {
    json_t *item = NULL;
    TL_TRY(tl_describe_item(self->pass->model, self->pass->items, verdict, with_source, &item));
    return json_array_append_new(list, item) == 0 ? TALUS_OK : tl_out_of_memory();
}

/* Items to plot against their targets, if those are a few numbers. */
static talus_status add_sample(const search *self, json_t *list) {
    const tl_model *network = self->tally.network;
    int target = tl_judged_measure(network)->target.column;
    if (network->classifier >= 0 || target < 0 ||
        tl_shape_count(&network->columns[target].shape) > MOST_PLOTTED_TARGETS)
        return TALUS_OK;
    int64_t items = self->pass->items->count, count = tl_min(items, MOST_PLOTTED);
    for (int64_t i = 0; i < count; i++)
        TL_TRY(add_item(self, &(tl_verdict_on_item){i * items / count, .actual = -1}, false, list));
    return TALUS_OK;
}

static talus_status find(search *self, tl_pass *pass, json_t *findings) {
    TL_TRY(tl_tally_start(&self->tally, pass->model->network, false, true));
    TL_TRY(tl_pass_run(pass));
    tl_tally_measures(&self->tally, &self->tally.all, &self->figures);
    TL_TRY(tl_tally_classes(&self->tally, &self->figures));
    if (json_object_update_new(findings,
                               json_pack("{sI sI so so s[] s[]}", "items", (json_int_t)pass->itinerary.count, "of",
                                         (json_int_t)pass->items->count, "figures", tl_json_figures(&self->figures),
                                         "classes", describe_classes(self), "worst", "sample")) != 0)
        return tl_out_of_memory();
    for (int i = 0; i < self->worst_count; i++)
        TL_TRY(add_item(self, &self->worst[i], true, json_object_get(findings, "worst")));
    return add_sample(self, json_object_get(findings, "sample"));
}

talus_status tl_add_findings(talus_trainer *run, const tl_items *items, int64_t most, json_t *findings) {
    tl_pass pass = tl_pass_over(run->model, NULL, items, &(tl_extract){.items = tl_min(items->count, most)});
    size_t batch = (size_t)pass.itinerary.batch;
    double *room = calloc(batch, 4 * sizeof(double));
    if (!room)
        return tl_out_of_memory();
    int32_t *classes = (int32_t *)(void *)(room + 3 * batch);
    search self = {&pass, .losses = room, .sums = room + batch, .counts = room + 2 * batch,
                   .classes = {classes, classes + batch}};
    tl_request_preprocess(&pass.request, run->model->network, items, NULL);
    pass.request.work = TL_EVALUATE;
    pass.itinerary.shuffle = items->count > most;
    pass.reporter = tl_run_reporter(run);
    pass.collect = collect;
    pass.context = &self;
    talus_status status = find(&self, &pass, findings);
    tl_tally_release(&self.tally);
    tl_figures_release(&self.figures);
    free(room);
    return status;
}
