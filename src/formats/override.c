/* --set KEY.PATH=VALUE, applied to a model's JSON before it is read. */
#include "formats/json_keys.h"

#include "core/suggest.h"

#include <stdlib.h>
#include <string.h>

/* What is not JSON is taken as text, so that --set train.solver=adam needs no quotes. */
static talus_status parse_value(const char *text, json_t **value) {
    tl_text list = {0};
    tl_text_printf(&list, "[%s\n]", text);
    json_t *parsed = NULL;
    if (tl_json_parse(list.data, list.length, false, &parsed) == TALUS_OK && json_array_size(parsed) == 1)
        *value = json_incref(json_array_get(parsed, 0));
    else
        *value = json_string(text);
    json_decref(parsed);
    tl_text_release(&list);
    return *value ? TALUS_OK : tl_fail(TALUS_BAD_INPUT, "the value is not UTF-8; set the terminal's locale to UTF-8");
}

/* Where a name alone may stand for an object of that type. */
static bool takes_types(const char *key) {
    return strcmp(key, "loss") == 0 || strcmp(key, "metrics") == 0 || strcmp(key, "activation") == 0;
}

static const char *name_of(const json_t *item) {
    const json_t *name = json_object_get(item, json_object_get(item, "name") ? "name" : "type");
    return json_string_value(name ? name : item);
}

/* Picks the item that `path` starts with. A name may hold dots, so the longest wins. */
static talus_status find_item(const json_t *list, const char *path, size_t *index, size_t *length) {
    *length = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = name_of(json_array_get(list, i));
        size_t size = name ? strlen(name) : 0;
        if (size > *length && strncmp(path, name, size) == 0 && (path[size] == '.' || path[size] == '\0')) {
            *index = i;
            *length = size;
        }
    }
    if (*length > 0)
        return TALUS_OK;
    *length = strcspn(path, ".");
    *index = strtoul(path, NULL, 10);
    if (strspn(path, "0123456789") == *length && *index < json_array_size(list))
        return TALUS_OK;
    tl_label word = {{0}};
    memcpy(word.text, path, *length < sizeof word.text ? *length : sizeof word.text - 1);
    tl_suggestion suggestion = {.word = word.text};
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = name_of(json_array_get(list, i));
        if (name)
            tl_suggestion_offer(&suggestion, name);
    }
    return tl_fail(TALUS_BAD_INPUT, "\"%s\" is neither a name nor a place, counted from 0, in that list of %zu%s",
                   word.text, json_array_size(list), tl_did_you_mean(suggestion.nearest).text);
}

static talus_status set_in(json_t *parent, const char *parent_key, char *path, json_t *value, int depth) {
    size_t index = 0, length = strcspn(path, ".");
    if (length == 0 || depth > TL_MAX_JSON_DEPTH)
        return tl_fail(TALUS_BAD_INPUT, "a path is up to %d keys with dots between, as in train.lr", TL_MAX_JSON_DEPTH);
    bool is_list = json_is_array(parent);
    if (is_list)
        TL_TRY(find_item(parent, path, &index, &length));
    bool is_last = path[length] == '\0';
    path[length] = '\0';
    if (is_last && json_is_null(value)) {
        int missing = is_list ? json_array_remove(parent, index) : json_object_del(parent, path);
        return missing ? tl_fail(TALUS_BAD_INPUT, "there is no \"%s\" to remove", path) : TALUS_OK;
    }
    json_t *child = is_list ? json_array_get(parent, index) : json_object_get(parent, path);
    bool is_type = json_is_string(child) && takes_types(is_list ? parent_key : path);
    if (is_last || !child || json_is_boolean(child) || is_type) { /* "bias": true stands for an empty object */
        child = is_last ? json_incref(value) : json_pack("{s:O*}", "type", is_type ? child : NULL);
        if (is_list ? json_array_set_new(parent, index, child) : json_object_set_new(parent, path, child))
            return tl_fail(TALUS_BAD_INPUT, "the path is not UTF-8; set the terminal's locale to UTF-8");
    }
    if (is_last)
        return TALUS_OK;
    if (!json_is_object(child) && !json_is_array(child))
        return tl_fail(TALUS_BAD_INPUT, "\"%s\" is %s, which has no parts; set it whole", path,
                       tl_json_label(child).text);
    return set_in(child, path, path + length + 1, value, depth + 1);
}

talus_status tl_apply_override(json_t *root, const char *override) {
    const char *equals = strchr(override, '=');
    tl_text path = {0};
    json_t *value = NULL;
    talus_status status = equals
                              ? parse_value(equals + 1, &value)
                              : tl_fail(TALUS_BAD_INPUT, "it has no value; write KEY.PATH=VALUE, as in train.lr=0.1");
    if (status == TALUS_OK) {
        tl_text_append(&path, override, (size_t)(equals - override));
        status = path.failed ? tl_out_of_memory() : set_in(root, "", path.data, value, 1);
    }
    json_decref(value);
    tl_text_release(&path);
    return status == TALUS_OK ? status : tl_fail_at(status, "--set %.200s", override);
}
