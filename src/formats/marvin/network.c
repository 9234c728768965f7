/* From Marvin's JSON to a talus model's, and to a description of the job that the file asks for. */
#include "formats/marvin/marvin.h"

#include <string.h>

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

/* Weights go by their layer's name, so no other layer may take it. */
static talus_status keep_name(tl_marvin *net, const tl_marvin_entry *entry) {
    if (!entry->has_weights)
        return TALUS_OK;
    bool is_taken = json_object_get(net->names, entry->name) != NULL;
    for (const tl_marvin_entry *other = net->entries; is_taken && other < entry; other++)
        if (other->has_weights && strcmp(other->name, entry->name) == 0 &&
            (other->phase == entry->phase || other->phase == TL_ALWAYS || entry->phase == TL_ALWAYS))
            return tl_fail(TALUS_BAD_INPUT, "an earlier layer with weights has that name too; rename one");
    return tl_marvin_set(net->names, entry->name, json_integer(1));
}

static talus_status read_entries(tl_marvin *net, json_t *layers) {
    size_t count = json_array_size(layers);
    if (count > TL_MAX_LAYERS)
        return tl_fail(TALUS_BAD_INPUT, "the model has more than %d layers, which is the limit", TL_MAX_LAYERS);
    net->entries = tl_arena_alloc(net->arena, count + 1, sizeof *net->entries);
    for (size_t i = 0; i < count; i++) {
        json_t *object = json_array_get(layers, i);
        const char *name = json_string_value(json_object_get(object, "name"));
        net->reader.place = name ? tl_arena_format(net->arena, "layer \"%.200s\"", name)
                                 : tl_arena_format(net->arena, "layer %zu", i + 1);
        if (!net->entries || !net->reader.place)
            return tl_out_of_memory();
        talus_status status = tl_marvin_read_entry(&net->reader, object, &net->entries[i]);
        if (status == TALUS_OK)
            status = keep_name(net, &net->entries[i]);
        if (status != TALUS_OK)
            return tl_fail_at(status, "%s", net->reader.place);
        net->entry_count++;
    }
    return TALUS_OK;
}

/* The first data layer of the training phase, else of the testing phase. */
static void choose_feeder(tl_marvin *net) {
    for (int phase = 0; phase < TL_MARVIN_PHASES; phase++)
        for (int i = 0; i < net->entry_count && !net->feeder; i++)
            if (net->entries[i].batch_size > 0 && tl_marvin_runs(&net->entries[i], phase))
                net->feeder = &net->entries[i];
}

/* With no data layer, the first Tensor's files are the data, and all of their items are one batch. */
static talus_status feed_from_tensor(tl_marvin *net) {
    for (tl_marvin_entry *entry = net->entries; entry < net->entries + net->entry_count && !net->feeder; entry++) {
        if (entry->type->translate != tl_marvin_tensor || entry->files.count == 0)
            continue;
        tl_array array;
        TL_TRY(tl_array_read(entry->files.items[0], &array));
        entry->batch_size = array.shape.rank > 0 && array.shape.dims[0] > 0 ? array.shape.dims[0] : 1;
        tl_array_release(&array);
        net->feeder = entry;
    }
    return TALUS_OK;
}

static talus_status translate_entries(tl_marvin *net) {
    choose_feeder(net);
    TL_TRY(feed_from_tensor(net));
    for (const tl_marvin_entry *entry = net->entries; entry < net->entries + net->entry_count; entry++) {
        talus_status status = entry->type->translate(net, entry);
        if (status != TALUS_OK)
            return tl_fail_at(status, "%s", entry->place);
    }
    return tl_marvin_finish_losses(net);
}

/* A column that the model leaves out, or has as a target, is no layer. */
static const char *layer_of(const tl_marvin_value *value) {
    return value->column && !value->column->is_input ? NULL : value->layer;
}

static json_t *describe_value(const tl_marvin_value *value, int phase) {
    if (!value->writer)
        return json_null();
    return json_pack("{ss? ss? so*}", "layer", layer_of(value), "file",
                     value->column ? value->column->files[phase] : NULL, "rank",
                     value->is_flat ? json_integer(value->rank) : NULL);
}

