/* talus JSON's "loss" and "metrics": a name, an object, or a list of those. */
#include "formats/readers.h"

#include <string.h>

static const tl_key class_weights_key = {"class_weights", TL_KEY_NUMBERS, TL_AT_LEAST(0)};

static talus_status read_inputs(const tl_key_reader *reader, json_t *value, tl_measure *measure) {
    const char **names = NULL;
    TL_TRY(tl_read_texts(reader, value, "input", &names, &measure->input_count));
    if (measure->input_count > 2)
        return tl_fail(TALUS_BAD_INPUT, "\"input\" names %d layers; give each its own loss", measure->input_count);
    for (int i = 0; i < measure->input_count; i++)
        measure->inputs[i].name = names[i];
    return TALUS_OK;
}

static talus_status read_class_weights(const tl_key_reader *reader, json_t *value, tl_measure *measure) {
    static const char *const words[] = {"balanced", NULL};
    int word = 0;
    measure->balanced = json_is_string(value);
    if (measure->balanced)
        return tl_choose("class_weights", json_string_value(value), words, &word);
    return value ? tl_read_value(reader, value, &class_weights_key, &measure->class_weights) : TALUS_OK;
}

static talus_status read_measure(const tl_key_reader *reader, json_t *entry, bool is_loss) {
    const char *type = json_string_value(json_is_object(entry) ? json_object_get(entry, "type") : entry);
    if (!type)
        return tl_fail(TALUS_BAD_INPUT, "it has no \"type\"; write \"%s\", or {\"type\": \"%s\"} with more keys",
                       is_loss ? "mse" : "accuracy", is_loss ? "mse" : "accuracy");
    tl_measure measure;
    TL_TRY(tl_default_measure(type, is_loss, &measure));
    if (json_is_object(entry)) {
        const tl_key *tables[TL_MEASURE_TABLES];
        tl_measure_keys(&measure, tables);
        TL_TRY(tl_read_keys(reader, entry, tables, &measure));
        TL_TRY(read_inputs(reader, json_object_get(entry, "input"), &measure));
        TL_TRY(read_class_weights(reader, json_object_get(entry, "class_weights"), &measure));
    }
    return tl_model_add_measure(reader->model, &measure, is_loss);
}

talus_status tl_read_measures(const tl_key_reader *reader, json_t *value, bool are_losses) {
    const char *kind = are_losses ? "loss" : "metric";
    if (!value || (json_is_string(value) && strcmp(json_string_value(value), "none") == 0))
        return TALUS_OK;
    if (!json_is_array(value)) {
        talus_status status = read_measure(reader, value, are_losses);
        return status == TALUS_OK || json_is_string(value) ? status : tl_fail_at(status, "%s", kind);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        talus_status status = read_measure(reader, json_array_get(value, i), are_losses);
        if (status != TALUS_OK)
            return tl_fail_at(status, "%s %zu", kind, i + 1);
    }
    return TALUS_OK;
}

static bool write_custom_keys(const tl_model *model, const tl_measure *measure, json_t *object) {
    const char *names[] = {measure->inputs[0].name, measure->inputs[1].name};
    bool written = true;
    if (measure->input_count == 2)
        written = json_object_set_new(object, "input", tl_write_texts(names, 2)) == 0;
    else if (measure->inputs[0].layer != model->outputs[0].layer)
        written = json_object_set_new(object, "input", json_string(names[0])) == 0;
    if (measure->balanced)
        return written && json_object_set_new(object, "class_weights", json_string("balanced")) == 0;
    return written &&
           tl_write_keys(object, (tl_key[]){class_weights_key, {0}}, &measure->class_weights, &(tl_numbers){0});
}

/* One with nothing but its type is written as a name, as the first release reads it. */
static json_t *write_measure(const tl_model *model, const tl_measure *measure) {
    const char *type = tl_measure_type_name(measure);
    const tl_key *tables[TL_MEASURE_TABLES];
    tl_measure_keys(measure, tables);
    tl_measure defaults;
    json_t *object = json_pack("{s:s}", "type", type);
    bool written = tl_default_measure(type, false, &defaults) == TALUS_OK;
    for (const tl_key *const *table = tables; written && *table; table++)
        written = tl_write_keys(object, *table, measure, &defaults);
    written = written && write_custom_keys(model, measure, object);
    if (written && json_object_size(object) > 1)
        return object;
    json_decref(object);
    return written ? json_string(type) : NULL;
}

static bool write_list(const tl_model *model, int first, int end, const char *key, json_t *root) {
    json_t *list = json_array();
    bool written = list != NULL;
    for (int i = first; written && i < end; i++)
        written = model->measures[i].is_implied ||
                  json_array_append_new(list, write_measure(model, &model->measures[i])) == 0;
    if (written && json_array_size(list) > 0)
        written = json_object_set(root, key, json_array_size(list) == 1 ? json_array_get(list, 0) : list) == 0;
    json_decref(list);
    return written;
}

bool tl_write_measures(const tl_model *model, json_t *root) {
    return write_list(model, 0, model->loss_count, "loss", root) &&
           write_list(model, model->loss_count, model->measure_count, "metrics", root);
}
