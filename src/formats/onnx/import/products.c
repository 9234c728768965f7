/* Gemm and MatMul. With constant weights they are layers that train; between two results they are matmul. */
#include "formats/onnx/import/import.h"

#include <string.h>

static int add_product(tl_onnx_import *in, json_t *keys, int input, tl_shape result, tl_onnx_value weights,
                       const tl_onnx_value *bias) {
    json_object_set_new(keys, "bias", json_boolean(bias));
    int layer = tl_onnx_add_layer(in, keys, &input, 1, result);
    tl_shape shape = weights.shape;
    if (result.rank > 1)
        shape.dims[shape.rank++] = 1;
    tl_onnx_store(in, layer, "weight", weights, shape);
    if (bias)
        tl_onnx_store(in, layer, "bias", *bias, TL_SHAPE(result.dims[0]));
    tl_onnx_share(in, layer);
    return layer;
}

tl_onnx_value tl_onnx_projected(tl_onnx_import *in, tl_onnx_value x, tl_onnx_value weights, const tl_onnx_value *bias) {
    int last = x.shape.rank - 1;
    if (last < 0 || x.batch_axis == last)
        return tl_onnx_mixes_items(in);
    json_int_t units = weights.shape.dims[0];
    int64_t inputs = weights.shape.dims[1], rows = tl_onnx_product(&x.shape, 0, last);
    if (x.shape.dims[last] != inputs)
        return tl_onnx_refuse(in, "its weights take %lld numbers, but its input is %s; check the input's shape",
                              (long long)inputs, tl_shape_label(&x.shape).text);
    x.is_learned = true;
    if (rows == 1) { /* a dense layer flattens its input itself */
        int input = x.elements ? tl_onnx_view(in, x, TL_SHAPE(inputs)) : x.layer;
        json_t *keys = json_pack("{s:s, s:I}", "type", "dense", "units", units);
        x.shape.dims[last] = units;
        return tl_onnx_held_by(x, add_product(in, keys, input, TL_SHAPE(units), weights, bias));
    }
    x = tl_onnx_moved(in, x, last, 0);
    int input = tl_onnx_view(in, x, TL_SHAPE(inputs, rows));
    json_t *keys = json_pack("{s:s, s:I, s:[i]}", "type", "conv", "filters", units, "window", 1);
    x.shape.dims[0] = units;
    return tl_onnx_moved(in, tl_onnx_held_by(x, add_product(in, keys, input, TL_SHAPE(units, rows), weights, bias)), 0,
                         last);
}

static bool is_weight_matrix(const tl_onnx_value *x) {
    return x->elements && x->shape.rank == 2 && x->batch_axis == TL_ONNX_NO_AXIS && !x->counts_batch;
}

static bool is_bias(const tl_onnx_value *x, int64_t units) {
    return x && x->elements && x->batch_axis == TL_ONNX_NO_AXIS && !x->counts_batch && tl_onnx_count(x) == units &&
           x->shape.rank >= 1 && x->shape.rank <= 2 && x->shape.dims[x->shape.rank - 1] == units;
}

/* [stack, rows, columns], with the stack filled out to `like`'s. */
static int view_matrices(tl_onnx_import *in, tl_onnx_value x, tl_onnx_value like) {
    int rank = like.shape.rank;
    like.shape.dims[rank - 2] = like.shape.dims[rank - 1] = 1;
    like.batch_axis = like.batch_axis < rank - 2 ? like.batch_axis : TL_ONNX_NO_AXIS;
    x = tl_onnx_expanded(in, x, like);
    tl_shape shape = TL_SHAPE(tl_onnx_product(&x.shape, 0, rank - 2), x.shape.dims[rank - 2], x.shape.dims[rank - 1]);
    return x.elements ? tl_onnx_add_constant(in, x, shape, x.stored_name) : tl_onnx_view(in, x, shape);
}

