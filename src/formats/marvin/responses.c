/* Marvin's layers run in the file's order and write named responses, perhaps in place. So in each phase, a response
 * stands for the last layer that wrote it. */
#include "formats/marvin/marvin.h"

#include "core/suggest.h"

talus_status tl_marvin_set(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0 ? TALUS_OK : tl_out_of_memory();
}

talus_status tl_marvin_append(json_t *list, json_t *value) {
    return json_array_append_new(list, value) == 0 ? TALUS_OK : tl_out_of_memory();
}

talus_status tl_marvin_claim_name(tl_marvin *net, const char *wanted, const char **name) {
    if (!wanted)
        return tl_out_of_memory();
    json_int_t uses = json_integer_value(json_object_get(net->names, wanted));
    for (*name = wanted; *name && json_object_get(net->names, *name);)
        *name = tl_arena_format(net->arena, "%s~%lld", wanted, (long long)++uses);
    TL_TRY(*name ? tl_marvin_set(net->names, *name, json_integer(1)) : tl_out_of_memory());
    return uses > 0 ? tl_marvin_set(net->names, wanted, json_integer(uses)) : TALUS_OK;
}

talus_status tl_marvin_add_named(tl_marvin *net, const char *name, json_t *layer, tl_marvin_value *value) {
    TL_TRY(tl_marvin_append(net->layers, layer));
    if (json_array_size(net->layers) > TL_MAX_LAYERS)
        return tl_fail(TALUS_BAD_INPUT, "the model has more than %d layers, which is the limit", TL_MAX_LAYERS);
    TL_TRY(tl_marvin_set(layer, "name", json_string(name)));
    if (value->layer && !json_object_get(layer, "inputs"))
        TL_TRY(tl_marvin_set(layer, "inputs", json_string(value->layer)));
    *value = (tl_marvin_value){.layer = name, .is_flat = value->is_flat, .rank = value->rank, .writer = value->writer};
    return TALUS_OK;
}

talus_status tl_marvin_add(tl_marvin *net, const tl_marvin_entry *entry, const char *part, json_t *layer,
                           tl_marvin_value *value) {
    const char *name = part ? tl_arena_format(net->arena, "%s/%s", entry->name, part) : entry->name;
    talus_status status = tl_marvin_claim_name(net, name, &name);
    if (status == TALUS_OK)
        return tl_marvin_add_named(net, name, layer, value);
    json_decref(layer);
    return status;
}

tl_marvin_response *tl_marvin_find(const tl_marvin *net, const char *response) {
    const json_t *number = json_object_get(net->response_numbers, response);
    return number ? &net->responses[json_integer_value(number)] : NULL;
}

talus_status tl_marvin_give(tl_marvin *net, const char *response, tl_phase phase, const tl_marvin_value *value) {
    tl_marvin_response *found = tl_marvin_find(net, response);
    if (!found) {
        tl_marvin_response *all = tl_arena_grow(net->arena, net->responses, (size_t)net->response_count, sizeof *all);
        if (!all)
            return tl_out_of_memory();
        net->responses = all;
        TL_TRY(tl_marvin_set(net->response_numbers, response, json_integer(net->response_count)));
        found = &all[net->response_count++];
        *found = (tl_marvin_response){.name = response};
    }
    for (int at = 0; at < TL_MARVIN_PHASES; at++)
        if (tl_in_phase(phase, at == TL_MARVIN_TRAINING))
            found->in[at] = *value;
    return TALUS_OK;
}

static talus_status find_input(const tl_marvin *net, const char *name, tl_marvin_response **response) {
    *response = tl_marvin_find(net, name);
    if (*response)
        return TALUS_OK;
    tl_suggestion suggestion = {.word = name};
    for (int i = 0; net->responses && i < net->response_count; i++)
        tl_suggestion_offer(&suggestion, net->responses[i].name);
    return tl_fail(TALUS_BAD_INPUT, "no layer before it writes its input \"%.200s\"%s", name,
                   tl_did_you_mean(suggestion.nearest).text);
}

/* The phase whose value an entry reads. Where one phase has no writer, as in a file for testing alone, it is the other.
 */
static int phase_read(const tl_marvin_response *response, const tl_marvin_entry *entry) {
    bool tests = tl_marvin_runs(entry, TL_MARVIN_TESTING) && response->in[TL_MARVIN_TESTING].writer;
    return tests || !response->in[TL_MARVIN_TRAINING].writer ? TL_MARVIN_TESTING : TL_MARVIN_TRAINING;
}

