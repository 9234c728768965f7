/* An ONNX file as a file of weights. */
#include "formats/onnx/onnx.h"

#include "core/numbers.h"
#include "formats/metadata.h"
#include "formats/onnx/file.h"

#include <string.h>

static bool is_weight(const TlPb__Tensor *tensor) {
    static const char *const roles[] = {".weight", ".bias", ".running_mean", ".running_var", ".mean"};
    const char *dot = strrchr(tl_onnx_text(tensor->name), '.');
    for (int i = 0; dot && i < TL_LENGTH(roles); i++)
        if (strcmp(dot, roles[i]) == 0)
            return true;
    return false;
}

static talus_status list_weights(tl_onnx_file *file, tl_safetensors *weights) {
    const TlPb__Graph *graph = file->model->graph;
    weights->tensors = tl_arena_alloc(&file->arena, graph->n_initialisers + 1, sizeof *weights->tensors);
    weights->metadata = tl_arena_alloc(&file->arena, 1, sizeof *weights->metadata);
    if (!weights->tensors || !weights->metadata)
        return tl_out_of_memory();
    *weights->metadata = (tl_metadata){
        TL_DEFINITION_KEY, tl_onnx_find_pair(file->model->metadata, file->model->n_metadata, TL_DEFINITION_KEY)};
    weights->metadata_count = weights->metadata->value != NULL;
    for (size_t i = 0; i < graph->n_initialisers; i++) {
        if (!is_weight(graph->initialisers[i]))
            continue;
        tl_named_array *tensor = &weights->tensors[weights->tensor_count++];
        tensor->name = graph->initialisers[i]->name;
        talus_status status = tl_onnx_read_tensor(file, graph->initialisers[i], &tensor->array);
        if (status != TALUS_OK)
            return tl_fail_at(status, "tensor \"%.200s\"", tensor->name);
    }
    return TALUS_OK;
}

static talus_status read_weights(const char *path, tl_bytes bytes, tl_safetensors *weights, tl_model **imported) {
    tl_onnx_file file;
    talus_status status = tl_onnx_unpack(path, bytes, &file);
    if (status == TALUS_OK)
        status = list_weights(&file, weights);
    weights->arena = file.arena;
    file.arena = (tl_arena){0};
    tl_onnx_release(&file);
    if (status != TALUS_OK)
        return tl_fail_at(status, "%s", path);
    status = tl_read_onnx(path, bytes, NULL, imported);
    return status == TALUS_BAD_INPUT && weights->tensor_count > 0 ? TALUS_OK : status;
}

talus_status tl_read_onnx_weights(const char *path, tl_safetensors *weights, tl_model **imported) {
    *weights = (tl_safetensors){0};
    *imported = NULL;
    tl_text bytes = {0};
    talus_status status = tl_file_read(path, TL_MAX_ONNX_BYTES, &bytes);
    if (status == TALUS_OK)
        status = read_weights(path, (tl_bytes){bytes.data, bytes.length}, weights, imported);
    tl_text_release(&bytes);
    return status;
}