static talus_status list_responses(tl_marvin *net) {
    TL_TRY(tl_marvin_set(net->model, "aliases", json_object()));
    TL_TRY(tl_marvin_set(net->job, "responses", json_object()));
    for (int i = 0; i < net->response_count; i++) {
        const tl_marvin_response *at = &net->responses[i];
        const tl_marvin_value *training = &at->in[TL_MARVIN_TRAINING], *testing = &at->in[TL_MARVIN_TESTING];
        const char *layer = layer_of(testing->writer ? testing : training);
        if (layer && !json_object_get(net->names, at->name))
            TL_TRY(tl_marvin_set(json_object_get(net->model, "aliases"), at->name, json_string(layer)));
        TL_TRY(tl_marvin_set(json_object_get(net->job, "responses"), at->name,
                             json_pack("{so so}", "train", describe_value(training, TL_MARVIN_TRAINING), "test",
                                       describe_value(testing, TL_MARVIN_TESTING))));
    }
    return TALUS_OK;
}

static talus_status translate_sections(tl_marvin *net, json_t *root) {
    TL_TRY(tl_marvin_set(net->model, "train", json_object()));
    json_t *train = json_object_get(net->model, "train");
    talus_status status = tl_marvin_tester(net, json_object_get(root, "test"));
    if (status == TALUS_OK)
        status = tl_marvin_solver(net, json_object_get(root, "train"), train);
    if (status != TALUS_OK)
        return tl_fail_at(status, "%s", net->reader.place);
    TL_TRY(tl_marvin_finish_data(net, train));
    return tl_marvin_set(net->job, "batch", json_integer(tl_marvin_batch(net)));
}

static talus_status translate(tl_marvin *net, json_t *root) {
    static const tl_key top_keys[] = {
        {"train", .kind = TL_KEY_CUSTOM}, {"test", .kind = TL_KEY_CUSTOM}, {"layers", .kind = TL_KEY_CUSTOM}, {0}};
    const tl_read_options *options = net->reader.lenient;
    for (int i = 0; i < options->override_count; i++)
        TL_TRY(tl_apply_override(root, options->overrides[i]));
    net->reader.place = "top level";
    TL_TRY(tl_read_keys(&net->reader, root, TL_TABLES(top_keys), net));
    TL_TRY(read_entries(net, json_object_get(root, "layers")));
    TL_TRY(translate_entries(net));
    TL_TRY(translate_sections(net, root));
    TL_TRY(list_responses(net));
    return tl_marvin_set(net->model, "output", json_string(net->output));
}

static talus_status translate_file(const char *source, json_t *root, const tl_read_options *options, json_t **model,
                                   json_t **job) {
    tl_marvin net = {.reader = {.model = tl_model_create(source), .lenient = options},
                     .model = json_pack("{s[] s[] s[]}", "layers", "loss", "metrics"),
                     .job = json_pack("{s[] s[]}", "losses", "means"),
                     .names = json_pack("{si}", "input", 1),
                     .response_numbers = json_object(),
                     .gradient_scale = 1};
    talus_status status =
        net.reader.model && net.model && net.job && net.names && net.response_numbers ? TALUS_OK : tl_out_of_memory();
    if (status == TALUS_OK) {
        net.arena = &net.reader.model->arena;
        net.layers = json_object_get(net.model, "layers");
        net.losses = json_object_get(net.model, "loss");
        status = translate(&net, root);
    }
    *model = status == TALUS_OK ? json_incref(net.model) : NULL;
    *job = status == TALUS_OK ? json_incref(net.job) : NULL;
    for (int i = 0; i < net.column_count; i++)
        json_decref(net.columns[i].input);
    json_decref(net.model);
    json_decref(net.job);
    json_decref(net.names);
    json_decref(net.response_numbers);
    tl_model_destroy(net.reader.model);
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", source);
}

talus_status tl_read_marvin_json(json_t *root, const tl_read_options *options, tl_model *model) {
    json_t *definition = NULL, *job = NULL;
    TL_TRY(translate_file(model->source, root, options, &definition, &job));
    talus_status status = tl_read_talus_json(definition, &(tl_read_options){.notices = options->notices}, model);
    model->training.batch_is_step = true;
    json_decref(definition);
    json_decref(job);
    return status;
}

talus_status tl_marvin_read_job(const char *path, const tl_read_options *options, json_t **job) {
    tl_text text = {0};
    json_t *root = NULL, *definition = NULL;
    talus_status status = tl_file_read(path, TL_MAX_JSON_BYTES, &text);
    if (status == TALUS_OK)
        status = tl_parse_either_dialect(path, text.data, text.length, &root);
    if (status == TALUS_OK && !tl_is_marvin_json(root))
        status =
            tl_fail(TALUS_BAD_INPUT, "%s: is not one of Marvin's networks; use talus train, eval or predict", path);
    if (status == TALUS_OK)
        status = translate_file(path, root, options, &definition, job);
    json_decref(definition);
    json_decref(root);
    tl_text_release(&text);
    return status;
}
