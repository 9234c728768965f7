/* .talus: a safetensors file of the parameters and the solver's state, with the rest as JSON in its metadata.
 * docs/models.md describes the format. */
#include "formats/readers.h"

#include "core/numbers.h"
#include "formats/talus_progress.h"
#include "model/parameters.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

/* Version 2 added keys to the progress, and the spare weights. */
static const char version_key[] = "talus_version", first_version[] = "1", version[] = "2";

static uint32_t checksum_of(const char *name, const void *bytes, size_t size) {
    uLong start = crc32_z(0, (const Bytef *)name, strlen(name));
    return (uint32_t)(size ? crc32_z(start, bytes, size) : start);
}

/* A sum, so that it holds when another program writes the tensors again in its own order. */
static tl_label checksum(const tl_safetensors *file, const char *model, const char *progress) {
    uint32_t sum = checksum_of("model", model, strlen(model)) + checksum_of("progress", progress, strlen(progress));
    for (int i = 0; i < file->tensor_count; i++) {
        const tl_named_array *tensor = &file->tensors[i];
        sum += checksum_of(tensor->name, tensor->array.data, tl_array_bytes(&tensor->array));
    }
    tl_label label;
    snprintf(label.text, sizeof label.text, "%08" PRIx32, sum);
    return label;
}

static const char *tensor_name(tl_arena *arena, const tl_model *model, const tl_parameter *parameter, int kept) {
    if (kept == TL_KEPT_VALUES)
        return parameter->name;
    if (kept == TL_KEPT_SPARE)
        return tl_arena_format(arena, "spare/%s", parameter->name);
    return tl_arena_format(arena, "solver/%s/%s", model->state_names[kept - TL_KEPT_STATES], parameter->name);
}

static talus_status list_tensors(const tl_model *model, tl_safetensors *file) {
    size_t room = (size_t)model->parameter_count * TL_KEPT_COUNT + 1;
    file->tensors = tl_arena_alloc(&file->arena, room, sizeof *file->tensors);
    if (!file->tensors)
        return tl_out_of_memory();
    for (int kept = 0; kept < TL_KEPT_STATES + model->state_count; kept++)
        for (int i = 0; i < model->parameter_count; i++) {
            tl_parameter *parameter = &model->parameters[i];
            const char *name = tensor_name(&file->arena, model, parameter, kept);
            void *data = *tl_parameter_tensor(parameter, kept);
            if (!name)
                return tl_out_of_memory();
            if (data)
                file->tensors[file->tensor_count++] =
                    (tl_named_array){name, {.dtype = model->dtype, .shape = parameter->shape, .data = data}};
        }
    return TALUS_OK;
}

talus_status tl_model_save(const tl_model *model, const char *path) {
    if (!model->resolved || tl_model_missing_parameter(model))
        return tl_fail(TALUS_BAD_INPUT, "%s: the model has no weights to save; train it, or load some", model->source);
    tl_safetensors file = {0};
    tl_text definition = {0}, progress = {0};
    talus_status status = tl_model_write_json(model, &definition);
    if (status == TALUS_OK && definition.length > TL_MAX_JSON_BYTES)
        status = tl_fail(TALUS_BAD_INPUT, "%s: the model's JSON would pass the limit of %s; use shorter class names",
                         path, tl_bytes_label(TL_MAX_JSON_BYTES).text);
    if (status == TALUS_OK)
        status = tl_write_progress(model, &progress);
    if (status == TALUS_OK)
        status = list_tensors(model, &file);
    if (status == TALUS_OK) {
        tl_label sum = checksum(&file, definition.data, progress.data);
        tl_metadata metadata[] = {
            {version_key, version}, {"model", definition.data}, {"progress", progress.data}, {"checksum", sum.text}};
        tl_safetensors whole = {file.tensors, file.tensor_count, metadata, .metadata_count = TL_LENGTH(metadata)};
        status = tl_safetensors_write(path, &whole);
    }
    tl_text_release(&progress);
    tl_text_release(&definition);
    tl_arena_release(&file.arena);
    return status;
}

