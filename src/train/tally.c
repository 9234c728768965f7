#include "train/tally.h"

#include "model/losses/losses.h"

#include <math.h>

enum { LABELLED, PREDICTED, RIGHT, COUNTS_BY_CLASS };

static bool is_measured(const tl_tally *tally, int measure) {
    return measure >= 0 && tl_in_phase(tally->network->measures[measure].phase, tally->training);
}

talus_status tl_tally_start(tl_tally *tally, const tl_model *network, bool training, bool with_confusion) {
    *tally = (tl_tally){.network = network, .training = training};
    int64_t classes = network->classes;
    if (!is_measured(tally, network->classifier))
        return TALUS_OK;
    if (with_confusion && classes <= TL_MOST_CONFUSED_CLASSES)
        TL_TRY(tl_array_create(TALUS_I64, &TL_SHAPE(classes, classes), &tally->confusion));
    return tl_array_create(TALUS_I64, &TL_SHAPE(COUNTS_BY_CLASS, classes), &tally->by_class);
}

void tl_tally_release(tl_tally *tally) {
    tl_array_release(&tally->by_class);
    tl_array_release(&tally->confusion);
    tl_array_release(&tally->scratch);
}

static talus_status reserve(tl_tally *tally, size_t bytes) {
    if (tally->scratch.data && tl_array_bytes(&tally->scratch) >= bytes)
        return TALUS_OK;
    tl_array_release(&tally->scratch);
    return tl_array_create(TALUS_U8, &TL_SHAPE((int64_t)bytes), &tally->scratch);
}

/* Leaves `total` alone if the program has no such slot. */
static talus_status add_up(tl_tally *tally, tl_worker *worker, tl_slot_role role, int measure, double *total) {
    const tl_slot *slot = tl_program_slot(worker->program, role, measure);
    if (!slot)
        return TALUS_OK;
    TL_TRY(reserve(tally, slot->bytes));
    TL_TRY(tl_worker_read(worker, slot, tally->scratch.data));
    *total = 0;
    for (int64_t i = 0; i < worker->program->batch; i++)
        *total += tl_element_get(tally->scratch.data, slot->dtype, i);
    return TALUS_OK;
}

static talus_status count_classes(tl_tally *tally, tl_worker *worker) {
    const tl_slot *slot = tl_program_slot(worker->program, TL_SLOT_CLASSES, TL_PREDICTED);
    int64_t count = tl_shape_count(&slot->shape), classes = tally->network->classes;
    TL_TRY(reserve(tally, 2 * slot->bytes));
    int32_t *predicted = tally->scratch.data, *actual = predicted + count;
    TL_TRY(tl_worker_read(worker, slot, predicted));
    TL_TRY(tl_worker_read(worker, tl_program_slot(worker->program, TL_SLOT_CLASSES, TL_ACTUAL), actual));
    int64_t *by_class = tally->by_class.data, *confusion = tally->confusion.data;
    for (int64_t i = 0; i < count; i++) {
        /* Labels that a layer computes have passed no check. */
        if (actual[i] < 0 || actual[i] >= classes || predicted[i] < 0 || predicted[i] >= classes)
            continue;
        by_class[LABELLED * classes + actual[i]]++;
        by_class[PREDICTED * classes + predicted[i]]++;
        by_class[RIGHT * classes + actual[i]] += predicted[i] == actual[i];
        if (confusion)
            confusion[actual[i] * classes + predicted[i]]++;
    }
    return TALUS_OK;
}

talus_status tl_tally_add(tl_tally *tally, tl_worker *worker) {
    tl_totals *batch = &tally->last_batch;
    for (int i = 0; i < tally->network->measure_count; i++) {
        batch->counts[i] = (double)worker->program->batch;
        TL_TRY(add_up(tally, worker, TL_SLOT_SUMS, i, &batch->sums[i]));
        TL_TRY(add_up(tally, worker, TL_SLOT_COUNTS, i, &batch->counts[i]));
        tally->all.sums[i] += batch->sums[i];
        tally->all.counts[i] += batch->counts[i];
    }
    return tally->by_class.data ? count_classes(tally, worker) : TALUS_OK;
}

