/* Fitting a data set's columns to a model's. */
#include "core/csv/cells.h"
#include "core/numbers.h"
#include "core/suggest.h"
#include "data/fitting.h"
#include "data/names.h"
#include "model/lowering.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DECODED_BYTES = 256 << 20 };

typedef struct fit {
    const tl_model *network;
    const tl_dataset *dataset;
    tl_data_use use;
    const tl_notices *notices;
    tl_fitting *fitting;
} fit;

talus_status tl_count_columns(const tl_model *network, const tl_dataset *dataset, tl_data_use use, int *count) {
    bool predicts = use == TL_DATA_TO_PREDICT;
    *count = (int)tl_min(dataset->column_count, predicts ? network->input_count : network->column_count);
    if (predicts || tl_measure_columns(network, use == TL_DATA_TO_TRAIN, use != TL_DATA_TO_TRAIN) >> *count == 0)
        return TALUS_OK;
    const char *last = dataset->columns[*count - 1].name, *names[TL_MAX_COLUMNS] = {0};
    if (network->column_count == 2 && network->input_count == 1)
        return tl_fail(TALUS_BAD_INPUT, "%s: holds %s, so there are no labels; give two files as INPUTS,LABELS", last,
                       dataset->columns[0].photos ? "only photos" : "one array");
    for (int i = 0; i < network->column_count; i++)
        names[i] = network->columns[i].name;
    return tl_fail(TALUS_BAD_INPUT,
                   "%s: the data ends here, with nothing for \"%s\"; give an array for each of %s, with commas between",
                   last, names[*count], tl_names_label((tl_texts){network->column_count, names}).text);
}

static bool has_masks(const tl_model *network) {
    for (int i = 0; i < network->column_count; i++)
        if (tl_is_mask(network, i))
            return true;
    return false;
}

static talus_status fit_photos(const fit *self, int column, tl_items *items) {
    const tl_model_column *wanted = &self->network->columns[column];
    tl_adapter *adapter = &self->fitting->adapters[column];
    tl_shape shape = wanted->shape;
    if (wanted->has_classes || shape.rank != 3 || (shape.dims[0] != 1 && shape.dims[0] != 3))
        return tl_fail(
            TALUS_BAD_INPUT, "%s: holds photos, but the model's \"%s\" takes %s%s; %s", adapter->source->name,
            wanted->name, wanted->has_classes ? "class indices of " : "", tl_shape_label(&shape).text,
            wanted->has_classes ? "save the labels as an array" : "photos need 1 or 3 channels, a height and a width");
    adapter->dtype = TALUS_U8;
    adapter->shape = shape;
    adapter->framing = (tl_framing){.shape = shape, .preprocessing = wanted->preprocessing};
    items->channels_last[column] = adapter->framing.is_channels_last =
        !wanted->preprocessing.mean_image && wanted->preprocessing.pixels != TL_BGR_INTERLEAVED;
    /* A photo that has a mask is stretched whole, and the device moves the two together. */
    items->framed[column] = !has_masks(self->network);
    if (!items->framed[column])
        adapter->framing.preprocessing.resize = adapter->framing.preprocessing.crop = (tl_axes){0};
    else if (self->use == TL_DATA_TO_TRAIN)
        TL_TRY(tl_augmentation_parse(self->network->training.augment, &adapter->framing.augmentation));
    double bytes = (double)tl_shape_count(&shape) * (double)self->dataset->items;
    if (self->use != TL_DATA_TO_TRAIN || tl_framing_is_random(&adapter->framing) ||
        bytes > fmin(MOST_DECODED_BYTES, (double)self->dataset->memory))
        return TALUS_OK;
    adapter->decoded = tl_arena_alloc(&self->fitting->arena, (size_t)bytes, 1);
    adapter->states = tl_arena_alloc(&self->fitting->arena, (size_t)self->dataset->items, sizeof *adapter->states);
    return adapter->decoded && adapter->states ? TALUS_OK : tl_out_of_memory();
}

