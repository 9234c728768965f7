/* talus JSON's lists of layers, and the blocks that they use.
 * A block's layers get the name of its use as a prefix: "stage.conv1", or "stage.0.conv1" if it is repeated. Inside,
 * "input", "input2" and so on are what the use takes; outside, the use's name is its last layer. Both are kept as
 * aliases. */
#include "formats/readers.h"

#include "core/numbers.h"

#include <stdio.h>
#include <string.h>

enum { MAX_BLOCK_DEPTH = 16, MAX_ALIASES = 16 * TL_MAX_LAYERS, MAX_ALIAS_LINKS = 256, ONCE = -1 };

typedef struct block_use {
    const char *block, *name, *shares;
    int64_t repeat; /* or ONCE */
    tl_phase phase;
    const char **inputs;
    int input_count;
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
    {"repeat", TL_KEY_INTEGER, offsetof(block_use, repeat), .high = TL_MAX_LAYERS},
    {"with", .kind = TL_KEY_CUSTOM},
    {"shares", TL_KEY_TEXT, .offset = offsetof(block_use, shares)},
    {"phase", TL_KEY_CHOICE, offsetof(block_use, phase), .choices = tl_phase_names},
    {0},
};

/* What the entries of a list take from the uses that they are in. */
typedef struct scope {
    const char *prefix;
    const char *twin; /* the prefix of the layers whose parameters they share, or NULL */
    tl_phase phase;
} scope;

