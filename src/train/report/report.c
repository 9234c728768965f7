#include "core/numbers.h"
#include "core/os/clock.h"
#include "train/layer_times.h"
#include "train/report/parts.h"
#include "train/run.h"
#include "train/watch.h"

#include <stdlib.h>

/* Larger data is sampled. */
enum { MOST_HELD_OUT = 100000, MOST_TRAINED_ON = 10000 };

talus_status tl_report_open(talus_trainer *run) {
    if (!run->options.report)
        return TALUS_OK;
    json_t *earlier = run->options.resume ? tl_page_read(run->options.report) : NULL;
    talus_status status = tl_curves_open(&run->curves, earlier, run->first_step);
    json_decref(earlier);
    return status;
}

static json_t *describe_texts(const char *const *texts, int64_t count) {
    json_t *list = json_array();
    for (int64_t i = 0; texts && i < count; i++)
        json_array_append_new(list, tl_json_text(texts[i]));
    return list;
}

static json_t *describe_names(const tl_model *network) {
    const tl_preprocessing *table = &network->columns[0].preprocessing;
    return json_pack("{so so so}", "classes", describe_texts(network->class_names, network->classes), "features",
                     describe_texts(table->columns.values, table->columns.count), "targets",
                     describe_texts(table->targets.values, table->targets.count));
}

static json_t *describe_settings(const talus_trainer *run, const tl_trainer *trainer) {
    const tl_training *training = &run->model->network->training;
    const tl_target *target = &run->model->target;
    return json_pack(
        "{ss so si ss ss so sI sI so so? so? ss}", "device", target->device->name, "hardware",
        tl_json_text(target->device->model), "ranks", trainer->member.sharing.ranks, "dtype",
        tl_dtype_name(target->dtype), "solver", tl_solver_names[training->solver], "lr", tl_json_number(training->lr),
        "batch", (json_int_t)tl_min(tl_training_step_items(training), run->items->count), "seed",
        (json_int_t)run->model->network->progress.seed, "monitor", tl_json_text(tl_monitored(training)), "data",
        tl_json_text(run->all.data->source), "augment", tl_json_text(training->augment), "version", talus_version());
}

static json_t *describe_run(const talus_trainer *run, const tl_trainer *trainer, talus_stop_reason reason,
                            const double *seconds) {
    static const char *const states[] = {[TALUS_STOP_NONE] = "under way",
                                         [TALUS_STOP_COMPLETED] = "completed",
                                         [TALUS_STOP_EARLY] = "stopped early",
                                         [TALUS_STOP_CANCELLED] = "interrupted",
                                         [TALUS_STOP_DIVERGED] = "diverged"};
    const tl_model *network = run->model->network;
    const tl_progress *progress = &trainer->progress;
    json_t *facts = json_pack(
        "{so ss sI sI so so so so sI sI}", "name", tl_json_text(network->name), "state", states[reason], "steps",
        (json_int_t)progress->step, "items", (json_int_t)run->items->count, "epochs",
        tl_json_number(tl_epochs_done(progress)), "loss", tl_json_number(tl_mean_loss(progress)), "seconds",
        tl_json_number(tl_seconds() - run->started), "steps_per_second", tl_json_number(run->result.steps_per_second),
        "best_step", (json_int_t)run->result.best_step, "kept_step",
        (json_int_t)(network->progress.watch.values_are_best ? progress->watch.best_step : progress->step));
    json_t *parts = json_pack("{so so sO sO so so}", "settings", describe_settings(run, trainer), "names",
                              describe_names(network), "training", run->curves.training, "validation",
                              run->curves.validation, "graph", tl_json_graph(network, seconds), "filters",
                              reason == TALUS_STOP_DIVERGED ? json_null() : tl_json_filters(network));
    if (json_object_update_new(facts, parts) == 0)
        return facts;
    json_decref(facts);
    return NULL;
}

talus_status tl_report_so_far(talus_trainer *run, talus_stop_reason reason) {
    if (!run->options.report || run->is_finished)
        return TALUS_OK;
    if (reason != TALUS_STOP_NONE)
        TL_TRY(tl_curves_add_step(&run->curves, &run->model->network->training, &run->trainer.progress));
    return tl_page_write(run->options.report, describe_run(run, &run->trainer, reason, NULL),
                         reason != TALUS_STOP_NONE);
}

static talus_status add_findings(talus_trainer *run, json_t *facts) {
    const tl_model *network = run->model->network;
    if (!tl_any_in_phase(network, network->measure_count, false))
        return TALUS_OK;
    const tl_items *items = run->test.items.count         ? &run->test.items
                            : run->validation.items.count ? &run->validation.items
                                                          : run->items;
    json_t *findings = json_pack("{ss}", "data",
                                 items == run->items         ? "training"
                                 : items == &run->test.items ? "test"
                                                             : "validation");
    if (json_object_set_new(facts, "findings", findings) != 0)
        return tl_out_of_memory();
    return tl_add_findings(run, items, items == run->items ? MOST_TRAINED_ON : MOST_HELD_OUT, findings);
}

talus_status tl_report_finished(talus_trainer *run, const tl_trainer *trainer) {
    if (!run->options.report)
        return TALUS_OK;
    TL_TRY(tl_curves_add_step(&run->curves, &run->model->network->training, &trainer->progress));
    double *seconds = NULL;
    TL_TRY(tl_time_layers(trainer, &seconds));
    talus_stop_reason reason =
        run->result.stop_reason == TALUS_STOP_COMPLETED ? TALUS_STOP_COMPLETED : TALUS_STOP_EARLY;
    json_t *facts = describe_run(run, trainer, reason, seconds);
    free(seconds);
    talus_status status = facts ? add_findings(run, facts) : tl_out_of_memory();
    if (status == TALUS_OK)
        return tl_page_write(run->options.report, facts, true);
    json_decref(facts);
    return status;
}
