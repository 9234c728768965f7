/* Activations, arithmetic, constants and random draws. */
#include "formats/onnx/export/export.h"

#include <math.h>
#include <string.h>

static const char *clipped(tl_onnx_export *out, const char *x, double least, double most) {
    const char *low = tl_export_number(out, least);
    return TL_NODE(out, "Clip", x, low, tl_export_number(out, most));
}

static const char *with_alpha(tl_onnx_export *out, const char *operation, const char *x, double alpha) {
    x = TL_NODE(out, operation, x);
    tl_export_set_number(out, "alpha", alpha);
    return x;
}

static const char *along(tl_onnx_export *out, const char *operation, const char *x) {
    x = TL_NODE(out, operation, x);
    tl_export_set_integer(out, "axis", out->layer->activation.axis + 1);
    return x;
}

static const char *gelu(tl_onnx_export *out, const char *x, bool approximate) {
    const char *curve = NULL;
    if (approximate) {
        const char *factor = tl_export_affine(out, TL_NODE(out, "Mul", x, x), 0.044715 * sqrt(M_2_PI), sqrt(M_2_PI));
        curve = TL_NODE(out, "Tanh", TL_NODE(out, "Mul", x, factor));
    } else {
        curve = TL_NODE(out, "Erf", tl_export_affine(out, x, M_SQRT1_2, 0));
    }
    return TL_NODE(out, "Mul", x, tl_export_affine(out, curve, 0.5, 0.5));
}

const char *tl_export_activation(tl_onnx_export *out, const char *x) {
    const tl_activation *how = &out->layer->activation;
    switch (how->kind) {
    case TL_ACTIVATE_RELU: return TL_NODE(out, "Relu", x);
    case TL_ACTIVATE_LEAKY_RELU: return with_alpha(out, "LeakyRelu", x, how->slope);
    case TL_ACTIVATE_ELU: return with_alpha(out, "Elu", x, how->alpha);
    case TL_ACTIVATE_GELU: return gelu(out, x, how->approximate);
    case TL_ACTIVATE_SILU: return TL_NODE(out, "Mul", x, TL_NODE(out, "Sigmoid", x));
    case TL_ACTIVATE_SIGMOID: return TL_NODE(out, "Sigmoid", x);
    case TL_ACTIVATE_HARD_SIGMOID: return with_alpha(out, "HardSigmoid", x, 1.0 / 6);
    case TL_ACTIVATE_HARD_SWISH: return TL_NODE(out, "HardSwish", x);
    case TL_ACTIVATE_RELU6: return clipped(out, x, 0, 6);
    case TL_ACTIVATE_TANH: return TL_NODE(out, "Tanh", x);
    case TL_ACTIVATE_LECUN_TANH:
        return tl_export_affine(out, TL_NODE(out, "Tanh", tl_export_affine(out, x, 2.0 / 3, 0)), 1.7159, 0);
    case TL_ACTIVATE_SOFTPLUS: return TL_NODE(out, "Softplus", x);
    case TL_ACTIVATE_ABS: return TL_NODE(out, "Abs", x);
    case TL_ACTIVATE_EXP: return TL_NODE(out, "Exp", x);
    case TL_ACTIVATE_LOG: return TL_NODE(out, "Log", x);
    case TL_ACTIVATE_SQRT: return TL_NODE(out, "Sqrt", x);
    case TL_ACTIVATE_SOFTMAX: return along(out, "Softmax", x);
    case TL_ACTIVATE_LOG_SOFTMAX: return along(out, "LogSoftmax", x);
    case TL_NO_ACTIVATION: break;
    }
    return x;
}

static const char *write_function(tl_onnx_export *out, const char *operation) {
    return TL_NODE(out, operation, tl_export_input(out, 0));
}

static bool is_constant(const tl_onnx_export *out, int input) {
    return strcmp(out->model->layers[out->layer->inputs[input]].type->name, "constant") == 0;
}

