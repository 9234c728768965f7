/* Marvin's types of layer: their keys, their defaults, and the talus layer that each becomes. */
#include "formats/marvin/marvin.h"

#include "core/numbers.h"

#include <math.h>

#define KEY(name, kind, field) name, kind, .offset = offsetof(tl_marvin_layer, field)
#define CHOICES(...)                                                                                                   \
    .choices = (const char *const[]) {                                                                                 \
        __VA_ARGS__, NULL                                                                                              \
    }
#define KNOWN(name) name, .kind = TL_KEY_CUSTOM

static const tl_key common_keys[] = {
    {KNOWN("type")},
    {KEY("name", TL_KEY_TEXT, layer.name), .required = true},
    {KEY("phase", TL_KEY_CHOICE, phase), CHOICES("TrainingTesting", "Training", "Testing")},
    {KNOWN("in")},
    {KNOWN("out")},
    {0},
};

enum { XAVIER, GAUSSIAN, CONSTANT };
static const char *const filler_names[] = {"Xavier", "Gaussian", "Constant", NULL};

static const tl_key parameter_keys[] = {
    {KEY("num_output", TL_KEY_INTEGER, layer.width), TL_EXTENT_FROM(1), .required = true},
    {KEY("train_me", TL_KEY_FLAG, train_me)},
    {KEY("weight_lr_mult", TL_KEY_NUMBER, layer.weight.lr_multiplier), TL_AT_LEAST(0)},
    {KEY("weight_decay_mult", TL_KEY_NUMBER, layer.weight.decay_multiplier), TL_AT_LEAST(0)},
    {KEY("weight_filler", TL_KEY_CHOICE, weight_filler), .choices = filler_names},
    {KEY("weight_filler_param", TL_KEY_NUMBER, layer.weight.init_value), TL_ANY_NUMBER},
    {KEY("bias_lr_mult", TL_KEY_NUMBER, layer.bias.lr_multiplier), TL_AT_LEAST(0)},
    {KEY("bias_decay_mult", TL_KEY_NUMBER, layer.bias.decay_multiplier), TL_AT_LEAST(0)},
    {KEY("bias_filler", TL_KEY_CHOICE, bias_filler), .choices = filler_names},
    {KEY("bias_filler_param", TL_KEY_NUMBER, layer.bias.init_value), TL_ANY_NUMBER},
    {0},
};

static const tl_key window_keys[] = {
    {KEY("window", TL_KEY_AXES, layer.window), TL_EXTENT_FROM(1), .required = true},
    {KEY("stride", TL_KEY_AXES, layer.stride), TL_EXTENT_FROM(1)},
    {KEY("padding", TL_KEY_AXES, layer.padding), TL_EXTENT_FROM(0)},
    {0},
};

static const tl_key convolution_keys[] = {
    {KEY("upscale", TL_KEY_AXES, layer.dilation), TL_EXTENT_FROM(1)},
    {KEY("group", TL_KEY_INTEGER, layer.groups), TL_EXTENT_FROM(1)},
    {KNOWN("fwdAlgo")},
    {KNOWN("bwdDataAlgo")},
    {KNOWN("bwdFilterAlgo")},
    {0},
};

static const tl_key inner_product_keys[] = {{KEY("bias_term", TL_KEY_FLAG, layer.bias.wanted)}, {0}};

enum { MAX_POOLING, AVERAGE_INCLUDE };
static const tl_key pooling_keys[] = {
    {KEY("mode", TL_KEY_CHOICE, mode), CHOICES("max", "average_include", "average_exclude")}, {0}};

static const tl_key activation_keys[] = {{KEY("mode", TL_KEY_CHOICE, mode), CHOICES("ReLU", "Sigmoid", "TanH")}, {0}};
static const tl_key dropout_keys[] = {{KEY("dropout_rate", TL_KEY_NUMBER, layer.rate), TL_FRACTION}, {0}};
static const tl_key softmax_keys[] = {{KNOWN("stable_gradient")}, {0}};

static const char *const element_wise_modes[] = {"ElementWise_SUM", "ElementWise_EQL", "ElementWise_MUL",
                                                 "ElementWise_MIN", "ElementWise_MAX", NULL};
static const tl_key element_wise_keys[] = {
    {KEY("mode", TL_KEY_CHOICE, mode), .choices = element_wise_modes, .required = true},
    {KEY("last_in_is_coeff", TL_KEY_FLAG, last_in_is_coeff)},
    {KNOWN("coeff")},
    {0},
};

