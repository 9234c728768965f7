/* Labelled items in host memory. Opening a data set makes every check that needs no model; tl_dataset_fit makes the
 * rest and changes nothing, so one data set can serve several models. Inputs with no labels are a plain column
 * (data/column.h). Messages name the file and the item, counting from 0. */
#pragma once

#include "data/column.h"
#include "model/model.h"

typedef enum tl_split { TL_SPLIT_TRAIN, TL_SPLIT_TEST } tl_split;

/* Zeroed after a failure. Otherwise the holder calls tl_dataset_release. */
typedef struct tl_dataset {
    int64_t items;                  /* at least 1 */
    tl_column inputs;               /* [items, ...] as stored; f32, f64, u8 or i32 */
    tl_column labels;               /* [items], i32, none negative */
    int64_t classes;                /* the highest label plus 1 */
    const char *const *class_names; /* `classes` static strings for a known data set, else NULL */
} tl_dataset;

/* `source` is "INPUTS,LABELS" or a known name such as "fashion-mnist"; `split` matters only for a name. */
talus_status tl_dataset_open(const char *source, tl_split split, tl_dataset *dataset);
/* Whether `source` is a known name, and so brings a test split. */
bool tl_dataset_has_test_split(const char *source);

/* From the caller's memory, which is copied. Types and ranks are checked here. */
talus_status tl_dataset_from_arrays(const tl_array *inputs, const tl_array *labels, tl_dataset *dataset);

/* Checks the labels against a model's number of classes, and fits the inputs to its input shape as tl_inputs_fit does.
 * `fitted` is [items, item...] and may be a view of `dataset`; release it with tl_array_release. */
talus_status tl_dataset_fit(const tl_dataset *dataset, const tl_shape *item, int64_t classes, const tl_notices *notices,
                            tl_array *fitted);

/* Whether `path` is one of the files that the data set was read from. */
bool tl_dataset_reads(const tl_dataset *dataset, const char *path);

void tl_dataset_release(tl_dataset *dataset);
