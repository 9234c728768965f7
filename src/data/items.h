/* A data set as one model takes it: the model's columns, in its order, shapes and types. Rows stay aligned in all that
 * is done here. Items borrow their data set, and a subset borrows the items that it came from.
 * A function that fills a tl_items leaves it zeroed on failure; otherwise call tl_items_release. */
#pragma once

#include "data/dataset.h"
#include "data/photos/photo.h"

typedef struct tl_items {
    int64_t count;
    int column_count; /* below the model's where the data has no more, and the job needs no more */
    /* Each is [count, item...], channels first: inputs are f32, f64, u8 or i32; class labels i32; other targets as
     * inputs. An input's items are of another size than the model's where its preprocessing crops or resizes them.
     * `data` is set in every column if `resident`. Otherwise read the items through data/reader.h. */
    tl_array columns[TL_MAX_COLUMNS];
    const char *names[TL_MAX_COLUMNS];  /* for messages: mostly a file's path */
    bool framed[TL_MAX_COLUMNS];        /* photos, which are resized and cropped as they are decoded */
    bool channels_last[TL_MAX_COLUMNS]; /* photos whose bytes are in a device's order, whatever their shape says */
    bool resident;
    const tl_dataset *dataset;

    struct tl_fitting *fitting; /* data/fitting.h; a subset borrows it */
    /* A subset is this stretch of a shuffle of the fitting's items. */
    bool is_subset;
    uint64_t seed;
    int64_t first;
} tl_items;

typedef enum tl_data_use {
    TL_DATA_TO_TRAIN,
    TL_DATA_TO_EVALUATE,
    TL_DATA_TO_PREDICT /* the inputs alone */
} tl_data_use;

/* fit.c. Checks the data against a resolved network, and changes neither. Classes are matched by name where both have
 * names. */
talus_status tl_data_fit(const tl_model *network, const tl_dataset *dataset, tl_data_use use, const tl_notices *notices,
                         tl_items *items);

/* Divides the items at random, by `seed` alone: `held` gets that fraction of them, and at least one. */
talus_status tl_items_split(const tl_items *items, double fraction, uint64_t seed, tl_items *rest, tl_items *held);

/* An item's place in its data set. */
int64_t tl_items_origin(const tl_items *items, int64_t item);
/* Copies one item to `rows`, which has a place for each column, or NULL to skip it. With a NULL `draw`, nothing is
 * random. Safe from many threads at once. */
talus_status tl_items_get(const tl_items *items, int64_t item, const tl_draw *draw, void *const *rows);

/* Calls `visit` on one column of the first `most` items, in order. */
talus_status tl_items_scan(const tl_items *items, int column, int64_t most, tl_visitor *visit, void *context);
/* Fills `counts` with the number of labels of each class in a column of them. Ignored labels are left out. */
talus_status tl_items_count_classes(const tl_items *items, int column, int64_t classes, int64_t *counts);

/* fit.c. For resident items: gives what a column would hold if its array in the data set had held `values`. That is
 * `values` itself, or the column's own memory. It allocates nothing, and checks no value. */
const void *tl_items_replace(tl_items *items, int column, const void *values);

size_t tl_items_row_bytes(const tl_items *items, int column);
void tl_items_release(tl_items *items);
