/* batch_norm, group_norm and lrn. */
#include "formats/onnx/export/export.h"

static const char *filled(tl_onnx_export *out, int64_t count, float number) {
    float *elements = NULL;
    const char *table = tl_export_table(out, TL_SHAPE(count), &elements);
    for (int64_t i = 0; elements && i < count; i++)
        elements[i] = number;
    return table;
}

static const char *stored_or(tl_onnx_export *out, const char *role, float number) {
    const tl_parameter *parameter = tl_export_find(out, role);
    return parameter ? tl_export_parameter(out, parameter) : filled(out, out->layer->shape.dims[0], number);
}

static const char *scale_and_shift(tl_onnx_export *out, const char *x) {
    const tl_parameter *weight = tl_export_find(out, "weight"), *bias = tl_export_find(out, "bias");
    x = weight ? TL_NODE(out, "Mul", x, tl_export_aligned(out, weight, out->layer->shape.rank)) : x;
    return bias ? TL_NODE(out, "Add", x, tl_export_aligned(out, bias, out->layer->shape.rank)) : x;
}

static const char *mean_over_batch(tl_onnx_export *out, const char *x) {
    x = TL_NODE(out, "ReduceMean", x);
    tl_export_set_integers(out, "axes", (int64_t[]){0, 2, 3, 4},
                           tl_export_chooses(out, "per", "element") ? 1 : out->layer->shape.rank);
    return x;
}

static const char *write_batch_norm(tl_onnx_export *out, const char *operation) {
    const tl_parameter *mean = tl_export_find(out, "running_mean"), *variance = tl_export_find(out, "running_var");
    double epsilon = TL_SETTING(double, out, "epsilon");
    const char *x = tl_export_input(out, 0);
    if (mean && mean->shape.rank == 1) {
        const char *weight = stored_or(out, "weight", 1), *bias = stored_or(out, "bias", 0),
                   *centre = tl_export_parameter(out, mean);
        x = TL_NODE(out, operation, x, weight, bias, centre, tl_export_parameter(out, variance));
        tl_export_set_number(out, "epsilon", epsilon);
        return x;
    }
    x = TL_NODE(out, "Sub", x, mean ? tl_export_parameter(out, mean) : mean_over_batch(out, x));
    const char *spread = mean ? tl_export_parameter(out, variance) : mean_over_batch(out, TL_NODE(out, "Mul", x, x));
    return scale_and_shift(out,
                           TL_NODE(out, "Div", x, TL_NODE(out, "Sqrt", tl_export_affine(out, spread, 1, epsilon))));
}

static const char *write_group_norm(tl_onnx_export *out, const char *operation) {
    const tl_layer *layer = out->layer;
    const char *x = tl_export_reshape(out, tl_export_input(out, 0),
                                      TL_SHAPE(layer->groups, tl_shape_count(&layer->shape) / layer->groups));
    const char *ones = filled(out, layer->groups, 1);
    x = TL_NODE(out, operation, x, ones, filled(out, layer->groups, 0));
    tl_export_set_number(out, "epsilon", TL_SETTING(double, out, "epsilon"));
    return scale_and_shift(out, tl_export_reshape(out, x, layer->shape));
}

static const char *mean_across_channels(tl_onnx_export *out, const char *x, int64_t size) {
    const tl_shape *shape = &out->layer->shape;
    tl_window window = tl_export_across(&(tl_window){1, {size}, {1}, {1}, {(size - 1) / 2}, {size / 2}});
    tl_shape plane = TL_SHAPE(1, shape->dims[0], tl_shape_count(shape) / shape->dims[0]);
    return tl_export_reshape(
        out, tl_export_average(out, tl_export_reshape(out, x, plane), plane, &window, TL_BY_WINDOW), *shape);
}

static const char *write_lrn(tl_onnx_export *out, const char *operation) {
    const tl_layer *layer = out->layer;
    int64_t size = TL_SETTING(int64_t, out, "size");
    double alpha = TL_SETTING(double, out, "alpha"), beta = TL_SETTING(double, out, "beta"),
           k = TL_SETTING(double, out, "k");
    bool is_across = tl_export_chooses(out, "mode", "across");
    const char *x = tl_export_input(out, 0);
    if (is_across && size % 2 == 1 && layer->shape.rank == 3 && alpha > 0 && beta > 0) { /* all that runtimes take */
        x = TL_NODE(out, operation, x);
        tl_export_set_integer(out, "size", size);
        tl_export_set_number(out, "alpha", alpha);
        tl_export_set_number(out, "beta", beta);
        tl_export_set_number(out, "bias", k);
        return x;
    }
    const char *energy = TL_NODE(out, "Mul", x, x);
    energy = is_across ? mean_across_channels(out, energy, size)
                       : tl_export_average(out, energy, layer->shape, &layer->sliding, TL_BY_WINDOW);
    energy = tl_export_affine(out, energy, alpha, k);
    return TL_NODE(out, "Mul", x, TL_NODE(out, "Pow", energy, tl_export_number(out, -beta)));
}

const tl_onnx_writer tl_export_normalisations[] = {
    {"batch_norm", write_batch_norm, "BatchNormalization"},
    {"group_norm", write_group_norm, "InstanceNormalization"},
    {"lrn", write_lrn, "LRN"},
    {0},
};
