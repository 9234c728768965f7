/* How layers declare their parameters, share them, and update their statistics. */
#include "model/layers/layers.h"

#include <string.h>

/* Follows "shares" to the layer that shares with none. */
static talus_status find_owner(const tl_model *model, const tl_layer *layer, int *owner) {
    *owner = (int)(layer - model->layers);
    for (int links = 0; model->layers[*owner].shares; links++) {
        if (links == model->layer_count)
            return tl_fail(TALUS_BAD_INPUT, "\"shares\" leads in a circle; remove it from one layer");
        talus_status status = tl_model_find_layer(model, model->layers[*owner].shares, owner);
        if (status != TALUS_OK)
            return tl_fail_at(status, "shares");
    }
    const tl_layer *found = &model->layers[*owner];
    if (found->type != layer->type || found->bias.wanted != layer->bias.wanted)
        return tl_fail(TALUS_BAD_INPUT,
                       "it cannot share the parameters of \"%s\"; give both one type, and both or neither a bias",
                       found->name);
    return TALUS_OK;
}

/* An owner may come after a layer that shares with it, so whichever comes first leaves the place with the owner. */
static const tl_parameter *find_declared(const tl_model *model, int owner, int role, const char *name) {
    int place = model->layers[owner].parameters[role];
    return place < model->parameter_count && strcmp(model->parameters[place].name, name) == 0
               ? &model->parameters[place]
               : NULL;
}

static talus_status check_shared(const tl_parameter *declared, const tl_parameter *wanted) {
    if (!tl_shape_equal(&declared->shape, &wanted->shape))
        return tl_fail(
            TALUS_BAD_INPUT,
            "it needs \"%s\" to be %s, but a layer that shares it needs %s; give both the same settings and channels",
            declared->name, tl_shape_label(&wanted->shape).text, tl_shape_label(&declared->shape).text);
    bool both_plain =
        (declared->channels == 1 || declared->positions == 1) && (wanted->channels == 1 || wanted->positions == 1);
    if (!both_plain && declared->channels != wanted->channels)
        return tl_fail(TALUS_BAD_INPUT,
                       "the layers that share \"%s\" have inputs of different shapes; reshape both to one",
                       declared->name);
    return TALUS_OK;
}

static talus_status append(tl_model *model, const char *name, tl_parameter parameter) {
    const tl_layer *owner = &model->layers[parameter.layer];
    parameter.settings = parameter.is_bias ? &owner->bias : &owner->weight;
    if (parameter.kind == TL_STATISTIC)
        parameter.settings = &tl_default_parameter_settings;
    TL_TRY(tl_parameter_settings_check(parameter.settings, name));
    parameter.count = tl_shape_count(&parameter.shape);
    if (parameter.count < 0)
        return tl_fail(TALUS_BAD_INPUT, "its %s %s has more than 2^46 elements, which is the limit; make it smaller",
                       name, tl_shape_label(&parameter.shape).text);
    tl_parameter *list = tl_arena_grow(&model->arena, model->parameters, (size_t)model->parameter_count, sizeof *list);
    if (!list)
        return tl_out_of_memory();
    model->parameters = list;
    list[model->parameter_count++] = parameter;
    return TALUS_OK;
}

talus_status tl_declare_parameter(tl_model *model, tl_layer *layer, int role, const char *name, tl_parameter wanted) {
    TL_TRY(find_owner(model, layer, &wanted.layer));
    tl_layer *owner = &model->layers[wanted.layer];
    wanted.name = tl_arena_format(&model->arena, "%s.%s", owner->name, name);
    if (!wanted.name)
        return tl_out_of_memory();
    if (wanted.device_shape.rank == 0)
        wanted.device_shape = wanted.shape;
    if (wanted.channels == 0)
        wanted.channels = wanted.positions = 1;
    const tl_parameter *declared = find_declared(model, wanted.layer, role, wanted.name);
    if (!declared)
        owner->parameters[role] = model->parameter_count;
    layer->parameters[role] = owner->parameters[role];
    return declared ? check_shared(declared, &wanted) : append(model, name, wanted);
}

tl_parameter tl_turned_parameter(tl_parameter_kind kind, tl_shape shape, int channel_axis) {
    tl_parameter parameter = {
        .kind = kind, .shape = shape, .device_shape = shape, .channels = shape.dims[channel_axis], .positions = 1};
    if (tl_shape_count(&shape) < 0)
        return parameter; /* it is refused when it is declared */
    for (int axis = channel_axis + 1; axis < shape.rank; axis++) {
        parameter.device_shape.dims[axis - 1] = shape.dims[axis];
        parameter.positions *= shape.dims[axis];
    }
    parameter.device_shape.dims[shape.rank - 1] = parameter.channels;
    return parameter;
}

tl_parameter tl_dense_weight(int64_t units, const tl_shape *input) {
    int64_t count = tl_shape_count(input);
    return (tl_parameter){.kind = TL_PRODUCT_WEIGHT,
                          .shape = TL_SHAPE(units, count),
                          .fan_in = count,
                          .fan_out = units,
                          .channels = input->dims[0],
                          .positions = count / input->dims[0]};
}

talus_status tl_declare_bias(tl_model *model, tl_layer *layer, int64_t width, const tl_parameter *weight) {
    tl_parameter bias = {.kind = TL_REAL_PARAMETER,
                         .is_bias = true,
                         .shape = TL_SHAPE(width),
                         .fan_in = weight->fan_in,
                         .fan_out = weight->fan_out};
    return layer->bias.wanted ? tl_declare_parameter(model, layer, TL_BIAS, "bias", bias) : TALUS_OK;
}

talus_status tl_find_width(const tl_model *model, const tl_layer *layer, int64_t *width) {
    *width = layer->width == TL_AS_MANY_AS_CLASSES ? model->classes : layer->width;
    if (*width < 1)
        return tl_fail(TALUS_BAD_INPUT, "it is as wide as \"classes\", whose number is not known; give the model "
                                        "labelled data, or state the number as with --set classes=10");
    return TALUS_OK;
}

tl_value *tl_add_bias(tl_lowering *lowering, const tl_layer *layer, tl_value *x) {
    if (!x || !layer->bias.wanted)
        return x;
    return tl_cast(lowering->graph, tl_add(lowering->graph, x, tl_layer_operand(lowering, layer, TL_BIAS)), x->dtype);
}

void tl_store_statistics(tl_lowering *lowering, tl_value *allowed) {
    tl_graph *graph = lowering->graph;
    for (int i = 0; i < lowering->model->parameter_count; i++) {
        const tl_lowered_parameter *statistic = &lowering->parameters[i];
        if (!statistic->next)
            continue;
        tl_assign(graph, statistic->master, tl_select(graph, allowed, statistic->next, statistic->master));
    }
}