/* Both have two axes or more. */
static tl_onnx_value multiplied(tl_onnx_import *in, tl_onnx_value a, tl_onnx_value b) {
    a = tl_onnx_raised(a, b.shape.rank);
    b = tl_onnx_raised(b, a.shape.rank);
    int row = a.shape.rank - 2, column = row + 1;
    if (a.batch_axis == column || b.batch_axis == row)
        return tl_onnx_mixes_items(in);
    if (a.shape.dims[column] != b.shape.dims[row])
        return tl_onnx_refuse(in, "it cannot multiply %s by %s; check the input's shape", tl_shape_label(&a.shape).text,
                              tl_shape_label(&b.shape).text);
    tl_onnx_value rows = a, columns = b;
    rows.shape.dims[column] = columns.shape.dims[row] = 1;
    tl_onnx_value result = tl_onnx_broadcast(in, rows, columns);
    if (in->status != TALUS_OK)
        return result;
    int inputs[2];
    for (int i = 0; i < 2; i++)
        inputs[i] = view_matrices(in, i == 0 ? a : b, result);
    tl_shape shape = TL_SHAPE(tl_onnx_product(&result.shape, 0, row), a.shape.dims[row], b.shape.dims[column]);
    return tl_onnx_held_by(result, tl_onnx_add_layer(in, json_pack("{s:s}", "type", "matmul"), inputs, 2, shape));
}

/* Exporters write a dense layer over a sequence as MatMul, then Add. */
static const tl_onnx_value *take_following_bias(tl_onnx_import *in, int64_t units) {
    const TlPb__Node *add = in->next;
    if (!add || strcmp(add->operation, "Add") != 0 || add->n_inputs != 2 || add->n_attributes > 0)
        return NULL;
    const tl_onnx_value *bias = tl_onnx_find(in, add->inputs[strcmp(add->inputs[0], in->node->outputs[0]) == 0]);
    if (!is_bias(bias, units) || bias->shape.rank != 1)
        return NULL;
    in->absorbed = add;
    return bias;
}

static tl_onnx_value import_mat_mul(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value a = tl_onnx_input(in, 0), b = tl_onnx_input(in, 1);
    if (a.shape.rank == 0 || b.shape.rank == 0)
        return tl_onnx_invalid(in, "an input has no axes");
    if (is_weight_matrix(&b))
        return tl_onnx_projected(in, a, tl_onnx_moved(in, b, 1, 0), take_following_bias(in, b.shape.dims[1]));
    bool has_rows = a.shape.rank > 1, has_columns = b.shape.rank > 1;
    if (!has_columns)
        b.shape.dims[b.shape.rank++] = 1;
    tl_onnx_value x = multiplied(in, tl_onnx_raised(a, 2), b);
    tl_shape before = tl_onnx_whole_shape(in, &x), after = {0};
    for (int axis = 0; axis < before.rank; axis++)
        if ((has_rows || axis != before.rank - 2) && (has_columns || axis != before.rank - 1))
            after.dims[after.rank++] = before.dims[axis];
    return tl_onnx_reshaped(in, x, after);
}

static tl_onnx_value import_gemm(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value a = tl_onnx_input(in, 0), b = tl_onnx_input(in, 1),
                  c = tl_onnx_has_input(in, 2) ? tl_onnx_input(in, 2) : a;
    if (a.shape.rank != 2 || b.shape.rank != 2)
        return tl_onnx_invalid(in, "its inputs are not matrices");
    double alpha = tl_onnx_number(in, "alpha", 1), beta = tl_onnx_has_input(in, 2) ? tl_onnx_number(in, "beta", 1) : 0;
    bool turns_b = tl_onnx_integer(in, "transB", 0);
    a = tl_onnx_moved(in, a, tl_onnx_integer(in, "transA", 0) != 0, 0);
    tl_onnx_value x;
    if (is_weight_matrix(&b)) {
        b = tl_onnx_moved(in, b, !turns_b, 0);
        if (alpha == 1 && beta == 1 && is_bias(&c, b.shape.dims[0]))
            return tl_onnx_projected(in, a, b, &c);
        x = tl_onnx_projected(in, a, b, NULL);
    } else {
        x = multiplied(in, a, tl_onnx_moved(in, b, turns_b, 0));
    }
    x = tl_onnx_power(in, x, alpha, 0, 1);
    return beta == 0 ? x : tl_onnx_combined(in, "add", x, tl_onnx_power(in, c, beta, 0, 1));
}

const tl_onnx_operation tl_onnx_products[] = {{"Gemm", import_gemm, NULL}, {"MatMul", import_mat_mul, NULL}, {0}};
