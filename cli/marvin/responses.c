/* Marvin's responses: their dimensions, receptive fields and values. */
#include "marvin.h"

#include <string.h>

talus_array_info marvin_array_info(const talus_array *array) {
    talus_array_info info = {.size = sizeof info};
    talus_array_get_info(array, &info);
    return info;
}

double marvin_element(const talus_array_info *array, int64_t index) {
    return array->dtype == TALUS_F64 ? ((const double *)array->values)[index] : ((const float *)array->values)[index];
}

static const json_t *entry_named(const json_t *shapes, const char *list, const char *name) {
    const json_t *entries = json_object_get(shapes, list);
    for (size_t i = 0; i < json_array_size(entries); i++)
        if (strcmp(marvin_text(json_array_get(entries, i), "name"), name) == 0)
            return json_array_get(entries, i);
    return NULL;
}

static double on_axis(const json_t *layer, const char *key, int axis, double of_data) {
    const json_t *list = json_object_get(layer, key);
    return list ? json_number_value(json_array_get(list, (size_t)axis)) : of_data;
}

/* `rank` is NULL unless Marvin's shape has further extents of 1. */
static void take_shape(const marvin_job *job, const json_t *rank, marvin_response *response) {
    const json_t *input = entry_named(job->shapes, "inputs", response->layer);
    const json_t *layer = input ? input : entry_named(job->shapes, "layers", response->layer);
    const json_t *shape = json_object_get(layer, "shape");
    response->dims[response->rank++] = json_object_get(layer, "rows") ? marvin_integer(layer, "rows") : 1;
    for (size_t axis = 0; axis < json_array_size(shape); axis++)
        response->dims[response->rank++] = json_integer_value(json_array_get(shape, axis));
    int64_t wanted = json_integer_value(rank);
    if (rank && wanted == 0)
        wanted = 1 + (int64_t)json_array_size(json_object_get(job->shapes, "input"));
    while (response->rank < wanted && response->rank < MARVIN_MOST_AXES)
        response->dims[response->rank++] = 1;
    response->axes = input ? response->rank - 2 : (int)json_array_size(json_object_get(layer, "field"));
    for (int axis = 0; axis < response->axes; axis++) {
        response->field[axis] = on_axis(layer, "field", axis, 1);
        response->gap[axis] = on_axis(layer, "stride", axis, 1);
        response->offset[axis] = on_axis(layer, "offset", axis, 0);
    }
}

/* False if the phase has no such response, or nothing that the model reads comes of it. */
static bool look_up(const marvin_job *job, talus_phase phase, const char *name, marvin_response *response) {
    const json_t *phases = json_object_get(json_object_get(job->file, "responses"), name);
    const json_t *held = json_object_get(phases, marvin_phase_name(phase));
    if (json_is_null(held) && job->data[phase])
        held = json_object_get(phases, marvin_phase_name(!phase));
    *response = (marvin_response){name, marvin_text(held, "layer"), .file = marvin_text(held, "file")};
    if (response->layer)
        take_shape(job, json_object_get(held, "rank"), response);
    return response->layer || response->file;
}

talus_status marvin_find_response(const marvin_job *job, talus_phase phase, const char *name,
                                  marvin_response *response) {
    if (look_up(job, phase, name, response))
        return TALUS_OK;
    cli_guess guess = {0};
    json_t *responses = json_object_get(job->file, "responses");
    for (void *at = json_object_iter(responses); at; at = json_object_iter_next(responses, at))
        if (look_up(job, phase, json_object_iter_key(at), response))
            cli_offer(&guess, name, response->name);
    return cli_fail(TALUS_BAD_INPUT, "%s: its %sing phase has no response \"%s\"; %s%s%s", job->words[0],
                    marvin_phase_name(phase), name, guess.word ? "did you mean \"" : "name one of a layer's \"out\"",
                    guess.word ? guess.word : "", guess.word ? "\"?" : "");
}

static void print_list(const cli_args *args, const char *title, const double *values, int count) {
    cli_print(args, " %s[", title);
    for (int i = 0; i < count; i++)
        cli_print(args, "%s%.10g", i > 0 ? "," : "", values[i]);
    cli_print(args, "]");
}

static void print_response(const marvin_job *job, const marvin_response *response) {
    double dims[MARVIN_MOST_AXES];
    for (int axis = 0; axis < response->rank; axis++)
        dims[axis] = (double)response->dims[axis] * (double)(axis == 0 ? job->batch : 1);
    print_list(job->args, response->name, dims, response->rank);
    if (response->axes > 0) {
        print_list(job->args, "RF", response->field, response->axes);
        print_list(job->args, "GP", response->gap, response->axes);
        print_list(job->args, "OF", response->offset, response->axes);
    }
    cli_print(job->args, "\n");
}

talus_status marvin_prepare(marvin_job *job, talus_phase phase, int64_t *items) {
    char *text = NULL;
    if (!marvin_has_data(job, phase))
        return cli_fail(TALUS_BAD_INPUT,
                        "%s: no data layer gives all the inputs of its %sing phase; add one, or give %s", job->words[0],
                        marvin_phase_name(phase), phase == TALUS_PHASE_TRAIN ? "--data" : "--test");
    CLI_TRY(talus_model_prepare(job->model, job->data[phase], phase, items));
    CLI_TRY(talus_model_describe(job->model, &text));
    job->shapes = json_loads(text, 0, NULL);
    talus_free(text);
    if (!job->shapes)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    json_t *responses = json_object_get(job->file, "responses");
    for (void *at = json_object_iter(responses); at; at = json_object_iter_next(responses, at)) {
        marvin_response response;
        if (look_up(job, phase, json_object_iter_key(at), &response) && response.layer)
            print_response(job, &response);
    }
    return TALUS_OK;
}

int marvin_is_interrupted(const talus_progress *progress, void *user) {
    (void)progress;
    (void)user;
    return cli_interrupted();
}

talus_status marvin_compute(const marvin_job *job, talus_phase phase, const marvin_response *response, int64_t first,
                            int64_t items, talus_array **values) {
    talus_predict_options options = {.size = sizeof options,
                                     .output = response->layer,
                                     .batch = job->batch,
                                     .on_progress = marvin_is_interrupted,
                                     .first_item = first,
                                     .items = items,
                                     .phase = phase};
    return talus_predict_data(job->model, job->data[phase], &options, values);
}
