/* However long a run is, its curves keep a few hundred points. */
#include "core/numbers.h"
#include "train/report/parts.h"

enum { MOST_POINTS = 800 };
enum { STEP, LOSS, RATE }; /* of a training point */

static int64_t step_of(const json_t *point) {
    return json_integer_value(json_is_array(point) ? json_array_get(point, STEP) : json_object_get(point, "step"));
}

static json_t *points_up_to(const json_t *earlier, const char *curve, int64_t step) {
    const json_t *points = json_object_get(earlier, curve);
    json_t *kept = json_array();
    for (size_t i = 0; i < json_array_size(points) && i < MOST_POINTS; i++) {
        json_t *point = json_array_get(points, i);
        if (step_of(point) > 0 && step_of(point) <= step)
            json_array_append(kept, point);
    }
    return kept;
}

talus_status tl_curves_open(tl_curves *curves, const json_t *earlier, int64_t step) {
    *curves = (tl_curves){points_up_to(earlier, "training", step), points_up_to(earlier, "validation", step),
                          .stride = 1, .validation_stride = 1};
    int64_t span = step - step_of(json_array_get(curves->training, 0));
    while (json_array_size(curves->training) > 0 && curves->stride * MOST_POINTS <= span)
        curves->stride *= 2;
    return curves->training && curves->validation ? TALUS_OK : tl_out_of_memory();
}

void tl_curves_close(tl_curves *curves) {
    json_decref(curves->training);
    json_decref(curves->validation);
    *curves = (tl_curves){0};
}

/* The later of each pair stays, and a training point takes the mean of both losses. */
static void halve(json_t *points) {
    for (size_t i = 0; i + 1 < json_array_size(points); i++) {
        json_t *earlier = json_array_get(points, i), *later = json_array_get(points, i + 1);
        double sum = json_number_value(json_array_get(earlier, LOSS)) + json_number_value(json_array_get(later, LOSS));
        if (json_is_array(later))
            json_array_set_new(later, LOSS, tl_json_number(sum / 2));
        json_array_remove(points, i);
    }
}

/* Takes over `point`. */
static talus_status append(json_t *points, json_t *point, int64_t *stride) {
    if (json_array_append_new(points, point) != 0)
        return tl_out_of_memory();
    if (json_array_size(points) >= MOST_POINTS) {
        halve(points);
        *stride *= 2;
    }
    return TALUS_OK;
}

static int64_t last_step(const json_t *points) {
    return step_of(json_array_get(points, json_array_size(points) - 1));
}

talus_status tl_curves_add_step(tl_curves *curves, const tl_training *training, const tl_progress *progress) {
    int64_t count = tl_min(progress->step - last_step(curves->training), progress->loss_count);
    if (!curves->training || count <= 0)
        return TALUS_OK;
    double sum = 0;
    for (int64_t i = progress->loss_count - count; i < progress->loss_count; i++)
        sum += progress->losses[i];
    return append(curves->training,
                  json_pack("[I o o]", (json_int_t)progress->step, tl_json_number(sum / (double)count),
                            tl_json_number(tl_rate_at(training, progress, progress->step - 1))),
                  &curves->stride);
}

json_t *tl_json_figures(const talus_figures *figures) {
    json_t *object = json_object();
    for (int i = 0; i < figures->count; i++)
        if (tl_figure_has_value(&figures->list[i]))
            json_object_set_new(object, figures->list[i].name, tl_json_number(figures->list[i].value));
    return object;
}

talus_status tl_curves_add_validation(tl_curves *curves, int64_t step, const talus_figures *figures) {
    if (!curves->validation || step == last_step(curves->validation) ||
        ++curves->validations % curves->validation_stride != 0)
        return TALUS_OK;
    return append(curves->validation,
                  json_pack("{sI so}", "step", (json_int_t)step, "figures", tl_json_figures(figures)),
                  &curves->validation_stride);
}
