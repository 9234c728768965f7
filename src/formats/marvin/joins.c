/* The types that divide their inputs into equal groups, and make one output of each. */
#include "formats/marvin/marvin.h"

typedef struct group {
    int first, count; /* among the entry's inputs */
    tl_marvin_value values[TL_MAX_LAYER_INPUTS];
    bool is_flat; /* the result */
} group;

/* Gives the group's layer, less its inputs. It may first put other layers in the place of the values. */
typedef talus_status (*joiner)(tl_marvin *net, const tl_marvin_entry *entry, group *inputs, json_t **layer);

static talus_status add_group(tl_marvin *net, const tl_marvin_entry *entry, int output, group *inputs, joiner join) {
    for (int i = 0; i < inputs->count; i++)
        TL_TRY(tl_marvin_take(net, entry, inputs->first + i, &inputs->values[i]));
    json_t *layer = NULL;
    TL_TRY(join(net, entry, inputs, &layer));
    tl_marvin_value result = {.is_flat = inputs->is_flat, .rank = inputs->values[0].rank, .writer = entry};
    TL_TRY(tl_marvin_add(net, entry, NULL, layer, &result));
    TL_TRY(tl_marvin_set(layer, "inputs", json_array()));
    for (int i = 0; i < inputs->count; i++)
        TL_TRY(tl_marvin_append(json_object_get(layer, "inputs"), json_string(inputs->values[i].layer)));
    return tl_marvin_give(net, entry->out.items[output], entry->phase, &result);
}

/* `size` is that of a group, or 0 for any. */
static talus_status add_groups(tl_marvin *net, const tl_marvin_entry *entry, int size, joiner join) {
    int inputs = entry->in.count - entry->last_in_is_coeff, outputs = entry->out.count;
    if (size > 0 && (outputs == 0 || inputs != size * outputs))
        return tl_fail(TALUS_BAD_INPUT, "it has %d inputs and %d outputs; name %d inputs for each output", inputs,
                       outputs, size);
    if (outputs == 0 || inputs < outputs || inputs % outputs != 0 || inputs / outputs > TL_MAX_LAYER_INPUTS)
        return tl_fail(TALUS_BAD_INPUT, "it has %d inputs and %d outputs; name equally many, up to %d, for each output",
                       inputs, outputs, TL_MAX_LAYER_INPUTS);
    for (int i = 0; i < outputs; i++) {
        group members = {.first = i * (inputs / outputs), .count = inputs / outputs};
        TL_TRY(add_group(net, entry, i, &members, join));
    }
    return TALUS_OK;
}

static talus_status match(tl_marvin *net, const tl_marvin_entry *entry, group *inputs) {
    TL_TRY(tl_marvin_match(net, entry, inputs->values, inputs->count));
    inputs->is_flat = inputs->values[0].is_flat;
    return TALUS_OK;
}

static talus_status join_channels(tl_marvin *net, const tl_marvin_entry *entry, group *inputs, json_t **layer) {
    TL_TRY(match(net, entry, inputs));
    *layer = json_pack("{ss}", "type", "concat");
    return TALUS_OK;
}

talus_status tl_marvin_concat(tl_marvin *net, const tl_marvin_entry *entry) {
    return add_groups(net, entry, 0, join_channels);
}

/* The last input has a factor for each item of the first input, then for each item of the second, and so on. */
static talus_status take_factors(tl_marvin *net, const tl_marvin_entry *entry, int input, tl_marvin_value *factors) {
    int last = entry->in.count - 1;
    int64_t batch = tl_marvin_batch(net);
    TL_TRY(tl_marvin_peek(net, entry, last, factors));
    if (last == 1)
        return tl_marvin_take(net, entry, last, factors);
    if (!factors->fixed || tl_shape_count(&factors->fixed->shape) != last * batch)
        return tl_fail(TALUS_BAD_INPUT,
                       "with \"last_in_is_coeff\", the last input must be a Constant or Tensor of %lld values; for "
                       "factors from data, scale each input by an ElementWise_MUL",
                       (long long)(last * batch));
    tl_array part = {TALUS_F64, TL_SHAPE(batch, 1), (double *)factors->fixed->data + input * batch, false};
    return tl_marvin_add_fixed(net, entry, "factors", &part, factors);
}

static talus_status apply_factors(tl_marvin *net, const tl_marvin_entry *entry, group *inputs) {
    for (int i = 0; i < inputs->count; i++) {
        tl_marvin_value factors, *value = &inputs->values[i];
        TL_TRY(take_factors(net, entry, inputs->first + i, &factors));
        TL_TRY(tl_marvin_state_count(net, &factors, 1));
        json_t *layer = json_pack("{ss s[ss]}", "type", "multiply", "inputs", value->layer, factors.layer);
        TL_TRY(tl_marvin_add(net, entry, "scaled", layer, value));
    }
    return TALUS_OK;
}

static talus_status join_elements(tl_marvin *net, const tl_marvin_entry *entry, group *inputs, json_t **layer) {
    static const char *const types[] = {"add", "equal", "multiply", "minimum", "maximum"};
    bool has_coefficients = entry->mode == 0 && entry->values.count > 0 && !entry->last_in_is_coeff;
    if (has_coefficients && entry->values.count != entry->in.count)
        return tl_fail(TALUS_BAD_INPUT, "\"coeff\" has %lld numbers for %d inputs; give one for each",
                       (long long)entry->values.count, entry->in.count);
    TL_TRY(match(net, entry, inputs));
    if (entry->last_in_is_coeff)
        TL_TRY(apply_factors(net, entry, inputs));
    *layer = json_pack(
        "{ss so*}", "type", types[entry->mode], "coefficients",
        has_coefficients ? tl_write_numbers(&(tl_numbers){inputs->count, entry->values.values + inputs->first}) : NULL);
    return TALUS_OK;
}

talus_status tl_marvin_element_wise(tl_marvin *net, const tl_marvin_entry *entry) {
    return add_groups(net, entry, 0, join_elements);
}

static talus_status join_starts(tl_marvin *net, const tl_marvin_entry *entry, group *inputs, json_t **layer) {
    TL_TRY(tl_marvin_state_count(net, &inputs->values[1], entry->shape.count));
    *layer =
        json_pack("{ss so}", "type", "roi_crop", "shape", tl_write_integers(entry->shape.values, entry->shape.count));
    return TALUS_OK;
}

talus_status tl_marvin_roi(tl_marvin *net, const tl_marvin_entry *entry) {
    return add_groups(net, entry, 2, join_starts);
}

static talus_status join_boxes(tl_marvin *net, const tl_marvin_entry *entry, group *inputs, json_t **layer) {
    tl_marvin_value *boxes = &inputs->values[1];
    json_int_t width = 1 + 2 * entry->shape.count;
    TL_TRY(tl_marvin_state_count(net, boxes, width));
    TL_TRY(tl_marvin_add(net, entry, "rows",
                         json_pack("{ss si s[iI]}", "type", "reshape", "rows", 1, "shape", -1, width), boxes));
    TL_TRY(tl_marvin_add(net, entry, "boxes", json_pack("{ss s[ii]}", "type", "transpose", "axes", 1, 0), boxes));
    *layer = json_pack("{ss so sf}", "type", "roi_pool", "size",
                       tl_write_integers(entry->shape.values, entry->shape.count), "scale", entry->spatial_scale);
    return TALUS_OK;
}

talus_status tl_marvin_roi_pooling(tl_marvin *net, const tl_marvin_entry *entry) {
    return add_groups(net, entry, 2, join_boxes);
}
