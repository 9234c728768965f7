/* Marvin's types of layer, with their keys and defaults. */
#include "formats/marvin/marvin.h"

#include "core/numbers.h"
#include "formats/marvin/weights.h"

#define KEY_FOR(name, kind, field) name, kind, .offset = offsetof(tl_marvin_entry, field)
#define KEY(field, kind) KEY_FOR(#field, kind, field)
#define CHOICES(...)                                                                                                   \
    .choices = (const char *const[]) {                                                                                 \
        __VA_ARGS__, NULL                                                                                              \
    }
#define MODES(...) KEY(mode, TL_KEY_CHOICE), CHOICES(__VA_ARGS__)
#define KNOWN(name) name, .kind = TL_KEY_CUSTOM
#define REQUIRED .required = true

static const tl_key common_keys[] = {
    {KNOWN("type")},
    {KEY(name, TL_KEY_TEXT), REQUIRED},
    {KEY(phase, TL_KEY_CHOICE), CHOICES("TrainingTesting", "Training", "Testing")},
    {KNOWN("in")},
    {KNOWN("out")},
    {0},
};

static const char *const filler_names[] = {"Xavier", "Gaussian", "Constant", NULL};

static const tl_key parameter_keys[] = {
    {KEY(train_me, TL_KEY_FLAG)},
    {KEY_FOR("weight_lr_mult", TL_KEY_NUMBER, weight.lr_mult), TL_AT_LEAST(0)},
    {KEY_FOR("weight_filler", TL_KEY_CHOICE, weight.filler), .choices = filler_names},
    {KEY_FOR("weight_filler_param", TL_KEY_NUMBER, weight.filler_param), TL_ANY_NUMBER},
    {KEY_FOR("bias_lr_mult", TL_KEY_NUMBER, bias.lr_mult), TL_AT_LEAST(0)},
    {KEY_FOR("bias_filler", TL_KEY_CHOICE, bias.filler), .choices = filler_names},
    {KEY_FOR("bias_filler_param", TL_KEY_NUMBER, bias.filler_param), TL_ANY_NUMBER},
    {0},
};

static const tl_key product_keys[] = {
    {KEY(num_output, TL_KEY_INTEGER), TL_EXTENT_FROM(1), REQUIRED},
    {KEY_FOR("weight_decay_mult", TL_KEY_NUMBER, weight.decay_mult), TL_AT_LEAST(0)},
    {KEY_FOR("bias_decay_mult", TL_KEY_NUMBER, bias.decay_mult), TL_AT_LEAST(0)},
    {0},
};

static const tl_key window_keys[] = {
    {KEY(window, TL_KEY_AXES), TL_EXTENT_FROM(1), REQUIRED},
    {KEY(stride, TL_KEY_AXES), TL_EXTENT_FROM(1)},
    {KEY(padding, TL_KEY_AXES), TL_EXTENT_FROM(0)},
    {0},
};

static const tl_key convolution_keys[] = {
    {KEY(upscale, TL_KEY_AXES), TL_EXTENT_FROM(1)},
    {KEY(group, TL_KEY_INTEGER), TL_EXTENT_FROM(1)},
    {KNOWN("fwdAlgo")},
    {KNOWN("bwdDataAlgo")},
    {KNOWN("bwdFilterAlgo")},
    {0},
};

static const tl_key inner_product_keys[] = {{KEY(bias_term, TL_KEY_FLAG)}, {0}};
static const tl_key lstm_keys[] = {{KNOWN("debug_mode")}, {0}};
static const tl_key batch_norm_keys[] = {
    {MODES("PerActivation", "Spatial")}, {KEY(epsilon, TL_KEY_NUMBER), TL_POSITIVE}, {0}};
static const tl_key pooling_keys[] = {{MODES("max", "average_include", "average_exclude")}, {0}};
static const tl_key activation_keys[] = {{MODES("ReLU", "Sigmoid", "TanH")}, {0}};
static const tl_key dropout_keys[] = {{KEY(dropout_rate, TL_KEY_NUMBER), TL_FRACTION}, {0}};
static const tl_key softmax_keys[] = {{KNOWN("stable_gradient")}, {0}};
static const tl_key reshape_keys[] = {{KEY(shape, TL_KEY_INTEGERS), TL_EXTENT_FROM(-1), REQUIRED}, {0}};
static const tl_key roi_keys[] = {{KEY(shape, TL_KEY_INTEGERS), TL_EXTENT_FROM(0), REQUIRED}, {0}};
static const tl_key roi_pooling_keys[] = {{KEY(spatial_scale, TL_KEY_NUMBER), TL_POSITIVE, REQUIRED}, {0}};

