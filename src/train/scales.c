/* What a model that does not state it takes from its data: how its inputs are scaled. */
#include "core/numbers.h"
#include "data/moments.h"
#include "model/parameters.h"
#include "train/handles.h"

#include <math.h>

enum { SAMPLED_VALUES = 1 << 18, ITEMS_OF_A_MEAN_IMAGE = 1 << 16 };

static const double byte_scale = 1.0 / 255, large_input = 100;

static talus_status find_largest(const tl_array *part, int64_t first, void *context) {
    (void)first;
    double *largest = context;
    for (int64_t i = tl_min(tl_shape_count(&part->shape), SAMPLED_VALUES) - 1; i >= 0; i--)
        *largest = fmax(*largest, fabs(tl_element_get(part->data, part->dtype, i)));
    return TALUS_OK;
}

/* Among the first values, which are enough for a guess at the scale. An item that cannot be read is reported later. */
static double largest_magnitude(const tl_items *items, int input) {
    int64_t size = tl_shape_count(&items->columns[input].shape) / items->count;
    double largest = 0;
    if (!items->dataset->callback)
        tl_items_scan(items, input, tl_ceil_div(SAMPLED_VALUES, size), find_largest, &largest);
    return largest;
}

tl_preprocessing tl_input_preprocessing(const tl_model *network, const tl_items *items, int input,
                                        const tl_notices *notices) {
    const tl_model_column *column = &network->columns[input];
    const tl_preprocessing *own = &column->preprocessing;
    talus_dtype dtype = items->columns[input].dtype;
    if (own->scale.count == 1 && own->scale.values[0] == byte_scale && tl_dtype_is_float(dtype)) {
        double largest = largest_magnitude(items, input);
        if (largest > 0 && largest <= 1)
            tl_notify(notices,
                      "%s: the model divides its inputs by 255, but these are within 1 already; add --scale 1, or give "
                      "them from 0 to 255",
                      items->names[input]);
    }
    if (own->stated || column->is_exact || dtype != TALUS_U8)
        return *own;
    tl_notify(notices, "%s: the inputs are bytes, so they are divided by 255", items->names[input]);
    return (tl_preprocessing){.stated = true, .scale = {1, &byte_scale}};
}

static talus_status gather(const tl_items *items, int input, int64_t channels, int64_t most, tl_arena *arena,
                           tl_moments *moments) {
    TL_TRY(tl_moments_begin(moments, channels, arena));
    TL_TRY(tl_items_scan(items, input, most, tl_moments_add, moments));
    tl_moments_finish(moments);
    return TALUS_OK;
}

/* Weights that were trained on unscaled columns must go on seeing them so. */
static talus_status settle_table(tl_model *network, const tl_items *items, const tl_notices *notices) {
    const tl_model_column *column = &network->columns[0];
    tl_preprocessing settled = column->preprocessing;
    bool has_weights = false;
    for (int i = 0; i < network->parameter_count; i++)
        has_weights |= network->parameters[i].values != NULL;
    if (!settled.stated && !column->is_exact && !has_weights) {
        tl_moments moments;
        TL_TRY(gather(items, 0, column->shape.dims[0], items->count, &network->arena, &moments));
        settled.mean = (tl_numbers){moments.channels, moments.mean};
        settled.deviation = (tl_numbers){moments.channels, moments.deviation};
        tl_notify(notices, "%s: its %lld features are standardised, and the model keeps their names and scales",
                  items->names[0], (long long)items->dataset->feature_names.count);
    }
    settled.stated = true;
    settled.columns = items->dataset->feature_names;
    settled.targets = items->dataset->target_names;
    return tl_model_set_preprocessing(network, 0, settled);
}

static talus_status settle_mean_image(tl_model *network, const tl_items *items, int input, const tl_notices *notices) {
    tl_parameter *mean = tl_mean_image(network, input);
    if (!mean || mean->values)
        return TALUS_OK;
    if (tl_shape_count(&items->columns[input].shape) / items->count != mean->count)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: its items are cropped or resized, so they have no mean image; give one as \"mean_file\"",
                       items->names[input]);
    tl_arena arena = {0};
    tl_moments moments;
    talus_status status = gather(items, input, mean->count, ITEMS_OF_A_MEAN_IMAGE, &arena, &moments);
    if (status == TALUS_OK)
        status = tl_parameter_allocate(network, mean, &mean->values);
    if (status == TALUS_OK) {
        tl_convert(mean->values, network->dtype, moments.mean, TALUS_F64, mean->count);
        tl_notify(notices, "%s: the mean image is that of %lld items", items->names[input], (long long)moments.count);
    }
    tl_arena_release(&arena);
    return status;
}

static talus_status settle_array(tl_model *network, const tl_items *items, int input, const tl_notices *notices) {
    tl_model_column *column = &network->columns[input];
    column->preprocessing = tl_input_preprocessing(network, items, input, notices);
    double largest = column->preprocessing.stated || column->is_exact ? 0 : largest_magnitude(items, input);
    if (largest < large_input)
        return TALUS_OK;
    tl_notify(notices, "%s: the inputs reach %.4g, and only bytes are scaled unasked; training may need --scale %.2g",
              items->names[input], largest, 1 / largest);
    /* These weights will expect such values, so later bytes must not be divided. */
    column->preprocessing.stated = true;
    return TALUS_OK;
}

talus_status tl_settle_inputs(tl_model *network, const tl_items *items, const tl_notices *notices) {
    for (int i = 0; i < tl_min(network->input_count, items->column_count); i++) {
        bool is_table = i == 0 && items->dataset->feature_names.count > 0;
        TL_TRY(is_table ? settle_table(network, items, notices) : settle_array(network, items, i, notices));
        TL_TRY(settle_mean_image(network, items, i, notices));
    }
    return TALUS_OK;
}

talus_status tl_scale_inputs(tl_model *network, double scale) {
    for (int i = 0; i < network->input_count; i++)
        if (!network->columns[i].is_exact)
            TL_TRY(tl_model_set_scale(network, i, scale));
    return TALUS_OK;
}

talus_status tl_model_set_augmentation(tl_model *network, const char *list) {
    tl_augmentation parsed;
    TL_TRY(tl_augmentation_parse(list, &parsed));
    TL_TRY(tl_model_copy_names(network, &list, 1, &network->training.augment));
    talus_status status = network->resolved ? tl_check_augmentation(network) : TALUS_OK;
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", network->source);
}
