/* The gradient of a map of one step. Where it can, a rule uses the result and not the operand, so that the operand of a
 * fused activation need never be stored. */
#include "ops/map/map.h"
#include "ops/ops.h"

#include <math.h>

/* All of `dy` where `lesser` is the less, and half of it at a tie, as in PyTorch. */
static tl_value *where_less(tl_graph *graph, tl_value *lesser, tl_value *greater, tl_value *dy) {
    tl_value *unless_tied = tl_select(graph, tl_binary(graph, TL_LESS, greater, lesser), tl_constant(graph, 0), dy);
    return tl_select(graph, tl_binary(graph, TL_EQUAL, lesser, greater), tl_scale(graph, dy, 0.5), unless_tied);
}

/* The gradient with respect to operand `which`, in the result's shape; NULL where it is zero. */
static tl_value *through_function(tl_graph *graph, tl_code code, int which, tl_value *const *operands, tl_value *y,
                                  tl_value *dy) {
    tl_value *a = operands[0], *b = operands[1], *zero = tl_constant(graph, 0), *one = tl_constant(graph, 1);
    switch (code) {
    case TL_NEGATE: return tl_unary(graph, TL_NEGATE, dy);
    case TL_ABS: {
        tl_value *below = tl_select(graph, tl_binary(graph, TL_LESS, a, zero), tl_unary(graph, TL_NEGATE, dy), zero);
        return tl_select(graph, tl_binary(graph, TL_LESS, zero, a), dy, below);
    }
    case TL_RELU: return tl_select(graph, tl_binary(graph, TL_LESS, zero, y), dy, zero);
    case TL_SQRT: return tl_divide(graph, dy, tl_scale(graph, y, 2));
    case TL_EXP: return tl_multiply(graph, dy, y);
    case TL_EXPM1: return tl_multiply(graph, dy, tl_add(graph, y, one));
    case TL_LOG: return tl_divide(graph, dy, a);
    case TL_LOG1P: return tl_divide(graph, dy, tl_add(graph, a, one));
    case TL_SIGMOID: return tl_multiply(graph, dy, tl_multiply(graph, y, tl_subtract(graph, one, y)));
    case TL_ERF: {
        tl_value *bell = tl_unary(graph, TL_EXP, tl_unary(graph, TL_NEGATE, tl_multiply(graph, a, a)));
        return tl_multiply(graph, dy, tl_scale(graph, bell, M_2_SQRTPI));
    }
    case TL_SIN: return tl_multiply(graph, dy, tl_unary(graph, TL_COS, a));
    case TL_COS: return tl_multiply(graph, dy, tl_unary(graph, TL_NEGATE, tl_unary(graph, TL_SIN, a)));
    case TL_MINIMUM: return where_less(graph, operands[which], operands[1 - which], dy);
    case TL_MAXIMUM: return where_less(graph, operands[1 - which], operands[which], dy);
    case TL_TANH: return tl_multiply(graph, dy, tl_subtract(graph, one, tl_multiply(graph, y, y)));
    case TL_ADD: return dy;
    case TL_SUBTRACT: return which == 0 ? dy : tl_unary(graph, TL_NEGATE, dy);
    case TL_MULTIPLY: return tl_multiply(graph, dy, which == 0 ? b : a);
    case TL_DIVIDE: return tl_divide(graph, which == 0 ? dy : tl_unary(graph, TL_NEGATE, tl_multiply(graph, dy, y)), b);
    case TL_POWER:
        return tl_multiply(graph, dy,
                           which == 0 ? tl_multiply(graph, b, tl_binary(graph, TL_POWER, a, tl_subtract(graph, b, one)))
                                      : tl_multiply(graph, y, tl_unary(graph, TL_LOG, a)));
    case TL_SELECT: return which == 0 ? NULL : tl_select(graph, a, which == 1 ? dy : zero, which == 1 ? zero : dy);
    default: return NULL;
    }
}

/* Undoes a load: sums over the elements that read the same place, and puts the axes back in the input's order. */
static tl_value *through_load(tl_graph *graph, const tl_input *input, tl_value *gradient) {
    if (!gradient)
        return NULL;
    const tl_access *access = &input->access;
    tl_shape kept = {.rank = access->axis_count};
    int64_t inner = 1, passed = 1, count = gradient->count;
    for (int i = 0; i <= access->axis_count; i++) {
        bool is_axis = i < access->axis_count;
        int64_t repeats = (is_axis ? access->axes[i].divisor : count) / passed;
        if (repeats > 1) {
            tl_shape split = TL_SHAPE(count / passed / repeats, repeats, inner);
            gradient = tl_sum(graph, tl_reshape(graph, gradient, split), 1, 1);
        }
        if (is_axis) {
            kept.dims[kept.rank - 1 - i] = access->axes[i].extent;
            inner *= access->axes[i].extent;
            passed *= repeats * access->axes[i].extent;
        }
    }
    if (kept.rank > 1) {
        int order[TL_MAX_RANK] = {0};
        for (int i = 0; i < kept.rank; i++) {
            int slower = 0;
            for (int j = 0; j < kept.rank; j++)
                slower += access->axes[j].stride > access->axes[i].stride;
            order[slower] = kept.rank - 1 - i;
        }
        gradient = tl_transpose(graph, tl_reshape(graph, gradient, kept), order);
    }
    return tl_reshape(graph, gradient, input->value->shape);
}

void tl_map_gradient(tl_graph *graph, const tl_node *node, tl_value *const *of_outputs, tl_value **of_inputs) {
    tl_code code = node->terms[node->term_count - 1].code;
    if (code == TL_LOAD)
        of_inputs[0] = through_load(graph, node->inputs, of_outputs[0]);
    tl_value *operands[3] = {0};
    for (int i = 0; i < tl_code_arity(code); i++) {
        const tl_term *term = &node->terms[i];
        operands[i] = term->code == TL_LOAD ? node->inputs[term->operand].value : tl_constant(graph, term->number);
    }
    for (int i = 0; i < tl_code_arity(code); i++) {
        int operand = node->terms[i].operand;
        if (node->terms[i].code == TL_LOAD)
            of_inputs[operand] =
                through_load(graph, &node->inputs[operand],
                             through_function(graph, code, i, operands, node->outputs[0].value, of_outputs[0]));
    }
}
