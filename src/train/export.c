/* talus_model_export */
#include "formats/formats.h"
#include "model/parameters.h"
#include "train/handles.h"

static talus_status check_ready(const talus_model *model, const char *path) {
    tl_model *network = model->network;
    if (tl_export_needs_weights(path)) {
        TL_TRY(tl_require_weights(network));
        TL_TRY(tl_model_resolve(network, NULL, 0, &model->notices));
        TL_TRY(tl_require_weights(network));
        TL_TRY(tl_model_initialise(network, network->dtype)); /* constants start as their definition says */
    }
    return TALUS_OK;
}

talus_status talus_model_export(const talus_model *model, const char *path, char **advice) {
    if (advice)
        *advice = NULL;
    TL_REQUIRE(model);
    TL_REQUIRE(path);
    TL_TRY(tl_model_require_layers(model));
    talus_model *locked = tl_model_lock(model);
    talus_status status = check_ready(model, path);
    tl_mutex_unlock(&locked->lock);
    TL_TRY(status);
    tl_text lines = {0};
    status = tl_model_export(model->network, path, &lines);
    if (status == TALUS_OK && advice)
        status = tl_give_text(tl_text_string(&lines), advice);
    tl_text_release(&lines);
    return status;
}
