/* ONNX files, read into the model language and written from it. docs/exchange.md says what each direction covers. */
#pragma once

#include "formats/formats.h"

#include "core/safetensors.h"

#define TL_MAX_ONNX_BYTES ((size_t)INT32_MAX) /* protobuf's own limit; larger models keep their weights outside */

/* Whether a file that begins so is meant to be ONNX. */
bool tl_onnx_recognised(tl_bytes start);

/* Gives a resolved model with its weights, for the caller to destroy. `path` names the file in messages,
 * and its folder holds any external data. */
talus_status tl_read_onnx(const char *path, tl_bytes bytes, const tl_read_options *options, tl_model **model);

/* Gives the initialisers that are named as weights are, and the imported model if talus has all its operations. The
 * caller releases both, whatever the status. */
talus_status tl_read_onnx_weights(const char *path, tl_safetensors *weights, tl_model **imported);

/* Writes what a resolved model with weights predicts, and appends to `advice` what the file's user must still do. */
talus_status tl_write_onnx(const tl_model *model, const char *path, tl_text *advice);
