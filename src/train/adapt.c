#include "train/adapt.h"

#include "core/numbers.h"
#include "data/names.h"
#include "formats/formats.h"
#include "model/losses/losses.h"
#include "model/parameters.h"

#include <stdlib.h>
#include <string.h>

/* Afterwards `other` is what the network was, but for the arena. */
static void exchange(tl_model *network, tl_model *other) {
    tl_model old = *network;
    *network = *other;
    network->name = old.name;
    tl_arena_adopt(&network->arena, &old.arena);
    *other = old;
}

/* Takes `root`. */
static talus_status define_again(const tl_model *network, json_t *root, tl_model **other) {
    talus_status status = tl_model_from_json(network->source, root, NULL, other);
    json_decref(root);
    TL_TRY(status);
    (*other)->training = network->training;
    (*other)->progress = network->progress;
    (*other)->dtype = network->dtype;
    return TALUS_OK;
}

static tl_parameter *namesake(const tl_model *model, const tl_parameter *like) {
    for (int i = 0; i < model->parameter_count; i++)
        if (strcmp(model->parameters[i].name, like->name) == 0)
            return &model->parameters[i];
    return NULL;
}

static void move_values(tl_parameter *to, tl_parameter *from) {
    if (!from || !tl_shape_equal(&to->shape, &from->shape))
        return;
    free(to->values);
    to->values = from->values;
    from->values = NULL;
}

/* Weights may have been loaded since the file was read. Its other constants may depend on the shape. */
static void carry_over(tl_model *fresh, tl_model *network) {
    for (int i = 0; i < fresh->parameter_count; i++) {
        tl_parameter *parameter = &fresh->parameters[i];
        tl_layer *layer = &fresh->layers[parameter->layer];
        int place = tl_model_layer_named(network, layer->name);
        if (layer->input_count > 0 || parameter->kind != TL_STATISTIC)
            move_values(parameter, namesake(network, parameter));
        layer->frozen = place >= 0 && network->layers[place].frozen;
    }
    for (int i = 0; i < fresh->input_count; i++)
        fresh->columns[i].preprocessing = network->columns[i].preprocessing;
    fresh->training = network->training;
    fresh->origin.guesses_loss = network->origin.guesses_loss;
}

/* Axes are matched from the last, since an array may lack its axis of one channel, or of one item. */
static tl_shape with_extents_of(const tl_model *network, const tl_shape *array) {
    tl_shape item = network->columns[0].shape;
    for (int axis = item.rank - 1, other = array->rank - 1; axis >= 0 && other >= 0; axis--, other--)
        if (network->origin.open_axes >> axis & 1)
            item.dims[axis] = array->dims[other];
    return item;
}

talus_status tl_adapt_input(tl_model *network, const tl_column *inputs, const tl_notices *notices) {
    tl_shape item = inputs->photos ? network->columns[0].shape : with_extents_of(network, &inputs->array.shape);
    if (inputs->photos)
        tl_notify(notices, "%s takes any size; the photos are resized to %s, and --input-shape chooses another",
                  network->source, tl_shape_label(&item).text);
    if (tl_shape_equal(&item, &network->columns[0].shape)) {
        network->origin.open_axes = 0;
        return TALUS_OK;
    }
    tl_texts overrides = network->origin.overrides;
    tl_model *fresh = NULL;
    tl_bytes bytes = {network->origin.bytes, network->origin.byte_count};
    tl_read_options reading = {overrides.values, (int)overrides.count, .input_shape = &item, .has_no_file = bytes.data};
    TL_TRY(bytes.data ? tl_model_from_bytes(network->source, bytes, &reading, &fresh)
                      : tl_model_read(network->source, &reading, &fresh));
    talus_status status =
        fresh->input_count == network->input_count
            ? tl_model_set_dtype(fresh, network->dtype)
            : tl_fail(TALUS_BAD_INPUT, "%s: the file has changed since it was read; load it again", network->source);
    if (status == TALUS_OK) {
        carry_over(fresh, network);
        exchange(network, fresh);
    }
    tl_model_destroy(fresh);
    return status;
}

static bool has_numbers_for_output(const tl_model *network, const tl_dataset *dataset) {
    if (dataset->column_count != network->input_count + 1)
        return false;
    const tl_column *target = &dataset->columns[network->input_count];
    int64_t size = tl_shape_count(&network->layers[network->outputs[0].layer].shape);
    bool is_float = tl_dtype_is_float(target->array.dtype);
    bool are_numbers =
        network->origin.takes_one_hot ? is_float || size > 1 : is_float && (size > 1 || dataset->has_measurements);
    return !target->photos && are_numbers && tl_shape_count(&target->array.shape) / dataset->items == size;
}

static void take_numbers(json_t *root, bool classifies) {
    json_t *losses = json_object_get(root, "loss");
    for (size_t i = 0; i < (json_is_array(losses) ? json_array_size(losses) : 1); i++) {
        json_t *loss = json_is_array(losses) ? json_array_get(losses, i) : losses;
        const char *type = json_string_value(json_object_get(loss, "type"));
        if (type && strcmp(type, "cross_entropy") == 0)
            json_object_set_new(loss, "type", json_string("soft_cross_entropy"));
        json_object_del(loss, "labels");
    }
    if (classifies && !json_object_get(root, "metrics"))
        json_object_set_new(root, "metrics", json_string("accuracy"));
}