static const tl_key memory_data_keys[] = {
    {KNOWN("file_data"), .required = true},
    {KNOWN("file_mean")},
    {KNOWN("scale")},
    {KNOWN("mean")},
    {KEY("batch_size", TL_KEY_INTEGER, batch_size), TL_EXTENT_FROM(1)},
    {KEY("random", TL_KEY_FLAG, random)},
    {0},
};

static const tl_key place_holder_keys[] = {{KNOWN("dim"), .required = true}, {KNOWN("file_mean")}, {0}};

enum { LOGISTIC_MODES = 2 };
static const char *const loss_modes[] = {"MultinomialLogistic_StableSoftmax",
                                         "MultinomialLogistic",
                                         "SmoothL1",
                                         "EuclideanSSE",
                                         "Contrastive",
                                         "HingeL1",
                                         "HingeL2",
                                         "SigmoidCrossEntropy",
                                         "Infogain",
                                         NULL};
static const tl_key loss_keys[] = {
    {KEY("mode", TL_KEY_CHOICE, mode), .choices = loss_modes, .required = true},
    {KEY("loss_weight", TL_KEY_NUMBER, loss_weight), TL_AT_LEAST(0)},
    {KNOWN("loss_weights")},
    {KNOWN("margin")},
    {0},
};

static talus_status become(tl_marvin_layer *marvin, const char *type) {
    TL_TRY(tl_layer_type_find(type, &marvin->layer.type));
    marvin->layer.activation.kind = marvin->layer.type->activation;
    return TALUS_OK;
}

static void set_filler(tl_parameter_settings *settings, int filler) {
    if (filler == XAVIER)
        settings->init_value = 0;
    if (filler == GAUSSIAN)
        settings->init_value = fabs(settings->init_value);
    settings->init = filler == GAUSSIAN && settings->init_value > 0 ? TL_INIT_GAUSSIAN : TL_INIT_CONSTANT;
    if (filler == XAVIER)
        settings->init = TL_INIT_XAVIER;
}

/* Marvin's fan is a tensor's size over its first extent. For a bias that is not the layer's fan-in. */
static talus_status become_product(tl_marvin_layer *marvin, const char *type, double bias_fan) {
    tl_layer *layer = &marvin->layer;
    set_filler(&layer->weight, marvin->weight_filler);
    set_filler(&layer->bias, marvin->bias_filler);
    if (marvin->bias_filler == XAVIER) {
        layer->bias.init = TL_INIT_UNIFORM;
        layer->bias.init_value = sqrt(3 / bias_fan);
    }
    layer->frozen = !marvin->train_me;
    return become(marvin, type);
}

static talus_status finish_convolution(tl_marvin_layer *marvin) {
    return become_product(marvin, "conv", (double)marvin->layer.width);
}

static talus_status finish_inner_product(tl_marvin_layer *marvin) {
    return become_product(marvin, "dense", 1);
}

static talus_status finish_pooling(tl_marvin_layer *marvin) {
    marvin->layer.rounding = TL_ROUND_UP_ALL;
    marvin->layer.count_padding = marvin->mode <= AVERAGE_INCLUDE;
    return become(marvin, marvin->mode == MAX_POOLING ? "max_pool" : "avg_pool");
}

static talus_status finish_activation(tl_marvin_layer *marvin) {
    return become(marvin, (const char *[]){"relu", "sigmoid", "tanh"}[marvin->mode]);
}

static talus_status finish_dropout(tl_marvin_layer *marvin) {
    if (marvin->phase == TL_MARVIN_TRAINING)
        marvin->phase = TL_MARVIN_BOTH; /* it does nothing in testing anyway */
    return become(marvin, "dropout");
}

static talus_status finish_softmax(tl_marvin_layer *marvin) {
    return become(marvin, "softmax");
}

static talus_status finish_element_wise(tl_marvin_layer *marvin) {
    if (marvin->mode != 0)
        return tl_fail(TALUS_BAD_INPUT, "talus does not have the mode %s; it has ElementWise_SUM",
                       element_wise_modes[marvin->mode]);
    if (marvin->last_in_is_coeff)
        return tl_fail(TALUS_BAD_INPUT, "talus does not have \"last_in_is_coeff\"; remove it");
    return become(marvin, "add");
}

static talus_status finish_loss(tl_marvin_layer *marvin) {
    if (marvin->mode >= LOGISTIC_MODES)
        return tl_fail(TALUS_BAD_INPUT, "talus does not have the loss %s; it has %s", loss_modes[marvin->mode],
                       loss_modes[0]);
    return TALUS_OK;
}

