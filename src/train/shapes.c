/* What a model that does not state them takes from its data: the shapes of its inputs, and its classes. */
#include "core/numbers.h"
#include "data/fitting.h"
#include "data/names.h"
#include "formats/formats.h"
#include "train/adapt.h"
#include "train/handles.h"
#include "train/settings.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_COLOUR_CHANNELS = 4, SAMPLED_PHOTOS = 32, LARGEST_KEPT_SIDE = 128, USUAL_SIDE = 64, LEAST_STEPS = 200 };

/* The spatial axes that the network expects, or 0 if nothing says. */
static int spatial_rank(const tl_model *network) {
    for (int i = 0; i < network->layer_count; i++)
        if (network->layers[i].window.count > 0)
            return network->layers[i].window.count;
    return network->default_input_shape.rank > 0 ? network->default_input_shape.rank - 1 : 0;
}

static tl_shape with_channels(int64_t channels, const int64_t *extents, int rank) {
    tl_shape shape = {.rank = rank + 1, .dims = {channels}};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis + 1] = extents[axis];
    return shape;
}

/* Marvin's files never are. */
static bool may_be_channels_last(const tl_column *column) {
    const char *extension = strrchr(column->name, '.');
    return !extension || strcmp(extension, ".tensor") != 0;
}

static tl_shape shape_of_items(const tl_model *network, const tl_column *column) {
    const tl_shape *data = &column->array.shape;
    int rank = data->rank - 1, spatial = spatial_rank(network);
    const int64_t *item = data->dims + 1;
    if (rank <= 0)
        return TL_SHAPE(1);
    tl_shape shape = with_channels(item[0], item + 1, rank - 1);
    if (network->default_input_shape.rank > 0 &&
        tl_shape_count(&shape) == tl_shape_count(&network->default_input_shape) && rank == 1)
        return network->default_input_shape;
    if (rank == spatial)
        return with_channels(1, item, rank);
    if (spatial > 0 && rank == spatial + 1 && item[0] > MOST_COLOUR_CHANNELS && item[spatial] <= MOST_COLOUR_CHANNELS &&
        may_be_channels_last(column))
        return with_channels(item[spatial], item, spatial);
    return shape;
}

/* The size that preprocessing crops or resizes to, if it states one. Arrays that are smaller keep their own. */
static bool take_stated_size(const tl_preprocessing *preprocessing, bool may_grow, tl_shape *shape) {
    const tl_axes *size = tl_has_crop(preprocessing) ? &preprocessing->crop : &preprocessing->resize;
    if (!size->for_all && size->count != shape->rank - 1)
        return false;
    tl_shape sized = *shape;
    for (int axis = 1; axis < shape->rank; axis++) {
        sized.dims[axis] = size->values[size->for_all ? 0 : axis - 1];
        if (sized.dims[axis] > shape->dims[axis] && !may_grow)
            return false;
    }
    *shape = sized;
    return true;
}

/* Photos that are small and all of one size keep it. */
static talus_status shape_of_photos(const tl_model *network, int input, const tl_column *column,
                                    const tl_notices *notices, tl_shape *shape) {
    const tl_preprocessing *preprocessing = &network->columns[input].preprocessing;
    int64_t items = column->array.shape.dims[0], channels = 1;
    bool are_alike = true;
    TL_TRY(tl_photo_shape(column->photos[0], shape));
    for (int64_t item = 0; item < items; item += tl_ceil_div(items, SAMPLED_PHOTOS)) {
        tl_shape other;
        TL_TRY(tl_photo_shape(column->photos[item], &other));
        are_alike = are_alike && other.dims[1] == shape->dims[1] && other.dims[2] == shape->dims[2];
        channels = tl_max(channels, other.dims[0]);
    }
    const tl_shape *usual = &network->default_input_shape;
    bool wants_colour = tl_preprocessing_channels(preprocessing) == 3 || preprocessing->pixels != TL_RGB;
    shape->dims[0] = wants_colour ? 3 : channels;
    int64_t largest = tl_max(LARGEST_KEPT_SIDE, usual->rank == 3 ? usual->dims[1] : 0);
    if (take_stated_size(preprocessing, true, shape) ||
        (are_alike && tl_max(shape->dims[1], shape->dims[2]) <= largest))
        return TALUS_OK;
    *shape = with_channels(shape->dims[0], usual->rank == 3 ? usual->dims + 1 : (int64_t[]){USUAL_SIDE, USUAL_SIDE}, 2);
    tl_notify(notices, "%s: the photos are resized to %s; --input-shape chooses another size", column->name,
              tl_shape_label(shape).text);
    return TALUS_OK;
}

