/* talus JSON's lists of layers, and the blocks that they use.
 * A block's layers get the name of its use as a prefix: "stage.conv1", or "stage.0.conv1" if it is repeated. Inside,
 * "input" is what the use takes; outside, the use's name is its last layer. Both are kept as aliases. */
#include "formats/readers.h"

#include "core/numbers.h"
#include "core/suggest.h"

#include <string.h>

enum { MAX_BLOCK_DEPTH = 16 };

typedef struct block_use {
    const char *block, *name;
    int64_t repeat; /* 0 if not stated */
} block_use;

const tl_key tl_common_layer_keys[] = {
    {"type", TL_KEY_CUSTOM, .required = true},
    {"name", TL_KEY_TEXT, .offset = offsetof(tl_layer, name)},
    {"inputs", .kind = TL_KEY_CUSTOM},
    {"phase", TL_KEY_CHOICE, offsetof(tl_layer, phase), .choices = tl_phase_names},
    {0},
};

const tl_key tl_block_use_keys[] = {
    {"block", TL_KEY_TEXT, offsetof(block_use, block), .required = true},
    {"name", TL_KEY_TEXT, .offset = offsetof(block_use, name)},
    {"inputs", .kind = TL_KEY_CUSTOM},
    {"repeat", TL_KEY_INTEGER, offsetof(block_use, repeat), .low = 1, .high = TL_MAX_LAYERS},
    {0},
};

/* `counts` holds the names in use, and under "#kind" how many entries of a kind have been seen. */
static bool name_entry(json_t *entry, json_t *counts) {
    const char *kind = json_string_value(json_object_get(entry, json_object_get(entry, "block") ? "block" : "type"));
    if (!kind)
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
        TL_TRY(name_list(json_object_iter_value(block)));
    return name_list(json_object_get(root, "layers"));
}

typedef struct expansion {
    tl_key_reader reader;
    json_t *blocks, *aliases;
    const char *last; /* what an entry with no "inputs" takes */
    const char *open_blocks[MAX_BLOCK_DEPTH];
    int depth;
    bool is_located; /* the failure's message names its place already */
} expansion;

static talus_status qualify(expansion *at, const char *prefix, const char **name) {
    *name = tl_arena_format(&at->reader.model->arena, "%s%s", prefix, *name);
    return *name ? TALUS_OK : tl_out_of_memory();
}

static talus_status read_inputs(expansion *at, json_t *entry, const char *prefix, const char ***names, int *count) {
    json_t *inputs = json_object_get(entry, "inputs");
    TL_TRY(tl_read_texts(&at->reader, inputs, "inputs", names, count));
    for (int i = 0; i < *count; i++)
        TL_TRY(qualify(at, prefix, &(*names)[i]));
    if (!inputs) {
        (*names)[0] = at->last;
        *count = 1;
    }
    return TALUS_OK;
}

static talus_status read_layer(expansion *at, json_t *entry, const char *prefix) {
    const char *type_name = json_string_value(json_object_get(entry, "type"));
    if (!type_name)
        return tl_fail(TALUS_BAD_INPUT, "it has no \"type\"; write a layer as in {\"type\": \"dense\", \"units\": 10}");
    const tl_layer_type *type = NULL;
    TL_TRY(tl_layer_type_find(type_name, &type));
    tl_layer layer = tl_default_layer(type);
    TL_TRY(tl_read_keys(&at->reader, entry, TL_TABLES(tl_common_layer_keys, type->keys), &layer));
    TL_TRY(qualify(at, prefix, &layer.name));
    TL_TRY(read_inputs(at, entry, prefix, &layer.input_names, &layer.input_count));
    if (type->inputs.fewest == 0 && !json_object_get(entry, "inputs"))
        layer.input_count = 0;
    at->last = layer.name;
    return tl_model_add_layer(at->reader.model, &layer);
}

static talus_status add_alias(expansion *at, const char *prefix, const char *name, const char *meaning) {
    TL_TRY(qualify(at, prefix, &name));
    if (strlen(name) > TL_MAX_NAME)
        return tl_fail(TALUS_BAD_INPUT, "a name may have at most %d bytes, with its blocks' names", TL_MAX_NAME);
    if (json_object_get(at->aliases, name))
        return tl_fail(TALUS_BAD_INPUT, "two uses of blocks are named \"%s\"; rename one", name);
    return json_object_set_new(at->aliases, name, json_string(meaning)) ? tl_out_of_memory() : TALUS_OK;
}

static talus_status find_block(const expansion *at, const char *name, json_t **list) {
    *list = json_object_get(at->blocks, name);
    if (!*list) {
        tl_suggestion suggestion = {.word = name};
        for (void *block = json_object_iter(at->blocks); block; block = json_object_iter_next(at->blocks, block))
            tl_suggestion_offer(&suggestion, json_object_iter_key(block));
        return tl_fail(TALUS_BAD_INPUT, "\"blocks\" has no block \"%.200s\"%s", name,
                       tl_did_you_mean(suggestion.nearest).text);
    }
    if (json_array_size(*list) == 0)
        return tl_fail(TALUS_BAD_INPUT, "block \"%s\" must be a list of layers, not %s", name,
                       tl_json_label(*list).text);
    for (int i = 0; i < at->depth; i++)
        if (strcmp(at->open_blocks[i], name) == 0)
            return tl_fail(TALUS_BAD_INPUT, "block \"%s\" holds itself; use \"repeat\" to repeat it", name);
    if (at->depth == MAX_BLOCK_DEPTH)
        return tl_fail(TALUS_BAD_INPUT, "blocks are nested more than %d deep, which is the limit", MAX_BLOCK_DEPTH);
    return TALUS_OK;
}

