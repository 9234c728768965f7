/* Activations, whether they are layers or end one. Their steps stay in the input's type, so that whatever a 16-bit
 * run stores for the gradient is 16 bits too. */
#include "model/layers/layers.h"

#include <math.h>

#define AS_NAME(kind, name) #name,
static const char *const names[] = {"none", TL_ACTIVATIONS(AS_NAME) NULL};

const tl_activation tl_default_activation = {.slope = 0.01, .alpha = 1};

/* These serve both the object under "activation", where `base` is 0, and a layer of that type. */
#define KEY(name, kind, base) #name, kind, .offset = (base) + offsetof(tl_activation, name)
#define SLOPE_KEY(base) KEY(slope, TL_KEY_NUMBER, base), TL_ANY_NUMBER
#define ALPHA_KEY(base) KEY(alpha, TL_KEY_NUMBER, base), TL_ANY_NUMBER
#define APPROXIMATE_KEY(base) KEY(approximate, TL_KEY_FLAG, base)
#define AXIS_KEY(base) KEY(axis, TL_KEY_INTEGER, base), TL_AXIS_RANGE

const tl_key tl_activation_keys[] = {
    {"type", TL_KEY_CHOICE, offsetof(tl_activation, kind), .choices = names, .required = true},
    {SLOPE_KEY(0)},
    {ALPHA_KEY(0)},
    {APPROXIMATE_KEY(0)},
    {AXIS_KEY(0)},
    {0},
};

static const tl_key slope_keys[] = {{SLOPE_KEY(offsetof(tl_layer, activation))}, {0}};
static const tl_key alpha_keys[] = {{ALPHA_KEY(offsetof(tl_layer, activation))}, {0}};
static const tl_key approximate_keys[] = {{APPROXIMATE_KEY(offsetof(tl_layer, activation))}, {0}};
static const tl_key axis_keys[] = {{AXIS_KEY(offsetof(tl_layer, activation))}, {0}};

#define DEFINE(name, kind, keys, rule)                                                                                 \
    const tl_layer_type tl_##name##_layer = {#name, keys, {1, 1}, .activation = TL_ACTIVATE_##kind, .order = (rule)}