/* An input with as many axes as the result. A constant broadcasts itself, if another input has the batch. */
static const char *operand(tl_onnx_export *out, int input) {
    bool has_batch = false;
    for (int i = 0; i < out->layer->input_count; i++)
        has_batch |= !is_constant(out, i);
    const char *x = has_batch ? out->results[out->layer->inputs[input]] : tl_export_input(out, input);
    tl_shape shape = *tl_export_input_shape(out, input);
    if (shape.rank == out->layer->shape.rank)
        return x;
    while (shape.rank < out->layer->shape.rank)
        shape.dims[shape.rank++] = 1;
    return tl_export_reshape(out, x, shape);
}

static const char *write_combination(tl_onnx_export *out, const char *operation) {
    tl_numbers coefficients =
        strcmp(operation, "Add") == 0 ? TL_SETTING(tl_numbers, out, "coefficients") : (tl_numbers){0};
    const char *result = NULL;
    for (int i = 0; i < out->layer->input_count; i++) {
        const char *x = tl_export_affine(out, operand(out, i), coefficients.count ? coefficients.values[i] : 1, 0);
        result = i == 0 ? x : TL_NODE(out, operation, result, x);
    }
    return result;
}

static const char *write_equal(tl_onnx_export *out, const char *operation) {
    const char *first = operand(out, 0), *all = NULL;
    for (int i = 1; i < out->layer->input_count; i++) {
        const char *same = tl_export_cast(out, TL_NODE(out, operation, first, operand(out, i)), TL_ONNX_FLOAT);
        all = i == 1 ? same : TL_NODE(out, "Mul", all, same);
    }
    return all;
}

static const char *write_power(tl_onnx_export *out, const char *operation) {
    double power = TL_SETTING(double, out, "power");
    const char *x = tl_export_affine(out, tl_export_input(out, 0), TL_SETTING(double, out, "scale"),
                                     TL_SETTING(double, out, "shift"));
    return power == 1 ? x : TL_NODE(out, operation, x, tl_export_number(out, power));
}

static const char *write_clip(tl_onnx_export *out, const char *operation) {
    (void)operation;
    return clipped(out, tl_export_input(out, 0), TL_SETTING(double, out, "min"), TL_SETTING(double, out, "max"));
}

static const char *write_constant(tl_onnx_export *out, const char *operation) {
    (void)operation;
    return tl_export_aligned(out, tl_export_find(out, "weight"), 0);
}

static const char *write_random(tl_onnx_export *out, const char *operation) {
    const char *like = out->layer->input_count > 0 ? tl_export_input(out, 0) : out->items;
    const char *zeros = TL_NODE(out, operation, tl_export_batch_shape(out, like, out->layer->shape));
    return TL_NODE(out, tl_export_chooses(out, "distribution", "normal") ? "RandomNormalLike" : "RandomUniformLike",
                   zeros);
}

static const char *write_dropout(tl_onnx_export *out, const char *operation) {
    const char *x = tl_export_input(out, 0);
    if (!TL_SETTING(bool, out, "always"))
        return x;
    const char *is_active = tl_export_cast(out, tl_export_number(out, 1), TL_ONNX_BOOL);
    x = TL_NODE(out, operation, x, tl_export_number(out, out->layer->rate), is_active);
    return tl_export_affine(out, x, TL_SETTING(bool, out, "rescale") ? 1 : 1 - out->layer->rate, 0);
}

const tl_onnx_writer tl_export_elementwise[] = {
    {"add", write_combination, "Add"},
    {"clip", write_clip, NULL},
    {"constant", write_constant, NULL},
    {"cos", write_function, "Cos"},
    {"divide", write_combination, "Div"},
    {"dropout", write_dropout, "Dropout"},
    {"equal", write_equal, "Equal"},
    {"erf", write_function, "Erf"},
    {"flatten", write_function, "Flatten"},
    {"floor", write_function, "Floor"},
    {"global_avg_pool", write_function, "GlobalAveragePool"},
    {"global_max_pool", write_function, "GlobalMaxPool"},
    {"maximum", write_combination, "Max"},
    {"minimum", write_combination, "Min"},
    {"multiply", write_combination, "Mul"},
    {"power", write_power, "Pow"},
    {"raise", write_combination, "Pow"},
    {"random", write_random, "ConstantOfShape"},
    {"sin", write_function, "Sin"},
    {"subtract", write_combination, "Sub"},
    {0},
};
