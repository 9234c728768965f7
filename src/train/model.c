/* talus_model: loading and saving one, and opening its device. */
#include "formats/formats.h"
#include "formats/weights.h"
#include "train/handles.h"
#include "train/settings.h"
#include "train/trainer.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_THREADS = 1024, MOST_SETTINGS = 1 << 16, USUAL_CLASSES = 10 };

talus_status tl_model_options_read(const talus_model_options *given, talus_model_options *options) {
    TL_TRY(tl_options_read("talus_model_options", given, options, sizeof *options));
    if ((unsigned)options->dtype >= TL_DTYPE_COUNT || !tl_dtype_is_float(options->dtype))
        return tl_fail(TALUS_BAD_INPUT, "dtype %d is no type of arithmetic; use f32, f64, bf16 or f16",
                       (int)options->dtype);
    if ((unsigned)options->tuning > TALUS_TUNE_DETERMINISTIC)
        return tl_fail(TALUS_BAD_INPUT, "tuning %d is not a talus_tuning", (int)options->tuning);
    TL_TRY(tl_check_range("threads", options->threads, MOST_THREADS));
    TL_TRY(tl_check_range("setting_count", options->setting_count, MOST_SETTINGS));
    for (int i = 0; i < options->setting_count; i++)
        if (!options->settings || !options->settings[i])
            return tl_fail(TALUS_BAD_INPUT, "talus_model_options: setting %d is NULL", i);
    tl_shape shape;
    return tl_shape_from_list("the input shape", options->input_shape, options->input_rank, &shape);
}

/* Replaces what the options point to by copies that last as long as the model. */
static talus_status keep_options(tl_arena *arena, talus_model_options *options) {
    const char **settings = tl_arena_alloc(arena, (size_t)options->setting_count + 1, sizeof *settings);
    bool kept = settings;
    for (int i = 0; kept && i < options->setting_count; i++) {
        settings[i] = tl_arena_format(arena, "%s", options->settings[i]);
        kept = settings[i];
    }
    options->settings = settings;
    if (kept && options->device) {
        options->device = tl_arena_format(arena, "%s", options->device);
        kept = options->device;
    }
    if (kept && options->input_rank > 0) {
        options->input_shape =
            tl_arena_copy(arena, options->input_shape, (size_t)options->input_rank * sizeof(int64_t));
        kept = options->input_shape;
    }
    return kept ? TALUS_OK : tl_out_of_memory();
}

static talus_status apply_options(const talus_model *model, tl_model *network) {
    if (!network->resolved && model->options.dtype == TALUS_F64)
        network->dtype = TALUS_F64;
    if (model->options.input_rank == 0)
        return TALUS_OK;
    tl_shape shape;
    TL_TRY(tl_shape_from_list("the input shape", model->options.input_shape, model->options.input_rank, &shape));
    if (network->resolved)
        return tl_model_resolve(network, &shape, 0, NULL);
    network->columns[0].shape = shape;
    return TALUS_OK;
}

talus_status tl_model_read_network(talus_model *model, const char *source, tl_bytes bytes) {
    tl_shape shape;
    TL_TRY(tl_shape_from_list("the input shape", model->options.input_shape, model->options.input_rank, &shape));
    tl_read_options reading = {model->options.settings, (int)model->options.setting_count, &model->notices,
                               shape.rank > 0 ? &shape : NULL, .has_no_file = bytes.data};
    tl_model *network = NULL;
    TL_TRY(bytes.data ? tl_model_from_bytes(source, bytes, &reading, &network)
                      : tl_model_read(source, &reading, &network));
    model->is_from_checkpoint = network->origin.head == TL_HEAD_TRAINED;
    talus_status status = apply_options(model, network);
    tl_model_destroy(status == TALUS_OK ? model->network : network);
    TL_TRY(status);
    model->network = network;
    model->defined_training = network->training;
    for (int i = 0; i < network->layer_count; i++)
        model->defined_frozen[i] = network->layers[i].frozen;
    for (int i = 0; i < network->loss_count; i++)
        model->defined_losses[i] = network->measures[i];
    return TALUS_OK;
}