typedef struct expansion {
    tl_key_reader reader;
    json_t *blocks, *aliases;
    const char *last; /* what an entry with no "inputs" takes */
    const char *open_blocks[MAX_BLOCK_DEPTH];
    int depth;
    int64_t budget;  /* of JSON values, for blocks with arguments */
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

/* Takes a layer whose own name has no prefix yet. */
static talus_status qualify_references(expansion *at, const scope *in, tl_layer *layer) {
    for (const tl_key *key = layer->type->keys; key->name; key++) {
        const char **name = (const char **)((char *)layer + key->offset);
        bool is_sharing = name == &layer->shares;
        if ((is_sharing || key->kind == TL_KEY_LAYER) && *name) {
            TL_TRY(qualify(at, in->prefix, name));
        } else if (is_sharing && in->twin) {
            *name = layer->name;
            TL_TRY(qualify(at, in->twin, name));
        }
    }
    return TALUS_OK;
}

static talus_status read_layer(expansion *at, json_t *entry, const scope *in) {
    const char *type_name = json_string_value(json_object_get(entry, "type"));
    if (!type_name)
        return tl_fail(TALUS_BAD_INPUT, "it has no \"type\"; write a layer as in {\"type\": \"dense\", \"units\": 10}");
    const tl_layer_type *type = NULL;
    TL_TRY(tl_layer_type_find(type_name, &type));
    tl_layer layer = tl_default_layer(type);
    layer.phase = in->phase;
    TL_TRY(tl_read_keys(&at->reader, entry, TL_TABLES(tl_common_layer_keys, type->keys), &layer));
    TL_TRY(qualify_references(at, in, &layer));
    TL_TRY(qualify(at, in->prefix, &layer.name));
    TL_TRY(read_inputs(at, entry, in->prefix, &layer.input_names, &layer.input_count));
    if (type->inputs.fewest == 0 && !json_object_get(entry, "inputs"))
        layer.input_count = 0;
    at->last = layer.name;
    return tl_model_add_layer(at->reader.model, &layer);
}

static talus_status add_alias(expansion *at, const char *prefix, const char *name, const char *meaning) {
    TL_TRY(qualify(at, prefix, &name));
    if (strlen(name) > TL_MAX_NAME)
        return tl_fail(TALUS_BAD_INPUT, "a name may have at most %d bytes, with its blocks' names", TL_MAX_NAME);
    if (json_object_size(at->aliases) == MAX_ALIASES)
        return tl_fail(TALUS_BAD_INPUT, "the uses of blocks and their inputs are more than %d, which is the limit",
                       MAX_ALIASES);
    if (json_object_get(at->aliases, name))
        return tl_fail(TALUS_BAD_INPUT, "two uses of blocks are named \"%s\"; rename one", name);
    return json_object_set_new(at->aliases, name, json_string(meaning)) ? tl_out_of_memory() : TALUS_OK;
}

static talus_status check_nesting(const expansion *at, const char *name) {
    for (int i = 0; i < at->depth; i++)
        if (strcmp(at->open_blocks[i], name) == 0)
            return tl_fail(TALUS_BAD_INPUT, "block \"%s\" holds itself; use \"repeat\" to repeat it", name);
    if (at->depth == MAX_BLOCK_DEPTH)
        return tl_fail(TALUS_BAD_INPUT, "blocks are nested more than %d deep, which is the limit", MAX_BLOCK_DEPTH);
    return TALUS_OK;
}

static talus_status read_list(expansion *at, json_t *list, const scope *in);

static const char *prefix_of(expansion *at, const char *outer, const char *name, int copy) {
    tl_arena *arena = &at->reader.model->arena;
    return copy == ONCE ? tl_arena_format(arena, "%s%s.", outer, name)
                        : tl_arena_format(arena, "%s%s.%d.", outer, name, copy);
}

/* Each copy takes the one before it as its first input, and the use's others. */
static talus_status read_copy(expansion *at, const block_use *use, json_t *list, const scope *in, int copy) {
    scope inner = {.prefix = prefix_of(at, in->prefix, use->name, copy), .phase = use->phase};
    if (use->shares || in->twin)
        inner.twin =
            use->shares ? prefix_of(at, in->prefix, use->shares, copy) : prefix_of(at, in->twin, use->name, copy);
    if (!inner.prefix || (!inner.twin && (use->shares || in->twin)))
        return tl_out_of_memory();
    TL_TRY(add_alias(at, inner.prefix, "input", at->last));
    for (int i = 1; i < use->input_count; i++) {
        char name[24];
        snprintf(name, sizeof name, "input%d", i + 1);
        TL_TRY(add_alias(at, inner.prefix, name, use->inputs[i]));
    }
    return read_list(at, list, &inner);
}

static talus_status read_copies(expansion *at, const block_use *use, json_t *list, const scope *in) {
    at->last = use->inputs[0];
    at->open_blocks[at->depth++] = use->block;
    if (use->repeat == ONCE)
        TL_TRY(read_copy(at, use, list, in, ONCE));
    for (int copy = 0; copy < use->repeat; copy++)
        TL_TRY(read_copy(at, use, list, in, copy));
    at->depth--;
    return add_alias(at, in->prefix, use->name, at->last);
}

static talus_status read_block_use(expansion *at, json_t *entry, const scope *in) {
    block_use use = {.repeat = ONCE, .phase = in->phase};
    TL_TRY(tl_read_keys(&at->reader, entry, TL_TABLES(tl_block_use_keys), &use));
    TL_TRY(check_nesting(at, use.block));
    TL_TRY(read_inputs(at, entry, in->prefix, &use.inputs, &use.input_count));
    if (use.input_count < 1 || use.input_count > TL_MAX_LAYER_INPUTS)
        return tl_fail(TALUS_BAD_INPUT, "a block takes 1 to %d inputs, not %d", TL_MAX_LAYER_INPUTS, use.input_count);
    json_t *list = NULL;
    talus_status status = tl_open_block(at->blocks, use.block, json_object_get(entry, "with"), &at->budget, &list);
    if (status == TALUS_OK)
        status = read_copies(at, &use, list, in);
    json_decref(list);
    return status;
}

static talus_status read_list(expansion *at, json_t *list, const scope *in) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *entry = json_array_get(list, i);
        talus_status status = (json_object_get(entry, "block") ? read_block_use : read_layer)(at, entry, in);
        if (status == TALUS_OK)
            continue;
        const char *name = json_string_value(json_object_get(entry, "name"));
        if (!at->is_located && name)
            tl_prefix_message("layer \"%s%.200s\"", in->prefix, name);
        else if (!at->is_located)
            tl_prefix_message("layer %zu of \"%s\"", i + 1, at->depth ? at->open_blocks[at->depth - 1] : "layers");
        at->is_located = true;
        return status;
    }
    return TALUS_OK;
}

/* A chain of aliases enters or leaves a block at each link. A very long one is taken for a loop, and stays a missing
 * name. */
static talus_status follow_aliases(expansion *at, const char **name) {
    const char *meaning = *name;
    for (int links = 0; links < MAX_ALIAS_LINKS && json_object_get(at->aliases, meaning); links++)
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
    TL_TRY(read_list(at, layers, &(scope){.prefix = ""}));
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
                    .budget = TL_MAX_JSON_BYTES / 4,
                    .last = model->layers[0].name};
    talus_status status = at.aliases ? expand(&at, json_object_get(root, "layers")) : tl_out_of_memory();
    json_decref(at.aliases);
    return status == TALUS_OK ? tl_model_link(model) : tl_fail_at(status, "%s", model->source);
}