typedef struct marvin_type {
    const char *name;
    const tl_key *keys[3]; /* none if talus lacks the type */
    talus_status (*finish)(tl_marvin_layer *marvin);
    tl_marvin_role role;
    tl_marvin_phase phase;
} marvin_type;

static const marvin_type types[] = {
    {"Convolution", {parameter_keys, window_keys, convolution_keys}, .finish = finish_convolution},
    {"InnerProduct", {parameter_keys, inner_product_keys}, .finish = finish_inner_product},
    {"Pooling", {window_keys, pooling_keys}, .finish = finish_pooling},
    {"Activation", {activation_keys}, .finish = finish_activation},
    {"Dropout", {dropout_keys}, .finish = finish_dropout},
    {"Softmax", {softmax_keys}, .finish = finish_softmax},
    {"ElementWise", {element_wise_keys}, .finish = finish_element_wise},
    {"MemoryData", {memory_data_keys}, .role = TL_MARVIN_DATA, .phase = TL_MARVIN_TRAINING},
    {"PlaceHolderData", {place_holder_keys}, .role = TL_MARVIN_DATA, .phase = TL_MARVIN_TESTING},
    {"Loss", {loss_keys}, finish_loss, .role = TL_MARVIN_LOSS},
    {.name = "DiskData"},
    {.name = "ImageData"},
    {.name = "Tensor"},
    {.name = "Constant"},
    {.name = "SequenceGeneration"},
    {.name = "Deconvolution"},
    {.name = "LRN"},
    {.name = "BatchNormalization"},
    {.name = "Reshape"},
    {.name = "Concat"},
    {.name = "ROI"},
    {.name = "ROIPooling"},
    {.name = "LSTM"},
};

static talus_status find_type(const tl_key_reader *reader, json_t *entry, const marvin_type **type) {
    const char *names[TL_LENGTH(types) + 1] = {0};
    for (int i = 0; i < TL_LENGTH(types); i++)
        names[i] = types[i].name;
    int index = 0;
    json_t *name = json_object_get(entry, "type");
    if (!name)
        return tl_fail(TALUS_BAD_INPUT, "the key \"type\" is missing; add it");
    TL_TRY(tl_read_value(reader, name, &(tl_key){"type", TL_KEY_CHOICE, .choices = names}, &index));
    *type = &types[index];
    if (!(*type)->keys[0])
        return tl_fail(TALUS_BAD_INPUT, "talus does not have Marvin's layer type %s; remove or replace the layer",
                       (*type)->name);
    return TALUS_OK;
}

/* For lists of factors that talus lacks: harmless if each is 1. */
static talus_status check_ones(json_t *entry, const char *key) {
    json_t *list = json_object_get(entry, key);
    for (size_t i = 0; tl_marvin_item(list, i); i++)
        if (json_number_value(tl_marvin_item(list, i)) != 1)
            return tl_fail(TALUS_BAD_INPUT, "talus does not have \"%s\" other than 1; remove the key", key);
    return TALUS_OK;
}

talus_status tl_marvin_read_layer(const tl_key_reader *reader, json_t *entry, tl_marvin_layer *marvin) {
    const marvin_type *type = NULL;
    TL_TRY(find_type(reader, entry, &type));
    *marvin = (tl_marvin_layer){.layer = tl_default_layer(&tl_input_layer),
                                .role = type->role,
                                .phase = type->phase,
                                .weight_filler = XAVIER,
                                .bias_filler = CONSTANT,
                                .train_me = true,
                                .random = true,
                                .batch_size = 64,
                                .loss_weight = 1};
    marvin->layer.bias.lr_multiplier = 2;
    TL_TRY(tl_read_keys(reader, entry, TL_TABLES(common_keys, type->keys[0], type->keys[1], type->keys[2]), marvin));
    TL_TRY(tl_read_texts(reader, json_object_get(entry, "in"), "in", &marvin->in, &marvin->in_count));
    TL_TRY(tl_read_texts(reader, json_object_get(entry, "out"), "out", &marvin->out, &marvin->out_count));
    if (type->keys[0] == element_wise_keys)
        TL_TRY(check_ones(entry, "coeff"));
    if (type->keys[0] == loss_keys)
        TL_TRY(check_ones(entry, "loss_weights"));
    return type->finish ? type->finish(marvin) : TALUS_OK;
}
