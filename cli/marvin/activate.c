/* marvin activate: the patches of the data that a response's channels answer to most strongly. */
#include "marvin.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { AXES = 3, MOST_PATCHES = 1 << 16 };

typedef struct patch {
    double score;
    float *values;
} patch;

/* One channel of one response, and its best patches so far, strongest first. */
typedef struct unit {
    marvin_response response;
    int64_t channel, count;
    int64_t dims[1 + AXES], size; /* of a patch */
    patch *patches;
} unit;

typedef struct search {
    marvin_job *job;
    talus_phase phase;
    marvin_response data;
    int64_t most, unit_count;
    unit *units;
} search;

static int64_t product(const int64_t *extents, int count) {
    int64_t result = 1;
    while (count-- > 0)
        result *= extents[count];
    return result;
}

/* Whatever lies outside the item is 0. */
static void cut_patch(const search *at, const unit *seen, const talus_array_info *data, int64_t item, int64_t position,
                      float *values) {
    const marvin_response *response = &seen->response;
    int64_t start[AXES] = {0};
    for (int axis = response->axes - 1; axis >= 0; axis--) {
        int64_t extent = 2 + axis < response->rank ? response->dims[2 + axis] : 1;
        start[axis] = (int64_t)floor(response->offset[axis] + (double)(position % extent) * response->gap[axis]);
        position /= extent;
    }
    for (int64_t i = 0; i < seen->size; i++) {
        int64_t rest = i, source = 0, stride = 1;
        bool is_inside = true;
        for (int axis = response->axes - 1; axis >= 0; axis--) {
            int64_t place = start[axis] + rest % seen->dims[1 + axis], extent = at->data.dims[2 + axis];
            is_inside &= place >= 0 && place < extent;
            source += place * stride;
            stride *= extent;
            rest /= seen->dims[1 + axis];
        }
        values[i] = is_inside ? (float)marvin_element(data, (item * seen->dims[0] + rest) * stride + source) : 0;
    }
}

/* Makes room for a score among the best, and gives its patch; NULL if it is not one of them. */
static patch *admit(unit *seen, int64_t most, double score) {
    if (isnan(score) || (seen->count == most && score <= seen->patches[most - 1].score))
        return NULL;
    seen->count += seen->count < most;
    patch *place = &seen->patches[seen->count - 1], admitted = {score, place->values};
    for (; place > seen->patches && place[-1].score < score; place--)
        place[0] = place[-1];
    *place = admitted;
    return place;
}

static talus_status scan(const search *at, unit *seen, const talus_array_info *data, const talus_array_info *scores) {
    int64_t channels = seen->response.dims[1], positions = product(seen->response.dims + 2, seen->response.rank - 2);
    for (int64_t item = 0; item < scores->shape[0]; item++)
        for (int64_t position = 0; position < positions; position++) {
            patch *place =
                admit(seen, at->most, marvin_element(scores, (item * channels + seen->channel) * positions + position));
            if (!place)
                continue;
            place->values = place->values ? place->values : calloc((size_t)seen->size, sizeof(float));
            if (!place->values)
                return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory; ask for fewer patches");
            cut_patch(at, seen, data, item, position, place->values);
        }
    return TALUS_OK;
}

static talus_status scan_batch(const search *at, int64_t first, int64_t items) {
    talus_array *data = NULL, *scores = NULL;
    talus_status status = marvin_compute(at->job, at->phase, &at->data, first, items, &data);
    for (unit *seen = at->units; seen < at->units + at->unit_count && status == TALUS_OK; seen++) {
        if (seen == at->units || seen->response.layer != seen[-1].response.layer) {
            talus_array_destroy(scores);
            status = marvin_compute(at->job, at->phase, &seen->response, first, items, &scores);
        }
        if (status == TALUS_OK) {
            talus_array_info inputs = marvin_array_info(data), outputs = marvin_array_info(scores);
            status = scan(at, seen, &inputs, &outputs);
        }
    }
    talus_array_destroy(scores);
    talus_array_destroy(data);
    return status;
}

/* A response's name may have slashes, but it does not choose the folder. NULL when memory runs out. */
static char *file_of(const search *at, const unit *seen) {
    const char *prefix = at->job->words[5];
    char *path = NULL;
    if (asprintf(&path, "%s%s_%lld.tensor", prefix, seen->response.name, (long long)seen->channel) < 0)
        return NULL;
    for (char *slash = strchr(path + strlen(prefix), '/'); slash; slash = strchr(slash, '/'))
        *slash = '_';
    return path;
}

