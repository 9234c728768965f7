/* What a model that does not state them takes from its data: the input's shape, the classes and the scale. */
#include "core/numbers.h"
#include "train/handles.h"

#include <math.h>

enum { MOST_COLOUR_CHANNELS = 4, SAMPLED_VALUES = 1 << 18 };

static const double byte_scale = 1.0 / 255, large_input = 100;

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

static tl_shape input_shape_for(const tl_model *network, const tl_shape *data) {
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
    if (spatial > 0 && rank == spatial + 1 && item[0] > MOST_COLOUR_CHANNELS && item[spatial] <= MOST_COLOUR_CHANNELS)
        return with_channels(item[spatial], item, spatial);
    return shape;
}

talus_status tl_resolve_for_data(tl_model *network, const tl_column *inputs, int64_t classes,
                                 const tl_notices *notices) {
    if (network->columns[0].shape.rank > 0)
        return tl_model_resolve(network, NULL, classes, notices);
    tl_shape shape = input_shape_for(network, &inputs->array.shape);
    return tl_model_resolve(network, &shape, classes, notices);
}

talus_status tl_resolve_like(tl_model *network, const tl_model *trained, const tl_notices *notices) {
    return tl_model_resolve(network, network->columns[0].shape.rank > 0 ? NULL : &trained->columns[0].shape,
                            trained->classes, notices);
}

/* Among the first values, which are enough for a guess at the scale. */
static double largest_magnitude(const tl_array *inputs) {
    int64_t count = tl_min(tl_shape_count(&inputs->shape), SAMPLED_VALUES);
    double largest = 0;
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, fabs(tl_element_get(inputs->data, inputs->dtype, i)));
    return largest;
}

static bool looks_scaled(const tl_array *inputs) {
    double largest = tl_dtype_is_float(inputs->dtype) ? largest_magnitude(inputs) : 0;
    return largest > 0 && largest <= 1;
}

tl_preprocessing tl_preprocessing_for(const tl_model *network, const tl_column *inputs, const tl_notices *notices) {
    if (network->columns[0].preprocessing.stated && network->columns[0].preprocessing.scale == byte_scale &&
        looks_scaled(&inputs->array))
        tl_notify(notices,
                  "%s: the model divides its inputs by 255, but these are within 1 already; give them from 0 to 255",
                  inputs->name);
    if (network->columns[0].preprocessing.stated || !tl_inputs_are_bytes(inputs))
        return network->columns[0].preprocessing;
    tl_notify(notices, "%s: the inputs are bytes, so they are divided by 255", inputs->name);
    return (tl_preprocessing){.stated = true, .scale = byte_scale};
}

void tl_settle_preprocessing(tl_model *network, const tl_column *inputs, const tl_notices *notices) {
    network->columns[0].preprocessing = tl_preprocessing_for(network, inputs, notices);
    double largest = network->columns[0].preprocessing.stated ? 0 : largest_magnitude(&inputs->array);
    if (largest < large_input)
        return;
    tl_notify(notices, "%s: the inputs reach %.4g, and only bytes are scaled unasked; training may need --scale %.2g",
              inputs->name, largest, 1 / largest);
    /* These weights will expect such values, so later bytes must not be divided. */
    network->columns[0].preprocessing = (tl_preprocessing){.stated = true, .scale = 1};
}
