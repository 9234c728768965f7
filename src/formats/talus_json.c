/* talus JSON: the model's own keys, as they are read. See also talus_layers.c and talus_measures.c. */
#include "formats/readers.h"

#include <string.h>

/* This group's fields are the model's own. */
static const tl_key default_keys[] = {
    {"input", TL_KEY_SHAPE, offsetof(tl_model, default_input_shape), TL_EXTENT_FROM(1)},
    {"classes", TL_KEY_INTEGER, offsetof(tl_model, default_classes), TL_EXTENT_FROM(1)},
    {0},
};

const tl_key tl_input_keys[] = {
    {"name", TL_KEY_TEXT, offsetof(tl_model_column, name), .required = true},
    {"shape", TL_KEY_SHAPE, offsetof(tl_model_column, shape), TL_EXTENT_FROM(1)},
    {"preprocessing", TL_KEY_OPTION, offsetof(tl_model_column, preprocessing), .members = tl_preprocessing_keys},
    {"rows", TL_KEY_INTEGER, offsetof(tl_model_column, rows), TL_EXTENT_FROM(1)},
    {"repeat", TL_KEY_INTEGER, offsetof(tl_model_column, repeat), TL_EXTENT_FROM(1)},
    {0},
};

const tl_key tl_model_keys[] = {
    {"$schema", .kind = TL_KEY_CUSTOM},
    {"description", .kind = TL_KEY_CUSTOM},
    {"input", TL_KEY_SHAPE, offsetof(tl_model, columns[0].shape), TL_EXTENT_FROM(1)},
    {"inputs", .kind = TL_KEY_CUSTOM},
    {"classes", .kind = TL_KEY_CUSTOM},
    {"defaults", TL_KEY_GROUP, .members = default_keys},
    {"preprocessing", TL_KEY_OPTION, offsetof(tl_model, columns[0].preprocessing), .members = tl_preprocessing_keys},
    {"blocks", .kind = TL_KEY_CUSTOM},
    {"layers", TL_KEY_CUSTOM, .required = true},
    {"aliases", .kind = TL_KEY_CUSTOM},
    {"output", .kind = TL_KEY_CUSTOM},
    {"outputs", .kind = TL_KEY_CUSTOM},
    {"loss", .kind = TL_KEY_CUSTOM},
    {"imported", TL_KEY_FLAG, offsetof(tl_model, origin.is_imported)},
    {"metrics", .kind = TL_KEY_CUSTOM},
    {"train", TL_KEY_GROUP, offsetof(tl_model, training), .members = tl_training_keys},
    {0},
};

static talus_status refuse_both(const json_t *root, const char *one, const char *other) {
    if (json_object_get(root, one) && json_object_get(root, other))
        return tl_fail(TALUS_BAD_INPUT, "\"%s\" is for a model without \"%s\"; move it into that list", one, other);
    return TALUS_OK;
}

static talus_status read_inputs(const tl_key_reader *reader, json_t *root) {
    tl_model *model = reader->model;
    json_t *list = json_object_get(root, "inputs");
    if (!list) {
        model->columns[0].name = "input";
        return tl_model_add_input(model, &model->columns[0]);
    }
    TL_TRY(refuse_both(root, "input", "inputs"));
    TL_TRY(refuse_both(root, "preprocessing", "inputs"));
    if (json_array_size(list) == 0)
        return tl_fail(TALUS_BAD_INPUT, "\"inputs\" must be a list such as [{\"name\": \"image\"}], not %s",
                       tl_json_label(list).text);
    for (size_t i = 0; i < json_array_size(list); i++) {
        tl_model_column input = {.preprocessing = tl_default_preprocessing};
        talus_status status = tl_read_keys(reader, json_array_get(list, i), TL_TABLES(tl_input_keys), &input);
        if (status == TALUS_OK)
            status = tl_model_add_input(model, &input);
        if (status != TALUS_OK)
            return tl_fail_at(status, "input %zu", i + 1);
    }
    return TALUS_OK;
}