DEFINE(relu, RELU, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(leaky_relu, LEAKY_RELU, slope_keys, TL_KEEPS_ORDER);
DEFINE(elu, ELU, alpha_keys, TL_KEEPS_ORDER);
DEFINE(gelu, GELU, approximate_keys, TL_KEEPS_ORDER);
DEFINE(silu, SILU, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(sigmoid, SIGMOID, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(hard_sigmoid, HARD_SIGMOID, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(hard_swish, HARD_SWISH, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(relu6, RELU6, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(tanh, TANH, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(lecun_tanh, LECUN_TANH, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(softplus, SOFTPLUS, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(abs, ABS, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(exp, EXP, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(log, LOG, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(sqrt, SQRT, tl_no_keys, TL_KEEPS_ORDER);
DEFINE(softmax, SOFTMAX, axis_keys, TL_NEEDS_ORDER);
DEFINE(log_softmax, LOG_SOFTMAX, axis_keys, TL_NEEDS_ORDER);

static const char *stray_key(const tl_activation *activation) {
    tl_activation_kind kind = activation->kind;
    if (activation->slope != tl_default_activation.slope && kind != TL_ACTIVATE_LEAKY_RELU)
        return "slope";
    if (activation->alpha != tl_default_activation.alpha && kind != TL_ACTIVATE_ELU)
        return "alpha";
    if (activation->approximate && kind != TL_ACTIVATE_GELU)
        return "approximate";
    return activation->axis != 0 && kind != TL_ACTIVATE_SOFTMAX && kind != TL_ACTIVATE_LOG_SOFTMAX ? "axis" : NULL;
}

talus_status tl_check_activation(const tl_layer *layer) {
    const char *stray = stray_key(&layer->activation);
    if (stray)
        return tl_fail(TALUS_BAD_INPUT, "its activation %s has no \"%s\"; remove the key",
                       names[layer->activation.kind], stray);
    return tl_check_axis(layer, layer->activation.axis);
}

bool tl_ends_in_softmax(const tl_layer *layer) {
    return layer->activation.kind == TL_ACTIVATE_SOFTMAX && layer->activation.axis == 0;
}

static tl_value *above(tl_graph *graph, tl_value *x, double bound) {
    return tl_binary(graph, TL_LESS, tl_constant(graph, bound), x);
}

tl_value *tl_clip(tl_graph *graph, tl_value *x, double low, double high) {
    if (low > -FLT_MAX)
        x = tl_select(graph, tl_binary(graph, TL_LESS, x, tl_constant(graph, low)), tl_constant(graph, low), x);
    return high < FLT_MAX ? tl_select(graph, above(graph, x, high), tl_constant(graph, high), x) : x;
}

static tl_value *relu6(tl_graph *graph, tl_value *x) {
    return tl_clip(graph, tl_unary(graph, TL_RELU, x), -FLT_MAX, 6);
}

static tl_value *hard_sigmoid(tl_graph *graph, tl_value *x) {
    return tl_scale(graph, relu6(graph, tl_plus(graph, x, 3)), 1.0 / 6);
}

/* Here and in softplus the branch not taken sees 0, as an infinity in it would make the gradient NaN. */
static tl_value *elu(tl_graph *graph, tl_value *x, double alpha) {
    tl_value *is_positive = above(graph, x, 0);
    tl_value *curve = tl_unary(graph, TL_EXPM1, tl_select(graph, is_positive, tl_constant(graph, 0), x));
    return tl_select(graph, is_positive, x, tl_times(graph, curve, alpha));
}

static tl_value *softplus(tl_graph *graph, tl_value *x) {
    tl_value *is_linear = above(graph, x, 20);
    tl_value *small = tl_select(graph, is_linear, tl_constant(graph, 0), tl_with_range(graph, x));
    return tl_select(graph, is_linear, x,
                     tl_cast(graph, tl_unary(graph, TL_LOG1P, tl_unary(graph, TL_EXP, small)), x->dtype));
}

/* The chance that a normal draw is below x. The approximation is (1 + tanh z) / 2, which is sigmoid(2 z). */
static tl_value *normal_below(tl_graph *graph, tl_value *x, bool approximate) {
    if (!approximate)
        return tl_plus(graph, tl_scale(graph, tl_unary(graph, TL_ERF, tl_scale(graph, x, M_SQRT1_2)), 0.5), 0.5);
    tl_value *wide = tl_with_range(graph, x);
    tl_value *cubic =
        tl_multiply(graph, wide, tl_plus(graph, tl_scale(graph, tl_multiply(graph, wide, wide), 0.044715), 1));
    return tl_cast(graph, tl_unary(graph, TL_SIGMOID, tl_scale(graph, cubic, sqrt(8 / M_PI))), x->dtype);
}

static tl_value *along(tl_graph *graph, tl_value *(*function)(tl_graph *, tl_value *), tl_value *x, int64_t axis) {
    return tl_swap_with_channels(graph, function(graph, tl_swap_with_channels(graph, x, axis)), axis);
}

tl_value *tl_activate(tl_graph *graph, const tl_layer *layer, tl_value *x) {
    const tl_activation *how = &layer->activation;
    if (!x)
        return NULL;
    switch (how->kind) {
    case TL_ACTIVATE_RELU: return tl_unary(graph, TL_RELU, x);
    case TL_ACTIVATE_LEAKY_RELU: return tl_select(graph, above(graph, x, 0), x, tl_scale(graph, x, how->slope));
    case TL_ACTIVATE_ELU: return elu(graph, x, how->alpha);
    case TL_ACTIVATE_GELU: return tl_multiply(graph, x, normal_below(graph, x, how->approximate));
    case TL_ACTIVATE_SILU: return tl_multiply(graph, x, tl_unary(graph, TL_SIGMOID, x));
    case TL_ACTIVATE_SIGMOID: return tl_unary(graph, TL_SIGMOID, x);
    case TL_ACTIVATE_HARD_SIGMOID: return hard_sigmoid(graph, x);
    case TL_ACTIVATE_HARD_SWISH: return tl_multiply(graph, x, hard_sigmoid(graph, x));
    case TL_ACTIVATE_RELU6: return relu6(graph, x);
    case TL_ACTIVATE_TANH: return tl_unary(graph, TL_TANH, x);
    case TL_ACTIVATE_LECUN_TANH: return tl_scale(graph, tl_unary(graph, TL_TANH, tl_scale(graph, x, 2.0 / 3)), 1.7159);
    case TL_ACTIVATE_SOFTPLUS: return softplus(graph, x);
    case TL_ACTIVATE_ABS: return tl_unary(graph, TL_ABS, x);
    case TL_ACTIVATE_EXP: return tl_unary(graph, TL_EXP, x);
    case TL_ACTIVATE_LOG: return tl_unary(graph, TL_LOG, x);
    case TL_ACTIVATE_SQRT: return tl_unary(graph, TL_SQRT, x);
    case TL_ACTIVATE_SOFTMAX: return along(graph, tl_softmax, x, how->axis);
    case TL_ACTIVATE_LOG_SOFTMAX: return along(graph, tl_log_softmax, x, how->axis);
    case TL_NO_ACTIVATION: break;
    }
    return x;
}