static talus_status find_shape(const tl_model *network, int input, const tl_column *column, const tl_notices *notices,
                               tl_shape *shape) {
    if (column->photos)
        return shape_of_photos(network, input, column, notices, shape);
    *shape = shape_of_items(network, column);
    take_stated_size(&network->columns[input].preprocessing, false, shape);
    return TALUS_OK;
}

static int64_t item_size(const tl_column *column) {
    return tl_shape_count(&column->array.shape) / column->array.shape.dims[0];
}

static talus_status check_order(const tl_model *network, const tl_dataset *dataset) {
    const tl_column *inputs = &dataset->columns[0], *labels = &dataset->columns[1];
    if (network->column_count != 2 || dataset->column_count != 2 || !network->columns[1].has_classes ||
        inputs->photos || item_size(inputs) > 1 || (item_size(labels) == 1 && !labels->photos))
        return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT,
                   "%s (%s) looks like labels, and %s (%s) like inputs, so they seem swapped; give the inputs first",
                   inputs->name, tl_shape_label(&inputs->array.shape).text, labels->name,
                   tl_shape_label(&labels->array.shape).text);
}

/* The column that says how many classes there are, or -1. */
static int class_column(const tl_model *network, const tl_dataset *dataset) {
    int column = network->classifier >= 0 ? network->measures[network->classifier].target.column : -1;
    if (column < 0 && network->column_count > network->input_count)
        column = network->input_count;
    return column < dataset->column_count && column >= 0 && !dataset->columns[column].photos ? column : -1;
}

static talus_status mark_used(const tl_array *part, int64_t first, void *context) {
    (void)first;
    tl_array *used = context;
    for (int64_t i = tl_shape_count(&part->shape) - 1; i >= 0; i--) {
        double label = tl_element_get(part->data, part->dtype, i);
        if (label >= 0 && label < (double)used->shape.dims[0])
            ((uint8_t *)used->data)[(int64_t)label] = 1;
    }
    return TALUS_OK;
}

static talus_status warn_of_gaps(const tl_column *labels, int64_t classes, const tl_notices *notices) {
    tl_array used;
    TL_TRY(tl_array_create(TALUS_U8, &TL_SHAPE(classes), &used));
    talus_status status = tl_column_scan(labels, mark_used, &used);
    int64_t count = 0;
    for (int64_t i = 0; i < classes; i++)
        count += ((const uint8_t *)used.data)[i];
    tl_array_release(&used);
    if (status == TALUS_OK && count < classes)
        tl_notify(notices,
                  "%s: the labels make %" PRId64 " classes, but only %" PRId64
                  " have items; number the classes from 0, without gaps",
                  labels->name, classes, count);
    return status;
}

static bool takes_classes(const tl_model *network) {
    for (int i = 0; i < network->layer_count && network->classes == 0; i++)
        if (network->layers[i].width == TL_AS_MANY_AS_CLASSES)
            return true;
    return false;
}

/* For a target of numbers, "classes" is its width. 0 where the data does not say, or the network does not ask. */
static talus_status count_classes(const tl_model *network, const tl_dataset *dataset, const tl_notices *notices,
                                  int64_t *classes) {
    int column = class_column(network, dataset);
    *classes = 0;
    if (column < 0 || !takes_classes(network))
        return TALUS_OK;
    const tl_column *labels = &dataset->columns[column];
    if (!network->columns[column].has_classes) {
        *classes = labels->array.shape.rank > 1 ? labels->array.shape.dims[1] : 1;
        return TALUS_OK;
    }
    *classes = column == dataset->column_count - 1 ? dataset->classes : 0;
    if (*classes == 1 && dataset->labels_are_names)
        return tl_fail(TALUS_BAD_INPUT, "%s: every item has the class %s; %s", labels->name,
                       tl_names_label(dataset->class_names).text,
                       dataset->target_names.count ? "choose another column with --target"
                                                   : "name the folder that holds a folder for each class");
    if (dataset->labels_are_names)
        tl_notify(notices, "%s: has %" PRId64 " classes: %s", labels->name, *classes,
                  tl_names_label(dataset->class_names).text);
    if (*classes > 0 || dataset->callback)
        return TALUS_OK;
    int64_t lowest;
    TL_TRY(tl_survey_labels(labels, network->columns[column].ignore, &lowest, classes));
    return warn_of_gaps(labels, ++*classes, notices);
}

