/* Tensor and Constant. Each gives the same values for the whole of every batch, so an item has its share of them. */
#include "formats/marvin/marvin.h"

#include <math.h>
#include <string.h>

enum { MOST_VALUES = 1 << 19 }; /* they are kept in the model's JSON */

int64_t tl_marvin_batch(const tl_marvin *net) {
    return net->feeder ? net->feeder->batch_size : 1;
}

static talus_status give_fixed(tl_marvin *net, const tl_marvin_entry *entry, int output, const tl_array *array) {
    int64_t count = tl_shape_count(&array->shape);
    if (count == 0 || count > MOST_VALUES)
        return tl_fail(TALUS_BAD_INPUT, "it has %lld values, where 1 to %d are allowed; read them with MemoryData",
                       (long long)count, MOST_VALUES);
    tl_array *fixed = tl_arena_alloc(net->arena, 1, sizeof *fixed);
    double *values = tl_arena_alloc(net->arena, (size_t)count, sizeof *values);
    if (!fixed || !values)
        return tl_out_of_memory();
    tl_convert(values, TALUS_F64, array->data, array->dtype, count);
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return tl_fail(TALUS_BAD_INPUT, "its value %lld is not finite; correct the file", (long long)i);
    *fixed = (tl_array){TALUS_F64, array->shape, values, false};
    return tl_marvin_give(net, entry->out.items[output], entry->phase,
                          &(tl_marvin_value){.writer = entry, .fixed = fixed});
}

talus_status tl_marvin_tensor(tl_marvin *net, const tl_marvin_entry *entry) {
    if (entry->batch_size > 0) /* with no data layer, it is the data */
        return tl_marvin_memory_data(net, entry);
    if (entry->files.count != entry->out.count)
        return tl_fail(TALUS_BAD_INPUT, "it has %d files for %d outputs; give one for each", entry->files.count,
                       entry->out.count);
    for (int i = 0; i < entry->out.count; i++) {
        tl_array array;
        TL_TRY(tl_array_read(entry->files.items[i], &array));
        talus_status status = give_fixed(net, entry, i, &array);
        tl_array_release(&array);
        TL_TRY(status);
    }
    return TALUS_OK;
}

talus_status tl_marvin_constant(tl_marvin *net, const tl_marvin_entry *entry) {
    tl_array view = {TALUS_F64, TL_SHAPE(entry->values.count), (void *)entry->values.values, false};
    for (int i = 0; i < entry->out.count; i++)
        TL_TRY(give_fixed(net, entry, i, &view));
    return TALUS_OK;
}

/* One item's share. Where the rows cannot be dealt out to the items, each has them all. */
static tl_shape share_of(const tl_shape *whole, int64_t batch, int64_t *items) {
    int64_t count = tl_shape_count(whole), rows = whole->rank > 0 ? whole->dims[0] : 1;
    *items = rows % batch == 0 ? batch : 1;
    if (rows != *items || whole->rank < 2)
        return TL_SHAPE(count / *items);
    tl_shape share = {.rank = whole->rank - 1};
    memcpy(share.dims, whole->dims + 1, (size_t)share.rank * sizeof *share.dims);
    return share;
}

talus_status tl_marvin_add_fixed(tl_marvin *net, const tl_marvin_entry *entry, const char *part, const tl_array *fixed,
                                 tl_marvin_value *value) {
    int64_t items = 1;
    tl_shape share = share_of(&fixed->shape, tl_marvin_batch(net), &items);
    int64_t size = tl_shape_count(&share);
    const double *values = fixed->data;
    if (memcmp(values, values + size, (size_t)((items - 1) * size) * sizeof *values) == 0)
        items = 1;
    json_t *layer = json_pack("{ss so so so*}", "type", "constant", "shape", tl_write_integers(share.dims, share.rank),
                              "values", tl_write_numbers(&(tl_numbers){items * size, values}), "items",
                              items > 1 ? json_integer(items) : NULL);
    value->layer = NULL;
    return tl_marvin_add(net, entry, part, layer, value);
}
