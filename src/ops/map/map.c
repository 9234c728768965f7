/* Element-wise operations. Each appends a map of one step, and constants fold as they meet. */
#include "ops/map/map.h"

#include "core/dtype.h"
#include "core/numbers.h"
#include "ops/cpu/candidates.h"
#include "ops/cuda/candidates.h"
#include "ops/map/params.h"
#include "ops/ops.h"

static const tl_candidate *const candidates[] = {&tl_map_cpu, &tl_map_cuda, NULL};
const tl_op tl_op_map = {.name = "map",
                         .params_size = sizeof(tl_map_params),
                         .kernel_path = "ops/map/map.cl",
                         .gradient = tl_map_gradient,
                         .candidates = candidates};

typedef struct step {
    tl_input inputs[3];
    tl_term terms[4];
    int input_count, term_count;
} step;

static void add_operand(step *map, tl_value *value, tl_access access) {
    if (value->is_constant) {
        map->terms[map->term_count++] = (tl_term){.code = TL_CONSTANT, .number = value->constant};
        return;
    }
    map->terms[map->term_count++] = (tl_term){.code = TL_LOAD, .operand = map->input_count};
    map->inputs[map->input_count++] = (tl_input){value, access};
}

/* Stores the last term in `result`. */
static tl_value *append(tl_graph *graph, step *map, tl_value *result) {
    if (!result)
        return NULL;
    tl_output output = {result, map->term_count - 1};
    if (map->terms[output.term].code == TL_CONSTANT && result->slot == TL_NO_SLOT) {
        result->is_constant = true;
        result->constant = map->terms[output.term].number;
    }
    tl_node node = {.op = &tl_op_map,
                    .params = tl_graph_copy(graph, &(tl_map_params){result->count}, 1, sizeof(tl_map_params)),
                    .groups = tl_ceil_div(result->count, TL_GROUP_SIZE),
                    .count = result->count,
                    .input_count = map->input_count,
                    .output_count = 1,
                    .term_count = map->term_count,
                    .inputs = map->inputs,
                    .outputs = &output,
                    .terms = map->terms};
    return tl_graph_append(graph, &node) ? result : NULL;
}

static tl_value *copy(tl_graph *graph, tl_value *x, tl_access access, tl_value *result) {
    step map = {0};
    add_operand(&map, x, access);
    return append(graph, &map, result);
}

static tl_value *filled(tl_graph *graph, double number, talus_dtype dtype, tl_shape shape) {
    step map = {.terms = {{.code = TL_CONSTANT, .number = number}}, .term_count = 1};
    return append(graph, &map, tl_graph_value(graph, dtype, shape));
}

/* How a tensor of `shape` is read across `domain`, their last axes aligned. */
static tl_access broadcast_access(const tl_shape *shape, const tl_shape *domain) {
    int64_t strides[TL_MAX_RANK] = {0}, stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; stride *= shape->dims[axis--])
        strides[domain->rank - shape->rank + axis] = shape->dims[axis] == 1 ? 0 : stride;
    return tl_access_strided(domain, strides);
}

static bool widen(tl_graph *graph, tl_shape *domain, const tl_shape *shape) {
    tl_shape longer = domain->rank >= shape->rank ? *domain : *shape;
    const tl_shape *shorter = domain->rank >= shape->rank ? shape : domain;
    for (int axis = 0; axis < shorter->rank; axis++) {
        int64_t *extent = &longer.dims[longer.rank - shorter->rank + axis];
        if (*extent != shorter->dims[axis] && *extent != 1 && shorter->dims[axis] != 1)
            return tl_graph_fail(graph, TALUS_BAD_INPUT, "shapes %s and %s cannot be combined element by element",
                                 tl_shape_label(domain).text, tl_shape_label(shape).text);
        *extent = tl_max(*extent, shorter->dims[axis]);
    }
    *domain = longer;
    return true;
}

static talus_dtype result_type(const tl_graph *graph, tl_code code, tl_value *const *operands, int count) {
    if (code == TL_LESS || code == TL_EQUAL || code == TL_IS_FINITE)
        return TALUS_U8;
    const tl_value *leader = NULL;
    for (int i = code == TL_SELECT; i < count; i++) {
        const tl_value *value = operands[i];
        if (value->is_constant || !tl_dtype_is_float(value->dtype))
            continue;
        if (!leader || value->count > leader->count ||
            (value->count == leader->count && tl_dtype_size(value->dtype) > tl_dtype_size(leader->dtype)))
            leader = value;
    }
    return leader ? leader->dtype : graph->real;
}

