/* A data set as one model takes it: the model's columns, in its order, shapes and types. Rows stay aligned in all that
 * is done here. Items borrow their data set, and a subset borrows the items that it came from.
 * A function that fills a tl_items leaves it zeroed on failure; otherwise call tl_items_release. */
#pragma once

#include "data/dataset.h"

typedef struct tl_items {
    int64_t count;
    int column_count;
    /* Each is [count, item...], channels first: inputs are f32, f64, u8 or i32; class labels i32; other targets as
     * inputs. An input's items are larger than the model's where its preprocessing crops or resizes them.
     * `data` is set in every column if `resident`. Otherwise read the items through data/reader.h. */
    tl_array columns[TL_MAX_COLUMNS];
    const char *names[TL_MAX_COLUMNS]; /* for messages: mostly a file's path */
    bool framed[TL_MAX_COLUMNS];       /* photos, which are resized and cropped as they are decoded */
    bool resident;
    struct tl_fitting *fitting; /* private */
} tl_items;

/* Divides the items at random, by `seed` alone: `held` gets that fraction of them, and at least one. */
talus_status tl_items_split(const tl_items *items, double fraction, uint64_t seed, tl_items *rest, tl_items *held);

/* Fills `counts` with the number of labels of each class in a column of them. Ignored labels are left out. */
talus_status tl_items_count_classes(const tl_items *items, int column, int64_t classes, int64_t *counts);

/* What random choices in framing a photo depend on, beside the item's position. */
typedef struct tl_draw {
    uint64_t seed;
    int64_t epoch;
} tl_draw;

/* Copies one item to `rows`, which has a place for each column, or NULL to skip it. With a NULL `draw`, nothing is
 * random. Safe from many threads at once. */
talus_status tl_items_get(const tl_items *items, int64_t item, const tl_draw *draw, void *const *rows);

size_t tl_items_row_bytes(const tl_items *items, int column);
void tl_items_release(tl_items *items);