static const tl_key lrn_keys[] = {
    {MODES("CrossChannel", "DivisiveNormalization")},
    {KEY(local_size, TL_KEY_INTEGER), TL_EXTENT_FROM(1)},
    {KEY(alpha, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(beta, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY(k, TL_KEY_NUMBER), TL_POSITIVE},
    {0},
};

static const tl_key element_wise_keys[] = {
    {MODES("ElementWise_SUM", "ElementWise_EQL", "ElementWise_MUL", "ElementWise_MIN", "ElementWise_MAX"), REQUIRED},
    {KEY(last_in_is_coeff, TL_KEY_FLAG)},
    {KEY_FOR("coeff", TL_KEY_NUMBERS, values), TL_ANY_NUMBER},
    {0},
};

static const tl_key loss_keys[] = {
    {MODES("MultinomialLogistic_StableSoftmax", "MultinomialLogistic", "SmoothL1", "EuclideanSSE", "Contrastive",
           "HingeL1", "HingeL2", "SigmoidCrossEntropy", "Infogain"),
     REQUIRED},
    {KEY(loss_weight, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {KEY_FOR("loss_weights", TL_KEY_NUMBERS, values), TL_AT_LEAST(0)},
    {KEY(margin, TL_KEY_NUMBER), TL_AT_LEAST(0)},
    {0},
};

static const tl_key batch_keys[] = {
    {KEY(batch_size, TL_KEY_INTEGER), TL_EXTENT_FROM(1)}, {KEY(random, TL_KEY_FLAG)}, {0}};

static const tl_key memory_data_keys[] = {
    {KNOWN("file_data"), REQUIRED},
    {KNOWN("file_mean")},
    {KEY(scale, TL_KEY_NUMBERS), TL_ANY_NUMBER},
    {KEY(mean, TL_KEY_NUMBERS), TL_ANY_NUMBER},
    {0},
};

static const tl_key disk_data_keys[] = {
    {KNOWN("file_data"), REQUIRED}, {KNOWN("file_mean")},
    {KEY(file_label, TL_KEY_TEXT)}, {KEY_FOR("size_crop", TL_KEY_INTEGERS, shape), TL_EXTENT_FROM(1), REQUIRED},
    {KEY(mirror, TL_KEY_FLAG)},     {0},
};

static const tl_key image_data_keys[] = {
    {KNOWN("file_list"), REQUIRED},
    {KEY(file_label, TL_KEY_TEXT), REQUIRED},
    {KEY_FOR("image_output", TL_KEY_INTEGERS, shape), TL_EXTENT_FROM(1), REQUIRED},
    {KEY_FOR("mean_value", TL_KEY_NUMBERS, mean), TL_ANY_NUMBER, REQUIRED},
    {0},
};

static const tl_key place_holder_keys[] = {
    {KEY_FOR("dim", TL_KEY_INTEGERS, shape), TL_EXTENT_FROM(1), REQUIRED}, {KNOWN("file_mean")}, {0}};
static const tl_key tensor_keys[] = {{KNOWN("files"), REQUIRED}, {0}};
static const tl_key constant_keys[] = {{KEY_FOR("data", TL_KEY_NUMBERS, values), TL_ANY_NUMBER, REQUIRED}, {0}};

enum { LONGEST_SEQUENCE = 1 << 24 };

static const tl_key generation_keys[] = {
    {KEY(map2char, TL_KEY_TEXT), REQUIRED},
    {KEY(length, TL_KEY_INTEGER), .low = 1, .high = LONGEST_SEQUENCE, REQUIRED},
    {KEY(seed, TL_KEY_INTEGER), TL_EXTENT_FROM(0), REQUIRED},
    {KEY(result, TL_KEY_TEXT), REQUIRED},
    {0},
};

static const tl_marvin_type types[] = {
    {"MemoryData", tl_marvin_memory_data, {batch_keys, memory_data_keys}, TL_IN_TRAINING},
    {"DiskData", tl_marvin_disk_data, {batch_keys, disk_data_keys}, TL_IN_TRAINING},
    {"ImageData", tl_marvin_image_data, {batch_keys, image_data_keys}, TL_IN_TRAINING},
    {"PlaceHolderData", tl_marvin_place_holder, {place_holder_keys}, TL_IN_TESTING},
    {"SequenceGeneration", tl_marvin_generation, .keys = {generation_keys}},
    {"Tensor", tl_marvin_tensor, .keys = {tensor_keys}},
    {"Constant", tl_marvin_constant, .keys = {constant_keys}},
    {"Convolution", tl_marvin_convolution, .keys = {parameter_keys, product_keys, window_keys, convolution_keys}},
    {"Deconvolution", tl_marvin_deconvolution, .keys = {parameter_keys, product_keys, window_keys, convolution_keys}},
    {"InnerProduct", tl_marvin_inner_product, .keys = {parameter_keys, product_keys, inner_product_keys}},
    {"LSTM", tl_marvin_lstm, .keys = {parameter_keys, product_keys, lstm_keys}},
    {"BatchNormalization", tl_marvin_batch_norm, .keys = {parameter_keys, batch_norm_keys}},
    {"Pooling", tl_marvin_pooling, .keys = {window_keys, pooling_keys}},
    {"Activation", tl_marvin_activation, .keys = {activation_keys}},
    {"Dropout", tl_marvin_dropout, .keys = {dropout_keys}},
    {"Softmax", tl_marvin_softmax, .keys = {softmax_keys}},
    {"LRN", tl_marvin_lrn, .keys = {lrn_keys}},
    {"Reshape", tl_marvin_reshape, .keys = {reshape_keys}},
    {"Concat", .translate = tl_marvin_concat},
    {"ElementWise", tl_marvin_element_wise, .keys = {element_wise_keys}},
    {"ROI", tl_marvin_roi, .keys = {roi_keys}},
    {"ROIPooling", tl_marvin_roi_pooling, .keys = {roi_keys, roi_pooling_keys}},
    {"Loss", tl_marvin_loss, .keys = {loss_keys}},
};

static talus_status find_type(const tl_key_reader *reader, json_t *object, const tl_marvin_type **type) {
    const char *names[TL_LENGTH(types) + 1] = {0};
    for (int i = 0; i < TL_LENGTH(types); i++)
        names[i] = types[i].name;
    int index = 0;
    json_t *name = json_object_get(object, "type");
    if (!name)
        return tl_fail(TALUS_BAD_INPUT, "the key \"type\" is missing; add it");
    TL_TRY(tl_read_value(reader, name, &(tl_key){"type", TL_KEY_CHOICE, .choices = names}, &index));
    *type = &types[index];
    return TALUS_OK;
}

static tl_marvin_entry default_entry(const tl_marvin_type *type) {
    tl_marvin_entry entry = {.type = type,
                             .has_weights = type->keys[0] == parameter_keys,
                             .phase = type->phase,
                             .group = 1,
                             .local_size = 5,
                             .weight = {TL_FILL_XAVIER, .lr_mult = 1, .decay_mult = 1},
                             .bias = {TL_FILL_CONSTANT, .lr_mult = 2, .decay_mult = 1},
                             .train_me = true,
                             .bias_term = true,
                             .dropout_rate = 0.5,
                             .alpha = 1e-4,
                             .beta = 0.75,
                             .k = 1,
                             .epsilon = 1e-5,
                             .loss_weight = 1,
                             .margin = 1,
                             .batch_size = type->keys[0] == batch_keys ? 64 : 0,
                             .random = type->keys[0] == batch_keys};
    if (type->translate == tl_marvin_batch_norm) {
        entry.weight = (tl_marvin_parameter){TL_FILL_CONSTANT, 1, .lr_mult = 1, .decay_mult = 1};
        entry.bias = (tl_marvin_parameter){TL_FILL_CONSTANT, 0.001, .lr_mult = 1, .decay_mult = 1};
    }
    return entry;
}

static talus_status remove_spaces(tl_arena *arena, json_t *value) {
    for (size_t i = 0; i < json_array_size(value); i++)
        TL_TRY(remove_spaces(arena, json_array_get(value, i)));
    if (!json_is_string(value))
        return TALUS_OK;
    const char *word = tl_marvin_without_spaces(arena, json_string_value(value));
    return word && json_string_set(value, word) == 0 ? TALUS_OK : tl_out_of_memory();
}

talus_status tl_marvin_tidy(tl_arena *arena, json_t *object) {
    static const char *const words[] = {"type",          "phase",       "mode",   "in",          "out",      "result",
                                        "weight_filler", "bias_filler", "solver", "regularizer", "lr_policy"};
    for (int i = 0; i < TL_LENGTH(words); i++)
        TL_TRY(remove_spaces(arena, json_object_get(object, words[i])));
    for (void *at = json_object_iter(object), *next = NULL; at; at = next) {
        next = json_object_iter_next(object, at);
        const json_t *value = json_object_iter_value(at);
        if (json_is_array(value) && json_array_size(value) == 0)
            json_object_del(object, json_object_iter_key(at));
    }
    return TALUS_OK;
}

static talus_status read_texts(const tl_key_reader *reader, json_t *object, const char *key, tl_marvin_texts *texts) {
    return tl_read_texts(reader, json_object_get(object, key), key, &texts->items, &texts->count);
}

talus_status tl_marvin_read_entry(const tl_key_reader *reader, json_t *object, tl_marvin_entry *entry) {
    const tl_marvin_type *type = NULL;
    TL_TRY(tl_marvin_tidy(&reader->model->arena, object));
    TL_TRY(find_type(reader, object, &type));
    *entry = default_entry(type);
    entry->place = reader->place;
    const tl_key *const *keys = type->keys;
    TL_TRY(tl_read_keys(reader, object, TL_TABLES(common_keys, keys[0], keys[1], keys[2], keys[3]), entry));
    TL_TRY(read_texts(reader, object, "in", &entry->in));
    TL_TRY(read_texts(reader, object, "out", &entry->out));
    TL_TRY(read_texts(reader, object, "file_mean", &entry->file_mean));
    const char *files = keys[1] == image_data_keys ? "file_list" : "file_data";
    TL_TRY(read_texts(reader, object, keys[0] == tensor_keys ? "files" : files, &entry->files));
    if (keys[0] == place_holder_keys)
        entry->batch_size = entry->shape.values[0];
    if (keys[0] == generation_keys)
        entry->batch_size = 1;
    return TALUS_OK;
}
