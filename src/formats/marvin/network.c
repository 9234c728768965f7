/* Marvin's network. Its layers run in the file's order and write named responses, perhaps in place, so a response means
 * the last layer that wrote it. */
#include "formats/marvin/marvin.h"

#include "core/suggest.h"

#include <string.h>

typedef struct network {
    tl_key_reader reader;
    json_t *writers;    /* for each response, the name of its layer */
    const char *labels; /* the response that holds them, or NULL */
    const char *inputs; /* the data layers' other response, once one has been read */
    const char *judged; /* the layer that the loss reads, once one has been read */
    bool has_data[2];   /* for training, and for testing */
} network;

bool tl_is_marvin_json(const json_t *root) {
    const json_t *layers = json_object_get(root, "layers");
    for (size_t i = 0; i < json_array_size(layers); i++) {
        const json_t *entry = json_array_get(layers, i);
        const char *type = json_string_value(json_object_get(entry, "type"));
        if (type && *type >= 'A' && *type <= 'Z' && json_object_get(entry, "out"))
            return true;
    }
    return false;
}

static talus_status set_writer(network *net, const char *response, const char *layer) {
    return json_object_set_new(net->writers, response, json_string(layer)) ? tl_out_of_memory() : TALUS_OK;
}

static talus_status find_writer(network *net, const char *response, const char **layer) {
    const char *name = json_string_value(json_object_get(net->writers, response));
    if (name) {
        *layer = tl_arena_format(&net->reader.model->arena, "%s", name);
        return *layer ? TALUS_OK : tl_out_of_memory();
    }
    if (net->labels && strcmp(response, net->labels) == 0)
        return tl_fail(TALUS_BAD_INPUT, "it reads the labels \"%s\", which in talus only the loss can", response);
    tl_suggestion suggestion = {.word = response};
    for (void *at = json_object_iter(net->writers); at; at = json_object_iter_next(net->writers, at))
        tl_suggestion_offer(&suggestion, json_object_iter_key(at));
    return tl_fail(TALUS_BAD_INPUT, "no layer before it writes its input \"%.200s\"%s", response,
                   tl_did_you_mean(suggestion.nearest).text);
}

/* "scale" and "mean" have an entry for each output. */
static talus_status read_by_output(network *net, json_t *entry, const char *name, size_t data, double *number) {
    json_t *list = json_object_get(entry, name);
    double neutral = *number;
    for (size_t i = 0; i < 2 && tl_marvin_item(list, i); i++) {
        double value = 0;
        TL_TRY(tl_read_value(&net->reader, tl_marvin_item(list, i), &(tl_key){name, TL_KEY_NUMBER, TL_ANY_NUMBER},
                             &value));
        if (i == data) {
            *number = value;
            net->reader.model->columns[0].preprocessing.stated = true;
        } else if (value != neutral) {
            return tl_fail(TALUS_BAD_INPUT,
                           "\"%s\" has an entry for each output, not each channel, and talus does not "
                           "change labels; give the inputs' alone",
                           name);
        }
    }
    return TALUS_OK;
}

static talus_status read_preprocessing(network *net, json_t *entry, size_t data) {
    tl_model *model = net->reader.model;
    double scale = 1, mean = 0;
    TL_TRY(read_by_output(net, entry, "scale", data, &scale));
    TL_TRY(read_by_output(net, entry, "mean", data, &mean));
    if (net->inputs && (scale != model->columns[0].preprocessing.scale || mean != model->columns[0].preprocessing.mean))
        return tl_fail(TALUS_BAD_INPUT, "its scale and mean differ from the other data layer's, and a talus model has "
                                        "one of each; make them the same");
    model->columns[0].preprocessing.scale = scale;
    model->columns[0].preprocessing.mean = mean;
    const char *mean_file = json_string_value(tl_marvin_item(json_object_get(entry, "file_mean"), data));
    if (mean_file && *mean_file)
        tl_notify(net->reader.lenient->notices,
                  "%s: %s: talus does not subtract \"file_mean\"; subtract %.200s from the data first", model->source,
                  net->reader.place, mean_file);
    return TALUS_OK;
}

static talus_status read_dim(network *net, json_t *dim) {
    static const tl_key key = {"dim", TL_KEY_SHAPE, TL_EXTENT_FROM(1)};
    json_array_remove(dim, 0); /* the batch */
    return tl_read_value(&net->reader, dim, &key, &net->reader.model->columns[0].shape);
}

