#include "core/numbers.h"
#include "core/random.h"
#include "data/fitting.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { UNDECODED, DECODING, DECODED };

/* No run gets so far, so a split is unlike every epoch's shuffle. */
static const uint64_t split_epoch = UINT32_MAX;

size_t tl_items_row_bytes(const tl_items *items, int column) {
    return tl_array_bytes(&items->columns[column]) / (size_t)items->count;
}

/* A photo that is kept is decoded as outside training, so that it is the same whoever asks first. */
static talus_status get_photo(const tl_adapter *adapter, int64_t item, const tl_draw *draw, uint8_t *row) {
    size_t bytes = (size_t)tl_shape_count(&adapter->shape);
    uint8_t *kept = adapter->decoded ? adapter->decoded + (size_t)item * bytes : NULL;
    if (kept && adapter->states[item] == DECODED) {
        memcpy(row, kept, bytes);
        return TALUS_OK;
    }
    TL_TRY(tl_photo_read(adapter->source->photos[item], &adapter->framing, kept ? NULL : draw, item, row));
    if (kept && atomic_compare_exchange_strong(&adapter->states[item], &(unsigned char){UNDECODED}, DECODING)) {
        memcpy(kept, row, bytes);
        adapter->states[item] = DECODED;
    }
    return TALUS_OK;
}

/* Points `stored` at each column's item, reading it into `row` itself if nothing will change, or else into `made`. */
static talus_status fetch(const tl_items *items, int64_t item, void *const *rows, void **stored, void **made) {
    const tl_dataset *dataset = items->dataset;
    for (int i = 0; i < dataset->column_count; i++) {
        const tl_column *source = &dataset->columns[i];
        bool is_wanted = i < items->column_count && rows[i];
        size_t bytes = tl_column_item_bytes(source);
        if (source->photos || (!is_wanted && !dataset->callback))
            continue;
        if (source->array.data)
            stored[i] = (char *)source->array.data + (size_t)item * bytes;
        else if (is_wanted && tl_is_adapted(&items->fitting->adapters[i]))
            stored[i] = rows[i];
        else if (!(stored[i] = made[i] = malloc(bytes)))
            return tl_out_of_memory();
        if (source->spool.on_disk)
            TL_TRY(tl_spool_read(&source->spool, item * (int64_t)bytes, stored[i], bytes));
    }
    return dataset->callback ? tl_dataset_call(dataset, item, stored) : TALUS_OK;
}

static talus_status deliver(const tl_adapter *adapter, int64_t item, void *stored, void *row) {
    tl_array one = {adapter->source->array.dtype, adapter->source->array.shape, stored, false};
    one.shape.dims[0] = 1;
    if (!adapter->is_checked)
        TL_TRY(tl_check_values(adapter, &one, item));
    if (stored != row)
        tl_adapt(adapter, &one, row);
    return TALUS_OK;
}

int64_t tl_items_origin(const tl_items *items, int64_t item) {
    if (!items->is_subset)
        return item;
    return (int64_t)tl_shuffled(items->seed, split_epoch, (uint64_t)(items->first + item),
                                (uint64_t)items->fitting->items);
}

talus_status tl_items_get(const tl_items *items, int64_t item, const tl_draw *draw, void *const *rows) {
    for (int i = 0; i < items->column_count && items->resident; i++) {
        size_t bytes = tl_items_row_bytes(items, i);
        if (rows[i])
            memcpy(rows[i], (const char *)items->columns[i].data + (size_t)item * bytes, bytes);
    }
    if (items->resident)
        return TALUS_OK;
    const tl_fitting *fitting = items->fitting;
    item = tl_items_origin(items, item);
    void *stored[TL_MAX_COLUMNS] = {0}, *made[TL_MAX_COLUMNS] = {0};
    talus_status status = fetch(items, item, rows, stored, made);
    for (int i = 0; i < items->column_count && status == TALUS_OK; i++)
        if (rows[i])
            status = stored[i] ? deliver(&fitting->adapters[i], item, stored[i], rows[i])
                               : get_photo(&fitting->adapters[i], item, draw, rows[i]);
    for (int i = 0; i < items->dataset->column_count; i++)
        free(made[i]);
    return status;
}

