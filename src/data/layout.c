/* How the axes of a stored item are read as those of a model's column. */
#include "data/fitting.h"

#include <string.h>

static bool fit_exactly(const tl_shape *stored, const tl_shape *wanted, tl_adapter *adapter) {
    tl_shape have = tl_shape_squeezed(stored), want = tl_shape_squeezed(wanted), rotated = want;
    for (int axis = 0; axis < want.rank; axis++)
        rotated.dims[axis] = want.dims[(axis + 1) % want.rank];
    bool as_stored = tl_shape_equal(&have, &want) || have.rank == 1 || want.rank == 1;
    adapter->shape = *wanted;
    adapter->is_channels_last = !as_stored && wanted->dims[0] != 1 && tl_shape_equal(&have, &rotated);
    return tl_shape_count(&have) == tl_shape_count(&want) && (as_stored || adapter->is_channels_last);
}

/* The same channels, and any extents that the device can resize or crop. */
static bool fit_loosely(const tl_shape *stored, const tl_model_column *wanted, tl_adapter *adapter) {
    int spatial = wanted->shape.rank - 1;
    int64_t channels = wanted->shape.dims[0];
    bool has_channels = stored->rank == spatial + 1, is_first = has_channels && stored->dims[0] == channels;
    if (spatial == 0 ||
        (has_channels ? !is_first && stored->dims[spatial] != channels : stored->rank != spatial || channels != 1))
        return false;
    adapter->is_channels_last = !is_first && channels > 1;
    adapter->shape = wanted->shape;
    bool is_large = true;
    for (int axis = 0; axis < spatial; axis++) {
        adapter->shape.dims[axis + 1] = stored->dims[axis + is_first];
        is_large = is_large && stored->dims[axis + is_first] >= wanted->shape.dims[axis + 1];
    }
    return is_large || tl_has_resize(&wanted->preprocessing);
}

static bool fit_item(const tl_model *network, int column, const tl_shape *stored, tl_adapter *adapters) {
    const tl_model_column *wanted = &network->columns[column];
    tl_shape shape = wanted->shape;
    if (tl_is_mask(network, column))
        memcpy(shape.dims + 1, adapters[0].shape.dims + 1, (size_t)(shape.rank - 1) * sizeof *shape.dims);
    if (fit_exactly(stored, &shape, &adapters[column]))
        return true;
    return column < network->input_count &&
           (tl_has_crop(&wanted->preprocessing) || tl_has_resize(&wanted->preprocessing)) &&
           fit_loosely(stored, wanted, &adapters[column]);
}

static talus_status refuse(const tl_model *network, int column, const tl_adapter *adapters) {
    const tl_model_column *wanted = &network->columns[column];
    const tl_column *source = adapters[column].source;
    tl_shape item = tl_item_shape(&source->array.shape);
    tl_label own = item.rank ? tl_shape_label(&item) : (tl_label){"1"};
    if (column < network->input_count)
        return tl_fail(TALUS_BAD_INPUT, "%s: each item has the shape %s, but the model takes %s; %s", source->name,
                       own.text, tl_shape_label(&wanted->shape).text,
                       tl_shape_count(&item) == 1 ? "are these the labels?"
                                                  : "resize the data, or change the model's input");
    if (wanted->has_classes && tl_shape_count(&wanted->shape) == 1)
        return tl_refuse_label_shape(source);
    return tl_fail(TALUS_BAD_INPUT, "%s: each item has the shape %s, but the model's target \"%s\" needs %s; %s",
                   source->name, own.text, wanted->name, tl_shape_label(&adapters[column].shape).text,
                   wanted->has_classes ? "give a class index for each position"
                                       : "check that it is the right file, or change the last layer");
}

talus_status tl_fit_layout(const tl_model *network, int column, bool may_be_lone, const tl_notices *notices,
                           tl_adapter *adapters, int64_t *items) {
    const tl_column *source = adapters[column].source;
    const tl_shape *all = &source->array.shape, *wanted = &network->columns[column].shape;
    tl_shape item = tl_item_shape(all);
    *items = all->dims[0];
    if (!fit_item(network, column, &item, adapters)) {
        /* A lone item is never flattened: 196 rows of 4 are not one item of 784. */
        may_be_lone = may_be_lone && (tl_shape_squeezed(wanted).rank > 1 || tl_shape_squeezed(all).rank == 1);
        if (!may_be_lone || !fit_item(network, column, all, adapters))
            return refuse(network, column, adapters);
        *items = 1;
    }
    if (adapters[column].is_channels_last)
        tl_notify(notices, "%s: reading %s as channels-last, to fit the model's %s %s", source->name,
                  tl_shape_label(all).text, column < network->input_count ? "input" : "target",
                  tl_shape_label(wanted).text);
    return TALUS_OK;
}