static talus_status read_files(network *net, json_t *entry, const tl_marvin_layer *marvin, size_t data) {
    tl_model *model = net->reader.model;
    const char **files = NULL;
    int count = 0;
    TL_TRY(tl_read_texts(&net->reader, json_object_get(entry, "file_data"), "file_data", &files, &count));
    if (count != marvin->out_count)
        return tl_fail(TALUS_BAD_INPUT, "it has %d files for %d outputs; give one for each", count, marvin->out_count);
    const char *both = count == 1 ? files[0] : tl_arena_format(&model->arena, "%s,%s", files[data], files[1 - data]);
    if (!both)
        return tl_out_of_memory();
    bool trains = marvin->phase != TL_MARVIN_TESTING;
    if (trains || !model->training.data)
        model->training.batch = marvin->batch_size;
    if (trains) {
        model->training.data = both;
        model->training.shuffle = marvin->random;
    }
    if (marvin->phase != TL_MARVIN_TRAINING)
        model->training.test = both;
    return TALUS_OK;
}

static talus_status read_data(network *net, json_t *entry, const tl_marvin_layer *marvin) {
    bool trains = marvin->phase != TL_MARVIN_TESTING, tests = marvin->phase != TL_MARVIN_TRAINING;
    size_t data = marvin->out_count == 2 && net->labels && strcmp(marvin->out[0], net->labels) == 0;
    if (marvin->out_count < 1 || marvin->out_count > 2 || (trains && net->has_data[0]) || (tests && net->has_data[1]) ||
        (net->inputs && strcmp(net->inputs, marvin->out[data]) != 0))
        return tl_fail(TALUS_BAD_INPUT,
                       "talus reads one input and its labels; give each phase one data layer, with the "
                       "same one or two names in \"out\"");
    if (marvin->out_count == 2 && net->labels && strcmp(marvin->out[1 - data], net->labels) != 0)
        return tl_fail(TALUS_BAD_INPUT, "it does not write \"%.200s\", the loss's labels; name them in \"out\"",
                       net->labels);
    TL_TRY(read_preprocessing(net, entry, data));
    bool has_files = json_object_get(entry, "file_data") != NULL;
    TL_TRY(has_files ? read_files(net, entry, marvin, data) : read_dim(net, json_object_get(entry, "dim")));
    if (!net->inputs)
        TL_TRY(set_writer(net, marvin->out[data], net->reader.model->layers[0].name));
    net->inputs = marvin->out[data];
    net->has_data[0] |= trains;
    net->has_data[1] |= tests;
    return TALUS_OK;
}

static talus_status read_loss(network *net, const tl_marvin_layer *marvin) {
    tl_model *model = net->reader.model;
    if (marvin->in_count != 2)
        return tl_fail(TALUS_BAD_INPUT, "talus's loss takes a prediction and labels, not %d inputs", marvin->in_count);
    const char *judged = NULL;
    TL_TRY(find_writer(net, marvin->in[0], &judged));
    if (net->judged && strcmp(net->judged, judged) != 0)
        return tl_fail(TALUS_BAD_INPUT, "talus trains with one loss, and \"%s\" has one already; remove one",
                       net->judged);
    if (!net->judged)
        model->training.gradient_scale = 0;
    if (marvin->phase != TL_MARVIN_TESTING)
        model->training.gradient_scale += marvin->loss_weight;
    tl_measure loss;
    TL_TRY(tl_default_measure("cross_entropy", true, &loss));
    TL_TRY(net->judged ? TALUS_OK : tl_model_add_measure(model, &loss, true));
    net->judged = judged;
    return TALUS_OK;
}

static talus_status add_layer(network *net, tl_marvin_layer *marvin) {
    tl_layer *layer = &marvin->layer;
    if (marvin->out_count != 1)
        return tl_fail(TALUS_BAD_INPUT, "it has %d outputs, and a talus layer has one; name one in \"out\"",
                       marvin->out_count);
    if (marvin->phase != TL_MARVIN_BOTH && json_object_get(net->writers, marvin->out[0]))
        return tl_fail(TALUS_BAD_INPUT,
                       "it changes \"%.200s\" in one phase only, which talus cannot; remove \"phase\" or the layer",
                       marvin->out[0]);
    layer->input_names = marvin->in;
    layer->input_count = marvin->in_count;
    for (int i = 0; i < layer->input_count; i++)
        TL_TRY(find_writer(net, marvin->in[i], &layer->input_names[i]));
    TL_TRY(tl_model_add_layer(net->reader.model, layer));
    return set_writer(net, marvin->out[0], layer->name);
}

