#include "formats/talus_progress.h"

#include "formats/json_keys.h"

#include <math.h>
#include <string.h>

enum { MAX_SCALE_SHIFT = 64 };

static const char *const run_dtypes[] = {"f32", "f64", "bf16", "f16", NULL};

#define COUNT(name, field) #name, TL_KEY_INTEGER, offsetof(tl_progress, field), .high = TL_MAX_STEPS

static const tl_key progress_keys[] = {
    {"seed", TL_KEY_INTEGER, offsetof(tl_progress, seed), TL_ANY_NUMBER},
    {COUNT(step, step)},
    {COUNT(epoch, epoch)},
    {"cursor", TL_KEY_INTEGER, offsetof(tl_progress, cursor), .high = TL_MAX_ELEMENTS},
    {"items", TL_KEY_INTEGER, offsetof(tl_progress, items), .high = TL_MAX_ELEMENTS},
    {COUNT(solver_start, solver_start)},
    {"chosen", TL_KEY_INTEGER, offsetof(tl_progress, chosen), TL_AT_LEAST(0)},
    {"dtype", TL_KEY_CHOICE, offsetof(tl_progress, dtype), .choices = run_dtypes},
    {"states", .kind = TL_KEY_CUSTOM},
    {"losses", .kind = TL_KEY_CUSTOM},
    /* From version 2. */
    {COUNT(extra_batches, extra_batches)},
    {COUNT(skipped, skipped)},
    {"scale_shift", TL_KEY_INTEGER, offsetof(tl_progress, scale_shift), .low = -MAX_SCALE_SHIFT,
     .high = MAX_SCALE_SHIFT},
    {COUNT(scale_age, scale_age)},
    {"rate_factor", TL_KEY_NUMBER, offsetof(tl_progress, rate_factor), .high = 1},
    {"values_are_best", TL_KEY_FLAG, .offset = offsetof(tl_progress, watch.values_are_best)},
    {COUNT(best_step, watch.best_step)},
    {COUNT(stale, watch.stale)},
    {COUNT(plateau_stale, watch.plateau_stale)},
    {"owes_validation", TL_KEY_FLAG, .offset = offsetof(tl_progress, watch.owes_validation)},
    {"validation_data", TL_KEY_TEXT, .offset = offsetof(tl_progress, validation_data)},
    {"best", .kind = TL_KEY_CUSTOM},
    {"scores", .kind = TL_KEY_CUSTOM},
    {0},
};

/* JSON has no number that is not finite. */
static json_t *write_figure(double figure) {
    return isfinite(figure) ? json_real(figure)
           : isnan(figure)  ? json_null()
                            : json_string(figure > 0 ? "inf" : "-inf");
}

static double read_figure(const json_t *value) {
    if (json_is_string(value))
        return json_string_value(value)[0] == '-' ? -INFINITY : INFINITY;
    return json_is_null(value) ? NAN : json_number_value(value);
}

static bool write_figures(json_t *object, const char *key, const double *figures, int count) {
    json_t *list = json_array();
    bool written = true;
    for (int i = 0; i < count; i++)
        written &= json_array_append_new(list, write_figure(figures[i])) == 0;
    return json_object_set_new(object, key, list) == 0 && written;
}

static bool read_figures(const json_t *list, int room, double *figures, int *count) {
    if (json_array_size(list) > (size_t)room)
        return false;
    for (*count = 0; *count < (int)json_array_size(list); ++*count)
        figures[*count] = read_figure(json_array_get(list, (size_t)*count));
    return true;
}

talus_status tl_write_progress(const tl_model *model, tl_text *text) {
    const tl_progress *progress = &model->progress;
    json_t *object = json_object();
    bool written = tl_write_keys(object, progress_keys, progress, &(tl_progress){0}) &&
                   json_object_set_new(object, "states", tl_write_texts(model->state_names, model->state_count)) == 0 &&
                   write_figures(object, "losses", progress->losses, progress->loss_count) &&
                   json_object_set_new(object, "best", write_figure(progress->watch.best)) == 0 &&
                   write_figures(object, "scores", progress->watch.scores, progress->watch.score_count);
    talus_status status = written ? tl_json_print(object, text) : tl_out_of_memory();
    json_decref(object);
    return status;
}

static talus_status read_object(tl_model *model, json_t *object) {
    tl_key_reader reader = {.model = model};
    tl_progress *progress = &model->progress;
    tl_watch *watch = &progress->watch;
    const char **names = NULL;
    int count = 0;
    TL_TRY(tl_read_keys(&reader, object, TL_TABLES(progress_keys), progress));
    TL_TRY(tl_read_texts(&reader, json_object_get(object, "states"), "states", &names, &count));
    if (count > TL_MAX_STATES || progress->solver_start + progress->skipped > progress->step ||
        (progress->items > 0 && progress->cursor >= progress->items) ||
        !read_figures(json_object_get(object, "losses"), TL_RECENT_LOSSES, progress->losses, &progress->loss_count) ||
        !read_figures(json_object_get(object, "scores"), TL_RECENT_SCORES, watch->scores, &watch->score_count))
        return tl_fail(TALUS_BAD_INPUT, "its counts do not agree");
    for (; model->state_count < count; model->state_count++)
        model->state_names[model->state_count] = names[model->state_count];
    watch->best = read_figure(json_object_get(object, "best"));
    return TALUS_OK;
}

talus_status tl_read_progress(tl_model *model, const char *text) {
    json_t *object = NULL;
    talus_status status = tl_json_parse(text, strlen(text), false, &object);
    if (status == TALUS_OK)
        status = read_object(model, object);
    json_decref(object);
    return status == TALUS_OK ? status : tl_fail_at(status, "progress");
}
