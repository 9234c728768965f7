/* A talus_data's files are read while the device starts: each of the two takes about 0.4 s. */
#include "core/numbers.h"
#include "core/os/machine.h"
#include "data/known.h"
#include "data/names.h"
#include "train/handles.h"

#include <stdio.h>
#include <string.h>

static tl_split stored_split(const talus_data *data, tl_split split) {
    return data->has_test_split ? split : TL_SPLIT_TRAIN;
}

const tl_dataset *tl_data_split(const talus_data *data, tl_split split) {
    return &data->splits[stored_split(data, split)];
}

typedef struct reading {
    talus_data *data; /* NULL if there is nothing to read */
    tl_split split;
    tl_data_request request;
    const char *column_names[TL_MAX_COLUMNS];
    struct reading *next; /* one that follows on the same thread, with the same columns; or NULL */
    tl_text notices;      /* each ends in NUL; they wait for the caller's thread */
    tl_thread thread;
    bool has_thread;
    talus_status status;
    char message[TL_MESSAGE_SIZE];
} reading;

static void keep_notice(const char *message, void *notices) {
    tl_text_append(notices, message, strlen(message) + 1);
}

static talus_task task_of(const tl_model *network) {
    if (tl_can_regress(network) || network->column_count == network->input_count)
        return TALUS_TASK_AUTO;
    return network->columns[network->input_count].has_classes ? TALUS_TASK_CLASSIFY : TALUS_TASK_REGRESS;
}

static void prepare(reading *job, const talus_model *model, talus_data *data, tl_split split) {
    const tl_model *network = model->network;
    *job = (reading){.data = data && (data->source || data->input_paths.count > 0) ? data : NULL};
    if (!job->data)
        return;
    job->split = stored_split(data, split);
    tl_data_request *request = &job->request;
    *request = data->choices;
    request->threads = (int)tl_min(tl_usable_processors(), model->options.threads ? model->options.threads : INT32_MAX);
    request->split = job->split;
    request->task = request->task ? request->task : task_of(network);
    request->feature_names = network->columns[0].preprocessing.columns;
    request->target_names = network->columns[0].preprocessing.targets;
    for (int i = 0; i < network->column_count; i++)
        job->column_names[i] = network->columns[i].name;
    request->column_names = (tl_texts){network->column_count, job->column_names};
    request->input_count = network->input_count;
    request->inputs = network->columns;
}

static void follow(tl_data_request *request, const tl_dataset *training) {
    if (request->feature_names.count == 0) {
        request->feature_names = training->feature_names;
        request->target_names = training->target_names;
    }
    if (request->task == TALUS_TASK_AUTO && training->target_names.count > 0)
        request->task = training->has_measurements ? TALUS_TASK_REGRESS : TALUS_TASK_CLASSIFY;
}

/* A table that was read for another model may have other columns than this one wants. */
static bool is_stale(const tl_dataset *dataset, const tl_data_request *request) {
    if (dataset->feature_names.count == 0)
        return false;
    if (request->feature_names.count > 0 && !tl_same_names(request->feature_names, dataset->feature_names))
        return true;
    return dataset->target_names.count > 0 && request->task != TALUS_TASK_AUTO &&
           dataset->has_measurements != (request->task == TALUS_TASK_REGRESS);
}

static talus_status read_split(reading *job) {
    const talus_data *data = job->data;
    tl_dataset *dataset = &job->data->splits[job->split];
    if (dataset->items > 0 && !is_stale(dataset, &job->request))
        return TALUS_OK;
    tl_dataset_release(dataset);
    job->request.notices = &(tl_notices){keep_notice, &job->notices};
    talus_status status = data->source ? tl_dataset_open(data->source, &job->request, dataset)
                                       : tl_dataset_open_inputs(data->input_paths, &job->request, dataset);
    dataset->has_measurements |= status == TALUS_OK && data->choices.task == TALUS_TASK_REGRESS;
    job->request.notices = NULL;
    return status;
}

static void read_in_turn(void *context) {
    for (reading *job = context; job; job = job->next) {
        job->status = read_split(job);
        if (job->status != TALUS_OK) {
            snprintf(job->message, sizeof job->message, "%s", talus_error());
            return;
        }
        if (job->next)
            follow(&job->next->request, &job->data->splits[job->split]);
    }
}

static void start(reading *job) {
    if (!job->data)
        return;
    bool is_read = job->data->splits[job->split].items > 0 && !job->next;
    job->has_thread = !is_read && tl_thread_start(&job->thread, read_in_turn, job) == TALUS_OK;
    if (!job->has_thread)
        read_in_turn(job);
}

static void finish(reading *job, const tl_notices *notices) {
    if (job->has_thread)
        tl_thread_join(&job->thread);
    for (size_t at = 0; at < job->notices.length; at += strlen(job->notices.data + at) + 1)
        tl_notify(notices, "%s", job->notices.data + at);
    tl_text_release(&job->notices);
}

talus_status tl_start_job(const talus_model *model, talus_data *train, talus_data *test) {
    if (train && test && tl_data_split(train, TL_SPLIT_TRAIN) == tl_data_split(test, TL_SPLIT_TEST))
        test = NULL;
    reading training, testing;
    tl_mutex *lock = &tl_model_lock(model)->lock;
    prepare(&training, model, train, TL_SPLIT_TRAIN);
    prepare(&testing, model, test, TL_SPLIT_TEST);
    tl_mutex_unlock(lock);
    bool may_be_table = train && train->source && !tl_known_find(train->source);
    training.next = testing.data && may_be_table ? &testing : NULL;
    start(&training);
    if (!training.next)
        start(&testing);
    talus_status status = tl_model_open_device(model);
    finish(&training, &model->notices);
    finish(&testing, &model->notices);
    const reading *failed = training.status != TALUS_OK ? &training : &testing;
    return failed->status == TALUS_OK ? status : tl_fail(failed->status, "%s", failed->message);
}
