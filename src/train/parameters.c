/* Reading and setting one parameter, and cloning a model. */
#include "model/parameters.h"

#include "core/suggest.h"
#include "formats/formats.h"
#include "train/describe.h"
#include "train/handles.h"
#include "train/settings.h"
#include "train/trainer.h"

#include <string.h>

static talus_status find_parameter(const tl_model *network, const char *name, tl_parameter **found) {
    tl_suggestion suggestion = {.word = name};
    for (*found = network->parameters; *found < network->parameters + network->parameter_count; ++*found) {
        if (strcmp((*found)->name, name) == 0)
            return TALUS_OK;
        tl_suggestion_offer(&suggestion, (*found)->name);
    }
    return tl_fail(TALUS_BAD_INPUT, "%s: no parameter is named \"%.200s\"%s", network->source, name,
                   tl_did_you_mean(suggestion.nearest).text);
}

static talus_status copy_values(const tl_model *network, const char *name, tl_array *copy) {
    tl_parameter *parameter = NULL;
    if (!network->resolved)
        TL_TRY(tl_require_weights(network));
    TL_TRY(find_parameter(network, name, &parameter));
    if (!parameter->values)
        return tl_fail(TALUS_BAD_INPUT, "%s: \"%s\" has no values; train the model, or give weights", network->source,
                       name);
    return tl_array_copy(&(tl_array){network->dtype, parameter->shape, parameter->values, false}, network->dtype, copy);
}

talus_status talus_model_get_parameter(const talus_model *model, const char *name, talus_array **values) {
    TL_REQUIRE(values);
    *values = NULL;
    TL_REQUIRE(model);
    TL_REQUIRE(name);
    TL_TRY(tl_model_require_layers(model));
    tl_array copy;
    talus_model *locked = tl_model_lock(model);
    talus_status status = copy_values(model->network, name, &copy);
    tl_mutex_unlock(&locked->lock);
    return status == TALUS_OK ? tl_array_hand_over(&copy, values) : status;
}

talus_status talus_model_set_parameter(talus_model *model, const char *name, const talus_array *values) {
    TL_REQUIRE(model);
    TL_REQUIRE(name);
    TL_REQUIRE(values);
    TL_TRY(tl_model_require_layers(model));
    TL_TRY(tl_model_require_idle(model));
    tl_model *network = model->network;
    const tl_array *given = &values->array;
    tl_parameter *parameter = NULL;
    TL_TRY(tl_model_resolve(network, NULL, 0, &model->notices));
    TL_TRY(find_parameter(network, name, &parameter));
    if (!tl_shape_equal(&given->shape, &parameter->shape))
        return tl_fail(TALUS_BAD_INPUT, "%s: \"%s\" is %s, but the values are %s; give them in PyTorch's layout",
                       network->source, name, tl_shape_label(&parameter->shape).text,
                       tl_shape_label(&given->shape).text);
    tl_summary summary = tl_summarise(given);
    if (summary.not_finite || (network->dtype != TALUS_F64 && (summary.most > FLT_MAX || summary.least < -FLT_MAX)))
        return tl_fail(TALUS_BAD_INPUT, "%s: some values for \"%s\" are not finite; replace them", network->source,
                       name);
    TL_TRY(tl_parameter_allocate(network, parameter, &parameter->values));
    tl_convert(parameter->values, network->dtype, given->data, given->dtype, parameter->count);
    tl_drop_spare(network);
    tl_server_release(&model->server);
    return TALUS_OK;
}

static talus_status copy_tensors(tl_model *to, tl_model *from, const tl_notices *notices) {
    TL_TRY(tl_resolve_like(to, from, notices));
    TL_TRY(tl_check_same_parameters(to, from, "give the clone no settings that change its weights"));
    TL_TRY(tl_model_copy_names(to, from->state_names, from->state_count, to->state_names));
    to->dtype = from->dtype;
    to->state_count = from->state_count;
    to->progress = from->progress;
    if (from->progress.validation_data)
        TL_TRY(tl_model_copy_names(to, &from->progress.validation_data, 1, &to->progress.validation_data));
    for (int i = 0; i < to->parameter_count; i++)
        for (int kept = 0; kept < TL_KEPT_COUNT; kept++) {
            void **copy = tl_parameter_tensor(&to->parameters[i], kept),
                 *values = *tl_parameter_tensor(&from->parameters[i], kept);
            if (!values)
                continue;
            TL_TRY(tl_parameter_allocate(to, &to->parameters[i], copy));
            memcpy(*copy, values, (size_t)to->parameters[i].count * tl_dtype_size(to->dtype));
        }
    return TALUS_OK;
}

static talus_status copy_model(const talus_model *model, const talus_model_options *options, talus_model **clone) {
    tl_text json = {0};
    talus_status status = tl_model_write_json(model->network, &json);
    if (status == TALUS_OK)
        status = tl_model_make(model->network->source, (tl_bytes){json.data, json.length}, options, clone);
    tl_text_release(&json);
    TL_TRY(status);
    (*clone)->is_from_checkpoint = model->is_from_checkpoint;
    for (int i = 0; i < model->network->waiting_count && !model->network->resolved; i++)
        TL_TRY(talus_model_load_weights(*clone, model->network->waiting_weights[i]));
    return model->network->resolved ? copy_tensors((*clone)->network, model->network, &(*clone)->notices) : TALUS_OK;
}

talus_status talus_model_clone(const talus_model *model, const talus_model_options *options, talus_model **clone) {
    TL_REQUIRE(clone);
    *clone = NULL;
    TL_REQUIRE(model);
    TL_TRY(tl_model_require_layers(model));
    /* The definition has these applied already. */
    talus_model_options same = model->options;
    same.size = sizeof same;
    same.setting_count = same.input_rank = 0;
    talus_model *locked = tl_model_lock(model);
    talus_status status = copy_model(model, options ? options : &same, clone);
    tl_mutex_unlock(&locked->lock);
    if (status != TALUS_OK) {
        talus_model_destroy(*clone);
        *clone = NULL;
    }
    return status;
}