static talus_status refuse_class(const fit *self, const char *source, const char *name) {
    const tl_model *network = self->network;
    const char *nearest = tl_suggest(name, network->class_names, (int)network->classes);
    return tl_fail(TALUS_BAD_INPUT, "%s: has the class \"%.200s\", which the model does not know%s%s", source, name,
                   nearest ? tl_did_you_mean(nearest).text : "; its classes are ",
                   nearest ? "" : tl_names_label((tl_texts){network->classes, network->class_names}).text);
}

/* By name, if the model has names; else by value, if the data's are indices; else in their order. */
static talus_status match_classes(const fit *self, tl_adapter *adapter) {
    const tl_model *network = self->network;
    tl_texts names = self->dataset->class_names;
    tl_name_set known = {.arena = &self->fitting->arena};
    int32_t *map = tl_arena_alloc(known.arena, (size_t)names.count, sizeof *map);
    int32_t *places = tl_arena_alloc(known.arena, (size_t)adapter->classes, sizeof *places);
    if (!map || !places)
        return tl_out_of_memory();
    bool has_names = network->class_names && network->classes == adapter->classes, has_numbers = false;
    for (int64_t i = adapter->classes - 1; has_names && i >= 0; i--) {
        int32_t number = tl_name_add(&known, network->class_names[i], strlen(network->class_names[i]));
        if (number < 0)
            return tl_out_of_memory();
        places[number] = (int32_t)i;
        has_numbers |= !isnan(tl_text_number(network->class_names[i]));
    }
    bool by_value = !has_numbers && tl_names_are_indices(names, adapter->classes);
    for (int64_t i = 0; i < names.count; i++) {
        int32_t number = tl_name_find(&known, names.values[i], strlen(names.values[i]));
        if (number < 0 && !by_value && has_names)
            return refuse_class(self, adapter->source->name, names.values[i]);
        map[i] = number >= 0 ? places[number] : by_value ? (int32_t)tl_text_number(names.values[i]) : (int32_t)i;
    }
    if (!has_names && !by_value && names.count > adapter->classes)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: has %" PRId64 " classes (%s), but the model has %" PRId64
                       "; give its last layer \"classes\" as its units",
                       adapter->source->name, names.count, tl_names_label(names).text, adapter->classes);
    if (!has_names && !by_value && names.count < adapter->classes)
        tl_notify(self->notices,
                  "%s: the model has no class names, so %s are taken to be its first %" PRId64 " classes",
                  adapter->source->name, tl_names_label(names).text, names.count);
    adapter->class_map = map;
    adapter->is_checked = true;
    return TALUS_OK;
}

static talus_status check_part(const tl_array *part, int64_t first, void *adapter) {
    return tl_check_values(adapter, part, first);
}

/* Labels are checked now even on disk; other values there are checked as they are read. In a prediction, one that is
 * not finite spoils only its own item. */
static talus_status check_column(const fit *self, tl_adapter *adapter) {
    const tl_column *source = adapter->source;
    bool is_lenient = self->use == TL_DATA_TO_PREDICT && !adapter->has_classes;
    bool checks_now = !adapter->is_checked && (source->array.data || (source->spool.on_disk && adapter->has_classes));
    adapter->is_checked |= checks_now || is_lenient;
    talus_status status = checks_now ? tl_column_scan(source, check_part, adapter) : TALUS_OK;
    if (status != TALUS_OK && is_lenient)
        tl_notify(self->notices, "%s", talus_error());
    return is_lenient ? TALUS_OK : status;
}

