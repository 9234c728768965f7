/* matmul: the product of two layers' results, as in attention. */
#include "model/layers/layers.h"

static talus_status infer_matmul(tl_model *model, tl_layer *layer) {
    const tl_shape *a = &layer->shape, *b = &tl_input_of(model, layer, 1)->shape;
    if (a->rank != 3 || b->rank != 3 || a->dims[0] != b->dims[0] || a->dims[2] != b->dims[1])
        return tl_fail(TALUS_BAD_INPUT,
                       "it takes CxMxK and CxKxN, a matrix for each channel, not %s and %s; reshape or transpose them",
                       tl_shape_label(a).text, tl_shape_label(b).text);
    layer->shape.dims[2] = b->dims[2];
    layer->field = (tl_field){0};
    return TALUS_OK;
}

/* One convolution along the rows, with a group for each item and channel, whose weights are the second input. */
static tl_value *lower_matmul(tl_lowering *lowering, const tl_layer *layer, tl_value *const *inputs) {
    static const tl_window point = {1, {1}, {1}, .dilation = {1}};
    tl_graph *graph = lowering->graph;
    int64_t items = inputs[0]->shape.dims[0], channels = layer->shape.dims[0], groups = items * channels;
    int64_t rows = layer->shape.dims[1], columns = layer->shape.dims[2], inner = inputs[0]->shape.dims[2];
    tl_value *a = tl_transpose(graph, tl_cast(graph, inputs[0], lowering->feed->dtype), (int[]){1, 0, 3, 2});
    tl_value *b = tl_transpose(graph, tl_cast(graph, inputs[1], lowering->feed->dtype), (int[]){0, 3, 2, 1});
    a = tl_reshape(graph, a, TL_SHAPE(1, rows, groups * inner));
    b = tl_reshape(graph, b, TL_SHAPE(groups * columns, 1, inner));
    tl_value *product = tl_convolution(graph, a, b, &point, groups, tl_result_type(lowering, layer));
    return tl_transpose(graph, tl_reshape(graph, product, TL_SHAPE(rows, items, channels, columns)),
                        (int[]){1, 0, 3, 2});
}

const tl_layer_type tl_matmul_layer = {"matmul", tl_no_keys, {2, 2}, .infer = infer_matmul, .lower = lower_matmul};