static talus_status join_counts(tl_tally *tally, talus_ranks *ranks, tl_array *counts) {
    if (!counts->data)
        return TALUS_OK;
    int64_t count = tl_shape_count(&counts->shape);
    TL_TRY(tl_ranks_abandon(ranks, reserve(tally, tl_array_bytes(counts))));
    tl_convert(tally->scratch.data, TALUS_F64, counts->data, TALUS_I64, count);
    TL_TRY(tl_ranks_sum(ranks, tally->scratch.data, tally->scratch.data, count, TALUS_F64));
    tl_convert(counts->data, TALUS_I64, tally->scratch.data, TALUS_F64, count);
    return TALUS_OK;
}

talus_status tl_tally_join_ranks(tl_tally *tally, talus_ranks *ranks) {
    TL_TRY(tl_ranks_sum(ranks, tally->all.sums, tally->all.sums, TL_MAX_MEASURES, TALUS_F64));
    TL_TRY(tl_ranks_sum(ranks, tally->all.counts, tally->all.counts, TL_MAX_MEASURES, TALUS_F64));
    TL_TRY(join_counts(tally, ranks, &tally->by_class));
    return join_counts(tally, ranks, &tally->confusion);
}

static double ratio(double part, double whole) {
    return whole != 0 ? part / whole : NAN;
}

void tl_tally_measures(const tl_tally *tally, const tl_totals *totals, talus_figures *figures) {
    const tl_model *network = tally->network;
    double loss = 0;
    bool counts = false;
    for (int i = 0; i < network->loss_count; i++)
        if (is_measured(tally, i) && totals->counts[i] != 0) {
            loss += network->measures[i].weight * totals->sums[i] / totals->counts[i];
            counts = true;
        }
    tl_figures_add(figures, "", (tl_figure){.name = "loss", .value = counts ? loss : NAN}, NULL);
    for (int i = 0; i < network->measure_count; i++) {
        bool is_loss = i < network->loss_count;
        tl_figure figure = {.name = network->measures[i].name,
                            .value = ratio(totals->sums[i], totals->counts[i]),
                            .is_share = network->measures[i].type->is_metric};
        if (is_measured(tally, i))
            tl_figures_add(figures, is_loss ? "loss." : "", figure, NULL);
    }
}

typedef enum class_figure { PRECISION, RECALL, F1, IOU, CLASS_FIGURES } class_figure;

static double share_of(class_figure figure, double labelled, double predicted, double right) {
    switch (figure) {
    case PRECISION: return ratio(right, predicted);
    case RECALL: return ratio(right, labelled);
    case F1: return ratio(2 * right, labelled + predicted);
    default: return ratio(right, labelled + predicted - right);
    }
}

/* Gives the mean over the classes that have one. */
static double fill_shares(const tl_tally *tally, class_figure figure, double *shares) {
    const int64_t classes = tally->network->classes, *counts = tally->by_class.data;
    double sum = 0, known = 0;
    for (int64_t i = 0; i < classes; i++) {
        shares[i] = share_of(figure, (double)counts[LABELLED * classes + i], (double)counts[PREDICTED * classes + i],
                             (double)counts[RIGHT * classes + i]);
        sum += isnan(shares[i]) ? 0 : shares[i];
        known += !isnan(shares[i]);
    }
    return ratio(sum, known);
}

talus_status tl_tally_classes(const tl_tally *tally, talus_figures *figures) {
    static const char *const names[CLASS_FIGURES] = {"precision", "recall", "f1", "iou"};
    if (!tally->by_class.data)
        return tl_figures_check(figures);
    tl_array shares;
    TL_TRY(tl_array_create(TALUS_F64, &TL_SHAPE(tally->network->classes), &shares));
    for (class_figure figure = PRECISION; figure < CLASS_FIGURES; figure++) {
        double mean = fill_shares(tally, figure, shares.data);
        tl_figures_add(figures, "", (tl_figure){.name = names[figure], .value = mean, .is_share = true}, &shares);
    }
    tl_array_release(&shares);
    if (tally->confusion.data)
        tl_figures_add(figures, "", (tl_figure){.name = "confusion", .value = NAN}, &tally->confusion);
    return tl_figures_check(figures);
}
