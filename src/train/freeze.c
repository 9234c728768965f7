/* Which layers a list of names means, and freezing them. */
#include "core/numbers.h"
#include "train/handles.h"
#include "train/settings.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

enum { MOST_LAYERS = TL_MAX_LAYERS + TL_MAX_COLUMNS };

/* By its type, as a model need not be resolved. */
static bool has_weights(const tl_layer *layer) {
    for (const tl_key *key = layer->type->keys; key && key->name; key++)
        if (strcmp(key->name, "frozen") == 0)
            return true;
    return false;
}

static bool is_within(const char *layer, const char *name) {
    size_t length = strlen(name);
    return length > 0 && strncmp(layer, name, length) == 0 &&
           (strchr("./", layer[length]) || strchr("./", name[length - 1]));
}

/* The heads are the layers with weights that reach an output or a loss through no other. */
static void choose_backbone(const tl_model *network, bool *chosen) {
    bool is_near_end[MOST_LAYERS] = {0};
    for (int i = 0; i < network->output_count; i++)
        is_near_end[network->outputs[i].layer] = true;
    for (int i = 0; i < network->loss_count; i++)
        for (int input = 0; input < network->measures[i].input_count; input++)
            is_near_end[network->measures[i].inputs[input].layer] = true;
    for (int i = network->layer_count - 1; i >= 0; i--) {
        const tl_layer *layer = &network->layers[i];
        chosen[i] = !is_near_end[i];
        for (int input = 0; input < layer->input_count && is_near_end[i] && !has_weights(layer); input++)
            is_near_end[layer->inputs[input]] = true;
    }
}

static talus_status choose_named(const tl_model *network, const char *name, bool *chosen) {
    int exact = tl_model_layer_named(network, name);
    bool is_known = false;
    for (int i = 0; i < network->layer_count; i++) {
        chosen[i] = i == exact ||
                    ((exact < 0 || !has_weights(&network->layers[exact])) && is_within(network->layers[i].name, name));
        is_known |= chosen[i];
    }
    if (!is_known && strcmp(name, "backbone") != 0)
        return tl_model_find_layer(network, name, &exact);
    if (!is_known)
        choose_backbone(network, chosen);
    for (int i = 0; i < network->layer_count; i++)
        if (chosen[i] && has_weights(&network->layers[i]))
            return TALUS_OK;
    return tl_fail(TALUS_BAD_INPUT, "%s: %s\"%s\" has no weights to freeze; talus inspect shows which have",
                   network->source, exact < 0 ? "" : "layer ", name);
}

static int owner_of(const tl_model *network, int layer) {
    for (int links = 0; links < network->layer_count && network->layers[layer].shares; links++) {
        int next = tl_model_layer_named(network, network->layers[layer].shares);
        layer = next < 0 ? layer : next;
    }
    return layer;
}

talus_status tl_set_frozen(tl_model *network, const char *names, bool frozen) {
    bool chosen[MOST_LAYERS], is_changed[MOST_LAYERS] = {0};
    for (bool more = true; more; names++) {
        char name[TL_MAX_NAME + 2];
        names += strspn(names, " ");
        size_t length = strcspn(names, ",");
        snprintf(name, sizeof name, "%.*s", (int)tl_min((int64_t)length, TL_MAX_NAME + 1), names);
        TL_TRY(choose_named(network, name, chosen));
        for (int i = 0; i < network->layer_count; i++)
            is_changed[owner_of(network, i)] |= chosen[i];
        names += length;
        more = *names;
    }
    for (int i = 0; i < network->layer_count; i++)
        if (is_changed[owner_of(network, i)] && has_weights(&network->layers[i]))
            network->layers[i].frozen = frozen;
    return TALUS_OK;
}

static void swap_frozen(talus_model *model) {
    for (int i = 0; i < model->network->layer_count; i++) {
        bool defined = model->defined_frozen[i];
        model->defined_frozen[i] = model->network->layers[i].frozen;
        model->network->layers[i].frozen = defined;
    }
}

/* Both the definition and the settings of the last run, which a saved file has, are changed. */
static talus_status set_frozen(talus_model *model, const char *names, bool frozen) {
    TL_TRY(tl_model_require_layers(model));
    TL_TRY(tl_model_require_idle(model));
    tl_model *network = model->network;
    TL_TRY(tl_set_frozen(network, names, frozen));
    swap_frozen(model);
    talus_status status = tl_set_frozen(network, names, frozen);
    swap_frozen(model);
    json_decref(model->draft);
    model->draft = NULL;
    tl_server_release(&model->server);
    return status;
}

talus_status talus_model_freeze(talus_model *model, const char *names) {
    TL_REQUIRE(model);
    TL_REQUIRE(names);
    return set_frozen(model, names, true);
}

talus_status talus_model_unfreeze(talus_model *model, const char *names) {
    TL_REQUIRE(model);
    TL_REQUIRE(names);
    return set_frozen(model, names, false);
}