bool tl_is_talus_file(const tl_safetensors *file) {
    return tl_safetensors_metadata(file, version_key) != NULL;
}

static talus_status refuse_damage(const char *path) {
    return tl_fail(TALUS_BAD_INPUT, "%s: the file is damaged (%s); copy it again, or use an earlier checkpoint", path,
                   talus_error());
}

talus_status tl_read_talus_definition(const char *path, const tl_safetensors *file, const tl_read_options *options,
                                      tl_model **model) {
    *model = NULL;
    const char *stated = tl_safetensors_metadata(file, version_key), *sum = tl_safetensors_metadata(file, "checksum");
    const char *text = tl_safetensors_metadata(file, "model"), *progress = tl_safetensors_metadata(file, "progress");
    if (!stated)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: the file holds tensors but no model; name a model, and give it with --weights", path);
    if (strcmp(stated, version) != 0 && strcmp(stated, first_version) != 0)
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: the file has format version %.20s, and talus %s reads up to version %s; use a newer talus",
                       path, stated, talus_version(), version);
    if (!text || !progress) {
        tl_set_message("its metadata has no \"%s\"", text ? "progress" : "model");
        return refuse_damage(path);
    }
    if (sum && strcmp(sum, checksum(file, text, progress).text) != 0) {
        tl_set_message("it does not match the \"checksum\" in its metadata, which an edit on purpose must remove");
        return refuse_damage(path);
    }
    return tl_model_parse(path, text, strlen(text), options, model);
}

static talus_status read_parameter(tl_model *model, const tl_safetensors *file, tl_parameter *parameter) {
    for (int kept = 0; kept < TL_KEPT_STATES + model->state_count; kept++) {
        const char *name = tensor_name(&model->arena, model, parameter, kept);
        if (!name)
            return tl_out_of_memory();
        const tl_array *tensor = tl_safetensors_find(file, name);
        if (!tensor && kept == TL_KEPT_VALUES)
            return tl_fail(TALUS_BAD_INPUT,
                           "%s: layer \"%s\": the file has no tensor \"%s\"; to give a changed model these weights, "
                           "name its JSON and use --weights",
                           model->source, model->layers[parameter->layer].name, name);
        if (!tensor) /* a frozen parameter has no state, and most runs keep no spare weights */
            continue;
        TL_TRY(tl_check_tensor(model, parameter, model->source, name, tensor));
        TL_TRY(tl_take_tensor(model, parameter, tensor, tl_parameter_tensor(parameter, kept)));
    }
    return TALUS_OK;
}

static talus_status read_contents(tl_model *model, const tl_safetensors *file, const tl_notices *notices) {
    TL_TRY(tl_model_resolve(model, NULL, 0, notices));
    model->origin.head = model->origin.is_imported ? TL_HEAD_BORROWED : TL_HEAD_TRAINED;
    talus_status status = tl_read_progress(model, tl_safetensors_metadata(file, "progress"));
    if (status != TALUS_OK)
        return status == TALUS_BAD_INPUT ? refuse_damage(model->source) : status;
    if (file->tensor_count > 0 && file->tensors[0].array.dtype == TALUS_F64)
        model->dtype = TALUS_F64;
    for (int i = 0; i < model->parameter_count; i++)
        TL_TRY(read_parameter(model, file, &model->parameters[i]));
    return TALUS_OK;
}

talus_status tl_read_talus_file(const char *path, const tl_safetensors *file, const tl_read_options *options,
                                tl_model **model) {
    TL_TRY(tl_read_talus_definition(path, file, options, model));
    talus_status status = read_contents(*model, file, options->notices);
    if (status != TALUS_OK) {
        tl_model_destroy(*model);
        *model = NULL;
    }
    return status;
}
