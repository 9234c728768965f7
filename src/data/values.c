/* The values of a column: checking them, and giving them the type and order that a graph takes. */
#include "core/numbers.h"
#include "data/fitting.h"

#include <inttypes.h>
#include <math.h>

enum { MAX_LABEL = (1 << 24) - 1 }; /* the integers that f32 counts exactly */

talus_dtype tl_graph_type(talus_dtype dtype) {
    switch (dtype) {
    case TALUS_BF16:
    case TALUS_F16: return TALUS_F32;
    case TALUS_I8:
    case TALUS_U16:
    case TALUS_I16: return TALUS_I32;
    case TALUS_U32:
    case TALUS_U64:
    case TALUS_I64: return TALUS_F64;
    default: return dtype;
    }
}

static int64_t item_size(const tl_array *array) {
    return tl_shape_count(&array->shape) / array->shape.dims[0];
}

/* The index of the first NaN or infinity, or -1. */
static int64_t find_not_finite(const tl_array *array) {
    int64_t count = tl_dtype_is_float(array->dtype) ? tl_shape_count(&array->shape) : 0;
    for (int64_t i = 0; i < count; i++)
        if (array->dtype == TALUS_F32 ? !isfinite(((const float *)array->data)[i])
                                      : !isfinite(tl_element_get(array->data, array->dtype, i)))
            return i;
    return -1;
}

static talus_status check_finite(const char *name, const tl_array *stored, int64_t first) {
    int64_t bad = find_not_finite(stored), size = item_size(stored);
    if (bad < 0)
        return TALUS_OK;
    return tl_fail(
        TALUS_BAD_INPUT, "%s: item %" PRId64 ": value %" PRId64 " is %s; remove the item or fill in the value", name,
        first + bad / size, bad % size, isnan(tl_element_get(stored->data, stored->dtype, bad)) ? "NaN" : "infinite");
}

/* Why a value is no label, and the remedy; or NULL. */
static const char *objection(double value) {
    if (!isfinite(value))
        return "is not a finite number; remove the item or give it a class";
    if (value != floor(value))
        return "is not a whole number; labels are class indices from 0, or use --task regress";
    if (value < 0)
        return "is negative; number the classes from 0";
    return value > MAX_LABEL ? "is above the limit of 16777215; number the classes from 0, without gaps" : NULL;
}

typedef struct survey {
    const char *name;
    int64_t ignore, classes; /* the second is 0 for any number */
    int64_t lowest, highest;
} survey;

static talus_status survey_part(const tl_array *part, int64_t first, void *context) {
    survey *found = context;
    int64_t count = tl_shape_count(&part->shape), size = item_size(part);
    for (int64_t i = 0; i < count; i++) {
        double value = tl_element_get(part->data, part->dtype, i);
        if (found->ignore != TL_NO_LABEL && value == (double)found->ignore)
            continue;
        if (isnan(value))
            return tl_fail(TALUS_BAD_INPUT, "%s: item %" PRId64 ": label NaN %s", found->name, first + i / size,
                           objection(value));
        if (objection(value))
            return tl_fail(TALUS_BAD_INPUT, "%s: item %" PRId64 ": label %.*g %s", found->name, first + i / size,
                           part->dtype == TALUS_F32 ? 8 : 16, value, objection(value));
        if (found->classes > 0 && value >= (double)found->classes)
            return tl_fail(TALUS_BAD_INPUT,
                           "%s: item %" PRId64 ": label %.0f is too large for the model's %" PRId64
                           " classes, 0 to %" PRId64,
                           found->name, first + i / size, value, found->classes, found->classes - 1);
        found->lowest = tl_min(found->lowest, (int64_t)value);
        found->highest = tl_max(found->highest, (int64_t)value);
    }
    return TALUS_OK;
}

talus_status tl_survey_labels(const tl_column *labels, int64_t ignore, int64_t *lowest, int64_t *highest) {
    survey found = {labels->name, ignore, 0, MAX_LABEL, 0};
    talus_status status = tl_column_scan(labels, survey_part, &found);
    *lowest = found.lowest;
    *highest = found.highest;
    return status;
}

talus_status tl_check_values(const tl_adapter *adapter, const tl_array *stored, int64_t first) {
    const tl_column *source = adapter->source;
    if (!adapter->has_classes)
        return check_finite(source->name, stored, first);
    survey any = {source->name, adapter->ignore, 0, MAX_LABEL, 0},
           few = {source->name, adapter->ignore, adapter->classes, 0, 0};
    TL_TRY(survey_part(stored, first, &any));
    if (any.highest < adapter->classes || survey_part(stored, first, &few) == TALUS_OK)
        return TALUS_OK;
    bool is_whole = stored->shape.dims[0] == source->array.shape.dims[0];
    return tl_fail(TALUS_BAD_INPUT, "%s; %s", talus_error(),
                   is_whole && any.lowest >= 1 && any.highest == adapter->classes
                       ? "the labels seem to count from 1, so subtract 1"
                   : item_size(stored) > 1 ? "correct the label, or have the loss \"ignore\" it"
                                           : "correct the label, or give the last layer more units");
}

static bool is_one_hot(const tl_array *array) {
    int64_t size = item_size(array);
    for (int64_t item = 0; array->data && item < array->shape.dims[0]; item++) {
        int64_t ones = 0, zeros = 0;
        for (int64_t i = item * size; i < (item + 1) * size; i++) {
            double value = tl_element_get(array->data, array->dtype, i);
            ones += value == 1;
            zeros += value == 0;
        }
        if (ones != 1 || zeros != size - 1)
            return false;
    }
    return array->data != NULL;
}

talus_status tl_refuse_label_shape(const tl_column *labels) {
    return tl_fail(TALUS_BAD_INPUT, "%s: is %s, but labels are one class index for each item; %s", labels->name,
                   tl_shape_label(&labels->array.shape).text,
                   is_one_hot(&labels->array) ? "these look one-hot, so save labels.argmax(axis=1)"
                                              : "check that it is the right file");
}

bool tl_is_adapted(const tl_adapter *adapter) {
    return adapter->dtype == adapter->source->array.dtype && !adapter->is_channels_last && !adapter->class_map;
}

static void move_channels_first(const tl_adapter *adapter, const tl_array *stored, void *adapted) {
    int64_t size = tl_shape_count(&adapter->shape), channels = adapter->shape.dims[0], positions = size / channels;
    bool are_bytes = stored->dtype == TALUS_U8 && adapter->dtype == TALUS_U8;
    for (int64_t item = 0, to = 0; item < tl_shape_count(&stored->shape); item += size)
        for (int64_t channel = 0; channel < channels; channel++)
            for (int64_t from = item + channel, end = to + positions; to < end; from += channels, to++)
                if (are_bytes)
                    ((uint8_t *)adapted)[to] = ((const uint8_t *)stored->data)[from];
                else
                    tl_element_set(adapted, adapter->dtype, to, tl_element_get(stored->data, stored->dtype, from));
}

void tl_adapt(const tl_adapter *adapter, const tl_array *stored, void *adapted) {
    int64_t count = tl_shape_count(&stored->shape);
    if (adapter->is_channels_last)
        move_channels_first(adapter, stored, adapted);
    else
        tl_convert(adapted, adapter->dtype, stored->data, stored->dtype, count);
    for (int64_t i = 0; adapter->class_map && i < count; i++)
        ((int32_t *)adapted)[i] = adapter->class_map[((int32_t *)adapted)[i]];
}