static talus_status read_list(expansion *at, json_t *list, const char *prefix);

static talus_status read_block_use(expansion *at, json_t *entry, const char *prefix) {
    block_use use = {0};
    json_t *list = NULL;
    const char **inputs = NULL;
    int input_count = 0;
    TL_TRY(tl_read_keys(&at->reader, entry, TL_TABLES(tl_block_use_keys), &use));
    TL_TRY(find_block(at, use.block, &list));
    TL_TRY(read_inputs(at, entry, prefix, &inputs, &input_count));
    if (input_count != 1)
        return tl_fail(TALUS_BAD_INPUT, "a block takes one input, not %d; join them first", input_count);
    at->last = inputs[0];
    at->open_blocks[at->depth++] = use.block;
    tl_arena *arena = &at->reader.model->arena;
    for (int copy = 0; copy == 0 || copy < use.repeat; copy++) {
        const char *inner = use.repeat ? tl_arena_format(arena, "%s%s.%d.", prefix, use.name, copy)
                                       : tl_arena_format(arena, "%s%s.", prefix, use.name);
        if (!inner)
            return tl_out_of_memory();
        TL_TRY(add_alias(at, inner, "input", at->last));
        TL_TRY(read_list(at, list, inner));
    }
    at->depth--;
    return add_alias(at, prefix, use.name, at->last);
}

static talus_status read_list(expansion *at, json_t *list, const char *prefix) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *entry = json_array_get(list, i);
        talus_status status = (json_object_get(entry, "block") ? read_block_use : read_layer)(at, entry, prefix);
        if (status == TALUS_OK)
            continue;
        const char *name = json_string_value(json_object_get(entry, "name"));
        if (!at->is_located && name)
            tl_prefix_message("layer \"%s%.200s\"", prefix, name);
        else if (!at->is_located)
            tl_prefix_message("layer %zu of \"%s\"", i + 1, at->depth ? at->open_blocks[at->depth - 1] : "layers");
        at->is_located = true;
        return status;
    }
    return TALUS_OK;
}

/* A chain of aliases enters or leaves a block at each link. A longer one is a loop, and stays a missing name. */
static talus_status follow_aliases(expansion *at, const char **name) {
    const char *meaning = *name;
    for (int links = 0; links <= 2 * MAX_BLOCK_DEPTH && json_object_get(at->aliases, meaning); links++)
        meaning = json_string_value(json_object_get(at->aliases, meaning));
    if (meaning == *name)
        return TALUS_OK;
    *name = meaning;
    return qualify(at, "", name);
}

static talus_status follow_other_names(expansion *at) {
    tl_model *model = at->reader.model;
    for (int i = 0; i < model->output_count; i++)
        TL_TRY(follow_aliases(at, &model->outputs[i].name));
    for (int i = 0; i < model->alias_count; i++)
        TL_TRY(follow_aliases(at, &model->aliases[i].meaning.name));
    for (int i = 0; i < model->measure_count; i++) {
        tl_measure *measure = &model->measures[i];
        const char **names[] = {&measure->inputs[0].name, &measure->inputs[1].name, &measure->target.name,
                                &measure->weights.name};
        for (size_t j = 0; j < TL_LENGTH(names); j++)
            TL_TRY(*names[j] ? follow_aliases(at, names[j]) : TALUS_OK);
    }
    return TALUS_OK;
}

static talus_status expand(expansion *at, json_t *layers) {
    tl_model *model = at->reader.model;
    if (!json_is_array(layers))
        return tl_fail(TALUS_BAD_INPUT, "\"layers\" must be a list, not %s", tl_json_label(layers).text);
    if (at->blocks && !json_is_object(at->blocks))
        return tl_fail(TALUS_BAD_INPUT, "\"blocks\" must be an object that holds a list of layers under each name");
    TL_TRY(read_list(at, layers, ""));
    for (int i = 0; i < model->layer_count; i++) {
        tl_layer *layer = &model->layers[i];
        if (json_object_get(at->aliases, layer->name))
            return tl_fail(TALUS_BAD_INPUT, "layer \"%s\": a block's input or use has that name too; rename the layer",
                           layer->name);
        for (int input = 0; input < layer->input_count; input++)
            TL_TRY(follow_aliases(at, &layer->input_names[input]));
    }
    if (model->output_count == 0)
        model->outputs[model->output_count++].name = at->last;
    return follow_other_names(at);
}

talus_status tl_read_layers(json_t *root, tl_model *model) {
    expansion at = {.reader.model = model,
                    .blocks = json_object_get(root, "blocks"),
                    .aliases = json_object(),
                    .last = model->layers[0].name};
    talus_status status = at.aliases ? expand(&at, json_object_get(root, "layers")) : tl_out_of_memory();
    json_decref(at.aliases);
    return status == TALUS_OK ? tl_model_link(model) : tl_fail_at(status, "%s", model->source);
}
