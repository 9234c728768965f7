/* A model that is built a layer at a time. Its JSON grows, and is read again after each. */
#include "core/numbers.h"
#include "formats/formats.h"
#include "train/handles.h"

#include <stdlib.h>
#include <string.h>

const char tl_built_name[] = "model";

talus_status tl_model_start_draft(talus_model *model, const char *json) {
    model->draft = json_loads(json, JSON_REJECT_DUPLICATES, NULL);
    json_t *layers = json_object_get(model->draft, "layers");
    if (!json_is_object(model->draft) || (layers && !json_is_array(layers)) || json_array_size(layers) > 0)
        return tl_model_read_network(model, tl_built_name, (tl_bytes){json, strlen(json)});
    return json_object_set_new(model->draft, "layers", json_array()) == 0 ? TALUS_OK : tl_out_of_memory();
}

/* Without the keys that may name layers which are still to come. */
static talus_status check_layers(const json_t *draft) {
    static const char *const naming[] = {"output", "outputs", "aliases", "loss", "metrics"};
    json_t *part = json_deep_copy(draft);
    if (!part)
        return tl_out_of_memory();
    for (int i = 0; i < TL_LENGTH(naming); i++)
        json_object_del(part, naming[i]);
    tl_model *network = NULL;
    talus_status status = tl_model_from_json(tl_built_name, part, NULL, &network);
    tl_model_destroy(network);
    json_decref(part);
    return status;
}

static talus_status read_draft(talus_model *model) {
    char *whole = json_dumps(model->draft, JSON_COMPACT), *reason = NULL;
    talus_status status =
        whole ? tl_model_read_network(model, tl_built_name, (tl_bytes){whole, strlen(whole)}) : tl_out_of_memory();
    free(whole);
    if (status != TALUS_BAD_INPUT || model->network)
        return status;
    TL_TRY(tl_give_text(talus_error(), &reason));
    status = check_layers(model->draft);
    free(status == TALUS_OK ? model->unfinished : reason);
    if (status == TALUS_OK)
        model->unfinished = reason;
    return status;
}

talus_status talus_model_add_layer(talus_model *model, const char *json) {
    TL_REQUIRE(model);
    TL_REQUIRE(json);
    json_t *layers = json_object_get(model->draft, "layers");
    if (!layers || (model->network && model->network->resolved))
        return tl_fail(TALUS_BAD_INPUT, "%s: add layers to a model from talus_model_create, before using it", __func__);
    json_error_t error;
    json_t *layer = json_loads(json, JSON_REJECT_DUPLICATES, &error);
    if (!layer)
        return tl_fail(TALUS_BAD_INPUT, "%s: column %d: %s; give a JSON object", __func__, error.column, error.text);
    if (json_array_append_new(layers, layer) != 0)
        return tl_out_of_memory();
    talus_status status = read_draft(model);
    if (status != TALUS_OK)
        json_array_remove(layers, json_array_size(layers) - 1);
    return status;
}

talus_status tl_model_require_layers(const talus_model *model) {
    if (model->network)
        return TALUS_OK;
    if (model->unfinished)
        return tl_fail(TALUS_BAD_INPUT, "%s", model->unfinished);
    return tl_fail(TALUS_BAD_INPUT, "the model has no layers; add some with talus_model_add_layer");
}