/* Keys are read for all entries before any is connected: a layer that talus lacks explains more than its effects do. */
static talus_status read_entry(network *net, json_t *entry, tl_marvin_layer *marvin, bool connects) {
    if (!connects) {
        TL_TRY(tl_marvin_read_layer(&net->reader, entry, marvin));
        if (marvin->role == TL_MARVIN_LOSS && marvin->in_count > 1)
            net->labels = marvin->in[1];
        return TALUS_OK;
    }
    if (marvin->role == TL_MARVIN_DATA)
        return read_data(net, entry, marvin);
    return marvin->role == TL_MARVIN_LOSS ? read_loss(net, marvin) : add_layer(net, marvin);
}

static talus_status read_entries(network *net, json_t *layers) {
    tl_arena *arena = &net->reader.model->arena;
    size_t count = json_array_size(layers);
    if (count > TL_MAX_LAYERS)
        return tl_fail(TALUS_BAD_INPUT, "the model has more than %d layers, which is the limit", TL_MAX_LAYERS);
    tl_marvin_layer *read = tl_arena_alloc(arena, count + 1, sizeof *read);
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < count; i++) {
            json_t *entry = json_array_get(layers, i);
            const char *name = json_string_value(json_object_get(entry, "name"));
            net->reader.place =
                name ? tl_arena_format(arena, "layer \"%.200s\"", name) : tl_arena_format(arena, "layer %zu", i + 1);
            if (!read || !net->reader.place)
                return tl_out_of_memory();
            talus_status status = read_entry(net, entry, &read[i], pass == 1);
            if (status != TALUS_OK)
                return tl_fail_at(status, "%s", net->reader.place);
        }
    return TALUS_OK;
}

static talus_status read_sections(network *net, json_t *root) {
    static const tl_key top_keys[] = {
        {"train", .kind = TL_KEY_CUSTOM}, {"test", .kind = TL_KEY_CUSTOM}, {"layers", .kind = TL_KEY_CUSTOM}, {0}};
    static const tl_key test_keys[] = {{"GPU", .kind = TL_KEY_CUSTOM},
                                       {"debug_mode", .kind = TL_KEY_CUSTOM},
                                       {"display_iter", .kind = TL_KEY_CUSTOM},
                                       {0}};
    const tl_read_options *options = net->reader.lenient;
    for (int i = 0; i < options->override_count; i++)
        TL_TRY(tl_apply_override(root, options->overrides[i]));
    net->reader.place = "top level";
    TL_TRY(tl_read_keys(&net->reader, root, TL_TABLES(top_keys), net));
    TL_TRY(read_entries(net, json_object_get(root, "layers")));
    json_t *test = json_object_get(root, "test");
    net->reader.place = "test";
    talus_status status = test ? tl_read_keys(&net->reader, test, TL_TABLES(test_keys), net) : TALUS_OK;
    if (status == TALUS_OK) {
        net->reader.place = "train";
        status = tl_marvin_read_solver(&net->reader, json_object_get(root, "train"));
    }
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", net->reader.place);
}

talus_status tl_read_marvin_json(json_t *root, const tl_read_options *options, tl_model *model) {
    network net = {.reader = {.model = model, .lenient = options}, .writers = json_object()};
    TL_TRY(tl_model_add_input(model, &(tl_model_column){"input", .preprocessing = tl_default_preprocessing}));
    talus_status status = net.writers ? read_sections(&net, root) : tl_out_of_memory();
    json_decref(net.writers);
    if (status != TALUS_OK)
        return tl_fail_at(status, "%s", model->source);
    tl_reference output = {.name = net.judged ? net.judged : model->layers[model->layer_count - 1].name};
    model->outputs = tl_arena_copy(&model->arena, &output, sizeof output);
    model->output_count = 1;
    TL_TRY(model->outputs ? tl_model_link(model) : tl_out_of_memory());
    if (net.judged && !tl_ends_in_softmax(&model->layers[model->outputs[0].layer]))
        tl_notify(options->notices, "%s: layer \"%s\": the loss expects a Softmax after it; talus applies one",
                  model->source, net.judged);
    return TALUS_OK;
}
