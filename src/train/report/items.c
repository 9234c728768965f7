/* One item as the model sees and answers it. */
#include "core/numbers.h"
#include "train/handles.h"
#include "train/pass.h"
#include "train/report/parts.h"

#include <stdlib.h>

enum { MOST_NUMBERS = 16 };

typedef struct subject {
    const tl_model *network;
    const tl_items *items;
    int target;                 /* the column, or -1 */
    void *rows[TL_MAX_COLUMNS]; /* of the first input and of the target */
    tl_array prediction;
} subject;

static talus_status collect(void *context, tl_worker *worker, int64_t done) {
    (void)done;
    subject *self = context;
    const tl_slot *slot = tl_program_slot(worker->program, TL_SLOT_OUTPUT, 0);
    tl_shape shape = tl_item_shape(&slot->shape);
    TL_TRY(tl_array_create(slot->dtype, &shape, &self->prediction));
    return tl_worker_read(worker, slot, self->prediction.data);
}

static talus_status read_and_predict(subject *self, const talus_model *model, int64_t item) {
    for (int i = 0; i < self->items->column_count; i++)
        if ((i == 0 || i == self->target) && !(self->rows[i] = malloc(tl_items_row_bytes(self->items, i))))
            return tl_out_of_memory();
    TL_TRY(tl_items_get(self->items, item, NULL, self->rows));
    tl_pass pass = tl_pass_over(model, NULL, self->items, &(tl_extract){.first_item = item, .items = 1});
    tl_request_preprocess(&pass.request, self->network, self->items, NULL);
    pass.request.tap = (tl_tap){tl_judged_measure(self->network)->inputs[0].layer, TL_AS_PREDICTED};
    pass.collect = collect;
    pass.context = self;
    return tl_pass_run(&pass);
}

static json_t *describe_view(const tl_view *view) {
    int64_t count = tl_shape_count(&view->shape);
    if (view->shape.rank > 1 && count > MOST_NUMBERS && count > view->shape.dims[0])
        return tl_json_picture(view);
    json_t *numbers = json_array();
    for (int64_t i = 0; i < tl_min(count, MOST_NUMBERS); i++)
        json_array_append_new(numbers, tl_json_number(tl_element_get(view->values, view->dtype, i)));
    return numbers;
}

static json_t *describe_column(const subject *self, int column) {
    const tl_array *all = &self->items->columns[column];
    const tl_model_column *stated = &self->network->columns[column];
    return describe_view(&(tl_view){self->rows[column], all->dtype, tl_item_shape(&all->shape),
                                    self->items->channels_last[column], stated->preprocessing.pixels == TL_BGR,
                                    stated->has_classes && column > 0 ? TL_AS_CLASSES : TL_AS_SEEN});
}

/* One score stands for the second of two classes. */
static double probability(const tl_array *scores, int64_t label) {
    int64_t count = tl_shape_count(&scores->shape);
    double score = tl_element_get(scores->data, scores->dtype, tl_min(label, count - 1));
    return count == 1 && label == 0 ? 1 - score : score;
}

static json_t *describe_answer(const subject *self, const tl_verdict_on_item *verdict) {
    const tl_array *answer = &self->prediction;
    if (verdict->actual >= 0)
        return json_pack("{si si so so}", "actual", verdict->actual, "predicted", verdict->predicted, "actual_score",
                         tl_json_number(probability(answer, verdict->actual)), "predicted_score",
                         tl_json_number(probability(answer, verdict->predicted)));
    tl_view view = {answer->data, answer->dtype, answer->shape,
                    .shading = self->network->classifier >= 0 ? TL_AS_CLASSES : TL_AS_SEEN};
    return json_pack("{so* so}", "target", self->target >= 0 ? describe_column(self, self->target) : NULL, "prediction",
                     describe_view(&view));
}

static json_t *describe_source(const subject *self, int64_t item) {
    int64_t place = tl_items_origin(self->items, item);
    const char *const *photos = self->items->dataset->columns[0].photos;
    return json_pack("{sI so* so}", "item", (json_int_t)place, "file", photos ? tl_json_text(photos[place]) : NULL,
                     "input", describe_column(self, 0));
}

talus_status tl_describe_item(const talus_model *model, const tl_items *items, const tl_verdict_on_item *verdict,
                              bool with_source, json_t **described) {
    subject self = {model->network, items, tl_judged_measure(model->network)->target.column};
    self.target = self.target < items->column_count ? self.target : -1;
    talus_status status = read_and_predict(&self, model, verdict->item);
    *described = status == TALUS_OK ? describe_answer(&self, verdict) : NULL;
    if (*described && with_source) {
        json_object_update_new(*described, describe_source(&self, verdict->item));
        json_object_set_new(*described, "loss", tl_json_number(verdict->loss));
    }
    for (int i = 0; i < items->column_count; i++)
        free(self.rows[i]);
    tl_array_release(&self.prediction);
    return status == TALUS_OK && !*described ? tl_out_of_memory() : status;
}
