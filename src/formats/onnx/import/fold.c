/* Element-wise operations on constants, which exporters mostly use to compute shapes. */
#include "formats/onnx/import/import.h"

#include <math.h>
#include <string.h>

/* X(operation, inputs, the input whose type the result has or -1 for a boolean, formula in a, b and c) */
#define FOLDS(X)                                                                                                       \
    X(Abs, 1, 0, fabs(a))                                                                                              \
    X(Ceil, 1, 0, ceil(a))                                                                                             \
    X(Cos, 1, 0, cos(a))                                                                                               \
    X(Exp, 1, 0, exp(a))                                                                                               \
    X(Floor, 1, 0, floor(a))                                                                                           \
    X(Log, 1, 0, log(a))                                                                                               \
    X(Neg, 1, 0, -a)                                                                                                   \
    X(Not, 1, -1, a == 0)                                                                                              \
    X(Reciprocal, 1, 0, 1 / a)                                                                                         \
    X(Round, 1, 0, nearbyint(a))                                                                                       \
    X(Sin, 1, 0, sin(a))                                                                                               \
    X(Sqrt, 1, 0, sqrt(a))                                                                                             \
    X(Add, 2, 0, a + b)                                                                                                \
    X(And, 2, -1, a != 0 && b != 0)                                                                                    \
    X(Div, 2, 0, a / b)                                                                                                \
    X(Equal, 2, -1, a == b)                                                                                            \
    X(Greater, 2, -1, a > b)                                                                                           \
    X(GreaterOrEqual, 2, -1, a >= b)                                                                                   \
    X(Less, 2, -1, a < b)                                                                                              \
    X(LessOrEqual, 2, -1, a <= b)                                                                                      \
    X(Max, 2, 0, fmax(a, b))                                                                                           \
    X(Min, 2, 0, fmin(a, b))                                                                                           \
    X(Mod, 2, 0, tl_onnx_integer(in, "fmod", 0) ? fmod(a, b) : a - floor(a / b) * b)                                   \
    X(Mul, 2, 0, (a) * (b))                                                                                            \
    X(Or, 2, -1, a != 0 || b != 0)                                                                                     \
    X(Pow, 2, 0, pow(a, b))                                                                                            \
    X(Sub, 2, 0, a - b)                                                                                                \
    X(Where, 3, 1, a != 0 ? b : c)

#define AS_CODE(operation, inputs, typed, formula) FOLD_##operation,
#define AS_ROW(operation, inputs, typed, formula) {#operation, inputs, typed},
#define AS_CASE(operation, inputs, typed, formula)                                                                     \
    case FOLD_##operation: return formula;

typedef enum fold_code { FOLDS(AS_CODE) NO_FOLD } fold_code;

static const struct {
    const char *operation;
    int inputs, typed;
} folds[] = {FOLDS(AS_ROW)};

static double evaluate(const tl_onnx_import *in, fold_code code, const double *operands) {
    double a = operands[0], b = operands[1], c = operands[2];
    switch (code) {
        FOLDS(AS_CASE)
    case NO_FOLD: break;
    }
    return 0;
}

static fold_code find_fold(const char *operation) {
    fold_code code = 0;
    while (code < NO_FOLD && strcmp(folds[code].operation, operation) != 0)
        code++;
    return code;
}

bool tl_onnx_can_fold(const char *operation) {
    return find_fold(operation) != NO_FOLD;
}

/* A result must be the same for every batch size, or in proportion to it. */
static double fold_element(tl_onnx_import *in, fold_code code, const tl_onnx_value *inputs, int64_t index, bool whole) {
    double operands[3] = {0}, for_one_item[3] = {0};
    bool has_batch = false;
    for (int i = 0; i < folds[code].inputs; i++) {
        operands[i] = for_one_item[i] = tl_onnx_element(&inputs[i], index);
        if (inputs[i].counts_batch && fmod(operands[i], TL_ONNX_BATCH) == 0) {
            for_one_item[i] /= TL_ONNX_BATCH;
            has_batch = true;
        }
    }
    double result = evaluate(in, code, operands), single = has_batch ? evaluate(in, code, for_one_item) : result;
    if (has_batch && result != single && (result != single * TL_ONNX_BATCH || single != trunc(single)))
        tl_onnx_mixes_items(in);
    return whole ? trunc(result) : result;
}

bool tl_onnx_fold(tl_onnx_import *in, tl_onnx_value *result) {
    fold_code code = find_fold(in->node->operation);
    if (code == NO_FOLD || in->node->n_inputs != (size_t)folds[code].inputs || tl_onnx_attribute(in, "axis"))
        return false;
    tl_onnx_value inputs[3] = {0}, like = tl_onnx_input(in, 0);
    bool counts_batch = false;
    for (int i = 0; i < folds[code].inputs; i++) {
        inputs[i] = tl_onnx_input(in, i);
        if (!inputs[i].elements)
            return false;
        counts_batch |= inputs[i].counts_batch;
    }
    for (int i = 1; i < folds[code].inputs; i++)
        like = tl_onnx_broadcast(in, like, inputs[i]);
    for (int i = 0; i < folds[code].inputs && in->status == TALUS_OK; i++)
        inputs[i] = tl_onnx_spread(in, inputs[i], like.shape);
    talus_dtype dtype = folds[code].typed < 0 ? TALUS_I8 : inputs[folds[code].typed].dtype;
    bool whole = !tl_dtype_is_float(dtype);
    /* f32 would round a multiple of the batch size. */
    void *elements = tl_onnx_new_constant(in, counts_batch && !whole ? TALUS_F64 : dtype, like.shape, result);
    for (int64_t i = 0, count = tl_onnx_count(result); elements && i < count; i++)
        tl_element_set(elements, result->dtype, i, fold_element(in, code, inputs, i, whole));
    if (elements) {
        result->counts_batch = counts_batch;
        result->batch_axis = like.batch_axis;
        result->batch_outer = like.batch_outer;
    }
    return true;
}
