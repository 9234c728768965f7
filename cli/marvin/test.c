/* marvin test NETWORK WEIGHTS [RESPONSES FILES [ITERATIONS_PER_FILE]] */
#include "marvin.h"

#include <stdlib.h>
#include <string.h>

typedef struct display {
    const marvin_job *job;
    int64_t iteration, interval;
} display;

static int show_batch(const talus_figures *figures, void *user) {
    display *at = user;
    if (at->interval > 0 && at->iteration % at->interval == 0) {
        cli_print(at->job->args, "Iteration %lld", (long long)at->iteration);
        marvin_print_figures(at->job, TALUS_PHASE_TEST, figures);
    }
    at->iteration++;
    return cli_interrupted();
}

static talus_status evaluate(const marvin_job *job) {
    display shown = {job, .interval = json_integer_value(marvin_setting(job, TALUS_PHASE_TEST, "display_iter"))};
    talus_figures *figures = NULL;
    talus_evaluate_options options = {
        .size = sizeof options, .batch = job->batch, .user = &shown, .figures = &figures, .on_batch = show_batch};
    talus_evaluate_result result = {.size = sizeof result};
    CLI_TRY(talus_evaluate(job->model, job->data[TALUS_PHASE_TEST], &options, &result));
    cli_print(job->args, "Average over %lld iterations", (long long)shown.iteration);
    marvin_print_figures(job, TALUS_PHASE_TEST, figures);
    marvin_report_figures(job, TALUS_PHASE_TEST, figures);
    json_object_set_new(job->result, "loss", cli_json_number(result.loss));
    talus_figures_destroy(figures);
    return TALUS_OK;
}

static talus_status write_view(const talus_array_info *view, const char *path) {
    talus_array *array = NULL;
    CLI_TRY(talus_array_wrap(view->values, view->dtype, view->rank, view->shape, &array));
    talus_status status = talus_marvin_write_tensors((const talus_array *const *)&array, 1, path);
    talus_array_destroy(array);
    return status;
}

static size_t element_bytes(talus_dtype dtype) {
    static const unsigned char sizes[] = {
        [TALUS_F32] = 4, [TALUS_F64] = 8, [TALUS_BF16] = 2, [TALUS_F16] = 2, [TALUS_U8] = 1,  [TALUS_I8] = 1,
        [TALUS_U16] = 2, [TALUS_I16] = 2, [TALUS_U32] = 4,  [TALUS_I32] = 4, [TALUS_U64] = 8, [TALUS_I64] = 8};
    return sizes[dtype];
}

typedef struct part {
    int64_t first, items, of;
} part;

/* Labels and the like, which no layer reads, come straight from their file. */
static talus_status copy_part(const marvin_response *response, part which, const char *path) {
    talus_array *whole = NULL;
    CLI_TRY(talus_array_read(response->file, &whole));
    talus_array_info view = marvin_array_info(whole);
    int64_t dims[MARVIN_MOST_AXES] = {1};
    memcpy(dims, view.shape, (size_t)view.rank * sizeof *dims);
    talus_status status = TALUS_OK;
    if (dims[0] % which.of == 0) {
        dims[0] = dims[0] / which.of * which.items;
        view.values =
            (const char *)view.values + (size_t)(view.count / which.of * which.first) * element_bytes(view.dtype);
        view.shape = dims;
        status = write_view(&view, path);
    } else {
        status = cli_fail(TALUS_BAD_INPUT, "%s: it has %lld items, but the inputs have %lld; give them equally many",
                          response->file, (long long)dims[0], (long long)which.of);
    }
    talus_array_destroy(whole);
    return status;
}

static talus_status write_part(const marvin_job *job, marvin_response response, part which, const char *path) {
    if (!response.layer)
        return copy_part(&response, which, path);
    talus_array *values = NULL;
    CLI_TRY(marvin_compute(job, TALUS_PHASE_TEST, &response, which.first, which.items, &values));
    talus_array_info view = marvin_array_info(values);
    response.dims[0] *= which.items;
    view.rank = response.rank;
    view.shape = response.dims;
    talus_status status = write_view(&view, path);
    talus_array_destroy(values);
    return status;
}

/* `step` is the items of each numbered file, or 0 for one file. */
static talus_status write_response(const marvin_job *job, const marvin_response *response, const char *path,
                                   int64_t items, int64_t step) {
    if (step == 0)
        return write_part(job, *response, (part){0, items, items}, path);
    for (int64_t first = 0; first < items; first += step) {
        char *numbered = NULL;
        if (asprintf(&numbered, "%s_%lld.tensor", path, (long long)(first / step)) < 0)
            return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
        talus_status status =
            write_part(job, *response, (part){first, step < items - first ? step : items - first, items}, numbered);
        free(numbered);
        CLI_TRY(status);
    }
    return TALUS_OK;
}

static talus_status check_output(const marvin_job *job, const char *name, const char *path) {
    marvin_response response;
    CLI_TRY(marvin_find_response(job, TALUS_PHASE_TEST, name, &response));
    if (!response.layer && job->data[TALUS_PHASE_TEST])
        return cli_fail(TALUS_BAD_INPUT, "the response \"%s\" is a file of --test as it is; leave it out", name);
    CLI_TRY(marvin_refuse_input(job, path));
    return talus_file_check_writable(path);
}

static talus_status test(marvin_job *job, const json_t *names, const json_t *paths) {
    int64_t items = 0, iterations = 0;
    size_t count = json_array_size(names);
    if (count != json_array_size(paths))
        return cli_fail(TALUS_BAD_INPUT, "there are %zu responses and %zu files; give a file for each", count,
                        json_array_size(paths));
    if (job->word_count > 4)
        CLI_TRY(marvin_read_count("the number of iterations in a file", job->words[4], 0, &iterations));
    CLI_TRY(marvin_prepare(job, TALUS_PHASE_TEST, &items));
    for (size_t i = 0; i < count; i++)
        CLI_TRY(check_output(job, json_string_value(json_array_get(names, i)),
                             json_string_value(json_array_get(paths, i))));
    json_object_set_new(job->result, "items", json_integer(items));
    if (marvin_has_losses(job, TALUS_PHASE_TEST))
        CLI_TRY(evaluate(job));
    else if (count == 0)
        cli_note(job->args, "%s: its testing phase has no loss; name a response and a file to see results",
                 job->words[0]);
    for (size_t i = 0; i < count; i++) {
        marvin_response response;
        CLI_TRY(marvin_find_response(job, TALUS_PHASE_TEST, json_string_value(json_array_get(names, i)), &response));
        CLI_TRY(write_response(job, &response, json_string_value(json_array_get(paths, i)), items,
                               iterations * job->batch));
    }
    return TALUS_OK;
}

talus_status marvin_test(marvin_job *job) {
    if (job->letters)
        return marvin_generate(job);
    bool saves = job->word_count > 2;
    json_t *names = saves ? marvin_split(job->words[2]) : json_array();
    json_t *paths = saves ? marvin_split(job->words[3]) : json_array();
    talus_status status = names && paths ? test(job, names, paths) : cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    json_decref(names);
    json_decref(paths);
    return status;
}
