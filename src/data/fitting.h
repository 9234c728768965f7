/* How each stored column becomes one of a model's: decided once by fit.c, and applied to whole columns in memory or to
 * single items as they are read. */
#pragma once

#include "data/items.h"

#include <stdatomic.h>

typedef struct tl_adapter {
    const tl_column *source;
    talus_dtype dtype; /* of the result */
    tl_shape shape;    /* of one of its items */
    bool is_channels_last;
    bool is_checked; /* the values need no look as they are read */

    bool has_classes;
    int64_t classes, ignore;
    const int32_t *class_map; /* the model's class for each of the data's, or NULL */

    tl_framing framing; /* for photos */
    /* Small sets of photos are decoded once. Both are NULL for others. */
    uint8_t *decoded;
    _Atomic unsigned char *states; /* by item */
} tl_adapter;

typedef struct tl_fitting {
    tl_arena arena;
    int64_t items;
    tl_adapter adapters[TL_MAX_COLUMNS];
} tl_fitting;

/* fit.c. How many of the data's columns a job takes; fails if it needs more. The network need not be resolved. */
talus_status tl_count_columns(const tl_model *network, const tl_dataset *dataset, tl_data_use use, int *count);

/* layout.c. Sets `shape` and `is_channels_last`, and gives the number of items: 1, if `may_be_lone` and only the whole
 * array is an item. `adapters` are all the columns', of which the earlier are fitted. */
talus_status tl_fit_layout(const tl_model *network, int column, bool may_be_lone, const tl_notices *notices,
                           tl_adapter *adapters, int64_t *items);

/* values.c. `stored` holds items of the adapter's source from `first` on. */

talus_dtype tl_graph_type(talus_dtype dtype);
/* Refuses a number that is not finite, or a label that is not one of the classes. */
talus_status tl_check_values(const tl_adapter *adapter, const tl_array *stored, int64_t first);
/* Whether adapting would change nothing. */
bool tl_is_adapted(const tl_adapter *adapter);
void tl_adapt(const tl_adapter *adapter, const tl_array *stored, void *adapted);

/* Checks a whole column of labels, and finds their range, leaving out `ignore`. */
talus_status tl_survey_labels(const tl_column *labels, int64_t ignore, int64_t *lowest, int64_t *highest);
talus_status tl_refuse_label_shape(const tl_column *labels);