static talus_status write_unit(const search *at, const unit *seen) {
    talus_array **arrays = (talus_array **)calloc((size_t)seen->count + 1, sizeof(talus_array *));
    char *path = file_of(at, seen);
    talus_status status = arrays && path ? TALUS_OK : cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    for (int64_t i = 0; i < seen->count && status == TALUS_OK; i++)
        status = talus_array_wrap(seen->patches[i].values, TALUS_F32, 1 + seen->response.axes, seen->dims, &arrays[i]);
    if (status == TALUS_OK)
        status = talus_marvin_write_tensors((const talus_array *const *)arrays, (int32_t)seen->count, path);
    if (status == TALUS_OK) {
        cli_print(at->job->args, "wrote %s\n", path);
        json_array_append_new(json_object_get(at->job->result, "out"), cli_json_text(path));
    }
    for (int64_t i = 0; arrays && i < seen->count; i++)
        talus_array_destroy(arrays[i]);
    free((void *)arrays);
    free(path);
    return status;
}

static talus_status add_unit(search *at, const marvin_response *response, int64_t channel) {
    if (channel < 0 || channel >= response->dims[1])
        return cli_fail(TALUS_BAD_INPUT, "the response \"%s\" has the channels 0 to %lld, not %lld", response->name,
                        (long long)response->dims[1] - 1, (long long)channel);
    unit *seen = &at->units[at->unit_count++];
    *seen = (unit){*response, channel, .dims = {at->data.dims[1]}, .patches = calloc((size_t)at->most, sizeof(patch))};
    for (int axis = 0; axis < response->axes; axis++)
        seen->dims[1 + axis] = (int64_t)fmin(fmax(ceil(response->field[axis]), 1), MOST_PATCHES);
    seen->size = product(seen->dims, 1 + response->axes);
    char *path = file_of(at, seen);
    talus_status status =
        path && seen->patches ? talus_file_check_writable(path) : cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    free(path);
    return status;
}

static talus_status list_units(search *at, const json_t *names, const json_t *channels) {
    if (json_array_size(names) != json_array_size(channels))
        return cli_fail(TALUS_BAD_INPUT, "give a list of channels for each response, as in [0,1,2],[5], not \"%s\"",
                        at->job->words[4]);
    for (size_t i = 0; i < json_array_size(names); i++) {
        marvin_response response;
        const json_t *list = json_array_get(channels, i);
        CLI_TRY(marvin_find_response(at->job, at->phase, json_string_value(json_array_get(names, i)), &response));
        if (response.axes == 0 || response.axes != at->data.axes || response.dims[0] != 1 ||
            response.rank > 2 + response.axes)
            return cli_fail(TALUS_BAD_INPUT, "the response \"%s\" has no receptive field in \"%s\"; name another",
                            response.name, at->data.name);
        if (json_array_size(list) == 0)
            return cli_fail(TALUS_BAD_INPUT, "the channels of \"%s\" are a list in brackets, as in [0,1,2]",
                            response.name);
        for (size_t j = 0; j < json_array_size(list); j++) {
            const json_t *channel = json_array_get(list, j);
            CLI_TRY(add_unit(at, &response, json_is_integer(channel) ? json_integer_value(channel) : -1));
        }
    }
    return TALUS_OK;
}

static talus_status activate(search *at, const json_t *names, const json_t *channels) {
    marvin_job *job = at->job;
    int64_t items = 0, iterations = 0;
    CLI_TRY(marvin_read_count("the number of patches", job->words[6], 1, &at->most));
    CLI_TRY(marvin_read_count("the number of iterations", job->words[7], 1, &iterations));
    if (at->most > MOST_PATCHES)
        return cli_fail(TALUS_BAD_INPUT, "a file holds at most %d patches; ask for fewer", MOST_PATCHES);
    CLI_TRY(marvin_prepare(job, at->phase, &items));
    CLI_TRY(marvin_find_response(job, at->phase, job->words[2], &at->data));
    CLI_TRY(list_units(at, names, channels));
    for (int64_t first = 0; first < items && first < iterations * job->batch; first += job->batch)
        CLI_TRY(scan_batch(at, first, job->batch < items - first ? job->batch : items - first));
    json_object_set_new(job->result, "out", json_array());
    for (int64_t i = 0; i < at->unit_count; i++)
        CLI_TRY(write_unit(at, &at->units[i]));
    return TALUS_OK;
}

talus_status marvin_activate(marvin_job *job) {
    char *lists = NULL;
    if (asprintf(&lists, "[%s]", job->words[4]) < 0)
        return cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    json_t *names = marvin_split(job->words[3]), *channels = json_loads(lists, 0, NULL);
    search at = {.job = job,
                 .phase = marvin_has_data(job, TALUS_PHASE_TRAIN) ? TALUS_PHASE_TRAIN : TALUS_PHASE_TEST,
                 .units = calloc(strlen(lists), sizeof(unit))};
    talus_status status =
        names && at.units ? activate(&at, names, channels) : cli_fail(TALUS_OUT_OF_MEMORY, "out of memory");
    for (unit *seen = at.units; seen && seen < at.units + at.unit_count; seen++) {
        for (int64_t i = 0; i < seen->count; i++)
            free(seen->patches[i].values);
        free(seen->patches);
    }
    free(at.units);
    json_decref(names);
    json_decref(channels);
    free(lists);
    return status;
}
