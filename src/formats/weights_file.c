/* Opens a file of weights of any format, which its content decides, and gives its tensors talus's names. */
#include "formats/weights.h"

#include "core/archive.h"
#include "formats/marvin/weights.h"
#include "formats/metadata.h"
#include "formats/mocha_names.h"
#include "formats/onnx/onnx.h"
#include "formats/pytorch_names.h"
#include "formats/readers.h"

#include <string.h>

enum { START_BYTES = 4096 };

typedef enum format { SAFETENSORS, ONNX, MARVIN, ARCHIVE, PICKLE } format;

static bool has_at(tl_bytes bytes, const char *text) {
    return memmem(bytes.data, bytes.size, text, strlen(text));
}

/* A pipe can be read only once, so it is taken for safetensors. */
static talus_status find_format(const char *path, format *found) {
    tl_file file;
    TL_TRY(tl_file_open(path, &file));
    char buffer[START_BYTES];
    tl_bytes start = {buffer, 0};
    talus_status status = file.size < 0 ? TALUS_OK : tl_file_next(&file, buffer, sizeof buffer, &start.size);
    tl_file_close(&file);
    if (tl_safetensors_recognised(start))
        *found = SAFETENSORS;
    else if (tl_archive_recognised(start))
        *found = has_at(start, "/data.pkl") ? PICKLE : ARCHIVE;
    else if (tl_marvin_weights_recognised(start))
        *found = MARVIN;
    else
        *found = tl_onnx_recognised(start) ? ONNX : SAFETENSORS;
    return status;
}

/* An export carries its model's definition, for the preprocessing and the class names. */
static talus_status read_definition(tl_weights *weights) {
    if (tl_is_talus_file(&weights->contents)) {
        weights->is_talus_file = true;
        return tl_read_talus_definition(weights->path, &weights->contents, NULL, &weights->definition);
    }
    const char *text = tl_safetensors_metadata(&weights->contents, TL_DEFINITION_KEY);
    return text ? tl_model_parse(weights->path, text, strlen(text), NULL, &weights->definition) : TALUS_OK;
}

talus_status tl_weights_open(const char *path, tl_weights *weights) {
    *weights = (tl_weights){.path = path};
    format found = SAFETENSORS;
    TL_TRY(find_format(path, &found));
    weights->is_marvin = found == MARVIN;
    switch (found) {
    case SAFETENSORS: TL_TRY(tl_safetensors_read(path, &weights->contents)); break;
    case ONNX: TL_TRY(tl_read_onnx_weights(path, &weights->contents, &weights->spare)); break;
    case MARVIN: return tl_marvin_weights_read(path, &weights->contents);
    case ARCHIVE: return tl_archive_read(path, &weights->contents);
    case PICKLE:
        return tl_fail(TALUS_BAD_INPUT,
                       "%s: this is a PyTorch pickle, which is a program, and is never run; save the "
                       "state_dict with safetensors.torch.save_file",
                       path);
    }
    return read_definition(weights);
}

talus_status tl_weights_rename(tl_weights *weights, const tl_model *model, const tl_notices *notices) {
    if (weights->is_talus_file)
        return TALUS_OK;
    if (weights->is_marvin)
        return model->resolved ? tl_marvin_weights_adapt(model, weights->path, &weights->contents, notices) : TALUS_OK;
    TL_TRY(tl_from_mocha_names(model, &weights->contents));
    return tl_from_pytorch_names(model, &weights->contents);
}

void tl_weights_close(tl_weights *weights) {
    tl_model_destroy(weights->definition);
    tl_model_destroy(weights->spare);
    tl_safetensors_release(&weights->contents);
}
