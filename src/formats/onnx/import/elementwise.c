/* Operations on each element: activations, arithmetic, casts and random draws. */
#include "formats/onnx/import/import.h"

#include <math.h>
#include <string.h>

static tl_onnx_value import_function(tl_onnx_import *in, const char *type) {
    return tl_onnx_function(in, tl_onnx_input(in, 0), type);
}

static tl_onnx_value import_leaky_relu(tl_onnx_import *in, const char *type) {
    return tl_onnx_apply(in, tl_onnx_input(in, 0),
                         json_pack("{s:s, s:f}", "type", type, "slope", tl_onnx_number(in, "alpha", 0.01)));
}

static tl_onnx_value import_elu(tl_onnx_import *in, const char *type) {
    bool is_scaled = tl_onnx_is(in, "Selu");
    double alpha = tl_onnx_number(in, "alpha", is_scaled ? 1.6732632423543772 : 1);
    double width = tl_onnx_is(in, "Celu") ? alpha : 1;
    tl_onnx_value x = tl_onnx_power(in, tl_onnx_input(in, 0), 1 / width, 0, 1);
    x = tl_onnx_apply(in, x, json_pack("{s:s, s:f}", "type", type, "alpha", alpha / width));
    return tl_onnx_power(in, x, is_scaled ? tl_onnx_number(in, "gamma", 1.0507009873554805) : width, 0, 1);
}

static tl_onnx_value import_gelu(tl_onnx_import *in, const char *type) {
    bool approximate = strcmp(tl_onnx_word(in, "approximate", "none"), "tanh") == 0;
    return tl_onnx_apply(in, tl_onnx_input(in, 0), json_pack("{s:s, s:b}", "type", type, "approximate", approximate));
}

static tl_onnx_value import_hard_sigmoid(tl_onnx_import *in, const char *type) {
    double slope = tl_onnx_number(in, "alpha", 0.2), middle = tl_onnx_number(in, "beta", 0.5);
    if ((float)slope == 1.0F / 6 && middle == 0.5)
        return import_function(in, type);
    return tl_onnx_clipped(in, tl_onnx_power(in, tl_onnx_input(in, 0), slope, middle, 1), 0, 1);
}

static tl_onnx_value import_mish(tl_onnx_import *in, const char *type) {
    tl_onnx_value gate = tl_onnx_function(in, import_function(in, "softplus"), "tanh");
    return tl_onnx_combined(in, type, tl_onnx_input(in, 0), gate);
}

static tl_onnx_value import_softsign(tl_onnx_import *in, const char *type) {
    tl_onnx_value size = tl_onnx_power(in, import_function(in, "abs"), 1, 1, 1);
    return tl_onnx_combined(in, type, tl_onnx_input(in, 0), size);
}

static tl_onnx_value import_sign_or_inverse(tl_onnx_import *in, const char *detail) {
    (void)detail;
    bool negates = tl_onnx_is(in, "Neg");
    return tl_onnx_power(in, tl_onnx_input(in, 0), negates ? -1 : 1, 0, negates ? 1 : -1);
}

static tl_onnx_value import_clip(tl_onnx_import *in, const char *detail) {
    (void)detail;
    double least = tl_onnx_scalar(in, "min", 1, -FLT_MAX), most = tl_onnx_scalar(in, "max", 2, FLT_MAX);
    return tl_onnx_clipped(in, tl_onnx_input(in, 0), least, most);
}

/* Before opset 7, a second input could be lined up with any axis of the first. */
static tl_onnx_value lined_up(tl_onnx_value b, int64_t axis, int rank) {
    for (int64_t end = axis + b.shape.rank; axis >= 0 && end < rank; end++)
        b.shape.dims[b.shape.rank++] = 1;
    return b;
}

static tl_onnx_value import_prelu(tl_onnx_import *in, const char *type) {
    tl_onnx_value x = tl_onnx_input(in, 0), slope = tl_onnx_input(in, 1);
    if (in->file->opset < 7 && slope.shape.rank == 1)
        slope = lined_up(slope, 1, x.shape.rank);
    slope.is_learned = true;
    tl_onnx_value above = tl_onnx_function(in, x, "relu"), below = tl_onnx_combined(in, "subtract", x, above);
    return tl_onnx_combined(in, type, above, tl_onnx_combined(in, "multiply", below, slope));
}

/* A constant that a layer's keys can hold. */
static bool is_plain_number(const tl_onnx_value *x, const tl_onnx_value *other) {
    return x->elements && tl_onnx_count(x) == 1 && x->batch_axis == TL_ONNX_NO_AXIS && !tl_onnx_holds_batch(x) &&
           fabs(tl_onnx_element(x, 0)) <= FLT_MAX && !other->elements && !tl_onnx_is_named(x, "weight") &&
           !tl_onnx_is_named(x, "bias");
}

