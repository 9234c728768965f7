/* Finds a model's bytes, and the reader that they are for. */
#include "formats/readers.h"

#include "core/embedded.h"
#include "formats/marvin/weights.h"
#include "formats/nnet/nnet.h"
#include "formats/onnx/onnx.h"

#include <stdio.h>
#include <string.h>

static const tl_read_options no_options = {0};

/* A file that only Marvin's parser takes is Marvin's, or else as wrong as the strict parser says. */
talus_status tl_parse_either_dialect(const char *source, const char *text, size_t length, json_t **root) {
    talus_status status = tl_json_parse(text, length, false, root);
    if (status != TALUS_BAD_INPUT)
        return status;
    char message[TL_MESSAGE_SIZE];
    snprintf(message, sizeof message, "%s", talus_error());
    if (tl_json_parse(text, length, true, root) == TALUS_OK && tl_is_marvin_json(*root))
        return TALUS_OK;
    json_decref(*root);
    *root = NULL;
    return tl_fail(status, "%s: %s", source, message);
}

static talus_status read_with(talus_status (*reader)(json_t *, const tl_read_options *, tl_model *), const char *source,
                              json_t *root, const tl_read_options *options, tl_model **model) {
    *model = NULL;
    if (!json_is_object(root))
        return tl_fail(TALUS_BAD_INPUT, "%s: a model is an object in braces, not a list", source);
    tl_model *read = tl_model_create(source);
    talus_status status = read ? reader(root, options ? options : &no_options, read) : tl_out_of_memory();
    if (status == TALUS_OK)
        *model = read;
    else
        tl_model_destroy(read);
    return status;
}

talus_status tl_model_from_json(const char *source, json_t *root, const tl_read_options *options, tl_model **model) {
    return read_with(tl_read_talus_json, source, root, options, model);
}

talus_status tl_model_parse(const char *source, const char *text, size_t length, const tl_read_options *options,
                            tl_model **model) {
    *model = NULL;
    if (length == 0)
        return tl_fail(TALUS_BAD_INPUT, "%s: the file is empty; it should hold a model", source);
    if (!tl_json_recognised(text, length))
        return tl_fail(
            TALUS_BAD_INPUT,
            "%s: line 1, column 1: this is not a model; give a .talus or ONNX file, or talus or Marvin JSON, which "
            "starts with {",
            source);
    json_t *root = NULL;
    TL_TRY(tl_parse_either_dialect(source, text, length, &root));
    talus_status status =
        read_with(tl_is_marvin_json(root) ? tl_read_marvin_json : tl_read_talus_json, source, root, options, model);
    json_decref(root);
    return status;
}

/* A file of that name comes first. */
static const char *find_bundled(const char *name) {
    char path[128];
    int length = snprintf(path, sizeof path, "models/%s.json", name);
    if (length >= (int)sizeof path || (tl_file_exists(name) && !tl_file_is_folder(name)))
        return NULL;
    return tl_embedded_find(path, (size_t)length);
}

static talus_status refuse_missing(const char *path) {
    static const char folder[] = "models/";
    tl_set_message("%s: there is no such file, and no bundled model of that name; the bundled ones are", path);
    const char *separator = "";
    for (const tl_embedded *file = tl_embedded_files; file->path; file++)
        if (strncmp(file->path, folder, strlen(folder)) == 0) {
            const char *name = file->path + strlen(folder);
            tl_set_message("%s%s %.*s", talus_error(), separator, (int)strcspn(name, "."), name);
            separator = ",";
        }
    return TALUS_BAD_INPUT;
}

static bool is_safetensors(const tl_text *bytes) {
    return tl_safetensors_recognised((tl_bytes){bytes->data, bytes->length});
}

static bool is_nnet(const tl_text *bytes) {
    return tl_nnet_recognised((tl_bytes){bytes->data, bytes->length});
}

static bool is_onnx(const tl_text *bytes) {
    return !is_safetensors(bytes) && tl_onnx_recognised((tl_bytes){bytes->data, bytes->length});
}