static tl_value *apply(tl_graph *graph, tl_code code, tl_value *const *operands, int count) {
    if (tl_code_arity(code) != count)
        return tl_graph_fail(graph, TALUS_INTERNAL, "scalar function %d does not take %d operands", code, count);
    tl_shape domain = {0};
    bool all_constant = true;
    double constants[3] = {0};
    for (int i = 0; i < count; i++) {
        if (!operands[i] || !widen(graph, &domain, &operands[i]->shape))
            return NULL;
        all_constant &= operands[i]->is_constant;
        constants[i] = operands[i]->constant;
    }
    talus_dtype dtype = result_type(graph, code, operands, count);
    if (all_constant)
        return filled(graph, tl_code_evaluate(code, constants[0], constants[1], constants[2]), dtype, domain);
    tl_value *result = tl_graph_value(graph, dtype, domain);
    if (!result)
        return NULL;
    step map = {0};
    for (int i = 0; i < count; i++)
        add_operand(&map, operands[i], broadcast_access(&operands[i]->shape, &domain));
    map.terms[map.term_count++] = (tl_term){.code = code, .arguments = {0, count > 1, count > 2 ? 2 : 0}};
    return append(graph, &map, result);
}

tl_value *tl_constant(tl_graph *graph, double number) {
    return filled(graph, number, graph->real, TL_SCALAR);
}

tl_value *tl_unary(tl_graph *graph, tl_code code, tl_value *a) {
    return apply(graph, code, &a, 1);
}

tl_value *tl_binary(tl_graph *graph, tl_code code, tl_value *a, tl_value *b) {
    return apply(graph, code, (tl_value *[]){a, b}, 2);
}

tl_value *tl_select(tl_graph *graph, tl_value *condition, tl_value *if_true, tl_value *if_false) {
    return apply(graph, TL_SELECT, (tl_value *[]){condition, if_true, if_false}, 3);
}

tl_value *tl_add(tl_graph *graph, tl_value *a, tl_value *b) {
    return tl_binary(graph, TL_ADD, a, b);
}

tl_value *tl_subtract(tl_graph *graph, tl_value *a, tl_value *b) {
    return tl_binary(graph, TL_SUBTRACT, a, b);
}

tl_value *tl_multiply(tl_graph *graph, tl_value *a, tl_value *b) {
    return tl_binary(graph, TL_MULTIPLY, a, b);
}

tl_value *tl_divide(tl_graph *graph, tl_value *a, tl_value *b) {
    return tl_binary(graph, TL_DIVIDE, a, b);
}

tl_value *tl_scale(tl_graph *graph, tl_value *a, double factor) {
    return tl_multiply(graph, a, tl_constant(graph, factor));
}

static tl_value *copy_in_order(tl_graph *graph, tl_value *x, tl_value *result) {
    if (!x || !result)
        return NULL;
    if (x->count != result->count)
        return tl_graph_fail(graph, TALUS_BAD_INPUT, "shapes %s and %s hold different numbers of elements",
                             tl_shape_label(&x->shape).text, tl_shape_label(&result->shape).text);
    return copy(graph, x, broadcast_access(&x->shape, &x->shape), result);
}

tl_value *tl_cast(tl_graph *graph, tl_value *x, talus_dtype dtype) {
    return !x || x->dtype == dtype ? x : copy_in_order(graph, x, tl_graph_value(graph, dtype, x->shape));
}

tl_value *tl_reshape(tl_graph *graph, tl_value *x, tl_shape shape) {
    return !x || tl_shape_equal(&x->shape, &shape) ? x
                                                   : copy_in_order(graph, x, tl_graph_value(graph, x->dtype, shape));
}

void tl_assign(tl_graph *graph, tl_value *external, tl_value *value) {
    copy_in_order(graph, value, tl_graph_next_contents(graph, external));
}

tl_value *tl_broadcast(tl_graph *graph, tl_value *x, tl_shape shape) {
    tl_shape domain = shape;
    if (!x || !widen(graph, &domain, &x->shape))
        return NULL;
    tl_value *result = tl_graph_value(graph, x->dtype, domain);
    return result ? copy(graph, x, broadcast_access(&x->shape, &domain), result) : NULL;
}

tl_value *tl_transpose(tl_graph *graph, tl_value *x, const int *axes) {
    if (!x)
        return NULL;
    tl_shape shape = x->shape;
    int64_t strides[TL_MAX_RANK] = {0};
    for (int i = 0; i < shape.rank; i++) {
        shape.dims[i] = x->shape.dims[axes[i]];
        strides[i] = 1;
        for (int later = axes[i] + 1; later < shape.rank; later++)
            strides[i] *= x->shape.dims[later];
    }
    return copy(graph, x, tl_access_strided(&shape, strides), tl_graph_value(graph, x->dtype, shape));
}

tl_value *tl_random(tl_graph *graph, tl_value *counters, uint32_t stream, tl_shape shape) {
    const tl_share *share = &graph->share;
    int64_t first = share->first_drawn ? tl_shape_count(&shape) / share->count * share->first_drawn : 0;
    step map = {.inputs = {{.value = counters}},
                .terms = {{.code = TL_RANDOM, .number = stream, .first = first}},
                .input_count = 1,
                .term_count = 1};
    return append(graph, &map, tl_graph_value(graph, graph->real, shape));
}