talus_status tl_model_restore_settings(talus_model *model) {
    model->network->training = model->defined_training;
    for (int i = 0; i < model->network->layer_count; i++)
        model->network->layers[i].frozen = model->defined_frozen[i];
    return tl_copy_class_weights(model->network, model->defined_losses);
}

talus_status tl_model_make(const char *source, tl_bytes bytes, const talus_model_options *given, talus_model **made) {
    talus_model_options options;
    TL_TRY(tl_model_options_read(given, &options));
    talus_model *model = malloc(sizeof *model);
    if (!model)
        return tl_out_of_memory();
    *model = (talus_model){.options = options, .notices = {options.on_notice, options.user}, .lock = TL_MUTEX_INIT};
    talus_status status = keep_options(&model->arena, &model->options);
    if (status == TALUS_OK)
        status = source ? tl_model_read_network(model, source, bytes) : tl_model_start_draft(model, bytes.data);
    if (status == TALUS_OK)
        *made = model;
    else
        talus_model_destroy(model);
    return status;
}

talus_status talus_model_load(const char *source, const talus_model_options *options, talus_model **model) {
    TL_REQUIRE(model);
    *model = NULL;
    TL_REQUIRE(source);
    return tl_model_make(source, (tl_bytes){0}, options, model);
}

talus_status talus_model_load_memory(const void *bytes, size_t size, const talus_model_options *options,
                                     talus_model **model) {
    TL_REQUIRE(model);
    *model = NULL;
    TL_REQUIRE(bytes);
    return tl_model_make("memory", (tl_bytes){bytes, size}, options, model);
}

talus_status talus_model_create(const char *json, const talus_model_options *options, talus_model **model) {
    TL_REQUIRE(model);
    *model = NULL;
    TL_REQUIRE(json);
    return tl_model_make(NULL, (tl_bytes){json, strlen(json)}, options, model);
}

void talus_model_destroy(talus_model *model) {
    if (!model)
        return;
    tl_server_release(&model->server);
    tl_model_destroy(model->network);
    json_decref(model->draft);
    free(model->unfinished);
    free(model->written);
    tl_arena_release(&model->arena);
    free(model);
}

/* What a model leaves open becomes what the weights were trained with. */
static talus_status follow_weights(tl_model *network, const char *path) {
    tl_weights file;
    talus_status status = tl_weights_open(path, &file);
    if (status == TALUS_OK && file.definition)
        status = tl_regress_like(network, file.definition);
    if (status == TALUS_OK)
        status = tl_model_take_defaults(network, &file);
    tl_weights_close(&file);
    return status;
}

talus_status talus_model_load_weights(talus_model *model, const char *path) {
    TL_REQUIRE(model);
    TL_REQUIRE(path);
    TL_TRY(tl_model_require_layers(model));
    TL_TRY(tl_model_require_idle(model));
    if (!model->network->resolved)
        TL_TRY(follow_weights(model->network, path));
    if (model->network->columns[0].shape.rank == 0 && model->network->default_input_shape.rank == 0)
        return tl_model_load_weights_later(model->network, path);
    TL_TRY(tl_model_resolve(model->network, NULL, 0, &model->notices));
    tl_server_release(&model->server);
    tl_drop_spare(model->network);
    return tl_model_load_weights(model->network, path, &model->notices);
}

talus_status talus_model_set_scale(talus_model *model, double scale) {
    TL_REQUIRE(model);
    TL_TRY(tl_model_require_layers(model));
    TL_TRY(tl_model_require_idle(model));
    if (!isfinite(scale) || scale <= 0)
        return tl_fail(TALUS_BAD_INPUT, "scale is %g; give a number above 0", scale);
    tl_server_release(&model->server);
    return tl_scale_inputs(model->network, scale);
}

talus_status talus_model_save(const talus_model *model, const char *path) {
    TL_REQUIRE(model);
    TL_REQUIRE(path);
    TL_TRY(tl_model_require_layers(model));
    talus_model *locked = tl_model_lock(model);
    bool resolved = model->network->resolved;
    tl_mutex_unlock(&locked->lock);
    if (!resolved)
        return tl_fail(TALUS_BAD_INPUT, "%s: there is nothing to save yet; train it first", model->network->source);
    TL_TRY(tl_require_weights(model->network));
    return tl_model_save(model->network, path);
}