talus_status tl_adapt_loss(tl_model *network, const tl_dataset *dataset, const tl_notices *notices) {
    bool is_guess = network->origin.guesses_loss, is_open = is_guess || network->origin.takes_one_hot;
    network->origin.guesses_loss = network->origin.takes_one_hot = false;
    if (!is_open || !has_numbers_for_output(network, dataset))
        return TALUS_OK;
    json_t *root = NULL;
    tl_model *other = NULL;
    TL_TRY(tl_model_to_json(network, &root));
    if (is_guess)
        json_object_set_new(
            root, "loss",
            json_pack("{s:s, s:s}", "type", "mse", "target", network->columns[network->input_count].name));
    else
        take_numbers(root, network->layers[network->outputs[0].layer].shape.dims[0] > 1);
    TL_TRY(define_again(network, root, &other));
    talus_status status = tl_model_resolve(other, NULL, 0, NULL);
    if (status == TALUS_OK) {
        for (int i = 0; i < other->parameter_count; i++)
            move_values(&other->parameters[i], &network->parameters[i]);
        exchange(network, other);
        tl_notify(
            is_guess ? notices : NULL,
            "%s has no loss of its own, and the targets are numbers, so it gets mse; --set loss=NAME gives another",
            network->source);
    }
    tl_model_destroy(other);
    return status;
}

/* The layer with weights whose units the classifier judges, through layers that take any number of channels; or -1. */
static int find_head(const tl_model *network) {
    static const char *const passing[] = {
        "dropout", "global_avg_pool", "global_max_pool", "avg_pool", "max_pool", "upsample", "power"};
    int at = network->measures[network->classifier].inputs[0].layer;
    while (network->layers[at].width == 0 && network->layers[at].input_count == 1) {
        bool passes = !network->layers[at].type->lower;
        for (int i = 0; i < TL_LENGTH(passing); i++)
            passes |= strcmp(network->layers[at].type->name, passing[i]) == 0;
        if (!passes)
            return -1;
        at = network->layers[at].inputs[0];
    }
    const tl_layer *head = &network->layers[at];
    return head->parameter_count > 0 && head->width != 0 && head->groups == 1 && head->shape.dims[0] == network->classes
               ? at
               : -1;
}

/* A trained model that knows some of the names is more likely meeting a slip, which fitting the data reports. */
static bool has_other_names(const tl_model *network, const tl_dataset *dataset) {
    tl_texts names = dataset->class_names;
    if (!dataset->labels_are_names || !network->class_names || tl_names_are_indices(names, network->classes))
        return false;
    int64_t known = 0;
    for (int64_t i = 0; i < names.count; i++) {
        int64_t place = 0;
        while (place < network->classes && strcmp(names.values[i], network->class_names[place]) != 0)
            place++;
        known += place < network->classes;
    }
    return network->origin.head == TL_HEAD_BORROWED ? known < names.count : known == 0;
}

talus_status tl_open_head(tl_model *network, const tl_dataset *dataset, tl_model **earlier) {
    *earlier = NULL;
    bool is_named = dataset->labels_are_names && network->class_names;
    bool may_go = network->origin.head != TL_HEAD_STATED &&
                  (is_named ? has_other_names(network, dataset) : network->origin.head == TL_HEAD_BORROWED);
    int head = may_go && network->resolved && network->classifier >= 0 ? find_head(network) : -1;
    if (head < 0)
        return TALUS_OK;
    json_t *root = NULL;
    TL_TRY(tl_model_to_json(network, &root));
    json_t *layer = json_array_get(json_object_get(root, "layers"), (size_t)(head - network->input_count));
    json_object_set_new(layer, json_object_get(layer, "filters") ? "filters" : "units", json_string("classes"));
    json_object_del(root, "classes");
    TL_TRY(define_again(network, root, earlier));
    (*earlier)->default_classes = network->classes;
    exchange(network, *earlier);
    return TALUS_OK;
}

static void inherit(tl_model *network, tl_model *earlier, bool keeps_head, const tl_notices *notices) {
    for (int i = 0; i < network->parameter_count; i++) {
        tl_parameter *parameter = &network->parameters[i], *old = namesake(earlier, parameter);
        const tl_layer *layer = &network->layers[parameter->layer];
        if (keeps_head || layer->width != TL_AS_MANY_AS_CLASSES)
            move_values(parameter, old);
        else if (old && old->values && !parameter->is_bias)
            tl_notify(notices,
                      "%s: the head \"%s\" is for %lld%s classes, so it is replaced by a new one of %lld units",
                      network->source, layer->name, (long long)earlier->classes,
                      earlier->classes == layer->shape.dims[0] ? " other" : "", (long long)layer->shape.dims[0]);
    }
}

talus_status tl_close_head(tl_model *network, tl_model *earlier, const tl_dataset *dataset, talus_status resolved,
                           const tl_notices *notices) {
    if (earlier && resolved != TALUS_OK)
        exchange(network, earlier);
    if (earlier && resolved == TALUS_OK) {
        bool keeps_head =
            network->classifier >= 0 && network->classes == earlier->classes && !has_other_names(earlier, dataset);
        inherit(network, earlier, keeps_head, notices);
        if (keeps_head && !network->class_names)
            network->class_names = earlier->class_names;
    }
    tl_model_destroy(earlier);
    if (resolved == TALUS_OK)
        network->origin = (tl_model_origin){0};
    return resolved;
}

talus_status tl_adapt_like(tl_model *network, const tl_model *trained) {
    if (!network->resolved || (network->origin.head != TL_HEAD_BORROWED && !network->origin.is_imported))
        return TALUS_OK;
    for (int i = 0; i < network->parameter_count; i++)
        if (network->parameters[i].kind != TL_STATISTIC && !namesake(trained, &network->parameters[i]))
            return TALUS_OK; /* another model's, which resuming refuses */
    json_t *root = NULL;
    tl_model *other = NULL;
    TL_TRY(tl_model_to_json(trained, &root));
    TL_TRY(define_again(network, root, &other));
    exchange(network, other);
    tl_model_destroy(other);
    return TALUS_OK;
}
