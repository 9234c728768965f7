/* From the responses of Marvin's data layers to the model's inputs, and to its lists of files. */
#include "formats/marvin/marvin.h"

#include <string.h>

/* Another data layer's input from the same files. One --data X,Y then feeds both, as in a siamese network. */
static const tl_marvin_column *twin_of(const tl_marvin *net, const tl_marvin_column *column) {
    for (const tl_marvin_column *other = net->columns; other < column; other++) {
        bool same = other->is_input && other->writers[TL_MARVIN_TRAINING] != column->writers[TL_MARVIN_TRAINING];
        for (int phase = 0; phase < TL_MARVIN_PHASES; phase++) {
            const char *a = other->files[phase], *b = column->files[phase];
            same &= a && b ? strcmp(a, b) == 0 : a == b;
        }
        const json_t *own = json_object_get(column->input, "preprocessing");
        const json_t *others = json_object_get(other->input, "preprocessing");
        if (same && column->files[TL_MARVIN_TRAINING] && (own == others || json_equal(own, others)))
            return other;
    }
    return NULL;
}

typedef struct column_list {
    const tl_marvin_column *items[TL_MAX_COLUMNS];
    int count, input_count;
} column_list;

static talus_status list_columns(tl_marvin *net, column_list *list) {
    TL_TRY(tl_marvin_set(net->model, "inputs", json_array()));
    for (tl_marvin_column *column = net->columns; column < net->columns + net->column_count; column++) {
        if (!column->is_input)
            continue;
        const tl_marvin_column *twin = twin_of(net, column);
        if (twin) {
            tl_marvin_value value = {.layer = twin->name};
            TL_TRY(tl_marvin_add_named(net, column->name, json_pack("{ss}", "type", "identity"), &value));
            continue;
        }
        if (tl_marvin_rows(net, column) > 1)
            TL_TRY(tl_marvin_set(column->input, "rows", json_integer(tl_marvin_rows(net, column))));
        if (column->is_whole)
            TL_TRY(tl_marvin_set(column->input, "repeat", json_integer(tl_marvin_batch(net))));
        list->items[list->count++] = column;
        TL_TRY(tl_marvin_append(json_object_get(net->model, "inputs"), json_incref(column->input)));
    }
    list->input_count = list->count;
    for (int i = 0; i < net->target_count; i++)
        if (!net->targets[i]->is_input)
            list->items[list->count++] = net->targets[i];
    if (list->input_count == 0)
        return tl_fail(TALUS_BAD_INPUT, "no layer reads the output of a data layer; add one, such as MemoryData");
    return TALUS_OK;
}

/* A phase that has the inputs but lacks some targets can still be used to predict. */
static talus_status name_files(tl_marvin *net, const column_list *list, int phase, json_t *train) {
    tl_text files = {0};
    int count = 0;
    for (; count < list->count && list->items[count]->files[phase]; count++)
        tl_text_printf(&files, "%s%s", count > 0 ? "," : "", list->items[count]->files[phase]);
    const char *key = phase == TL_MARVIN_TRAINING ? "data" : "test";
    talus_status status = files.failed ? tl_out_of_memory() : TALUS_OK;
    if (status == TALUS_OK && count >= list->input_count)
        status = tl_marvin_set(train, key, json_string(tl_text_string(&files)));
    tl_text_release(&files);
    if (status != TALUS_OK || count < list->input_count)
        return status;
    return tl_marvin_set(json_object_get(net->job, phase == TL_MARVIN_TRAINING ? "train" : "test"), "data",
                         json_incref(json_object_get(train, key)));
}

talus_status tl_marvin_finish_data(tl_marvin *net, json_t *train) {
    column_list list = {0};
    TL_TRY(list_columns(net, &list));
    for (int phase = 0; phase < TL_MARVIN_PHASES; phase++)
        TL_TRY(name_files(net, &list, phase, train));
    bool trains = false, shuffles = false;
    for (const tl_marvin_entry *entry = net->entries; entry < net->entries + net->entry_count; entry++) {
        if (entry->batch_size == 0 || !tl_marvin_runs(entry, TL_MARVIN_TRAINING))
            continue;
        trains = true;
        shuffles |= entry->random;
        if (entry->type->translate == tl_marvin_disk_data)
            TL_TRY(tl_marvin_set(train, "augment", json_string(entry->mirror ? "crop,flip" : "crop")));
    }
    TL_TRY(tl_marvin_set(train, "shuffle", json_boolean(shuffles || !trains)));
    return tl_marvin_set(train, "batch", json_integer(tl_marvin_batch(net)));
}
