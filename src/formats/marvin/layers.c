/* The types that turn each of their inputs into one output. With several, all go through the same weights. */
#include "formats/marvin/marvin.h"

#include <math.h>
#include <string.h>

/* Marvin's fan is a tensor's size over its first extent. `fan` is 0 where that is talus's fan-in too. */
static json_t *parameter_json(const tl_marvin_parameter *parameter, double fan) {
    const char *init = "constant";
    double value = parameter->filler_param;
    if (parameter->filler == TL_FILL_XAVIER) {
        init = fan > 0 ? "uniform" : "xavier";
        value = fan > 0 ? sqrt(3 / fan) : 0;
    } else if (parameter->filler == TL_FILL_GAUSSIAN && value != 0) {
        init = "gaussian";
        value = fabs(value);
    }
    return json_pack("{ss sf sf sf}", "init", init, "init_value", value, "lr_multiplier", parameter->lr_mult,
                     "decay_multiplier", parameter->decay_mult);
}

static json_t *axes_json(const tl_axes *axes) {
    if (axes->for_all)
        return json_integer(axes->values[0]);
    return axes->count > 0 ? tl_write_integers(axes->values, axes->count) : NULL;
}

static json_t *with(json_t *layer, json_t *more) {
    if (json_object_update_new(layer, more) == 0)
        return layer;
    json_decref(layer);
    return NULL;
}

static json_t *with_window(json_t *layer, const tl_marvin_entry *entry) {
    return with(layer,
                json_pack("{so so* so* so*}", "window", axes_json(&entry->window), "stride", axes_json(&entry->stride),
                          "padding", axes_json(&entry->padding), "dilation", axes_json(&entry->upscale)));
}

/* A layer that runs in testing alone is never trained, nor are its weights decayed. */
static json_t *with_weights(json_t *layer, const tl_marvin_entry *entry, double weight_fan, double bias_fan) {
    return with(layer, json_pack("{so so sb}", "weight", parameter_json(&entry->weight, weight_fan), "bias",
                                 entry->bias_term ? parameter_json(&entry->bias, bias_fan) : json_false(), "frozen",
                                 !entry->train_me || entry->phase == TL_IN_TESTING));
}

/* Weights go by the layer's name, so a layer of the other phase with the same name has the same weights. */
static const tl_marvin_entry *owner_of_weights(const tl_marvin *net, const tl_marvin_entry *entry) {
    const tl_marvin_entry *owner = net->entries;
    while (!owner->has_weights || strcmp(owner->name, entry->name) != 0)
        owner++;
    return owner;
}

static talus_status add_use(tl_marvin *net, const tl_marvin_entry *entry, int use, json_t *layer,
                            tl_marvin_value *value) {
    value->writer = entry;
    if (entry->has_weights && use == 0 && owner_of_weights(net, entry) == entry)
        return tl_marvin_add_named(net, entry->name, layer, value);
    if (entry->has_weights)
        layer = with(layer, json_pack("{ss}", "shares", entry->name));
    return tl_marvin_add(net, entry, NULL, layer, value);
}

/* A window needs the axes of extent 1 that a dense layer's result lacks here. */
static talus_status restore_axes(tl_marvin *net, const tl_marvin_entry *entry, tl_marvin_value *value) {
    static const int64_t shape[] = {-1, 1, 1, 1};
    if (!value->is_flat || (entry->window.count == 0 && !entry->window.for_all))
        return TALUS_OK;
    int rank = entry->window.for_all ? 2 : entry->window.count;
    value->is_flat = false;
    json_t *layer = json_pack("{ss so}", "type", "reshape", "shape", tl_write_integers(shape, 1 + rank));
    return tl_marvin_add(net, entry, "axes", layer, value);
}

/* Whether the entry changes, in its own phase alone, a response that both phases have in common. */
static bool changes_one_phase(const tl_marvin *net, const tl_marvin_entry *entry, int use,
                              const tl_marvin_value *value) {
    const tl_marvin_response *response = tl_marvin_find(net, entry->out.items[use]);
    return entry->phase != TL_ALWAYS && response && response->in[TL_MARVIN_TRAINING].layer == value->layer &&
           response->in[TL_MARVIN_TESTING].layer == value->layer;
}