/* Resident items are copied, as a device takes its batches from one array. */
static talus_status take_subset(const tl_items *items, uint64_t seed, int64_t first, int64_t count, tl_items *subset) {
    *subset = *items;
    subset->count = count;
    subset->is_subset = true;
    subset->seed = seed;
    subset->first = first;
    for (int i = 0; i < items->column_count; i++) {
        subset->columns[i] = (tl_array){.dtype = items->columns[i].dtype, .shape = items->columns[i].shape};
        subset->columns[i].shape.dims[0] = count;
    }
    for (int i = 0; i < items->column_count && items->resident; i++) {
        tl_array *column = &subset->columns[i];
        tl_array copy;
        TL_TRY(tl_array_create(column->dtype, &column->shape, &copy));
        *column = copy;
        size_t bytes = tl_items_row_bytes(items, i);
        for (int64_t row = 0; row < count; row++) {
            size_t item = tl_shuffled(seed, split_epoch, (uint64_t)(first + row), (uint64_t)items->count);
            memcpy((char *)column->data + (size_t)row * bytes, (const char *)items->columns[i].data + item * bytes,
                   bytes);
        }
    }
    return TALUS_OK;
}

talus_status tl_items_split(const tl_items *items, double fraction, uint64_t seed, tl_items *rest, tl_items *held) {
    *rest = *held = (tl_items){0};
    int64_t count = tl_max(llround(fraction * (double)items->count), 1);
    if (count >= items->count)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: holding out %g of its %lld item%s leaves none to train on; give more data, or a smaller "
                       "fraction",
                       items->names[0], fraction, (long long)items->count, items->count == 1 ? "" : "s");
    talus_status status = take_subset(items, seed, 0, count, held);
    if (status == TALUS_OK)
        status = take_subset(items, seed, count, items->count - count, rest);
    if (status != TALUS_OK) {
        tl_items_release(rest);
        tl_items_release(held);
    }
    return status;
}

talus_status tl_items_scan(const tl_items *items, int column, int64_t most, tl_visitor *visit, void *context) {
    tl_array part = items->columns[column];
    part.shape.dims[0] = items->resident ? tl_min(most, items->count) : 1;
    if (items->resident)
        return visit(&part, 0, context);
    void *rows[TL_MAX_COLUMNS] = {0};
    talus_status status = tl_array_create(part.dtype, &part.shape, &part);
    rows[column] = part.data;
    for (int64_t item = 0; item < tl_min(most, items->count) && status == TALUS_OK; item++) {
        status = tl_items_get(items, item, NULL, rows);
        if (status == TALUS_OK)
            status = visit(&part, item, context);
    }
    tl_array_release(&part);
    return status;
}

typedef struct tally {
    int64_t classes, ignore, *counts;
} tally;

static talus_status count_part(const tl_array *part, int64_t first, void *context) {
    (void)first;
    const tally *found = context;
    const int32_t *labels = part->data;
    for (int64_t i = tl_shape_count(&part->shape) - 1; i >= 0; i--)
        if (labels[i] >= 0 && labels[i] < found->classes && labels[i] != found->ignore)
            found->counts[labels[i]]++;
    return TALUS_OK;
}

talus_status tl_items_count_classes(const tl_items *items, int column, int64_t classes, int64_t *counts) {
    memset(counts, 0, (size_t)classes * sizeof *counts);
    return tl_items_scan(items, column, items->count, count_part,
                         &(tally){classes, items->fitting->adapters[column].ignore, counts});
}

void tl_items_release(tl_items *items) {
    for (int i = 0; i < items->column_count; i++)
        tl_array_release(&items->columns[i]);
    if (items->fitting && !items->is_subset) {
        tl_arena_release(&items->fitting->arena);
        free(items->fitting);
    }
    *items = (tl_items){0};
}
