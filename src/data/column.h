/* A column is one array of a data set, [items, ...], as it is stored: in memory, on disk, as a photo for each item, or
 * behind a callback. Its strings belong to the data set. Messages name it and the item, counting from 0. */
#pragma once

#include "core/array.h"
#include "core/spool.h"

typedef struct tl_column {
    const char *name;          /* its path, or a word such as "inputs" */
    tl_array array;            /* `data` is NULL unless it is in memory. Photos have the shape [items] */
    tl_spool spool;            /* holds the items, if `on_disk` */
    const char *const *photos; /* a path for each item, or NULL */
} tl_column;

/* Refuses an array that has no items, or an impossible type or shape. */
talus_status tl_column_check(const tl_column *column);
tl_shape tl_item_shape(const tl_shape *all);
size_t tl_column_item_bytes(const tl_column *column);

/* Calls `visit` on all the items in order, some at a time. Not for photos or a callback's. */
typedef talus_status tl_visitor(const tl_array *part, int64_t first, void *context);
talus_status tl_column_scan(const tl_column *column, tl_visitor *visit, void *context);

void tl_column_release(tl_column *column);