static tl_onnx_value combine(tl_onnx_import *in, const char *type, tl_onnx_value a, tl_onnx_value b) {
    bool is_first = is_plain_number(&a, &b), is_second = is_plain_number(&b, &a);
    double number = is_first || is_second ? tl_onnx_element(is_first ? &a : &b, 0) : 0;
    tl_onnx_value x = tl_onnx_raised(is_first ? b : a, (is_first ? a : b).shape.rank);
    if ((is_first || is_second) && strcmp(type, "add") == 0)
        return tl_onnx_power(in, x, 1, number, 1);
    if ((is_first || is_second) && strcmp(type, "subtract") == 0)
        return tl_onnx_power(in, x, is_first ? -1 : 1, is_first ? number : -number, 1);
    if ((is_first || is_second) && strcmp(type, "multiply") == 0)
        return tl_onnx_power(in, x, number, 0, 1);
    if (is_second && tl_dtype_is_float(x.dtype) && fabs(number) >= FLT_MIN && strcmp(type, "divide") == 0)
        return tl_onnx_power(in, x, 1 / number, 0, 1);
    return tl_onnx_combined(in, type, a, b);
}

static tl_onnx_value ceiling(tl_onnx_import *in, tl_onnx_value x) {
    return tl_onnx_power(in, tl_onnx_function(in, tl_onnx_power(in, x, -1, 0, 1), "floor"), -1, 0, 1);
}

static tl_onnx_value import_ceil(tl_onnx_import *in, const char *detail) {
    (void)detail;
    return ceiling(in, tl_onnx_input(in, 0));
}

/* Layers hold integers as floats, so these two do what an integer type would. */
static tl_onnx_value truncated(tl_onnx_import *in, tl_onnx_value x) {
    tl_onnx_value above = tl_onnx_function(in, tl_onnx_clipped(in, x, 0, FLT_MAX), "floor");
    return tl_onnx_combined(in, "add", above, ceiling(in, tl_onnx_clipped(in, x, -FLT_MAX, 0)));
}

static tl_onnx_value wrapped(tl_onnx_import *in, tl_onnx_value x) {
    if (tl_dtype_is_float(x.dtype) || tl_dtype_size(x.dtype) >= 4)
        return x;
    double range = 1 << 8 * tl_dtype_size(x.dtype), shift = x.dtype == TALUS_I8 || x.dtype == TALUS_I16 ? 0.5 : 0;
    tl_onnx_value turns = tl_onnx_function(in, tl_onnx_power(in, x, 1 / range, shift, 1), "floor");
    return tl_onnx_combined(in, "add", x, tl_onnx_power(in, turns, -range, 0, 1));
}

static tl_onnx_value import_arithmetic(tl_onnx_import *in, const char *type) {
    tl_onnx_value x = tl_onnx_input(in, 0);
    int count = (int)in->node->n_inputs;
    for (int i = 1; i < count; i++) {
        tl_onnx_value other = tl_onnx_input(in, i);
        x = combine(in, type, x, lined_up(other, tl_onnx_integer(in, "axis", -1), x.shape.rank));
    }
    if (!tl_dtype_is_float(x.dtype) && tl_onnx_is(in, "Div"))
        return truncated(in, x);
    if (tl_onnx_is(in, "Add") || tl_onnx_is(in, "Sub") || tl_onnx_is(in, "Mul"))
        return wrapped(in, x);
    x.dtype = !x.elements && tl_onnx_is(in, "Equal") ? TALUS_I8 : x.dtype;
    return tl_onnx_is(in, "Mean") ? tl_onnx_power(in, x, 1.0 / count, 0, 1) : x;
}

static tl_onnx_value import_pow(tl_onnx_import *in, const char *type) {
    tl_onnx_value x = tl_onnx_input(in, 0), exponent = tl_onnx_input(in, 1);
    if (!tl_dtype_is_float(x.dtype))
        return tl_onnx_lacks(in, "powers of integers");
    if (is_plain_number(&exponent, &x))
        return tl_onnx_power(in, tl_onnx_raised(x, exponent.shape.rank), 1, 0, tl_onnx_element(&exponent, 0));
    exponent.stored_name = NULL;
    return tl_onnx_combined(in, type, x, exponent);
}

static tl_onnx_value cast_constant(tl_onnx_import *in, tl_onnx_value x, talus_dtype dtype, bool to_boolean) {
    if (x.counts_batch) /* a narrower type could lose the batch size */
        dtype = tl_dtype_is_float(dtype) ? TALUS_F64 : TALUS_I64;
    tl_onnx_value made;
    void *elements = tl_onnx_new_constant(in, dtype, x.shape, &made);
    for (int64_t i = 0, count = tl_onnx_count(&x); elements && i < count; i++) {
        double number = tl_onnx_element(&x, i);
        tl_element_set(elements, dtype, i,
                       to_boolean                 ? number != 0
                       : tl_dtype_is_float(dtype) ? number
                                                  : trunc(number));
    }
    x.dtype = dtype;
    x.elements = elements;
    return elements ? x : made;
}