static talus_status fit_array(const fit *self, int column, int64_t *count) {
    const tl_dataset *dataset = self->dataset;
    const tl_model_column *wanted = &self->network->columns[column];
    tl_adapter *adapter = &self->fitting->adapters[column];
    bool may_be_lone =
        self->use == TL_DATA_TO_PREDICT && adapter->source->array.data && dataset->feature_names.count == 0;
    TL_TRY(tl_fit_layout(self->network, column, may_be_lone, self->notices, self->fitting->adapters, count));
    adapter->has_classes = wanted->has_classes && self->use != TL_DATA_TO_PREDICT;
    adapter->classes = wanted->classes;
    adapter->ignore = wanted->ignore;
    adapter->dtype = adapter->has_classes ? TALUS_I32 : tl_graph_type(adapter->source->array.dtype);
    adapter->is_checked = dataset->feature_names.count > 0 && !adapter->has_classes; /* as the table was read */
    if (adapter->has_classes && dataset->labels_are_names && column == dataset->column_count - 1)
        TL_TRY(match_classes(self, adapter));
    return check_column(self, adapter);
}

static talus_status fit_column(const fit *self, int column, tl_items *items) {
    tl_adapter *adapter = &self->fitting->adapters[column];
    adapter->source = &self->dataset->columns[column];
    int64_t count = adapter->source->array.shape.dims[0];
    TL_TRY(adapter->source->photos ? fit_photos(self, column, items) : fit_array(self, column, &count));
    if (column > 0 && count != items->count)
        return tl_fail(TALUS_BAD_INPUT, "%s has %" PRId64 " items, but %s has %" PRId64 "; give every input as many",
                       items->names[0], items->count, adapter->source->name, count);
    items->count = self->fitting->items = count;
    items->names[column] = adapter->source->name;
    items->columns[column] = (tl_array){.dtype = adapter->dtype, .shape = tl_batched(count, &adapter->shape)};
    items->resident = (column == 0 || items->resident) && adapter->source->array.data;
    return TALUS_OK;
}

static talus_status make_resident(const tl_adapter *adapter, tl_array *column) {
    column->data = adapter->source->array.data;
    if (tl_is_adapted(adapter))
        return TALUS_OK;
    talus_status status = tl_array_create(adapter->dtype, &column->shape, column);
    if (status != TALUS_OK)
        return tl_fail_at(status, "%s", adapter->source->name);
    tl_adapt(adapter, &adapter->source->array, column->data);
    return TALUS_OK;
}

const void *tl_items_replace(tl_items *items, int column, const void *values) {
    const tl_adapter *adapter = &items->fitting->adapters[column];
    if (tl_is_adapted(adapter))
        return values;
    tl_array stored = adapter->source->array;
    stored.data = (void *)values;
    tl_adapt(adapter, &stored, items->columns[column].data);
    return items->columns[column].data;
}

static talus_status fit_columns(const fit *self, tl_items *items) {
    tl_texts wanted = self->network->columns[0].preprocessing.columns, found = self->dataset->feature_names;
    if (wanted.count > 0 && found.count > 0 && !tl_same_names(wanted, found))
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: its %" PRId64 " features are %s, but the model's %" PRId64
                       " are %s; choose those with --features",
                       self->dataset->columns[0].name, found.count, tl_names_label(found).text, wanted.count,
                       tl_names_label(wanted).text);
    TL_TRY(tl_count_columns(self->network, self->dataset, self->use, &items->column_count));
    for (int i = 0; i < items->column_count; i++)
        TL_TRY(fit_column(self, i, items));
    for (int i = 0; i < items->column_count && items->resident; i++)
        TL_TRY(make_resident(&self->fitting->adapters[i], &items->columns[i]));
    return TALUS_OK;
}

talus_status tl_data_fit(const tl_model *network, const tl_dataset *dataset, tl_data_use use, const tl_notices *notices,
                         tl_items *items) {
    *items = (tl_items){.dataset = dataset, .fitting = calloc(1, sizeof *items->fitting)};
    talus_status status = items->fitting ? fit_columns(&(fit){network, dataset, use, notices, items->fitting}, items)
                                         : tl_out_of_memory();
    if (status != TALUS_OK)
        tl_items_release(items);
    return status;
}