static talus_status read_outputs(const tl_key_reader *reader, json_t *root) {
    tl_model *model = reader->model;
    const char *key = json_object_get(root, "outputs") ? "outputs" : "output", **names = NULL;
    TL_TRY(refuse_both(root, "output", "outputs"));
    TL_TRY(tl_read_texts(reader, json_object_get(root, key), key, &names, &model->output_count));
    if (model->output_count > TL_MAX_LAYERS)
        return tl_fail(TALUS_BAD_INPUT, "the model has more than %d outputs, which is the limit", TL_MAX_LAYERS);
    model->outputs = tl_arena_alloc(&model->arena, (size_t)model->output_count + 1, sizeof *model->outputs);
    if (!model->outputs)
        return tl_out_of_memory();
    for (int i = 0; i < model->output_count; i++)
        model->outputs[i].name = names[i];
    return TALUS_OK;
}

static talus_status read_aliases(const tl_key_reader *reader, json_t *object) {
    tl_model *model = reader->model;
    if (object && (!json_is_object(object) || json_object_size(object) > TL_MAX_LAYERS))
        return tl_fail(TALUS_BAD_INPUT, "\"aliases\" must be an object that gives up to %d names a layer each",
                       TL_MAX_LAYERS);
    model->aliases = tl_arena_alloc(&model->arena, json_object_size(object) + 1, sizeof *model->aliases);
    if (!model->aliases)
        return tl_out_of_memory();
    for (void *member = json_object_iter(object); member; member = json_object_iter_next(object, member)) {
        tl_alias *alias = &model->aliases[model->alias_count++];
        *alias = (tl_alias){tl_arena_format(&model->arena, "%s", json_object_iter_key(member)), {.layer = -1}};
        TL_TRY(alias->name ? tl_check_name(alias->name) : tl_out_of_memory());
        TL_TRY(tl_read_value(reader, json_object_iter_value(member), &(tl_key){alias->name, .kind = TL_KEY_TEXT},
                             (void *)&alias->meaning.name));
    }
    return TALUS_OK;
}

static talus_status read_classes(const tl_key_reader *reader, json_t *value) {
    static const tl_key count_key = {"classes", TL_KEY_INTEGER, TL_EXTENT_FROM(1)};
    tl_model *model = reader->model;
    if (json_array_size(value) == 0)
        return value ? tl_read_value(reader, value, &count_key, &model->classes) : TALUS_OK;
    int count = 0;
    TL_TRY(tl_read_texts(reader, value, "classes", &model->class_names, &count));
    model->classes = count;
    return TALUS_OK;
}

static talus_status apply_overrides(json_t *root, const tl_read_options *options) {
    TL_TRY(tl_name_layers(root));
    for (int i = 0; i < options->override_count; i++) {
        const char *override = options->overrides[i];
        TL_TRY(tl_apply_override(root, override));
        /* One way to state the length of a run replaces the other. */
        if (strstr(override, "train.steps=") == override)
            json_object_del(json_object_get(root, "train"), "epochs");
        if (strstr(override, "train.epochs=") == override)
            json_object_del(json_object_get(root, "train"), "steps");
    }
    return tl_name_layers(root);
}

static talus_status read_settings(json_t *root, const tl_read_options *options, tl_model *model) {
    model->columns[0].preprocessing = tl_default_preprocessing;
    tl_key_reader reader = {.model = model};
    TL_TRY(apply_overrides(root, options));
    TL_TRY(tl_read_keys(&reader, root, TL_TABLES(tl_model_keys), model));
    TL_TRY(read_classes(&reader, json_object_get(root, "classes")));
    TL_TRY(read_inputs(&reader, root));
    TL_TRY(read_outputs(&reader, root));
    TL_TRY(read_aliases(&reader, json_object_get(root, "aliases")));
    TL_TRY(tl_read_measures(&reader, json_object_get(root, "loss"), true));
    TL_TRY(tl_read_measures(&reader, json_object_get(root, "metrics"), false));
    if (model->training.steps > 0 && model->training.epochs > 0)
        return tl_fail(TALUS_BAD_INPUT, "train: both \"steps\" and \"epochs\" give the length of the run; keep one");
    return tl_training_check(&model->training);
}

talus_status tl_read_talus_json(json_t *root, const tl_read_options *options, tl_model *model) {
    talus_status status = read_settings(root, options, model);
    return status == TALUS_OK ? tl_read_layers(root, model) : tl_fail_at(status, "%s", model->source);
}
