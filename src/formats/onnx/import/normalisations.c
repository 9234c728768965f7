/* Normalisation over the batch, an instance, a group, the last axes or neighbouring channels. */
#include "formats/onnx/import/import.h"

static const double usual_epsilon = 1e-5;

static tl_onnx_value add_normalisation(tl_onnx_import *in, tl_onnx_value x, json_t *keys, int tensors) {
    static const char *const roles[] = {"weight", "bias", "running_mean", "running_var"};
    tl_shape shape = tl_onnx_image_shape(in, &x, 0);
    x = tl_onnx_apply_to_image(in, x, keys, shape);
    for (int i = 0; i < tensors; i++)
        tl_onnx_store(in, x.layer, roles[i], tl_onnx_constant_input(in, i + 1), TL_SHAPE(shape.dims[0]));
    x.is_learned = true;
    return x;
}

static tl_onnx_value import_batch_norm(tl_onnx_import *in, const char *type) {
    bool trains = tl_onnx_integer(in, "training_mode", 0);
    json_t *keys =
        json_pack("{s:s, s:f, s:f, s:s}", "type", type, "epsilon", tl_onnx_number(in, "epsilon", usual_epsilon),
                  "momentum", 1 - tl_onnx_number(in, "momentum", 0.9), "statistics", trains ? "batch" : "running");
    return add_normalisation(in, tl_onnx_input(in, 0), keys, trains ? 2 : 4);
}

static json_t *group_keys(const tl_onnx_import *in, const char *type, int64_t groups, bool affine) {
    return json_pack("{s:s, s:I, s:f, s:b}", "type", type, "groups", (json_int_t)groups, "epsilon",
                     tl_onnx_number(in, "epsilon", usual_epsilon), "affine", affine);
}

/* PyTorch writes its GroupNorm as one of these with ones and zeros, which are no weights. */
static tl_onnx_value import_instance_norm(tl_onnx_import *in, const char *type) {
    tl_onnx_value x = tl_onnx_input(in, 0), weight = tl_onnx_input(in, 1), bias = tl_onnx_input(in, 2);
    bool affine =
        tl_onnx_is_named(&weight, "weight") || !tl_onnx_is_all(in, &weight, 1) || !tl_onnx_is_all(in, &bias, 0);
    return add_normalisation(in, x, group_keys(in, type, tl_onnx_image_shape(in, &x, 0).dims[0], affine),
                             affine ? 2 : 0);
}

static tl_onnx_value import_group_norm(tl_onnx_import *in, const char *type) {
    if (in->file->opset < 21)
        return tl_onnx_lacks(in, "the form that this had before opset 21");
    return add_normalisation(in, tl_onnx_input(in, 0), group_keys(in, type, tl_onnx_integer(in, "num_groups", 1), true),
                             2);
}

static tl_onnx_value import_layer_norm(tl_onnx_import *in, const char *detail) {
    (void)detail;
    tl_onnx_value x = tl_onnx_input(in, 0);
    unsigned axes = (1U << x.shape.rank) - (1U << tl_onnx_axis(in, tl_onnx_integer(in, "axis", -1), x.shape.rank));
    tl_onnx_value mean = tl_onnx_reduced(in, x, "mean", axes);
    x = tl_onnx_combined(in, "subtract", x, mean);
    tl_onnx_value variance = tl_onnx_reduced(in, tl_onnx_power(in, x, 1, 0, 2), "mean", axes);
    tl_onnx_value factor = tl_onnx_power(in, variance, 1, tl_onnx_number(in, "epsilon", usual_epsilon), -0.5);
    tl_onnx_set_output(in, 1, mean);
    tl_onnx_set_output(in, 2, factor);
    x = tl_onnx_combined(in, "multiply", x, factor);
    x.is_learned = true;
    x = tl_onnx_combined(in, "multiply", x, tl_onnx_input(in, 1));
    return tl_onnx_has_input(in, 2) ? tl_onnx_combined(in, "add", x, tl_onnx_input(in, 2)) : x;
}

static tl_onnx_value import_lrn(tl_onnx_import *in, const char *type) {
    tl_onnx_value x = tl_onnx_input(in, 0);
    json_t *keys = json_pack("{s:s, s:I, s:f, s:f, s:f}", "type", type, "size",
                             (json_int_t)tl_onnx_integer(in, "size", 0), "alpha", tl_onnx_number(in, "alpha", 1e-4),
                             "beta", tl_onnx_number(in, "beta", 0.75), "k", tl_onnx_number(in, "bias", 1));
    return tl_onnx_apply_to_image(in, x, keys, tl_onnx_image_shape(in, &x, 0));
}

const tl_onnx_operation tl_onnx_normalisations[] = {
    {"BatchNormalization", import_batch_norm, "batch_norm"},
    {"GroupNormalization", import_group_norm, "group_norm"},
    {"InstanceNormalization", import_instance_norm, "group_norm"},
    {"LRN", import_lrn, "lrn"},
    {"LayerNormalization", import_layer_norm, NULL},
    {0},
};
