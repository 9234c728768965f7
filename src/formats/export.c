/* Writes a model in the format that a file's extension names. */
#include "formats/formats.h"

#include "core/archive.h"
#include "core/numbers.h"
#include "formats/graphviz.h"
#include "formats/marvin/weights.h"
#include "formats/metadata.h"
#include "formats/mocha_names.h"
#include "formats/onnx/onnx.h"
#include "formats/pytorch_names.h"

#include <string.h>
#include <strings.h>

static talus_status write_onnx(const tl_model *model, const char *path, tl_text *advice) {
    TL_TRY(tl_write_onnx(model, path, advice));
    if (model->class_names)
        tl_text_printf(advice, "The metadata \"%s\" lists the classes.\n", TL_CLASSES_KEY);
    return TALUS_OK;
}

static talus_status write_safetensors(const tl_model *model, const char *path, tl_text *advice) {
    tl_metadata metadata[1 + TL_MOST_METADATA] = {{"format", "pt"}};
    tl_safetensors file = {.metadata = metadata};
    talus_status status = tl_to_pytorch_names(model, &file);
    if (status == TALUS_OK)
        status = tl_export_metadata(model, false, &file.arena, metadata + 1, &file.metadata_count);
    file.metadata_count++;
    if (status == TALUS_OK)
        status = tl_safetensors_write(path, &file);
    tl_arena_release(&file.arena);
    tl_text_printf(advice, "Load it into a module whose parts have the layers' names, which talus inspect lists.\n");
    tl_export_advice(model, false, advice);
    tl_text_printf(advice, "The metadata has the \"%s\"%s.\n", TL_PREPROCESSING_KEY,
                   model->class_names ? " and the \"" TL_CLASSES_KEY "\"" : "");
    return status;
}

static void advise_of_weights_alone(const tl_model *model, const char *program, tl_text *advice) {
    tl_text_printf(advice, "It holds weights alone: define layers of the same names for %s.\n", program);
    tl_export_advice(model, false, advice);
    if (model->class_names)
        tl_text_printf(advice, "It has no place for the class names; an export to .json lists them.\n");
}

static talus_status write_marvin(const tl_model *model, const char *path, tl_text *advice) {
    advise_of_weights_alone(model, "Marvin", advice);
    return tl_marvin_weights_write(model, path);
}

static talus_status write_hdf5(const tl_model *model, const char *path, tl_text *advice) {
    tl_safetensors file = {0};
    talus_status status = tl_to_mocha_names(model, &file);
    if (status == TALUS_OK)
        status = tl_archive_write(path, file.tensors, file.tensor_count);
    tl_arena_release(&file.arena);
    advise_of_weights_alone(model, "Mocha.jl", advice);
    return status;
}

static talus_status write_talus(const tl_model *model, const char *path, tl_text *advice) {
    (void)advice;
    return tl_model_save(model, path);
}

static talus_status write_json(const tl_model *model, const char *path, tl_text *advice) {
    tl_text text = {0};
    talus_status status = tl_model_write_json(model, &text);
    if (status == TALUS_OK)
        status = tl_file_write(path, &(tl_bytes){text.data, text.length}, 1);
    tl_text_release(&text);
    tl_text_printf(advice, "It holds the definition alone: train it, or give it --weights.\n");
    return status;
}

static talus_status write_dot(const tl_model *model, const char *path, tl_text *advice) {
    tl_text_printf(advice, "It is a picture of the layers: draw it with Graphviz's dot -Tsvg.\n");
    return tl_write_graphviz(model, path);
}

static const struct format {
    const char *extension;
    talus_status (*write)(const tl_model *model, const char *path, tl_text *advice);
} formats[] = {{".onnx", write_onnx},     {".safetensors", write_safetensors},
               {".marvin", write_marvin}, {".h5", write_hdf5},
               {".hdf5", write_hdf5},     {".talus", write_talus},
               {".json", write_json},     {".dot", write_dot}};

static const struct format *find_format(const char *path) {
    const char *dot = strrchr(path, '.');
    for (int i = 0; dot && i < TL_LENGTH(formats); i++)
        if (strcasecmp(dot, formats[i].extension) == 0)
            return &formats[i];
    return NULL;
}

bool tl_export_needs_weights(const char *path) {
    return find_format(path) && find_format(path)->write != write_json && find_format(path)->write != write_dot;
}

talus_status tl_model_export(const tl_model *model, const char *path, tl_text *advice) {
    if (!find_format(path))
        return tl_fail(
            TALUS_BAD_INPUT,
            "%s: the extension names no format; use .onnx, .safetensors, .marvin, .h5, .talus, .json or .dot", path);
    TL_TRY(find_format(path)->write(model, path, advice));
    return advice->failed ? tl_out_of_memory() : TALUS_OK;
}