typedef enum result_form { AS_INPUT, FLAT, NOT_FLAT } result_form;

static talus_status add_uses(tl_marvin *net, const tl_marvin_entry *entry, const json_t *pattern, result_form form) {
    if (entry->in.count != entry->out.count || entry->in.count == 0)
        return tl_fail(TALUS_BAD_INPUT, "it has %d inputs and %d outputs; name one output for each input",
                       entry->in.count, entry->out.count);
    for (int use = 0; use < entry->in.count; use++) {
        tl_marvin_value value;
        TL_TRY(tl_marvin_take(net, entry, use, &value));
        TL_TRY(restore_axes(net, entry, &value));
        json_t *layer = json_deep_copy(pattern);
        bool is_in_place = changes_one_phase(net, entry, use, &value);
        if (is_in_place && (entry->type->translate != tl_marvin_dropout || entry->phase == TL_IN_TESTING))
            layer = with(layer, json_pack("{ss}", "phase", tl_phase_names[entry->phase]));
        if (form != AS_INPUT)
            value.is_flat = form == FLAT;
        if (entry->shape.count > 0)
            value.rank = (int)entry->shape.count;
        TL_TRY(add_use(net, entry, use, layer, &value));
        TL_TRY(tl_marvin_give(net, entry->out.items[use], is_in_place ? TL_ALWAYS : entry->phase, &value));
    }
    return TALUS_OK;
}

static talus_status apply(tl_marvin *net, const tl_marvin_entry *entry, json_t *pattern, result_form form) {
    talus_status status = pattern ? add_uses(net, entry, pattern, form) : tl_out_of_memory();
    json_decref(pattern);
    return status;
}

static talus_status apply_filters(tl_marvin *net, const tl_marvin_entry *entry, const char *type, double fan) {
    json_t *layer = json_pack("{ss sI sI}", "type", type, "filters", (json_int_t)entry->num_output, "groups",
                              (json_int_t)entry->group);
    return apply(net, entry, with_weights(with_window(layer, entry), entry, fan, (double)entry->num_output), AS_INPUT);
}

talus_status tl_marvin_convolution(tl_marvin *net, const tl_marvin_entry *entry) {
    return apply_filters(net, entry, "conv", 0);
}

talus_status tl_marvin_deconvolution(tl_marvin *net, const tl_marvin_entry *entry) {
    double fan = entry->window.for_all ? 0 : (double)entry->num_output / (double)entry->group;
    for (int axis = 0; axis < entry->window.count; axis++)
        fan *= (double)entry->window.values[axis];
    return apply_filters(net, entry, "deconv", fan);
}

talus_status tl_marvin_inner_product(tl_marvin *net, const tl_marvin_entry *entry) {
    json_t *layer = json_pack("{ss sI}", "type", "dense", "units", (json_int_t)entry->num_output);
    return apply(net, entry, with_weights(layer, entry, 0, 1), FLAT);
}

talus_status tl_marvin_batch_norm(tl_marvin *net, const tl_marvin_entry *entry) {
    tl_notify(net->reader.lenient->notices,
              "%s: %s: Marvin's weights hold no statistics, so each batch's own are used, in testing too; an item's "
              "result depends on the rest of its batch",
              net->reader.model->source, entry->place);
    json_t *layer = json_pack("{ss sf ss ss}", "type", "batch_norm", "epsilon", entry->epsilon, "per",
                              entry->mode == 0 ? "element" : "channel", "statistics", "batch");
    return apply(net, entry, with_weights(layer, entry, 0, 0), AS_INPUT);
}

/* Its rows are streams, not steps, so every step has all of them. */
static talus_status take_static(tl_marvin *net, const tl_marvin_entry *entry, tl_marvin_value *value) {
    TL_TRY(tl_marvin_peek(net, entry, 2, value));
    if (value->column)
        value->column->is_whole = true;
    if (!value->fixed)
        return tl_marvin_take(net, entry, 2, value);
    tl_array whole = *value->fixed;
    whole.shape = TL_SHAPE(1, tl_shape_count(&whole.shape));
    return tl_marvin_add_fixed(net, entry, "static", &whole, value);
}

