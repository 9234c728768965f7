#include "model/layers/layers.h"

const tl_key tl_no_keys[] = {{0}};

#define AS_ENTRY(name) &tl_##name##_layer,
const tl_layer_type *const tl_layer_types[] = {TL_LAYER_TYPES(AS_ENTRY) NULL};

talus_status tl_layer_type_find(const char *name, const tl_layer_type **type) {
    const char *names[TL_LENGTH(tl_layer_types)] = {0};
    for (int i = 0; tl_layer_types[i]; i++)
        names[i] = tl_layer_types[i]->name;
    int index = 0;
    TL_TRY(tl_choose("type", name, names, &index));
    *type = tl_layer_types[index];
    return TALUS_OK;
}

tl_layer tl_default_layer(const tl_layer_type *type) {
    tl_layer layer = {.type = type,
                      .groups = 1,
                      .count_padding = true,
                      .rate = 0.5,
                      .activation = tl_default_activation,
                      .weight = tl_default_parameter_settings,
                      .bias = tl_default_parameter_settings};
    layer.activation.kind = type->activation;
    if (type->set_defaults)
        type->set_defaults(&layer);
    return layer;
}

talus_status tl_check_input_count(const tl_layer *layer) {
    const char *name = layer->type->name;
    int fewest = layer->type->inputs.fewest, most = layer->type->inputs.most, count = layer->input_count;
    if (count >= fewest && count <= most)
        return TALUS_OK;
    if (most == 0)
        return tl_fail(TALUS_BAD_INPUT, "%s takes no inputs; remove them", name);
    if (most == 1)
        return tl_fail(TALUS_BAD_INPUT, "%s takes one input, not %d; %s", name, count,
                       count ? "join them with a layer such as add" : "name one");
    if (fewest == most)
        return tl_fail(TALUS_BAD_INPUT, "%s takes %d inputs, not %d; list them as its inputs", name, most, count);
    return tl_fail(TALUS_BAD_INPUT, "%s takes %d to %d inputs, not %d; list the layers that it joins as its inputs",
                   name, fewest, most, count);
}
