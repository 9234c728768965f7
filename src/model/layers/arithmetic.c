/* Layers that work element by element: those that combine several inputs, power and clip. */
#include "model/layers/layers.h"

#include <math.h>

static tl_shape with_rank(tl_shape shape, int rank) {
    while (shape.rank < rank)
        shape.dims[shape.rank++] = 1;
    return shape;
}

static talus_status infer_combined(tl_model *model, tl_layer *layer) {
    for (int i = 1; i < layer->input_count; i++) {
        const tl_layer *other = tl_input_of(model, layer, i);
        tl_shape joint = with_rank(layer->shape, other->shape.rank);
        for (int axis = 0; axis < other->shape.rank; axis++) {
            int64_t extent = other->shape.dims[axis];
            if (extent != joint.dims[axis] && extent != 1 && joint.dims[axis] != 1)
                return tl_fail(TALUS_BAD_INPUT,
                               "its input \"%s\" is %s, but \"%s\" is %s; give them one shape, by padding or filters",
                               layer->input_names[0], tl_shape_label(&layer->shape).text, other->name,
                               tl_shape_label(&other->shape).text);
            joint.dims[axis] = tl_max(extent, joint.dims[axis]);
        }
        layer->shape = joint;
    }
    tl_join_fields(model, layer, fmax);
    return TALUS_OK;
}

/* Input `i`, with as many axes as the result. */
static tl_value *operand(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs, int i) {
    tl_shape shape = with_rank(tl_input_of(lowering->model, layer, i)->shape, layer->shape.rank);
    return tl_reshape(lowering->graph, inputs[i], tl_held_shape(inputs[i]->shape.dims[0], &shape));
}

typedef struct combination {
    tl_code code;
    tl_numbers coefficients; /* add's */
} combination;

static talus_status infer_add(tl_model *model, tl_layer *layer) {
    int64_t count = TL_OWN(combination, layer)->coefficients.count;
    if (count > 0 && count != layer->input_count)
        return tl_fail(TALUS_BAD_INPUT, "its \"coefficients\" number %" PRId64 ", and its inputs %d; give one for each",
                       count, layer->input_count);
    if (count == 0 && layer->input_count == 1)
        return tl_fail(TALUS_BAD_INPUT, "add takes 2 to %d inputs, not 1; list the layers that it joins as its inputs",
                       TL_MAX_LAYER_INPUTS);
    return infer_combined(model, layer);
}

static tl_value *lower_combined(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    const combination *own = TL_OWN(combination, layer);
    tl_graph *graph = lowering->graph;
    tl_value *result = NULL;
    for (int i = 0; i < layer->input_count; i++) {
        tl_value *x = operand(lowering, layer, inputs, i);
        x = tl_times(graph, x, own->coefficients.count ? own->coefficients.values[i] : 1);
        result = i == 0 ? x : tl_binary(graph, own->code, result, x);
    }
    return tl_cast(graph, result, tl_joint_type(lowering, layer, inputs));
}

static tl_value *lower_equal(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    tl_graph *graph = lowering->graph;
    tl_value *first = operand(lowering, layer, inputs, 0), *all = NULL;
    for (int i = 1; i < layer->input_count; i++) {
        tl_value *same = tl_binary(graph, TL_EQUAL, first, operand(lowering, layer, inputs, i));
        all = i == 1 ? same : tl_multiply(graph, all, same);
    }
    return tl_cast(graph, all, lowering->feed->dtype);
}

static const tl_key add_keys[] = {
    {TL_OWN_KEY("coefficients", TL_KEY_NUMBERS, combination, coefficients), TL_ANY_NUMBER},
    {TL_ACTIVATION_KEY},
    {0},
};