talus_status tl_marvin_lstm(tl_marvin *net, const tl_marvin_entry *entry) {
    if (entry->in.count < 2 || entry->in.count > 3 || entry->out.count != 1)
        return tl_fail(TALUS_BAD_INPUT, "it takes a sequence, its continuation flags and perhaps a static input, and "
                                        "has one output; correct \"in\" and \"out\"");
    tl_marvin_value inputs[3] = {0}, value = {.is_flat = true, .rank = 3};
    for (int i = 0; i < entry->in.count; i++)
        TL_TRY(i < 2 ? tl_marvin_take(net, entry, i, &inputs[i]) : take_static(net, entry, &inputs[i]));
    json_t *layer = json_pack("{ss sI sb s[sss*]}", "type", "lstm", "units", (json_int_t)entry->num_output,
                              "time_major", true, "inputs", inputs[0].layer, inputs[1].layer, inputs[2].layer);
    TL_TRY(add_use(net, entry, 0, with_weights(layer, entry, 0, 1), &value));
    return tl_marvin_give(net, entry->out.items[0], entry->phase, &value);
}

talus_status tl_marvin_pooling(tl_marvin *net, const tl_marvin_entry *entry) {
    enum { MAXIMUM, AVERAGE_INCLUDE };
    json_t *layer = entry->mode == MAXIMUM
                        ? json_pack("{ss}", "type", "max_pool")
                        : json_pack("{ss sb}", "type", "avg_pool", "count_padding", entry->mode == AVERAGE_INCLUDE);
    return apply(net, entry, with_window(with(layer, json_pack("{ss}", "rounding", "ceil_all")), entry), AS_INPUT);
}

talus_status tl_marvin_activation(tl_marvin *net, const tl_marvin_entry *entry) {
    static const char *const types[] = {"relu", "sigmoid", "tanh"};
    return apply(net, entry, json_pack("{ss}", "type", types[entry->mode]), AS_INPUT);
}

talus_status tl_marvin_dropout(tl_marvin *net, const tl_marvin_entry *entry) {
    return apply(net, entry, json_pack("{ss sf}", "type", "dropout", "rate", entry->dropout_rate), AS_INPUT);
}

talus_status tl_marvin_softmax(tl_marvin *net, const tl_marvin_entry *entry) {
    return apply(net, entry, json_pack("{ss}", "type", "softmax"), AS_INPUT);
}

talus_status tl_marvin_lrn(tl_marvin *net, const tl_marvin_entry *entry) {
    if (entry->mode != 0)
        tl_notify(net->reader.lenient->notices,
                  "%s: %s: Marvin never implemented DivisiveNormalization; talus normalises within each channel",
                  net->reader.model->source, entry->place);
    json_t *layer =
        json_pack("{ss sI sf sf sf ss}", "type", "lrn", "size", (json_int_t)entry->local_size, "alpha", entry->alpha,
                  "beta", entry->beta, "k", entry->k, "mode", entry->mode ? "within" : "across");
    return apply(net, entry, layer, AS_INPUT);
}

talus_status tl_marvin_reshape(tl_marvin *net, const tl_marvin_entry *entry) {
    static const int64_t one = 1;
    int64_t first = entry->shape.values[0], batch = tl_marvin_batch(net), rank = entry->shape.count - 1;
    if (first > 0 && first % batch != 0)
        return tl_fail(
            TALUS_BAD_INPUT,
            "its first extent, %lld, would join items of the batch of %lld; make it a multiple of that, or 0",
            (long long)first, (long long)batch);
    json_t *layer = json_pack("{ss so}", "type", "reshape", "shape",
                              rank > 0 ? tl_write_integers(entry->shape.values + 1, rank) : tl_write_integers(&one, 1));
    if (first != 0)
        layer = with(layer, json_pack("{sI}", "rows", (json_int_t)(first > 0 ? first / batch : -1)));
    return apply(net, entry, layer, NOT_FLAT);
}
