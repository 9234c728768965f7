/* What happens to talus JSON's lists of layers before they are read: entries get names, and blocks their arguments. */
#include "formats/readers.h"

#include "core/suggest.h"

const tl_key tl_block_keys[] = {
    {"with", .kind = TL_KEY_CUSTOM},
    {"layers", TL_KEY_CUSTOM, .required = true},
    {0},
};

static json_t *layers_of(json_t *block) {
    return json_is_object(block) ? json_object_get(block, "layers") : block;
}

/* `counts` holds the names in use, and under "#kind" how many entries of a kind have been seen. */
static bool name_entry(json_t *entry, json_t *counts) {
    const char *kind = json_string_value(json_object_get(entry, json_object_get(entry, "block") ? "block" : "type"));
    if (!kind || *kind == '$')
        return true;
    json_t *key = json_sprintf("#%s", kind), *name = NULL;
    json_int_t count = json_integer_value(json_object_get(counts, json_string_value(key))) + 1;
    bool named = true;
    if (!json_object_get(entry, "name")) {
        while (json_object_get(counts, json_string_value(name = json_sprintf("%s%lld", kind, (long long)count)))) {
            json_decref(name);
            count++;
        }
        named = json_object_set_new(entry, "name", name) == 0;
    }
    named &= json_object_set_new(counts, json_string_value(key), json_integer(count)) == 0;
    json_decref(key);
    return named;
}

static talus_status name_list(json_t *list) {
    if (json_array_size(list) > TL_MAX_LAYERS)
        return tl_fail(TALUS_BAD_INPUT, "the model has more than %d layers, which is the limit", TL_MAX_LAYERS);
    json_t *counts = json_object();
    bool named = counts != NULL;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(list, i), "name"));
        named &= !name || json_object_set_new(counts, name, json_true()) == 0;
    }
    for (size_t i = 0; named && i < json_array_size(list); i++)
        named = name_entry(json_array_get(list, i), counts);
    json_decref(counts);
    return named ? TALUS_OK : tl_out_of_memory();
}

talus_status tl_name_layers(json_t *root) {
    json_t *blocks = json_object_get(root, "blocks");
    for (void *block = json_object_iter(blocks); block; block = json_object_iter_next(blocks, block))
        TL_TRY(name_list(layers_of(json_object_iter_value(block))));
    return name_list(json_object_get(root, "layers"));
}

static talus_status refuse_name(const char *complaint, const char *name, json_t *known) {
    tl_suggestion suggestion = {.word = name};
    for (void *member = json_object_iter(known); member; member = json_object_iter_next(known, member))
        tl_suggestion_offer(&suggestion, json_object_iter_key(member));
    return tl_fail(TALUS_BAD_INPUT, "%s \"%.200s\"%s", complaint, name, tl_did_you_mean(suggestion.nearest).text);
}

typedef struct filling {
    json_t *arguments, *used;
    int64_t *budget;
} filling;

/* Copies `value`, putting each argument in place of its name unless `value` is part of an argument itself. */
static talus_status fill(const filling *at, json_t *value, bool is_argument, int depth, json_t **copy) {
    const char *text = json_string_value(value);
    if (--*at->budget < 0 || depth > TL_MAX_JSON_DEPTH)
        return tl_fail(TALUS_BAD_INPUT, "with its blocks' arguments written out, the model is too large or too deep");
    if (text && *text == '$' && !is_argument) {
        json_t *argument = json_object_get(at->arguments, text + 1);
        if (!argument)
            return refuse_name("\"with\" gives its block no", text + 1, at->arguments);
        TL_TRY(json_object_set_new(at->used, text + 1, json_true()) ? tl_out_of_memory() : TALUS_OK);
        return fill(at, argument, true, depth, copy);
    }
    *copy = json_is_object(value) || json_is_array(value) ? json_copy(value) : json_incref(value);
    talus_status status = *copy ? TALUS_OK : tl_out_of_memory();
    void *member = json_object_iter(*copy);
    for (size_t i = 0; status == TALUS_OK && (member || i < json_array_size(*copy)); i++) {
        json_t *part = NULL;
        status =
            fill(at, member ? json_object_iter_value(member) : json_array_get(*copy, i), is_argument, depth + 1, &part);
        if (part && (member ? json_object_iter_set_new(*copy, member, part) : json_array_set_new(*copy, i, part)))
            status = tl_out_of_memory();
        member = json_object_iter_next(*copy, member);
    }
    return status;
}

static talus_status fill_list(const filling *at, json_t *block, json_t *with, json_t **list) {
    json_t *defaults = json_object_get(block, "with");
    if ((with && !json_is_object(with)) || (defaults && !json_is_object(defaults)))
        return tl_fail(TALUS_BAD_INPUT, "\"with\" must be an object such as {\"width\": 64}");
    if (!at->arguments || !at->used || (defaults && json_object_update(at->arguments, defaults)) ||
        (with && json_object_update(at->arguments, with)))
        return tl_out_of_memory();
    TL_TRY(fill(at, layers_of(block), false, 0, list));
    for (void *member = json_object_iter(with); member; member = json_object_iter_next(with, member))
        if (!json_object_get(at->used, json_object_iter_key(member)))
            return refuse_name("its block has no argument", json_object_iter_key(member), at->used);
    return name_list(*list);
}

talus_status tl_open_block(json_t *blocks, const char *name, json_t *with, int64_t *budget, json_t **list) {
    *list = NULL;
    json_t *block = json_object_get(blocks, name);
    if (!block)
        return refuse_name("\"blocks\" has no block", name, blocks);
    if (json_is_object(block) && tl_read_keys(&(tl_key_reader){0}, block, TL_TABLES(tl_block_keys), block) != TALUS_OK)
        return tl_fail_at(TALUS_BAD_INPUT, "block \"%s\" must be a list of layers, or hold one as \"layers\"", name);
    if (json_array_size(layers_of(block)) == 0)
        return tl_fail(TALUS_BAD_INPUT, "block \"%s\" must be a list of layers, not %s", name,
                       tl_json_label(layers_of(block)).text);
    if (!with && !json_object_get(block, "with")) {
        *list = json_incref(layers_of(block));
        return TALUS_OK;
    }
    filling at = {json_object(), json_object(), budget};
    talus_status status = fill_list(&at, block, with, list);
    json_decref(at.arguments);
    json_decref(at.used);
    return status;
}