#define DEFINE(name, function, keys, fewest, rule)                                                                     \
    static void set_##name(tl_layer *layer) {                                                                          \
        TL_OWN(combination, layer)->code = function;                                                                   \
    }                                                                                                                  \
    const tl_layer_type tl_##name##_layer = {#name,                                                                    \
                                             keys,                                                                     \
                                             {fewest, TL_MAX_LAYER_INPUTS},                                            \
                                             .set_defaults = set_##name,                                               \
                                             .infer = (rule),                                                          \
                                             .lower = lower_combined}
DEFINE(add, TL_ADD, add_keys, 1, infer_add);
DEFINE(subtract, TL_SUBTRACT, add_keys + 1, 2, infer_combined);
DEFINE(multiply, TL_MULTIPLY, add_keys + 1, 2, infer_combined);
DEFINE(divide, TL_DIVIDE, add_keys + 1, 2, infer_combined);
DEFINE(minimum, TL_MINIMUM, add_keys + 1, 2, infer_combined);
DEFINE(maximum, TL_MAXIMUM, add_keys + 1, 2, infer_combined);
DEFINE(raise, TL_POWER, add_keys + 1, 2, infer_combined);

const tl_layer_type tl_equal_layer = {"equal",
                                      tl_no_keys,
                                      {2, TL_MAX_LAYER_INPUTS},
                                      .exact_inputs = UINT64_MAX,
                                      .infer = infer_combined,
                                      .lower = lower_equal};

typedef struct power {
    double shift, scale, exponent;
} power;

static void set_power(tl_layer *layer) {
    *TL_OWN(power, layer) = (power){.scale = 1, .exponent = 1};
}

static tl_value *lower_power(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    const power *own = TL_OWN(power, layer);
    tl_graph *graph = lowering->graph;
    if (own->exponent == 0) /* the general gradient, 0 / x, is NaN at 0 */
        return tl_broadcast(graph, tl_constant(graph, 1), inputs[0]->shape);
    tl_value *base = tl_plus(graph, tl_times(graph, inputs[0], own->scale), own->shift);
    if (own->exponent == 1)
        return base;
    if (own->exponent == 2)
        return tl_multiply(graph, base, base);
    return tl_binary(graph, TL_POWER, base, tl_constant(graph, own->exponent));
}

static const tl_key power_keys[] = {
    {TL_OWN_KEY("shift", TL_KEY_NUMBER, power, shift), TL_ANY_NUMBER},
    {TL_OWN_KEY("scale", TL_KEY_NUMBER, power, scale), TL_ANY_NUMBER},
    {TL_OWN_KEY("power", TL_KEY_NUMBER, power, exponent), TL_ANY_NUMBER},
    {0},
};

const tl_layer_type tl_power_layer = {
    "power", power_keys, {1, 1}, .order = TL_KEEPS_ORDER, .set_defaults = set_power, .lower = lower_power};

typedef struct bounds {
    double low, high;
} bounds;

static void set_clip(tl_layer *layer) {
    *TL_OWN(bounds, layer) = (bounds){-FLT_MAX, FLT_MAX};
}

static talus_status infer_clip(tl_model *model, tl_layer *layer) {
    (void)model;
    const bounds *own = TL_OWN(bounds, layer);
    if (own->low > own->high)
        return tl_fail(TALUS_BAD_INPUT, "its \"min\" %g is above its \"max\" %g; swap them", own->low, own->high);
    return TALUS_OK;
}

static tl_value *lower_clip(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    const bounds *own = TL_OWN(bounds, layer);
    return tl_clip(lowering->graph, inputs[0], own->low, own->high);
}

static const tl_key clip_keys[] = {
    {TL_OWN_KEY("min", TL_KEY_NUMBER, bounds, low), TL_ANY_NUMBER},
    {TL_OWN_KEY("max", TL_KEY_NUMBER, bounds, high), TL_ANY_NUMBER},
    {0},
};

const tl_layer_type tl_clip_layer = {"clip",
                                     clip_keys,
                                     {1, 1},
                                     .order = TL_KEEPS_ORDER,
                                     .set_defaults = set_clip,
                                     .infer = infer_clip,
                                     .lower = lower_clip};