/* Where the network has more classes than the data, the rest go by their numbers. */
static talus_status name_classes(tl_model *network, const tl_dataset *dataset) {
    tl_texts names = dataset->class_names;
    if (!dataset->labels_are_names || network->classifier < 0 || names.count >= network->classes)
        return tl_model_adopt_class_names(network, names.values, names.count);
    if (network->class_names || tl_names_are_indices(names, network->classes))
        return TALUS_OK;
    const char **padded = tl_arena_alloc(&network->arena, (size_t)network->classes, sizeof *padded);
    for (int64_t i = 0; i < network->classes; i++)
        if (!padded ||
            !(padded[i] = i < names.count ? names.values[i] : tl_arena_format(&network->arena, "unused %" PRId64, i)))
            return tl_out_of_memory();
    return tl_model_adopt_class_names(network, padded, network->classes);
}

static talus_status resolve(tl_model *network, const tl_dataset *dataset, tl_data_use use, const tl_notices *notices) {
    int64_t classes = 0;
    TL_TRY(tl_count_columns(network, dataset, use, &(int){0}));
    if (use == TL_DATA_TO_TRAIN)
        TL_TRY(count_classes(network, dataset, notices, &classes));
    for (int i = 0; i < tl_min(network->input_count, dataset->column_count); i++)
        if (network->columns[i].shape.rank == 0)
            TL_TRY(find_shape(network, i, &dataset->columns[i], notices, &network->columns[i].shape));
    return tl_model_resolve(network, NULL, classes, notices);
}

static talus_status resolve_for_dataset(tl_model *network, const tl_dataset *dataset, tl_data_use use,
                                        const tl_notices *notices) {
    if (use == TL_DATA_TO_TRAIN && dataset->has_measurements && tl_can_regress(network))
        TL_TRY(tl_regress(network, dataset, notices));
    if (use != TL_DATA_TO_PREDICT)
        TL_TRY(check_order(network, dataset));
    tl_model_column stated[TL_MAX_COLUMNS];
    memcpy(stated, network->columns, sizeof stated);
    talus_status status = network->resolved ? TALUS_OK : resolve(network, dataset, use, notices);
    if (status != TALUS_OK)
        memcpy(network->columns, stated, sizeof stated);
    return status == TALUS_OK ? tl_model_load_waiting_weights(network, notices) : status;
}

talus_status tl_resolve_for_dataset(tl_model *network, const tl_dataset *dataset, tl_data_use use,
                                    const tl_notices *notices) {
    if (network->origin.open_axes)
        TL_TRY(tl_adapt_input(network, &dataset->columns[0], notices));
    if (use != TL_DATA_TO_PREDICT)
        TL_TRY(tl_adapt_loss(network, dataset, notices));
    if (use != TL_DATA_TO_TRAIN)
        return resolve_for_dataset(network, dataset, use, notices);
    tl_model *earlier = NULL;
    TL_TRY(tl_open_head(network, dataset, &earlier));
    talus_status status = resolve_for_dataset(network, dataset, use, notices);
    TL_TRY(tl_close_head(network, earlier, dataset, status, notices));
    return name_classes(network, dataset);
}

void tl_lengthen_for_table(tl_model *network, const tl_items *items, const tl_notices *notices) {
    tl_training *training = &network->training;
    int64_t steps = tl_training_total_steps(training, items->count);
    if (items->dataset->feature_names.count == 0 || (network->progress.chosen & TL_CHOSE_LENGTH) ||
        training->epochs == 0 || steps >= LEAST_STEPS || tl_file_exists(network->source) ||
        tl_model_file_kind(network->source) != TL_MODEL_FILE)
        return;
    training->epochs = tl_ceil_div(LEAST_STEPS, steps / training->epochs);
    network->progress.chosen |= TL_CHOSE_LENGTH;
    tl_notify(notices, "the table is small, so the run takes %" PRId64 " epochs; --epochs chooses otherwise",
              training->epochs);
}

talus_status tl_resolve_like(tl_model *network, const tl_model *trained, const tl_notices *notices) {
    TL_TRY(tl_adapt_like(network, trained));
    TL_TRY(tl_regress_like(network, trained));
    for (int i = 1; i < tl_min(network->input_count, trained->input_count); i++)
        if (network->columns[i].shape.rank == 0)
            network->columns[i].shape = trained->columns[i].shape;
    return tl_model_resolve(network, network->columns[0].shape.rank > 0 ? NULL : &trained->columns[0].shape,
                            trained->classes, notices);
}
