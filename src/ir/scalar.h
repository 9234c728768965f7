/* The scalar functions that element-wise work is made of. This one list is compiled for the CPU and printed into
 * GPU kernels, so the two cannot differ. */
#pragma once

/* X(name, operands, formula in a, b and c). A comparison gives 1 or 0; NaN wins a minimum or maximum. */
#define TL_SCALAR_FUNCTIONS(X)                                                                                         \
    X(NEGATE, 1, -a)                                                                                                   \
    X(ABS, 1, fabs(a))                                                                                                 \
    X(RELU, 1, a < 0 ? 0 : a)                                                                                          \
    X(SQRT, 1, sqrt(a))                                                                                                \
    X(EXP, 1, exp(a))                                                                                                  \
    X(EXPM1, 1, expm1(a))                                                                                              \
    X(LOG, 1, log(a))                                                                                                  \
    X(LOG1P, 1, log1p(a))                                                                                              \
    X(SIGMOID, 1, 1 / (1 + exp(-a)))                                                                                   \
    X(ERF, 1, erf(a))                                                                                                  \
    X(SIN, 1, sin(a))                                                                                                  \
    X(COS, 1, cos(a))                                                                                                  \
    X(TANH, 1, tanh(a))                                                                                                \
    X(FLOOR, 1, floor(a))                                                                                              \
    X(IS_FINITE, 1, a * 0 == 0 ? 1 : 0)                                                                                \
    X(ADD, 2, a + b)                                                                                                   \
    X(SUBTRACT, 2, a - b)                                                                                              \
    X(MULTIPLY, 2, (a) * (b))                                                                                          \
    X(DIVIDE, 2, a / b)                                                                                                \
    X(POWER, 2, pow(a, b))                                                                                             \
    X(MINIMUM, 2, a < b || a != a ? a : b)                                                                             \
    X(MAXIMUM, 2, a > b || a != a ? a : b)                                                                             \
    X(LESS, 2, a < b ? 1 : 0)                                                                                          \
    X(EQUAL, 2, a == b ? 1 : 0)                                                                                        \
    X(SELECT, 3, a != 0 ? b : c)

typedef enum tl_code {
    TL_CONSTANT, /* `number` */
    TL_LOAD,     /* this element of the node's input `operand` */
    TL_RESULT,   /* this element of the operation's result */
    TL_RANDOM,   /* tl_random_uniform of stream `number` at this element; input `operand` holds the counters */
#define TL_AS_CODE(name, operands, formula) TL_##name,
    TL_SCALAR_FUNCTIONS(TL_AS_CODE)
#undef TL_AS_CODE
} tl_code;

int tl_code_arity(tl_code code); /* 0 for the first four */
const char *tl_code_formula(tl_code code);
double tl_code_evaluate(tl_code code, double a, double b, double c);