static bool differs_by_phase(const tl_marvin_response *response, const tl_marvin_entry *entry) {
    const tl_marvin_value *training = &response->in[TL_MARVIN_TRAINING], *testing = &response->in[TL_MARVIN_TESTING];
    bool is_same = training->column ? training->column == testing->column
                                    : training->layer == testing->layer && training->fixed == testing->fixed;
    return entry->phase == TL_ALWAYS && training->writer && testing->writer && !is_same;
}

talus_status tl_marvin_peek(tl_marvin *net, const tl_marvin_entry *entry, int input, tl_marvin_value *value) {
    tl_marvin_response *response = NULL;
    TL_TRY(find_input(net, entry->in.items[input], &response));
    if (differs_by_phase(response, entry))
        return tl_marvin_take(net, entry, input, value);
    *value = response->in[phase_read(response, entry)];
    return TALUS_OK;
}

static talus_status roll(tl_marvin *net, tl_marvin_column *column) {
    tl_marvin_value value = {.layer = column->name};
    const char *name = tl_arena_format(net->arena, "%s/shuffled", column->name);
    TL_TRY(tl_marvin_claim_name(net, name, &column->rolled));
    json_t *layer = json_pack("{ss ss si}", "type", "roll", "phase", "train", "by", column->shift);
    return tl_marvin_add_named(net, column->rolled, layer, &value);
}

static talus_status make_readable(tl_marvin *net, tl_marvin_value *value) {
    tl_marvin_column *column = value->column;
    const tl_array *fixed = value->fixed;
    if (!value->layer)
        TL_TRY(tl_marvin_add_fixed(net, value->writer, NULL, fixed, value));
    value->fixed = fixed;
    if (!column)
        return TALUS_OK;
    column->is_input = true;
    if (column->shift > 0 && !column->rolled)
        TL_TRY(roll(net, column));
    if (column->rolled)
        value->layer = column->rolled;
    return TALUS_OK;
}

/* Outside its phase a layer passes on its first input. So this sum is the testing value, but in training the other. */
static talus_status join_phases(tl_marvin *net, const tl_marvin_entry *entry, tl_marvin_response *response) {
    tl_marvin_value *values = response->in, joined = {.writer = entry};
    for (int at = 0; at < TL_MARVIN_PHASES; at++)
        TL_TRY(make_readable(net, &values[at]));
    TL_TRY(tl_marvin_match(net, entry, values, TL_MARVIN_PHASES));
    joined.is_flat = values[0].is_flat;
    joined.rank = values[0].rank;
    json_t *layer = json_pack("{ss ss s[ss] s[ii]}", "type", "add", "phase", "train", "inputs",
                              values[TL_MARVIN_TESTING].layer, values[TL_MARVIN_TRAINING].layer, "coefficients", 0, 1);
    TL_TRY(tl_marvin_add(net, entry, "by_phase", layer, &joined));
    return tl_marvin_give(net, response->name, TL_ALWAYS, &joined);
}

talus_status tl_marvin_take(tl_marvin *net, const tl_marvin_entry *entry, int input, tl_marvin_value *value) {
    tl_marvin_response *response = NULL;
    TL_TRY(find_input(net, entry->in.items[input], &response));
    if (differs_by_phase(response, entry))
        TL_TRY(join_phases(net, entry, response));
    tl_marvin_value *held = &response->in[phase_read(response, entry)];
    bool is_shared = held->column ? response->in[0].column == response->in[1].column
                                  : held->fixed && response->in[0].fixed == response->in[1].fixed;
    TL_TRY(make_readable(net, held));
    if (is_shared)
        response->in[0].layer = response->in[1].layer = held->layer;
    *value = *held;
    return TALUS_OK;
}

talus_status tl_marvin_match(tl_marvin *net, const tl_marvin_entry *entry, tl_marvin_value *values, int count) {
    bool any_is_flat = false;
    for (int i = 0; i < count; i++)
        any_is_flat |= values[i].is_flat;
    for (int i = 0; i < count && any_is_flat; i++)
        if (!values[i].is_flat) {
            values[i].is_flat = true;
            TL_TRY(tl_marvin_add(net, entry, "flat", json_pack("{ss}", "type", "flatten"), &values[i]));
        }
    return TALUS_OK;
}