/* Data is computed in the run's own type, so a cast to a float changes nothing. */
static tl_onnx_value import_cast(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    int64_t code = tl_onnx_integer(in, "to", 0);
    talus_dtype dtype = x.dtype;
    if (tl_onnx_is(in, "CastLike"))
        dtype = tl_onnx_input(in, 1).dtype;
    else if (in->status != TALUS_OK || !tl_onnx_check(in, tl_onnx_dtype(code, &dtype)))
        return x;
    if (x.elements)
        return cast_constant(in, x, dtype, code == TL_ONNX_BOOL);
    if (code == TL_ONNX_BOOL)
        return tl_onnx_lacks(in, "booleans that the model computes as it runs");
    bool truncates = tl_dtype_is_float(x.dtype) && !tl_dtype_is_float(dtype);
    x.dtype = dtype;
    return wrapped(in, truncates ? truncated(in, x) : x);
}

static tl_onnx_value import_dropout(tl_onnx_import *in, const char *type) {
    double rate = tl_onnx_scalar(in, "ratio", 1, 0.5);
    bool always = tl_onnx_scalar(in, NULL, 2, 0) != 0;
    if (!always || rate == 0) /* the mask keeps everything */
        tl_onnx_set_output(in, 1, tl_onnx_power(in, tl_onnx_input(in, 0), 1, 0, 0));
    return tl_onnx_apply(in, tl_onnx_input(in, 0),
                         json_pack("{s:s, s:f, s:b}", "type", type, "rate", rate, "always", always));
}

static tl_onnx_value import_random_like(tl_onnx_import *in, const char *distribution) {
    tl_onnx_value x = tl_onnx_input(in, 0);
    x = tl_onnx_apply(in, x, json_pack("{s:s, s:s}", "type", "random", "distribution", distribution));
    x.dtype = TALUS_F32;
    if (tl_onnx_is(in, "RandomNormalLike"))
        return tl_onnx_power(in, x, tl_onnx_number(in, "scale", 1), tl_onnx_number(in, "mean", 0), 1);
    double low = tl_onnx_number(in, "low", 0);
    return tl_onnx_power(in, x, tl_onnx_number(in, "high", 1) - low, low, 1);
}

const tl_onnx_operation tl_onnx_elementwise[] = {
    {"Abs", import_function, "abs"},
    {"Add", import_arithmetic, "add"},
    {"Cast", import_cast, NULL},
    {"CastLike", import_cast, NULL},
    {"Ceil", import_ceil, NULL},
    {"Celu", import_elu, "elu"},
    {"Clip", import_clip, NULL},
    {"Cos", import_function, "cos"},
    {"Div", import_arithmetic, "divide"},
    {"Dropout", import_dropout, "dropout"},
    {"Elu", import_elu, "elu"},
    {"Equal", import_arithmetic, "equal"},
    {"Erf", import_function, "erf"},
    {"Exp", import_function, "exp"},
    {"Floor", import_function, "floor"},
    {"Gelu", import_gelu, "gelu"},
    {"HardSigmoid", import_hard_sigmoid, "hard_sigmoid"},
    {"HardSwish", import_function, "hard_swish"},
    {"LeakyRelu", import_leaky_relu, "leaky_relu"},
    {"Log", import_function, "log"},
    {"Max", import_arithmetic, "maximum"},
    {"Mean", import_arithmetic, "add"},
    {"Min", import_arithmetic, "minimum"},
    {"Mish", import_mish, "multiply"},
    {"Mul", import_arithmetic, "multiply"},
    {"Neg", import_sign_or_inverse, NULL},
    {"PRelu", import_prelu, "add"},
    {"Pow", import_pow, "raise"},
    {"RandomNormalLike", import_random_like, "normal"},
    {"RandomUniformLike", import_random_like, "uniform"},
    {"Reciprocal", import_sign_or_inverse, NULL},
    {"Relu", import_function, "relu"},
    {"Selu", import_elu, "elu"},
    {"Sigmoid", import_function, "sigmoid"},
    {"Sin", import_function, "sin"},
    {"Softplus", import_function, "softplus"},
    {"Softsign", import_softsign, "divide"},
    {"Sqrt", import_function, "sqrt"},
    {"Sub", import_arithmetic, "subtract"},
    {"Sum", import_arithmetic, "add"},
    {"Tanh", import_function, "tanh"},
    {0},
};
