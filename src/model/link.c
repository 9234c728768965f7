/* Connects layers by name, and puts each after its inputs. */
#include "core/suggest.h"
#include "model/losses/losses.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef struct entry {
    const char *name;
    int layer;
} entry;

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const entry *)a)->name, ((const entry *)b)->name);
}

static talus_status connect_layer(tl_model *model, tl_layer *layer, const entry *sorted) {
    TL_TRY(tl_check_input_count(layer));
    layer->inputs = tl_arena_alloc(&model->arena, (size_t)layer->input_count + 1, sizeof *layer->inputs);
    if (!layer->inputs)
        return tl_out_of_memory();
    for (int i = 0; i < layer->input_count; i++) {
        entry wanted = {.name = layer->input_names[i]};
        const entry *found = bsearch(&wanted, sorted, (size_t)model->layer_count, sizeof *sorted, compare_entries);
        if (!found) {
            tl_suggestion suggestion = {.word = wanted.name};
            for (int other = 0; other < model->layer_count; other++)
                if (&model->layers[other] != layer)
                    tl_suggestion_offer(&suggestion, model->layers[other].name);
            return tl_fail(TALUS_BAD_INPUT, "its input \"%.200s\" is no layer's name%s", wanted.name,
                           tl_did_you_mean(suggestion.nearest).text);
        }
        layer->inputs[i] = found->layer;
    }
    return TALUS_OK;
}

static talus_status connect_layers(tl_model *model) {
    entry *sorted = tl_arena_alloc(&model->arena, (size_t)model->layer_count, sizeof *sorted);
    if (!sorted)
        return tl_out_of_memory();
    for (int i = 0; i < model->layer_count; i++)
        sorted[i] = (entry){model->layers[i].name, i};
    qsort(sorted, (size_t)model->layer_count, sizeof *sorted, compare_entries);
    for (int i = 1; i < model->layer_count; i++)
        if (strcmp(sorted[i - 1].name, sorted[i].name) == 0)
            return tl_fail(TALUS_BAD_INPUT, "%s: two layers are named \"%s\"; rename one", model->source,
                           sorted[i].name);
    for (int i = model->input_count; i < model->layer_count; i++) {
        talus_status status = connect_layer(model, &model->layers[i], sorted);
        if (status != TALUS_OK)
            return tl_fail_at(status, "%s: layer \"%s\"", model->source, model->layers[i].name);
    }
    return TALUS_OK;
}

enum { UNSEEN = -1, ON_PATH = -2 };

/* A depth-first walk towards the input, with its own stack since a chain may be thousands of layers long. */
typedef struct walk {
    const tl_model *model;
    int *places; /* each layer's place in the new order, or one of the two marks */
    int *path;
    int depth, placed;
} walk;

static talus_status refuse_cycle(const walk *at, int repeated) {
    const tl_layer *layers = at->model->layers;
    int start = 0;
    while (at->path[start] != repeated)
        start++;
    tl_set_message("%s: layer \"%s\" is in a cycle: it takes", at->model->source, layers[repeated].name);
    for (int i = start + 1; i < at->depth; i++)
        tl_set_message("%s \"%s\", which takes", talus_error(), layers[at->path[i]].name);
    return tl_fail(TALUS_BAD_INPUT, "%s \"%s\"; change the inputs of one", talus_error(), layers[repeated].name);
}

static talus_status place_layer(walk *at, int first) {
    at->path[at->depth++] = first;
    while (at->depth > 0) {
        int current = at->path[at->depth - 1];
        const tl_layer *layer = &at->model->layers[current];
        at->places[current] = ON_PATH;
        int next = 0;
        while (next < layer->input_count && at->places[layer->inputs[next]] >= 0)
            next++;
        if (next == layer->input_count) {
            at->places[current] = at->placed++;
            at->depth--;
        } else if (at->places[layer->inputs[next]] == ON_PATH) {
            return refuse_cycle(at, layer->inputs[next]);
        } else {
            at->path[at->depth++] = layer->inputs[next];
        }
    }
    return TALUS_OK;
}

static talus_status sort_layers(tl_model *model) {
    size_t count = (size_t)model->layer_count;
    walk at = {.model = model,
               .places = tl_arena_alloc(&model->arena, count, sizeof(int)),
               .path = tl_arena_alloc(&model->arena, count, sizeof(int))};
    tl_layer *sorted = tl_arena_alloc(&model->arena, count, sizeof *sorted);
    if (!at.places || !at.path || !sorted)
        return tl_out_of_memory();
    for (int i = 0; i < model->layer_count; i++)
        at.places[i] = UNSEEN;
    for (int i = 0; i < model->layer_count; i++)
        if (at.places[i] == UNSEEN)
            TL_TRY(place_layer(&at, i));
    for (int i = 0; i < model->layer_count; i++) {
        tl_layer *layer = &model->layers[i];
        for (int input = 0; input < layer->input_count; input++)
            layer->inputs[input] = at.places[layer->inputs[input]];
        sorted[at.places[i]] = *layer;
    }
    model->layers = sorted;
    return TALUS_OK;
}

/* An input is exact if a layer takes it for indices, even through layers such as slice and reshape. */
static void mark_exact_inputs(tl_model *model) {
    for (int i = model->input_count; i < model->layer_count; i++)
        for (int input = 0; input < model->layers[i].input_count && input < CHAR_BIT; input++)
            if (model->layers[i].type->exact_inputs >> input & 1)
                tl_keep_exact(model, model->layers[i].inputs[input]);
}

static talus_status link_names(tl_model *model) {
    for (int i = 0; i < model->alias_count; i++) {
        talus_status status = tl_link_reference(model, &model->aliases[i].meaning);
        if (status != TALUS_OK)
            return tl_fail_at(status, "alias \"%s\"", model->aliases[i].name);
    }
    for (int i = 0; i < model->output_count; i++) {
        talus_status status = tl_link_reference(model, &model->outputs[i]);
        if (status != TALUS_OK)
            return tl_fail_at(status, "output");
    }
    return tl_link_measures(model);
}

talus_status tl_model_link(tl_model *model) {
    if (model->layer_count == model->input_count)
        return tl_fail(TALUS_BAD_INPUT, "%s: the model has no layers; add at least one", model->source);
    TL_TRY(connect_layers(model));
    TL_TRY(sort_layers(model));
    mark_exact_inputs(model);
    talus_status status = link_names(model);
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", model->source);
}
