/* Items as they are stored, in columns of one length. Opening a data set makes every check that needs no model;
 * data/fit.h makes the rest and changes nothing, so one data set can serve several models. */
#pragma once

#include "core/os/thread.h"
#include "data/column.h"
#include "model/model.h"

#include <talus/data.h>

typedef enum tl_split { TL_SPLIT_TRAIN, TL_SPLIT_TEST } tl_split;

/* What is wanted of a source. All of it is borrowed for the call, and may be zero. */
typedef struct tl_data_request {
    tl_split split;
    size_t memory; /* the most bytes to keep there; 0 for the default */
    int threads;
    bool inputs_only;                     /* targets may be absent, and are ignored */
    talus_task task;                      /* what the targets hold */
    const char *features, *target;        /* a table's columns as the user chose them */
    tl_texts feature_names, target_names; /* or else as a model was trained on them */
    tl_texts column_names;                /* the model's, for an archive's arrays */
    int input_count;                      /* of those */
    const tl_model_column *inputs;        /* as many, or NULL */
    const tl_notices *notices;
} tl_data_request;

/* Gives all the columns of an item at once. */
typedef struct tl_callback {
    talus_item_fn read;
    void *user;
    int threads, running; /* calls that may run at once, and that do */
    tl_mutex lock;
    tl_condition ended;
} tl_callback;

/* Zeroed after a failure. Otherwise the holder calls tl_dataset_release. */
typedef struct tl_dataset {
    tl_arena arena;
    int64_t items; /* at least 1 */
    int column_count;
    tl_column columns[TL_MAX_COLUMNS];
    size_t memory;         /* what is left of the request's */
    tl_callback *callback; /* or NULL */

    /* Of the last column. */
    int64_t classes;       /* where the source states them, else 0 */
    tl_texts class_names;  /* as many, or none */
    bool labels_are_names; /* so that only the names mean anything to a model that has its own */
    bool has_measurements; /* it holds numbers that are to be predicted */

    tl_texts feature_names, target_names; /* a table's; it has no other columns than these two */
    int64_t file_count;
    const char **files;
} tl_dataset;

/* docs/data.md lists what `source` may be. */
talus_status tl_dataset_open(const char *source, const tl_data_request *request, tl_dataset *dataset);
/* Photos and folders of them, in one column; or one source; or an array file for each column. */
talus_status tl_dataset_open_inputs(tl_texts paths, const tl_data_request *request, tl_dataset *dataset);
/* From the caller's memory, which is borrowed unless it is to be copied. `names` are for messages. */
talus_status tl_dataset_from_arrays(const tl_array *arrays, const char *const *names, int count, bool copies,
                                    tl_dataset *dataset);
/* `examples` give the type and shape of one item of each column. */
talus_status tl_dataset_from_callback(const tl_callback *callback, int64_t items, const tl_array *examples, int count,
                                      tl_dataset *dataset);
void tl_dataset_release(tl_dataset *dataset);

/* Whether `source` brings a test split: a known name, or a folder or an archive that is laid out so. */
bool tl_dataset_has_test_split(const char *source);
/* Whether `path` is one of the files that the data set was read from. */
bool tl_dataset_reads(const tl_dataset *dataset, const char *path);
/* Fills `rows` with an item of each column, from the callback. */
talus_status tl_dataset_call(const tl_dataset *dataset, int64_t item, void *const *rows);
