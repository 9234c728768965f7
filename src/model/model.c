#include "model/model.h"

#include "core/suggest.h"

#include <stdlib.h>
#include <string.h>

static const char *stem_of(tl_arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *start = slash ? slash + 1 : path;
    const char *dot = strrchr(start, '.');
    size_t length = dot && dot != start ? (size_t)(dot - start) : strlen(start);
    return tl_arena_format(arena, "%.*s", (int)length, start);
}

tl_model *tl_model_create(const char *source) {
    tl_model *model = calloc(1, sizeof *model);
    if (!model)
        return NULL;
    model->source = tl_arena_format(&model->arena, "%s", source);
    model->name = stem_of(&model->arena, source);
    model->training = tl_default_training;
    model->classifier = -1;
    if (model->source && model->name)
        return model;
    tl_model_destroy(model);
    return NULL;
}

void tl_model_destroy(tl_model *model) {
    if (!model)
        return;
    for (int i = 0; i < model->parameter_count; i++)
        for (int kept = 0; kept < TL_KEPT_COUNT; kept++)
            free(*tl_parameter_tensor(&model->parameters[i], kept));
    tl_arena_release(&model->arena);
    free(model);
}

talus_status tl_check_name(const char *name) {
    bool is_valid = *name && strlen(name) <= TL_MAX_NAME;
    for (const char *at = name; *at; at++)
        is_valid = is_valid && (unsigned char)*at >= ' ' && *at != '\x7F';
    if (!is_valid)
        return tl_fail(TALUS_BAD_INPUT, "a name must have 1 to %d bytes and no control characters", TL_MAX_NAME);
    return TALUS_OK;
}

talus_status tl_model_add_layer(tl_model *model, const tl_layer *layer) {
    if (model->layer_count - model->input_count >= TL_MAX_LAYERS)
        return tl_fail(TALUS_BAD_INPUT, "the model has more than %d layers, which is the limit", TL_MAX_LAYERS);
    TL_TRY(tl_check_name(layer->name));
    tl_layer *layers = tl_arena_grow(&model->arena, model->layers, (size_t)model->layer_count, sizeof *layers);
    if (!layers)
        return tl_out_of_memory();
    model->layers = layers;
    layers[model->layer_count++] = *layer;
    return TALUS_OK;
}

talus_status tl_model_add_input(tl_model *model, const tl_model_column *input) {
    if (model->column_count == TL_MAX_COLUMNS)
        return tl_fail(TALUS_BAD_INPUT, "the model has more than %d inputs, which is the limit", TL_MAX_COLUMNS);
    tl_layer layer = tl_default_layer(&tl_input_layer);
    layer.name = input->name;
    TL_TRY(tl_model_add_layer(model, &layer));
    tl_model_column *column = &model->columns[model->input_count++];
    model->column_count++;
    *column = *input;
    column->ignore = TL_NO_LABEL;
    column->measure = -1;
    return TALUS_OK;
}

talus_status tl_model_add_measure(tl_model *model, const tl_measure *measure, bool is_loss) {
    if (model->measure_count == TL_MAX_MEASURES)
        return tl_fail(TALUS_BAD_INPUT, "the model has more than %d losses and metrics, which is the limit",
                       TL_MAX_MEASURES);
    TL_TRY(tl_check_name(measure->name));
    tl_measure *list = tl_arena_grow(&model->arena, model->measures, (size_t)model->measure_count, sizeof *list);
    if (!list)
        return tl_out_of_memory();
    model->measures = list;
    list[model->measure_count++] = *measure;
    model->loss_count += is_loss;
    return TALUS_OK;
}

int tl_model_layer_named(const tl_model *model, const char *name) {
    for (int i = 0; i < model->layer_count; i++)
        if (strcmp(model->layers[i].name, name) == 0)
            return i;
    for (int i = 0; i < model->alias_count; i++)
        if (strcmp(model->aliases[i].name, name) == 0)
            return model->aliases[i].meaning.layer;
    return -1;
}

talus_status tl_link_reference(const tl_model *model, tl_reference *reference) {
    reference->layer = tl_model_layer_named(model, reference->name);
    if (reference->layer >= 0)
        return TALUS_OK;
    tl_suggestion suggestion = {.word = reference->name};
    for (int i = 0; i < model->layer_count; i++)
        tl_suggestion_offer(&suggestion, model->layers[i].name);
    for (int i = 0; i < model->alias_count; i++)
        if (model->aliases[i].meaning.layer >= 0)
            tl_suggestion_offer(&suggestion, model->aliases[i].name);
    return tl_fail(TALUS_BAD_INPUT, "no layer is named \"%.200s\"%s", reference->name,
                   tl_did_you_mean(suggestion.nearest).text);
}

talus_status tl_model_find_layer(const tl_model *model, const char *name, int *index) {
    tl_reference reference = {.name = name};
    talus_status status = tl_link_reference(model, &reference);
    *index = reference.layer;
    return status == TALUS_OK ? status : tl_fail_at(status, "%s", model->source);
}

int64_t tl_model_size(const tl_model *model) {
    int64_t size = 0;
    for (int i = 0; i < model->parameter_count; i++)
        size += model->parameters[i].kind == TL_STATISTIC ? 0 : model->parameters[i].count;
    return size;
}

talus_status tl_model_copy_names(tl_model *model, const char *const *names, int64_t count, const char **copies) {
    for (int64_t i = 0; i < count; i++) {
        copies[i] = tl_arena_format(&model->arena, "%s", names[i]);
        if (!copies[i])
            return tl_out_of_memory();
    }
    return TALUS_OK;
}

talus_status tl_model_adopt_class_names(tl_model *model, const char *const *names, int64_t count) {
    if (model->class_names || !names || count != model->classes)
        return TALUS_OK;
    const char **copies = tl_arena_alloc(&model->arena, (size_t)count, sizeof *copies);
    TL_TRY(copies ? tl_model_copy_names(model, names, count, copies) : tl_out_of_memory());
    model->class_names = copies;
    return TALUS_OK;
}

bool tl_any_in_phase(const tl_model *model, int count, bool training) {
    for (int i = 0; i < count; i++)
        if (tl_in_phase(model->measures[i].phase, training))
            return true;
    return false;
}
