/* Losses and accuracies in Marvin's terms. */
#include "marvin.h"

#include <math.h>

enum { NAME_SIZE = 256 };

static const json_t *loss_at(const marvin_job *job, size_t index) {
    return json_array_get(json_object_get(job->file, "losses"), index);
}

static bool is_in(const json_t *loss, talus_phase phase) {
    return json_is_true(json_object_get(loss, marvin_phase_name(phase)));
}

bool marvin_has_losses(const marvin_job *job, talus_phase phase) {
    for (size_t i = 0; loss_at(job, i); i++)
        if (is_in(loss_at(job, i), phase))
            return true;
    return false;
}

static double value_of(const json_t *loss, const talus_figures *figures) {
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "loss.%s", marvin_text(loss, "name"));
    return talus_figures_value(figures, name) * json_number_value(json_object_get(loss, "factor"));
}

static double accuracy_of(const json_t *loss, const talus_figures *figures) {
    const char *name = marvin_text(loss, "accuracy");
    return name ? talus_figures_value(figures, name) : NAN;
}

void marvin_print_figures(const marvin_job *job, talus_phase phase, const talus_figures *figures) {
    for (size_t i = 0; loss_at(job, i); i++) {
        const json_t *loss = loss_at(job, i);
        if (!is_in(loss, phase))
            continue;
        cli_print(job->args, "  loss = %g * %g", value_of(loss, figures),
                  json_number_value(json_object_get(loss, "weight")));
        if (marvin_text(loss, "accuracy"))
            cli_print(job->args, "  eval = %g", accuracy_of(loss, figures));
    }
    cli_print(job->args, "\n");
    fflush(stdout);
}

void marvin_report_figures(const marvin_job *job, talus_phase phase, const talus_figures *figures) {
    json_t *losses = json_array();
    for (size_t i = 0; loss_at(job, i); i++) {
        const json_t *loss = loss_at(job, i);
        if (is_in(loss, phase))
            json_array_append_new(losses, json_pack("{sO so sO so}", "name", json_object_get(loss, "name"), "loss",
                                                    cli_json_number(value_of(loss, figures)), "weight",
                                                    json_object_get(loss, "weight"), "eval",
                                                    cli_json_number(accuracy_of(loss, figures))));
    }
    json_object_set_new(job->result, "losses", losses);
    if (!isnan(talus_figures_value(figures, "accuracy")))
        json_object_set_new(job->result, "accuracy", json_real(talus_figures_value(figures, "accuracy")));
}