talus_status talus_model_get_info(const talus_model *model, talus_model_info *info) {
    TL_REQUIRE(model);
    TL_REQUIRE(info);
    TL_TRY(tl_result_check("talus_model_info", info));
    talus_model *locked = tl_model_lock(model);
    const tl_model *network = model->network;
    talus_model_info facts = {.name = network ? network->name : tl_built_name,
                              .device = model->target.device ? model->target.device->name : NULL,
                              .input_count = network ? network->input_count : 0};
    if (network && network->class_names) {
        facts.class_name_count = network->classes;
        facts.class_names = network->class_names;
    }
    /* Classes come from one column, whatever loss an imported model is presumed to have. */
    tl_texts targets = network ? network->columns[0].preprocessing.targets : (tl_texts){0};
    if (targets.count > 1 || (targets.count == 1 && !network->class_names && network->classifier < 0)) {
        facts.measurement_count = targets.count;
        facts.measurement_names = targets.values;
    }
    tl_mutex_unlock(&locked->lock);
    tl_result_write(info, &facts, sizeof facts);
    return TALUS_OK;
}

talus_model *tl_model_lock(const talus_model *model) {
    talus_model *shared = (talus_model *)model;
    tl_mutex_lock(&shared->lock);
    return shared;
}

talus_status tl_model_require_idle(const talus_model *model) {
    if (model->predictor_count > 0)
        return tl_fail(TALUS_BAD_INPUT, "the model has a predictor open; close that first");
    return model->is_training ? tl_fail(TALUS_BAD_INPUT, "the model has a trainer open; close that first") : TALUS_OK;
}

talus_status tl_model_require_loss(const talus_model *model) {
    TL_TRY(tl_model_require_layers(model));
    if (model->network->loss_count == 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: the model has no loss; add \"loss\": \"cross_entropy\"",
                       model->network->source);
    return TALUS_OK;
}

talus_status tl_model_open_device(const talus_model *model) {
    talus_model *locked = tl_model_lock(model);
    talus_status status =
        model->target.device ? TALUS_OK : tl_target_open(&model->options, &model->notices, &locked->target);
    tl_mutex_unlock(&locked->lock);
    return status;
}

tl_target tl_model_target(const talus_model *model) {
    talus_model *locked = tl_model_lock(model);
    tl_target target = model->target;
    tl_mutex_unlock(&locked->lock);
    return target;
}

bool tl_model_step_down(const talus_model *model, const tl_device *device, talus_status status) {
    talus_model *locked = tl_model_lock(model);
    bool moved = model->target.device == device
                     ? tl_target_step_down(status, &model->options, &model->notices, &locked->target)
                     : status == TALUS_NO_DEVICE;
    tl_mutex_unlock(&locked->lock);
    return moved;
}

/* To be described or timed, a model that leaves its classes to the data needs some number of them. */
static int64_t assume_classes(const tl_model *network, const tl_notices *notices) {
    for (int i = 1; i < network->layer_count && !network->classes && !network->default_classes; i++)
        if (network->layers[i].width == TL_AS_MANY_AS_CLASSES) {
            tl_notify(notices, "%s: assuming %d classes; --set classes=N gives another number", network->source,
                      USUAL_CLASSES);
            return USUAL_CLASSES;
        }
    return 0;
}

talus_status tl_model_copy_definition(const talus_model *model, const tl_notices *notices, tl_model **copy) {
    *copy = NULL;
    TL_TRY(tl_model_require_layers(model));
    tl_text json = {0};
    talus_model *locked = tl_model_lock(model);
    talus_status status = tl_model_write_json(model->network, &json);
    tl_mutex_unlock(&locked->lock);
    if (status == TALUS_OK)
        status = tl_model_parse(model->network->source, json.data, json.length, NULL, copy);
    tl_text_release(&json);
    if (status == TALUS_OK)
        status = tl_model_resolve(*copy, NULL, assume_classes(*copy, notices), notices);
    if (status != TALUS_OK) {
        tl_model_destroy(*copy);
        *copy = NULL;
    }
    return status;
}