static bool holds_weights(const tl_text *bytes) {
    return is_safetensors(bytes) || is_nnet(bytes) || (is_onnx(bytes) && bytes->length <= TL_MAX_ONNX_BYTES);
}

/* Reads `enough` bytes or a little more, but all of a file with weights if `whole`. It may be a pipe. */
static talus_status read_bytes(const char *path, size_t enough, bool whole, tl_text *bytes) {
    tl_file file;
    TL_TRY(tl_file_open(path, &file));
    char chunk[1 << 15];
    size_t got = sizeof chunk;
    talus_status status = TALUS_OK;
    while (status == TALUS_OK && got == sizeof chunk && (bytes->length < enough || (whole && holds_weights(bytes)))) {
        status = tl_file_next(&file, chunk, sizeof chunk, &got);
        if (status == TALUS_OK)
            tl_text_append(bytes, chunk, got);
        if (bytes->failed)
            status = tl_out_of_memory();
    }
    tl_file_close(&file);
    return status;
}

talus_status tl_model_from_bytes(const char *source, tl_bytes bytes, const tl_read_options *options, tl_model **model) {
    *model = NULL;
    options = options ? options : &no_options;
    if (tl_safetensors_recognised(bytes)) {
        tl_safetensors file = {0};
        TL_TRY(tl_safetensors_parse(source, bytes, &file));
        talus_status status = tl_read_talus_file(source, &file, options, model);
        tl_safetensors_release(&file);
        return status;
    }
    if (tl_nnet_recognised(bytes))
        return tl_read_nnet(source, bytes, options, model);
    if (tl_onnx_recognised(bytes))
        return tl_read_onnx(source, bytes, options, model);
    return tl_model_parse(source, bytes.data, bytes.size, options, model);
}

talus_status tl_model_read(const char *path, const tl_read_options *options, tl_model **model) {
    *model = NULL;
    const char *bundled = find_bundled(path);
    if (bundled)
        return tl_model_parse(path, bundled, strlen(bundled), options, model);
    if (!tl_file_exists(path) && !strpbrk(path, "/."))
        return refuse_missing(path);
    tl_text bytes = {0};
    tl_safetensors file = {0};
    talus_status status = read_bytes(path, TL_MAX_JSON_BYTES + 1, true, &bytes);
    if (status == TALUS_OK && is_safetensors(&bytes)) {
        status = tl_safetensors_parse(path, (tl_bytes){bytes.data, bytes.length}, &file);
        tl_text_release(&bytes); /* so that a large model is held twice at most */
        if (status == TALUS_OK)
            status = tl_read_talus_file(path, &file, options ? options : &no_options, model);
    } else if (status == TALUS_OK) {
        status = tl_model_from_bytes(path, (tl_bytes){bytes.data, bytes.length}, options, model);
    }
    tl_safetensors_release(&file);
    tl_text_release(&bytes);
    return status;
}

static bool is_pipe(const char *path) {
    tl_file file;
    if (tl_file_open(path, &file) != TALUS_OK)
        return false;
    bool has_no_size = file.size < 0;
    tl_file_close(&file);
    return has_no_size;
}

tl_model_file tl_model_file_kind(const char *path) {
    if (find_bundled(path) || is_pipe(path))
        return TL_MODEL_FILE;
    tl_text start = {0};
    tl_model_file kind = TL_NOT_A_MODEL;
    if (read_bytes(path, 1, false, &start) == TALUS_OK) {
        if (is_safetensors(&start)) {
            tl_safetensors file = {0};
            kind = tl_safetensors_read(path, &file) == TALUS_OK && tl_is_talus_file(&file) ? TL_MODEL_FILE
                                                                                           : TL_WEIGHTS_FILE;
            tl_safetensors_release(&file);
        } else if (tl_marvin_weights_recognised((tl_bytes){start.data, start.length})) {
            kind = TL_WEIGHTS_FILE;
        } else if (tl_json_recognised(start.data, start.length) || is_nnet(&start) || is_onnx(&start)) {
            kind = TL_MODEL_FILE;
        }
    }
    tl_text_release(&start);
    return kind;
}
